"""What GEMM in parts, syrk and trsm need beside the product itself."""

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
    private,
    shared,
    unrolled,
)

from ..common import blend, quotient

# The most rows of a triangle that is solved by substitution.
BLOCK = 32
GROUP = 64
HOST_COLS = 64
PARTS_IN_FLIGHT = 8
EXPORTS = {"trsm_block": BLOCK}
# As ops/blas.hpp numbers them.
BOTH, LOWER, UPPER = range(3)


@kernel(on="device", T=(f32, f64))
def sum_parts(
    m: i32,
    n: i32,
    count: i32,
    parts: Array[T],
    beta: T,
    c: Array[T],
    c_start: i32,
    row_step: i32,
    col_step: i32,
) -> None:
    """c = the sum of `count` matrices + beta c."""
    for group in groups(ceil_div(m * n, 128), size=128):
        i = group * 128 + local_id()
        if i < m * n:
            total = T(0)
            for first in range(0, count, PARTS_IN_FLIGHT):
                for j in unrolled(PARTS_IN_FLIGHT):
                    part = parts[min(first + j, count - 1) * m * n + i]
                    total += part if first + j < count else 0
            row = quotient(i, n)
            blend(c, c_start + row * row_step + (i - row * n) * col_step, total, beta)


@kernel(T=(f32, f64))
def update_symmetric(
    n: i32,
    triangle: i32,
    lower: Array[T],
    beta: T,
    c: Array[T],
    c_start: i32,
    row_step: i32,
    col_step: i32,
) -> None:
    """A triangle of c, or both, = the symmetric matrix of which `lower` holds half + beta c."""
    for i in parallel(n * n):
        row = quotient(i, n)
        col = i - row * n
        if triangle == BOTH or (col <= row if triangle == LOWER else col >= row):
            value = lower[max(row, col) * n + min(row, col)]
            blend(c, c_start + row * row_step + col * col_step, value, beta)


@kernel(on="device", T=(f32, f64))
def substitute_device(
    m: i32,
    n: i32,
    is_unit: i32,
    a: Array[T],
    a_start: i32,
    a_row_step: i32,
    a_col_step: i32,
    x: Array[T],
    x_start: i32,
    x_row_step: i32,
    x_col_step: i32,
) -> None:
    """Solves with a small lower triangle in place, a column of x to a thread."""
    for group in groups(ceil_div(n, GROUP), size=GROUP):
        triangle = shared(T, BLOCK, BLOCK)
        for load in unrolled(BLOCK * BLOCK // GROUP):
            row = (load * GROUP + local_id()) // BLOCK
            col = local_id() % BLOCK
            is_given = row < m and col <= row - is_unit
            at = a_start + min(row, m - 1) * a_row_step + min(col, m - 1) * a_col_step
            triangle[row, col] = a[at] if is_given else 1
        barrier()
        if group * GROUP + local_id() < n:
            column = x[x_start + (group * GROUP + local_id()) * x_col_step :]
            values = private(T, BLOCK)
            for i in unrolled(BLOCK):
                values[i] = column[min(i, m - 1) * x_row_step]
            for j in unrolled(BLOCK):
                values[j] /= triangle[j, j]
                for i in unrolled(BLOCK):
                    if i > j:
                        values[i] -= triangle[i, j] * values[j]
            for i in unrolled(BLOCK):
                if i < m:
                    column[i * x_row_step] = values[i]


@kernel(on="host", T=(f32, f64))
def substitute_host(
    m: i32,
    n: i32,
    is_unit: i32,
    a: Array[T],
    a_start: i32,
    a_row_step: i32,
    a_col_step: i32,
    x: Array[T],
    x_start: i32,
    x_row_step: i32,
    x_col_step: i32,
) -> None:
    """Solves with a small lower triangle in place, a strip of x to a thread."""
    for strip in parallel(ceil_div(n, HOST_COLS), cost=m * m * n // 16):
        solved = private(T, BLOCK, HOST_COLS)
        cols = min(HOST_COLS, n - strip * HOST_COLS)
        for i in range(m):
            factors = a[a_start + i * a_row_step :]
            row = x[x_start + i * x_row_step + strip * HOST_COLS * x_col_step :]
            rest = private(T, HOST_COLS)
            for col in range(cols):
                rest[col] = row[col * x_col_step]
            for j in range(i):
                for col in range(cols):
                    rest[col] -= factors[j * a_col_step] * solved[j, col]
            pivot = T(1) if is_unit != 0 else factors[i * a_col_step]
            for col in range(cols):
                solved[i, col] = rest[col] / pivot
            for col in range(cols):
                row[col * x_col_step] = solved[i, col]
