"""Runs a group on one CPU thread: loops over its threads, split at the barriers."""

from collections import Counter
from dataclasses import dataclass, replace

from .. import ir, queries, rewriting
from ..types import i32


@dataclass(eq=False)
class _Region(ir.Stmt):
    """Statements that each thread can run to the end before the next thread starts."""

    body: ir.Block


def _split(block: ir.Block) -> ir.Block:
    result: ir.Block = []
    region: _Region | None = None
    for statement in block:
        synchronises = any(isinstance(node, ir.Barrier) for node in queries.walk(statement))
        if synchronises or any(queries.escaping_jumps([statement])):
            region = None
            if not isinstance(statement, ir.Barrier):
                result.append(rewriting.rewrite_blocks(statement, _split))
        elif region is None:
            region = _Region([statement])
            result.append(region)
        else:
            region.body.append(statement)
    return result


def _outliving(block: ir.Block) -> list[ir.Var | ir.Storage]:
    """The variables and private arrays that are used beyond one region."""
    users: Counter[ir.Var | ir.Storage] = Counter()
    variables = queries.assigned(block)

    def count(nodes: list[ir.Node]) -> None:
        named = (n for n in queries.walk(nodes) if isinstance(n, ir.Var | ir.Storage))
        users.update(list(dict.fromkeys(named)))

    def visit(statements: ir.Block) -> None:
        for statement in statements:
            if isinstance(statement, _Region):
                count([statement])
            else:
                count(list(queries.operands(statement)))
                for inner in queries.blocks(statement):
                    visit(inner)

    visit(block)
    return [
        name
        for name, regions in users.items()
        if regions > 1 and (name in variables or getattr(name, "space", "") == "private")
    ]


def _without_atomicity(step: ir.Stmt) -> ir.Block:
    """No other CPU thread sees a group's shared arrays."""
    if not isinstance(step, ir.Atomic) or step.array.space != "shared":
        return [step]
    old, new = ir.Var("old", step.array.type), step.args[-1]
    if step.operation == "compare_exchange":
        new = ir.select(ir.binary("==", old, step.args[0]), new, old)
    elif step.operation != "exchange":
        name = {"add": "+", "and": "&", "or": "|"}.get(step.operation, step.operation)
        new = ir.binary(name, old, new)
    return [
        ir.Assign(old, ir.Load(step.array, step.index), where=step.where),
        ir.Store(step.array, step.index, new),
        ir.Assign(step.target, old),
    ]


def serialise_group(block: ir.Block, group_size: int) -> ir.Block:
    """`block` has passed check_barriers, and holds no collective or vector copy."""
    block = _split(rewriting.rewrite(block, _without_atomicity))
    thread = ir.Var("thread", i32)
    slots = {
        name: ir.Storage(name.name, name.type, "private", group_size * getattr(name, "length", 1))
        for name in _outliving(block)
    }

    def to_slot(expression: ir.Expr) -> ir.Expr:
        if isinstance(expression, ir.Load) and expression.array in slots:
            first = ir.binary("*", thread, expression.array.length)
            return ir.Load(slots[expression.array], ir.binary("+", first, expression.index))
        return thread if expression == ir.LOCAL_ID else expression

    def in_region(statement: ir.Stmt) -> ir.Block:
        statement = rewriting.rewrite_operands(statement, to_slot)
        if isinstance(statement, ir.Declare) and statement.array in slots:
            return []
        if isinstance(statement, ir.Store) and statement.array in slots:
            place = to_slot(ir.Load(statement.array, statement.index))
            assert isinstance(place, ir.Load)
            return [replace(statement, array=place.array, index=place.index)]
        return [statement]

    def homes(of_thread: ir.Expr) -> dict[ir.Var, ir.Load]:
        return {v: ir.Load(slot, of_thread) for v, slot in slots.items() if isinstance(v, ir.Var)}

    def to_loop(statement: ir.Stmt) -> ir.Block:
        if not isinstance(statement, _Region):
            return [statement]
        body = rewriting.move_to_memory(rewriting.rewrite(statement.body, in_region), homes(thread))
        return [ir.For(thread, ir.Const(0), ir.Const(group_size), body)]

    # What steers the whole group is the same in every thread, so thread 0 speaks for all.
    steered = rewriting.move_to_memory(rewriting.rewrite(block, to_loop), homes(ir.Const(0)))
    return [*(ir.Declare(slot) for slot in slots.values()), *steered]
