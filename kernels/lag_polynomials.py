"""Polynomials in the lag of a time series. The elements of a row are `step` apart."""

import math

from navatala_gpu.lang import Array, T, helper, i32


@helper
def multiply_out(
    product: Array[T], step: i32, sign: T, plain: Array[T], order: i32, seasonal: Array[T],
    seasonal_order: i32, period: i32,
) -> None:  # fmt: skip
    """Adds c, where 1 + sign c(B) = (1 + sign plain(B)) (1 + sign seasonal(B**period))."""
    for j in range(seasonal_order + 1):
        outer = sign * seasonal[j - 1] if j > 0 else 1
        for i in range(1 if j == 0 else 0, order + 1):
            inner = sign * plain[i - 1] if i > 0 else 1
            product[(i + j * period - 1) * step] += sign * inner * outer


@helper
def mix_ends(row: Array[T], step: i32, count: i32, share: T, divisor: T) -> None:
    """A step of Levinson's recursion: adds a share of the row's reverse to it."""
    for i in range((count + 1) // 2):
        near = row[i * step]
        far = row[(count - 1 - i) * step]
        row[i * step] = (near + share * far) / divisor
        row[(count - 1 - i) * step] = (far + share * near) / divisor


@helper
def autocovariances(
    found: Array[T], count: i32, ar: Array[T], order: i32, spare: Array[T], step: i32
) -> None:
    """Of the autoregression alone, by way of its partial correlations. NaN if it is unstable."""
    for i in range(order):
        spare[i * step] = ar[i * step]
    variance = T(1)
    for known in range(order - 1, -1, -1):
        partial = spare[known * step]
        rest = (1 - partial) * (1 + partial)
        variance /= rest if rest > 0 else math.nan
        mix_ends(spare, step, known, partial, rest)
    found[0] = variance
    for lag in range(1, count):
        if lag <= order:
            mix_ends(spare, step, lag - 1, -spare[(lag - 1) * step], 1)
        total = T(0)
        for i in range(min(lag, order)):
            total += spare[i * step] * found[(lag - 1 - i) * step]
        found[lag * step] = total
