"""Vector kernels. A strided twin walks `n` elements from `start`, by a step of either sign."""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel, sizeof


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
