"""GEMM for GPUs: tiles of both operands pass through shared memory, and sums stay in registers.

Both operands are read as (outer, k) matrices: outer is the row of `a` or the column of `b`.
"""

from dataclasses import dataclass, replace

from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    ceil_div,
    copy_aligned,
    f32,
    f64,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    private,
    shared,
    sizeof,
    unrolled,
)


@dataclass(frozen=True)
class Tile:
    """What a group and a thread compute. Every figure is a power of two."""

    rows: int
    cols: int
    depth_bytes: int
    thread_rows: int
    thread_cols: int
    resident: int

    @property
    def threads_down(self) -> int:
        return self.rows // self.thread_rows

    @property
    def threads_across(self) -> int:
        return self.cols // self.thread_cols

    @property
    def threads(self) -> int:
        return self.threads_down * self.threads_across


@dataclass(frozen=True)
class Tiles:
    aligned_single: Tile
    single: Tile
    double: Tile


# The large tiles are the best compromise that was measured on an H100 between CUDA and OpenCL.
SMALL = Tile(rows=64, cols=64, depth_bytes=64, thread_rows=4, thread_cols=4, resident=2)
OBLONG = Tile(rows=64, cols=128, depth_bytes=64, thread_rows=8, thread_cols=8, resident=4)
SQUARE = replace(OBLONG, rows=128, resident=2)
TILES = {
    "large": Tiles(aligned_single=SQUARE, single=OBLONG, double=replace(OBLONG, resident=2)),
    "small": Tiles(aligned_single=SMALL, single=SMALL, double=SMALL),
}
# Threads that read along k take this many elements of a row. With rows of the shared tile padded
# by one vector, their transposing stores then fall in different banks.
RUN = 8


@helper
def outer_of(element: i32, extent: int, along_k: bool) -> i32:
    """Where in a tile the n-th element that is loaded lies."""
    return element // RUN % extent if along_k else element % extent


@helper
def depth_of(element: i32, extent: int, along_k: bool) -> i32:
    return element % RUN + element // (RUN * extent) * RUN if along_k else element // extent


@helper
def locate(
    offsets: Array[i32],
    first: i32,
    limit: i32,
    outer_step: i32,
    k_step: i32,
    extent: int,
    along_k: bool,
    width: int,
    threads: int,
) -> None:
    """Find this thread's loads. Those past the edge repeat the last line, and feed unused sums."""
    mine = local_id() * width
    for load in unrolled(len(offsets)):
        skipped = load * threads * width
        outer = first + outer_of(mine, extent, along_k) + outer_of(skipped, extent, along_k)
        depth = depth_of(mine, extent, along_k) + depth_of(skipped, extent, along_k)
        offsets[load] = min(outer, limit - (1 if along_k else width)) * outer_step + depth * k_step


@helper
def fetch(staged: Array[T], source: Array[T], index: i32, width: int) -> None:
    if width == 1:
        staged[0] = source[index]
    else:
        copy_aligned(staged, source[index:], width)


@helper
def deposit(
    tile: Array[T], staged: Array[T], extent: int, along_k: bool, width: int, threads: int
) -> None:
    pitch = extent + 16 // sizeof(T)
    mine = local_id() * width
    start = depth_of(mine, extent, along_k) * pitch + outer_of(mine, extent, along_k)
    for load in unrolled(len(staged) // width):
        skipped = load * threads * width
        at = start + depth_of(skipped, extent, along_k) * pitch + outer_of(skipped, extent, along_k)
        if along_k or width == 1:
            for lane in unrolled(width):
                tile[at + lane * pitch] = staged[load * width + lane]
        else:
            copy_aligned(tile[at:], staged[load * width :], width)


@kernel(
    on="device",
    T=(f32, f64),
    tiles=TILES,
    a_along_k=(False, True),
    b_along_k=(False, True),
    aligned=(False, True),
)
def gemm_device(
    m: i32,
    n: i32,
    k: i32,
    alpha: T,
    a: Array[T],
    a_start: i32,
    a_row_step: i32,
    a_col_step: i32,
    b: Array[T],
    b_start: i32,
    b_row_step: i32,
    b_col_step: i32,
    beta: T,
    c: Array[T],
    c_start: i32,
    c_row_step: i32,
    c_col_step: i32,
    *,
    tiles: Tiles,
    a_along_k: bool,
    b_along_k: bool,
    aligned: bool,
) -> None:
    """c = alpha a b + beta c, for any steps.

    `a_along_k` and `b_along_k` name the direction in which an operand is contiguous. `aligned`
    promises that each matrix is whole 16-byte vectors in that direction, and `c` along its rows.
    """
    tile = tiles.double if sizeof(T) == 8 else tiles.aligned_single if aligned else tiles.single
    vector = 16 // sizeof(T)
    width = vector if aligned else 1
    depth = tile.depth_bytes // sizeof(T)
    threads = tile.threads
    for group in groups(
        ceil_div(m, tile.rows) * ceil_div(n, tile.cols), size=threads, resident=tile.resident
    ):
        first_row = group // ceil_div(n, tile.cols) * tile.rows
        first_col = group % ceil_div(n, tile.cols) * tile.cols
        a_tiles = shared(T, 2, depth, tile.rows + vector)
        b_tiles = shared(T, 2, depth, tile.cols + vector)
        a_staged = private(T, tile.rows * depth // threads, fill=0)
        b_staged = private(T, tile.cols * depth // threads, fill=0)
        a_offsets = private(i32, len(a_staged) // width)
        b_offsets = private(i32, len(b_staged) // width)
        locate(
            a_offsets, first_row, m, a_row_step, a_col_step, tile.rows, a_along_k, width, threads
        )
        locate(
            b_offsets, first_col, n, b_col_step, b_row_step, tile.cols, b_along_k, width, threads
        )

        # The ragged part of k comes first, so that the main loop checks no bounds.
        steps = max(ceil_div(k, depth), 1)
        first_k = k - steps * depth
        a_at = a_start + first_k * a_col_step
        b_at = b_start + first_k * b_row_step
        for load in unrolled(len(a_offsets)):
            element = (local_id() + load * threads) * width
            if first_k + depth_of(element, tile.rows, a_along_k) >= 0:
                fetch(a_staged[load * width :], a, a_at + a_offsets[load], width)
        for load in unrolled(len(b_offsets)):
            element = (local_id() + load * threads) * width
            if first_k + depth_of(element, tile.cols, b_along_k) >= 0:
                fetch(b_staged[load * width :], b, b_at + b_offsets[load], width)

        # 32 neighbouring threads cover a 4 x 8 patch, which needs the fewest shared reads.
        patch = local_id() // 32
        patches_across = tile.threads_across // 8
        my_row = (patch // patches_across * 4 + local_id() // 8 % 4) * vector
        my_col = (patch % patches_across * 8 + local_id() % 8) * vector
        sums = private(T, tile.thread_rows, tile.thread_cols, fill=0)
        for step in range(steps):
            side = step % 2
            deposit(a_tiles[side, 0, 0:], a_staged, tile.rows, a_along_k, width, threads)
            deposit(b_tiles[side, 0, 0:], b_staged, tile.cols, b_along_k, width, threads)
            barrier()
            if step + 1 < steps:
                a_at += depth * a_col_step
                b_at += depth * b_row_step
                for load in unrolled(len(a_offsets)):
                    fetch(a_staged[load * width :], a, a_at + a_offsets[load], width)
                for load in unrolled(len(b_offsets)):
                    fetch(b_staged[load * width :], b, b_at + b_offsets[load], width)
            for d in unrolled(depth):
                a_part = private(T, tile.thread_rows)
                b_part = private(T, tile.thread_cols)
                for v in unrolled(tile.thread_rows // vector):
                    row = my_row + v * vector * tile.threads_down
                    copy_aligned(a_part[v * vector :], a_tiles[side, d, row:], vector)
                for v in unrolled(tile.thread_cols // vector):
                    col = my_col + v * vector * tile.threads_across
                    copy_aligned(b_part[v * vector :], b_tiles[side, d, col:], vector)
                for i in unrolled(tile.thread_rows):
                    for j in unrolled(tile.thread_cols):
                        sums[i, j] += a_part[i] * b_part[j]

        for i in unrolled(tile.thread_rows):
            row = first_row + my_row + i // vector * vector * tile.threads_down + i % vector
            for piece in unrolled(tile.thread_cols // width):
                own = piece * width
                col = (
                    first_col + my_col + own // vector * vector * tile.threads_across + own % vector
                )
                if row < m and col < n:
                    at = c_start + row * c_row_step + col * c_col_step
                    update(c[at:], alpha, sums[i, own:], beta, width)


@helper
def update(target: Array[T], alpha: T, sums: Array[T], beta: T, width: int) -> None:
    values = private(T, width, fill=0)
    if beta != 0:
        fetch(values, target, 0, width)
    for lane in unrolled(width):
        values[lane] = alpha * sums[lane] + beta * values[lane]
    fetch(target, values, 0, width)
