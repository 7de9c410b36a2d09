"""Expresses Python's arithmetic, and vector copies, in operations that every target shares."""

from typing import TypeGuard

from .. import ir, queries, rewriting
from ..ir import Const, Op, binary, select
from ..types import boolean
from .naming import name_parts


def _is_power_of_two(value: ir.Expr) -> TypeGuard[Const]:
    return isinstance(value, Const) and value.value > 0 and int(value.value).bit_count() == 1


def _floor_division(name: str, a: ir.Expr, b: ir.Expr) -> ir.Expr:
    """Python rounds a quotient down, where "div" and "rem" round it toward zero."""
    if _is_power_of_two(b):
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
            quotient, rest = binary("div", a, b), binary("rem", a, b)
            return binary("+", quotient, ir.cast(binary("!=", rest, 0), a.type))
        case Op("min" | "max" as name, (a, b)) if a.type.is_float:
            # As in Python, the first argument wins unless the second compares beyond it.
            return select(binary("<" if name == "min" else ">", b, a), b, a)
        case Op("abs", (a,)) if a.type.kind == "signed":
            return select(binary("<", a, 0), Op("negate", (a,), a.type), a)
        case Op("abs", (a,)) if a.type.kind == "unsigned":
            return a
    return expression


def _repeats_operands(node: ir.Node) -> bool:
    if not isinstance(node, Op):
        return False
    if node.name in ("//", "%"):
        return not _is_power_of_two(node.args[1])
    return node.name in (("min", "max") if node.type.is_float else ("abs", "ceil_div"))


def _would_multiply(part: ir.Expr, parent: ir.Node) -> bool:
    """Nested, such operations would make the text grow at each level."""
    return _repeats_operands(parent) and any(map(_repeats_operands, queries.walk(part)))


def lower_arithmetic(block: ir.Block) -> ir.Block:
    return rewriting.rewrite_expressions(name_parts(block, _would_multiply), _lower)


def _without_trap(expression: ir.Expr) -> ir.Expr:
    match expression:
        case Op("div" | "rem" as name, (a, b)) if not isinstance(b, Const) or b.value == -1:
            traps = binary("==", b, 0)
            if a.type.kind == "signed":
                overflows = (binary("==", a, int(a.type.lowest)), binary("==", b, -1))
                traps = Op("or", (traps, Op("and", overflows, boolean)), boolean)
            return binary(name, a, select(traps, Const(1, b.type), b))
    return expression


def guard_division(block: ir.Block) -> ir.Block:
    """A quotient that has no value gives some number, as on a GPU, and does not end the process."""
    return rewriting.rewrite_expressions(block, _without_trap)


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

    return rewriting.rewrite(block, rule)
