"""Surveys and rearrangements of a matrix whose rows are samples."""

import math

from navatala_gpu.lang import (
    Array,
    T,
    ceil_div,
    f32,
    f64,
    i32,
    kernel,
    parallel,
)

from ..common import quotient

HOST_BLOCK = 512
EXPORTS = {"host_block": HOST_BLOCK}


@kernel
def count_up(numbers: Array[i32]) -> None:
    """0, 1, 2 and so on."""
    for i in parallel(len(numbers)):
        numbers[i] = i


@kernel(T=(f32, f64, i32))
def fill_with(value: T, x: Array[T]) -> None:
    """Every element becomes the value."""
    for i in parallel(len(x)):
        x[i] = value


@kernel(T=(f32, f64))
def find_magnitude(x: Array[T], found: Array[T]) -> None:
    """The greatest |x|, and a number that is NaN if any element is."""
    greatest = T(0)
    spoilt = T(0)
    for i in parallel(len(x)):
        greatest = max(greatest, abs(x[i]))
        spoilt += x[i] if math.isnan(x[i]) else 0
    found[0] = greatest
    found[1] = spoilt


@kernel(T=(f32, f64))
def find_finest(x: Array[T], found: Array[T]) -> None:
    """The least |x| that is not zero."""
    least = T(math.inf)
    for i in parallel(len(x)):
        least = min(least, abs(x[i]) if x[i] != 0 else T(math.inf))
    found[0] = least


@kernel(on="device", T=(f32, f64))
def sum_columns_device(
    rows: i32,
    blocks: i32,
    scale: T,
    x: Array[T],
    pivots: Array[T],
    weights: Array[T],
    sums: Array[T],
    squares: Array[T],
) -> None:
    """For each block of rows, the weighted sums of (x - pivot) scale, and of its squares."""
    columns = len(pivots)
    for item in parallel(blocks * columns):
        row = quotient(item, columns)
        column = item - row * columns
        pivot = pivots[column] * scale
        total = T(0)
        total_squares = T(0)
        while row < rows:
            deviation = x[row * columns + column] * scale - pivot
            weighted = deviation * weights[row] if len(weights) > 0 else deviation
            total += weighted
            total_squares += weighted * deviation
            row += blocks
        sums[item] = total
        squares[item] = total_squares


@kernel(on="host", T=(f32, f64))
def sum_columns_host(
    rows: i32,
    blocks: i32,
    scale: T,
    x: Array[T],
    pivots: Array[T],
    weights: Array[T],
    sums: Array[T],
    squares: Array[T],
) -> None:
    """sum_columns_device, a block to a thread."""
    columns = len(pivots)
    height = ceil_div(rows, blocks)
    for block in parallel(blocks, cost=rows * columns):
        first = block * columns
        for column in range(columns):
            sums[first + column] = 0
            squares[first + column] = 0
        for row in range(block * height, min((block + 1) * height, rows)):
            weight = weights[row] if len(weights) > 0 else 1
            for column in range(columns):
                deviation = x[row * columns + column] * scale - pivots[column] * scale
                sums[first + column] += weight * deviation
                squares[first + column] += weight * deviation * deviation


@kernel(T=(f32, f64), by_rows=(False, True))
def map_columns(
    rows: i32,
    width: i32,
    columns: i32,
    x: Array[T],
    sources: Array[i32],
    maps: Array[T],
    factors: Array[T],
    out: Array[T],
    *,
    by_rows: bool,
) -> None:
    """out = ((x - shift) scale + offset) factor, with `maps` for those three and a factor a row.

    A column comes from its source, if any are listed. One that x lacks is only its offset.
    """
    for item in parallel(rows if by_rows else rows * columns, cost=rows * columns):
        row = item if by_rows else quotient(item, columns)
        first = 0 if by_rows else item - row * columns
        last = columns if by_rows else first + 1
        factor = factors[row] if len(factors) > 0 else 1
        plain = 0 if len(sources) > 0 else min(last, width)
        for column in range(first, plain):
            moved = x[row * width + column] - maps[column]
            value = moved * maps[columns + column] + maps[2 * columns + column]
            out[row * columns + column] = value * factor
        for column in range(max(first, plain), last):
            moved = x[row * width + sources[column]] - maps[column] if len(sources) > 0 else 0
            value = moved * maps[columns + column] + maps[2 * columns + column]
            out[row * columns + column] = value * factor


@kernel(T=(f32, f64))
def normalise_rows(features: i32, spare: i32, x: Array[T], out: Array[T], rows: i32) -> None:
    """Rows of length one, with two more features. A row of zeros points along the spare one."""
    for row in parallel(rows, cost=3 * rows * features):
        greatest = T(0)
        for feature in range(features):
            greatest = max(greatest, abs(x[row * features + feature]))
        unit = greatest if greatest > 0 else 1
        squares = T(0)
        for feature in range(features):
            squares += (x[row * features + feature] / unit) ** 2
        length = max(math.sqrt(squares), 1)
        first = row * (features + 2)
        for feature in range(features):
            out[first + feature] = x[row * features + feature] / unit / length
        out[first + features + spare] = 0 if greatest > 0 else 1
        out[first + features + 1 - spare] = 0


@kernel(T=(f32, f64))
def pack_panels(
    count: i32, padded: i32, features: i32, width: i32, x: Array[T], panels: Array[T]
) -> None:
    """Lays the rows out in panels of `width`, a row to a thread."""
    for point in parallel(padded, cost=count * features):
        panel = quotient(point, width)
        first = panel * width * features + point - panel * width
        for feature in range(features):
            value = x[point * features + feature] if point < count else T(math.inf)
            panels[first + feature * width] = value


@kernel(T=(f32, f64))
def turn_columns(
    count: i32, features: i32, first: i32, height: i32, x: Array[T], turned: Array[T]
) -> None:
    """Columns of x, from `first` on, as rows that zeros pad to that height."""
    for row in parallel(height, cost=len(turned)):
        for column in range(quotient(len(turned), height)):
            turned[column * height + row] = x[row * features + first + column] if row < count else 0


@kernel(T=(f32, f64))
def best_columns(columns: i32, scores: Array[T], best: Array[i32]) -> None:
    """The first greatest column of each row. With one column, whether it is positive."""
    for row in parallel(len(best), cost=len(best) * columns):
        top = 0
        for column in range(1, columns):
            if scores[row * columns + column] > scores[row * columns + top]:
                top = column
        best[row] = top if columns > 1 else i32(scores[row] > 0)
