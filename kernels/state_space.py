"""The exact likelihood of seasonal ARIMA models: what their Kalman filters share.

A trial is one set of coefficients for one series. Its state is in Harvey's form: the observation
is the first element, and element i becomes ar[i] times that, plus element i + 1, plus ma[i] times
the shock. The shocks' variance is taken as one, and is found afterwards, as is the mean: a filter
also predicts a series of ones, and regresses the data's errors on those.

A launch filters the steps from `first` up to `last`, and the next takes up the model's rows and the
trial's carried numbers. So a long series does not hold the device for long.
"""

import math

from navatala_gpu.lang import Array, T, helper, i32, unrolled

# The rows of a trial's model. COLUMN is the stationary state's covariance with the observation.
AR, MA, COLUMN, STATE, ONES_STATE, GAIN, FACTOR, MODEL_ROWS = range(8)
# A filter's sums, over the errors of the data and of the ones.
SQUARES, PRODUCTS, ONES_SQUARES, LOGS, VARIANCES, SUMS = range(6)
# The sums, and then up to three numbers of a filter's own.
CARRIED = SUMS + 3


@helper
def resume_sums(sums: Array[T], carried: Array[T], first: i32) -> None:
    for i in unrolled(SUMS):
        sums[i] = carried[i] if first > 0 else T(1 if i == VARIANCES else 0)


@helper
def carry_sums(sums: Array[T], carried: Array[T]) -> None:
    for i in unrolled(SUMS):
        carried[i] = sums[i]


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
