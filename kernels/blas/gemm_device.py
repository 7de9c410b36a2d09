"""GEMM for GPUs: tiles of both operands pass through shared memory, and sums stay in registers."""

from dataclasses import dataclass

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
    private,
    shared,
    sizeof,
    unrolled,
)

from ..common import only, quotient
from ..tiles import (
    Tile,
    accumulate,
    deposit,
    depth_of,
    fetch,
    line_of,
    outer_of,
    place_across,
    place_down,
    update,
)


@dataclass(frozen=True)
class GemmTile(Tile):
    # For float32 and float64, each unaligned and aligned: TFLOP/s on an H100 that is kept busy,
    # from CUDA's and OpenCL's compilers and from Vulkan's. Zero leaves the instance out. The
    # float64 figures of the narrow tiles are estimates.
    speeds: tuple[int, int, int, int]
    shader_speeds: tuple[int, int, int, int]


TILES = {
    "square": GemmTile(128, 128, 32, 16, 8, (2, 1), (36, 41, 0, 0), (38, 46, 0, 0)),
    "oblong": GemmTile(64, 128, 64, 8, 8, (4, 2), (39, 45, 19, 20), (36, 38, 18, 17)),
    "small": GemmTile(64, 64, 64, 4, 8, (4, 4), (32, 35, 18, 0), (32, 36, 18, 0)),
    "tiny": GemmTile(32, 32, 64, 4, 4, (8, 8), (25, 26, 14, 0), (25, 26, 14, 0)),
    "tall": GemmTile(128, 16, 64, 4, 4, (4, 4), (21, 0, 12, 0), (20, 0, 12, 0)),
    "wide": GemmTile(16, 128, 64, 4, 4, (4, 4), (21, 0, 12, 0), (20, 0, 12, 0)),
}
EXPORTS = {
    "gemm_tiles": [[tile.rows, tile.cols] for tile in TILES.values()],
    # By the number of the backend. HIP and Metal have not been measured.
    "gemm_speeds": [
        [tile.shader_speeds if backend == "vulkan" else tile.speeds for tile in TILES.values()]
        for backend in ("cuda", "hip", "metal", "opencl", "vulkan")
    ],
}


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

        # NVIDIA's compiler makes a kernel a tenth slower if these are scaled where they are used.
        my_row = place_down(tile) * vector
        my_col = place_across(tile) * vector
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
            accumulate(sums, a_tiles[side, 0, 0:], b_tiles[side, 0, 0:], my_row, my_col, tile)

        for i in unrolled(tile.thread_rows):
            row = first_row + my_row + line_of(i, 0, tile.threads_down)
            for piece in unrolled(tile.thread_cols // width):
                own = piece * width
                col = first_col + my_col + line_of(own, 0, tile.threads_across)
                if row < m and col < n:
                    at = c_start + batch * c_batch_step + row * c_row_step + col * c_col_step
                    update(c[at:], alpha, sums[i, own:], beta, width)
