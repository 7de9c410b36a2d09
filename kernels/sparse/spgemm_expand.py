"""Rows of C = A B of any length: every product is listed, and the list is then sorted and summed.

The listed `rows` of A are seen as a matrix of their own, with the offsets `picked`.
"""

from navatala_gpu.lang import Array, T, f32, f64, i32, kernel, parallel

from ..common import segment_of


@kernel
def measure_rows(offsets: Array[i32], rows: Array[i32], lengths: Array[i32]) -> None:
    """The length of each listed row."""
    for i in parallel(len(rows)):
        lengths[i] = offsets[rows[i] + 1] - offsets[rows[i]]


@kernel
def pick_entries(
    offsets: Array[i32], rows: Array[i32], picked: Array[i32], entries: Array[i32]
) -> None:
    """Where each entry of the listed rows is in the whole matrix."""
    for i in parallel(len(entries), cost=16 * len(entries)):
        row = segment_of(picked, i)
        entries[i] = offsets[rows[row]] + i - picked[row]


@kernel(T=(f32, f64))
def list_products(
    first_entry: i32,
    picked: Array[i32],
    entries: Array[i32],
    starts: Array[i32],
    a_columns: Array[i32],
    a_values: Array[T],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    b_values: Array[T],
    rows: Array[i32],
    columns: Array[i32],
    values: Array[T],
) -> None:
    """The products of a batch of rows. `starts` says where those of each of its entries begin."""
    for i in parallel(len(values), cost=32 * len(values)):
        entry = segment_of(starts, i)
        a = entries[first_entry + entry]
        b = b_offsets[a_columns[a]] + i - starts[entry]
        rows[i] = segment_of(picked, first_entry + entry)
        columns[i] = b_columns[b]
        values[i] = a_values[a] * b_values[b]


@kernel
def place_counts(rows: Array[i32], batch_offsets: Array[i32], counts: Array[i32]) -> None:
    """Gives C the lengths of a batch's rows."""
    for i in parallel(len(rows)):
        counts[rows[i]] = batch_offsets[i + 1] - batch_offsets[i]


@kernel(T=(f32, f64))
def place_entries(
    rows: Array[i32],
    batch_offsets: Array[i32],
    batch_columns: Array[i32],
    batch_values: Array[T],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
) -> None:
    """Gives C a batch's entries."""
    for i in parallel(len(batch_values), cost=16 * len(batch_values)):
        row = segment_of(batch_offsets, i)
        entry = offsets[rows[row]] + i - batch_offsets[row]
        columns[entry] = batch_columns[i]
        values[entry] = batch_values[i]
