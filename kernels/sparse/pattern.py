"""The structure of a CSR matrix whose indices have been checked, and building one from entries."""

from navatala_gpu.lang import Array, T, f32, f64, i32, i64, kernel, parallel, u32, u64

from ..common import NONE, Key, lower_bound, segment_of


@kernel
def count_disorder(offsets: Array[i32], columns: Array[i32], found: Array[i32]) -> None:
    """How many entries are not to the right of the entry before them in their row."""
    count = 0
    for i in parallel(max(len(columns), len(offsets)) - 1):
        if i + 1 < len(columns):
            count += i32(columns[i + 1] <= columns[i])
        # That counts the first entry of a row too, against the last of another.
        if i + 1 < len(offsets) and 0 < offsets[i] < offsets[i + 1]:
            count += -i32(columns[offsets[i]] <= columns[offsets[i] - 1])
    found[0] = count


@kernel
def total_counts(counts: Array[i32], found: Array[i64]) -> None:
    """The sum of some counts, and the greatest."""
    total = i64(0)
    greatest = 0
    for i in parallel(len(counts)):
        total += i64(counts[i])
        greatest = max(greatest, counts[i])
    found[0] = total
    found[1] = i64(greatest)


@kernel
def search_rows(offsets: Array[i32], rows: Array[i32]) -> None:
    """The row of each entry, an entry to a thread."""
    for entry in parallel(len(rows), cost=16 * len(rows)):
        rows[entry] = segment_of(offsets, entry)


@kernel
def spread_rows(offsets: Array[i32], rows: Array[i32]) -> None:
    """The row of each entry, a row to a thread."""
    for row in parallel(len(offsets) - 1, cost=len(offsets) + len(rows)):
        for entry in range(offsets[row], offsets[row + 1]):
            rows[entry] = row


@kernel
def find_offsets(rows: Array[i32], offsets: Array[i32]) -> None:
    """The offsets of entries that are sorted by row."""
    for row in parallel(len(offsets), cost=16 * len(offsets)):
        offsets[row] = lower_bound(rows, len(rows), row)


@kernel(Key=(u32, u64))
def join_coordinates(shift: i32, rows: Array[i32], columns: Array[i32], keys: Array[Key]) -> None:
    """Keys that sort by row and then by column."""
    for i in parallel(len(keys)):
        keys[i] = Key(rows[i]) << Key(shift) | Key(columns[i])


@kernel(Key=(u32, u64))
def flag_runs(keys: Array[Key], flags: Array[i32]) -> None:
    """Flags the first of each run of equal keys, and the place after the last."""
    for i in parallel(len(flags)):
        flags[i] = i32(i == 0 or i == len(keys) or keys[i] != keys[i - 1])


@kernel(Key=(u32, u64))
def split_coordinates(
    shift: i32, keys: Array[Key], runs: Array[i32], rows: Array[i32], columns: Array[i32]
) -> None:
    """The row and the column of each run."""
    for i in parallel(len(rows)):
        key = keys[runs[i]]
        rows[i] = i32(key >> Key(shift))
        columns[i] = i32(key & ((Key(1) << Key(shift)) - 1))


@kernel(T=(f32, f64))
def diagonal(offsets: Array[i32], columns: Array[i32], values: Array[T], out: Array[T]) -> None:
    """The sum of each row's entries on the diagonal, a row to a thread."""
    for row in parallel(len(out), cost=len(out) + len(columns)):
        total = T(0)
        for entry in range(offsets[row], offsets[row + 1]):
            if columns[entry] == row:
                total += values[entry]
        out[row] = total


@kernel(T=(f32, f64))
def keep_diagonal(
    offsets: Array[i32], columns: Array[i32], values: Array[T], kept: Array[T]
) -> None:
    """The values, with zeros for those off the diagonal."""
    for entry in parallel(len(kept)):
        row = columns[entry]
        is_kept = row + 1 < len(offsets) and offsets[row] <= entry < offsets[row + 1]
        kept[entry] = values[entry] if is_kept else 0


@kernel(T=(f32, f64))
def find_zero(values: Array[T], fault: Array[i32]) -> None:
    """The place of the first zero, or NONE."""
    first = NONE
    for i in parallel(len(values)):
        first = min(first, i if values[i] == 0 else NONE)
    fault[0] = first


@kernel(T=(f32, f64))
def count_nonzeros(offsets: Array[i32], values: Array[T], counts: Array[i32]) -> None:
    """How many entries of each row are not zero."""
    for row in parallel(len(offsets) - 1, cost=len(offsets) + len(values)):
        count = 0
        for entry in range(offsets[row], offsets[row + 1]):
            count += i32(values[entry] != 0)
        counts[row] = count


@kernel(T=(f32, f64))
def keep_nonzeros(
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    kept_offsets: Array[i32],
    kept_columns: Array[i32],
    kept_values: Array[T],
) -> None:
    """Those entries, in order."""
    for row in parallel(len(offsets) - 1, cost=len(offsets) + len(values)):
        place = kept_offsets[row]
        for entry in range(offsets[row], offsets[row + 1]):
            if values[entry] != 0:
                kept_columns[place] = columns[entry]
                kept_values[place] = values[entry]
                place += 1
