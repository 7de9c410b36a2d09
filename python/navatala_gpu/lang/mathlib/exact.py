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
def divide(a: T, b: T) -> T:
    """One Newton step on the target's quotient, with both operands kept from the range's ends."""
    form = FORMATS[sizeof(T)]
    small = form.smallest * form.lift
    scale = T(1)
    if abs(b) > 1 / small:
        scale = 1 / form.lift if abs(a) > small else 1
    elif abs(a) < small or (abs(b) < small and abs(a) < 1 / small):
        scale = form.lift
    top = a * scale
    bottom = b * scale
    rough = top / bottom
    # The correction of a small quotient would be subnormal, which a device may take for zero.
    is_small = abs(rough) < small
    lift = T(form.lift if is_small else 1)
    correction = product_error(rough, bottom, top) * lift / bottom
    quotient = (rough * lift - correction) * (1 / form.lift if is_small else 1)
    # A correction that is not slight comes of a zero, an infinity or an overflow.
    return quotient if abs(correction) < abs(rough) * lift * 2**-16 else rough


@helper
def sqrt(x: T) -> T:
    form = FORMATS[sizeof(T)]
    is_small = x < form.smallest * form.lift
    lifted = x * form.lift if is_small else x
    rough = math.sqrt(lifted)
    correction = product_error(rough, rough, lifted) / (rough + rough)
    root = rough - correction if abs(correction) < rough else rough
    return root * form.lift**-0.5 if is_small else root
