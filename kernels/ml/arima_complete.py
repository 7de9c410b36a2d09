"""The Kalman filter for series with no gaps. See state_space.py."""

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel, private, unrolled

from ..common import quotient
from ..state_space import (
    AR,
    CARRIED,
    COLUMN,
    FACTOR,
    GAIN,
    MODEL_ROWS,
    ONES_STATE,
    STATE,
    SUMS,
    carry_sums,
    conclude,
    resume_sums,
    take_in,
)

VARIANCE, PRECISION, WEIGHT = range(SUMS, CARRIED)
HELD_STATES = 2, 4
EXPORTS = {"held_states": HELD_STATES}


@helper
def reciprocal_near(x: T, guess: T) -> T:
    """By Newton's steps where they suffice, since an exact division is slow on Vulkan."""
    miss = 1 - x * guess
    if not abs(miss) < 0.1:
        return 1 / x
    found = guess
    for _ in unrolled(4):
        found += found * miss
        miss *= miss
    return found


@helper
def start_recursions(model: Array[T], size: i32, step: i32, carried: Array[T]) -> None:
    row = size * step
    variance = model[COLUMN * row]
    for i in range(size - 1):
        at = i * step
        model[GAIN * row + at] = model[AR * row + at] * variance + model[COLUMN * row + at + step]
        model[FACTOR * row + at] = model[GAIN * row + at]
    carried[VARIANCE] = variance
    carried[PRECISION] = 1 / variance
    carried[WEIGHT] = -carried[PRECISION]


@helper
def run_recursions(
    elements: int, step: int, ar: Array[T], state: Array[T], ones_state: Array[T], gain: Array[T],
    factor: Array[T], has_mean: bool, changes: Array[T], terms: i32, first: i32, last: i32,
    carried: Array[T], result: Array[T],
) -> None:  # fmt: skip
    variance = carried[VARIANCE]
    precision = carried[PRECISION]
    weight = carried[WEIGHT]
    sums = private(T, SUMS)
    resume_sums(sums, carried, first)
    for t in range(first, min(last, terms)):
        predicted = state[0]
        predicted_one = ones_state[0]
        error = changes[t] - predicted
        take_in(sums, error, 1 - predicted_one, variance, precision)
        pull = error * precision
        ones_pull = (1 - predicted_one) * precision
        head = factor[0]
        push = weight * head
        weight += push * push * precision
        variance += push * head
        if head != 0:
            precision = reciprocal_near(variance, precision)
        for i in range(elements):
            at = i * step
            old_gain = gain[at]
            moved = ar[at] * head + factor[at + step]
            state[at] = ar[at] * predicted + state[at + step] + old_gain * pull
            if has_mean:
                ones_state[at] = (
                    ar[at] * predicted_one + ones_state[at + step] + old_gain * ones_pull
                )
            gain[at] = old_gain + moved * push
            moved -= gain[at] * head * precision
            # It is dropped once it no longer counts, before it turns subnormal and slow.
            factor[at] = moved if abs(moved) > 1e-15 else 0
    carried[VARIANCE] = variance
    carried[PRECISION] = precision
    carried[WEIGHT] = weight
    carry_sums(sums, carried)
    conclude(sums, terms, has_mean, result)


@kernel(T=(f32, f64), interleaved=(False, True))
def filter_complete(
    each: i32,
    size: i32,
    length: i32,
    lags: i32,
    first: i32,
    last: i32,
    outcomes: Array[i32],
    series_of: Array[i32],
    facts: Array[i32],
    changes: Array[T],
    models: Array[T],
    carried: Array[T],
    results: Array[T],
    *,
    interleaved: bool,
) -> None:
    """For series with no gaps, whose differences over `lags` steps are stationary.

    The covariance then changes by a matrix of rank one at each step, so Chandrasekhar's recursions
    carry a factor of that and the gain, and take time in proportion to the state.
    """
    trials = len(results) // 3
    for trial in parallel(len(results) // 3, cost=len(models) * (last - first)):
        search = quotient(trial, each)
        if outcomes[search] != 0:
            continue
        series = series_of[search]
        step = trials if interleaved else 1
        row = size * step
        model = models[trial if interleaved else trial * MODEL_ROWS * size :]
        if first == 0:
            start_recursions(model, size, step, carried[trial * CARRIED :])
        start = facts[3 * series] + lags
        run_recursions(
            size - 1, step, model[AR * row :], model[STATE * row :], model[ONES_STATE * row :],
            model[GAIN * row :], model[FACTOR * row :], lags == 0,
            changes[series * length + start :], facts[3 * series + 1] - start, first, last,
            carried[trial * CARRIED :], results[3 * trial :],
        )  # fmt: skip


@kernel(T=(f32, f64), most={f"of{size}": size for size in HELD_STATES})
def filter_complete_held(
    each: i32,
    size: i32,
    length: i32,
    lags: i32,
    first: i32,
    last: i32,
    outcomes: Array[i32],
    series_of: Array[i32],
    facts: Array[i32],
    changes: Array[T],
    models: Array[T],
    carried: Array[T],
    results: Array[T],
    *,
    most: int,
) -> None:
    """filter_complete, for a state that fits in `most` registers. Models are not interleaved."""
    for trial in parallel(len(results) // 3, cost=len(models) * (last - first)):
        search = quotient(trial, each)
        if outcomes[search] != 0:
            continue
        series = series_of[search]
        model = models[trial * MODEL_ROWS * size :]
        if first == 0:
            start_recursions(model, size, 1, carried[trial * CARRIED :])
        ar = private(T, most, fill=0)
        gain = private(T, most, fill=0)
        factor = private(T, most + 1, fill=0)
        state = private(T, most + 1, fill=0)
        ones_state = private(T, most + 1, fill=0)
        for i in unrolled(most):
            if i < size - 1:
                ar[i] = model[AR * size + i]
                gain[i] = model[GAIN * size + i]
                factor[i] = model[FACTOR * size + i]
                state[i] = model[STATE * size + i]
                ones_state[i] = model[ONES_STATE * size + i]
        start = facts[3 * series] + lags
        run_recursions(
            most, 1, ar, state, ones_state, gain, factor, lags == 0,
            changes[series * length + start :], facts[3 * series + 1] - start, first, last,
            carried[trial * CARRIED :], results[3 * trial :],
        )  # fmt: skip
        for i in unrolled(most):
            if i < size - 1 and last < length:
                model[GAIN * size + i] = gain[i]
                model[FACTOR * size + i] = factor[i]
                model[STATE * size + i] = state[i]
                model[ONES_STATE * size + i] = ones_state[i]
