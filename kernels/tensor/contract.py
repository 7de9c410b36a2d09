"""A contraction as a GEMM that finds its operands wherever they lie, with no copy of them.

`modes` lists the modes of the rows, the columns and the batch, each with its steps in the output, a
and b, and then where each array starts. `depths` has the offset of each k in a, and then in b.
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
    parallel,
    private,
    shared,
    sizeof,
    unrolled,
)

from ..common import NONE, blend, only, quotient
from ..modes import add_offsets, read_starts
from ..panels import (
    BLOCK_ROWS,
    DEPTH_BYTES,
    MICRO_COL_BYTES,
    MICRO_ROWS,
    multiply_panels,
    update_row,
)
from ..tiles import RUN, Tile, accumulate, deposit, line_of, place_across, place_down, update

HOST_COLS = 256


@dataclass(frozen=True)
class TimedTile(Tile):
    # For float32 and float64: TFLOP/s on an H100, but for its waits. Zero leaves the instance out.
    speeds: tuple[int, int]


TILES = {
    "oblong": TimedTile(64, 128, 64, 8, 8, (4, 2), (39, 0)),
    "small": TimedTile(64, 64, 64, 4, 8, (4, 4), (36, 17)),
    "flat": TimedTile(32, 128, 64, 4, 8, (4, 4), (35, 0)),
    "tall": TimedTile(128, 16, 64, 4, 4, (4, 4), (27, 11)),
    "wide": TimedTile(16, 128, 64, 4, 4, (4, 4), (28, 13)),
    # The first, with more registers for each thread.
    "roomy": TimedTile(64, 128, 64, 8, 8, (3, 2), (41, 0)),
}
# A multiple of every tile's depth.
DEPTH = 16
EXPORTS = {
    "contract_tiles": [
        [tile.rows, tile.cols, *tile.speeds, tile.resident[0]] for tile in TILES.values()
    ],
    "contract_depth": DEPTH,
    "contract_host_block": [BLOCK_ROWS, HOST_COLS],
}


@helper
def list_lines(
    lines: Array[i32],
    modes: Array[i32],
    first_word: i32,
    end_word: i32,
    index: i32,
    limit: i32,
    operand: int,
    extent: int,
) -> None:
    """A row's or column's offset in its operand, and `extent` further on, in the output.

    A line past the edge repeats the last one, and feeds sums that are not stored.
    """
    at = private(i32, operand + 1, fill=0)
    add_offsets(at, modes, first_word, end_word, min(index, limit - 1))
    lines[0] = at[operand]
    lines[extent] = at[0] if index < limit else NONE


@helper
def take_lines(
    mine: Array[i32], lines: Array[i32], start: i32, extent: int, along_k: bool, threads: int
) -> None:
    for j in unrolled(len(mine)):
        line = (local_id() + j * threads) // RUN if along_k else local_id() % extent
        mine[j] = start + lines[line]


@helper
def depth_loaded(load: i32, loads: int, extent: int, along_k: bool, threads: int) -> i32:
    if along_k:
        return load // (extent * RUN // threads) * RUN + local_id() % RUN
    return local_id() // extent * loads + load


@helper
def gather(
    staged: Array[T],
    source: Array[T],
    mine: Array[i32],
    depths: Array[i32],
    extent: int,
    along_k: bool,
    threads: int,
) -> None:
    loads = len(staged)
    offsets = private(i32, loads)
    if along_k or loads < 4:
        for j in unrolled(loads):
            offsets[j] = depths[depth_loaded(j, loads, extent, along_k, threads)]
    else:
        copy_aligned(offsets, depths[depth_loaded(0, loads, extent, along_k, threads) :], loads)
    for j in unrolled(loads):
        staged[j] = source[mine[j % len(mine)] + offsets[j]]


@helper
def clear_padding(staged: Array[T], padding: i32, extent: int, along_k: bool, threads: int) -> None:
    for j in unrolled(len(staged)):
        if depth_loaded(j, len(staged), extent, along_k, threads) < padding:
            staged[j] = 0


@helper
def lay_down(tile: Array[T], staged: Array[T], extent: int, along_k: bool, threads: int) -> None:
    if along_k:
        deposit(tile, staged, extent, True, 1, threads)
    else:
        for j in unrolled(len(staged)):
            depth = depth_loaded(j, len(staged), extent, False, threads)
            tile[depth * (extent + 16 // sizeof(T)) + local_id() % extent] = staged[j]


@only(lambda choice: choice["tile"].speeds[choice["T"] == f64])
@kernel(on="device", T=(f32, f64), tile=TILES, a_along_k=(False, True), b_along_k=(False, True))
def contract_device(
    batches: i32,
    m: i32,
    n: i32,
    k: i32,
    parts: i32,
    part_depth: i32,
    row_words: i32,
    col_words: i32,
    mode_words: i32,
    stores_vectors: i32,
    modes: Array[i32],
    depths: Array[i32],
    alpha: T,
    beta: T,
    a: Array[T],
    b: Array[T],
    out: Array[T],
    *,
    tile: Tile,
    a_along_k: bool,
    b_along_k: bool,
) -> None:
    """out = alpha a b + beta out, over any modes.

    Each list of `depths` is padded in front to a multiple of DEPTH. It is summed in parts, and each
    part's output lies after that of the part before.
    """
    vector = 16 // sizeof(T)
    depth = tile.depth_bytes // sizeof(T)
    threads = tile.threads
    tiles_down = ceil_div(m, tile.rows)
    tiles_across = ceil_div(n, tile.cols)
    count = parts * batches * tiles_down * tiles_across
    for group in groups(count, size=threads, resident=tile.resident[sizeof(T) // 8]):
        # Groups that run together share the tiles of the larger operand.
        matrix = quotient(group, tiles_down * tiles_across)
        within = group - matrix * tiles_down * tiles_across
        slow = quotient(within, tiles_down if m < n else tiles_across)
        quick = within - slow * (tiles_down if m < n else tiles_across)
        part = quotient(matrix, batches)
        starts = private(i32, 3)
        read_starts(starts, modes, mode_words)
        add_offsets(starts, modes, col_words, mode_words, matrix - part * batches)

        rows = shared(i32, 2, tile.rows)
        cols = shared(i32, 2, tile.cols)
        if local_id() < tile.rows:
            row = (quick if m < n else slow) * tile.rows + local_id()
            list_lines(rows[0, local_id() :], modes, 0, row_words, row, m, 1, tile.rows)
        place = threads - 1 - local_id()
        if place < tile.cols:
            # Neighbouring threads must store neighbouring columns, as vectors or one by one.
            span = tile.patch_cols * vector
            apart = place - place % span + place % vector * tile.patch_cols + place % span // vector
            col = (slow if m < n else quick) * tile.cols + (place if stores_vectors != 0 else apart)
            list_lines(cols[0, place:], modes, row_words, col_words, col, n, 2, tile.cols)
        barrier()
        a_lines = private(i32, tile.rows * RUN // threads if a_along_k else 1)
        b_lines = private(i32, tile.cols * RUN // threads if b_along_k else 1)
        take_lines(a_lines, rows[0, 0:], starts[1], tile.rows, a_along_k, threads)
        take_lines(b_lines, cols[0, 0:], starts[2], tile.cols, b_along_k, threads)

        padded = ceil_div(k, DEPTH) * DEPTH
        first = max(part * part_depth, (padded - k) // depth * depth)
        end = min((part + 1) * part_depth, padded)
        a_tiles = shared(T, 2, depth, tile.rows + vector)
        b_tiles = shared(T, 2, depth, tile.cols + vector)
        a_staged = private(T, tile.rows * depth // threads)
        b_staged = private(T, tile.cols * depth // threads)
        gather(a_staged, a, a_lines, depths[first:], tile.rows, a_along_k, threads)
        gather(b_staged, b, b_lines, depths[padded + first :], tile.cols, b_along_k, threads)
        clear_padding(a_staged, padded - k - first, tile.rows, a_along_k, threads)
        clear_padding(b_staged, padded - k - first, tile.cols, b_along_k, threads)
        down = place_down(tile)
        across = place_across(tile)
        my_row = down * vector
        my_col = across * vector
        sums = private(T, tile.thread_rows, tile.thread_cols, fill=0)
        for next_k in range(first + depth, end + depth, depth):
            side = next_k // depth % 2
            lay_down(a_tiles[side, 0, 0:], a_staged, tile.rows, a_along_k, threads)
            lay_down(b_tiles[side, 0, 0:], b_staged, tile.cols, b_along_k, threads)
            barrier()
            if next_k < end:
                b_depths = depths[padded + next_k :]
                gather(a_staged, a, a_lines, depths[next_k:], tile.rows, a_along_k, threads)
                gather(b_staged, b, b_lines, b_depths, tile.cols, b_along_k, threads)
            accumulate(sums, a_tiles[side, 0, 0:], b_tiles[side, 0, 0:], my_row, my_col, tile)

        targets = private(i32, tile.thread_cols)
        for j in unrolled(tile.thread_cols):
            targets[j] = cols[1, line_of(j, across, tile.threads_across)]
        for i in unrolled(tile.thread_rows):
            offset = rows[1, line_of(i, down, tile.threads_down)]
            if offset != NONE:
                start = starts[0] + part * batches * m * n + offset
                if stores_vectors != 0:
                    for v in unrolled(tile.thread_cols // vector):
                        if targets[v * vector] != NONE:
                            target = out[start + targets[v * vector] :]
                            update(target, alpha, sums[i, v * vector :], beta, vector)
                else:
                    for j in unrolled(tile.thread_cols):
                        if targets[j] != NONE:
                            blend(out, start + targets[j], alpha * sums[i, j], beta)


@helper
def is_contiguous(offsets: Array[i32], width: int) -> bool:
    breaks = 0
    for line in range(width):
        breaks |= i32(offsets[line] != offsets[0] + line)
    return breaks == 0


@helper
def pack_lines(
    panel: Array[T],
    source: Array[T],
    lines: Array[i32],
    depths: Array[i32],
    depth: i32,
    width: int,
) -> None:
    if is_contiguous(lines, width):
        for d in range(depth):
            read = source[lines[0] + depths[d] :]
            for line in range(width):
                panel[d * width + line] = read[line]
    else:
        for d in range(depth):
            for line in unrolled(width):
                panel[d * width + line] = source[lines[line] + depths[d]]


@kernel(on="host", T=(f32, f64))
def contract_host(
    blocks: i32,
    batches: i32,
    m: i32,
    n: i32,
    k: i32,
    part_depth: i32,
    row_words: i32,
    col_words: i32,
    mode_words: i32,
    modes: Array[i32],
    depths: Array[i32],
    alpha: T,
    beta: T,
    a: Array[T],
    b: Array[T],
    out: Array[T],
) -> None:
    """out = alpha a b + beta out, over any modes, with the tables of contract_device."""
    micro_cols = MICRO_COL_BYTES // sizeof(T)
    max_depth = DEPTH_BYTES // sizeof(T)
    down = ceil_div(m, BLOCK_ROWS)
    across = ceil_div(n, HOST_COLS)
    work = min(m, BLOCK_ROWS) * min(n, HOST_COLS) * ceil_div(min(k, part_depth), 16)
    for block in parallel(blocks, cost=blocks * work):
        matrix = block // (down * across)
        first_row = block % down * BLOCK_ROWS
        first_col = block // down % across * HOST_COLS
        height = min(BLOCK_ROWS, m - first_row)
        breadth = min(HOST_COLS, n - first_col)
        starts = private(i32, 3)
        read_starts(starts, modes, mode_words)
        add_offsets(starts, modes, col_words, mode_words, matrix % batches)
        part = matrix // batches
        rows = private(i32, 2, BLOCK_ROWS)
        cols = private(i32, 2, HOST_COLS)
        for row in range(ceil_div(height, MICRO_ROWS) * MICRO_ROWS):
            list_lines(rows[0, row:], modes, 0, row_words, first_row + row, m, 1, BLOCK_ROWS)
        for col in range(ceil_div(breadth, micro_cols) * micro_cols):
            index = first_col + col
            list_lines(cols[0, col:], modes, row_words, col_words, index, n, 2, HOST_COLS)

        padded = ceil_div(k, DEPTH) * DEPTH
        first = max(part * part_depth, padded - k)
        end = min((part + 1) * part_depth, padded)
        a_panels = private(T, BLOCK_ROWS * max_depth)
        b_panel = private(T, max_depth * micro_cols)
        for first_k in range(first, end, max_depth):
            depth = min(max_depth, end - first_k)
            kept = beta if first_k == first else 1
            for row in range(0, height, MICRO_ROWS):
                panel = a_panels[row * depth :]
                pack_lines(
                    panel, a[starts[1] :], rows[0, row:], depths[first_k:], depth, MICRO_ROWS
                )
            for col in range(0, breadth, micro_cols):
                b_depths = depths[padded + first_k :]
                pack_lines(b_panel, b[starts[2] :], cols[0, col:], b_depths, depth, micro_cols)
                is_whole = col + micro_cols <= breadth and is_contiguous(cols[1, col:], micro_cols)
                for row in range(0, height, MICRO_ROWS):
                    sums = private(T, MICRO_ROWS, micro_cols, fill=0)
                    multiply_panels(sums, a_panels[row * depth :], b_panel, depth)
                    for i in range(min(MICRO_ROWS, height - row)):
                        line = out[starts[0] + part * batches * m * n + rows[1, row + i] :]
                        if is_whole:
                            update_row(
                                line[cols[1, col] :], 1, micro_cols, alpha, sums[i, 0:], kept
                            )
                        else:
                            for j in range(min(micro_cols, breadth - col)):
                                blend(line, cols[1, col + j], alpha * sums[i, j], kept)
