"""Sequential minimal optimisation on a working set, for a batch of problems.

kernels/dual_problems.py states them.
"""

import math

from navatala_gpu.lang import (
    Array,
    T,
    atomic_max,
    barrier,
    bit_cast,
    copy_aligned,
    f32,
    f64,
    group_max,
    group_min,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    unrolled,
)

from ..common import NONE, Wide, widening
from ..distances import pair_term
from ..dual_problems import BUCKET_SLOTS, MOST_BUCKETS, MOST_SLOTS, fall_offset, rise_offset
from ..similarities import to_similarities

# For a pair along which the objective is straight or concave.
SLIGHT_CURVATURE = 1e-12
# A problem's progress. MIDDLE is that of the gap, and so the negative of the intercept.
GAP, MIDDLE, STEPS, PROGRESS_FIELDS = range(4)
# A round ends at this share of its first gap, unless it holds the whole problem.
ROUND_SHARE = 0.1
# Of the tolerance, for the last gap. A few more steps there spare whole rounds.
LAST_SHARE = 0.25
# The CPU's slots come in runs of this many.
HOST_RUN = 32
EXPORTS = {"most_slots": MOST_SLOTS, "bucket_slots": BUCKET_SLOTS, "host_slot_run": HOST_RUN}


@helper
def rise_stop(beta: Wide, high: Wide) -> Wide:
    """The slope changes at zero, so a step ends there."""
    return 0 if beta < 0 else high


@helper
def fall_stop(beta: Wide, low: Wide) -> Wide:
    return 0 if beta > 0 else low


@helper
def raised(beta: Wide, step: Wide, high: Wide) -> Wide:
    """It lands on a stop exactly."""
    stop = rise_stop(beta, high)
    return stop if step >= stop - beta else min(beta + step, stop)


@helper
def bid(worth: f32, slot: i32) -> i32:
    """An integer that rises with the worth, and whose last bits are the slot."""
    bits = bit_cast(worth, i32)
    return (bits ^ (bits >> 31 & NONE)) & -MOST_SLOTS | slot


@helper
def curvature_of(own: T, other: T, between: T) -> Wide:
    curvature = Wide(own) + Wide(other) - 2 * Wide(between)
    return curvature if curvature > 0 else SLIGHT_CURVATURE


@helper
def partner_bid(excess: Wide, curvature: Wide, tolerance: Wide, slot: i32) -> i32:
    """By what the objective would lose, or -1 if the pair is near enough to optimal."""
    worth = f32(excess) * f32(excess) / f32(curvature)
    return bid(worth, slot) & NONE | -i32(not excess > tolerance)


@helper
def round_tolerance(gap: Wide, tolerance: Wide, is_whole: bool) -> Wide:
    return max(LAST_SHARE * tolerance, 0 if is_whole else ROUND_SHARE * gap)


@widening
@kernel(on="device", T=(f32, f64), Wide=(f32, f64))
def optimise_device(
    slots: i32,
    round_steps: i32,
    most_steps: Wide,
    margin: Wide,
    tolerance: Wide,
    starts: Array[i32],
    working: Array[i32],
    table: Array[T],
    lows: Array[Wide],
    highs: Array[Wide],
    gradient: Array[Wide],
    entering: Array[Wide],
    earlier: Array[Wide],
    betas: Array[Wide],
    changes: Array[Wide],
    progress: Array[Wide],
) -> None:
    """A round of steps within each working set, whose similarities are the table.

    A thread holds a bucket. It bids for a place in the pair, and posts what the others will need
    if it wins, so that a step takes two barriers. No array is both read and written, or on Vulkan
    each barrier would be a fence too: so `earlier` is the progress of the round before.
    """
    for problem in groups(len(starts) - 1, size=MOST_BUCKETS):
        me = local_id()
        is_bucket = me * BUCKET_SLOTS < slots
        mine = me * BUCKET_SLOTS if is_bucket else 0
        rows = table[problem * slots * slots :]
        slopes = private(Wide, BUCKET_SLOTS, fill=0)
        held = private(Wide, BUCKET_SLOTS, fill=0)
        low = private(Wide, BUCKET_SLOTS, fill=0)
        high = private(Wide, BUCKET_SLOTS, fill=0)
        rises = private(Wide, BUCKET_SLOTS)
        falls = private(Wide, BUCKET_SLOTS)
        selves = private(T, BUCKET_SLOTS)
        my_least = Wide(math.inf)
        my_greatest = Wide(-math.inf)
        for k in unrolled(BUCKET_SLOTS):
            variable = working[problem * slots + mine + k]
            selves[k] = rows[(mine + k) * (slots + 1)]
            if is_bucket and variable >= 0:
                slopes[k] = gradient[variable]
                held[k] = entering[problem * slots + mine + k]
                low[k] = lows[variable]
                high[k] = highs[variable]
            rises[k] = rise_offset(held[k], high[k], margin)
            falls[k] = fall_offset(held[k], low[k], margin)
            my_least = min(my_least, slopes[k] + rises[k])
            my_greatest = max(my_greatest, slopes[k] + falls[k])
        state = progress[problem * PROGRESS_FIELDS :]
        taken = earlier[problem * PROGRESS_FIELDS + STEPS]
        # Two for even steps and two for odd, so that one pair is cleared while the other is used.
        winners = shared(i32, 4)
        posted = shared(Wide, 4, MOST_BUCKETS)
        if me < 4:
            winners[me] = -NONE
        barrier()
        least = group_min(my_least)
        gap = group_max(my_greatest) - least
        enough = round_tolerance(gap, tolerance, starts[problem + 1] - starts[problem] <= slots)
        allowed = i32(min(most_steps - taken, Wide(round_steps))) if gap >= tolerance else 0
        rise = least
        steps = 0
        while steps < allowed:
            turn = steps % 2 * 2
            my_bid = -NONE
            my_slope = Wide(0)
            my_room = Wide(0)
            my_self = T(0)
            for k in unrolled(BUCKET_SLOTS):
                slope = slopes[k] + rises[k]
                offer = bid(f32(rise - slope), me * BUCKET_SLOTS + k)
                if offer > my_bid:
                    my_bid = offer
                    my_slope = slope
                    my_room = rise_stop(held[k], high[k]) - held[k]
                    my_self = selves[k]
            posted[0, me] = my_slope
            posted[1, me] = my_room
            posted[2, me] = Wide(my_self)
            atomic_max(winners, turn, my_bid)
            barrier()
            if me < 2:
                winners[2 - turn + me] = -NONE
            up = winners[turn] & (MOST_SLOTS - 1)
            up_row = private(T, BUCKET_SLOTS)
            copy_aligned(up_row, rows[min(up, slots - 1) * slots + mine :], BUCKET_SLOTS)
            rise = posted[0, up // BUCKET_SLOTS]
            up_room = posted[1, up // BUCKET_SLOTS]
            up_self = T(posted[2, up // BUCKET_SLOTS])
            # Compared crosswise, so that a step has one division.
            my_slot = -1
            my_slope = 0
            my_curvature = Wide(1)
            for k in unrolled(BUCKET_SLOTS):
                excess = slopes[k] + falls[k] - rise
                curvature = curvature_of(up_self, selves[k], up_row[k])
                is_better = excess * excess * my_curvature >= my_slope * my_slope * curvature
                if is_better and excess > enough:
                    my_slot = me * BUCKET_SLOTS + k
                    my_slope = excess
                    my_room = held[k] - fall_stop(held[k], low[k])
                    my_curvature = curvature
            if my_slot >= 0:
                my_step = my_slope / my_curvature
                atomic_max(winners, turn + 1, bid(f32(my_slope * my_step), my_slot))
                posted[3, me] = min(my_step, my_room, up_room)
            barrier()
            won = winners[turn + 1]
            if won < 0:
                break
            down = won & (MOST_SLOTS - 1)
            down_row = private(T, BUCKET_SLOTS)
            copy_aligned(down_row, rows[down * slots + mine :], BUCKET_SLOTS)
            step = posted[3, down // BUCKET_SLOTS]
            for k in unrolled(BUCKET_SLOTS):
                slopes[k] += step * (Wide(up_row[k]) - Wide(down_row[k]))
            if me == up // BUCKET_SLOTS or me == down // BUCKET_SLOTS:
                for k in unrolled(BUCKET_SLOTS):
                    if me * BUCKET_SLOTS + k == up:
                        held[k] = raised(held[k], step, high[k])
                    if me * BUCKET_SLOTS + k == down:
                        held[k] = -raised(-held[k], step, -low[k])
                    rises[k] = rise_offset(held[k], high[k], margin)
                    falls[k] = fall_offset(held[k], low[k], margin)
            steps += 1
        for k in unrolled(BUCKET_SLOTS):
            slot = problem * slots + mine + k
            if is_bucket:
                changes[slot] = held[k] - entering[slot]
                if working[slot] >= 0:
                    betas[working[slot]] = held[k]
        if me == 0:
            state[GAP] = gap
            state[MIDDLE] = least + gap / 2
            state[STEPS] = taken + Wide(steps)


@helper
def point_of(slot: i32, features: i32) -> i32:
    """Where it starts, in panels of HOST_RUN."""
    return slot // HOST_RUN * HOST_RUN * features + slot % HOST_RUN


@helper
def fill_row(
    row: Array[T],
    slot: i32,
    used: i32,
    features: i32,
    kind: i32,
    degree: i32,
    gamma: T,
    offset: T,
    points: Array[T],
    product: bool,
) -> None:
    """The similarities of one point to all, or with a slot of -1, of each to itself."""
    for first in range(0, used, HOST_RUN):
        sums = private(T, HOST_RUN, fill=0)
        for feature in range(features):
            line = points[first * features + feature * HOST_RUN :]
            if slot >= 0:
                value = points[point_of(slot, features) + feature * HOST_RUN]
                for i in range(HOST_RUN):
                    sums[i] += pair_term(line[i], value, False, product)
            elif product:
                for i in range(HOST_RUN):
                    sums[i] += line[i] * line[i]
        to_similarities(sums, HOST_RUN, kind, degree, gamma, offset, product)
        for i in range(HOST_RUN):
            row[first + i] = sums[i]


@kernel(on="host", T=(f32, f64), Wide=(f64,), product=(False, True))
def optimise_host(
    slots: i32,
    round_steps: i32,
    most_steps: Wide,
    margin: Wide,
    tolerance: Wide,
    starts: Array[i32],
    working: Array[i32],
    table: Array[T],
    lows: Array[Wide],
    highs: Array[Wide],
    gradient: Array[Wide],
    entering: Array[Wide],
    earlier: Array[Wide],
    betas: Array[Wide],
    changes: Array[Wide],
    progress: Array[Wide],
    features: i32,
    kind: i32,
    degree: i32,
    gamma: T,
    offset: T,
    chosen_points: Array[T],
    *,
    product: bool,
) -> None:
    """optimise_device. It fills a row of the table when it needs one, from panels of the set.

    A step's time goes by the slots, so a long round keeps only those that its first steps used,
    if that drops enough of them to pay for filling the table again.
    """
    for problem in parallel(len(starts) - 1, cost=16 * len(table)):
        variables = working[problem * slots :]
        rows = table[problem * slots * slots :]
        points = chosen_points[problem * slots * features :]
        slopes = private(Wide, MOST_SLOTS)
        held = private(Wide, MOST_SLOTS)
        rises = private(Wide, MOST_SLOTS)
        falls = private(Wide, MOST_SLOTS)
        selves = private(T, MOST_SLOTS)
        is_filled = private(i32, MOST_SLOTS)
        # Each slot's place in the working set.
        homes = private(i32, MOST_SLOTS)
        least = Wide(math.inf)
        greatest = Wide(-math.inf)
        for slot in range(slots):
            at = variables[slot]
            slopes[slot] = gradient[at] if at >= 0 else 0
            held[slot] = entering[problem * slots + slot]
            rises[slot] = rise_offset(held[slot], highs[at] if at >= 0 else 0, margin)
            falls[slot] = fall_offset(held[slot], lows[at] if at >= 0 else 0, margin)
            is_filled[slot] = 0
            homes[slot] = slot
            changes[problem * slots + slot] = 0
            least = min(least, slopes[slot] + rises[slot])
            greatest = max(greatest, slopes[slot] + falls[slot])
        state = progress[problem * PROGRESS_FIELDS :]
        taken = earlier[problem * PROGRESS_FIELDS + STEPS]
        gap = greatest - least
        enough = round_tolerance(gap, tolerance, starts[problem + 1] - starts[problem] <= slots)
        allowed = i32(min(most_steps - taken, Wide(round_steps))) if gap >= tolerance else 0
        used = slots
        filled = 0
        rise = least
        steps = 0
        while steps < allowed:
            narrows = steps == slots and 4 * filled < 3 * slots
            if narrows:
                kept = 0
                for slot in range(slots):
                    if is_filled[slot] != 0:
                        homes[kept] = slot
                        slopes[kept] = slopes[slot]
                        held[kept] = held[slot]
                        rises[kept] = rises[slot]
                        falls[kept] = falls[slot]
                        is_filled[slot] = 0
                        source = points[point_of(slot, features) :]
                        for line in range(0, features * HOST_RUN, HOST_RUN):
                            points[point_of(kept, features) + line] = source[line]
                        kept += 1
                used = kept
            if steps == 0 or narrows:
                fill_row(selves, -1, used, features, kind, degree, gamma, offset, points, product)
            won = -NONE
            for slot in range(used):
                won = max(won, bid(f32(rise - (slopes[slot] + rises[slot])), slot))
            up = won & (MOST_SLOTS - 1)
            rise = slopes[up] + rises[up]
            up_row = rows[up * slots :]
            if is_filled[up] == 0:
                fill_row(up_row, up, used, features, kind, degree, gamma, offset, points, product)
                is_filled[up] = 1
                filled += 1
            up_self = selves[up]
            won = -1
            for slot in range(used):
                curvature = curvature_of(up_self, selves[slot], up_row[slot])
                won = max(
                    won, partner_bid(slopes[slot] + falls[slot] - rise, curvature, enough, slot)
                )
            if won < 0:
                break
            down = won & (MOST_SLOTS - 1)
            row = rows[down * slots :]
            if is_filled[down] == 0:
                fill_row(row, down, used, features, kind, degree, gamma, offset, points, product)
                is_filled[down] = 1
                filled += 1
            high = highs[variables[homes[up]]]
            low = lows[variables[homes[down]]]
            room = min(
                rise_stop(held[up], high) - held[up], held[down] - fall_stop(held[down], low)
            )
            excess = slopes[down] + falls[down] - rise
            step = min(excess / curvature_of(up_self, selves[down], up_row[down]), room)
            for slot in range(used):
                slopes[slot] += step * (Wide(up_row[slot]) - Wide(row[slot]))
            held[up] = raised(held[up], step, high)
            held[down] = -raised(-held[down], step, -low)
            for side in range(2):
                moved = up if side == 0 else down
                rises[moved] = rise_offset(held[moved], highs[variables[homes[moved]]], margin)
                falls[moved] = fall_offset(held[moved], lows[variables[homes[moved]]], margin)
            steps += 1
        for slot in range(used):
            at = variables[homes[slot]]
            if at >= 0:
                changes[problem * slots + homes[slot]] = held[slot] - betas[at]
                betas[at] = held[slot]
        state[GAP] = gap
        state[MIDDLE] = least + gap / 2
        state[STEPS] = taken + Wide(steps)
