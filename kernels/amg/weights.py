"""What a smoother needs of a level's values.

A row's magnitude is what its diagonal would be if nothing had cancelled on the way down from the
finest level. The rounding in that row is in proportion to it.
"""

import math

from navatala_gpu.lang import Array, T, f32, f64, i32, kernel, parallel

from ..common import mirror_of


@kernel(T=(f32, f64))
def restrict_magnitudes(
    offsets: Array[i32], columns: Array[i32], values: Array[T], fine: Array[T], coarse: Array[T]
) -> None:
    """The next level's magnitudes, through the squares of the restriction's entries."""
    for row in parallel(len(coarse), cost=len(coarse) + len(values)):
        total = T(0)
        for entry in range(offsets[row], offsets[row + 1]):
            total += values[entry] * values[entry] * abs(fine[columns[entry]])
        coarse[row] = total


@kernel(T=(f32, f64))
def find_scales(
    rounding: T, diagonal: Array[T], magnitudes: Array[T], scales: Array[T], found: Array[T]
) -> None:
    """The inverse root of the diagonal, with its sign, and zero where it is only rounding.

    Of the rest it finds the least share of the magnitude, and how far any size is from one.
    """
    least_share = T(1)
    farthest = T(1)
    for row in parallel(len(scales), cost=4 * len(scales)):
        own = diagonal[row]
        counts = abs(own) > rounding * abs(magnitudes[row])
        size = abs(own) if counts else 1
        least_share = min(least_share, size / abs(magnitudes[row]) if counts else 1)
        farthest = max(farthest, size if size > 1 else 1 / size)
        scales[row] = math.sqrt(size) / own if counts else 0
    found[0] = least_share
    found[1] = farthest


@kernel(T=(f32, f64))
def square_scales(scales: Array[T], weights: Array[T]) -> None:
    """Jacobi's weights."""
    for row in parallel(len(weights)):
        weights[row] = scales[row] * abs(scales[row])


@kernel(T=(f32, f64))
def l1_weights(
    is_symmetric: i32,
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    scales: Array[T],
    weights: Array[T],
) -> None:
    """Weights under which no eigenvalue exceeds one.

    They undo any symmetric scaling, or if the matrix is not symmetric, any scaling of its rows.
    """
    for row in parallel(len(weights), cost=len(weights) + len(values)):
        total = T(0)
        for entry in range(offsets[row], offsets[row + 1]):
            total += abs(values[entry] * scales[columns[entry] if is_symmetric != 0 else row])
        weights[row] = scales[row] / total if total > 0 else 0


@kernel(T=(f32, f64))
def upwind(
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    ghost_offsets: Array[i32],
    ghost_columns: Array[i32],
    ghost_values: Array[T],
    inverse_diagonal: Array[T],
    changed: Array[T],
) -> None:
    """Divides each row by its diagonal, and adds the least diffusion that leaves no other entry
    positive (Kuzmin and Turek, 2002)."""
    for row in parallel(len(offsets) - 1, cost=len(offsets) + 4 * len(values)):
        added = T(0)
        own_place = 0
        for entry in range(offsets[row], offsets[row + 1]):
            other = columns[entry]
            value = values[entry] * inverse_diagonal[row]
            mirror = mirror_of(
                offsets, columns, values, ghost_offsets, ghost_columns, ghost_values, row, other
            )
            mirror *= inverse_diagonal[other]
            diffusion = max(value, mirror, 0) if other != row else 0
            own_place = entry if other == row else own_place
            changed[entry] = value - diffusion
            added += diffusion
        changed[own_place] = 1 + added
