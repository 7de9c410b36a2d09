"""Lloyd's iteration and k-means++.

A cluster sums its points' offsets from its old centre, in parts and in a fixed order. A part has a
sum for each feature, and then the weight.
"""

import math

from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    ceil_div,
    copy_aligned,
    f32,
    f64,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    sizeof,
    unrolled,
)

from ..common import lower_bound, quotient
from ..distances import (
    HOST_PANEL_BYTES,
    HOST_ROWS,
    MY_COLS,
    MY_ROWS,
    STRIPS,
    THREADS,
    TILE,
    add_panel,
    add_tile,
    my_row,
    my_strip,
    term,
)

FEW_CENTRES = 8


@kernel(on="device", T=(f32, f64))
def assign_device(
    count: i32,
    k: i32,
    features: i32,
    points: Array[T],
    centres: Array[T],
    labels: Array[i32],
    distances: Array[T],
) -> None:
    """Each point's first nearest centre, and its squared distance. Both come in panels."""
    for panel in groups(ceil_div(count, TILE), size=THREADS, resident=8 // sizeof(T)):
        least = private(T, MY_ROWS, fill=math.inf)
        best = private(i32, MY_ROWS, fill=0)
        for tile in range(0, k, TILE):
            sums = private(T, MY_ROWS * MY_COLS, fill=0)
            rows = points[panel * TILE * features :]
            add_tile(sums, rows, centres[tile * features :], features, k - tile, False)
            for j in unrolled(MY_COLS):
                centre = tile + my_strip() * MY_COLS + j
                for i in unrolled(MY_ROWS):
                    total = sums[i * MY_COLS + j]
                    if centre < k and total < least[i]:
                        least[i] = total
                        best[i] = centre
            barrier()
        strip_least = shared(T, STRIPS, TILE)
        strip_best = shared(i32, STRIPS, TILE)
        for i in unrolled(MY_ROWS):
            strip_least[my_strip(), my_row() + i] = least[i]
            strip_best[my_strip(), my_row() + i] = best[i]
        barrier()
        me = local_id()
        if me < TILE and panel * TILE + me < count:
            nearest = strip_least[0, me]
            label = strip_best[0, me]
            for strip in range(1, STRIPS):
                other = strip_least[strip, me]
                if other < nearest or (other == nearest and strip_best[strip, me] < label):
                    nearest = other
                    label = strip_best[strip, me]
            labels[panel * TILE + me] = label
            distances[panel * TILE + me] = nearest


@kernel(on="host", T=(f32, f64))
def assign_host(
    count: i32,
    k: i32,
    features: i32,
    points: Array[T],
    centres: Array[T],
    labels: Array[i32],
    distances: Array[T],
) -> None:
    """assign_device, for centres that are plain rows."""
    width = HOST_PANEL_BYTES // sizeof(T)
    for panel in parallel(ceil_div(count, width), cost=ceil_div(count, 8) * k * features):
        first = panel * width
        least = private(T, width, fill=math.inf)
        best = private(i32, width, fill=0)
        for top in range(0, k, HOST_ROWS):
            sums = private(T, HOST_ROWS * width, fill=0)
            few = centres[top * features :]
            add_panel(sums, few, k - top, points[first * features :], features, False)
            for j in range(width):
                nearest = least[j]
                label = best[j]
                for i in unrolled(HOST_ROWS):
                    label = top + i if sums[i * width + j] < nearest else label
                    nearest = min(nearest, sums[i * width + j])
                least[j] = nearest
                best[j] = label
        for j in range(min(width, count - first)):
            labels[first + j] = best[j]
            distances[first + j] = least[j]


@helper
def tabulated(total: T, point: i32, caps: Array[T], factor: T) -> T:
    return min(total, caps[point]) if len(caps) > 0 else math.sqrt(total) * factor


@kernel(on="device", T=(f32, f64))
def tabulate_device(
    count: i32,
    k: i32,
    features: i32,
    factor: T,
    points: Array[T],
    centres: Array[T],
    caps: Array[T],
    table: Array[T],
) -> None:
    """A row for each centre: of squares up to each point's cap, or with no caps, of distances
    times `factor`. Points and centres come in panels.

    It takes no tiles, since the few candidates of k-means++ would leave most of one idle.
    """
    lanes = TILE // MY_ROWS
    strips = ceil_div(k, FEW_CENTRES)
    for item in parallel(ceil_div(count, TILE) * strips * lanes):
        panel = quotient(item // lanes, strips)
        top = (item // lanes - panel * strips) * FEW_CENTRES
        row = item % lanes * MY_ROWS
        mine = points[panel * TILE * features + row :]
        few = centres[top // TILE * TILE * features + top % TILE :]
        sums = private(T, MY_ROWS * FEW_CENTRES, fill=0)
        for line in range(0, features * TILE, TILE):
            left = private(T, MY_ROWS)
            right = private(T, FEW_CENTRES)
            copy_aligned(left, mine[line:], MY_ROWS)
            copy_aligned(right, few[line:], FEW_CENTRES)
            for j in unrolled(FEW_CENTRES):
                for i in unrolled(MY_ROWS):
                    sums[j * MY_ROWS + i] += term(left[i] - right[j], False)
        for j in unrolled(FEW_CENTRES):
            for i in unrolled(MY_ROWS):
                point = panel * TILE + row + i
                if top + j < k and point < count:
                    value = tabulated(sums[j * MY_ROWS + i], point, caps, factor)
                    table[(top + j) * count + point] = value


@kernel(on="host", T=(f32, f64))
def tabulate_host(
    count: i32,
    k: i32,
    features: i32,
    factor: T,
    points: Array[T],
    centres: Array[T],
    caps: Array[T],
    table: Array[T],
) -> None:
    """tabulate_device, for centres that are plain rows."""
    width = HOST_PANEL_BYTES // sizeof(T)
    for panel in parallel(ceil_div(count, width), cost=ceil_div(count, 8) * k * features):
        first = panel * width
        filled = min(width, count - first)
        for top in range(0, k, HOST_ROWS):
            sums = private(T, HOST_ROWS * width, fill=0)
            few = centres[top * features :]
            add_panel(sums, few, k - top, points[first * features :], features, False)
            for i in range(min(HOST_ROWS, k - top)):
                for j in range(filled):
                    value = tabulated(sums[i * width + j], first + j, caps, factor)
                    table[(top + i) * count + first + j] = value


@kernel(on="device", T=(f32, f64))
def sum_runs_of_clusters(
    features: i32,
    runs: i32,
    run: i32,
    x: Array[T],
    weights: Array[T],
    centres: Array[T],
    sorted_labels: Array[i32],
    order: Array[i32],
    parts: Array[T],
) -> None:
    """Cuts the points, sorted by cluster, into runs. Run r leaves its share of c in part r + c."""
    columns = features + 1
    for item in parallel(runs * columns):
        piece = quotient(item, columns)
        column = item - piece * columns
        feature = min(column, features - 1)
        place = piece * run
        stop = min(place + run, len(order))
        while place < stop:
            label = sorted_labels[place]
            end = stop
            if sorted_labels[stop - 1] != label:
                end = place + lower_bound(sorted_labels[place:], stop - place, label + 1)
            centre = centres[label * features + feature]
            total = T(0)
            for member in range(place, end):
                point = order[member]
                offset = x[point * features + feature] - centre
                total += weights[point] * (offset if column < features else 1)
            parts[(piece + label) * columns + column] = total
            place = end


@kernel(on="host", T=(f32, f64))
def sum_blocks_of_clusters(
    features: i32,
    k: i32,
    runs: i32,
    run: i32,
    x: Array[T],
    weights: Array[T],
    centres: Array[T],
    labels: Array[i32],
    parts: Array[T],
) -> None:
    """Cuts the points, as they are, into runs. Run r leaves its share of c in part r k + c."""
    columns = features + 1
    for block in parallel(runs, cost=len(labels) * columns):
        mine = parts[block * k * columns :]
        for item in range(k * columns):
            mine[item] = 0
        for point in range(block * run, min((block + 1) * run, len(labels))):
            label = labels[point]
            for feature in range(features):
                offset = x[point * features + feature] - centres[label * features + feature]
                mine[label * columns + feature] += weights[point] * offset
            mine[label * columns + features] += weights[point]


@kernel(T=(f32, f64))
def move_centres(
    features: i32,
    k: i32,
    runs: i32,
    run: i32,
    sorted_labels: Array[i32],
    parts: Array[T],
    centres: Array[T],
    moved: Array[T],
    masses: Array[T],
    summary: Array[T],
) -> None:
    """The new centres. `summary` gets their squared shift, and the count of empty clusters."""
    columns = features + 1
    shift = T(0)
    empty = 0
    for item in parallel(k * features, cost=k * features * runs):
        cluster = quotient(item, features)
        feature = item - cluster * features
        part = cluster
        step = k
        stop = runs * k
        if len(sorted_labels) > 0:
            first = lower_bound(sorted_labels, len(sorted_labels), cluster)
            end = lower_bound(sorted_labels, len(sorted_labels), cluster + 1)
            part = cluster + first // run
            step = 1
            stop = cluster + ceil_div(end, run) if end > first else 0
        total = T(0)
        mass = T(0)
        while part < stop:
            total += parts[part * columns + feature]
            mass += parts[part * columns + features]
            part += step
        centre = centres[item] + (total / mass if mass > 0 else 0)
        moved[item] = centre
        shift += (centre - centres[item]) ** 2
        if feature == 0:
            masses[cluster] = mass
            empty += i32(mass <= 0)
    summary[0] = shift
    summary[1] = T(empty)


@kernel(T=(f32, f64))
def draw_candidates(
    features: i32, draws: Array[T], cumulative: Array[T], x: Array[T], candidates: Array[T]
) -> None:
    """For each draw from [0, 1), the point at that share of the cumulative chances."""
    count = len(cumulative)
    for item in parallel(len(draws) * features):
        trial = quotient(item, features)
        point = lower_bound(cumulative, count - 1, draws[trial] * cumulative[count - 1])
        candidates[item] = x[point * features + item - trial * features]


@kernel(T=(f32, f64))
def keep_candidate(
    potentials: Array[T],
    candidates: Array[T],
    table: Array[T],
    weights: Array[T],
    centre: Array[T],
    caps: Array[T],
    chances: Array[T],
) -> None:
    """The candidate of least potential becomes a centre, and its row of the table the new caps."""
    count = len(caps)
    best = 0
    for trial in range(1, len(potentials)):
        if potentials[trial] < potentials[best]:
            best = trial
    for item in parallel(max(count, len(centre))):
        if item < len(centre):
            centre[item] = candidates[best * len(centre) + item]
        if item < count:
            caps[item] = table[best * count + item]
            chances[item] = table[best * count + item] * weights[item]
