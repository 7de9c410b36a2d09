"""Many small BFGS searches at once, each of which takes one step or one backtrack in a round.

A search moves free numbers, which give partial autocorrelations, and those the coefficients. So
every trial is stationary and invertible. Its first trial is the point that it would move to, and
the others are that point nudged each way, for the gradient.
"""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel, sizeof

from ..common import quotient
from ..lag_polynomials import mix_ends

RUNNING, CONVERGED, UNFINISHED, UNDEFINED = range(4)
# A search's rows, before those of its inverse Hessian.
POINT, GRADIENT, DIRECTION, TURN, BENT, SEARCH_ROWS = range(6)
# Its numbers. The first three are the filter's at its point, and the first round is iteration -1.
LOSS, MEAN, VARIANCE, STEP, SLOPE, ITERATIONS, UPDATES, CREEPS, SEARCH_FIELDS = range(9)
SUFFICIENT_DECREASE = 1e-4
# Where roots cancel on the unit circle, a search creeps along a level ridge that has no peak. It
# ends after this many steps in a row have each gained less than that share of the tolerance.
MOST_CREEPS, CREEP = 8, 1e-2
EXPORTS = {
    "search_rows": SEARCH_ROWS,
    "search_fields": SEARCH_FIELDS,
    "search_iterations": ITERATIONS,
    "search_converged": CONVERGED,
}


@helper
def nudge_of(model: T) -> T:
    return 2.0**-7 if sizeof(T) == 4 else 2.0**-15


@helper
def partial_correlation(free: T, is_ar: bool) -> T:
    """The likelihood may peak at an MA root of one, but near an AR root it goes as a logarithm.

    Each map turns back at its edge, where one that levelled off would strand the search.
    """
    farthest = (4.5 if sizeof(T) == 4 else 9.0) if is_ar else T(1)
    bounded = farthest * math.sin(free / farthest)
    return math.tanh(bounded) if is_ar else bounded * (1 - 2.0**-16)


@kernel(T=(f32, f64))
def spell_trials(
    each: i32,
    count: i32,
    orders: Array[i32],
    outcomes: Array[i32],
    fields: Array[T],
    rows: Array[T],
    coefficients: Array[T],
) -> None:
    """Each trial's `count` coefficients. A search that has ended has only one, its point."""
    for trial in parallel(len(outcomes) * each, cost=16 * len(coefficients)):
        search = quotient(trial, each)
        if outcomes[search] != RUNNING and each > 1:
            continue
        nudged = trial - search * each - 1
        mine = rows[search * (SEARCH_ROWS + count) * count :]
        step = fields[search * SEARCH_FIELDS + STEP] if outcomes[search] == RUNNING else 0
        first = 0
        for block in range(4):
            spelled = coefficients[trial * count + first :]
            for i in range(orders[block]):
                at = first + i
                free = mine[POINT * count + at] + step * mine[DIRECTION * count + at]
                free += nudge_of(free) * T(i32(nudged == 2 * at) - i32(nudged == 2 * at + 1))
                spelled[i] = partial_correlation(free, block % 2 == 0)
                mix_ends(spelled, 1, i, -spelled[i], 1)
            for i in range(orders[block] if block % 2 == 1 else 0):
                spelled[i] = -spelled[i]
            first += orders[block]


@helper
def dot(a: Array[T], b: Array[T], count: i32) -> T:
    total = T(0)
    for i in range(count):
        total += a[i] * b[i]
    return total


@helper
def longest(a: Array[T], count: i32) -> T:
    found = T(0)
    for i in range(count):
        found = max(found, abs(a[i]))
    return found


@helper
def reset(inverse: Array[T], count: i32, diagonal: T) -> None:
    for i in range(count * count):
        inverse[i] = diagonal if i % (count + 1) == 0 else 0


@helper
def learn(mine: Array[T], count: i32, state: Array[T]) -> None:
    """Updates the inverse Hessian, from the step just taken and the turn of the gradient."""
    direction = mine[DIRECTION * count :]
    turn = mine[TURN * count :]
    bent = mine[BENT * count :]
    inverse = mine[SEARCH_ROWS * count :]
    step = state[STEP]
    curvature = step * dot(direction, turn, count)
    if not curvature > 1e-3 * step * -state[SLOPE]:
        # The loss is straight or concave here, so the next step may be longer.
        for i in range(count * count):
            inverse[i] *= 3 * step
        return
    if state[UPDATES] == 0:
        reset(inverse, count, curvature / dot(turn, turn, count))
    state[UPDATES] += 1
    for i in range(count):
        bent[i] = dot(inverse[i * count :], turn, count) / curvature
    stretch = (1 + dot(turn, bent, count)) / curvature
    for i in range(count):
        for j in range(count):
            along = stretch * step * direction[j] - bent[j]
            inverse[i * count + j] += step * (direction[i] * along - bent[i] * direction[j])


@helper
def aim(mine: Array[T], count: i32, state: Array[T]) -> None:
    direction = mine[DIRECTION * count :]
    gradient = mine[GRADIENT * count :]
    for i in range(count):
        direction[i] = -dot(mine[(SEARCH_ROWS + i) * count :], gradient, count)
    state[SLOPE] = dot(direction, gradient, count)
    state[STEP] = 1 / max(2 * longest(direction, count), 1)


@kernel(T=(f32, f64))
def advance_searches(
    count: i32,
    most_iterations: i32,
    tolerance: T,
    results: Array[T],
    outcomes: Array[i32],
    fields: Array[T],
    rows: Array[T],
    running: Array[i32],
) -> None:
    """Takes in each search's trials, and sets up the next. `running` gets how many go on."""
    each = 2 * count + 1
    going_on = 0
    for search in parallel(len(outcomes), cost=16 * len(rows)):
        if outcomes[search] != RUNNING:
            continue
        state = fields[search * SEARCH_FIELDS :]
        mine = rows[search * (SEARCH_ROWS + count) * count :]
        gradient = mine[GRADIENT * count :]
        inverse = mine[SEARCH_ROWS * count :]
        found = results[3 * search * each :]
        is_first = state[ITERATIONS] < 0
        is_finite = True
        for trial in range(each):
            is_finite = is_finite and abs(found[3 * trial]) < math.inf
        expected = state[STEP] * state[SLOPE]
        rise = found[LOSS] - state[LOSS]
        outcome = RUNNING
        slight = 0.03 if sizeof(T) == 4 else 1e-3
        if is_first or (is_finite and rise < SUFFICIENT_DECREASE * expected):
            for i in range(count):
                slope = (found[3 * (2 * i + 1)] - found[3 * (2 * i + 2)]) / (2 * nudge_of(rise))
                mine[POINT * count + i] += state[STEP] * mine[DIRECTION * count + i]
                mine[TURN * count + i] = slope - gradient[i]
                gradient[i] = slope
            for field in range(3):
                state[field] = found[field]
            state[ITERATIONS] += 1
            if is_first:
                reset(inverse, count, 1)
            else:
                learn(mine, count, state)
                state[CREEPS] = state[CREEPS] + 1 if -rise < CREEP * tolerance else 0
            if not is_finite:
                outcome = UNDEFINED
            elif longest(gradient, count) <= (
                slight if state[CREEPS] >= MOST_CREEPS else tolerance
            ):
                outcome = CONVERGED
            elif state[ITERATIONS] >= T(most_iterations):
                outcome = UNFINISHED
            else:
                aim(mine, count, state)
        else:
            shrink = expected / (2 * (expected - rise)) if is_finite else 0
            state[STEP] *= min(max(shrink, 0.1), 0.5)
        noise = 2.0**-22 if sizeof(T) == 4 else 2.0**-46
        if outcome == RUNNING and not state[STEP] * -state[SLOPE] > noise:
            if state[UPDATES] > 0:
                state[UPDATES] = 0
                reset(inverse, count, 1)
                aim(mine, count, state)
            else:
                # No step can show a gain. That is the minimum, if the slope is slight.
                outcome = CONVERGED if longest(gradient, count) <= slight else UNFINISHED
        outcomes[search] = outcome
        going_on += i32(outcome == RUNNING)
    running[0] = going_on
