"""Finds the barriers that must order accesses to arguments as well, which costs more."""

from collections.abc import Iterator

from .. import ir, queries, rewriting


def _barriers(
    block: ir.Block, before: ir.Block, after: ir.Block
) -> Iterator[tuple[ir.Barrier, ir.Block, ir.Block]]:
    """Each, with the statements that may run before it and those that may run after it."""
    for position, statement in enumerate(block):
        earlier, later = [*before, *block[:position]], [*block[position + 1 :], *after]
        if isinstance(statement, ir.Barrier):
            yield statement, earlier, later
        elif isinstance(statement, ir.If):
            test = ir.If(statement.condition, [])
            for branch in queries.blocks(statement):
                yield from _barriers(branch, [*earlier, test], later)
        elif isinstance(statement, ir.For | ir.While):
            yield from _barriers(statement.body, [*earlier, statement], [statement, *later])


def mark_fences(block: ir.Block) -> ir.Block:
    outputs = {array for array in queries.written(block) if array.space == "global"}

    def passes(writer: ir.Block, user: ir.Block) -> bool:
        written = outputs & queries.written(writer).keys()
        return bool(written) and not written.isdisjoint(
            [*queries.read(user), *queries.written(user)]
        )

    fences = {
        barrier
        for barrier, earlier, later in _barriers(block, [], [])
        if passes(earlier, later) or passes(later, earlier)
    }

    def marked(statements: ir.Block) -> ir.Block:
        return [
            ir.Barrier(orders_arguments=True, where=s.where)
            if s in fences
            else rewriting.rewrite_blocks(s, marked)
            for s in statements
        ]

    return marked(block) if fences else block
