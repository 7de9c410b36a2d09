"""The order of sort keys, which kernels see as unsigned bits."""

from navatala_gpu.lang import helper, i32, sizeof

from .common import Key

DIGIT_BITS = 8
DIGITS = 1 << DIGIT_BITS


@helper
def ordinal(key: Key, is_float: i32, flip: Key) -> Key:
    """A number that rises as the key does. As in NumPy, NaNs come last and the zeros are equal.

    `flip` is the sign bit for signed integers, and is inverted for a falling order.
    """
    sign = 1 << (8 * sizeof(Key) - 1)
    infinity = 0xFF << 23 if sizeof(Key) == 4 else 0x7FF << 52
    size = key & (sign - 1)
    of_number = sign - size if key >= sign else sign + size
    of_float = 2 * sign - 1 if size > infinity else of_number
    return (of_float if is_float != 0 else key) ^ flip


@helper
def digit_of(number: Key, shift: i32) -> i32:
    return i32((number >> Key(shift)) & (DIGITS - 1))
