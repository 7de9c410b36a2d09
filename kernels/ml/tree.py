"""A balanced k-d tree, for points of few features.

Node 1 is the root, and node i has the children 2 i and 2 i + 1. Each level halves a list of the
points' numbers, which is padded so that all leaves have one size. A node's box is its least
coordinates and then its greatest.
"""

import math

from navatala_gpu.lang import Array, T, f32, f64, i32, i64, kernel, parallel, private

from ..common import quotient
from ..distances import distance_between, distance_to_box
from ..neighbourhoods import (
    COUNT,
    LEAST,
    LINK,
    LIST,
    NEAREST,
    WEIGH,
    clear_heap,
    first_tally,
    offer,
    record,
    tallied,
)

# A node is split across the widest side of this many of its points.
SAMPLE = 16
DEPTH = 32
EXPORTS = {
    "count_task": COUNT,
    "list_task": LIST,
    "link_task": LINK,
    "least_task": LEAST,
    "weigh_task": WEIGH,
    "nearest_task": NEAREST,
}


@kernel(T=(f32, f64))
def choose_axes(
    count: i32, features: i32, size: i32, x: Array[T], order: Array[i32], axes: Array[i32]
) -> None:
    """The widest axis of each node of a level, which has `size` places."""
    for node in parallel(len(axes), cost=len(axes) * features * SAMPLE):
        first = node * size
        filled = min(size, count - first)
        best = 0
        widest = T(0)
        for feature in range(features):
            low = T(math.inf)
            high = T(-math.inf)
            place = 0
            while place < filled:
                value = x[order[first + place] * features + feature]
                low = min(low, value)
                high = max(high, value)
                place += max(filled // SAMPLE, 1)
            if high - low > widest:
                widest = high - low
                best = feature
        axes[node] = best


@kernel(T=(f32, f64))
def take_coordinates(
    count: i32,
    features: i32,
    size: i32,
    x: Array[T],
    order: Array[i32],
    axes: Array[i32],
    keys: Array[T],
) -> None:
    """What each node is sorted by. The padding stays last."""
    for place in parallel(len(keys), cost=4 * len(keys)):
        axis = axes[quotient(place, size)]
        keys[place] = x[order[place] * features + axis] if place < count else T(math.inf)


@kernel
def reorder_nodes(size: i32, ranked: Array[i64], order: Array[i32], reordered: Array[i32]) -> None:
    """Puts each node's points in their sorted order."""
    for place in parallel(len(reordered)):
        reordered[place] = order[quotient(place, size) * size + i32(ranked[place])]


@kernel(T=(f32, f64))
def fit_boxes(
    nodes: i32, leaves: i32, count: i32, features: i32, size: i32, x: Array[T], boxes: Array[T]
) -> None:
    """The boxes of a level: of the leaves from their sorted points, else from their children."""
    for item in parallel(nodes * features, cost=nodes * features * size):
        rank = quotient(item, features)
        feature = item - rank * features
        box = 2 * (nodes + rank) * features + feature
        low = T(math.inf)
        high = T(-math.inf)
        if nodes == leaves:
            for place in range(rank * size, min((rank + 1) * size, count)):
                low = min(low, x[place * features + feature])
                high = max(high, x[place * features + feature])
        else:
            child = 2 * box - feature
            low = min(boxes[child], boxes[child + 2 * features])
            high = max(boxes[child + features], boxes[child + 3 * features])
        boxes[box] = low
        boxes[box + features] = high


@kernel(T=(f32, f64))
def search_tree(
    task: i32,
    count: i32,
    first_row: i32,
    leaves: i32,
    size: i32,
    features: i32,
    absolute: i32,
    k: i32,
    radius_bound: T,
    enough: T,
    queries: Array[T],
    sequence: Array[i32],
    points: Array[T],
    order: Array[i32],
    boxes: Array[T],
    weights: Array[T],
    marks: Array[i32],
    tallies: Array[i32],
    masses: Array[T],
) -> None:
    """Does a task for each query, nearer child first. WEIGH stops when it has enough.

    For NEAREST, `masses` and `marks` are the heaps. A `sequence` says which query is in each row.
    """
    # A walk may meet every point, and the CPU hears Ctrl-C only between its groups of queries.
    for item in parallel(count, cost=count * 4096):
        row = first_row + item
        query = sequence[row] if len(sequence) > 0 else row
        here = queries[row * features :]
        heap = query * k
        if task == NEAREST:
            clear_heap(masses[heap:], marks[heap:], k)
        tally = first_tally(task, query, tallies, query)
        mass = T(0)
        bound = radius_bound
        nodes = private(i32, DEPTH)
        gaps = private(T, DEPTH)
        nodes[0] = 1
        gaps[0] = 0
        pending = 1
        while pending > 0 and mass < enough:
            pending -= 1
            node = nodes[pending]
            gap = gaps[pending]
            while node < leaves and gap <= bound:
                left = distance_to_box(here, boxes[4 * node * features :], features, absolute)
                right = distance_to_box(
                    here, boxes[(4 * node + 2) * features :], features, absolute
                )
                node = 2 * node + i32(right < left)
                gap = min(left, right)
                nodes[pending] = node ^ 1
                gaps[pending] = max(left, right)
                pending += i32(max(left, right) <= bound)
            first = (node - leaves) * size if gap <= bound else len(order)
            # Each pair is linked once, from its later point.
            stop = min(first + size, row if task == LINK else len(order))
            for place in range(first, stop):
                distance = distance_between(here, points[place * features :], features, absolute)
                if distance > bound:
                    continue
                if task == NEAREST:
                    offer(masses[heap:], marks[heap:], k, distance, order[place])
                    bound = masses[heap]
                else:
                    tally = tallied(task, tally, order[place], marks)
                    mass += weights[order[place]] if task == WEIGH else 0
        record(task, query, tally, mass, tallies, masses)
