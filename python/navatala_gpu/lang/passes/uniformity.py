"""Refuses a barrier or collective that some threads of a group might not reach."""

from .. import ir, queries
from ..errors import KernelError


class _Divergence:
    """Finds the variables and loops whose values and trip counts may differ within a group."""

    def __init__(self, group_size: int) -> None:
        self.group_size = group_size
        self.varying: set[ir.Var | ir.Stmt] = set()

    def varies(self, expression: ir.Expr) -> bool:
        return any(
            node == ir.LOCAL_ID
            or (isinstance(node, ir.Var) and node in self.varying)
            or (isinstance(node, ir.Storage) and node.space == "private")
            for node in queries.walk(expression)
        )

    def visit(self, block: ir.Block, diverged: bool, loop: ir.Stmt | None) -> None:
        for statement in block:
            match statement:
                case ir.Barrier() | ir.Collective() | ir.Jump("return") if diverged:
                    raise KernelError(
                        statement.where,
                        "every thread of the group must reach this line together, but it is "
                        "under a condition or loop that may differ between threads",
                    )
                case ir.Assign(target, value) if diverged or self.varies(value):
                    self.varying.add(target)
                case ir.Atomic(target):
                    self.varying.add(target)
                case ir.Collective(target, operation, _, width):
                    if operation == "prefix_sum" or width < self.group_size:
                        self.varying.add(target)
                case ir.Jump() if diverged and loop is not None:
                    self.varying.add(loop)
                case ir.If(condition, body, orelse):
                    for branch in (body, orelse):
                        self.visit(branch, diverged or self.varies(condition), loop)
                case ir.While(condition, body):
                    uneven = statement in self.varying or self.varies(condition)
                    self.visit(body, diverged or uneven, statement)
                case ir.For(counter, start, stop, body):
                    uneven = statement in self.varying or self.varies(start) or self.varies(stop)
                    if diverged or uneven:
                        self.varying.add(counter)
                    self.visit(body, diverged or uneven, statement)


def check_barriers(block: ir.Block, group_size: int) -> None:
    divergence, known = _Divergence(group_size), -1
    while known != len(divergence.varying):
        known = len(divergence.varying)
        divergence.visit(block, False, None)
