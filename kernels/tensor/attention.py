"""softmax(scale q k') v, a block of keys at a time, so that no score is ever stored.

Each query keeps its greatest score so far, and its sums are rescaled whenever that grows. `modes`
lists those of the heads, with their steps in the output, q, k and v, and then where each starts. On
a GPU, the rows of all four are whole 16-byte vectors, and those of q and k are whole steps of a
tile's depth.
"""

import math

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

from ..common import only, quotient
from ..exponentials import DECAYS, decay
from ..modes import add_offsets, read_starts
from ..panels import MICRO_COL_BYTES, MICRO_ROWS
from ..tiles import (
    Tile,
    accumulate,
    deposit,
    depth_of,
    line_of,
    outer_of,
    place_across,
    place_down,
)

DEPTH_BYTES = 64
# The rows are queries. The columns are keys in the first product, and values' in the second.
TILES = {
    "narrow": Tile(128, 64, DEPTH_BYTES, 8, 8, (2, 2)),
    "wide": Tile(64, 128, DEPTH_BYTES, 8, 8, (2, 2)),
    "small": Tile(64, 64, DEPTH_BYTES, 4, 8, (3, 2)),
}
HOST_KEYS = 64
HOST_COLS = 256
EXPORTS = {
    "attention_depth_bytes": DEPTH_BYTES,
    "attention_tiles": [[tile.rows, tile.cols] for tile in TILES.values()],
    "attention_host_block": [MICRO_COL_BYTES, HOST_COLS],
}
same_type = only(lambda choice: choice["T"] == choice["Wide"])


@helper
def fetch_rows(
    staged: Array[T],
    source: Array[T],
    first: i32,
    limit: i32,
    step: i32,
    extent: int,
    dealt_to: int,
    threads: int,
) -> None:
    """A step of the depth of some rows. Those past the edge repeat the last one.

    With `dealt_to`, the n-th column of each of that many threads gets the n-th run of rows.
    """
    vector = 16 // sizeof(T)
    for load in unrolled(len(staged) // vector):
        element = (local_id() + load * threads) * vector
        row = outer_of(element, extent, True)
        if dealt_to > 0:
            own = row // (vector * dealt_to) * vector + row % vector
            row = own * dealt_to + row // vector % dealt_to
        at = min(first + row, limit - 1) * step + depth_of(element, extent, True)
        copy_aligned(staged[load * vector :], source[at:], vector)


@helper
def fetch_values(
    staged: Array[T], v: Array[T], first: i32, keys: i32, step: i32, cols: i32, tile: Tile
) -> None:
    vector = 16 // sizeof(T)
    for load in unrolled(len(staged) // vector):
        element = (local_id() + load * tile.threads) * vector
        key = min(first + element // tile.cols, keys - 1)
        at = key * step + min(element % tile.cols, cols - vector)
        copy_aligned(staged[load * vector :], v[at:], vector)


@helper
def across_threads(
    values: Array[T], table: Array[T], down: i32, across: i32, tile: Tile, adds: bool
) -> None:
    """Each of a thread's rows gets the sum, or the greatest, of all threads' values for it."""
    vector = 16 // sizeof(T)
    pitch = tile.rows + vector
    for v in unrolled(tile.thread_rows // vector):
        row = (v * tile.threads_down + down) * vector
        copy_aligned(table[across * pitch + row :], values[v * vector :], vector)
    barrier()
    for other in unrolled(tile.threads_across):
        for v in unrolled(tile.thread_rows // vector):
            theirs = private(T, vector)
            row = (v * tile.threads_down + down) * vector
            copy_aligned(theirs, table[other * pitch + row :], vector)
            for i in unrolled(vector):
                mine = values[v * vector + i]
                joined = mine + theirs[i] if adds else max(mine, theirs[i])
                values[v * vector + i] = theirs[i] if other == 0 else joined


@helper
def deposit_weights(
    a_tile: Array[T], weights: Array[T], step: i32, down: i32, across: i32, tile: Tile
) -> None:
    """Those of the keys in this step. Each step has its own code, so they stay in registers."""
    vector = 16 // sizeof(T)
    per_step = DEPTH_BYTES // sizeof(T) // tile.threads_across
    for known in unrolled(tile.thread_cols // per_step):
        if step == known:
            for j in unrolled(per_step):
                line = a_tile[(j * tile.threads_across + across) * (tile.rows + vector) :]
                for v in unrolled(tile.thread_rows // vector):
                    column = private(T, vector)
                    for i in unrolled(vector):
                        column[i] = weights[v * vector + i, known * per_step + j]
                    copy_aligned(line[(v * tile.threads_down + down) * vector :], column, vector)


@only(lambda choice: choice["T"] == f32 or choice["tile"] is TILES["small"])
@same_type
@kernel(on="device", T=(f32, f64), Wide=(f32, f64), tile=TILES)
def attention_device(
    heads: i32,
    queries: i32,
    keys: i32,
    size: i32,
    cols: i32,
    is_causal: i32,
    q_step: i32,
    k_step: i32,
    v_step: i32,
    out_step: i32,
    mode_words: i32,
    modes: Array[i32],
    scale: T,
    q: Array[T],
    k: Array[T],
    v: Array[T],
    out: Array[T],
    *,
    tile: Tile,
) -> None:
    """Attention for each head. Rows of q and k have `size` elements, and those of v have `cols`."""
    vector = 16 // sizeof(T)
    depth = DEPTH_BYTES // sizeof(T)
    threads = tile.threads
    blocks = ceil_div(queries, tile.rows)
    slices = ceil_div(cols, tile.cols)
    resident = tile.resident[sizeof(T) // 8]
    for group in groups(heads * blocks * slices, size=threads, resident=resident):
        block = quotient(group, slices)
        # If it is causal, the last queries of all heads come first, since they have the most work.
        slow = quotient(block, heads if is_causal != 0 else blocks)
        head = block - slow * heads if is_causal != 0 else slow
        first_col = (group - block * slices) * tile.cols
        first_query = (blocks - 1 - slow if is_causal != 0 else block - slow * blocks) * tile.rows
        end = min(keys, first_query + tile.rows) if is_causal != 0 else keys
        starts = private(i32, 4)
        read_starts(starts, modes, mode_words)
        add_offsets(starts, modes, 0, mode_words, head)
        values = v[starts[3] + first_col :]

        a_tiles = shared(T, 2, depth, tile.rows + vector)
        b_tiles = shared(T, 2, depth, tile.cols + vector)
        table = shared(T, tile.threads_across, tile.rows + vector)
        a_staged = private(T, tile.rows * depth // threads)
        b_staged = private(T, tile.cols * depth // threads)
        down = place_down(tile)
        across = place_across(tile)
        my_row = down * vector
        my_col = across * vector
        peaks = private(T, tile.thread_rows, fill=DECAYS[sizeof(T)].lowest)
        totals = private(T, tile.thread_rows, fill=0)
        sums = private(T, tile.thread_rows, tile.thread_cols, fill=0)
        side = 0
        dealt = tile.threads_across
        fetch_rows(a_staged, q[starts[1] :], first_query, queries, q_step, tile.rows, 0, threads)
        fetch_rows(b_staged, k[starts[2] :], 0, keys, k_step, tile.cols, dealt, threads)
        for first_key in range(0, end, tile.cols):
            scores = private(T, tile.thread_rows, tile.thread_cols, fill=0)
            for done in range(depth, size + depth, depth):
                side = 1 - side
                deposit(a_tiles[side, 0, 0:], a_staged, tile.rows, True, vector, threads)
                deposit(b_tiles[side, 0, 0:], b_staged, tile.cols, True, vector, threads)
                barrier()
                if done < size:
                    q_rest = q[starts[1] + done :]
                    k_rest = k[starts[2] + done :]
                    fetch_rows(
                        a_staged, q_rest, first_query, queries, q_step, tile.rows, 0, threads
                    )
                    fetch_rows(b_staged, k_rest, first_key, keys, k_step, tile.cols, dealt, threads)
                accumulate(scores, a_tiles[side, 0, 0:], b_tiles[side, 0, 0:], my_row, my_col, tile)

            fetch_values(b_staged, values, first_key, end, v_step, cols - first_col, tile)
            for i in unrolled(tile.thread_rows):
                for j in unrolled(tile.thread_cols):
                    scores[i, j] *= scale
            if first_key + tile.cols > (min(first_query, keys) if is_causal != 0 else keys):
                for i in unrolled(tile.thread_rows):
                    query = first_query + line_of(i, down, tile.threads_down)
                    seen = (min(query + 1, keys) if is_causal != 0 else keys) - first_key - across
                    for j in unrolled(tile.thread_cols):
                        scores[i, j] = scores[i, j] if j * dealt < seen else -math.inf
            risen = private(T, tile.thread_rows)
            for i in unrolled(tile.thread_rows):
                risen[i] = peaks[i]
                for j in unrolled(tile.thread_cols):
                    risen[i] = max(risen[i], scores[i, j])
            across_threads(risen, table[0, 0:], down, across, tile, False)
            for i in unrolled(tile.thread_rows):
                kept = decay(peaks[i] - risen[i])
                peaks[i] = risen[i]
                added = T(0)
                for j in unrolled(tile.thread_cols):
                    scores[i, j] = decay(scores[i, j] - risen[i])
                    added += scores[i, j]
                    sums[i, j] *= kept
                totals[i] = totals[i] * kept + added

            steps = min(tile.cols, end - first_key + depth - 1) // depth
            for step in range(steps):
                side = 1 - side
                deposit_weights(a_tiles[side, 0, 0:], scores, step, down, across, tile)
                deposit(b_tiles[side, 0, 0:], b_staged, tile.cols, False, vector, threads)
                barrier()
                next_key = first_key + (step + 1) * depth
                if step + 1 < steps:
                    fetch_values(b_staged, values, next_key, end, v_step, cols - first_col, tile)
                else:
                    q_all = q[starts[1] :]
                    k_all = k[starts[2] :]
                    fetch_rows(a_staged, q_all, first_query, queries, q_step, tile.rows, 0, threads)
                    fetch_rows(b_staged, k_all, next_key, keys, k_step, tile.cols, dealt, threads)
                accumulate(sums, a_tiles[side, 0, 0:], b_tiles[side, 0, 0:], my_row, my_col, tile)

        across_threads(totals, table[0, 0:], down, across, tile, True)
        for i in unrolled(tile.thread_rows):
            query = first_query + line_of(i, down, tile.threads_down)
            share = 1 / totals[i]
            for j in unrolled(tile.thread_cols):
                sums[i, j] *= share
            for piece in unrolled(tile.thread_cols // vector):
                col = first_col + (piece * tile.threads_across + across) * vector
                if query < queries and col < cols:
                    target = out[starts[0] + query * out_step + col :]
                    copy_aligned(target, sums[i, piece * vector :], vector)


@helper
def add_products(
    sums: Array[T], source: Array[T], lines: Array[i32], step: i32, panel: Array[T], count: i32
) -> None:
    """Adds the products of MICRO_ROWS lines of the source, where they lie, with a panel."""
    lanes = MICRO_COL_BYTES // sizeof(T)
    held = private(T, MICRO_ROWS, lanes, fill=0)
    for d in range(count):
        # With the lanes innermost, GCC would unroll them and vectorise along d.
        for j in range(lanes):
            for i in unrolled(MICRO_ROWS):
                held[i, j] += source[lines[i] + d * step] * panel[d * lanes + j]
    for i in unrolled(MICRO_ROWS):
        for j in range(lanes):
            sums[i * lanes + j] += held[i, j]


@same_type
@kernel(on="host", T=(f32, f64), Wide=(f32, f64))
def attention_host(
    jobs: i32,
    queries: i32,
    keys: i32,
    size: i32,
    cols: i32,
    is_causal: i32,
    q_step: i32,
    k_step: i32,
    v_step: i32,
    out_step: i32,
    mode_words: i32,
    modes: Array[i32],
    scale: T,
    q: Array[T],
    k: Array[T],
    v: Array[T],
    out: Array[T],
) -> None:
    """Attention for each head. A job has a query in each lane of its vectors."""
    lanes = MICRO_COL_BYTES // sizeof(T)
    blocks = ceil_div(queries, lanes)
    slices = ceil_div(cols, HOST_COLS)
    for job in parallel(jobs, cost=jobs * keys * (size + cols)):
        first_col = job % slices * HOST_COLS
        first_query = job // slices % blocks * lanes
        width = min(HOST_COLS, cols - first_col)
        end = min(keys, first_query + lanes) if is_causal != 0 else keys
        starts = private(i32, 4)
        read_starts(starts, modes, mode_words)
        add_offsets(starts, modes, 0, mode_words, job // (slices * blocks))
        panel = private(T, HOST_COLS, lanes)
        scores = private(T, HOST_KEYS, lanes)
        sums = private(T, HOST_COLS, lanes)
        peaks = private(T, lanes, fill=DECAYS[sizeof(T)].lowest)
        totals = private(T, lanes, fill=0)
        lines = private(i32, MICRO_ROWS)
        for i in range(ceil_div(width, MICRO_ROWS) * MICRO_ROWS * lanes):
            sums[0, 0:][i] = 0
        for first_key in range(0, end, HOST_KEYS):
            count = min(HOST_KEYS, end - first_key)
            for i in range(ceil_div(count, MICRO_ROWS) * MICRO_ROWS * lanes):
                scores[0, 0:][i] = 0
            for done in range(0, size, HOST_COLS):
                depth = min(HOST_COLS, size - done)
                if first_key == 0 or size > HOST_COLS:
                    for j in range(lanes):
                        row = q[starts[1] + min(first_query + j, queries - 1) * q_step + done :]
                        for d in range(depth):
                            panel[d, j] = row[d]
                for key in range(0, count, MICRO_ROWS):
                    for i in unrolled(MICRO_ROWS):
                        lines[i] = starts[2] + min(first_key + key + i, end - 1) * k_step + done
                    add_products(scores[key, 0:], k, lines, 1, panel[0, 0:], depth)

            risen = private(T, lanes)
            for j in range(lanes):
                risen[j] = peaks[j]
            for key in range(count):
                hidden = first_key + key - first_query if is_causal != 0 else 0
                for j in range(lanes):
                    scores[key, j] = scale * scores[key, j] if j >= hidden else -math.inf
                    risen[j] = max(risen[j], scores[key, j])
            added = private(T, lanes, fill=0)
            for key in range(count):
                for j in range(lanes):
                    scores[key, j] = decay(scores[key, j] - risen[j])
                    added[j] += scores[key, j]
            kept = private(T, lanes)
            for j in range(lanes):
                kept[j] = decay(peaks[j] - risen[j])
                peaks[j] = risen[j]
                totals[j] = totals[j] * kept[j] + added[j]
            for col in range(0, width, MICRO_ROWS):
                for i in unrolled(MICRO_ROWS):
                    lines[i] = starts[3] + first_key * v_step + first_col + min(col + i, width - 1)
                    for j in range(lanes):
                        sums[col + i, j] *= kept[j]
                add_products(sums[col, 0:], v, lines, v_step, scores[0, 0:], count)

        for j in range(min(lanes, queries - first_query)):
            target = out[starts[0] + (first_query + j) * out_step + first_col :]
            share = 1 / totals[j]
            for col in range(width):
                target[col] = sums[col, j] * share
