"""The two float formats, and the constants that the routines need in each."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from .. import i32, i64

_WORKING_BITS = 1400
Table = tuple[float, ...]


def _arc_series(n: int, sign: int) -> Fraction:
    """atan(1 / n) if `sign` is -1, and atanh(1 / n) if it is 1."""
    total, power, k = 0, (1 << _WORKING_BITS) // n, 0
    while power:
        total += sign**k * (power // (2 * k + 1))
        power, k = power // n**2, k + 1
    return Fraction(total, 1 << _WORKING_BITS)


_HALF_PI = 8 * _arc_series(5, -1) - 2 * _arc_series(239, -1)
_LN2 = 2 * _arc_series(3, 1)


def _parts(value: Fraction, *bits: int) -> Table:
    """Floats of so many significant bits each, which add up to nearly `value`."""
    parts = []
    for count in bits:
        unit = Fraction(2) ** (math.frexp(value)[1] - count)
        parts.append(round(value / unit) * unit)
        value -= parts[-1]
    return tuple(map(float, parts))


def _series(terms: int, coefficient: Callable[[int], float]) -> Table:
    """Highest power first, as Horner's rule takes them."""
    return tuple(coefficient(n) for n in reversed(range(terms)))


@dataclass(frozen=True)
class Format:
    bits: type[int]
    precision: int
    bias: int
    # Taylor terms for exp, log and sin or cos: enough to leave a hundredth of a unit in the last
    # place, and for log a thousand times less, which pow needs.
    terms: tuple[int, int, int]
    # Arguments below 2 to this power are reduced by exact products with parts of pi / 2.
    quadrant_bits: int

    @property
    def fraction_bits(self) -> int:
        return self.precision - 1

    @property
    def smallest(self) -> float:
        """The least normal number."""
        return math.ldexp(1, 1 - self.bias)

    @property
    def lift(self) -> float:
        """An even power of two that takes any small number, and its rounding error, to normals."""
        return math.ldexp(1, 2 * self.precision + 2)

    @property
    def exp_limit(self) -> float:
        """Past this, exp is infinite or zero."""
        return (self.bias + self.precision + 2) * math.log(2)

    @cached_property
    def ln2(self) -> Table:
        """The first part has room to be multiplied by any exponent without rounding."""
        return _parts(_LN2, self.precision - self.bias.bit_length() - 1, self.precision)

    @cached_property
    def two_thirds(self) -> Table:
        return _parts(Fraction(2, 3), self.precision, self.precision)

    @cached_property
    def half_pi(self) -> Table:
        return _parts(_HALF_PI, self.precision, self.precision)

    @cached_property
    def half_pi_parts(self) -> Table:
        return _parts(_HALF_PI, *[self.precision - self.quadrant_bits] * 4, self.precision)

    @cached_property
    def two_over_pi_words(self) -> tuple[tuple[int, int], ...]:
        """Numbered words of 64 bits. Word 2 is the first after the point."""
        count = (self.bias - self.precision) // 64 + 6
        words = (math.floor(Fraction(2) ** (64 * (n - 1)) / _HALF_PI) for n in range(count))
        return tuple(enumerate(word % 2**64 for word in words))

    @cached_property
    def exp_series(self) -> Table:
        """(exp(r) - 1 - r) / r^2, in r."""
        return _series(self.terms[0], lambda n: 1 / math.factorial(n + 2))

    @cached_property
    def atanh_series(self) -> Table:
        """(2 atanh(s) - 2 s - 2 s^3 / 3) / s^5, in s^2."""
        return _series(self.terms[1], lambda n: 2 / (2 * n + 5))

    @cached_property
    def sin_series(self) -> Table:
        """(sin(r) - r) / r^3, in r^2."""
        return _series(self.terms[2], lambda n: -((-1) ** n) / math.factorial(2 * n + 3))

    @cached_property
    def cos_series(self) -> Table:
        """(cos(r) - 1 + r^2 / 2) / r^4, in r^2."""
        return _series(self.terms[2], lambda n: (-1) ** n / math.factorial(2 * n + 4))


# By the size of the type.
FORMATS = {
    4: Format(i32, precision=24, bias=127, terms=(7, 5, 5), quadrant_bits=12),
    8: Format(i64, precision=53, bias=1023, terms=(13, 11, 8), quadrant_bits=20),
}
