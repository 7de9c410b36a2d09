"""Time series, made ready for the filters."""

import math

from navatala_gpu.lang import Array, T, f32, f64, i32, kernel, parallel

from ..common import octave_below


@kernel(T=(f32, f64))
def survey_series(
    length: i32,
    differencing: Array[T],
    y: Array[T],
    facts: Array[i32],
    units: Array[T],
    levels: Array[T],
    changes: Array[T],
) -> None:
    """Turns each column of y into a row of levels of about unit size, and one of their differences.

    `facts` gets where its observations start and stop and their number, which is -1 if one is
    infinite. `units` gets its origin and its scale. `differencing` is a polynomial in the lag.
    """
    count = len(facts) // 3
    for series in parallel(len(facts) // 3, cost=8 * len(y)):
        start = length
        stop = 0
        observed = 0
        greatest = T(0)
        for t in range(length):
            value = y[t * count + series]
            if not math.isnan(value):
                start = min(start, t)
                stop = t + 1
                observed += 1
                greatest = max(greatest, abs(value))
        scale = octave_below(greatest)
        first = y[min(start, length - 1) * count + series] / scale
        lead = T(0)
        for t in range(start, stop if len(differencing) == 1 else start):
            value = y[t * count + series]
            lead += 0 if math.isnan(value) else value / scale - first
        origin = first + lead / T(max(observed, 1))
        row = levels[series * length :]
        for t in range(length):
            row[t] = y[t * count + series] / scale - origin
            change = T(0)
            for lag in range(min(len(differencing), t + 1)):
                change += differencing[lag] * row[t - lag]
            changes[series * length + t] = change
        facts[3 * series] = start
        facts[3 * series + 1] = stop
        facts[3 * series + 2] = -1 if math.isinf(greatest) else observed
        units[2 * series] = origin * scale
        units[2 * series + 1] = scale
