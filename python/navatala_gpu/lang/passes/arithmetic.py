"""Expresses Python's arithmetic, and vector copies, in operations that every target shares."""

from .. import ir
from ..ir import Const, Op, binary, select
from ..types import boolean


def _floor_division(name: str, a: ir.Expr, b: ir.Expr) -> ir.Expr:
    """Python rounds a quotient down, where "div" and "rem" round it toward zero."""
    if isinstance(b, Const) and b.value > 0 and int(b.value).bit_count() == 1:
        divisor = int(b.value)
        if name == "//":
            return binary(">>", a, divisor.bit_length() - 1)
        return binary("&", a, divisor - 1)
    quotient, remainder = binary("div", a, b), binary("rem", a, b)
    if a.type.kind == "unsigned":
        return quotient if name == "//" else remainder
    signs_differ = binary("<", binary("^", a, b), 0)
    rounded_up = Op("and", (binary("!=", remainder, 0), signs_differ), boolean)
    if name == "//":
        return binary("-", quotient, ir.cast(rounded_up, a.type))
    return binary("+", remainder, select(rounded_up, b, Const(0, a.type)))


def _lower(expression: ir.Expr) -> ir.Expr:
    match expression:
        case Op("//" | "%" as name, (a, b)):
            return _floor_division(name, a, b)
        case Op("ceil_div", (a, b)):
            return binary(
                "+", binary("div", a, b), ir.cast(binary("!=", binary("rem", a, b), 0), a.type)
            )
        case Op("min" | "max" as name, (a, b)) if a.type.is_float:
            # As in Python, the first argument wins unless the second compares beyond it.
            return select(binary("<" if name == "min" else ">", b, a), b, a)
        case Op("abs", (a,)) if a.type.kind == "signed":
            return select(binary("<", a, 0), Op("negate", (a,), a.type), a)
        case Op("abs", (a,)) if a.type.kind == "unsigned":
            return a
    return expression


def lower_arithmetic(block: ir.Block) -> ir.Block:
    return ir.rewrite(block, lambda statement: [ir.rewrite_operands(statement, _lower)])


def split_vector_copies(block: ir.Block) -> ir.Block:
    def rule(copy: ir.Stmt) -> ir.Block:
        if not isinstance(copy, ir.VectorCopy):
            return [copy]
        return [
            ir.Store(
                copy.array,
                binary("+", copy.index, lane),
                ir.Load(copy.source, binary("+", copy.source_index, lane)),
                where=copy.where,
            )
            for lane in range(ir.VECTOR_BYTES // copy.array.type.size)
        ]

    return ir.rewrite(block, rule)
