"""exp, log, pow and tanh."""

import math

from .. import Array, T, bit_cast, fma, helper, i32, i64, private, sizeof
from .exact import divide, horner, is_negative, power_of_two, product_error, scaled, sum_error
from .formats import FORMATS


@helper
def octave_of(x: T) -> i32:
    """The k for which x - k ln 2 is nearest to zero."""
    return math.floor(x * (1 / math.log(2)) + 0.5)


@helper
def reduced_expm1(high: T, low: T, octave: i32) -> T:
    """exp(high + low - octave ln 2) - 1."""
    form = FORMATS[sizeof(T)]
    head = high - T(octave) * form.ln2[0]
    tail = low - T(octave) * form.ln2[1]
    r = head + tail
    return r + fma(r * r, horner(r, form.exp_series), sum_error(head, tail, r))


@helper
def exp_of_sum(high: T, low: T) -> T:
    limit = FORMATS[sizeof(T)].exp_limit
    if not abs(high) < limit:
        return T(0) if high < 0 else high + math.inf
    octave = octave_of(high)
    return scaled(1 + reduced_expm1(high, low, octave), octave)


@helper
def exp(x: T) -> T:
    return exp_of_sum(x, 0)


@helper
def tanh(x: T) -> T:
    size = abs(x)
    if not 2**-30 < size < 20:
        return T(1) if x > 1 else T(-1) if x < -1 else x
    octave = octave_of(2 * size)
    scale = power_of_two(octave)
    grown = (scale - 1) + scale * reduced_expm1(2 * size, 0, octave)
    value = divide(grown, grown + 2)
    return -value if x < 0 else value


@helper
def log_as_sum(x: T, result: Array[T]) -> None:
    """The logarithm of a positive, finite x as a high and a low part.

    With x = m 2^e and m near 1, log m = 2 atanh(s) for s = (m - 1) / (m + 1).
    """
    form = FORMATS[sizeof(T)]
    is_subnormal = x < form.smallest
    bits = bit_cast(x * 2.0**form.precision if is_subnormal else x, form.bits)
    shift = (bits - bit_cast(T(math.sqrt(0.5)), form.bits)) >> form.fraction_bits
    m = bit_cast(bits - shift * (1 << form.fraction_bits), T)
    e = T(i32(shift) - (form.precision if is_subnormal else 0))

    bottom = m + 1
    s = (m - 1) / bottom
    s_low = -(product_error(s, bottom, m - 1) + s * sum_error(m, 1, bottom)) / bottom
    square = s * s
    cube = square * s
    cube_low = product_error(square, s, cube) + s * product_error(s, s, square)
    third = cube * form.two_thirds[0]
    rest = product_error(cube, form.two_thirds[0], third) + cube * form.two_thirds[1]
    rest += cube_low * form.two_thirds[0] + 2 * s_low * (1 + square * (1 + square))
    rest += e * form.ln2[1]
    fifth = cube * square * horner(square, form.atanh_series)

    whole = e * form.ln2[0]
    first = whole + 2 * s
    second = first + third
    rest += sum_error(whole, 2 * s, first) + sum_error(first, third, second)
    rest += fifth
    result[0] = second + rest
    result[1] = (second - result[0]) + rest


@helper
def log(x: T) -> T:
    if not 0 < x < math.inf:
        return T(-math.inf) if x == 0 else x if x > 0 else T(math.nan)
    parts = private(T, 2)
    log_as_sum(x, parts)
    return parts[0]


@helper
def power(x: T, y: T) -> T:
    """With the special cases of C's pow."""
    if y == 0 or x == 1:
        return T(1)
    if math.isnan(x) or math.isnan(y):
        return x + y
    size = abs(x)
    # Every float from here on is an even number.
    is_large = abs(y) >= 2.0 ** FORMATS[sizeof(T)].precision
    whole = i64(0 if is_large else y)
    is_whole = is_large or T(whole) == y
    value = T(1)
    if size == 0 or math.isinf(size) or (math.isinf(y) and size != 1):
        value = math.inf if (size > 1) == (y > 0) else 0
    elif x < 0 and not is_whole:
        value = math.nan
    elif size != 1:
        parts = private(T, 2)
        log_as_sum(size, parts)
        high = y * parts[0]
        value = exp_of_sum(high, product_error(y, parts[0], high) + y * parts[1])
    return -value if is_negative(x) and is_whole and whole % 2 == 1 else value
