"""Turns collectives into shared memory and barriers, or shuffles. Both combine in one order.

In shared memory a segment is a near-square table. A few threads combine a line of it each, and then
every thread combines their results, so that any width takes three barriers.
"""

from collections.abc import Sequence

from .. import ir, rewriting
from ..ir import LOCAL_ID, Assign, Barrier, Const, For, If, Load, Store, binary
from ..types import Scalar, i32


def _sides(width: int) -> tuple[int, int]:
    """The number of lines, and their length."""
    lines = 1 << ((width.bit_length() - 1) // 2)
    return lines, width // lines


def _shuffle_reduce(step: ir.Collective) -> ir.Block:
    total, other = step.target, ir.Var("other", step.target.type)
    block: ir.Block = [Assign(total, step.value)]
    for level in reversed(range(step.width.bit_length() - 1)):
        block += [
            Assign(other, ir.Op("shuffle_xor", (total, Const(1 << level)), total.type)),
            Assign(total, binary(step.operation, total, other)),
        ]
    return block


def _fold_halves(operation: str, values: Sequence[ir.Expr]) -> ir.Expr:
    while half := len(values) // 2:
        values = [binary(operation, values[i], values[i + half]) for i in range(half)]
    return values[0]


def _table_reduce(step: ir.Collective, scratch: ir.Storage) -> ir.Block:
    lines, length = _sides(step.width)
    lane, first = binary("%", LOCAL_ID, step.width), ir.Var("first", i32)
    line = [Load(scratch, binary("+", LOCAL_ID, i * lines)) for i in range(length)]
    results = [Load(scratch, binary("+", first, i)) for i in range(lines)]
    fold = Store(scratch, LOCAL_ID, _fold_halves(step.operation, line))
    return [
        Store(scratch, LOCAL_ID, step.value),
        Barrier(),
        If(binary("<", lane, lines), [fold]),
        Barrier(),
        Assign(first, binary("-", LOCAL_ID, lane)),
        Assign(step.target, _fold_halves(step.operation, results)),
        Barrier(),
    ]


def _prefix_sum(step: ir.Collective, scratch: ir.Storage, group_size: int) -> ir.Block:
    """A line's total goes in a slot after it, which also puts the lines in different banks."""
    lines, length = _sides(step.width)
    running, term = ir.Var("running", scratch.type), ir.Var("term", scratch.type)
    position, earlier = ir.Var("position", i32), ir.Var("earlier", i32)
    line = binary("//", LOCAL_ID, length)
    place = binary("%", line, lines)
    mine = binary("+", LOCAL_ID, line)

    def slot(of_line: ir.Expr, at: ir.Expr | int) -> ir.Expr:
        return binary("+", binary("*", of_line, length + 1), at)

    advance: ir.Block = [
        Assign(term, Load(scratch, slot(LOCAL_ID, position))),
        Store(scratch, slot(LOCAL_ID, position), running),
        Assign(running, binary("+", running, term)),
    ]
    scan_line: ir.Block = [
        Assign(running, Const(0, scratch.type)),
        For(position, Const(0), Const(length), advance, unroll=True),
        Store(scratch, slot(LOCAL_ID, length), running),
    ]
    total = Load(scratch, slot(binary("+", binary("-", line, place), earlier), length))
    counted = ir.select(binary("<", earlier, place), term, Const(0, scratch.type))
    add_line: ir.Block = [
        Assign(term, total),
        Assign(step.target, binary("+", step.target, counted)),
    ]
    return [
        Store(scratch, mine, step.value),
        Barrier(),
        If(binary("<", LOCAL_ID, group_size // length), scan_line),
        Barrier(),
        Assign(step.target, Const(0, scratch.type)),
        For(earlier, Const(0), Const(lines), add_line, unroll=True),
        Assign(step.target, binary("+", step.target, Load(scratch, mine))),
        Barrier(),
    ]


def lower_collectives(block: ir.Block, group_size: int, shuffle_width: int) -> ir.Block:
    """`shuffle_width` is how many consecutive threads can exchange registers; 0 if none can."""
    scratches: dict[Scalar, ir.Storage] = {}

    def scratch(element: Scalar, length: int) -> ir.Storage:
        array = scratches.setdefault(element, ir.Storage(f"scratch_{element}", element, "shared"))
        array.length = max(array.length, length)
        return array

    def rule(step: ir.Stmt) -> ir.Block:
        if not isinstance(step, ir.Collective):
            return [step]
        if step.operation == "prefix_sum":
            length = group_size + group_size // _sides(step.width)[1]
            lowered = _prefix_sum(step, scratch(step.target.type, length), group_size)
        elif step.width == 1 or (step.width <= shuffle_width and group_size % shuffle_width == 0):
            lowered = _shuffle_reduce(step)
        else:
            lowered = _table_reduce(step, scratch(step.target.type, group_size))
        lowered[0].where = step.where
        return lowered

    return rewriting.rewrite(block, rule)
