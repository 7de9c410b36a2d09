"""The rounding errors of sums and products, and the quotients and roots that they correct."""

import math

from .. import T, bit_cast, fma, helper, i32, sizeof
from .formats import FORMATS, Table


@helper
def sum_error(a: T, b: T, total: T) -> T:
    """What the rounded `total` lacks of a + b."""
    b_share = total - a
    return (a - (total - b_share)) + (b - b_share)


@helper
def upper_half(x: T) -> T:
    form = FORMATS[sizeof(T)]
    return bit_cast(bit_cast(x, form.bits) & -(1 << (form.precision + 1) // 2), T)


@helper
def product_error(a: T, b: T, product: T) -> T:
    """What `product`, which is within a few roundings of a * b, lacks of it."""
    a_high = upper_half(a)
    b_high = upper_half(b)
    a_low = a - a_high
    b_low = b - b_high
    return fma(a_low, b_low, fma(a_low, b_high, fma(a_high, b_low, fma(a_high, b_high, -product))))


@helper
def horner(x: T, coefficients: Table) -> T:
    total = T(0)
    for coefficient in coefficients:
        total = fma(total, x, coefficient)
    return total


@helper
def power_of_two(exponent: i32) -> T:
    """The result must be a normal number."""
    form = FORMATS[sizeof(T)]
    return bit_cast(form.bits(exponent + form.bias) << form.fraction_bits, T)


@helper
def is_negative(x: T) -> bool:
    """True of -0 as well."""
    return bit_cast(x, FORMATS[sizeof(T)].bits) < 0


@helper
def exponent_of(x: T) -> i32:
    """Outside the normal numbers it is the least or the greatest that its field can hold."""
    form = FORMATS[sizeof(T)]
    return i32(bit_cast(abs(x), form.bits) >> form.fraction_bits) - form.bias


@helper
def significand_of(x: T) -> T:
    """With the sign of x, and from 1 up to 2."""
    form = FORMATS[sizeof(T)]
    exponent_field = (2 * form.bias + 1) << form.fraction_bits
    return bit_cast(bit_cast(x, form.bits) & ~exponent_field | bit_cast(T(1), form.bits), T)


@helper
def scaled(x: T, exponent: i32) -> T:
    """In two steps, since the whole power of two may not be a normal number."""
    half = exponent // 2
    return x * power_of_two(half) * power_of_two(exponent - half)


@helper
def divide(a: T, b: T) -> T:
    """One Newton step on the target's quotient of the significands, where nothing can underflow."""
    bias = FORMATS[sizeof(T)].bias
    top = significand_of(a)
    bottom = significand_of(b)
    if not -bias < exponent_of(b) <= bias:
        return a / b
    if not -bias < exponent_of(a) <= bias:
        # A target that multiplies by the inverse may take a large number's for zero.
        return a / (bottom if math.isinf(a) else b)
    rough = top / bottom
    shift = max(min(exponent_of(a) - exponent_of(b), 2 * bias), 2 - 2 * bias)
    return scaled(rough - product_error(rough, bottom, top) / bottom, shift)


@helper
def sqrt(x: T) -> T:
    form = FORMATS[sizeof(T)]
    is_small = x < form.smallest * form.lift
    lifted = x * form.lift if is_small else x
    rough = math.sqrt(lifted)
    correction = product_error(rough, rough, lifted) / (rough + rough)
    root = rough - correction if abs(correction) < rough else rough
    return root * form.lift**-0.5 if is_small else root
