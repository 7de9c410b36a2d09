"""UMAP's fuzzy graph (McInnes, Healy and Melville, 2018). Memberships are float32."""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, i64, kernel, parallel

from ..common import entry_at

HALVINGS = 64
TOLERANCE = 1e-5
# Of a point's mean distance.
LEAST_WIDTH = 1e-3
# An edge with an unknown class at either end keeps exp(-this) of its weight.
UNKNOWN_PENALTY = 1.0


@helper
def radius_of(distances: Array[T], k: i32, connectivity: T) -> T:
    """The distance of the n-th neighbour that is not a twin, where n need not be whole."""
    twins = 0
    while twins < k and distances[twins] <= 0:
        twins += 1
    if T(k - twins) <= connectivity:
        return distances[k - 1]
    whole = math.floor(connectivity)
    inner = distances[twins + whole - 1] if whole > 0 else 0
    return inner + (connectivity - T(whole)) * (distances[twins + whole] - inner)


@helper
def membership(distance: T, radius: T, width: f32, unit: T) -> f32:
    return math.exp(-f32((distance - radius) / unit) / width) if distance > radius else 1


@kernel(T=(f32, f64))
def find_memberships(
    count: i32,
    k: i32,
    mirrors: i32,
    connectivity: T,
    goal: f32,
    distances: Array[T],
    points: Array[i64],
    rows: Array[i32],
    columns: Array[i32],
    weights: Array[f32],
) -> None:
    """An edge to each neighbour, with weights that sum to `goal` for all but the first.

    If it `mirrors`, the queries are the points: a loop weighs nothing, and each edge is listed
    again the other way, with no weight.
    """
    for query in parallel(count, cost=count * k * 256):
        mine = distances[query * k :]
        radius = radius_of(mine, k, connectivity)
        unit = T(0)
        for j in range(k):
            unit += mine[j] / T(k)
        low = f32(0)
        high = f32(math.inf)
        width = f32(1)
        turn = 0
        while turn < HALVINGS and high > LEAST_WIDTH:
            total = f32(0)
            for j in range(1, k):
                total += membership(mine[j], radius, width, unit)
            if abs(total - goal) < TOLERANCE:
                break
            if total > goal:
                high = width
            else:
                low = width
            width = min((low + high) / 2, 2 * width)
            turn += 1
        for j in range(k):
            edge = query * k + j
            point = i32(points[edge])
            weight = membership(mine[j], radius, max(width, LEAST_WIDTH), unit)
            columns[edge] = point
            weights[edge] = 0 if mirrors != 0 and point == query else weight
            if mirrors != 0:
                rows[edge] = query
                rows[count * k + edge] = point
                columns[count * k + edge] = query
                weights[count * k + edge] = 0


@kernel(T=(f32,))
def unite_memberships(
    count: i32,
    mix: f32,
    offsets: Array[i32],
    columns: Array[i32],
    weights: Array[f32],
    united: Array[f32],
) -> None:
    """Each edge with its reverse: `mix` of their fuzzy union, the rest of their intersection."""
    for row in parallel(count, cost=16 * len(columns)):
        for edge in range(offsets[row], offsets[row + 1]):
            reverse = entry_at(offsets, columns, weights, columns[edge], row)
            # In one order, so that both directions round alike.
            high = max(weights[edge], reverse)
            low = min(weights[edge], reverse)
            united[edge] = mix * (high + low * (1 - high)) + (1 - mix) * high * low


@kernel
def weaken_across_classes(
    penalty: f32,
    classes: Array[i32],
    offsets: Array[i32],
    columns: Array[i32],
    weights: Array[f32],
    weakened: Array[f32],
) -> None:
    """Then scales each row's strongest edge back to one. A negative class is unknown."""
    apart = math.exp(-penalty)
    unsure = math.exp(-f32(UNKNOWN_PENALTY))
    for row in parallel(len(classes), cost=4 * len(columns)):
        strongest = f32(0)
        for edge in range(offsets[row], offsets[row + 1]):
            other = classes[columns[edge]]
            factor = unsure if min(other, classes[row]) < 0 else apart
            weight = weights[edge] * (1 if other == classes[row] and other >= 0 else factor)
            weakened[edge] = weight
            strongest = max(strongest, weight)
        for edge in range(offsets[row], offsets[row + 1] if strongest > 0 else 0):
            weakened[edge] /= strongest
