"""Checks that the iterations of a kernel's loop are independent, and finds its reductions."""

from .. import ir, queries
from ..errors import KernelError

Reductions = dict[ir.Var, str]
# The smallest stack that a thread gets is 512 KiB, on macOS.
MAX_PRIVATE_BYTES = 384 << 10


def check_outline(kernel: ir.KernelBody) -> Reductions:
    """Returns each variable that the loop reduces, with its operation: +, min or max."""
    launch = kernel.launch
    is_map = launch.group_size is None
    _check_prologue(kernel)
    for jump in queries.escaping_jumps(launch.body):
        if jump.kind != "continue" or not is_map:
            raise KernelError(jump.where, f"'{jump.kind}' cannot be used on this parallel loop")
    carried = {v: s for v, s in queries.assigned(launch.body).items() if v in launch.visible}
    if is_map:
        return {variable: _reduction(variable, launch.body) for variable in carried}
    if kernel.epilogue:
        raise KernelError(kernel.epilogue[0].where, "nothing can follow a groups(...) loop")
    for variable, statement in carried.items():
        raise KernelError(statement.where, f"'{variable.name}' would pass from group to group")
    return {}


def check_private_memory(kernel: ir.KernelBody, threads: int) -> None:
    """`threads` is how many threads' private arrays may share one CPU thread's stack."""
    total = 0
    for node in queries.walk([*kernel.prologue, *kernel.launch.body, *kernel.epilogue]):
        if isinstance(node, ir.Declare):
            total += node.array.length * node.array.type.size
            if total * threads > MAX_PRIVATE_BYTES:
                limit = MAX_PRIVATE_BYTES // threads
                raise KernelError(node.where, f"private arrays may hold {limit} bytes a thread")


def _check_prologue(kernel: ir.KernelBody) -> None:
    """Every thread runs what comes before the loop, so it must give them all the same values."""
    for array, statement in queries.written(kernel.prologue).items():
        if array.space == "global":
            raise KernelError(statement.where, "an argument cannot be written before the loop")
    used = {node for node in queries.walk(kernel.prologue) if isinstance(node, ir.Storage)}
    for array, statement in queries.written(kernel.launch.body).items():
        if array in used:
            reason = f"'{array.name}' is used before the loop, so the loop cannot write it"
            raise KernelError(statement.where, reason)


def _reduction(variable: ir.Var, body: ir.Block) -> str:
    operation = ""
    for statement in queries.walk(body):
        if not isinstance(statement, ir.Stmt):
            continue
        uses = sum(node is variable for node in queries.walk(list(queries.operands(statement))))
        match statement:
            case _ if uses == 0:
                continue
            case ir.Assign(target, ir.Op("+" | "min" | "max" as name, (first, _))) if (
                target is variable and first is variable and uses == 2 and operation in ("", name)
            ):
                operation = name
            case _:
                v = variable.name
                raise KernelError(
                    statement.where,
                    f"'{v}' passes between iterations, so the loop may only reduce it, in one "
                    f"way: '{v} += ...', '{v} = min({v}, ...)' or '{v} = max({v}, ...)'",
                )
    return operation
