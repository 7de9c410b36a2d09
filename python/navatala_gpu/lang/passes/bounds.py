"""Bounds checks: those that the host can make before a launch, and those of the debug mode."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .. import ir
from ..errors import Location
from ..ir import Assign, Const, If, Op, binary
from ..types import i32, u32
from .arithmetic import split_vector_copies
from .naming import LAZY_OPERATIONS, name_parts


def _certain_accesses(node: ir.Node) -> Iterator[ir.Load | ir.Store | ir.Atomic]:
    """Those of a statement or an expression that no condition can skip."""
    if isinstance(node, ir.Load | ir.Store | ir.Atomic):
        yield node
    is_lazy = isinstance(node, Op) and node.name in LAZY_OPERATIONS
    for operand in list(ir.operands(node))[: 1 if is_lazy else None]:
        yield from _certain_accesses(operand)


def spanned_arrays(counter: ir.Var, body: ir.Block) -> set[ir.Storage]:
    """The arrays of which every iteration certainly takes the element of its own number."""
    arrays = set()
    for statement in body:
        arrays |= {a.array for a in _certain_accesses(statement) if a.index is counter}
        if any(ir.escaping_jumps([statement])):
            break
    return arrays


@dataclass(frozen=True)
class Site:
    """A place where a kernel can go wrong. `array` is None for a division."""

    where: Location | None
    array: str | None


def _may_fail(node: ir.Node) -> bool:
    if isinstance(node, Op):
        return node.name in ("//", "%", "ceil_div") and not isinstance(node.args[1], Const)
    return isinstance(node, ir.Load | ir.Store | ir.Atomic)


class BoundsChecks:
    """Rewrites a kernel so that a bad access does nothing but leave a record in a last argument.

    That holds the first fault of a launch: its site's number from 1, the index, and the length.
    """

    def __init__(self, kernel: ir.KernelBody) -> None:
        self.sites: list[Site] = []
        self._fault = ir.Storage("fault", i32, "global")
        arrays = [p for p in kernel.parameters if isinstance(p, ir.Storage)]
        self._lengths = {a: ir.Var(f"{a.name}_length", i32) for a in arrays} | kernel.lengths
        self.kernel = ir.KernelBody(
            [*kernel.parameters, self._fault],
            self._lengths,
            self._block(kernel.prologue),
            replace(kernel.launch, body=self._block(kernel.launch.body)),
            self._block(kernel.epilogue),
        )

    def _block(self, block: ir.Block) -> ir.Block:
        # Then each step that can fail is a statement of its own, with variables for operands.
        steps = name_parts(split_vector_copies(block), lambda *nodes: any(map(_may_fail, nodes)))
        return ir.rewrite(steps, self._checked)

    def _checked(self, statement: ir.Stmt) -> ir.Block:
        step = statement.value if isinstance(statement, Assign) else statement
        details: tuple[ir.Expr, ...] = ()
        if isinstance(step, ir.Load | ir.Store | ir.Atomic):
            details = step.index, self._lengths.get(step.array, Const(step.array.length))
            # As an unsigned number, a negative index is past any length.
            is_safe = binary("<", *(ir.cast(detail, u32) for detail in details))
            self.sites.append(Site(statement.where, step.array.name))
        elif isinstance(step, Op) and _may_fail(step):
            is_safe = binary("!=", step.args[1], 0)
            self.sites.append(Site(statement.where, None))
        else:
            return [statement]
        earlier, claim = ir.Var("earlier_fault", i32), (ir.ZERO, Const(len(self.sites)))
        record: ir.Block = [ir.Store(self._fault, Const(i), v) for i, v in enumerate(details, 1)]
        report: ir.Block = [
            ir.Atomic(earlier, "compare_exchange", self._fault, ir.ZERO, claim),
            If(binary("==", earlier, 0), record),
        ]
        if isinstance(statement, Assign | ir.Atomic):
            report.append(Assign(statement.target, Const(0, statement.target.type)))
        return [If(is_safe, [statement], report, where=statement.where)]
