"""Between float32 and the bits of the 16-bit floats, in integers, so that every backend agrees."""

from .. import bit_cast, f32, helper, u32

_SIGN = 0x8000
_INFINITY = 0x7F800000
# What moves an exponent from float16's bias to float32's.
_REBIAS = (127 - 15) << 23


@helper
def shift_to_even(bits: u32, count: u32) -> u32:
    """bits / 2^count, rounded to the nearest, and a tie to the even one."""
    return (bits + (u32(1) << (count - 1)) - 1 + ((bits >> count) & 1)) >> count


@helper
def widen_f16(bits: u32) -> f32:
    size = bits & 0x7FFF
    wide = (size << 13) + (2 * _REBIAS if size >= 0x7C00 else _REBIAS)
    if size < 0x400:
        wide = bit_cast(f32(size) * 2.0**-24, u32)
    return bit_cast(wide | ((bits & _SIGN) << 16), f32)


@helper
def narrow_f16(value: f32) -> u32:
    bits = bit_cast(value, u32)
    size = bits & 0x7FFFFFFF
    if size > _INFINITY:
        narrow = u32(0x7E00)
    elif size >= _REBIAS + (1 << 23):
        narrow = min(shift_to_even(size - _REBIAS, 13), 0x7C00)
    else:
        narrow = shift_to_even((size & 0x7FFFFF) | 0x800000, min(126 - (size >> 23), 25))
    return narrow | ((bits >> 16) & _SIGN)


@helper
def widen_bf16(bits: u32) -> f32:
    return bit_cast(bits << 16, f32)


@helper
def narrow_bf16(value: f32) -> u32:
    bits = bit_cast(value, u32)
    is_nan = bits & 0x7FFFFFFF > _INFINITY
    return (bits >> 16) | 0x40 if is_nan else shift_to_even(bits, 16)
