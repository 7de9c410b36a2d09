"""What each bucket of kernels/dual_problems.py puts in the working set, and in the cache."""

import math

from navatala_gpu.lang import (
    Array,
    f32,
    f64,
    group_max,
    group_min,
    group_prefix_sum,
    group_sum,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    parallel,
    private,
    unrolled,
)

from ..common import NONE, Wide, quotient
from ..dual_problems import BUCKET_SLOTS, MOST_BUCKETS, fall_offset, rise_offset

LANES = 128


@helper
def admit(chosen: Array[i32], variable: i32) -> None:
    """Into the first empty slot, unless it is there already."""
    is_placed = variable < 0
    for i in unrolled(BUCKET_SLOTS):
        if not is_placed and chosen[i] < 0:
            chosen[i] = variable
        is_placed = is_placed or chosen[i] == variable


@helper
def choose(
    item: i32,
    lane: i32,
    lanes: int,
    buckets: i32,
    margin: Wide,
    starts: Array[i32],
    lows: Array[Wide],
    highs: Array[Wide],
    betas: Array[Wide],
    gradient: Array[Wide],
    working: Array[i32],
    entering: Array[Wide],
) -> None:
    problem = quotient(item, buckets)
    bucket = item - problem * buckets
    first = starts[problem] + bucket
    members = quotient(starts[problem + 1] - first + buckets - 1, buckets)
    least = Wide(math.inf)
    greatest = Wide(-math.inf)
    rising = NONE
    falling = NONE
    for member in range(lane, members, lanes):
        at = first + member * buckets
        rise = gradient[at] + rise_offset(betas[at], highs[at], margin)
        fall = gradient[at] + fall_offset(betas[at], lows[at], margin)
        rising = at if rise < least else rising
        falling = at if fall > greatest else falling
        least = min(least, rise)
        greatest = max(greatest, fall)
    if lanes > 1:
        is_least = least == group_min(least)
        is_greatest = greatest == group_max(greatest)
        rising = group_min(rising if is_least else NONE)
        falling = group_min(falling if is_greatest else NONE)
    if lane == 0:
        mine = working[item * BUCKET_SLOTS :]
        chosen = private(i32, BUCKET_SLOTS, fill=-1)
        admit(chosen, rising if rising != NONE else -1)
        admit(chosen, falling if falling != NONE else -1)
        for i in unrolled(BUCKET_SLOTS):
            old = mine[i]
            if old >= 0 and betas[old] != 0 and lows[old] < betas[old] < highs[old]:
                admit(chosen, old)
        for i in unrolled(BUCKET_SLOTS):
            admit(chosen, mine[i])
        for i in unrolled(BUCKET_SLOTS):
            admit(chosen, first + i * buckets)
        is_whole = starts[problem + 1] - starts[problem] <= buckets * BUCKET_SLOTS
        for i in unrolled(BUCKET_SLOTS):
            in_order = starts[problem] + bucket * BUCKET_SLOTS + i
            mine[i] = (
                chosen[i] if not is_whole else in_order if in_order < starts[problem + 1] else -1
            )
            entering[item * BUCKET_SLOTS + i] = betas[mine[i]] if mine[i] >= 0 else 0


@kernel(on="host", Wide=(f64,))
def choose_working_set_host(
    buckets: i32,
    margin: Wide,
    starts: Array[i32],
    lows: Array[Wide],
    highs: Array[Wide],
    betas: Array[Wide],
    gradient: Array[Wide],
    working: Array[i32],
    entering: Array[Wide],
) -> None:
    """Each bucket's steepest variable each way, and then of its last set the free and the new.

    A problem that fits is taken whole and in order, so that ties fall as they do in libsvm.
    `entering` gets the chosen variables' values.
    """
    for item in parallel(len(working) // BUCKET_SLOTS, cost=4 * len(betas)):
        choose(item, 0, 1, buckets, margin, starts, lows, highs, betas, gradient, working, entering)


@kernel(on="device", Wide=(f32, f64))
def choose_working_set_device(
    buckets: i32,
    margin: Wide,
    starts: Array[i32],
    lows: Array[Wide],
    highs: Array[Wide],
    betas: Array[Wide],
    gradient: Array[Wide],
    working: Array[i32],
    entering: Array[Wide],
) -> None:
    """choose_working_set_host, with a group for each bucket."""
    for item in groups(len(working) // BUCKET_SLOTS, size=LANES):
        choose(
            item,
            local_id(),
            LANES,
            buckets,
            margin,
            starts,
            lows,
            highs,
            betas,
            gradient,
            working,
            entering,
        )


@kernel(Wide=(f32, f64))
def list_moves(
    slots: i32,
    capacity: i32,
    clock: i32,
    starts: Array[i32],
    working: Array[i32],
    changes: Array[Wide],
    row_of: Array[i32],
    owners: Array[i32],
    stamps: Array[i32],
    counts: Array[i32],
    listed: Array[i32],
    amounts: Array[Wide],
    places: Array[i32],
) -> None:
    """Lists the variables that changed: first the fresh ones, whose rows are not in the cache.

    `counts` gets where each kind ends, and `places` where a row is or is to be kept, or -1. A fresh
    row takes the place of its bucket's least recently used, unless this round uses that too.
    """
    buckets = slots // BUCKET_SLOTS
    for problem in groups(len(starts) - 1, size=MOST_BUCKETS):
        me = local_id()
        mine = problem * slots + me * BUCKET_SLOTS
        first_row = problem * capacity
        is_bucket = me < buckets
        # 1 for a fresh row, and 2**16 for a cached one, so that one sum counts both.
        kinds = private(i32, BUCKET_SLOTS, fill=0)
        tally = 0
        for k in unrolled(BUCKET_SLOTS):
            if is_bucket and changes[mine + k] != 0:
                row = row_of[working[mine + k]]
                kinds[k] = 1 if row < 0 else 2**16
                tally += kinds[k]
                if row >= 0:
                    stamps[first_row + row] = clock
        before = group_prefix_sum(tally)
        total = group_sum(tally)
        fresh = total % 2**16
        for k in unrolled(BUCKET_SLOTS):
            if kinds[k] != 0:
                variable = working[mine + k]
                if kinds[k] == 1:
                    oldest = -1
                    age = clock
                    for way in range((capacity - me + buckets - 1) // buckets):
                        stamp = stamps[first_row + me + way * buckets]
                        oldest = me + way * buckets if stamp < age else oldest
                        age = min(age, stamp)
                    if oldest >= 0:
                        if age >= 0:
                            row_of[owners[first_row + oldest]] = -1
                        owners[first_row + oldest] = variable
                        stamps[first_row + oldest] = clock
                        row_of[variable] = oldest
                move = problem * slots + (
                    before % 2**16 if kinds[k] == 1 else fresh + before // 2**16
                )
                before += kinds[k]
                kept = row_of[variable]
                size = starts[problem + 1] - starts[problem]
                listed[move] = variable
                amounts[move] = changes[mine + k]
                places[move] = starts[problem] * capacity + kept * size if kept >= 0 else -1
        if me == 0:
            counts[2 * problem] = fresh
            counts[2 * problem + 1] = fresh + total // 2**16
