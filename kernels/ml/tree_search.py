"""The search for each node's best split.

A small node sorts its members. A larger one counts them into bins that span only its own ranks, so
the bins grow finer down the tree, and a feature that varies in a node can always split it.

The features that a node tries are dealt among `shares` searchers. If the first searcher's are all
constant, it goes on through the untried ones for a reserve, which counts if no other has a split.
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
    groups,
    helper,
    i32,
    i64,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    u32,
    u64,
    unrolled,
)

from ..common import NONE, quotient
from ..tree_growth import (
    ALL_CONSTANT,
    CANDIDATE_FIELDS,
    CUT,
    FEATURE,
    GAIN,
    IS_LEAF,
    IS_RESERVE,
    KEY,
    LEFT_SIZE,
    NO_SPLIT,
    NODE_FIELDS,
    POISSON,
    SIZE,
    SMALL,
    START,
    THREADS,
    beats,
    has_classes,
    has_logarithms,
    high_of,
    low_of,
    paired,
    random_bits,
)

BINS = THREADS
# A histogram has a count, a weight and this many channels. More take further passes.
CHANNELS_AT_ONCE = 14
SHUFFLES = 6
# The ranks that a thread of a group has in flight.
AHEAD = 4
SORTED, EITHER, TOGETHER = range(3)


@helper
def feature_at(turn: i32, features: i32, tried: i32, key: i32) -> i32:
    """A node's own order of the features, by the swap-or-not shuffle and a rotation."""
    if tried == features:
        return turn
    feature = turn
    for shuffle in unrolled(SHUFFLES):
        bits = random_bits(key, shuffle)
        partner = i32((bits >> 32) * u64(features) >> 32) - feature
        partner += features if partner < 0 else 0
        coin = (u32(max(feature, partner)) + u32(bits >> 24)) * (u32(bits) | 1) >> 31
        feature = partner if coin == 1 else feature
    feature -= i32((random_bits(key, SHUFFLES) >> 32) * u64(features) >> 32)
    return feature + features if feature < 0 else feature


@helper
def next_turn(turn: i32, shares: i32, tried: i32) -> i32:
    return turn + shares if turn + shares < tried else max(turn + 1, tried)


@helper
def channel_gain(criterion: i32, left: i32, total: i32, left_weight: i32, weight: i32) -> f32:
    """One channel's part of a split's gain. Gini's index is the squared error of the classes."""
    right_weight = weight - left_weight
    if not has_logarithms(criterion):
        contrast = f32(i64(left) * i64(weight) - i64(total) * i64(left_weight))
        return contrast / f32(left_weight) * (contrast / f32(right_weight))
    gain = f32(0)
    for is_left in (True, False):
        part = left if is_left else total - left
        part_weight = left_weight if is_left else right_weight
        if part > 0:
            gain += f32(part) * math.log(f32(part) * f32(weight) / (f32(part_weight) * f32(total)))
        elif criterion == POISSON and total > 0:
            gain = -math.inf
    return gain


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
) -> bool:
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
            cell = table[((column[members[i]] - low) >> shift) * width :]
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
    for i in range(count - 1):
        gain = graded(gains[i], sums[0, i], size, sums[1, i], sums[1, count - 1], least)
        if gain > found[GAIN]:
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
) -> bool:
    """search_bins, with a thread for each bin."""
    me = local_id()
    ranks = private(i32, AHEAD)
    my_low = NONE
    my_high = 0
    for step in range(me, size, AHEAD * THREADS):
        for i in unrolled(AHEAD):
            ranks[i] = column[members[step + i * THREADS if i * THREADS < size - step else step]]
            my_low = min(my_low, ranks[i])
            my_high = max(my_high, ranks[i])
    low = group_min(my_low)
    high = group_max(my_high)
    if low < high:
        shift = bin_shift(high - low)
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
                if size > AHEAD * THREADS:
                    for i in unrolled(AHEAD):
                        ranks[i] = column[members[min(step + i * THREADS, size - 1)]]
                for i in unrolled(AHEAD):
                    at = step + i * THREADS
                    if at < size:
                        place = (ranks[i] - low) >> shift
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
                    is_end = own > 0 and left < size
                elif field == 1:
                    left_weight = left
                elif is_end:
                    gain += channel_gain(criterion, left, totals[field], left_weight, totals[1])
        grade = graded(gain, left_size, size, left_weight, totals[1], least) if is_end else NO_SPLIT
        best = group_max(paired(grade - NO_SPLIT, BINS - me))
        place = BINS - low_of(best)
        found[GAIN] = high_of(best) + NO_SPLIT
        found[CUT] = last_rank_in(place, low, shift)
        found[LEFT_SIZE] = group_max(left_size if me == place else 0)
    return low < high


@helper
def search(
    method: int,
    node: i32,
    share: i32,
    criterion: i32,
    channels: i32,
    count: i32,
    tried: i32,
    shares: i32,
    least_size: i32,
    nodes: Array[i32],
    least_weights: Array[i32],
    ranks: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    candidates: Array[i32],
) -> None:
    start = nodes[node * NODE_FIELDS + START]
    size = nodes[node * NODE_FIELDS + SIZE]
    key = nodes[node * NODE_FIELDS + KEY]
    features = quotient(len(ranks), count)
    least = private(i32, 2)
    least[0] = least_size
    least[1] = least_weights[node]
    best = private(i32, CANDIDATE_FIELDS, fill=0)
    best[GAIN] = ALL_CONSTANT
    turn = NONE if least_weights[node] == IS_LEAF else share
    has_varied = False
    while turn < tried or (share == 0 and turn < features and not has_varied):
        feature = feature_at(turn, features, tried, key)
        found = private(i32, CANDIDATE_FIELDS, fill=0)
        column = ranks[feature * count :]
        mine = members[start:]
        amounts = quanta[start:]
        plane = len(members)
        if method == TOGETHER:
            varies = search_together(
                criterion, channels, size, plane, least, column, mine, amounts, found
            )
        elif method == SORTED or size <= SMALL:
            varies = search_sorted(
                criterion, channels, size, plane, least, column, mine, amounts, found
            )
        else:
            varies = search_bins(
                criterion, channels, size, plane, least, column, mine, amounts, found
            )
        has_varied = has_varied or varies
        if varies and beats(found[GAIN], feature, best, key):
            found[FEATURE] = feature
            found[IS_RESERVE] = i32(turn >= tried)
            for field in unrolled(CANDIDATE_FIELDS):
                best[field] = found[field]
        turn = next_turn(turn, shares, tried)
    if method != TOGETHER or local_id() == 0:
        for field in unrolled(CANDIDATE_FIELDS):
            candidates[(node * shares + share) * CANDIDATE_FIELDS + field] = best[field]


@kernel(on="host")
def search_nodes_host(
    criterion: i32,
    channels: i32,
    count: i32,
    tried: i32,
    shares: i32,
    least_size: i32,
    nodes: Array[i32],
    least_weights: Array[i32],
    ranks: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    candidates: Array[i32],
) -> None:
    """Each searcher's best split."""
    for item in parallel(len(least_weights) * shares, cost=8 * len(members) * tried):
        node = quotient(item, shares)
        search(
            EITHER, node, item - node * shares, criterion, channels, count, tried, shares,
            least_size, nodes, least_weights, ranks, members, quanta, candidates,
        )  # fmt: skip


@kernel(on="device")
def search_nodes_device(
    criterion: i32,
    channels: i32,
    count: i32,
    tried: i32,
    shares: i32,
    least_size: i32,
    nodes: Array[i32],
    least_weights: Array[i32],
    ranks: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    candidates: Array[i32],
) -> None:
    """search_nodes_host, for the small nodes."""
    for item in parallel(len(least_weights) * shares):
        node = quotient(item, shares)
        if nodes[node * NODE_FIELDS + SIZE] <= SMALL:
            search(
                SORTED, node, item - node * shares, criterion, channels, count, tried, shares,
                least_size, nodes, least_weights, ranks, members, quanta, candidates,
            )  # fmt: skip


@kernel(on="device")
def search_large_nodes(
    large: Array[i32],
    criterion: i32,
    channels: i32,
    count: i32,
    tried: i32,
    shares: i32,
    least_size: i32,
    nodes: Array[i32],
    least_weights: Array[i32],
    ranks: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    candidates: Array[i32],
) -> None:
    """search_nodes_host, with a group for each searcher of the nodes that are listed."""
    for item in groups(len(large) * shares, size=THREADS):
        entry = quotient(item, shares)
        search(
            TOGETHER, large[entry], item - entry * shares, criterion, channels, count, tried,
            shares, least_size, nodes, least_weights, ranks, members, quanta, candidates,
        )  # fmt: skip
