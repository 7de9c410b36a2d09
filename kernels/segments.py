"""Folds segments of any lengths with the same work in every group, and in a fixed order.

The entries and the ends of the segments are merged into one sequence, which is cut into tiles. A
group folds the segments in its tile. Of one that crosses a border it leaves only parts, a head or a
tail, and a second kernel joins those.
"""

from typing import Any

from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    ceil_div,
    helper,
    i32,
    i64,
    local_id,
    private,
    shared,
    unrolled,
)

from .common import blend

GROUP = 128
# Odd, so that the threads' chunks start in different banks.
CHUNK = 7
TILE = GROUP * CHUNK
CHUNKS_PER_BLOCK = 8
# By the size of a value. Fewer groups than could fit, or NVIDIA's compiler saves registers by
# issuing loads one by one.
STAGING_RESIDENT = {4: 12, 8: 8}
# As ops/primitives.hpp numbers them.
SUM, MIN, MAX = range(3)


@helper
def stage_products(
    products: Array[T],
    first: i32,
    end: i32,
    columns: Array[Any],
    values: Array[T],
    x: Array[T],
    x_step: i32,
    has_ghosts: bool,
) -> None:
    """Loads past the end repeat the last entry: without branches all are in flight at once.

    With ghosts, a column that is past x gives zero.
    """
    count = len(products) // GROUP
    column = private(i32, count)
    value = private(T, count)
    for j in unrolled(count):
        entry = min(first + j * GROUP + local_id(), end - 1)
        column[j] = i32(columns[entry])
        value[j] = values[entry]
    # Apart from the stores, above which NVIDIA's Vulkan compiler moves no load.
    for j in unrolled(count):
        if has_ghosts:
            value[j] = value[j] * x[column[j]] if column[j] < len(x) else 0
        else:
            value[j] *= x[column[j] * x_step]
    for j in unrolled(count):
        products[j * GROUP + local_id()] = value[j]


@helper
def combine(a: T, b: T, operation: int) -> T:
    """A NaN wins, as in NumPy."""
    if operation == SUM:
        return a + b
    return b if (b < a if operation == MIN else b > a) or b != b else a


@helper
def fold(start: T, terms: Array[T], first: i32, last: i32, operation: int) -> T:
    total = start
    for i in range(first, last):
        total = combine(total, terms[i], operation)
    return total


@helper
def first_entry(tile: i32, first_segments: Array[i32], entries: i32) -> i32:
    return i32(min(i64(tile) * TILE - i64(first_segments[tile]), i64(entries)))


@helper
def fold_ends(start: T, terms: Array[T], first: i32, last: i32, unit: int, operation: int) -> T:
    """Folds those of the terms from `first` to `last` that fill no whole unit."""
    head_end = min((first + unit - 1) // unit * unit, last)
    head = fold(start, terms, first, head_end, operation)
    return fold(head, terms, max(last // unit * unit, head_end), last, operation)


@helper
def fold_runs(terms: Array[T], results: Array[T], length: int, operation: int) -> None:
    if local_id() < len(results):
        total = terms[local_id() * length]
        for i in unrolled(length - 1):
            total = combine(total, terms[local_id() * length + i + 1], operation)
        results[local_id()] = total
    barrier()


@helper
def fold_tile(
    tile: i32,
    terms: Array[T],
    entries: i32,
    offsets: Array[Any],
    first_segments: Array[i32],
    operation: int,
    identity: T,
    alpha: T,
    beta: T,
    out: Array[T],
    out_step: i32,
    parts: Array[T],
) -> None:
    """Each thread has just stored its share of the tile's entries in `terms`."""
    segments = len(offsets) - 1
    open_segment = first_segments[tile + 1]
    begin = first_entry(tile, first_segments, entries)
    size = first_entry(tile + 1, first_segments, entries) - begin
    segment = first_segments[tile] + local_id()
    first = i32(offsets[min(segment, segments)]) - begin
    last = i32(offsets[min(segment + 1, segments)]) - begin
    # Results for chunks, and for blocks of chunks, shorten the walk along a long segment.
    chunks = shared(T, GROUP)
    blocks = shared(T, GROUP // CHUNKS_PER_BLOCK)
    barrier()
    fold_runs(terms, chunks, CHUNK, operation)
    fold_runs(chunks, blocks, CHUNKS_PER_BLOCK, operation)
    while segment <= min(open_segment, segments - 1):
        low = max(first, 0)
        high = min(last, size)
        if high - low <= 2 * CHUNK:
            total = fold(identity, terms, low, high, operation)
        else:
            low_chunk = ceil_div(low, CHUNK)
            high_chunk = high // CHUNK
            total = fold_ends(identity, terms, low, high, CHUNK, operation)
            total = fold_ends(total, chunks, low_chunk, high_chunk, CHUNKS_PER_BLOCK, operation)
            low_block = ceil_div(low_chunk, CHUNKS_PER_BLOCK)
            total = fold(total, blocks, low_block, high_chunk // CHUNKS_PER_BLOCK, operation)
        if segment == open_segment:
            parts[2 * tile + 1] = total
        elif first < 0:
            parts[2 * tile] = total
        else:
            blend(out, segment * out_step, alpha * total, beta)
        segment += GROUP
        if segment <= min(open_segment, segments - 1):
            first = i32(offsets[segment]) - begin
            last = i32(offsets[segment + 1]) - begin


@helper
def first_tile_of(segment: i32, offsets: Array[Any]) -> i32:
    return i32((i64(offsets[segment]) + i64(segment)) // TILE)


@helper
def join_parts(
    group: i32,
    offsets: Array[Any],
    first_segments: Array[i32],
    parts: Array[T],
    operation: int,
    identity: T,
    alpha: T,
    beta: T,
    out: Array[T],
    out_step: i32,
) -> None:
    """A thread finishes the segment that began before its tile and ends in it, if there is one.

    Only one of them can have begun before the group's tiles, and all threads share that work.
    """
    tails = shared(T, GROUP)
    earlier = shared(T, GROUP)
    tiles = len(first_segments) - 1
    first_tile = group * GROUP
    tile = first_tile + local_id()
    oldest = first_segments[first_tile]
    total = identity
    if oldest < first_segments[min(first_tile + GROUP, tiles)]:
        for before in range(first_tile_of(oldest, offsets) + local_id(), first_tile, GROUP):
            total = combine(total, parts[2 * before + 1], operation)
    earlier[local_id()] = total
    tails[local_id()] = parts[2 * tile + 1] if tile < tiles - 1 else identity
    barrier()
    if tile < tiles:
        segment = first_segments[tile]
        began = first_tile_of(segment, offsets) - first_tile
        if began < local_id() and segment < first_segments[tile + 1]:
            whole = fold(identity, earlier, 0, min(-began, GROUP), operation)
            whole = fold(whole, tails, max(began, 0), local_id(), operation)
            whole = combine(whole, parts[2 * tile], operation)
            blend(out, segment * out_step, alpha * whole, beta)
