"""Spreads a parallel() loop over threads, and combines its reductions in a fixed order.

A map kernel with a reduction or an epilogue runs in two launches. In the first, each group leaves
one partial result. In the second, one group combines them and runs the epilogue.
"""

from .. import ir, queries, rewriting
from ..ir import GROUP_COUNT, GROUP_ID, LOCAL_ID, Assign, Const, For, If, Var, binary
from ..types import Scalar, i32, i64
from .bounds import spanned_arrays
from .outline import Reductions

GROUP_SIZE = 256
ITEMS_PER_THREAD = 4
# Independent sums on the CPU: they fill the vector units without reordering any one of them.
HOST_LANES = 32
_HOST_ALIGNMENT = 64
_HOST_RUN = 64


def _identity(operation: str, of: Scalar) -> Const:
    return Const({"+": 0, "min": of.highest, "max": of.lowest}[operation], of)


def items_per_group(body: ir.Block) -> int:
    """An iteration that loops for as long as its data says is work enough for a thread."""
    loaded: set[Var] = set()

    def is_loaded(value: ir.Expr) -> bool:
        return any(isinstance(node, ir.Load) or node in loaded for node in queries.walk(value))

    for statement in queries.statements(body):
        if isinstance(statement, Assign) and is_loaded(statement.value):
            loaded.add(statement.target)
        if isinstance(statement, ir.While) or (
            isinstance(statement, For) and is_loaded(statement.stop)
        ):
            return GROUP_SIZE
    return GROUP_SIZE * ITEMS_PER_THREAD


def _split_own_loads(counter: Var, item: Var, body: ir.Block) -> tuple[list[ir.Store], ir.Block]:
    """Loads of the iteration's own elements into private arrays, and the body that reads those.

    NVIDIA's Vulkan compiler moves no load above a store, so it would have only one in flight.
    """
    ahead = {
        array: ir.Storage(f"{array.name}_ahead", array.type, "private", ITEMS_PER_THREAD)
        for array in spanned_arrays(counter, body)
    }
    used: dict[ir.Storage, None] = {}

    def rule(node: ir.Expr) -> ir.Expr:
        if isinstance(node, ir.Load) and node.index is counter and node.array in current:
            used[node.array] = None
            return ir.Load(ahead[node.array], item)
        return node

    current, rest = set(ahead), []
    for statement in body:
        rest.append(
            statement if queries.blocks(statement) else rewriting.rewrite_operands(statement, rule)
        )
        current -= queries.written([statement]).keys()
    return [ir.Store(ahead[array], item, ir.Load(array, counter)) for array in used], rest


def _device_loop(counter: Var, count: Var, body: ir.Block, reductions: Reductions) -> ir.Block:
    """Neighbouring threads take neighbouring elements of a tile.

    Each group has one tile, except in a reduction, where fewer groups take the tiles in turn.
    """
    tile, first, item = Var("tile", i32), Var("first", i32), Var("item", i32)
    index = Assign(
        counter, binary("+", binary("+", first, LOCAL_ID), binary("*", item, GROUP_SIZE))
    )
    size = items_per_group(body)
    one_tile: ir.Block = [Assign(first, binary("*", tile, size))]
    checked: ir.Block = [index, If(binary("<", counter, count), body)]
    if size == GROUP_SIZE:
        # Still a loop, since the body may `continue`.
        one_tile.append(For(item, Const(0), Const(1), checked))
    else:
        items = Const(ITEMS_PER_THREAD)
        loads, rest = _split_own_loads(counter, item, body)
        whole: ir.Block = [
            *(ir.Declare(load.array) for load in loads),
            *(For(item, Const(0), items, [index, *b], unroll=True) for b in (loads, rest) if b),
        ]
        ragged = For(item, Const(0), items, checked)
        one_tile.append(If(binary("<=", binary("+", first, size), count), whole, [ragged]))
    if not reductions:
        return [Assign(tile, GROUP_ID), *one_tile]
    return [
        *(Assign(v, _identity(operation, v.type)) for v, operation in reductions.items()),
        For(tile, GROUP_ID, binary("ceil_div", count, size), one_tile, GROUP_COUNT),
        *(ir.Collective(v, operation, v, GROUP_SIZE) for v, operation in reductions.items()),
    ]


def _host_range(count: Var, begin: Var, end: Var) -> ir.Block:
    """One contiguous range for each group; long ones start on a cache line."""
    share, total = Var("share", i64), ir.cast(count, i64)
    aligned = binary("*", binary("ceil_div", share, _HOST_ALIGNMENT), _HOST_ALIGNMENT)

    def bound(group: ir.Expr) -> ir.Expr:
        return ir.cast(binary("min", binary("*", ir.cast(group, i64), share), total), i32)

    return [
        Assign(share, binary("ceil_div", total, ir.cast(GROUP_COUNT, i64))),
        If(binary(">", share, 16 * _HOST_ALIGNMENT), [Assign(share, aligned)]),
        Assign(begin, bound(GROUP_ID)),
        Assign(end, bound(binary("+", GROUP_ID, 1))),
    ]


def _host_streams(counter: Var, begin: Var, end: Var, body: ir.Block) -> ir.Block:
    """A simple body waits on memory, and a core fetches faster from two places than from one."""
    if any(isinstance(node, For | ir.While) for node in queries.walk(body)):
        return [For(counter, begin, end, body)]
    half, first, stream, lane = (Var(name, i32) for name in ("half", "first", "stream", "lane"))
    runs = binary("//", binary("-", end, begin), 2 * _HOST_RUN)
    index = binary("+", binary("+", first, binary("*", stream, half)), lane)
    run = For(lane, Const(0), Const(_HOST_RUN), [Assign(counter, index), *body])
    both = For(stream, Const(0), Const(2), [run], unroll=True)
    rest = binary("+", begin, binary("*", half, 2))
    return [
        Assign(half, binary("*", runs, _HOST_RUN)),
        For(first, begin, binary("+", begin, half), [both], Const(_HOST_RUN)),
        For(lane, rest, end, [Assign(counter, lane), *body]),
    ]


def _host_loop(counter: Var, count: Var, body: ir.Block, reductions: Reductions) -> ir.Block:
    begin, end = Var("begin", i32), Var("end", i32)
    block = _host_range(count, begin, end)
    if not reductions:
        return [*block, *_host_streams(counter, begin, end, body)]
    lane, first, rest = Var("lane", i32), Var("first", i32), Var("rest", i32)
    lanes = {v: ir.Storage(f"{v.name}_lanes", v.type, "private", HOST_LANES) for v in reductions}
    body = rewriting.move_to_memory(body, {v: ir.Load(array, lane) for v, array in lanes.items()})

    def each_lane(stop: ir.Expr, statements: ir.Block) -> For:
        return For(lane, Const(0), stop, statements)

    def from_index(start: Var) -> ir.Block:
        return [Assign(counter, binary("+", start, lane)), *body]

    width = Const(HOST_LANES)
    for variable, array in lanes.items():
        clear = ir.Store(array, lane, _identity(reductions[variable], variable.type))
        block += [ir.Declare(array), each_lane(width, [clear])]
    block += [
        Assign(rest, binary("-", end, binary("%", binary("-", end, begin), width))),
        For(first, begin, rest, [each_lane(width, from_index(first))], width),
        each_lane(binary("-", end, rest), from_index(rest)),
    ]
    for variable, array in lanes.items():
        for level in reversed(range(HOST_LANES.bit_length() - 1)):
            pair = ir.Load(array, lane), ir.Load(array, binary("+", lane, 1 << level))
            fold = ir.Store(array, lane, binary(reductions[variable], *pair))
            block.append(each_lane(Const(1 << level), [fold]))
        block.append(Assign(variable, ir.Load(array, Const(0))))
    return block


def lower_map(
    kernel: ir.KernelBody,
    reductions: Reductions,
    count: Var,
    partials: dict[Var, ir.Storage],
    on_host: bool,
) -> list[ir.Block]:
    """The code of each launch. In the second, `count` is the number of partial results."""
    loop = _host_loop if on_host else _device_loop

    def once(block: ir.Block) -> ir.Block:
        return block if on_host or not block else [If(binary("==", LOCAL_ID, 0), block)]

    main = [
        *kernel.prologue,
        *loop(kernel.launch.counter, count, kernel.launch.body, reductions),
        *once([ir.Store(array, GROUP_ID, v) for v, array in partials.items()]),
    ]
    if not kernel.epilogue:
        return [main]
    if not reductions:
        return [main, once([*kernel.prologue, *kernel.epilogue])]

    part = Var("part", i32)
    totals = {v: Var(f"{v.name}_of_parts", v.type) for v in reductions}
    gather: ir.Block = [
        Assign(totals[v], binary(operation, totals[v], ir.Load(partials[v], part)))
        for v, operation in reductions.items()
    ]
    combine = loop(part, count, gather, {totals[v]: op for v, op in reductions.items()})
    combine += [Assign(v, binary(op, v, totals[v])) for v, op in reductions.items()]
    return [main, [*kernel.prologue, *combine, *once(kernel.epilogue)]]
