"""Bounds checks: those that the host can make before a launch, and those of the debug mode."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .. import ir, queries, rewriting
from ..errors import Location
from ..ir import Assign, Const, If, Op, binary
from ..types import boolean, i32, i64, u32, u64
from .arithmetic import split_vector_copies
from .naming import LAZY_OPERATIONS, name_parts


def _certain_accesses(node: ir.Node) -> Iterator[ir.Load | ir.Store | ir.Atomic]:
    """Those of a statement or an expression that no condition can skip."""
    if isinstance(node, ir.Load | ir.Store | ir.Atomic):
        yield node
    is_lazy = isinstance(node, Op) and node.name in LAZY_OPERATIONS
    for operand in list(queries.operands(node))[: 1 if is_lazy else None]:
        yield from _certain_accesses(operand)


def spanned_arrays(counter: ir.Var, body: ir.Block) -> set[ir.Storage]:
    """The arguments of which every iteration certainly takes the element of its own number."""
    arrays = set()
    for statement in body:
        arrays |= {a.array for a in _certain_accesses(statement) if a.index is counter}
        if any(queries.escaping_jumps([statement])):
            break
    return {array for array in arrays if array.space == "global"}


@dataclass(frozen=True)
class Site:
    """A place where a kernel can go wrong. `reason` has fields for the two numbers of a fault."""

    where: Location | None
    reason: str


@dataclass(frozen=True)
class _Check:
    is_safe: ir.Expr
    reason: str
    numbers: tuple[ir.Expr, ...] = ()


def _below(number: ir.Expr, limit: ir.Expr, reason: str) -> _Check:
    # As an unsigned number, a negative one is past any limit.
    unsigned = u32 if number.type.size == u32.size else u64
    is_safe = binary("<", ir.cast(number, unsigned), ir.cast(limit, unsigned))
    wide = ir.cast(number, i64)
    halves = ir.cast(binary(">>", wide, 32), i32), ir.cast(ir.cast(wide, u32), i32)
    return _Check(is_safe, reason, (*halves, limit))


def _outside(name: str) -> str:
    return f"index {{}} is outside {name}, of {{}} elements"


class BoundsChecks:
    """Rewrites a kernel so that a thread writes nothing once it has gone wrong.

    A last argument gets the launch's first fault: its site's number from 1, the two halves of the
    number at fault, and the limit that it passed.
    """

    def __init__(self, kernel: ir.KernelBody) -> None:
        self.sites: list[Site] = []
        self._fault = ir.Storage("fault", i32, "global")
        arrays = [p for p in kernel.parameters if isinstance(p, ir.Storage)]
        self._lengths = {a: ir.Var(f"{a.name}_length", i32) for a in arrays} | kernel.lengths
        self.kernel = replace(
            kernel,
            parameters=[*kernel.parameters, self._fault],
            lengths=self._lengths,
            prologue=self._block(kernel.prologue),
            launch=replace(kernel.launch, body=self._block(kernel.launch.body)),
            epilogue=self._block(kernel.epilogue),
        )

    def _check_of(self, step: ir.Node) -> _Check | None:
        match step:
            case ir.Load() | ir.Store() | ir.Atomic():
                length = self._lengths.get(step.array, Const(step.array.length))
                return _below(step.index, length, _outside(step.array.name))
            case Op(name, (index, limit)) if name.startswith(ir.CHECKED_INDEX):
                return _below(index, limit, _outside(name.removeprefix(ir.CHECKED_INDEX)))
            case Op(_, (_, Const())):
                return None
            case Op("//" | "%" | "ceil_div", (_, divisor)):
                return _Check(binary("!=", divisor, 0), "integer division by zero")
            case Op("<<" | ">>", (_, count)):
                return _below(count, Const(8 * count.type.size), "a shift by {} is outside {} bits")
        return None

    def _block(self, block: ir.Block) -> ir.Block:
        if not block:
            return block
        is_sound = ir.Var("is_sound", boolean)
        # Then each step that can fail is a statement of its own, with variables for operands.
        steps = name_parts(
            split_vector_copies(block), lambda *nodes: any(map(self._check_of, nodes))
        )
        checked = rewriting.rewrite(steps, lambda statement: self._checked(statement, is_sound))
        return [Assign(is_sound, Const(True, boolean)), *checked]

    def _checked(self, statement: ir.Stmt, is_sound: ir.Var) -> ir.Block:
        if isinstance(statement, ir.While):
            # A search that has left its array would go on for ever. No thread may skip a barrier.
            if any(
                isinstance(s, ir.Barrier | ir.Collective) for s in queries.statements([statement])
            ):
                return [statement]
            return [
                replace(statement, condition=Op("and", (is_sound, statement.condition), boolean))
            ]
        step = statement.value if isinstance(statement, Assign) else statement
        check = self._check_of(step)
        if check is None:
            return [statement]
        self.sites.append(Site(statement.where, check.reason))
        earlier, claim = ir.Var("earlier_fault", i32), (ir.ZERO, Const(len(self.sites)))
        record: ir.Block = [
            ir.Store(self._fault, Const(i), n) for i, n in enumerate(check.numbers, 1)
        ]
        report: ir.Block = [
            ir.Atomic(earlier, "compare_exchange", self._fault, ir.ZERO, claim),
            If(binary("==", earlier, 0), record),
            Assign(is_sound, Const(False, boolean)),
        ]
        skipped: ir.Block = []
        if isinstance(statement, Assign | ir.Atomic):
            skipped.append(Assign(statement.target, Const(0, statement.target.type)))
        if not isinstance(statement, Assign):
            statement = If(is_sound, [statement], skipped, where=statement.where)
        elif isinstance(step, Op) and step.name.startswith(ir.CHECKED_INDEX):
            statement = replace(statement, value=ir.cast(step.args[0], i32))
        return [If(check.is_safe, [statement], [*report, *skipped], where=statement.where)]
