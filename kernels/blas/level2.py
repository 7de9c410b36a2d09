"""Products of a matrix and a vector, and of two vectors.

A gemv sums each row in `parts` of `depth` columns. If there are several, it writes them as the
columns of a column-major matrix, followed by a one, and a second gemv multiplies those two.
`along_rows` says in which direction the matrix is the more nearly contiguous.
"""

from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    ceil_div,
    f32,
    f64,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    sizeof,
    unrolled,
)

from ..common import blend, quotient

GROUP = 256
# What a thread loads at a time.
ROWS = 2
COLS = 4
HOST_LANES = 32
HOST_ROWS = 2048
EXPORTS = {
    "gemv_group": GROUP,
    "gemv_rows": ROWS,
    "gemv_cols": COLS,
    "host_gemv_rows": HOST_ROWS,
    "host_gemv_lanes": HOST_LANES,
}


@kernel(on="device", T=(f32, f64), along_rows=(False, True))
def gemv_device(
    m: i32,
    n: i32,
    blocks: i32,
    parts: i32,
    depth: i32,
    alpha: T,
    a: Array[T],
    a_start: i32,
    row_step: i32,
    col_step: i32,
    x: Array[T],
    x_start: i32,
    x_step: i32,
    beta: T,
    y: Array[T],
    y_start: i32,
    y_step: i32,
    lanes: i32,
    *,
    along_rows: bool,
) -> None:
    """y = alpha a x + beta y. A team of `lanes` threads, a power of two, shares a few rows."""
    for group in groups(blocks * parts, size=GROUP, resident=32 // sizeof(T)):
        # Neighbouring threads read neighbours in a, and neighbouring groups the same part of x.
        teams = quotient(GROUP, lanes)
        lane = local_id() & (lanes - 1) if along_rows else quotient(local_id(), teams)
        team = quotient(local_id(), lanes) if along_rows else local_id() & (teams - 1)
        part = quotient(group, blocks)
        block = group - part * blocks
        first_row = block * teams * ROWS + team
        starts = private(i32, ROWS)
        for r in unrolled(ROWS):
            starts[r] = a_start + min(first_row + r * teams, m - 1) * row_step

        sums = private(T, ROWS, fill=0)
        end = part * depth + min(depth, n - part * depth)
        first_col = part * depth + lane
        while first_col < end:
            factors = private(T, COLS)
            loaded = private(T, COLS, ROWS)
            for c in unrolled(COLS):
                col = min(first_col + c * lanes, end - 1)
                factors[c] = x[x_start + col * x_step]
                for r in unrolled(ROWS):
                    loaded[c, r] = a[starts[r] + col * col_step]
            for c in unrolled(COLS):
                for r in unrolled(ROWS):
                    total = sums[r] + loaded[c, r] * factors[c]
                    sums[r] = total if first_col + c * lanes < end else sums[r]
            first_col += COLS * lanes

        exchange = shared(T, ROWS, GROUP)
        half = lanes // 2
        while half > 0:
            if half <= lane < 2 * half:
                for r in unrolled(ROWS):
                    exchange[r, local_id()] = sums[r]
            barrier()
            if lane < half:
                for r in unrolled(ROWS):
                    sums[r] += exchange[r, local_id() + (half if along_rows else half * teams)]
            half //= 2
        for r in unrolled(ROWS):
            row = first_row + r * teams
            if lane == 0 and row < m:
                blend(y, y_start + part * m + row * y_step, alpha * sums[r], beta)
        if parts > 1 and group == 0 and local_id() == 0:
            y[parts * m] = 1


@helper
def sum_products(n: i32, a: Array[T], a_step: int, x: Array[T], x_step: int) -> T:
    total = T(0)
    whole = n // HOST_LANES * HOST_LANES
    if whole > 0:
        lanes = private(T, HOST_LANES, fill=0)
        for first in range(0, whole, HOST_LANES):
            for lane in range(HOST_LANES):
                lanes[lane] += a[(first + lane) * a_step] * x[(first + lane) * x_step]
        for half in (16, 8, 4, 2, 1):
            for lane in range(half):
                lanes[lane] += lanes[lane + half]
        total = lanes[0]
    for i in range(whole, n):
        total += a[i * a_step] * x[i * x_step]
    return total


@helper
def add_columns(
    sums: Array[T], rows: i32, a: Array[T], row_step: int, col_step: i32, x: Array[T], x_step: i32,
    cols: int,
) -> None:  # fmt: skip
    for row in range(rows):
        total = T(0)
        for c in unrolled(cols):
            total += a[row * row_step + c * col_step] * x[c * x_step]
        sums[row] += total


@kernel(on="host", T=(f32, f64), along_rows=(False, True))
def gemv_host(
    m: i32,
    n: i32,
    blocks: i32,
    parts: i32,
    depth: i32,
    alpha: T,
    a: Array[T],
    a_start: i32,
    row_step: i32,
    col_step: i32,
    x: Array[T],
    x_start: i32,
    x_step: i32,
    beta: T,
    y: Array[T],
    y_start: i32,
    y_step: i32,
    *,
    along_rows: bool,
) -> None:
    """y = alpha a x + beta y. A block is one row if `along_rows`, and otherwise HOST_ROWS."""
    for piece in parallel(blocks * parts, cost=m * n):
        block = quotient(piece, parts) if parts > 1 else piece
        part = piece - block * parts
        first_row = block if along_rows else block * HOST_ROWS
        cols = min(depth, n - part * depth)
        corner = a[a_start + first_row * row_step + part * depth * col_step :]
        factors = x[x_start + part * depth * x_step :]
        out = y[y_start + part * m + first_row * y_step :]
        if along_rows:
            if col_step == 1 and x_step == 1:
                total = sum_products(cols, corner, 1, factors, 1)
            else:
                total = sum_products(cols, corner, col_step, factors, x_step)
            blend(out, 0, alpha * total, beta)
        else:
            rows = min(HOST_ROWS, m - first_row)
            sums = private(T, HOST_ROWS)
            for row in range(rows):
                sums[row] = 0
            whole = cols // COLS * COLS if row_step == 1 else 0
            for col in range(0, whole, COLS):
                left = corner[col * col_step :]
                add_columns(sums, rows, left, 1, col_step, factors[col * x_step :], x_step, COLS)
            for col in range(whole, cols):
                rest = corner[col * col_step :]
                add_columns(sums, rows, rest, row_step, 0, factors[col * x_step :], 0, 1)
            for row in range(rows):
                blend(out, row * y_step, alpha * sums[row], beta)
        if parts > 1 and piece == 0:
            y[parts * m] = 1


@kernel(T=(f32, f64), by_runs=(False, True))
def ger(
    m: i32,
    n: i32,
    alpha: T,
    x: Array[T],
    x_start: i32,
    x_step: i32,
    y: Array[T],
    y_start: i32,
    y_step: i32,
    beta: T,
    a: Array[T],
    a_start: i32,
    row_step: i32,
    col_step: i32,
    *,
    by_runs: bool,
) -> None:
    """a = alpha x y' + beta a. A CPU thread takes a run of a row at a time."""
    run = 4096 if by_runs else 1
    for piece in parallel(m * ceil_div(n, run), cost=m * n):
        row = quotient(piece, ceil_div(n, run))
        first = (piece - row * ceil_div(n, run)) * run
        factor = alpha * x[x_start + row * x_step]
        for col in range(first, min(first + run, n) if by_runs else first + 1):
            at = a_start + row * row_step + col * col_step
            blend(a, at, factor * y[y_start + col * y_step], beta)
