"""What a solver must know of a square matrix whose rows are sorted and hold no column twice."""

import math

from navatala_gpu.lang import Array, T, bit_cast, f32, f64, i32, kernel, parallel
from navatala_gpu.lang.mathlib.exact import sum_error, upper_half

from ..common import NONE, mirror_of
from ..krylov_state import is_finite

# A row is dominant if the sizes of its other entries sum to less than this much of the diagonal.
DOMINANCE = 0.9


@kernel(T=(f32, f64))
def survey_rows(
    rounding: T,
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    diagonal: Array[T],
    found: Array[i32],
) -> None:
    """The diagonal, the first rows with each of two faults, a lean, and counts of four kinds.

    The lean, an f32 in units of `rounding`, sums the rows' sums. A small shift makes it large.
    """
    not_finite = NONE
    no_diagonal = NONE
    positive = 0
    negative = 0
    lean = f32(0)
    balanced = 0
    dominant = 0
    for row in parallel(len(diagonal), cost=len(diagonal) + len(values)):
        own = T(0)
        total = T(0)
        size = T(0)
        for entry in range(offsets[row], offsets[row + 1]):
            value = values[entry]
            own = value if columns[entry] == row else own
            total += value
            size += abs(value)
        diagonal[row] = own
        not_finite = min(not_finite, NONE if is_finite(size) else row)
        no_diagonal = min(no_diagonal, row if own == 0 else NONE)
        # The sign of a row that only fixes its unknown does not matter.
        positive += i32(0 < own < size)
        negative += i32(0 < -own < size)
        lean += f32(total / size / rounding) if size > 0 else 0
        balanced += i32(abs(total) <= rounding * size)
        dominant += i32(size < (1 + DOMINANCE) * abs(own))
    found[0] = not_finite
    found[1] = no_diagonal
    found[2] = bit_cast(lean, i32)
    found[3] = positive
    found[4] = negative
    found[5] = balanced
    found[6] = dominant


@kernel(T=(f32, f64))
def count_asymmetry(
    rounding: T,
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    ghost_offsets: Array[i32],
    ghost_columns: Array[i32],
    ghost_values: Array[T],
    diagonal: Array[T],
    found: Array[i32],
) -> None:
    """How many entries differ from their mirror image by more than rounding."""
    count = 0
    for row in parallel(len(offsets) - 1, cost=4 * len(values) + len(diagonal)):
        for entry in range(offsets[row], offsets[row + 1]):
            column = columns[entry]
            mirror = mirror_of(
                offsets, columns, values, ghost_offsets, ghost_columns, ghost_values, row, column
            )
            gap = abs(values[entry] - mirror)
            if gap > 0:
                scale = math.sqrt(abs(diagonal[row])) * math.sqrt(abs(diagonal[column]))
                count += i32(gap > rounding * max(scale, abs(values[entry])))
    found[0] = count


@kernel
def count_differences(x: Array[i32], y: Array[i32], found: Array[i32]) -> None:
    """How many elements differ."""
    count = 0
    for i in parallel(len(x)):
        count += i32(x[i] != y[i])
    found[0] = count


@kernel(T=(f32, f64))
def accurate_residual(
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    x: Array[T],
    b: Array[T],
    r: Array[T],
) -> None:
    """r = b - A x with half as many digits again, so that rounding cannot hide a residual.

    The product of two upper halves is exact, so it does not matter if it fuses with a sum.
    """
    for row in parallel(len(r), cost=4 * (len(r) + len(values))):
        rest = b[row]
        small = T(0)
        for entry in range(offsets[row], offsets[row + 1]):
            value = -values[entry]
            factor = x[columns[entry]]
            value_high = upper_half(value)
            factor_high = upper_half(factor)
            product = value_high * factor_high
            total = rest + product
            small += sum_error(rest, product, total)
            small += value_high * (factor - factor_high) + (value - value_high) * factor
            rest = total
        r[row] = rest + small
