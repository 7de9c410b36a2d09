"""Prefix sums, in three steps: sum each piece, scan those sums, and scan each piece from its own.

No group waits on another. `before` holds the scanned sums, and a first piece does not read it.
"""

from navatala_gpu.lang import (
    Array,
    barrier,
    f32,
    f64,
    group_prefix_sum,
    group_sum,
    groups,
    helper,
    i32,
    i64,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    sizeof,
    u32,
    u64,
    unrolled,
)

from ..common import Source, Target, conversions, quotient

GROUP = 256
# By the size of a sum. Odd, so that the threads' runs start in different banks.
ITEMS = {4: 15, 8: 7}
EXPORTS = {"scan_tiles_by_size": [GROUP * ITEMS[4], GROUP * ITEMS[8]]}
# Signed sums are taken in unsigned bits, which wrap.
TYPES = (f32, f64, i32, u32, i64, u64)
SUMS = conversions((f32, f32), (f64, f64), (u32, u32), (u64, u64), (i32, i64), (u32, u64))


@helper
def load_tile(loaded: Array[Target], x: Array[Source], size: i32) -> None:
    for j in unrolled(len(loaded)):
        i = j * GROUP + local_id()
        loaded[j] = Target(x[i]) if i < size else 0


@SUMS
@kernel(on="device", Source=TYPES, Target=TYPES)
def sum_tiles(n: i32, tiles: i32, x: Array[Source], sums: Array[Target]) -> None:
    """The sum of each tile of each row of n."""
    items = ITEMS[sizeof(Target)]
    for group in groups(len(sums), size=GROUP):
        # Backwards, so that the scan starts with what is still in the cache.
        piece = len(sums) - 1 - group
        row = quotient(piece, tiles)
        first = (piece - row * tiles) * GROUP * items
        loaded = private(Target, items)
        load_tile(loaded, x[row * n + first :], n - first)
        total = Target(0)
        for j in unrolled(items):
            total += loaded[j]
        total = group_sum(total)
        if local_id() == 0:
            sums[piece] = total


@SUMS
@kernel(on="device", Source=TYPES, Target=TYPES)
def scan_tiles(
    n: i32,
    tiles: i32,
    is_exclusive: i32,
    x: Array[Source],
    before: Array[Target],
    out: Array[Target],
) -> None:
    """The prefix sums of each row of n, a tile to a group."""
    items = ITEMS[sizeof(Target)]
    for piece in groups(len(before), size=GROUP, resident=6):
        staged = shared(Target, GROUP * items)
        row = quotient(piece, tiles)
        first = (piece - row * tiles) * GROUP * items
        mine = private(Target, items)
        load_tile(mine, x[row * n + first :], n - first)
        carried = before[piece] if first > 0 else 0
        for j in unrolled(items):
            staged[j * GROUP + local_id()] = mine[j]
        barrier()
        total = Target(0)
        for j in unrolled(items):
            earlier = total
            total += staged[local_id() * items + j]
            mine[j] = earlier if is_exclusive != 0 else total
        start = group_prefix_sum(total)
        for j in unrolled(items):
            staged[local_id() * items + j] = carried + (start + mine[j])
        barrier()
        for j in unrolled(items):
            i = first + j * GROUP + local_id()
            if i < n:
                out[row * n + i] = staged[j * GROUP + local_id()]


@helper
def run_number(piece: i32, runs: i32, inner: i32) -> i32:
    return i32(u32(piece) // u32(inner) % u32(runs))


@helper
def run_start(piece: i32, n: i32, runs: i32, length: i32, inner: i32) -> i32:
    line = quotient(piece, inner)
    first = quotient(line, runs) * n + run_number(piece, runs, inner) * length
    return first * inner + (piece - line * inner)


@SUMS
@kernel(Source=TYPES, Target=TYPES)
def sum_runs(
    n: i32, runs: i32, length: i32, inner: i32, x: Array[Source], sums: Array[Target]
) -> None:
    """The sum of each run along the middle axis of an (outer, n, inner) array."""
    for piece in parallel(len(sums), cost=len(x)):
        start = run_start(piece, n, runs, length, inner)
        total = Target(0)
        for i in range(min(length, n - run_number(piece, runs, inner) * length)):
            total += Target(x[start + i * inner])
        sums[piece] = total


@SUMS
@kernel(Source=TYPES, Target=TYPES)
def scan_runs(
    n: i32,
    runs: i32,
    length: i32,
    inner: i32,
    is_exclusive: i32,
    x: Array[Source],
    before: Array[Target],
    out: Array[Target],
) -> None:
    """The prefix sums along the middle axis of an (outer, n, inner) array, a run to a thread."""
    for piece in parallel(len(before), cost=2 * len(x)):
        start = run_start(piece, n, runs, length, inner)
        run = run_number(piece, runs, inner)
        carried = before[piece] if run > 0 else 0
        total = Target(0)
        for i in range(min(length, n - run * length)):
            earlier = total
            total += Target(x[start + i * inner])
            out[start + i * inner] = carried + (earlier if is_exclusive != 0 else total)
