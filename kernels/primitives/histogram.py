"""Histograms. The counts start at zero, and values that fall in no bin are left out."""

from typing import Any

from navatala_gpu.lang import (
    Array,
    Index,
    T,
    atomic_add,
    barrier,
    ceil_div,
    f32,
    f64,
    groups,
    helper,
    i32,
    i64,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    unrolled,
)

from ..common import NONE, upper_bound

GROUP = 256
IN_FLIGHT = 8
TILE = GROUP * IN_FLIGHT * 16
# A group counts the first so many bins in shared memory, and adds the others directly.
SHARED_BINS = 4096


@helper
def bin_between(value: float, edges: Array[Any], low: float, high: float, scale: float) -> i32:
    """-1 outside the edges. The last bin includes its upper edge, as in NumPy."""
    bins = len(edges) - 1
    if not low <= value <= high:
        return -1
    # Right at once for nearly every value, if the edges are even.
    guess = (value - low) * scale
    found = min(i32(guess), bins - 1) if 0 <= guess < 2**30 else bins - 1
    if not edges[found] <= value < edges[found + 1]:
        found = upper_bound(edges, bins, value) - 1
    return found


@helper
def count_tile(tile: i32, values: Array[Any], of_type: Any, edges: Any, counts: Array[i32]) -> None:
    """With no edges, a value is the number of its bin."""
    if edges is not None:
        low = edges[0]
        high = edges[len(counts)]
        scale = of_type(len(counts)) / (high - low)
    own = shared(i32, SHARED_BINS)
    for slot in range(local_id(), min(len(counts), SHARED_BINS), GROUP):
        own[slot] = 0
    barrier()
    end = min(len(values), tile * TILE + TILE)
    for first in range(tile * TILE + local_id(), end, GROUP * IN_FLIGHT):
        loaded = private(of_type, IN_FLIGHT)
        for j in unrolled(IN_FLIGHT):
            loaded[j] = values[min(first + j * GROUP, end - 1)]
        bins = private(i32, IN_FLIGHT)
        for j in unrolled(IN_FLIGHT):
            if edges is None:
                bins[j] = i32(loaded[j]) if 0 <= loaded[j] < of_type(len(counts)) else -1
            else:
                bins[j] = bin_between(loaded[j], edges, low, high, scale)
        for j in unrolled(IN_FLIGHT):
            found = bins[j]
            if first + j * GROUP < end and found >= 0:
                if found < SHARED_BINS:
                    atomic_add(own, found, 1)
                else:
                    atomic_add(counts, found, 1)
    barrier()
    for slot in range(local_id(), min(len(counts), SHARED_BINS), GROUP):
        if own[slot] > 0:
            atomic_add(counts, slot, own[slot])


@kernel(T=(f32, f64))
def histogram(values: Array[T], edges: Array[T], counts: Array[i32]) -> None:
    """Counts the values between each two rising edges."""
    for tile in groups(ceil_div(len(values), TILE), size=GROUP):
        count_tile(tile, values, T, edges, counts)


@kernel(Index=(i32, i64))
def bincount(values: Array[Index], counts: Array[i32]) -> None:
    """Counts the values that equal each number from 0."""
    for tile in groups(ceil_div(len(values), TILE), size=GROUP):
        count_tile(tile, values, Index, None, counts)


@kernel(T=(f32, f64))
def find_bad_edge(edges: Array[T], fault: Array[i32]) -> None:
    """The first edge that is not at least the one before it, or NONE."""
    first = NONE
    for i in parallel(len(edges) - 1):
        first = min(first, NONE if edges[i] <= edges[i + 1] else i + 1)
    fault[0] = first
