"""UMAP's layout. A point moves only itself, among the others' places of the epoch before.

So no thread's work depends on another's, and a seed gives the same bits at each run.
"""

from navatala_gpu.lang import (
    Array,
    T,
    bit_cast,
    f32,
    f64,
    helper,
    i32,
    kernel,
    parallel,
    private,
    u32,
    u64,
    unrolled,
)

LONGEST_STEP = 4
SOFTENING = 1e-3
# Negative samples are fetched this many at a time, so that their reads overlap.
BATCH = 5


@helper
def mixed(state: u32, value: u32) -> u32:
    bits = (state ^ value) * 0x9E3779B1 + 0x7F4A7C15
    bits = (bits ^ bits >> 16) * 0x85EBCA6B
    bits = (bits ^ bits >> 13) * 0xC2B2AE35
    return bits ^ bits >> 16


@helper
def rough_power(base: f32, exponent: f32) -> f32:
    """To about 3e-4, for a positive base, which is ample for a random descent."""
    bits = bit_cast(base, i32)
    t = bit_cast(bits & 0x7FFFFF | 0x3F800000, f32) - 1
    of_mantissa = t * (1.4385454 + t * (-0.6780715 + t * (0.3236105 + t * -0.0842732)))
    power = min(max(exponent * (f32((bits >> 23) - 127) + of_mantissa), -100), 100)
    whole = i32(power + 127)
    t = power - f32(whole - 127)
    return bit_cast(whole << 23, f32) * (1 + t * (0.69543 + t * (0.2269401 + t * 0.0773806)))


@helper
def nudge(
    point: Array[f32],
    other: Array[f32],
    dims: i32,
    a: f32,
    b: f32,
    push: f32,
    rate: f32,
    pulls: bool,
) -> None:
    squared = f32(0)
    for axis in range(dims):
        squared += (point[axis] - other[axis]) ** 2
    # Twins have no direction to move in, and the next sample parts them.
    squared = max(squared, 1e-30)
    crowding = a * rough_power(squared, b)
    if pulls:
        gain = -2 * b * crowding / (squared * (1 + crowding))
    else:
        gain = 2 * b * push / ((SOFTENING + squared) * (1 + crowding))
    for axis in range(dims):
        step = gain * (point[axis] - other[axis])
        point[axis] += rate * min(max(step, -LONGEST_STEP), LONGEST_STEP)


@helper
def is_due(weight: f32, epoch: i32) -> bool:
    return i32(f32(epoch + 1) * weight) > i32(f32(epoch) * weight)


@kernel(planar=(False, True))
def move_points(
    dims: i32,
    epoch: i32,
    rate: f32,
    a: f32,
    b: f32,
    push: f32,
    negatives: i32,
    per_weight: f32,
    seed: u32,
    seeds: Array[u32],
    offsets: Array[i32],
    columns: Array[i32],
    weights: Array[f32],
    others: Array[f32],
    places: Array[f32],
    moved: Array[f32],
    *,
    planar: bool,
) -> None:
    """An epoch, which samples each edge as often as its weight says.

    New points have `seeds` of their own. Otherwise the others are the points themselves, and an
    edge pulls twice: once for each of its directions.
    """
    count = u64(len(others) // dims)
    pulls = 1 if len(seeds) > 0 else 2
    for point in parallel(len(offsets) - 1, cost=64 * len(columns)):
        state = mixed(mixed(seed, seeds[point] if len(seeds) > 0 else u32(point)), u32(epoch))
        own = -1 if len(seeds) > 0 else point
        here = private(f32, 2)
        far = moved[point * dims :]
        if planar:
            here[0] = places[2 * point]
            here[1] = places[2 * point + 1]
        else:
            for axis in range(dims):
                far[axis] = places[point * dims + axis]
        start = offsets[point]
        stop = offsets[point + 1]
        left = stop - start
        # A point ends near the last neighbour that pulls it. Were that always the same one, a
        # cluster would drain into several places.
        edge = start + i32(u64(state) * u64(left) >> 32)
        while left > 0:
            # Skipping in a loop of its own keeps a GPU's threads together for the heavy part.
            while left > 0 and not is_due(weights[edge] * per_weight, epoch):
                edge = edge + 1 if edge + 1 < stop else start
                left -= 1
            if left == 0:
                break
            neighbour = others[columns[edge] * dims :]
            edge = edge + 1 if edge + 1 < stop else start
            left -= 1
            for _ in range(pulls):
                if planar:
                    nudge(here, neighbour, 2, a, b, push, rate, True)
                else:
                    nudge(far, neighbour, dims, a, b, push, rate, True)
            for first in range(0, negatives, BATCH):
                picks = private(i32, BATCH)
                fetched = private(f32, 2 * BATCH)
                for turn in unrolled(BATCH):
                    state = mixed(state, 0)
                    picks[turn] = i32(u64(state) * count >> 32)
                    if planar:
                        fetched[2 * turn] = others[2 * picks[turn]]
                        fetched[2 * turn + 1] = others[2 * picks[turn] + 1]
                for turn in unrolled(BATCH):
                    if first + turn < negatives and picks[turn] != own:
                        if planar:
                            nudge(here, fetched[2 * turn :], 2, a, b, push, rate, False)
                        else:
                            nudge(far, others[picks[turn] * dims :], dims, a, b, push, rate, False)
        if planar:
            far[0] = here[0]
            far[1] = here[1]


@kernel(T=(f32, f64))
def start_new_points(
    k: i32,
    dims: i32,
    distances: Array[T],
    columns: Array[i32],
    weights: Array[f32],
    others: Array[f32],
    places: Array[f32],
    seeds: Array[u32],
) -> None:
    """At their neighbours' weighted mean, with seeds that depend on neither row nor rounding.

    The twin of a known point takes its place, and loses its edges.
    """
    for point in parallel(len(seeds), cost=len(columns) * dims):
        first = point * k
        is_twin = distances[first] <= 0
        seed = u32(0)
        total = f32(0)
        for edge in range(first, first + k):
            seed = mixed(seed, u32(columns[edge]))
            total += weights[edge]
        seeds[point] = seed
        for axis in range(dims):
            mean = f32(0)
            for edge in range(first, first + k):
                mean += weights[edge] * others[columns[edge] * dims + axis]
            twin = others[columns[first] * dims + axis]
            places[point * dims + axis] = twin if is_twin else mean / total
        for edge in range(first, first + k if is_twin else 0):
            weights[edge] = 0
