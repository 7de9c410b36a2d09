"""GEMM for GPUs: tiles of both operands pass through shared memory, and sums stay in registers.

Both operands are read as (outer, k) matrices: outer is the row of `a` or the column of `b`.
"""

from dataclasses import dataclass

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

from ..common import only, quotient


@dataclass(frozen=True)
class Tile:
    """What a group and a thread compute. Every figure is a power of two."""

    rows: int
    cols: int
    depth_bytes: int
    thread_rows: int
    thread_cols: int
    # For float32 and float64: how many groups should fit on a compute unit.
    resident: tuple[int, int]
    # For float32 and float64, each unaligned and aligned: TFLOP/s on an H100 that is kept busy,
    # from CUDA's and OpenCL's compilers and from Vulkan's. Zero leaves the instance out. The
    # float64 figures of the narrow tiles are estimates.
    speeds: tuple[int, int, int, int]
    shader_speeds: tuple[int, int, int, int]

    @property
    def threads_down(self) -> int:
        return self.rows // self.thread_rows

    @property
    def threads_across(self) -> int:
        return self.cols // self.thread_cols

    @property
    def threads(self) -> int:
        return self.threads_down * self.threads_across


TILES = {
    "square": Tile(128, 128, 32, 16, 8, (2, 1), (36, 41, 0, 0), (38, 46, 0, 0)),
    "oblong": Tile(64, 128, 64, 8, 8, (4, 2), (39, 45, 19, 20), (36, 38, 18, 17)),
    "small": Tile(64, 64, 64, 4, 8, (4, 4), (32, 35, 18, 0), (32, 36, 18, 0)),
    "tiny": Tile(32, 32, 64, 4, 4, (8, 8), (25, 26, 14, 0), (25, 26, 14, 0)),
    "tall": Tile(128, 16, 64, 4, 4, (4, 4), (21, 0, 12, 0), (20, 0, 12, 0)),
    "wide": Tile(16, 128, 64, 4, 4, (4, 4), (21, 0, 12, 0), (20, 0, 12, 0)),
}
EXPORTS = {
    "gemm_tiles": [[tile.rows, tile.cols] for tile in TILES.values()],
    # By the number of the backend. HIP and Metal have not been measured.
    "gemm_speeds": [
        [tile.shader_speeds if backend == "vulkan" else tile.speeds for tile in TILES.values()]
        for backend in ("cuda", "hip", "metal", "opencl", "vulkan")
    ],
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


@only(lambda choice: choice["tile"].speeds[2 * (choice["T"] == f64) + choice["aligned"]])
@kernel(
    on="device",
    T=(f32, f64),
    tile=TILES,
    a_along_k=(False, True),
    b_along_k=(False, True),
    aligned=(False, True),
)
def gemm_device(
    batches: i32,
    m: i32,
    n: i32,
    full_k: i32,
    last_k: i32,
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
    *,
    tile: Tile,
    a_along_k: bool,
    b_along_k: bool,
    aligned: bool,
) -> None:
    """c = alpha a b + beta c, for each matrix of a batch and any steps.

    The last product may have a k of its own, so that the batch can be the parts of one long k.
    `a_along_k` and `b_along_k` name the direction in which an operand is contiguous. `aligned`
    promises that each matrix is whole 16-byte vectors in that direction, and `c` along its rows.
    """
    vector = 16 // sizeof(T)
    width = vector if aligned else 1
    depth = tile.depth_bytes // sizeof(T)
    threads = tile.threads
    down = ceil_div(m, tile.rows)
    across = ceil_div(n, tile.cols)
    resident = tile.resident[sizeof(T) // 8]
    for group in groups(batches * down * across, size=threads, resident=resident):
        line = quotient(group, across)
        batch = quotient(line, down)
        first_row = (line - batch * down) * tile.rows
        first_col = (group - line * across) * tile.cols
        k = last_k if batch == batches - 1 else full_k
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
        a_at = a_start + batch * a_batch_step + first_k * a_col_step
        b_at = b_start + batch * b_batch_step + first_k * b_row_step
        for load in unrolled(len(a_offsets)):
            element = (local_id() + load * threads) * width
            if first_k + depth_of(element, tile.rows, a_along_k) >= 0:
                fetch(a_staged[load * width :], a, a_at + a_offsets[load], width)
        for load in unrolled(len(b_offsets)):
            element = (local_id() + load * threads) * width
            if first_k + depth_of(element, tile.cols, b_along_k) >= 0:
                fetch(b_staged[load * width :], b, b_at + b_offsets[load], width)

        # 32 neighbouring threads cover a near-square patch, which needs the fewest shared reads.
        patch = local_id() // 32
        patch_cols = min(tile.threads_across, 8)
        patches_across = tile.threads_across // patch_cols
        my_row = (patch // patches_across * 32 + local_id() % 32) // patch_cols * vector
        my_col = (patch % patches_across * patch_cols + local_id() % patch_cols) * vector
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
                    at = c_start + batch * c_batch_step + row * c_row_step + col * c_col_step
                    update(c[at:], alpha, sums[i, own:], beta, width)


@helper
def update(target: Array[T], alpha: T, sums: Array[T], beta: T, width: int) -> None:
    values = private(T, width, fill=0)
    if beta != 0:
        fetch(values, target, 0, width)
    for lane in unrolled(width):
        values[lane] = alpha * sums[lane] + beta * values[lane]
    fetch(target, values, 0, width)
