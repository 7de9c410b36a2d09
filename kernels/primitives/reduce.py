"""Reductions of a vector, and of its segments. `operation` is SUM, MIN or MAX."""

from navatala_gpu.lang import (
    Array,
    Index,
    T,
    ceil_div,
    f32,
    f64,
    groups,
    i32,
    i64,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    u32,
    u64,
    unrolled,
)

from ..segments import (
    CHUNK,
    GROUP,
    MIN,
    SUM,
    TILE,
    combine,
    first_entry,
    fold,
    fold_tile,
    join_parts,
)

NUMBERS = (f32, f64, i32, u32, i64, u64)
# A long segment is folded in runs, so that its sum loses little to rounding.
RUN = 1024
EXPORTS = {"segment_tile": TILE}


@kernel(T=NUMBERS)
def sum_vector(x: Array[T], result: Array[T]) -> None:
    """The sum of x."""
    total = T(0)
    for i in parallel(len(x)):
        total += x[i]
    result[0] = total


@kernel(T=NUMBERS)
def find_extreme(operation: i32, x: Array[T], result: Array[T]) -> None:
    """The least or greatest element of x, which is not empty. A NaN wins."""
    least = x[0]
    greatest = x[0]
    last_nan = -1
    for i in parallel(len(x)):
        value = x[i]
        least = min(least, value)
        greatest = max(greatest, value)
        last_nan = max(last_nan, i if value != value else -1)
    result[0] = x[last_nan] if last_nan >= 0 else least if operation == MIN else greatest


@kernel(Index=(i32, i64))
def cut_tiles(offsets: Array[Index], first_segments: Array[i32]) -> None:
    """For each tile of merged entries and segment ends, how many segments end before it."""
    for tile in parallel(len(first_segments)):
        low = 0
        high = len(offsets) - 1
        while low < high:
            middle = low + (high - low) // 2
            if i64(offsets[middle + 1]) + i64(middle) < i64(tile) * TILE:
                low = middle + 1
            else:
                high = middle
        first_segments[tile] = low


@kernel(on="device", T=NUMBERS)
def reduce_tiles(
    operation: i32,
    identity: T,
    x: Array[T],
    offsets: Array[i32],
    first_segments: Array[i32],
    out: Array[T],
    parts: Array[T],
) -> None:
    """Reduces the segments that lie within one tile, and leaves parts of the others."""
    for tile in groups(len(first_segments) - 1, size=GROUP):
        terms = shared(T, TILE)
        loaded = private(T, CHUNK)
        begin = first_entry(tile, first_segments, len(x))
        end = first_entry(tile + 1, first_segments, len(x))
        for j in unrolled(CHUNK):
            entry = begin + j * GROUP + local_id()
            loaded[j] = x[entry] if entry < end else identity
        for j in unrolled(CHUNK):
            terms[j * GROUP + local_id()] = loaded[j]
        fold_tile(
            tile, terms, len(x), offsets, first_segments, operation, identity, 1, 0, out, 1, parts
        )


@kernel(on="device", T=NUMBERS)
def reduce_parts(
    operation: i32,
    identity: T,
    offsets: Array[i32],
    first_segments: Array[i32],
    parts: Array[T],
    out: Array[T],
) -> None:
    """Finishes the segments that cross tiles."""
    for group in groups(ceil_div(len(first_segments) - 1, GROUP), size=GROUP):
        join_parts(group, offsets, first_segments, parts, operation, identity, 1, 0, out, 1)


@kernel(on="host", T=NUMBERS)
def reduce_segments(
    operation: i32, identity: T, x: Array[T], offsets: Array[i32], out: Array[T]
) -> None:
    """One thread reduces a segment."""
    for segment in parallel(len(out), cost=len(out) + len(x)):
        end = offsets[segment + 1]
        total = identity
        for first in range(offsets[segment], end, RUN):
            if operation == SUM:
                total += fold(0, x, first, min(first + RUN, end), SUM)
            else:
                run = fold(identity, x, first, min(first + RUN, end), operation)
                total = combine(total, run, operation)
        out[segment] = total
