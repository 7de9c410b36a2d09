"""A Euclidean search for the CPU, in which a matrix product rules out most pairs.

The product is of the queries with the points less their mean. It gives each squared distance to
within a bound on its rounding, and a pair that this leaves in doubt is summed over its differences.
"""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel, private, sizeof

from ..neighbourhoods import (
    LINK,
    NEAREST,
    WEIGH,
    clear_heap,
    first_tally,
    offer,
    tallied,
)

LANES = 32
RUN = 32


@helper
def lane_sum(a: Array[T], b: Array[T], features: i32, subtracts: bool) -> T:
    """Of the squared differences or of the products, in an order that vectorises."""
    lanes = private(T, LANES, fill=0)
    whole = features // LANES * LANES
    for first in range(0, whole, LANES):
        for lane in range(LANES):
            left = a[first + lane]
            right = b[first + lane]
            lanes[lane] += (left - right) ** 2 if subtracts else left * right
    for lane in range(features - whole):
        left = a[whole + lane]
        right = b[whole + lane]
        lanes[lane] += (left - right) ** 2 if subtracts else left * right
    total = T(0)
    for lane in range(LANES // 4):
        total += lanes[lane] + lanes[lane + 8] + (lanes[lane + 16] + lanes[lane + 24])
    return total


@kernel(on="host", T=(f32, f64))
def centre_points(
    points: Array[T], mean: Array[T], centred: Array[T], biases: Array[T], lengths: Array[T]
) -> None:
    """With each point's length, and what it adds to its distance from any query."""
    features = len(mean)
    for point in parallel(len(lengths), cost=len(points)):
        mine = centred[point * features :]
        for feature in range(features):
            mine[feature] = points[point * features + feature] - mean[feature]
        square = lane_sum(mine, mine, features, False)
        biases[point] = square + 2 * lane_sum(mine, mean, features, False)
        lengths[point] = math.sqrt(square)


@kernel(on="host", T=(f32, f64))
def search_products(
    task: i32,
    count: i32,
    first_query: i32,
    first_point: i32,
    width: i32,
    k: i32,
    radius_bound: T,
    queries: Array[T],
    points: Array[T],
    mean: Array[T],
    biases: Array[T],
    lengths: Array[T],
    products: Array[T],
    weights: Array[T],
    marks: Array[i32],
    tallies: Array[i32],
    masses: Array[T],
) -> None:
    """As search_tree, for a block of queries and one of points, going on from the one before."""
    features = len(mean)
    rounding = T(features + 16) * T(2.0**-23 if sizeof(T) == 4 else 2.0**-52)
    underflow = T(1e-28 if sizeof(T) == 4 else 1e-290)
    mean_length = math.sqrt(lane_sum(mean, mean, features, False))
    for row in parallel(count, cost=count * (width + features)):
        query = first_query + row
        here = queries[query * features :]
        own = lane_sum(here, mean, features, True)
        reach = 2 * math.sqrt(own) + 4 * mean_length
        heap = query * k
        if task == NEAREST and first_point == 0:
            clear_heap(masses[heap:], marks[heap:], k)
        bound = masses[heap] if task == NEAREST else radius_bound
        keeps_tally = task != NEAREST and task != LINK and task != WEIGH
        goes_on = keeps_tally and first_point > 0
        tally = tallies[query] if goes_on else first_tally(task, query, tallies, query)
        mass = masses[query] if task == WEIGH and first_point > 0 else 0
        stop = min(width, query - first_point) if task == LINK else width
        mine = products[row * width :]
        # The nearest of all is no farther than the best guess allows, so few others need a sum.
        for j in range(width if k == 1 else 0):
            length = lengths[first_point + j]
            slack = rounding * (own + length * (length + reach)) + underflow
            bound = min(bound, own + biases[first_point + j] - 2 * mine[j] + slack)
        for first in range(0, stop, RUN):
            lows = private(T, RUN)
            slacks = private(T, RUN)
            size = min(RUN, stop - first)
            hopes = 0
            for j in range(size):
                length = lengths[first_point + first + j]
                slacks[j] = rounding * (own + length * (length + reach)) + underflow
                lows[j] = own + biases[first_point + first + j] - 2 * mine[first + j] - slacks[j]
                hopes += i32(lows[j] <= bound)
            for j in range(size if hopes > 0 else 0):
                if lows[j] > bound:
                    continue
                point = first_point + first + j
                distance = lows[j] + 2 * slacks[j]
                if task == NEAREST or distance > bound:
                    distance = lane_sum(here, points[point * features :], features, True)
                if task == NEAREST:
                    offer(masses[heap:], marks[heap:], k, distance, point)
                    bound = min(bound, masses[heap])
                elif distance <= bound:
                    tally = tallied(task, tally, point, marks)
                    mass += weights[point] if task == WEIGH else 0
        if keeps_tally:
            tallies[query] = tally
        if task == WEIGH:
            masses[query] = mass
