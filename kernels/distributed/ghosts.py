"""One rank's rows of a matrix. The columns below `own` are its own, and the rest are ghosts.

Each row is sorted, so it ends with its entries in ghosts.
"""

from navatala_gpu.lang import (
    Array,
    Index,
    T,
    atomic_add,
    atomic_max,
    f32,
    f64,
    i32,
    i64,
    kernel,
    parallel,
)

from ..common import interior_end, lower_bound


@kernel(Index=(i32, i64))
def flag_foreign(first: i64, own: i64, columns: Array[Index], flags: Array[i32]) -> None:
    """Which global columns are outside the rank's run."""
    for entry in parallel(len(columns)):
        flags[entry] = i32(not first <= i64(columns[entry]) < first + own)


@kernel(T=(f32, f64), Index=(i32, i64))
def localise_rows(
    first: i64,
    own: i64,
    ghosts: Array[i64],
    offsets: Array[i32],
    given_columns: Array[Index],
    given_values: Array[T],
    columns: Array[i32],
    values: Array[T],
) -> None:
    """From global columns. The ghosts move to the end, so a row that was sorted stays so."""
    for row in parallel(len(offsets) - 1, cost=len(offsets) + 2 * len(values)):
        place = offsets[row]
        for turn in range(2):
            for entry in range(offsets[row], offsets[row + 1]):
                column = i64(given_columns[entry])
                if (first <= column < first + own) == (turn == 0):
                    local = i32(column - first)
                    if turn != 0:
                        local = i32(own) + lower_bound(ghosts, len(ghosts), column)
                    columns[place] = local
                    values[place] = given_values[entry]
                    place += 1


@kernel
def flag_used(own: i32, offsets: Array[i32], columns: Array[i32], flags: Array[i32]) -> None:
    """Which ghosts have an entry."""
    for row in parallel(len(offsets) - 1, cost=2 * len(offsets)):
        for entry in range(interior_end(offsets, columns, row, own), offsets[row + 1]):
            atomic_max(flags, columns[entry] - own, 1)


@kernel
def renumber_ghosts(own: i32, places: Array[i32], indices: Array[i32]) -> None:
    """An index that is past the ghosts stays as it is."""
    for i in parallel(len(indices)):
        if own <= indices[i] < own + len(places):
            indices[i] = places[indices[i] - own]


@kernel
def shift_offsets(shift: i32, offsets: Array[i32], shifted: Array[i32]) -> None:
    """For rows that are put after that many entries."""
    for i in parallel(len(shifted)):
        shifted[i] = offsets[i] + shift


@kernel
def flag_border(own: i32, offsets: Array[i32], columns: Array[i32], flags: Array[i32]) -> None:
    """Which rows have an entry in a ghost."""
    for row in parallel(len(flags), cost=2 * len(flags)):
        flags[row] = i32(interior_end(offsets, columns, row, own) < offsets[row + 1])


@kernel(T=(f32, f64))
def relax_border(
    gain: T,
    own: i32,
    rows: Array[i32],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    weights: Array[T],
    ghosts: Array[T],
    out: Array[T],
) -> None:
    """The terms of amg.relax_rows that the ghosts give, in these rows."""
    for slot in parallel(len(rows), cost=8 * len(rows)):
        row = rows[slot]
        total = T(0)
        for entry in range(interior_end(offsets, columns, row, own), offsets[row + 1]):
            total += values[entry] * ghosts[columns[entry] - own]
        out[row] -= (gain * weights[row] if len(weights) > 0 else gain) * total


@kernel(T=(f32, f64))
def damp_border(
    offsets: Array[i32], columns: Array[i32], values: Array[T], weights: Array[T]
) -> None:
    """Adds half of each row's size in ghosts to its diagonal, whose reciprocal the weight is.

    Gauss-Seidel then converges though the ghosts lag (Baker, Falgout, Kolev and Yang, 2011).
    """
    for row in parallel(len(weights), cost=2 * len(weights)):
        size = T(0)
        for entry in range(interior_end(offsets, columns, row, len(weights)), offsets[row + 1]):
            size += abs(values[entry])
        weights[row] /= 1 + abs(weights[row]) * size / 2


@kernel
def count_interior(own: i32, offsets: Array[i32], columns: Array[i32], counts: Array[i32]) -> None:
    """How many of each row's entries are in the rank's own columns."""
    for row in parallel(len(offsets) - 1, cost=2 * len(offsets)):
        counts[row] = interior_end(offsets, columns, row, own) - offsets[row]


@kernel(T=(f32, f64))
def keep_interior(
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    kept_offsets: Array[i32],
    kept_columns: Array[i32],
    kept_values: Array[T],
) -> None:
    """Copies those."""
    for row in parallel(len(offsets) - 1, cost=len(offsets) + len(values)):
        lead = offsets[row] - kept_offsets[row]
        for place in range(kept_offsets[row], kept_offsets[row + 1]):
            kept_columns[place] = columns[place + lead]
            kept_values[place] = values[place + lead]


@kernel
def fold_returned(takes_max: i32, rows: Array[i32], returned: Array[i32], x: Array[i32]) -> None:
    """Several ranks may return the same row."""
    for i in parallel(len(rows)):
        if takes_max != 0:
            atomic_max(x, rows[i], returned[i])
        else:
            atomic_add(x, rows[i], returned[i])
