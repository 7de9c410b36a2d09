"""Searches on a GPU that meet every pair of points, and keep no distance that they do not want.

A group takes a panel of queries through one of `splits` runs of the points' panels, and leaves a
result for each query and run. Neighbouring groups take the same run, so that they share its reads.
"""

import math

from navatala_gpu.lang import (
    Array,
    T,
    atomic_add,
    atomic_or,
    barrier,
    bit_cast,
    ceil_div,
    f32,
    f64,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    private,
    shared,
    sizeof,
    unrolled,
)

from ..common import quotient
from ..distances import (
    MY_COLS,
    MY_ROWS,
    STRIPS,
    THREADS,
    TILE,
    add_tile,
    my_row,
    my_strip,
)
from ..neighbourhoods import (
    LINK,
    WEIGH,
    clear_heap,
    farthest,
    first_tally,
    offer,
    record,
    tallied,
)

# How many of a query's candidates wait in shared memory before its heap must take them.
WAITING = 8
EXPORTS = {"device_panel": TILE}


@helper
def lowest_bit(bits: i32) -> i32:
    """Its place, which is the exponent of that bit as a float."""
    return (bit_cast(f32(bits & -bits), i32) >> 23) - 127


@kernel(on="device", T=(f32, f64), absolute=(False, True))
def nearest_device(
    count: i32,
    points_count: i32,
    features: i32,
    splits: i32,
    k: i32,
    queries: Array[T],
    points: Array[T],
    heap_distances: Array[T],
    heap_points: Array[i32],
    *,
    absolute: bool,
) -> None:
    """Heaps of the k nearest points. They are touched only when a query's waiting list is full."""
    down = ceil_div(count, TILE)
    across = ceil_div(points_count, TILE)
    span = ceil_div(across, splits)
    for group in groups(down * splits, size=THREADS, resident=8 // sizeof(T)):
        bounds = shared(T, TILE)
        waiting = shared(i32, TILE)
        waiting_distances = shared(T, WAITING, TILE)
        waiting_points = shared(i32, WAITING, TILE)
        is_full = shared(i32, 1)
        split = quotient(group, down)
        first = (group - split * down) * TILE
        me = local_id()
        has_query = me < TILE and first + me < count
        heap = (min(first + me, count - 1) * splits + split) * k
        if has_query:
            clear_heap(heap_distances[heap:], heap_points[heap:], k)
        if me < TILE:
            bounds[me] = farthest(T(0)) if has_query else -1
            waiting[me] = 0
        if me == 0:
            is_full[0] = 0
        last = min((split + 1) * span, across) - 1
        for tile in range(split * span, last + 1):
            sums = private(T, MY_ROWS * MY_COLS, fill=0)
            rows = queries[first * features :]
            add_tile(sums, rows, points[tile * TILE * features :], features, TILE, absolute)
            # A tie loses to the points of earlier tiles, but may beat one of its own tile.
            takes_ties = False
            is_done = False
            while not is_done:
                for i in unrolled(MY_ROWS):
                    row = my_row() + i
                    bound = bounds[row]
                    least = sums[i * MY_COLS]
                    for j in unrolled(MY_COLS):
                        least = min(least, sums[i * MY_COLS + j])
                    if least < bound or (takes_ties and least == bound):
                        for j in unrolled(MY_COLS):
                            distance = sums[i * MY_COLS + j]
                            if distance < bound or (takes_ties and distance == bound):
                                slot = atomic_add(waiting, row, 1)
                                if slot < WAITING:
                                    waiting_distances[slot, row] = distance
                                    column = my_strip() * MY_COLS + j
                                    waiting_points[slot, row] = tile * TILE + column
                                    sums[i * MY_COLS + j] = math.inf
                                elif slot == WAITING:
                                    atomic_or(is_full, 0, 1)
                barrier()
                is_done = is_full[0] == 0
                if not is_done or tile == last:
                    barrier()
                    if has_query:
                        for turn in range(min(waiting[me], WAITING)):
                            point = waiting_points[turn, me]
                            distance = waiting_distances[turn, me]
                            offer(heap_distances[heap:], heap_points[heap:], k, distance, point)
                        bounds[me] = heap_distances[heap]
                        waiting[me] = 0
                    if me == 0:
                        is_full[0] = 0
                    barrier()
                takes_ties = True


@kernel(on="device", T=(f32, f64), absolute=(False, True))
def within_device(
    task: i32,
    count: i32,
    first_query: i32,
    points_count: i32,
    features: i32,
    splits: i32,
    bound: T,
    queries: Array[T],
    points: Array[T],
    weights: Array[T],
    marks: Array[i32],
    tallies: Array[i32],
    masses: Array[T],
    *,
    absolute: bool,
) -> None:
    """Does a task with the points within a bound, in order. LINK looks only at earlier panels."""
    down = ceil_div(count, TILE)
    for group in groups(down * splits, size=THREADS, resident=8 // sizeof(T)):
        found = shared(i32, STRIPS, TILE)
        split = quotient(group, down)
        # The longest runs of a triangle start first.
        first = ((split + 1) * down - 1 - group) * TILE
        reach = min(first_query + first + TILE, points_count) if task == LINK else points_count
        across = ceil_div(reach, TILE)
        span = ceil_div(across, splits)
        me = local_id()
        has_query = me < TILE and first + me < count
        query = first_query + min(first + me, count - 1)
        place = query * splits + split
        tally = first_tally(task, query, tallies, place) if has_query else 0
        mass = T(0)
        for tile in range(split * span, min((split + 1) * span, across)):
            sums = private(T, MY_ROWS * MY_COLS, fill=0)
            rows = queries[first * features :]
            add_tile(sums, rows, points[tile * TILE * features :], features, TILE, absolute)
            for i in unrolled(MY_ROWS):
                bits = 0
                for j in unrolled(MY_COLS):
                    bits |= 1 << j if sums[i * MY_COLS + j] <= bound else 0
                found[my_strip(), my_row() + i] = bits
            barrier()
            for strip in range(STRIPS if has_query else 0):
                bits = found[strip, me]
                while bits != 0:
                    point = tile * TILE + strip * MY_COLS + lowest_bit(bits)
                    bits &= bits - 1
                    tally = tallied(task, tally, point, marks)
                    mass += weights[point] if task == WEIGH else 0
        if has_query:
            record(task, place, tally, mass, tallies, masses)
