"""What a search does with the points that it finds, whichever way it finds them."""

from navatala_gpu.lang import Array, T, atomic_compare_exchange, atomic_min, helper, i32, sizeof

from .common import NONE

# A query's tally counts its points, or is the place in `marks` at which it lists the next, or is
# its root in the forest `marks`, or is the least of its points' marks. WEIGH sums their weights.
COUNT, LIST, LINK, LEAST, WEIGH, NEAREST = range(6)


@helper
def farthest(model: T) -> T:
    """Above every distance, and below the infinity of a panel's padding. `model` gives the type."""
    return T(1e38 if sizeof(T) == 4 else 1e308)


@helper
def is_after(distance: T, point: i32, other_distance: T, other_point: i32) -> bool:
    return distance > other_distance or (distance == other_distance and point > other_point)


@helper
def clear_heap(distances: Array[T], points: Array[i32], size: i32) -> None:
    """A heap has the nearest points so far, with the last of them on top."""
    for place in range(size):
        distances[place] = farthest(T(0))
        points[place] = NONE


@helper
def replace_top(
    distances: Array[T], points: Array[i32], size: i32, distance: T, point: i32
) -> None:
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        other = min(child + 1, size - 1)
        if is_after(distances[other], points[other], distances[child], points[child]):
            child = other
        if not is_after(distances[child], points[child], distance, point):
            break
        distances[place] = distances[child]
        points[place] = points[child]
        place = child
    distances[place] = distance
    points[place] = point


@helper
def offer(distances: Array[T], points: Array[i32], size: i32, distance: T, point: i32) -> None:
    if is_after(distances[0], points[0], distance, point):
        replace_top(distances, points, size, distance, point)


@helper
def root_of(parents: Array[i32], node: i32) -> i32:
    """Halves the path as it goes.

    Other threads change the forest meanwhile. A parent only ever falls, to another member of the
    same tree, so a stale one still leads to a member, and the last root is always the least.
    """
    here = node
    parent = parents[here]
    while parent != here:
        above = parents[parent]
        if above != parent:
            atomic_min(parents, here, above)
        here = above
        parent = parents[here]
    return here


@helper
def unite(parents: Array[i32], first: i32, second: i32) -> i32:
    """Joins two nodes' trees, and gives what was then their root."""
    low = root_of(parents, first)
    high = root_of(parents, second)
    while low != high:
        upper = max(low, high)
        low = min(low, high)
        seen = atomic_compare_exchange(parents, upper, upper, low)
        high = low if seen == upper else seen
    return low


@helper
def first_tally(task: i32, query: i32, tallies: Array[i32], place: i32) -> i32:
    if task == LIST:
        return tallies[place]
    return query if task == LINK else NONE if task == LEAST else 0


@helper
def tallied(task: i32, tally: i32, point: i32, marks: Array[i32]) -> i32:
    if task == LINK:
        return tally if marks[point] == tally else unite(marks, tally, point)
    if task == LEAST:
        return min(tally, marks[point])
    if task == LIST:
        marks[tally] = point
    return tally + 1


@helper
def record(
    task: i32, place: i32, tally: i32, mass: T, tallies: Array[i32], masses: Array[T]
) -> None:
    if task == WEIGH:
        masses[place] = mass
    elif task == COUNT or task == LEAST:  # noqa: SIM109
        tallies[place] = tally
