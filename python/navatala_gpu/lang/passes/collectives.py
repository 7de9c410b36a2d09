"""Turns collectives into shared memory and barriers, or shuffles. Both combine in one order."""

from .. import ir
from ..ir import LOCAL_ID, Assign, Barrier, Const, If, Load, Store, binary
from ..types import Scalar


def _distances(width: int) -> list[int]:
    return [1 << level for level in range(width.bit_length() - 1)]


def _shuffle_reduce(step: ir.Collective) -> ir.Block:
    total, other = step.target, ir.Var("other", step.target.type)
    block: ir.Block = [Assign(total, step.value)]
    for distance in reversed(_distances(step.width)):
        block += [
            Assign(other, ir.Op("shuffle_xor", (total, Const(distance)), total.type)),
            Assign(total, binary(step.operation, total, other)),
        ]
    return block


def _tree_reduce(step: ir.Collective, scratch: ir.Storage, lane: ir.Expr) -> ir.Block:
    block: ir.Block = []
    for distance in reversed(_distances(step.width)):
        pair = Load(scratch, LOCAL_ID), Load(scratch, binary("+", LOCAL_ID, distance))
        fold = Store(scratch, LOCAL_ID, binary(step.operation, *pair))
        block += [If(binary("<", lane, distance), [fold]), Barrier()]
    return [*block, Assign(step.target, Load(scratch, binary("-", LOCAL_ID, lane)))]


def _prefix_sum(step: ir.Collective, scratch: ir.Storage, lane: ir.Expr) -> ir.Block:
    def behind(distance: int) -> ir.Expr:
        element = Load(scratch, binary("-", LOCAL_ID, distance))
        return ir.select(binary(">=", lane, distance), element, Const(0, scratch.type))

    running = ir.Var("running", scratch.type)
    block: ir.Block = []
    for distance in _distances(step.width):
        block += [
            Assign(running, binary("+", Load(scratch, LOCAL_ID), behind(distance))),
            Barrier(),
            Store(scratch, LOCAL_ID, running),
            Barrier(),
        ]
    return [*block, Assign(step.target, behind(1))]


def lower_collectives(block: ir.Block, group_size: int, shuffle_width: int) -> ir.Block:
    """`shuffle_width` is how many consecutive threads can exchange registers; 0 if none can."""
    scratches: dict[Scalar, ir.Storage] = {}

    def rule(step: ir.Stmt) -> ir.Block:
        if not isinstance(step, ir.Collective):
            return [step]
        is_scan, element = step.operation == "prefix_sum", step.target.type
        if not is_scan and step.width <= shuffle_width and group_size % shuffle_width == 0:
            lowered = _shuffle_reduce(step)
        else:
            scratch = scratches.setdefault(
                element, ir.Storage(f"scratch_{element}", element, "shared", group_size)
            )
            combine = _prefix_sum if is_scan else _tree_reduce
            steps = combine(step, scratch, binary("%", LOCAL_ID, step.width))
            lowered = [Store(scratch, LOCAL_ID, step.value), Barrier(), *steps, Barrier()]
        lowered[0].where = step.where
        return lowered

    return ir.rewrite(block, rule)
