"""y = A x for a CSR matrix whose indices have been checked. Rows need not be sorted.

Where `strided` is false the starts and steps are ignored.
"""

from navatala_gpu.lang import (
    Array,
    Index,
    T,
    barrier,
    ceil_div,
    f32,
    f64,
    group_sum,
    groups,
    helper,
    i32,
    i64,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    sizeof,
    unrolled,
)

GROUP = 128
STAGED_PER_THREAD = 8
# By the size of a value. Fewer groups than could fit, or NVIDIA's compiler saves registers by
# issuing loads one by one.
RESIDENT = {4: 12, 8: 8}
SEGMENT = 32
# A row is summed in runs of at most this length, so that a long one loses little to rounding.
RUN = 1024
# A group with more entries than this has very long rows, and all of its threads share each one.
CROWDED = 32768
LOADS_IN_FLIGHT = 8


@helper
def position(index: i32, start: i32, step: i32, strided: bool) -> i32:
    return start + index * step if strided else index


@kernel(on="host", T=(f32, f64), Index=(i32, i64), strided=(False, True))
def spmv_rows(
    rows: i32,
    offsets: Array[Index],
    columns: Array[Index],
    values: Array[T],
    x: Array[T],
    x_start: i32,
    x_step: i32,
    y: Array[T],
    y_start: i32,
    y_step: i32,
    *,
    strided: bool,
) -> None:
    """One thread sums a row."""
    for row in parallel(rows, cost=2 * (rows + len(values))):
        entry = i64(offsets[row])
        end = i64(offsets[row + 1])
        total = T(0)
        while entry < end:
            run_end = min(entry + RUN, end)
            even = T(0)
            odd = T(0)
            while entry + 1 < run_end:
                even += values[entry] * x[position(i32(columns[entry]), x_start, x_step, strided)]
                odd += (
                    values[entry + 1]
                    * x[position(i32(columns[entry + 1]), x_start, x_step, strided)]
                )
                entry += 2
            if entry < run_end:
                even += values[entry] * x[position(i32(columns[entry]), x_start, x_step, strided)]
                entry += 1
            total += even + odd
        y[position(row, y_start, y_step, strided)] = total


@helper
def sum_row_together(
    bounds: Array[Index],
    columns: Array[Index],
    values: Array[T],
    x: Array[T],
    x_start: i32,
    x_step: i32,
    strided: bool,
) -> T:
    stride = GROUP * LOADS_IN_FLIGHT
    end = i32(bounds[1])
    part = T(0)
    for first in range(i32(bounds[0]), end, CROWDED):
        run = T(0)
        for start in range(first + local_id(), min(first + CROWDED, end), stride):
            for j in unrolled(LOADS_IN_FLIGHT):
                entry = min(start + j * GROUP, end - 1)
                product = values[entry] * x[position(i32(columns[entry]), x_start, x_step, strided)]
                run += product if start + j * GROUP < end else 0
        part += run
    return group_sum(part)


@kernel(on="device", T=(f32, f64), Index=(i32, i64), strided=(False, True))
def spmv_staged(
    rows: i32,
    offsets: Array[Index],
    columns: Array[Index],
    values: Array[T],
    x: Array[T],
    x_start: i32,
    x_step: i32,
    y: Array[T],
    y_start: i32,
    y_step: i32,
    *,
    strided: bool,
) -> None:
    """For short rows: a group streams its rows' products into shared memory, then sums by row."""
    capacity = GROUP * STAGED_PER_THREAD
    for group in groups(ceil_div(rows, GROUP), size=GROUP, resident=RESIDENT[sizeof(T)]):
        products = shared(T, capacity)
        row = group * GROUP + local_id()
        row_begin = i32(offsets[min(row, rows)])
        row_end = i32(offsets[min(row + 1, rows)])
        end = i32(offsets[min((group + 1) * GROUP, rows)])
        begin = i32(offsets[group * GROUP])
        total = T(0)
        if end - begin > CROWDED:
            for shared_row in range(group * GROUP, min((group + 1) * GROUP, rows)):
                bounds = offsets[shared_row:]
                row_sum = sum_row_together(bounds, columns, values, x, x_start, x_step, strided)
                total = row_sum if shared_row == row else total
            begin = end
        for first in range(begin, end, capacity):
            # Loads past the end repeat the last entry: without branches all are in flight at once.
            column = private(i32, STAGED_PER_THREAD)
            value = private(T, STAGED_PER_THREAD)
            for j in unrolled(STAGED_PER_THREAD):
                entry = min(first + j * GROUP + local_id(), end - 1)
                column[j] = i32(columns[entry])
                value[j] = values[entry]
            for j in unrolled(STAGED_PER_THREAD):
                factor = x[position(column[j], x_start, x_step, strided)]
                products[j * GROUP + local_id()] = value[j] * factor
            barrier()
            part = T(0)
            for slot in range(max(row_begin - first, 0), min(row_end - first, capacity)):
                part += products[slot]
            total += part
            barrier()
        if row < rows:
            y[position(row, y_start, y_step, strided)] = total


@kernel(on="device", T=(f32, f64), Index=(i32, i64), strided=(False, True))
def spmv_segments(
    rows: i32,
    offsets: Array[Index],
    columns: Array[Index],
    values: Array[T],
    x: Array[T],
    x_start: i32,
    x_step: i32,
    y: Array[T],
    y_start: i32,
    y_step: i32,
    *,
    strided: bool,
) -> None:
    """For long rows: a segment of threads shares each row."""
    rows_per_group = GROUP // SEGMENT
    for group in groups(ceil_div(rows, rows_per_group), size=GROUP):
        row = group * rows_per_group + local_id() // SEGMENT
        lane = local_id() % SEGMENT
        part = T(0)
        first_row = group * rows_per_group
        last_row = min(first_row + rows_per_group, rows)
        if i32(offsets[last_row] - offsets[first_row]) > CROWDED:
            for shared_row in range(first_row, last_row):
                bounds = offsets[shared_row:]
                row_sum = sum_row_together(bounds, columns, values, x, x_start, x_step, strided)
                part = row_sum if shared_row == row and lane == 0 else part
        elif row < rows:
            end = i32(offsets[row + 1])
            for first in range(i32(offsets[row]) + lane, end, SEGMENT * RUN):
                run = T(0)
                for entry in range(first, min(first + SEGMENT * RUN, end), SEGMENT):
                    run += (
                        values[entry] * x[position(i32(columns[entry]), x_start, x_step, strided)]
                    )
                part += run
        total = group_sum(part, SEGMENT)
        if row < rows and lane == 0:
            y[position(row, y_start, y_step, strided)] = total
