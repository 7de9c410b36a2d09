"""The best cut of one feature in one node. kernels/tree_growth.py has the layout.

A small node sorts its members. A larger one counts them into bins that span only its own ranks, so
the bins grow finer down the tree, and a feature that varies in a node can always split it.
"""

import math

from navatala_gpu.lang import (
    Array,
    atomic_add,
    barrier,
    bit_cast,
    f32,
    group_max,
    group_min,
    group_prefix_sum,
    helper,
    i32,
    i64,
    local_id,
    private,
    shared,
    unrolled,
)

from .common import NONE
from .tree_growth import (
    CUT,
    GAIN,
    LEFT_SIZE,
    NO_SPLIT,
    POISSON,
    SHIFT,
    SMALL,
    THREADS,
    has_classes,
    has_logarithms,
    high_of,
    low_of,
    paired,
)

BINS = THREADS
# A histogram has a count, a weight and this many channels. More take further passes.
CHANNELS_AT_ONCE = 14
# The ranks that a thread of a group has in flight.
AHEAD = 4
# A zoom parts a bin into 2**ZOOM. The MARGIN bins at each end take all that lies further out, and
# a group's threads spread over them so as not to queue at one.
ZOOM, MARGIN = 6, 32


@helper
def divergence(part: f32, expected: f32, surplus: f32) -> f32:
    """part log(part / expected) - surplus, by its series where those two would cancel."""
    inverse = 1 / expected
    r = surplus * inverse
    if abs(r) < 0.1:
        return surplus * r * (1 / 2 - r * (1 / 6 - r * (1 / 12 - r * (1 / 20 - r * (1 / 30)))))
    return part * math.log(part * inverse) - surplus if part > 0 else expected


@helper
def channel_gain(criterion: i32, left: i32, total: i32, left_weight: i32, weight: i32) -> f32:
    """One channel's part of a split's gain. Gini's index is the squared error of the classes."""
    right_weight = weight - left_weight
    contrast = f32(i64(left) * i64(weight) - i64(total) * i64(left_weight))
    if not has_logarithms(criterion):
        return contrast * contrast / (f32(left_weight) * f32(right_weight))
    if total == 0:
        return 0
    if criterion == POISSON and (left == 0 or left == total):
        return -math.inf
    per_weight = 1 / f32(weight)
    mean = f32(total) * per_weight
    surplus = contrast * per_weight
    on_left = divergence(f32(left), mean * f32(left_weight), surplus)
    return on_left + divergence(f32(total - left), mean * f32(right_weight), -surplus)


@helper
def graded(
    gain: f32, left_size: i32, size: i32, left_weight: i32, weight: i32, least: Array[i32]
) -> i32:
    """The gain's bits, if both sides have the least size and the least weight."""
    is_allowed = min(left_size, size - left_size) >= least[0]
    is_allowed = is_allowed and min(left_weight, weight - left_weight) >= least[1]
    return max(bit_cast(gain, i32), 0) if is_allowed and gain > -math.inf else NO_SPLIT


@helper
def bin_shift(span: i32) -> i32:
    shift = 0
    while span >> shift >= BINS:
        shift += 1
    return shift


@helper
def zoomed_shift(found: Array[i32]) -> i32:
    return max(found[SHIFT] - ZOOM, 0)


@helper
def zoomed_low(found: Array[i32]) -> i32:
    """So that the cut is the edge in the middle."""
    return found[CUT] + 1 - (BINS // 2 << zoomed_shift(found))


@helper
def bin_of(rank: i32, low: i32, shift: i32, lane: i32, zooms: bool) -> i32:
    place = (rank - low) >> shift
    if not zooms:
        return place
    return lane if place < MARGIN else BINS - 1 - lane if place >= BINS - MARGIN else place


@helper
def can_cut_after(place: i32, zooms: bool) -> bool:
    return not zooms or MARGIN <= place < BINS - MARGIN


@helper
def last_rank_in(place: i32, low: i32, shift: i32) -> i32:
    return low + (place << shift) + ((1 << shift) - 1)


@helper
def search_sorted(
    criterion: i32,
    channels: i32,
    size: i32,
    plane: i32,
    least: Array[i32],
    column: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    found: Array[i32],
) -> bool:
    """Whether the feature varies. If so, `found` gets its best split."""
    order = private(i64, SMALL)
    for i in range(size):
        order[i] = paired(column[members[i]], i)
    for i in range(1, size):
        entry = order[i]
        place = i
        while place > 0 and order[place - 1] > entry:
            order[place] = order[place - 1]
            place -= 1
        order[place] = entry
    if high_of(order[0]) == high_of(order[size - 1]):
        return False
    gains = private(f32, SMALL)
    left_weights = private(i32, SMALL)
    lefts = private(i32, SMALL)
    weight = 0
    channel = NONE if has_classes(criterion) else 0
    for i in range(size):
        weight += quanta[low_of(order[i])]
        left_weights[i] = weight
        gains[i] = 0
        if has_classes(criterion):
            channel = min(channel, quanta[plane + i])
    while channel < channels:
        total = 0
        following = NONE if has_classes(criterion) else channel + 1
        for i in range(size):
            member = low_of(order[i])
            if has_classes(criterion):
                label = quanta[plane + member]
                total += quanta[member] * i32(label == channel)
                following = min(following, label if label > channel else NONE)
            else:
                total += quanta[(channel + 1) * plane + member]
            lefts[i] = total
        for i in range(size - 1):
            gains[i] += channel_gain(criterion, lefts[i], total, left_weights[i], weight)
        channel = following
    found[GAIN] = NO_SPLIT
    for i in range(size - 1):
        gain = graded(gains[i], i + 1, size, left_weights[i], weight, least)
        if gain > found[GAIN] and high_of(order[i]) != high_of(order[i + 1]):
            found[GAIN] = gain
            found[CUT] = high_of(order[i])
            found[LEFT_SIZE] = i + 1
    return True


@helper
def search_bins(
    criterion: i32,
    channels: i32,
    size: i32,
    plane: i32,
    least: Array[i32],
    column: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    found: Array[i32],
    zooms: bool,
) -> bool:
    """search_sorted, by a histogram of all the node's ranks, or of those around `found`."""
    if zooms:
        low = zoomed_low(found)
        shift = zoomed_shift(found)
        bins = i32(BINS)
    else:
        low = NONE
        high = 0
        for i in range(size):
            low = min(low, column[members[i]])
            high = max(high, column[members[i]])
        if low == high:
            return False
        shift = bin_shift(high - low)
        bins = ((high - low) >> shift) + 1
    table = private(i32, BINS * (CHANNELS_AT_ONCE + 2))
    filled = private(i32, BINS + 1)
    sums = private(i32, 3, BINS)
    gains = private(f32, BINS)
    count = 0
    for first in range(0, channels, CHANNELS_AT_ONCE):
        taken = min(channels - first, CHANNELS_AT_ONCE)
        width = taken + 2
        for i in range(bins * width):
            table[i] = 0
        for i in range(size):
            cell = table[bin_of(column[members[i]], low, shift, 0, zooms) * width :]
            cell[0] += 1
            cell[1] += quanta[i]
            if not has_classes(criterion):
                for c in range(taken):
                    cell[2 + c] += quanta[(first + c + 1) * plane + i]
            elif 0 <= quanta[plane + i] - first < taken:
                cell[2 + quanta[plane + i] - first] += quanta[i]
        if first == 0:
            for place in range(bins):
                filled[count] = place
                gains[place] = 0
                count += i32(table[place * width] > 0)
        for field in range(0 if first == 0 else 2, width):
            total = 0
            for i in range(count):
                total += table[filled[i] * width + field]
                sums[min(field, 2), i] = total
            weight = sums[1, count - 1]
            is_present = field >= 2 and (total > 0 or not has_classes(criterion))
            for i in range(count - 1 if is_present else 0):
                gains[i] += channel_gain(criterion, sums[2, i], total, sums[1, i], weight)
    found[GAIN] = NO_SPLIT
    found[SHIFT] = shift
    for i in range(count - 1):
        gain = graded(gains[i], sums[0, i], size, sums[1, i], sums[1, count - 1], least)
        if gain > found[GAIN] and can_cut_after(filled[i], zooms):
            found[GAIN] = gain
            found[CUT] = last_rank_in(filled[i], low, shift)
            found[LEFT_SIZE] = sums[0, i]
    return True


@helper
def search_together(
    criterion: i32,
    channels: i32,
    size: i32,
    plane: i32,
    least: Array[i32],
    column: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    found: Array[i32],
    zooms: bool,
) -> bool:
    """search_bins, with a thread for each bin."""
    me = local_id()
    ranks = private(i32, AHEAD)
    if zooms:
        low = zoomed_low(found)
        shift = zoomed_shift(found)
        varies = True
    else:
        my_low = NONE
        my_high = 0
        for step in range(me, size, AHEAD * THREADS):
            for i in unrolled(AHEAD):
                at = step + i * THREADS if i * THREADS < size - step else step
                ranks[i] = column[members[at]]
                my_low = min(my_low, ranks[i])
                my_high = max(my_high, ranks[i])
        low = group_min(my_low)
        span = group_max(my_high) - low
        shift = bin_shift(span)
        varies = span > 0
    if varies:
        table = shared(i32, (CHANNELS_AT_ONCE + 2) * BINS)
        totals = shared(i32, CHANNELS_AT_ONCE + 2)
        left_size = 0
        left_weight = 0
        is_end = False
        gain = f32(0)
        for first in range(0, channels, CHANNELS_AT_ONCE):
            taken = min(channels - first, CHANNELS_AT_ONCE)
            for field in range(taken + 2):
                table[field * BINS + me] = 0
            barrier()
            for step in range(me, size, AHEAD * THREADS):
                if zooms or size > AHEAD * THREADS:
                    for i in unrolled(AHEAD):
                        ranks[i] = column[members[min(step + i * THREADS, size - 1)]]
                for i in unrolled(AHEAD):
                    at = step + i * THREADS
                    if at < size:
                        place = bin_of(ranks[i], low, shift, me % MARGIN, zooms)
                        atomic_add(table, place, 1)
                        atomic_add(table, BINS + place, quanta[at])
                        if not has_classes(criterion):
                            for c in range(taken):
                                amount = quanta[(first + c + 1) * plane + at]
                                atomic_add(table, (2 + c) * BINS + place, amount)
                        elif 0 <= quanta[plane + at] - first < taken:
                            line = 2 + quanta[plane + at] - first
                            atomic_add(table, line * BINS + place, quanta[at])
            barrier()
            for field in range(0 if first == 0 else 2, taken + 2):
                own = table[field * BINS + me]
                left = group_prefix_sum(own) + own
                if me == BINS - 1:
                    totals[field] = left
                barrier()
                if field == 0:
                    left_size = left
                    is_end = own > 0 and left < size and can_cut_after(me, zooms)
                elif field == 1:
                    left_weight = left
                elif is_end:
                    gain += channel_gain(criterion, left, totals[field], left_weight, totals[1])
        grade = graded(gain, left_size, size, left_weight, totals[1], least) if is_end else NO_SPLIT
        best = group_max(paired(grade - NO_SPLIT, BINS - me))
        place = BINS - low_of(best)
        found[GAIN] = high_of(best) + NO_SPLIT
        found[CUT] = last_rank_in(place, low, shift)
        found[SHIFT] = shift
        found[LEFT_SIZE] = group_max(left_size if me == place else 0)
    return varies
