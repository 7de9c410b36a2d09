"""The searches of brute_device.py for the CPU, where the queries are plain rows."""

from navatala_gpu.lang import (
    Array,
    T,
    ceil_div,
    f32,
    f64,
    helper,
    i32,
    kernel,
    parallel,
    private,
    sizeof,
)

from ..distances import HOST_PANEL_BYTES, HOST_ROWS, add_panel
from ..neighbourhoods import (
    LINK,
    WEIGH,
    clear_heap,
    farthest,
    first_tally,
    record,
    replace_top,
    tallied,
)

# A panel meets this many queries while it is in the cache.
BLOCK = 64
EXPORTS = {"host_panel_bytes": HOST_PANEL_BYTES, "host_queries": BLOCK}


@helper
def count_within(sums: Array[T], bounds: Array[T]) -> i32:
    width = HOST_PANEL_BYTES // sizeof(T)
    within = 0
    for i in range(HOST_ROWS):
        for j in range(width):
            within += i32(sums[i * width + j] <= bounds[i])
    return within


@kernel(on="host", T=(f32, f64), absolute=(False, True))
def nearest_host(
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
    """Heaps of the k nearest points."""
    width = HOST_PANEL_BYTES // sizeof(T)
    across = ceil_div(points_count, width)
    span = ceil_div(across, splits)
    for block in parallel(ceil_div(count, BLOCK) * splits, cost=count * across * features):
        split = block % splits
        first = block // splits * BLOCK
        rows = min(BLOCK, count - first)
        bounds = private(T, BLOCK, fill=-1)
        for row in range(rows):
            heap = ((first + row) * splits + split) * k
            clear_heap(heap_distances[heap:], heap_points[heap:], k)
            bounds[row] = farthest(T(0))
        for panel in range(split * span, min((split + 1) * span, across)):
            columns = points[panel * width * features :]
            for top in range(0, rows, HOST_ROWS):
                sums = private(T, HOST_ROWS * width, fill=0)
                few = queries[(first + top) * features :]
                add_panel(sums, few, rows - top, columns, features, absolute)
                if count_within(sums, bounds[top:]) == 0:
                    continue
                for row in range(top, min(top + HOST_ROWS, rows)):
                    heap = ((first + row) * splits + split) * k
                    for j in range(width):
                        distance = sums[(row - top) * width + j]
                        if distance < bounds[row]:
                            point = panel * width + j
                            replace_top(
                                heap_distances[heap:], heap_points[heap:], k, distance, point
                            )
                            bounds[row] = heap_distances[heap]


@kernel(on="host", T=(f32, f64), absolute=(False, True))
def within_host(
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
    width = HOST_PANEL_BYTES // sizeof(T)
    for block in parallel(
        ceil_div(count, BLOCK) * splits, cost=count * ceil_div(points_count, width) * features
    ):
        split = block % splits
        first = block // splits * BLOCK
        rows = min(BLOCK, count - first)
        start = first_query + first
        across = ceil_div(start + rows if task == LINK else points_count, width)
        span = ceil_div(across, splits)
        bounds = private(T, HOST_ROWS, fill=bound)
        tally = private(i32, BLOCK)
        mass = private(T, BLOCK, fill=0)
        for row in range(rows):
            tally[row] = first_tally(task, start + row, tallies, (start + row) * splits + split)
        for panel in range(split * span, min((split + 1) * span, across)):
            columns = points[panel * width * features :]
            for top in range(0, rows, HOST_ROWS):
                sums = private(T, HOST_ROWS * width, fill=0)
                few = queries[(first + top) * features :]
                add_panel(sums, few, rows - top, columns, features, absolute)
                if count_within(sums, bounds) == 0:
                    continue
                for row in range(top, min(top + HOST_ROWS, rows)):
                    for j in range(width):
                        if sums[(row - top) * width + j] <= bound:
                            tally[row] = tallied(task, tally[row], panel * width + j, marks)
                            mass[row] += weights[panel * width + j] if task == WEIGH else 0
        for row in range(rows):
            record(task, (start + row) * splits + split, tally[row], mass[row], tallies, masses)
