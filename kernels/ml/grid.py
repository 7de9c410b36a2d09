"""A grid for DBSCAN in up to three dimensions, so fine that a cell's points are neighbours.

Points are sorted by their cell's key, and only those keys are stored, so empty cells cost nothing.
Runs of the sorted points have boxes, laid out as a tree's are.
"""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, i64, kernel, parallel

from ..common import lower_bound
from ..distances import distance_between, distance_to_box
from ..neighbourhoods import LINK, WEIGH, first_tally, record, root_of, tallied

# Of a key, for each axis.
BITS = 20
RUN = 32
EXPORTS = {"grid_bits": BITS, "grid_run": RUN}


@helper
def key_of(point: Array[T], features: i32, origin: Array[T], density: T, reach: i32) -> i64:
    """Cells count from `reach`, so that those around them have keys too."""
    key = i64(0)
    for axis in range(features):
        cell = math.floor((point[axis] - origin[axis]) * density) + reach
        key += i64(cell) << i64(BITS * axis)
    return key


@helper
def end_of_cell(keys: Array[i64], first: i32) -> i32:
    """Doubles its stride, since most cells are small."""
    stride = 1
    while first + stride < len(keys) and keys[first + stride] == keys[first]:
        stride *= 2
    return first + lower_bound(keys[first:], min(stride, len(keys) - first), keys[first] + 1)


@helper
def out_of_reach(
    query: Array[T], boxes: Array[T], place: i32, features: i32, absolute: i32, bound: T
) -> i32:
    """How many points can be skipped from a place that starts a run."""
    node = len(boxes) // (4 * features) + place // RUN
    skipped = 0
    while distance_to_box(query, boxes[2 * node * features :], features, absolute) > bound:
        skipped = max(2 * skipped, RUN)
        if node % 2 == 1:
            break
        node //= 2
    return skipped


@kernel(T=(f32, f64))
def find_extent(features: i32, axis: i32, count: i32, x: Array[T], extent: Array[T]) -> None:
    """The least and the greatest of one feature."""
    low = T(math.inf)
    high = T(-math.inf)
    for point in parallel(count):
        low = min(low, x[point * features + axis])
        high = max(high, x[point * features + axis])
    extent[axis] = low
    extent[features + axis] = high


@kernel(T=(f32, f64))
def find_cells(
    features: i32, density: T, reach: i32, origin: Array[T], x: Array[T], keys: Array[i64]
) -> None:
    """The key of each point's cell. `density` is the cells in a unit of length."""
    for point in parallel(len(keys), cost=4 * len(keys)):
        keys[point] = key_of(x[point * features :], features, origin, density, reach)


@kernel(T=(f32, f64))
def search_grid(
    task: i32,
    count: i32,
    features: i32,
    absolute: i32,
    density: T,
    reach: i32,
    bound: T,
    enough: T,
    origin: Array[T],
    queries: Array[T],
    sequence: Array[i32],
    points: Array[T],
    order: Array[i32],
    keys: Array[i64],
    boxes: Array[T],
    weights: Array[T],
    marks: Array[i32],
    tallies: Array[i32],
    masses: Array[T],
) -> None:
    """As search_tree, for WEIGH, LINK and LEAST. A crowded cell costs no more than a sparse one.

    WEIGH starts with the query's own cell, which then is enough. LINK needs one point of a cell.
    """
    side = 2 * reach + 1
    lines = 1 if features == 1 else side if features == 2 else side * side
    for row in parallel(count, cost=count * 256):
        query = sequence[row] if len(sequence) > 0 else row
        here = queries[row * features :]
        own = key_of(here, features, origin, density, reach)
        tally = first_tally(task, query, tallies, query)
        mass = T(0)
        line = -1
        while line < lines and mass < enough:
            # Outwards from the middle line of cells.
            turn = (max(line, 0) + lines // 2) % lines
            step_y = turn % side - reach if features > 1 else 0
            step_z = turn // side - reach if features > 2 else 0
            middle = own + (i64(step_y) << BITS) + (i64(step_z) << 2 * BITS)
            width = i64(0 if line < 0 else reach)
            last = min(middle + width, own) if task == LINK else middle + width
            place = lower_bound(keys, len(keys) if middle - width <= last else 0, middle - width)
            while middle - width <= last and place < len(keys) and mass < enough:
                if keys[place] > last:
                    break
                end = end_of_cell(keys, place)
                is_wanted = line < 0 or keys[place] != own
                if task == LINK and is_wanted:
                    tally = root_of(marks, tally)
                    is_wanted = root_of(marks, order[place]) != tally
                while is_wanted and place < end:
                    skipped = 0
                    if place % RUN == 0 and end - place >= RUN:
                        skipped = out_of_reach(here, boxes, place, features, absolute, bound)
                    other = points[place * features :]
                    if distance_between(here, other, features, absolute) <= bound:
                        tally = tallied(task, tally, order[place], marks)
                        mass += weights[order[place]] if task == WEIGH else 0
                        is_wanted = task == WEIGH and mass < enough
                    place += min(max(skipped, 1), end - place)
                place = end
            line += 1
        record(task, query, tally, mass, tallies, masses)
