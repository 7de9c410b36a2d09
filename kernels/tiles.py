"""A group's product of two tiles in shared memory, whose sums stay in registers.

Both operands are (outer, k) matrices: outer is the row of the left one or the column of the right.
A shared tile has a line for each k, which is padded by one 16-byte vector.
"""

from dataclasses import dataclass

from navatala_gpu.lang import (
    Array,
    T,
    copy_aligned,
    helper,
    i32,
    local_id,
    private,
    sizeof,
    unrolled,
)

# Threads that read along k take this many elements of a row. With the padding, their transposing
# stores then fall in different banks.
RUN = 8


@dataclass(frozen=True)
class Tile:
    """What a group and a thread compute. Every size is a power of two."""

    rows: int
    cols: int
    depth_bytes: int
    thread_rows: int
    thread_cols: int
    # For float32 and float64: how many groups should fit on a compute unit.
    resident: tuple[int, int]

    @property
    def threads_down(self) -> int:
        return self.rows // self.thread_rows

    @property
    def threads_across(self) -> int:
        return self.cols // self.thread_cols

    @property
    def threads(self) -> int:
        return self.threads_down * self.threads_across

    @property
    def patch_cols(self) -> int:
        """32 neighbouring threads cover a near-square patch, which needs the fewest reads."""
        return min(self.threads_across, 8)


@helper
def place_down(tile: Tile) -> i32:
    """This thread's place among those that share the tile's rows."""
    patches_across = tile.threads_across // tile.patch_cols
    patch = local_id() // 32
    return (patch // patches_across * 32 + local_id() % 32) // tile.patch_cols


@helper
def place_across(tile: Tile) -> i32:
    patches_across = tile.threads_across // tile.patch_cols
    return local_id() // 32 % patches_across * tile.patch_cols + local_id() % tile.patch_cols


@helper
def line_of(own: i32, place: i32, threads: int) -> i32:
    """Where in the tile a thread's n-th row or column is. The threads take a vector in turn."""
    vector = 16 // sizeof(T)
    return (own // vector * threads + place) * vector + own % vector


@helper
def outer_of(element: i32, extent: int, along_k: bool) -> i32:
    """Where in a tile the n-th element that is loaded lies."""
    return element // RUN % extent if along_k else element % extent


@helper
def depth_of(element: i32, extent: int, along_k: bool) -> i32:
    return element % RUN + element // (RUN * extent) * RUN if along_k else element // extent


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


@helper
def accumulate(
    sums: Array[T], a_tile: Array[T], b_tile: Array[T], row: i32, col: i32, tile: Tile
) -> None:
    """Adds the tiles' product to the sums of the thread whose first row and column these are."""
    vector = 16 // sizeof(T)
    for d in unrolled(tile.depth_bytes // sizeof(T)):
        a_part = private(T, tile.thread_rows)
        b_part = private(T, tile.thread_cols)
        for v in unrolled(tile.thread_rows // vector):
            at = d * (tile.rows + vector) + (row + v * vector * tile.threads_down)
            copy_aligned(a_part[v * vector :], a_tile[at:], vector)
        for v in unrolled(tile.thread_cols // vector):
            at = d * (tile.cols + vector) + (col + v * vector * tile.threads_across)
            copy_aligned(b_part[v * vector :], b_tile[at:], vector)
        for i in unrolled(tile.thread_rows):
            for j in unrolled(tile.thread_cols):
                sums[i, j] += a_part[i] * b_part[j]


@helper
def update(target: Array[T], alpha: T, sums: Array[T], beta: T, width: int) -> None:
    values = private(T, width, fill=0)
    if beta != 0:
        fetch(values, target, 0, width)
    for lane in unrolled(width):
        values[lane] = alpha * sums[lane] + beta * values[lane]
    fetch(target, values, 0, width)
