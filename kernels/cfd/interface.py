"""The interface between two fluids: where it is, how it curves, and how the flow moves it."""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel, private, unrolled

from ..finite_volume import (
    ALPHA,
    FAR_LEVEL,
    INLET,
    SETTINGS,
    add_to,
    inner,
    link,
    mix,
    outward,
    store_vector,
    vector,
)

FAR_ALPHA = 1 / (1 + math.exp(FAR_LEVEL))
# A cell this near to pure gives what it holds, and one nearer still gives no liquid, which would
# otherwise thin out into subnormal numbers.
PURE = 1e-7
TRACE = 1e-15


@helper
def smoothed(
    cell: i32,
    offsets: Array[i32],
    halves: Array[i32],
    others: Array[i32],
    couplings: Array[T],
    field: Array[T],
    width: int,
) -> Array[T]:
    """Halfway from a cell's values to the mean of its neighbours'. More would reverse a ripple."""
    found = private(T, width, fill=0)
    weight = T(0)
    for slot in range(offsets[cell], offsets[cell + 1]):
        coupling = couplings[halves[slot] >> 1]
        other = others[slot] if others[slot] >= 0 else cell
        # A mirror image would be twice as far as the boundary.
        weight += coupling if other != cell else coupling / 2
        for k in unrolled(width):
            found[k] += coupling * (field[width * other + k] - field[width * cell + k])
    for k in unrolled(width):
        found[k] = field[width * cell + k] + found[k] / (2 * weight)
    return found


@kernel(T=(f32, f64))
def smooth_alpha(
    takes_level: i32,
    offsets: Array[i32],
    halves: Array[i32],
    others: Array[i32],
    couplings: Array[T],
    alpha: Array[T],
    result: Array[T],
) -> None:
    for cell in parallel(len(offsets) - 1, cost=10 * len(alpha)):
        value = smoothed(cell, offsets, halves, others, couplings, alpha, 1)[0]
        if takes_level != 0:
            if FAR_ALPHA < value < 1 - FAR_ALPHA:
                value = math.log(value / (1 - value))
            else:
                value = FAR_LEVEL if value > 0.5 else -FAR_LEVEL
        result[cell] = value


@kernel(T=(f32, f64))
def smooth_curvature(
    offsets: Array[i32],
    halves: Array[i32],
    others: Array[i32],
    couplings: Array[T],
    levels: Array[T],
    pairs: Array[T],
    result: Array[T],
) -> None:
    for cell in parallel(len(offsets) - 1, cost=4 * len(levels)):
        if abs(levels[cell]) < FAR_LEVEL:
            pair = smoothed(cell, offsets, halves, others, couplings, pairs, 2)
            result[2 * cell] = pair[0]
            result[2 * cell + 1] = pair[1]
        else:
            result[2 * cell] = 0
            result[2 * cell + 1] = 0


@kernel(T=(f32, f64))
def level_slopes(
    offsets: Array[i32], others: Array[i32], fits: Array[T], levels: Array[T], slopes: Array[T]
) -> None:
    """The logit of a smooth step is close to a distance, so its gradient is a good normal."""
    for cell in parallel(len(offsets) - 1, cost=6 * len(levels)):
        slope = private(T, 3, fill=0)
        own = levels[cell]
        if abs(own) < FAR_LEVEL:
            for slot in range(offsets[cell], offsets[cell + 1]):
                if others[slot] >= 0:
                    add_to(slope, levels[others[slot]] - own, fits[3 * slot :])
        store_vector(slopes, cell, slope)


@helper
def along_unit(direction: Array[T], area: Array[T]) -> T:
    squares = inner(direction, direction)
    return inner(direction, area) / math.sqrt(squares) if squares > 0 else 0


@kernel(T=(f32, f64))
def weighted_curvature(
    offsets: Array[i32],
    halves: Array[i32],
    others: Array[i32],
    areas: Array[T],
    arms: Array[T],
    weights: Array[T],
    volumes: Array[T],
    kinds: Array[i32],
    levels: Array[T],
    slopes: Array[T],
    pairs: Array[T],
) -> None:
    """Each pair is weight times curvature, and a weight that peaks on the interface.

    The interface meets a wall at a right angle.
    """
    for cell in parallel(len(offsets) - 1, cost=10 * len(levels)):
        own = levels[cell]
        total = T(0)
        weight = T(0)
        if abs(own) < FAR_LEVEL:
            odds = math.exp(own)
            weight = (odds / (1 + odds) ** 2) ** 4
            slope = vector(slopes, cell)
            for slot in range(offsets[cell], offsets[cell + 1]):
                half = halves[slot]
                other = others[slot]
                area = vector(areas, half >> 1)
                term = T(0)
                if other >= 0:
                    share = weights[half >> 1] if half & 1 == 0 else 1 - weights[half >> 1]
                    between = mix(share, slope, slopes[3 * other :])
                    step = link(arms, half)
                    missed = levels[other] - own - inner(between, step)
                    add_to(between, missed / inner(step, step), step)
                    term = along_unit(between, area)
                elif kinds[-1 - other] >= INLET:
                    term = along_unit(slope, area)
                total += term if half & 1 != 0 else -term
        pairs[2 * cell] = weight * total / volumes[cell]
        pairs[2 * cell + 1] = weight


@kernel(T=(f32, f64))
def outflow_fractions(
    dt: T,
    sharpness: T,
    offsets: Array[i32],
    halves: Array[i32],
    others: Array[i32],
    areas: Array[T],
    arms: Array[T],
    volumes: Array[T],
    settings: Array[T],
    flux: Array[T],
    alpha: Array[T],
    slopes: Array[T],
    face_alpha: Array[T],
) -> None:
    """The liquid's share of each flux, which the cell upstream decides.

    It is read, half a step on, from a logistic profile whose logit rises by `sharpness` over a
    cell. It is then drawn towards alpha until neither fluid gives more than the cell holds.
    """
    for cell in parallel(len(offsets) - 1, cost=12 * len(alpha)):
        first = offsets[cell]
        end = offsets[cell + 1]
        own = alpha[cell]
        for slot in range(first, end):
            leaving = outward(flux, halves[slot])
            if leaving > 0:
                face_alpha[halves[slot] >> 1] = own if own > TRACE else 0
            elif others[slot] < 0:
                entering = settings[SETTINGS * (-1 - others[slot]) + ALPHA]
                face_alpha[halves[slot] >> 1] = entering if entering >= 0 else own
        if not PURE < own < 1 - PURE:
            continue
        slope = vector(slopes, cell)
        shadow = T(0)
        drift = T(0)
        inflow = T(0)
        for slot in range(first, end):
            leaving = outward(flux, halves[slot])
            shadow += inner(slope, areas[3 * (halves[slot] >> 1) :]) ** 2
            drift += leaving * inner(slope, arms[3 * halves[slot] :])
            inflow += max(-leaving, 0)
        if not shadow > 0:
            continue
        # The slope times this is the sharpness over the cell's width along the normal.
        scale = sharpness * math.sqrt(shadow / 2) / (volumes[cell] * inner(slope, slope))
        lag = drift * dt / (2 * volumes[cell])
        surplus = T(0)
        for slot in range(first, end):
            leaving = outward(flux, halves[slot])
            if leaving > 0:
                rise = scale * (inner(slope, arms[3 * halves[slot] :]) - lag)
                odds = own * math.exp(min(max(rise, -FAR_LEVEL), FAR_LEVEL))
                share = odds / (odds + (1 - own))
                face_alpha[halves[slot] >> 1] = share
                surplus += leaving * (share - own)
        room = max(volumes[cell] / dt - inflow, 0) * (own if surplus > 0 else 1 - own)
        if abs(surplus) > room:
            for slot in range(first, end):
                if outward(flux, halves[slot]) > 0:
                    face = halves[slot] >> 1
                    face_alpha[face] = own + room / abs(surplus) * (face_alpha[face] - own)


@kernel(T=(f32, f64))
def add_other_sides(faces: Array[i32], theirs: Array[T], values: Array[T]) -> None:
    """Adds what other ranks have written for these faces."""
    for i in parallel(len(faces)):
        values[faces[i]] += theirs[i]


@kernel(T=(f32, f64))
def move_fractions(
    dt: T,
    offsets: Array[i32],
    halves: Array[i32],
    volumes: Array[T],
    flux: Array[T],
    face_alpha: Array[T],
    alpha: Array[T],
    excess: Array[T],
    new_alpha: Array[T],
    new_excess: Array[T],
) -> None:
    """What is left of the flux's divergence must not overfill a cell.

    So that volume is set aside as an excess, which the next projection drains.
    """
    for cell in parallel(len(offsets) - 1, cost=10 * len(alpha)):
        own = alpha[cell]
        change = T(0)
        net = T(0)
        for slot in range(offsets[cell], offsets[cell + 1]):
            leaving = outward(flux, halves[slot])
            change += leaving * (own - face_alpha[halves[slot] >> 1])
            net += leaving
        # Only rounding can pass the bounds.
        new_alpha[cell] = min(max(own + dt * change / volumes[cell], 0), 1)
        new_excess[cell] = excess[cell] - dt * net
