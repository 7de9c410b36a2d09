"""How far predictions are from their targets, each in one pass.

Tiny and huge numbers are scaled before they are squared, and summed apart from the others. The
limits leave room for 2^31 squares in each sum.
"""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel, sizeof

# By the size of a float.
TINY = {4: 2.0**-40, 8: 2.0**-400}
HUGE = {4: 2.0**47, 8: 2.0**495}
UP = {4: 2.0**86, 8: 2.0**563}
DOWN = {4: 2.0**-81, 8: 2.0**-538}
# No sum of finite numbers overflows once they are scaled by this.
SHRINK = 2.0**-31


@helper
def tiny_square(size: T) -> T:
    scaled = (size if size < TINY[sizeof(T)] else 0) * UP[sizeof(T)]
    return scaled * scaled


@helper
def huge_square(size: T) -> T:
    scaled = (size if size > HUGE[sizeof(T)] else 0) * DOWN[sizeof(T)]
    return scaled * scaled


@helper
def plain_square(size: T) -> T:
    """A NaN fails both comparisons, so it is counted here."""
    not_tiny = 0 if size < TINY[sizeof(T)] else size
    kept = 0 if size > HUGE[sizeof(T)] else not_tiny
    return kept * kept


@helper
def unit_of(plain: T, huge: T) -> T:
    """The sum of the squares is joined() times the square of this."""
    if huge > 0:
        return T(1 / DOWN[sizeof(T)])
    return T(1 / UP[sizeof(T)]) if plain == 0 else T(1)


@helper
def joined(tiny: T, plain: T, huge: T) -> T:
    if huge > 0:
        return huge + plain * DOWN[sizeof(T)] * DOWN[sizeof(T)]
    back = 1 / UP[sizeof(T)]
    return tiny if plain == 0 else plain + tiny * back * back


@kernel(T=(f32, f64))
def squared_error(is_rooted: i32, actual: Array[T], predicted: Array[T], result: Array[T]) -> None:
    """The mean of the squared errors, or its root."""
    tiny = T(0)
    plain = T(0)
    huge = T(0)
    for i in parallel(len(actual)):
        error = abs(actual[i] - predicted[i])
        # In this order GCC's vector code is three times as fast.
        tiny += tiny_square(error)
        huge += huge_square(error)
        plain += plain_square(error)
    mean = joined(tiny, plain, huge) / T(len(actual))
    unit = unit_of(plain, huge)
    result[0] = (math.sqrt(mean) if is_rooted != 0 else mean * unit) * unit


@kernel(T=(f32, f64), relative=(False, True))
def absolute_error(
    actual: Array[T], predicted: Array[T], result: Array[T], *, relative: bool
) -> None:
    """The mean of the errors' sizes, or of those in percent of their targets."""
    plain = T(0)
    huge = T(0)
    for i in parallel(len(actual)):
        target = actual[i]
        size = abs((target - predicted[i]) / target if relative else target - predicted[i])
        plain += 0 if size > HUGE[sizeof(T)] else size
        huge += (size if size > HUGE[sizeof(T)] else 0) * SHRINK
    mean = plain / T(len(actual)) + huge / T(len(actual)) * (1 / SHRINK)
    result[0] = 100 * mean if relative else mean


@kernel(T=(f32, f64))
def explained_share(
    actual: Array[T],
    predicted: Array[T],
    mean_error: Array[T],
    mean_actual: Array[T],
    result: Array[T],
) -> None:
    """1 less the errors' squares about their mean, or about 0 with none, over the targets'."""
    bias = mean_error[0] if len(mean_error) > 0 else 0
    centre = mean_actual[0]
    tiny_errors = T(0)
    plain_errors = T(0)
    huge_errors = T(0)
    tiny_spread = T(0)
    plain_spread = T(0)
    huge_spread = T(0)
    for i in parallel(len(actual)):
        error = abs(actual[i] - predicted[i] - bias)
        deviation = abs(actual[i] - centre)
        tiny_errors += tiny_square(error)
        huge_errors += huge_square(error)
        plain_errors += plain_square(error)
        tiny_spread += tiny_square(deviation)
        huge_spread += huge_square(deviation)
        plain_spread += plain_square(deviation)
    errors = joined(tiny_errors, plain_errors, huge_errors)
    spread = joined(tiny_spread, plain_spread, huge_spread)
    errors_unit = unit_of(plain_errors, huge_errors)
    spread_unit = unit_of(plain_spread, huge_spread)
    is_alike = errors_unit == spread_unit
    if not is_alike:
        errors = math.sqrt(errors) * errors_unit
        spread = math.sqrt(spread) * spread_unit
    ratio = errors / spread
    result[0] = 1 - (ratio if is_alike else ratio * ratio)
