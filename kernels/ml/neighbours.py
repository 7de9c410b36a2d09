"""From a search's heaps and lists to distances and predictions."""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, i64, kernel, parallel

from ..common import segment_of
from ..distances import distance_between
from ..neighbourhoods import offer, replace_top


@helper
def reported(total: T, takes_root: i32, factor: T) -> T:
    return (math.sqrt(total) if takes_root != 0 else total) * factor


@kernel(T=(f32, f64))
def sort_heaps(
    count: i32,
    splits: i32,
    k: i32,
    first_own: i32,
    takes_root: i32,
    factor: T,
    heap_distances: Array[T],
    heap_points: Array[i32],
    distances: Array[T],
    points: Array[i64],
) -> None:
    """Merges each query's heaps, and lists them from the nearest.

    Unless `first_own` is negative, the queries are the points from that one on. Each then leaves
    itself out, or if it has too many twins to be listed, the last of those.
    """
    kept = k - 1 if first_own >= 0 else k
    for query in parallel(count, cost=count * splits * k * 16):
        totals = heap_distances[query * splits * k :]
        numbers = heap_points[query * splits * k :]
        for place in range(k, splits * k):
            offer(totals, numbers, k, totals[place], numbers[place])
        own = first_own + query if first_own >= 0 else -1
        has_own = False
        for place in range(k):
            has_own = has_own or numbers[place] == own
        out = kept if has_own or own < 0 else kept + 1
        for taken in range(k):
            if numbers[0] != own:
                out -= 1
                if out < kept:
                    distances[query * kept + out] = reported(totals[0], takes_root, factor)
                    points[query * kept + out] = i64(numbers[0])
            left = k - 1 - taken
            replace_top(totals, numbers, left, totals[left], numbers[left])


@kernel(T=(f32, f64))
def measure_pairs(
    features: i32,
    absolute: i32,
    takes_root: i32,
    factor: T,
    queries: Array[T],
    points: Array[T],
    offsets: Array[i32],
    listed: Array[i32],
    distances: Array[T],
) -> None:
    """The distance of each listed point from its query."""
    for pair in parallel(len(listed), cost=len(listed) * (features + 16)):
        query = queries[segment_of(offsets, pair) * features :]
        total = distance_between(query, points[listed[pair] * features :], features, absolute)
        distances[pair] = reported(total, takes_root, factor)


@kernel(T=(f32, f64))
def average_neighbours(
    count: i32,
    k: i32,
    columns: i32,
    by_distance: i32,
    given: Array[T],
    points: Array[i64],
    classes: Array[i32],
    targets: Array[T],
    means: Array[T],
) -> None:
    """The neighbours' mean target, or if they have classes, the share of each.

    `given` is empty, or their weights, or their rising distances, which weigh by their inverse.
    """
    for query in parallel(count, cost=count * (k + columns) * 8):
        mean = means[query * columns :]
        for column in range(columns):
            mean[column] = 0
        total = T(0)
        for pair in range(query * k, (query + 1) * k):
            weight = given[pair] if len(given) > 0 else 1
            if by_distance != 0:
                weight = given[query * k] / weight if weight > 0 else 1
            total += weight
            point = i32(points[pair])
            if len(classes) > 0:
                mean[classes[point]] += weight
            else:
                for column in range(columns):
                    mean[column] += weight * targets[point * columns + column]
        for column in range(columns):
            mean[column] /= total
