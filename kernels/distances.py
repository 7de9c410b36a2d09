"""Distances between all of two sets of points, a block at a time.

Each is a sum over differences. The expansion |x|^2 + |y|^2 - 2 x y would take half as many
instructions, but it loses every digit between near points that are far from the origin.

Points come in panels: a fixed number of them side by side, feature after feature, with infinity
where the last panel has no point. With `product`, a helper sums products in place of distances.
"""

from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    ceil_div,
    copy_aligned,
    fma,
    helper,
    i32,
    local_id,
    private,
    shared,
    sizeof,
    unrolled,
)

# On a GPU a group has a panel of rows and one of columns, and a thread has a patch of that tile.
TILE = 128
MY_ROWS = 4
MY_COLS = 16
THREADS = TILE * TILE // (MY_ROWS * MY_COLS)
# Neighbouring threads share their columns, so a tile with few columns keeps few threads busy.
STRIPS = TILE // MY_COLS
# On the CPU a few rows meet a panel of two vectors, which keeps the sums in AVX2's registers.
HOST_ROWS = 4
HOST_PANEL_BYTES = 64


@helper
def my_row() -> i32:
    return local_id() % (TILE // MY_ROWS) * MY_ROWS


@helper
def my_strip() -> i32:
    return local_id() // (TILE // MY_ROWS)


@helper
def term(difference: T, absolute: bool) -> T:
    return abs(difference) if absolute else difference * difference


@helper
def pair_term(a: T, b: T, absolute: bool, product: bool) -> T:
    return a * b if product else term(a - b, absolute)


@helper
def rounded_term(difference: T, absolute: i32) -> T:
    """Never fused with its sum, so a point on a radius is judged alike by every backend."""
    return abs(difference) if absolute != 0 else fma(difference, difference, T(0))


@helper
def distance_between(a: Array[T], b: Array[T], features: i32, absolute: i32) -> T:
    total = T(0)
    for feature in range(features):
        total += rounded_term(a[feature] - b[feature], absolute)
    return total


@helper
def distance_to_box(query: Array[T], box: Array[T], features: i32, absolute: i32) -> T:
    """It rounds as a point's distance does, so it is never above that of a point inside."""
    total = T(0)
    for feature in range(features):
        outside = max(box[feature] - query[feature], query[feature] - box[features + feature])
        total += rounded_term(max(outside, 0), absolute)
    return total


@helper
def add_tile(
    sums: Array[T],
    rows: Array[T],
    columns: Array[T],
    features: i32,
    width: i32,
    absolute: bool,
    product: bool = False,
) -> None:
    """Adds this thread's patch to `sums`, if its strip starts within `width`.

    The whole group calls it, with a barrier between two calls.
    """
    vector = 16 // sizeof(T)
    stage = THREADS * vector
    depth = stage // TILE
    staged_rows = shared(T, 2 * stage)
    staged_columns = shared(T, 2 * stage)
    next_rows = private(T, vector, fill=0)
    next_columns = private(T, vector, fill=0)
    mine = local_id() * vector
    if mine < features * TILE:
        copy_aligned(next_rows, rows[mine:], vector)
        copy_aligned(next_columns, columns[mine:], vector)
    for step in range(ceil_div(features, depth)):
        side = step % 2 * stage
        copy_aligned(staged_rows[side + mine :], next_rows, vector)
        copy_aligned(staged_columns[side + mine :], next_columns, vector)
        barrier()
        ahead = (step + 1) * stage + mine
        if ahead < features * TILE:
            copy_aligned(next_rows, rows[ahead:], vector)
            copy_aligned(next_columns, columns[ahead:], vector)
        ready = min(depth, features - step * depth) if my_strip() * MY_COLS < width else 0
        for line in range(side, side + ready * TILE, TILE):
            left = private(T, MY_ROWS)
            right = private(T, MY_COLS)
            copy_aligned(left, staged_rows[line + my_row() :], MY_ROWS)
            copy_aligned(right, staged_columns[line + my_strip() * MY_COLS :], MY_COLS)
            for j in unrolled(MY_COLS):
                for i in unrolled(MY_ROWS):
                    sums[i * MY_COLS + j] += pair_term(left[i], right[j], absolute, product)


@helper
def add_panel(
    sums: Array[T],
    rows: Array[T],
    count: i32,
    panel: Array[T],
    features: i32,
    absolute: bool,
    product: bool = False,
) -> None:
    """Adds the distances of HOST_ROWS plain rows to `sums`. Past `count`, the last is repeated."""
    width = HOST_PANEL_BYTES // sizeof(T)
    for feature in range(features):
        # In the other order GCC unrolls this loop early, and then vectorises over the features.
        for j in range(width):
            column = panel[feature * width + j]
            for i in unrolled(HOST_ROWS):
                value = rows[min(i, count - 1) * features + feature]
                sums[i * width + j] += pair_term(column, value, absolute, product)
