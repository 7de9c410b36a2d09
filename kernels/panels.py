"""A CPU thread's product of two packed panels, whose small block of sums stays in registers."""

from navatala_gpu.lang import Array, T, helper, i32, sizeof, unrolled

# Four rows of two 32-byte vectors: the most that GCC keeps in AVX2's sixteen registers.
MICRO_ROWS = 4
MICRO_COL_BYTES = 64
BLOCK_ROWS = 36 * MICRO_ROWS
DEPTH_BYTES = 1024


@helper
def multiply_panels(sums: Array[T], a_panel: Array[T], b_panel: Array[T], depth: i32) -> None:
    """Each panel has its lines side by side."""
    micro_cols = MICRO_COL_BYTES // sizeof(T)
    for d in range(depth):
        for i in unrolled(MICRO_ROWS):
            for j in range(micro_cols):
                sums[i, j] += a_panel[d * MICRO_ROWS + i] * b_panel[d * micro_cols + j]


@helper
def update_row(row: Array[T], step: i32, count: i32, alpha: T, sums: Array[T], beta: T) -> None:
    if beta == 0:
        for j in range(count):
            row[j * step] = alpha * sums[j]
    else:
        for j in range(count):
            row[j * step] = alpha * sums[j] + beta * row[j * step]
