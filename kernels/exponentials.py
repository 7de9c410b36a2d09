"""The exponential as softmax needs it: of a number that is not above zero, and with no branch."""

import math
from dataclasses import dataclass

from navatala_gpu.lang import bit_cast, fma, helper, sizeof, u32, u64
from navatala_gpu.lang.mathlib.formats import FORMATS

from .common import Wide


@dataclass(frozen=True)
class Decay:
    bits: type[int]
    # The least finite number, and the argument whose exponential has a zero exponent field.
    lowest: float
    floor: float
    # Added to a number, it leaves the nearest integer's biased exponent in the last bits.
    rounder: float
    series: tuple[float, ...]


def _decay(size: int, bits: type[int], degree: int) -> Decay:
    form = FORMATS[size]
    return Decay(
        bits,
        lowest=-math.ldexp(2 - 2.0**-form.fraction_bits, form.bias),
        floor=-form.bias * math.log(2),
        rounder=1.5 * 2**form.fraction_bits + form.bias,
        series=tuple(1 / math.factorial(n) for n in reversed(range(degree))),
    )


DECAYS = {4: _decay(4, u32, 6), 8: _decay(8, u64, 12)}


@helper
def decay(x: Wide) -> Wide:
    """exp(x), within three units in the last place. Far below the normal numbers it is zero."""
    form = FORMATS[sizeof(Wide)]
    constants = DECAYS[sizeof(Wide)]
    bounded = max(x, constants.floor)
    shifted = bounded * (1 / math.log(2)) + constants.rounder
    octave = shifted - constants.rounder
    rest = fma(octave, -form.ln2[1], fma(octave, -form.ln2[0], bounded))
    total = Wide(constants.series[0] / len(constants.series))
    for coefficient in constants.series:
        total = total * rest + coefficient
    return total * bit_cast(bit_cast(shifted, constants.bits) << form.fraction_bits, Wide)
