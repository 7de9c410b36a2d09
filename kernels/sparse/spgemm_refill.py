"""The values of C = A B where its pattern is known. All rows are sorted, with no column twice."""

from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    ceil_div,
    f32,
    f64,
    groups,
    i32,
    kernel,
    local_id,
    parallel,
    shared,
)

from ..common import lower_bound
from ..row_products import TABLES, Table, sum_row

GROUP = 128
# The entries of C that a group can hold.
CAPACITY = 1536
EXPORTS = {"refill_group": GROUP, "refill_capacity": CAPACITY}
# Work enough that each worker gets a thread.
COST = 1 << 20


@kernel(on="device", T=(f32, f64))
def refill_short(
    a_offsets: Array[i32],
    a_columns: Array[i32],
    a_values: Array[T],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    b_values: Array[T],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    blocks: i32,
    height: i32,
) -> None:
    """A group stages `height` rows of C, and a thread sums each."""
    for group in groups(blocks, size=GROUP):
        found = shared(i32, CAPACITY)
        sums = shared(T, CAPACITY)
        end_row = min((group + 1) * height, len(offsets) - 1)
        base = offsets[group * height]
        size = offsets[end_row] - base
        row = group * height + local_id()
        start = offsets[min(row, end_row)] - base
        length = offsets[min(row + 1, end_row)] - base - start
        for slot in range(local_id(), size, GROUP):
            found[slot] = columns[base + slot]
            sums[slot] = 0
        barrier()
        for a in range(a_offsets[min(row, end_row)], a_offsets[min(row + 1, end_row)]):
            factor = a_values[a]
            for b in range(b_offsets[a_columns[a]], b_offsets[a_columns[a] + 1]):
                sums[start + lower_bound(found[start:], length, b_columns[b])] += (
                    factor * b_values[b]
                )
        barrier()
        for slot in range(local_id(), size, GROUP):
            values[base + slot] = sums[slot]


@kernel(on="device", T=(f32, f64), table=TABLES)
def refill_long(
    a_offsets: Array[i32],
    a_columns: Array[i32],
    a_values: Array[T],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    b_values: Array[T],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    *,
    table: Table,
) -> None:
    """A group sums each row."""
    for row in groups(len(offsets) - 1, size=table.threads):
        found = shared(i32, table.c_length)
        spare = shared(i32, 2 * table.threads)
        start = offsets[row]
        count = offsets[row + 1] - start
        for slot in range(local_id(), count, table.threads):
            found[slot] = columns[start + slot]
        first = a_offsets[row]
        end = a_offsets[row + 1]
        sum_row(
            first,
            end,
            a_columns,
            a_values,
            b_offsets,
            b_columns,
            b_values,
            found,
            count,
            values[start:],
            spare,
            table,
        )


@kernel(on="host", T=(f32, f64))
def refill_host(
    a_offsets: Array[i32],
    a_columns: Array[i32],
    a_values: Array[T],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    b_values: Array[T],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    workers: i32,
    all_sums: Array[f64],
) -> None:
    """Each worker sums its share of the rows in a dense row of its own, which starts at zero."""
    rows = len(offsets) - 1
    for worker in parallel(workers, cost=workers * COST):
        sums = all_sums[worker * (len(all_sums) // workers) :]
        first = min(worker * ceil_div(rows, workers), rows)
        for row in range(first, min(first + ceil_div(rows, workers), rows)):
            for a in range(a_offsets[row], a_offsets[row + 1]):
                factor = f64(a_values[a])
                for b in range(b_offsets[a_columns[a]], b_offsets[a_columns[a] + 1]):
                    sums[b_columns[b]] += factor * f64(b_values[b])
            for entry in range(offsets[row], offsets[row + 1]):
                values[entry] = T(sums[columns[entry]])
                sums[columns[entry]] = 0
