"""Vector kernels. A strided twin walks `n` elements from `start`, by a step of either sign."""

import math

from navatala_gpu.lang import (
    Array,
    T,
    f32,
    f64,
    group_max,
    group_min,
    groups,
    helper,
    i32,
    i64,
    kernel,
    local_id,
    parallel,
    private,
    sizeof,
    u32,
    u64,
    unrolled,
)

from ..common import NONE, Key

GROUP = 256
IAMAX_ITEMS = 16
IAMAX_TILE = GROUP * IAMAX_ITEMS
EXPORTS = {"iamax_tile": IAMAX_TILE}


@kernel(T=(f32, f64))
def axpy(alpha: T, x: Array[T], y: Array[T]) -> None:
    """y += alpha x."""
    for i in parallel(len(y)):
        y[i] += alpha * x[i]


@kernel(T=(f32, f64))
def axpy_strided(
    n: i32, alpha: T, x: Array[T], x_start: i32, x_step: i32, y: Array[T], y_start: i32, y_step: i32
) -> None:
    """axpy for any steps."""
    for i in parallel(n):
        y[y_start + i * y_step] += alpha * x[x_start + i * x_step]


@kernel(T=(f32, f64))
def axpy_self(n: i32, alpha: T, y: Array[T], start: i32, step: i32) -> None:
    """axpy where x is y: an array that a kernel writes may not be another of its arguments."""
    for i in parallel(n):
        y[start + i * step] += alpha * y[start + i * step]


@kernel(T=(f32, f64))
def dot(x: Array[T], y: Array[T], result: Array[T]) -> None:
    """The sum of x y."""
    total = T(0)
    for i in parallel(len(x)):
        total += x[i] * y[i]
    result[0] = total


@kernel(T=(f32, f64))
def dot_strided(
    n: i32,
    x: Array[T],
    x_start: i32,
    x_step: i32,
    y: Array[T],
    y_start: i32,
    y_step: i32,
    result: Array[T],
) -> None:
    """dot for any steps."""
    total = T(0)
    for i in parallel(n):
        total += x[x_start + i * x_step] * y[y_start + i * y_step]
    result[0] = total


@helper
def square(value: T) -> T:
    return value * value


@kernel(T=(f32, f64), strided=(False, True))
def nrm2(n: i32, x: Array[T], start: i32, step: i32, result: Array[T], *, strided: bool) -> None:
    """The Euclidean length, by Blue's algorithm.

    Tiny and huge elements are scaled and summed apart from the others.
    The limits leave room for 2^31 squares in each sum, and the scales keep every square normal.
    """
    single = sizeof(T) == 4
    tiny_limit = 2.0**-63 if single else 2.0**-511
    huge_limit = 2.0**47 if single else 2.0**495
    tiny_scale = 2.0**86 if single else 2.0**563
    huge_scale = 2.0**-76 if single else 2.0**-538
    tiny = T(0)
    plain = T(0)
    huge = T(0)
    for i in parallel(n):
        size = abs(x[start + i * step] if strided else x[i])
        tiny += square((size if size < tiny_limit else 0) * tiny_scale)
        huge += square((size if size > huge_limit else 0) * huge_scale)
        # A NaN fails both comparisons, so it lands here.
        in_range = 0 if size < tiny_limit else size
        plain += square(0 if size > huge_limit else in_range)
    tiny_norm = math.sqrt(tiny) * (1 / tiny_scale)
    if huge > 0:
        result[0] = math.sqrt(huge + plain * huge_scale * huge_scale) * (1 / huge_scale)
    elif plain == 0:
        result[0] = tiny_norm
    else:
        result[0] = math.sqrt(plain) * math.sqrt(1 + square(tiny_norm / math.sqrt(plain)))


@kernel(T=(f32, f64), strided=(False, True))
def scal(n: i32, alpha: T, x: Array[T], start: i32, step: i32, *, strided: bool) -> None:
    """x *= alpha."""
    for i in parallel(n):
        x[start + i * step if strided else i] *= alpha


@kernel(T=(f32, f64), strided=(False, True))
def asum(n: i32, x: Array[T], start: i32, step: i32, result: Array[T], *, strided: bool) -> None:
    """The sum of |x|."""
    total = T(0)
    for i in parallel(n):
        total += abs(x[start + i * step] if strided else x[i])
    result[0] = total


@kernel(Key=(u32, u64))
def iamax(
    n: i32,
    x: Array[Key],
    start: i32,
    step: i32,
    origins: Array[i64],
    peaks: Array[Key],
    places: Array[i64],
) -> None:
    """The first greatest |x| of each tile, by its bits, and its place. All NaNs are equal.

    It is run again on its own peaks, with their places as `origins`, until one is left.
    """
    nan = 0x7F800001 if sizeof(Key) == 4 else (0x7FF << 52) + 1
    for tile in groups(len(peaks), size=GROUP):
        first = tile * IAMAX_TILE + local_id()
        sizes = private(Key, IAMAX_ITEMS)
        for j in unrolled(IAMAX_ITEMS):
            sizes[j] = x[start + min(first + j * GROUP, n - 1) * step]
        best = Key(0)
        place = first
        for j in unrolled(IAMAX_ITEMS):
            size = min(sizes[j] << 1 >> 1, nan)
            place = first + j * GROUP if size > best else place
            best = max(best, size)
        peak = group_max(best)
        # Loads past the end repeat the last element, which comes before them.
        found = group_min(place if best == peak else NONE)
        if local_id() == 0:
            peaks[tile] = peak
            places[tile] = origins[found] if len(origins) > 0 else i64(found)
