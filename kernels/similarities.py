"""The kernel functions of support vector machines, here called similarities.

The radial one starts from a squared distance, and the others from an inner product.
"""

import math

from navatala_gpu.lang import Array, T, helper, i32, sizeof
from navatala_gpu.lang.mathlib.exact import power_of_two
from navatala_gpu.lang.mathlib.exponential import reduced_expm1

LINEAR, POLYNOMIAL, RADIAL, SIGMOID = range(4)


@helper
def decay(x: T) -> T:
    """exp(-x), with no branch or call, so that the CPU takes a vector of them at a time."""
    limit = 80 if sizeof(T) == 4 else 700
    bounded = x if x < limit else limit
    octave = -i32(bounded * (1 / math.log(2)) + 0.5)
    return (1 + reduced_expm1(-bounded, 0, octave)) * power_of_two(octave) * T(i32(x < limit))


@helper
def to_similarities(
    sums: Array[T], count: int, kind: i32, degree: i32, gamma: T, offset: T, product: bool
) -> None:
    if not product:
        for i in range(count):
            sums[i] = decay(gamma * sums[i])
    elif kind == SIGMOID:
        for i in range(count):
            sums[i] = math.tanh(gamma * sums[i] + offset)
    elif kind == POLYNOMIAL:
        for i in range(count):
            base = gamma * sums[i] + offset
            power = T(1)
            rest = degree
            while rest > 0:
                power *= base if rest % 2 == 1 else 1
                base *= base
                rest //= 2
            sums[i] = power
    else:
        for i in range(count):
            sums[i] *= gamma
