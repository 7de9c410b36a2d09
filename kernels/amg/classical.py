"""Classical interpolation as products of sparse matrices (Li, Sjögreen and Yang, 2021).

Each kernel writes a factor on the pattern of the strong connections, with zeros for what it leaves
out. Those connections all oppose the diagonal, so every weight is positive. `numbers` has each
coarse node's number, and NONE for a fine one.
"""

from navatala_gpu.lang import Array, T, f32, f64, i32, kernel, parallel, private, unrolled

from ..common import NONE, mirror_of

# The most entries that a row of the prolongator keeps.
KEPT = 4


@kernel(T=(f32, f64))
def pull_of_coarse(
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    numbers: Array[i32],
    factor: Array[T],
    totals: Array[T],
) -> None:
    """The right factor: a fine row's connections to coarse nodes. Also their sum."""
    for row in parallel(len(offsets) - 1, cost=len(numbers) + len(values)):
        total = T(0)
        for entry in range(offsets[row], offsets[row + 1]):
            strength = abs(values[entry]) if numbers[columns[entry]] != NONE else 0
            factor[entry] = strength if numbers[row] == NONE else T(columns[entry] == row)
            total += strength
        totals[row] = total


@kernel(T=(f32, f64))
def extend_through_fine(
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    ghost_offsets: Array[i32],
    ghost_columns: Array[i32],
    ghost_values: Array[T],
    numbers: Array[i32],
    totals: Array[T],
    factor: Array[T],
) -> None:
    """The left factor of extended+i: a fine neighbour is split among its coarse ones and i."""
    for row in parallel(len(offsets) - 1, cost=len(numbers) + 4 * len(values)):
        own = T(0)
        reached = T(0)
        for entry in range(offsets[row], offsets[row + 1]):
            other = columns[entry]
            strength = abs(values[entry])
            share = T(other == row)
            if other == row:
                own += strength
            elif numbers[row] == NONE and numbers[other] == NONE and totals[other] > 0:
                mirror = mirror_of(
                    offsets, columns, values, ghost_offsets, ghost_columns, ghost_values, row, other
                )
                back = abs(mirror)
                share = strength / (totals[other] + back)
                own -= share * back
            factor[entry] = share
            reached += share * totals[other]
        if numbers[row] == NONE:
            # No row sums to more than one, even where the diagonal is weak.
            scale = 1 / max(own, reached) if reached > 0 else 0
            for entry in range(offsets[row], offsets[row + 1]):
                factor[entry] *= scale


@kernel
def flag_filled_rows(offsets: Array[i32], flags: Array[i32]) -> None:
    """Which rows have an entry."""
    for row in parallel(len(offsets) - 1):
        flags[row] = i32(offsets[row + 1] > offsets[row])


@kernel(T=(f32, f64))
def reach_further(
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    known: Array[i32],
    factor: Array[T],
) -> None:
    """A pass of multipass interpolation: a row that is still empty averages those that are not."""
    for row in parallel(len(offsets) - 1, cost=len(offsets) + 2 * len(values)):
        own = T(0)
        total = T(0)
        reached = T(0)
        for entry in range(offsets[row], offsets[row + 1]):
            other = columns[entry]
            strength = abs(values[entry])
            factor[entry] = strength if known[other] != 0 else 0
            own += strength if other == row else 0
            total += strength if other != row else 0
            reached += factor[entry]
        is_known = known[row] != 0
        scale = total / max(own, total) / reached if reached > 0 and not is_known else 0
        for entry in range(offsets[row], offsets[row + 1]):
            factor[entry] = T(columns[entry] == row) if is_known else scale * factor[entry]


@kernel(T=(f32, f64))
def truncate_rows(offsets: Array[i32], values: Array[T]) -> None:
    """Zeroes all but the largest few weights of each row, and scales those to keep its sum."""
    for row in parallel(len(offsets) - 1, cost=len(offsets) + 4 * len(values)):
        if offsets[row + 1] - offsets[row] > KEPT:
            largest = private(T, KEPT, fill=0)
            total = T(0)
            for entry in range(offsets[row], offsets[row + 1]):
                value = values[entry]
                total += value
                for place in unrolled(KEPT):
                    lesser = min(value, largest[place])
                    largest[place] = max(value, largest[place])
                    value = lesser
            kept = T(0)
            ties = 0
            for place in unrolled(KEPT):
                kept += largest[place]
                ties += i32(largest[place] == largest[KEPT - 1])
            for entry in range(offsets[row], offsets[row + 1]):
                value = values[entry]
                stays = value > largest[KEPT - 1] or (value == largest[KEPT - 1] and ties > 0)
                ties -= i32(value == largest[KEPT - 1])
                values[entry] = value * (total / kept) if stays and value > 0 else 0
