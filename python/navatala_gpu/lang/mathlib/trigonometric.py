"""sin and cos, for arguments of any size."""

import math

from .. import Array, T, bit_cast, fma, helper, i32, i64, private, sizeof, u64, unrolled
from .exact import horner, product_error, sum_error
from .formats import FORMATS

_LOW_HALF = 2**32 - 1
# Pieces of a fraction of 128 bits, small enough for float32: (word, shift, weight).
_PIECES = tuple((n // 4, 48 - n % 4 * 16, 2.0 ** (-16 * n - 16)) for n in range(8))


@helper
def accumulate(total: Array[T], term: T) -> None:
    """Add to a number that is held as a high and a low part."""
    high = total[0] + term
    total[1] += sum_error(total[0], term, high)
    total[0] = high


@helper
def upper_product(a: u64, b: u64) -> u64:
    """The upper 64 bits of a * b."""
    carry = (a >> 32) * (b & _LOW_HALF) + ((a & _LOW_HALF) * (b & _LOW_HALF) >> 32)
    middle = (a & _LOW_HALF) * (b >> 32) + (carry & _LOW_HALF)
    return (a >> 32) * (b >> 32) + (carry >> 32) + (middle >> 32)


@helper
def reduce_moderate(x: T, angle: Array[T]) -> i32:
    """Cody and Waite's method: subtract a multiple of pi / 2 in parts whose products are exact."""
    quadrant = math.floor(x * (2 / math.pi) + 0.5)
    angle[0] = x
    for part in FORMATS[sizeof(T)].half_pi_parts:
        accumulate(angle, T(-quadrant) * part)
    return quadrant


@helper
def reduce_huge(x: T, angle: Array[T]) -> i32:
    """Payne and Hanek's method: multiply by only those bits of 2 / pi that matter modulo 4."""
    form = FORMATS[sizeof(T)]
    bits = u64(bit_cast(x, form.bits))
    mantissa = bits & (2**form.fraction_bits - 1) | 2**form.fraction_bits
    first_bit = i32(bits >> form.fraction_bits) - form.bias - form.fraction_bits + 126
    shift = u64(first_bit % 64)
    window = private(u64, 4, fill=0)
    for word in form.two_over_pi_words:
        for k in unrolled(4):
            window[k] = word[1] if first_bit // 64 + k == word[0] else window[k]
    for k in unrolled(3):
        window[k] = window[k] << shift | window[k + 1] >> 1 >> (63 - shift)

    # x 2 / pi modulo 4, with two bits before the point.
    product = mantissa * window[1]
    low = product + upper_product(mantissa, window[2])
    high = mantissa * window[0] + upper_product(mantissa, window[1]) + u64(low < product)
    is_past_half = i64(high << 2) < 0
    flip = u64(2**64 - 1 if is_past_half else 0)
    window[0] = (high << 2 | low >> 62) ^ flip
    window[1] = low << 2 ^ flip

    turn = private(T, 2, fill=0)
    for piece in _PIECES:
        if piece[2] > form.smallest:
            accumulate(turn, T(i32(window[piece[0]] >> piece[1] & 0xFFFF)) * piece[2])
    sign = T(-1 if is_past_half else 1)
    rough = turn[0] * form.half_pi[0]
    error = product_error(turn[0], form.half_pi[0], rough)
    angle[0] = sign * rough
    angle[1] = sign * (error + turn[0] * form.half_pi[1] + turn[1] * form.half_pi[0])
    return i32(high >> 62) + i32(is_past_half)


@helper
def shifted_sine(size: T, quarter_turns: int) -> T:
    """sin(size + quarter_turns pi / 2), for a size that is not negative."""
    form = FORMATS[sizeof(T)]
    if not size < math.inf:
        return T(math.nan)
    angle = private(T, 2, fill=0)
    is_huge = size >= 2.0**form.quadrant_bits
    quadrant = quarter_turns + (
        reduce_huge(size, angle) if is_huge else reduce_moderate(size, angle)
    )
    r = angle[0] + angle[1]
    r_low = sum_error(angle[0], angle[1], r)
    square = r * r
    if quadrant % 2 == 0:
        value = r + fma(r * square, horner(square, form.sin_series), r_low * (1 - square * 0.5))
    else:
        head = 1 - square * 0.5
        tail = fma(square * square, horner(square, form.cos_series), -r * r_low)
        value = head + (((1 - head) - square * 0.5) + tail)
    return -value if quadrant % 4 >= 2 else value


@helper
def sin(x: T) -> T:
    value = shifted_sine(abs(x), 0)
    return x if x == 0 else -value if x < 0 else value


@helper
def cos(x: T) -> T:
    return shifted_sine(abs(x), 1)
