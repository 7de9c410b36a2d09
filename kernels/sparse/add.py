"""C = alpha A + beta B, for rows that are sorted and hold no column twice."""

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel

from ..common import NONE


@helper
def column_at(columns: Array[i32], entry: i32, end: i32) -> i32:
    return columns[entry] if entry < end else NONE


@kernel
def count_sum(
    a_offsets: Array[i32],
    a_columns: Array[i32],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    counts: Array[i32],
) -> None:
    """The length of each row of C."""
    for row in parallel(len(counts), cost=len(counts) + len(a_columns) + len(b_columns)):
        a = a_offsets[row]
        b = b_offsets[row]
        count = 0
        while a < a_offsets[row + 1] and b < b_offsets[row + 1]:
            left = a_columns[a]
            right = b_columns[b]
            a += i32(left <= right)
            b += i32(right <= left)
            count += 1
        counts[row] = count + (a_offsets[row + 1] - a) + (b_offsets[row + 1] - b)


@kernel(T=(f32, f64))
def fill_sum(
    alpha: T,
    a_offsets: Array[i32],
    a_columns: Array[i32],
    a_values: Array[T],
    beta: T,
    b_offsets: Array[i32],
    b_columns: Array[i32],
    b_values: Array[T],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
) -> None:
    """The entries of C."""
    for row in parallel(len(offsets) - 1, cost=len(offsets) + 2 * len(values)):
        a = a_offsets[row]
        b = b_offsets[row]
        for entry in range(offsets[row], offsets[row + 1]):
            left = column_at(a_columns, a, a_offsets[row + 1])
            right = column_at(b_columns, b, b_offsets[row + 1])
            value = T(0)
            if left <= right:
                value = alpha * a_values[a]
                a += 1
            if right <= left:
                value += beta * b_values[b]
                b += 1
            columns[entry] = min(left, right)
            values[entry] = value
