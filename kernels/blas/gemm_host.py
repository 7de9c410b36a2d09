"""GEMM for the CPU: panels are packed into cache, and a small block of sums stays in registers."""

from navatala_gpu.lang import (
    Array,
    T,
    ceil_div,
    f32,
    f64,
    helper,
    i32,
    kernel,
    parallel,
    private,
    sizeof,
    unrolled,
)

from ..panels import (
    BLOCK_ROWS,
    DEPTH_BYTES,
    MICRO_COL_BYTES,
    MICRO_ROWS,
    multiply_panels,
    update_row,
)

BLOCK_COLS = 512


@helper
def pack(
    panel: Array[T],
    source: Array[T],
    lines: i32,
    line_step: i32,
    depth: i32,
    k_step: i32,
    width: int,
) -> None:
    """Lay `lines` rows or columns side by side, padded with zeros to `width`."""
    if lines == width and line_step == 1:
        for d in range(depth):
            for line in range(width):
                panel[d * width + line] = source[d * k_step + line]
    elif lines == width:
        for d in range(depth):
            for line in unrolled(width):
                panel[d * width + line] = source[d * k_step + line * line_step]
    else:
        for d in range(depth):
            for line in range(width):
                panel[d * width + line] = (
                    source[d * k_step + line * line_step] if line < lines else 0
                )


@kernel(on="host", T=(f32, f64))
def gemm_host(
    batches: i32,
    m: i32,
    n: i32,
    k: i32,
    alpha: T,
    a: Array[T],
    a_start: i32,
    a_batch_step: i32,
    a_row_step: i32,
    a_col_step: i32,
    b: Array[T],
    b_start: i32,
    b_batch_step: i32,
    b_row_step: i32,
    b_col_step: i32,
    beta: T,
    c: Array[T],
    c_start: i32,
    c_batch_step: i32,
    c_row_step: i32,
    c_col_step: i32,
) -> None:
    """c = alpha a b + beta c, for each matrix of a batch and any steps."""
    micro_cols = MICRO_COL_BYTES // sizeof(T)
    max_depth = DEPTH_BYTES // sizeof(T)
    down = ceil_div(m, BLOCK_ROWS)
    across = ceil_div(n, BLOCK_COLS)
    for block in parallel(batches * down * across, cost=batches * m * n * ceil_div(k + 1, 16)):
        batch = block // (down * across)
        first_row = block // across % down * BLOCK_ROWS
        first_col = block % across * BLOCK_COLS
        a_first = a_start + batch * a_batch_step
        b_first = b_start + batch * b_batch_step
        c_first = c_start + batch * c_batch_step
        rows = min(BLOCK_ROWS, m - first_row)
        a_panels = private(T, BLOCK_ROWS * max_depth)
        b_panel = private(T, max_depth * micro_cols)
        for first_k in range(0, max(k, 1), max_depth):
            depth = min(max_depth, k - first_k)
            kept = beta if first_k == 0 else 1
            for row in range(0, rows, MICRO_ROWS):
                a_at = a_first + (first_row + row) * a_row_step + first_k * a_col_step
                lines = min(MICRO_ROWS, rows - row)
                pack(
                    a_panels[row * depth :],
                    a[a_at:],
                    lines,
                    a_row_step,
                    depth,
                    a_col_step,
                    MICRO_ROWS,
                )
            for col in range(first_col, min(first_col + BLOCK_COLS, n), micro_cols):
                cols = min(micro_cols, n - col)
                b_at = b_first + first_k * b_row_step + col * b_col_step
                pack(b_panel, b[b_at:], cols, b_col_step, depth, b_row_step, micro_cols)
                for row in range(0, rows, MICRO_ROWS):
                    sums = private(T, MICRO_ROWS, micro_cols, fill=0)
                    multiply_panels(sums, a_panels[row * depth :], b_panel, depth)
                    for i in range(min(MICRO_ROWS, rows - row)):
                        c_at = c_first + (first_row + row + i) * c_row_step + col * c_col_step
                        if c_col_step == 1 and cols == micro_cols:
                            update_row(c[c_at:], 1, micro_cols, alpha, sums[i, 0:], kept)
                        else:
                            update_row(c[c_at:], c_col_step, cols, alpha, sums[i, 0:], kept)
