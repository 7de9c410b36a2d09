"""Which connections of a matrix are strong. Its rows are sorted, and each holds its diagonal.

A row depends strongly on the entries that oppose its diagonal nearly as much as any does, or with
`by_size`, that are nearly as large as any. A row that its diagonal dominates depends on none.
"""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel

# The smoother alone deals with a row whose connections sum to less than this much of its diagonal.
NEGLIGIBLE = 0.1


@helper
def pull(value: T, own: T, by_size: i32) -> T:
    return abs(value) if by_size != 0 else -value if own > 0 else value


@kernel(T=(f32, f64))
def count_strong(
    threshold: T,
    by_size: i32,
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    diagonal: Array[T],
    cutoffs: Array[T],
    counts: Array[i32],
) -> None:
    """The least strong pull of each row, and how many entries it keeps, with the diagonal."""
    for row in parallel(len(diagonal), cost=len(diagonal) + 2 * len(values)):
        own = diagonal[row]
        greatest = T(0)
        total = T(0)
        for entry in range(offsets[row], offsets[row + 1]):
            strength = pull(values[entry], own, by_size) if columns[entry] != row else 0
            greatest = max(greatest, strength)
            total += max(strength, 0)
        cutoff = threshold * greatest if total > NEGLIGIBLE * abs(own) else math.inf
        count = 0
        for entry in range(offsets[row], offsets[row + 1]):
            count += i32(columns[entry] == row or pull(values[entry], own, by_size) >= cutoff)
        cutoffs[row] = cutoff
        counts[row] = count


@kernel(T=(f32, f64))
def keep_strong(
    by_size: i32,
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    diagonal: Array[T],
    cutoffs: Array[T],
    kept_offsets: Array[i32],
    kept_columns: Array[i32],
    kept_values: Array[T],
) -> None:
    """The strong entries. The others are added to the diagonal, so each row keeps its sum."""
    for row in parallel(len(diagonal), cost=len(diagonal) + 2 * len(values)):
        own = diagonal[row]
        cutoff = cutoffs[row]
        place = kept_offsets[row]
        own_place = place
        lumped = own
        for entry in range(offsets[row], offsets[row + 1]):
            column = columns[entry]
            value = values[entry]
            own_place = place if column == row else own_place
            if column == row or pull(value, own, by_size) >= cutoff:
                kept_columns[place] = column
                kept_values[place] = value
                place += 1
            else:
                lumped += value
        kept_values[own_place] = lumped if (lumped > 0) == (own > 0) else own
