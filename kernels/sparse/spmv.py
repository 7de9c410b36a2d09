"""y = alpha A x + beta y, for a CSR matrix with checked indices. Rows may be unsorted."""

from navatala_gpu.lang import (
    Array,
    Index,
    T,
    barrier,
    ceil_div,
    f32,
    f64,
    groups,
    i32,
    i64,
    kernel,
    local_id,
    parallel,
    shared,
    sizeof,
)

from ..common import blend
from ..segments import (
    GROUP,
    STAGING_RESIDENT,
    SUM,
    TILE,
    first_entry,
    fold_tile,
    join_parts,
    stage_products,
)

STAGED_PER_THREAD = 8
BALANCED_RESIDENT = {4: 12, 8: 10}
# A row is summed in runs of at most this length, so that a long one loses little to rounding.
RUN = 1024


@kernel(on="host", T=(f32, f64), Index=(i32, i64), strided=(False, True))
def spmv_rows(
    alpha: T,
    offsets: Array[Index],
    columns: Array[Index],
    values: Array[T],
    x: Array[T],
    x_start: i32,
    x_step: i32,
    beta: T,
    y: Array[T],
    y_start: i32,
    y_step: i32,
    *,
    strided: bool,
) -> None:
    """One thread sums a row. Unless `strided`, x is contiguous."""
    step = x_step if strided else 1
    factors = x[x_start if strided else 0 :]
    for row in parallel(len(offsets) - 1, cost=2 * (len(offsets) + len(values))):
        entry = i64(offsets[row])
        end = i64(offsets[row + 1])
        total = T(0)
        while entry < end:
            run_end = min(entry + RUN, end)
            even = T(0)
            odd = T(0)
            while entry + 1 < run_end:
                even += values[entry] * factors[i32(columns[entry]) * step]
                odd += values[entry + 1] * factors[i32(columns[entry + 1]) * step]
                entry += 2
            if entry < run_end:
                even += values[entry] * factors[i32(columns[entry]) * step]
                entry += 1
            total += even + odd
        blend(y, y_start + row * y_step, alpha * total, beta)


@kernel(on="device", T=(f32, f64), Index=(i32, i64))
def spmv_staged(
    alpha: T,
    offsets: Array[Index],
    columns: Array[Index],
    values: Array[T],
    x: Array[T],
    x_start: i32,
    x_step: i32,
    beta: T,
    y: Array[T],
    y_start: i32,
    y_step: i32,
) -> None:
    """For short rows: a group streams its rows' products into shared memory, then sums by row."""
    capacity = GROUP * STAGED_PER_THREAD
    rows = len(offsets) - 1
    for group in groups(ceil_div(rows, GROUP), size=GROUP, resident=STAGING_RESIDENT[sizeof(T)]):
        products = shared(T, capacity)
        row = group * GROUP + local_id()
        row_begin = i32(offsets[min(row, rows)])
        row_end = i32(offsets[min(row + 1, rows)])
        end = i32(offsets[min((group + 1) * GROUP, rows)])
        total = T(0)
        for first in range(i32(offsets[group * GROUP]), end, capacity):
            stage_products(products, first, end, columns, values, x[x_start:], x_step, False)
            barrier()
            for slot in range(max(row_begin - first, 0), min(row_end - first, capacity)):
                total += products[slot]
            barrier()
        if row < rows:
            blend(y, y_start + row * y_step, alpha * total, beta)


@kernel(on="device", T=(f32, f64), Index=(i32, i64))
def spmv_tiles(
    alpha: T,
    offsets: Array[Index],
    columns: Array[Index],
    values: Array[T],
    x: Array[T],
    x_start: i32,
    x_step: i32,
    beta: T,
    y: Array[T],
    y_start: i32,
    y_step: i32,
    first_rows: Array[i32],
    parts: Array[T],
) -> None:
    """For any rows: each group has as many entries and row ends. spmv_parts must follow."""
    nnz = len(values)
    for tile in groups(len(first_rows) - 1, size=GROUP, resident=BALANCED_RESIDENT[sizeof(T)]):
        products = shared(T, TILE)
        begin = first_entry(tile, first_rows, nnz)
        end = max(first_entry(tile + 1, first_rows, nnz), 1)
        stage_products(products, begin, end, columns, values, x[x_start:], x_step, False)
        out = y[y_start:]
        fold_tile(tile, products, nnz, offsets, first_rows, SUM, 0, alpha, beta, out, y_step, parts)


@kernel(on="device", T=(f32, f64), Index=(i32, i64))
def spmv_parts(
    alpha: T,
    offsets: Array[Index],
    first_rows: Array[i32],
    parts: Array[T],
    beta: T,
    y: Array[T],
    y_start: i32,
    y_step: i32,
) -> None:
    """Finishes the rows that cross tiles."""
    for group in groups(ceil_div(len(first_rows) - 1, GROUP), size=GROUP):
        join_parts(group, offsets, first_rows, parts, SUM, 0, alpha, beta, y[y_start:], y_step)
