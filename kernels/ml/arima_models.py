"""ARIMA coefficients, as the state-space models that state_space.py describes."""

from navatala_gpu.lang import Array, T, f32, f64, i32, kernel, parallel

from ..common import quotient
from ..lag_polynomials import autocovariances, multiply_out
from ..state_space import AR, CARRIED, COLUMN, FACTOR, GAIN, MA, MODEL_ROWS, STATE

EXPORTS = {"model_rows": MODEL_ROWS, "carried_numbers": CARRIED}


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
