"""The exact likelihood of seasonal ARIMA models, by Kalman filters.

A trial is one set of coefficients for one series. Its state is in Harvey's form: the observation
is the first element, and element i becomes ar[i] times that, plus element i + 1, plus ma[i] times
the shock. The shocks' variance is taken as one, and is found afterwards, as is the mean: a filter
also predicts a series of ones, and regresses the data's errors on those.
"""

import math

from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    f32,
    f64,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    parallel,
    private,
    sizeof,
    unrolled,
)

from ..common import quotient
from ..lag_polynomials import autocovariances, multiply_out

LANES = 64
# The rows of a trial's model. COLUMN is the stationary state's covariance with the observation.
AR, MA, COLUMN, STATE, ONES_STATE, GAIN, FACTOR, MODEL_ROWS = range(8)
# The rows that the full filter adds, before its two matrices.
WHOLE_AR, LEAD, DIFFUSE_COLUMN, OLD_STATE, OLD_ONES_STATE, WORK_ROWS = range(6)
# A filter's sums, over the errors of the data and of the ones.
SQUARES, PRODUCTS, ONES_SQUARES, LOGS, VARIANCES, SUMS = range(6)
HELD_STATES = 2, 4
EXPORTS = {"model_rows": MODEL_ROWS, "work_rows": WORK_ROWS, "held_states": HELD_STATES}


@kernel(T=(f32, f64), interleaved=(False, True))
def prepare_models(
    trials: i32,
    each: i32,
    size: i32,
    orders: Array[i32],
    outcomes: Array[i32],
    coefficients: Array[T],
    models: Array[T],
    *,
    interleaved: bool,
) -> None:
    """The model of each trial whose search, of `each` trials, has no outcome yet.

    `orders` is p, q, P, Q and the period. A row has `size` elements, and ends in a zero. The rows
    of all trials may be interleaved, element by element.
    """
    for trial in parallel(trials, cost=len(models) * size):
        if outcomes[quotient(trial, each)] != 0:
            continue
        step = trials if interleaved else 1
        row = size * step
        model = models[trial if interleaved else trial * MODEL_ROWS * size :]
        for i in range(MODEL_ROWS * size):
            model[i * step] = 0
        ar = model[AR * row :]
        ma = model[MA * row :]
        given = coefficients[trial * (orders[0] + orders[1] + orders[2] + orders[3]) :]
        seasonal = given[orders[0] + orders[1] :]
        multiply_out(ar, step, -1, given, orders[0], seasonal, orders[2], orders[4])
        ma[0] = 1
        multiply_out(
            ma[step:], step, 1, given[orders[0] :], orders[1], seasonal[orders[2] :], orders[3],
            orders[4],
        )  # fmt: skip
        p = orders[0] + orders[2] * orders[4]
        q = orders[1] + orders[3] * orders[4]
        # It takes two rows.
        pure = model[STATE * row :]
        autocovariances(pure, p + q + 1, ar, p, model[GAIN * row :], step)
        mixed = model[FACTOR * row :]
        for shift in range(q + 1):
            overlap = T(0)
            for j in range(q + 1 - shift):
                overlap += ma[j * step] * ma[(j + shift) * step]
            for lag in range(p + 1 if overlap != 0 else 0):
                # Oclgrind cannot run an integer's abs.
                apart = max(lag, shift) - min(lag, shift)
                both = pure[(lag + shift) * step] + pure[apart * step]
                mixed[lag * step] += overlap * (both if shift > 0 else both / 2)
        responses = model[GAIN * row :]
        for j in range(q + 1):
            response = ma[j * step]
            for i in range(min(j, p)):
                response += ar[i * step] * responses[(j - 1 - i) * step]
            responses[j * step] = response
        for i in range(size - 1):
            total = T(0)
            for j in range(i, p):
                total += ar[j * step] * mixed[(j - i + 1) * step]
            for j in range(i, q + 1):
                total += ma[j * step] * responses[(j - i) * step]
            model[COLUMN * row + i * step] = total
        for i in range(STATE * size, MODEL_ROWS * size):
            model[i * step] = 0


@helper
def take_in(sums: Array[T], error: T, ones_error: T, variance: T, precision: T) -> None:
    sums[SQUARES] += error * precision * error
    sums[PRODUCTS] += error * precision * ones_error
    sums[ONES_SQUARES] += ones_error * precision * ones_error
    # One logarithm serves many steps.
    sums[VARIANCES] *= variance if variance > 0 else math.nan
    if sums[VARIANCES] > 1e9:
        sums[LOGS] += math.log(sums[VARIANCES])
        sums[VARIANCES] = 1


@helper
def mean_of(sums: Array[T], has_mean: bool) -> T:
    return sums[PRODUCTS] / sums[ONES_SQUARES] if has_mean else 0


@helper
def conclude(sums: Array[T], terms: i32, has_mean: bool, result: Array[T]) -> None:
    """The loss for each term, less a constant, and then the mean and the shocks' variance."""
    mean = mean_of(sums, has_mean)
    variance = (sums[SQUARES] - mean * sums[PRODUCTS]) / T(terms)
    result[0] = (math.log(variance) + (sums[LOGS] + math.log(sums[VARIANCES])) / T(terms)) / 2
    result[1] = mean
    result[2] = variance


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
def run_recursions(
    elements: int, step: int, ar: Array[T], state: Array[T], ones_state: Array[T], gain: Array[T],
    factor: Array[T], variance: T, has_mean: bool, changes: Array[T], terms: i32, result: Array[T],
) -> None:  # fmt: skip
    precision = 1 / variance
    weight = -precision
    sums = private(T, SUMS, fill=0)
    sums[VARIANCES] = 1
    for t in range(terms):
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
    conclude(sums, terms, has_mean, result)


@kernel(T=(f32, f64), interleaved=(False, True))
def filter_complete(
    each: i32,
    size: i32,
    length: i32,
    lags: i32,
    outcomes: Array[i32],
    series_of: Array[i32],
    facts: Array[i32],
    changes: Array[T],
    models: Array[T],
    results: Array[T],
    *,
    interleaved: bool,
) -> None:
    """For series with no gaps, whose differences over `lags` steps are stationary.

    The covariance then changes by a matrix of rank one at each step, so Chandrasekhar's recursions
    carry a factor of that and the gain, and take time in proportion to the state.
    """
    trials = len(results) // 3
    for trial in parallel(len(results) // 3, cost=len(models) * length):
        search = quotient(trial, each)
        if outcomes[search] != 0:
            continue
        series = series_of[search]
        step = trials if interleaved else 1
        row = size * step
        model = models[trial if interleaved else trial * MODEL_ROWS * size :]
        variance = model[COLUMN * row]
        for i in range(size - 1):
            at = i * step
            model[GAIN * row + at] = (
                model[AR * row + at] * variance + model[COLUMN * row + at + step]
            )
            model[FACTOR * row + at] = model[GAIN * row + at]
        start = facts[3 * series] + lags
        run_recursions(
            size - 1, step, model[AR * row :], model[STATE * row :], model[ONES_STATE * row :],
            model[GAIN * row :], model[FACTOR * row :], variance, lags == 0,
            changes[series * length + start :], facts[3 * series + 1] - start, results[3 * trial :],
        )  # fmt: skip


@kernel(T=(f32, f64), most={f"of{size}": size for size in HELD_STATES})
def filter_complete_held(
    each: i32,
    size: i32,
    length: i32,
    lags: i32,
    outcomes: Array[i32],
    series_of: Array[i32],
    facts: Array[i32],
    changes: Array[T],
    models: Array[T],
    results: Array[T],
    *,
    most: int,
) -> None:
    """filter_complete, for a state that fits in `most` registers. Models are not interleaved."""
    for trial in parallel(len(results) // 3, cost=len(models) * length):
        search = quotient(trial, each)
        if outcomes[search] != 0:
            continue
        series = series_of[search]
        model = models[trial * MODEL_ROWS * size :]
        variance = model[COLUMN * size]
        ar = private(T, most, fill=0)
        gain = private(T, most, fill=0)
        factor = private(T, most + 1, fill=0)
        state = private(T, most + 1, fill=0)
        ones_state = private(T, most + 1, fill=0)
        for i in unrolled(most):
            if i < size - 1:
                ar[i] = model[AR * size + i]
                gain[i] = ar[i] * variance + model[COLUMN * size + i + 1]
                factor[i] = gain[i]
        start = facts[3 * series] + lags
        run_recursions(
            most, 1, ar, state, ones_state, gain, factor, variance, lags == 0,
            changes[series * length + start :], facts[3 * series + 1] - start, results[3 * trial :],
        )  # fmt: skip


@helper
def advance_diagonal(
    matrix: Array[T], diagonal: i32, size: i32, lead: Array[T], column: Array[T], ma: Array[T],
    shock: T,
) -> None:  # fmt: skip
    """One step of a covariance, which is stored by diagonals and had that first column."""
    for i in range(size - 1 - diagonal):
        j = i + diagonal
        cross = lead[i] * (lead[j] * column[0] + column[j + 1]) + lead[j] * column[i + 1]
        at = i * size + diagonal
        matrix[at] = matrix[at + size] + cross + shock * ma[i] * ma[j]


@helper
def meet(lanes: int) -> None:
    if lanes > 1:
        barrier()


@helper
def filter_fully(
    trial: i32,
    lane: i32,
    lanes: int,
    each: i32,
    size: i32,
    length: i32,
    steps: i32,
    differencing: Array[T],
    series_of: Array[i32],
    facts: Array[i32],
    levels: Array[T],
    models: Array[T],
    work: Array[T],
    results: Array[T],
    forecasts: Array[T],
) -> None:
    series = series_of[quotient(trial, each)]
    lags = len(differencing) - 1
    model = models[trial * MODEL_ROWS * size :]
    ar = model[AR * size :]
    ma = model[MA * size :]
    column = model[COLUMN * size :]
    state = model[STATE * size :]
    ones_state = model[ONES_STATE * size :]
    rows = work[trial * (WORK_ROWS + 2 * size) * size :]
    whole_ar = rows[WHOLE_AR * size :]
    lead = rows[LEAD * size :]
    diffuse_column = rows[DIFFUSE_COLUMN * size :]
    old_state = rows[OLD_STATE * size :]
    old_ones_state = rows[OLD_ONES_STATE * size :]
    covariance = rows[WORK_ROWS * size :]
    diffuse = covariance[size * size :]
    for k in range(lane, size, lanes):
        total = -differencing[k + 1] if k < lags else 0
        for i in range(min(k, lags) + 1):
            total += differencing[i] * ar[k - i]
        whole_ar[k] = total
        covariance[(size - 1 - k) * size + k] = 0
        diffuse[(size - 1 - k) * size + k] = 0
        for i in range(size - 2 - k, -1, -1):
            j = i + k
            cross = ar[i] * (ar[j] * column[0] + column[j + 1]) + ar[j] * column[i + 1]
            covariance[i * size + k] = covariance[(i + 1) * size + k] + cross + ma[i] * ma[j]
            # The unknown past adds any multiple of the AR polynomial, shifted by fewer than `lags`.
            overlap = T(0)
            for shift in range(min(i + 1, lags)):
                near = ar[i - shift - 1] if i > shift else -1
                overlap += near * (ar[j - shift - 1] if j > shift else -1)
            diffuse[i * size + k] = overlap
    meet(lanes)

    sums = private(T, SUMS, fill=0)
    sums[VARIANCES] = 1
    unknown = lags
    greatest = T(0)
    for t in range(facts[3 * series], length + steps if steps > 0 else facts[3 * series + 1]):
        y = levels[series * length + t] if t < length else math.nan
        is_seen = not math.isnan(y)
        variance = covariance[0]
        precision = 1 / variance
        ignorance = diffuse[0] if unknown > 0 else 0
        greatest = max(greatest, ignorance)
        is_diffuse = is_seen and ignorance > greatest * (1e-4 if sizeof(T) == 4 else 1e-10)
        predicted = state[0]
        predicted_one = ones_state[0]
        error = y - predicted if is_seen else 0
        ones_error = 1 - predicted_one if is_seen else 0
        for k in range(lane, size, lanes):
            column[k] = covariance[k]
            diffuse_column[k] = diffuse[k]
            old_state[k] = state[k]
            old_ones_state[k] = ones_state[k]
            if k < size - 1:
                known = -covariance[k + 1] * precision if is_seen else whole_ar[k]
                lead[k] = -diffuse[k + 1] / ignorance if is_diffuse else known
        meet(lanes)
        for k in range(lane, size - 1, lanes):
            state[k] = old_state[k + 1] + whole_ar[k] * (predicted + error) - lead[k] * error
            if lags == 0:
                ones_state[k] = old_ones_state[k + 1] + whole_ar[k] * (predicted_one + ones_error)
                ones_state[k] -= lead[k] * ones_error
            advance_diagonal(covariance, k, size, lead, column, ma, 1)
            if unknown > 0:
                advance_diagonal(diffuse, k, size, lead, diffuse_column, ma, 0)
        meet(lanes)
        if is_diffuse:
            unknown -= 1
        elif is_seen:
            take_in(sums, error, ones_error, variance, precision)
        if t >= length and lane == 0:
            at = 2 * (trial * steps + t - length)
            forecasts[at] = predicted + mean_of(sums, lags == 0) * (1 - predicted_one)
            forecasts[at + 1] = variance
    if lane == 0:
        # A season that was never seen leaves the model without a likelihood.
        sums[SQUARES] += math.nan if unknown > 0 else 0
        conclude(sums, facts[3 * series + 2] - lags, lags == 0, results[3 * trial :])


@kernel(T=(f32, f64))
def filter_gaps(
    each: i32,
    size: i32,
    length: i32,
    steps: i32,
    differencing: Array[T],
    outcomes: Array[i32],
    series_of: Array[i32],
    facts: Array[i32],
    levels: Array[T],
    models: Array[T],
    work: Array[T],
    results: Array[T],
    forecasts: Array[T],
) -> None:
    """For any series. The differences are part of the state, which starts exactly diffuse in them.

    It goes on for `steps` past the end, and leaves the mean and the variance of each.
    """
    for trial in parallel(len(results) // 3, cost=len(work) * (length + steps)):
        if outcomes[quotient(trial, each)] == 0:
            filter_fully(
                trial, 0, 1, each, size, length, steps, differencing, series_of, facts, levels,
                models, work, results, forecasts,
            )  # fmt: skip


@kernel(on="device", T=(f32, f64))
def filter_gaps_together(
    each: i32,
    size: i32,
    length: i32,
    steps: i32,
    differencing: Array[T],
    outcomes: Array[i32],
    series_of: Array[i32],
    facts: Array[i32],
    levels: Array[T],
    models: Array[T],
    work: Array[T],
    results: Array[T],
    forecasts: Array[T],
) -> None:
    """filter_gaps, with a group for each trial and a thread for each diagonal."""
    for trial in groups(len(results) // 3, size=LANES):
        if outcomes[quotient(trial, each)] == 0:
            filter_fully(
                trial, local_id(), LANES, each, size, length, steps, differencing, series_of,
                facts, levels, models, work, results, forecasts,
            )  # fmt: skip
