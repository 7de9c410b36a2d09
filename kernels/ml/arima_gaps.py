"""The Kalman filter that carries a whole covariance, for gaps and forecasts. See state_space.py."""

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
)

from ..common import quotient
from ..state_space import (
    AR,
    CARRIED,
    COLUMN,
    MA,
    MODEL_ROWS,
    ONES_STATE,
    SQUARES,
    STATE,
    SUMS,
    carry_sums,
    conclude,
    mean_of,
    resume_sums,
    take_in,
)

LANES = 64
# The rows that this filter adds to the model's, before its two matrices.
WHOLE_AR, LEAD, DIFFUSE_COLUMN, OLD_STATE, OLD_ONES_STATE, WORK_ROWS = range(6)
UNKNOWN, GREATEST = SUMS, SUMS + 1
EXPORTS = {"work_rows": WORK_ROWS}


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
    first: i32,
    last: i32,
    differencing: Array[T],
    series_of: Array[i32],
    facts: Array[i32],
    levels: Array[T],
    models: Array[T],
    work: Array[T],
    carried: Array[T],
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
    for k in range(lane, size if first == 0 else 0, lanes):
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
    kept = carried[trial * CARRIED :]
    sums = private(T, SUMS)
    resume_sums(sums, kept, first)
    unknown = i32(kept[UNKNOWN]) if first > 0 else lags
    greatest = kept[GREATEST] if first > 0 else 0
    meet(lanes)

    stop = last if steps > 0 else min(last, facts[3 * series + 1])
    for t in range(max(first, facts[3 * series]), stop):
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
        kept[UNKNOWN] = T(unknown)
        kept[GREATEST] = greatest
        carry_sums(sums, kept)
        # A season that was never seen leaves the model without a likelihood.
        sums[SQUARES] += math.nan if unknown > 0 else 0
        conclude(sums, facts[3 * series + 2] - lags, lags == 0, results[3 * trial :])


@kernel(T=(f32, f64))
def filter_gaps(
    each: i32,
    size: i32,
    length: i32,
    steps: i32,
    first: i32,
    last: i32,
    differencing: Array[T],
    outcomes: Array[i32],
    series_of: Array[i32],
    facts: Array[i32],
    levels: Array[T],
    models: Array[T],
    work: Array[T],
    carried: Array[T],
    results: Array[T],
    forecasts: Array[T],
) -> None:
    """For any series. The differences are part of the state, which starts exactly diffuse in them.

    It goes on for `steps` past the end, and leaves the mean and the variance of each.
    """
    for trial in parallel(len(results) // 3, cost=len(work) * (last - first)):
        if outcomes[quotient(trial, each)] == 0:
            filter_fully(
                trial, 0, 1, each, size, length, steps, first, last, differencing, series_of, facts,
                levels, models, work, carried, results, forecasts,
            )  # fmt: skip


@kernel(on="device", T=(f32, f64))
def filter_gaps_together(
    each: i32,
    size: i32,
    length: i32,
    steps: i32,
    first: i32,
    last: i32,
    differencing: Array[T],
    outcomes: Array[i32],
    series_of: Array[i32],
    facts: Array[i32],
    levels: Array[T],
    models: Array[T],
    work: Array[T],
    carried: Array[T],
    results: Array[T],
    forecasts: Array[T],
) -> None:
    """filter_gaps, with a group for each trial and a thread for each diagonal."""
    for trial in groups(len(results) // 3, size=LANES):
        if outcomes[quotient(trial, each)] == 0:
            filter_fully(
                trial, local_id(), LANES, each, size, length, steps, first, last, differencing,
                series_of, facts, levels, models, work, carried, results, forecasts,
            )  # fmt: skip
