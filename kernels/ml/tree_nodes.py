"""A level of nodes: their values, their division in two, and their place in the finished trees.

A helper with `lanes` is run by a group of that many threads, or by one thread alone.
"""

import math
from typing import Any

from navatala_gpu.lang import (
    Array,
    T,
    atomic_add,
    bit_cast,
    f32,
    f64,
    group_max,
    group_min,
    group_prefix_sum,
    group_sum,
    groups,
    helper,
    i32,
    i64,
    kernel,
    local_id,
    parallel,
    private,
    unrolled,
)

from ..common import NONE, Wide, octave_below, widening
from ..tree_growth import (
    CANDIDATE_FIELDS,
    CUT,
    ENTROPY,
    FEATURE,
    GAIN,
    GINI,
    IS_LEAF,
    KEY,
    LEFT_SIZE,
    NODE_FIELDS,
    POISSON,
    SIZE,
    SMALL,
    SQUARED_ERROR,
    START,
    THREADS,
    TREE,
    chosen_split,
    has_classes,
    has_logarithms,
    low_of,
    paired,
    random_number,
)

FULL_SCALE = 2.0**29
CLASSES_AT_ONCE = 4
# A thread's positions in one step of a group's division.
RUN = 4
# The limits on growth.
LEAST_SIZE, LEAST_FRACTION, LEAST_DECREASE = range(3)
EXPORTS = {
    "small_node": SMALL,
    "node_fields": NODE_FIELDS,
    "node_size": SIZE,
    "candidate_fields": CANDIDATE_FIELDS,
    "gini_criterion": GINI,
    "entropy_criterion": ENTROPY,
    "log_loss_criterion": ENTROPY,
    "squared_error_criterion": SQUARED_ERROR,
    "poisson_criterion": POISSON,
}


@helper
def summed(value: Any, lanes: int) -> Any:
    if lanes == 1:
        return value
    return group_sum(value)


@helper
def weight_at(
    position: i32,
    members: Array[i32],
    repeats: Array[i32],
    weights: Array[T],
    labels: Array[i32],
    class_weights: Array[T],
    first_class: i32,
) -> T:
    weight = T(repeats[position])
    if len(weights) > 0:
        weight *= weights[members[position]]
    if len(class_weights) > 0:
        weight *= class_weights[first_class + labels[members[position]]]
    return weight


@helper
def describe(
    node: i32,
    lane: i32,
    lanes: int,
    criterion: i32,
    channels: i32,
    depth: i32,
    limits: Array[T],
    nodes: Array[i32],
    members: Array[i32],
    repeats: Array[i32],
    weights: Array[T],
    labels: Array[i32],
    class_weights: Array[T],
    targets: Array[T],
    tree_masses: Array[T],
    values: Array[T],
    summaries: Array[T],
    least_weights: Array[i32],
    least_gains: Array[f32],
    quanta: Array[i32],
) -> None:
    start = nodes[node * NODE_FIELDS + START]
    stop = start + nodes[node * NODE_FIELDS + SIZE]
    tree = nodes[node * NODE_FIELDS + TREE]
    row = tree * channels
    value = values[node * channels :]
    middle = members[start + (stop - start) // 2]
    mass = T(0)
    for at in range(start + lane, stop, lanes):
        mass += weight_at(at, members, repeats, weights, labels, class_weights, row)
    mass = summed(mass, lanes)
    impurity = T(0)
    # Of the sums that the search will form.
    reach = T(0)
    is_mixed = False
    if has_classes(criterion):
        for first in range(0, channels, CLASSES_AT_ONCE):
            sums = private(T, CLASSES_AT_ONCE, fill=0)
            for at in range(start + lane, stop, lanes):
                weight = weight_at(at, members, repeats, weights, labels, class_weights, row)
                label = labels[members[at]]
                for c in unrolled(CLASSES_AT_ONCE):
                    sums[c] += weight if label == first + c else 0
            for c in unrolled(CLASSES_AT_ONCE):
                if first + c < channels:
                    share = summed(sums[c], lanes) / mass
                    if lane == 0:
                        value[first + c] = share
                    if share > 0:
                        is_mixed = is_mixed or first + c != labels[middle]
                        rarity = 1 - share if criterion == GINI else math.log(share) / -math.log(2)
                        impurity += share * rarity
        reach = mass
    else:
        for output in range(channels):
            pivot = targets[middle * channels + output]
            lead = T(0)
            spread = T(0)
            for at in range(start + lane, stop, lanes):
                weight = weight_at(at, members, repeats, weights, labels, class_weights, row)
                offset = weight * (targets[members[at] * channels + output] - pivot)
                lead += offset
                spread += abs(offset)
            mean = pivot + summed(lead, lanes) / mass
            spread = summed(spread, lanes)
            is_mixed = is_mixed or spread > 0
            reach = max(reach, spread + mass * pivot if criterion == POISSON else spread)
            loss = T(0)
            for at in range(start + lane, stop, lanes):
                weight = weight_at(at, members, repeats, weights, labels, class_weights, row)
                y = targets[members[at] * channels + output]
                if criterion == SQUARED_ERROR:
                    loss += weight * (y - mean) * (y - mean)
                elif y > 0:
                    loss += weight * y * math.log(y / mean)
            impurity += summed(loss, lanes) / mass / T(channels)
            if lane == 0:
                value[output] = mean

    per_weight = 1 / octave_below(mass)
    per_target = 1 / octave_below(reach)
    tree_mass = mass if depth == 0 else tree_masses[tree]
    least_mass = limits[LEAST_FRACTION] * tree_mass
    is_open = is_mixed and T(stop - start) >= limits[LEAST_SIZE] and mass >= 2 * least_mass
    if lane == 0:
        if depth == 0:
            tree_masses[tree] = mass
        summaries[2 * node] = mass
        summaries[2 * node + 1] = impurity
        least_weights[node] = (
            math.ceil(least_mass * per_weight * FULL_SCALE) if is_open else IS_LEAF
        )
        # In the units of the search's gains.
        least = limits[LEAST_DECREASE] * tree_mass * per_target * FULL_SCALE
        if least > 0 and not has_logarithms(criterion):
            least *= mass * per_target * FULL_SCALE
        least *= math.log(2) if criterion == ENTROPY else 1 if criterion == GINI else T(channels)
        least_gains[node] = f32(min(least, 3e38))
    for at in range(start + lane, stop if is_open else start, lanes):
        weight = weight_at(at, members, repeats, weights, labels, class_weights, row)
        quanta[at] = max(math.floor(weight * per_weight * FULL_SCALE + 0.5), 1)
        if has_classes(criterion):
            quanta[len(members) + at] = labels[members[at]]
            continue
        for output in range(channels):
            y = targets[members[at] * channels + output]
            y -= targets[middle * channels + output] if criterion == SQUARED_ERROR else 0
            quantum = math.floor(weight * y * per_target * FULL_SCALE + 0.5)
            is_lost = criterion == POISSON and y > 0 and quantum == 0
            quanta[(output + 1) * len(members) + at] = 1 if is_lost else quantum


@kernel(T=(f32, f64))
def describe_nodes(
    largest: i32,
    criterion: i32,
    channels: i32,
    depth: i32,
    limits: Array[T],
    nodes: Array[i32],
    members: Array[i32],
    repeats: Array[i32],
    weights: Array[T],
    labels: Array[i32],
    class_weights: Array[T],
    targets: Array[T],
    tree_masses: Array[T],
    values: Array[T],
    summaries: Array[T],
    least_weights: Array[i32],
    least_gains: Array[f32],
    quanta: Array[i32],
) -> None:
    """The value, weight and impurity of each node up to that size, and what a split must achieve.

    `quanta` gets a row of the positions' weights, and then their labels or a row for each output.
    """
    for node in parallel(len(least_gains), cost=16 * len(members)):
        if nodes[node * NODE_FIELDS + SIZE] <= largest:
            describe(
                node, 0, 1, criterion, channels, depth, limits, nodes, members, repeats, weights,
                labels, class_weights, targets, tree_masses, values, summaries, least_weights,
                least_gains, quanta,
            )  # fmt: skip


@kernel(on="device", T=(f32, f64))
def describe_large_nodes(
    large: Array[i32],
    criterion: i32,
    channels: i32,
    depth: i32,
    limits: Array[T],
    nodes: Array[i32],
    members: Array[i32],
    repeats: Array[i32],
    weights: Array[T],
    labels: Array[i32],
    class_weights: Array[T],
    targets: Array[T],
    tree_masses: Array[T],
    values: Array[T],
    summaries: Array[T],
    least_weights: Array[i32],
    least_gains: Array[f32],
    quanta: Array[i32],
) -> None:
    """describe_nodes, with a group for each that is listed."""
    for entry in groups(len(large), size=THREADS):
        describe(
            large[entry], local_id(), THREADS, criterion, channels, depth, limits, nodes, members,
            repeats, weights, labels, class_weights, targets, tree_masses, values, summaries,
            least_weights, least_gains, quanta,
        )  # fmt: skip


@helper
def divide(
    node: i32,
    lane: i32,
    lanes: int,
    count: i32,
    shares: i32,
    nodes: Array[i32],
    least_gains: Array[f32],
    candidates: Array[i32],
    x: Array[T],
    ranks: Array[i32],
    members: Array[i32],
    repeats: Array[i32],
    next_members: Array[i32],
    next_repeats: Array[i32],
    splits: Array[i32],
    thresholds: Array[T],
    children: Array[i32],
) -> None:
    start = nodes[node * NODE_FIELDS + START]
    stop = start + nodes[node * NODE_FIELDS + SIZE]
    offered = candidates[node * shares * CANDIDATE_FIELDS :]
    best = offered[chosen_split(offered, shares, nodes[node * NODE_FIELDS + KEY]) :]
    is_split = best[GAIN] >= 0 and bit_cast(best[GAIN], f32) >= least_gains[node]
    feature = best[FEATURE] if is_split else 0
    threshold = T(math.inf)
    if is_split:
        column = ranks[feature * count :]
        cut = best[CUT]
        lefts = start
        rights = start + best[LEFT_SIZE]
        below = i64(0)
        above = paired(NONE, 0)
        run = 1 if lanes == 1 else RUN
        for step in range(start, stop, lanes * run):
            mine = step + lane * run
            samples = private(i32, run)
            found = private(i32, run)
            for i in unrolled(run):
                samples[i] = members[min(mine + i, stop - 1)]
                found[i] = column[samples[i]]
            going_left = 0
            for i in unrolled(run):
                going_left += i32(mine + i < stop and found[i] <= cut)
            before = 0 if lanes == 1 else group_prefix_sum(going_left)
            left = lefts + before
            right = rights + lane * run - before
            for i in unrolled(run):
                if mine + i < stop:
                    is_left = found[i] <= cut
                    next_members[left if is_left else right] = samples[i]
                    next_repeats[left if is_left else right] = repeats[mine + i]
                    left += i32(is_left)
                    right += i32(not is_left)
                    below = max(below, paired(found[i], samples[i]) * i64(is_left))
                    above = min(above, paired(found[i] | NONE * i32(is_left), samples[i]))
            going_left = summed(going_left, lanes)
            lefts += going_left
            rights += lanes * run - going_left
        features = len(x) // count
        low = x[low_of(below if lanes == 1 else group_max(below)) * features + feature]
        high = x[low_of(above if lanes == 1 else group_min(above)) * features + feature]
        threshold = low / 2 + high / 2
        threshold = threshold if low <= threshold < high else low
    if lane == 0:
        splits[2 * node] = feature
        splits[2 * node + 1] = best[LEFT_SIZE] if is_split else 0
        thresholds[node] = threshold
        children[node] = 2 * i32(is_split)


@kernel(T=(f32, f64))
def divide_nodes(
    largest: i32,
    count: i32,
    shares: i32,
    nodes: Array[i32],
    least_gains: Array[f32],
    candidates: Array[i32],
    x: Array[T],
    ranks: Array[i32],
    members: Array[i32],
    repeats: Array[i32],
    next_members: Array[i32],
    next_repeats: Array[i32],
    splits: Array[i32],
    thresholds: Array[T],
    children: Array[i32],
) -> None:
    """Parts the members of each node up to that size by its best split, and keeps their order.

    The threshold is midway between the two sides. `splits` gets the feature and the left's size.
    """
    for node in parallel(len(least_gains), cost=8 * len(members)):
        if nodes[node * NODE_FIELDS + SIZE] <= largest:
            divide(
                node, 0, 1, count, shares, nodes, least_gains, candidates, x, ranks, members,
                repeats, next_members, next_repeats, splits, thresholds, children,
            )  # fmt: skip


@kernel(on="device", T=(f32, f64))
def divide_large_nodes(
    large: Array[i32],
    count: i32,
    shares: i32,
    nodes: Array[i32],
    least_gains: Array[f32],
    candidates: Array[i32],
    x: Array[T],
    ranks: Array[i32],
    members: Array[i32],
    repeats: Array[i32],
    next_members: Array[i32],
    next_repeats: Array[i32],
    splits: Array[i32],
    thresholds: Array[T],
    children: Array[i32],
) -> None:
    """divide_nodes, with a group for each that is listed."""
    for entry in groups(len(large), size=THREADS):
        divide(
            large[entry], local_id(), THREADS, count, shares, nodes, least_gains, candidates, x,
            ranks, members, repeats, next_members, next_repeats, splits, thresholds, children,
        )  # fmt: skip


@kernel
def open_children(
    largest: i32,
    nodes: Array[i32],
    splits: Array[i32],
    first_children: Array[i32],
    next_nodes: Array[i32],
    large: Array[i32],
    tally: Array[i32],
) -> None:
    """The next level, and a list of its nodes that are above the largest size, in any order.

    `tally` gets their number, and then where each tree's nodes end. It starts as zeros.
    """
    count = len(splits) // 2
    for node in parallel(len(splits) // 2, cost=8 * len(splits)):
        parent = nodes[node * NODE_FIELDS :]
        left_size = splits[2 * node + 1]
        for side in range(2 if left_size > 0 else 0):
            place = first_children[node] + side
            size = left_size if side == 0 else parent[SIZE] - left_size
            child = next_nodes[place * NODE_FIELDS :]
            child[START] = parent[START] + side * left_size
            child[SIZE] = size
            child[TREE] = parent[TREE]
            child[KEY] = random_number(parent[KEY], -1 - side)
            if size > largest:
                large[atomic_add(tally, 0, 1)] = place
        if node + 1 == count or parent[NODE_FIELDS + TREE] != parent[TREE]:
            tally[1 + parent[TREE]] = first_children[node + 1]


@widening
@kernel(T=(f32, f64), Wide=(f32, f64))
def place_level(
    level: i32,
    trees: i32,
    shifts: Array[i32],
    units: Array[Wide],
    nodes: Array[i32],
    splits: Array[i32],
    first_children: Array[i32],
    thresholds: Array[T],
    values: Array[Wide],
    summaries: Array[Wide],
    all_links: Array[i32],
    all_thresholds: Array[T],
    all_values: Array[Wide],
    all_sizes: Array[i32],
    all_masses: Array[Wide],
    all_impurities: Array[Wide],
) -> None:
    """Moves each node by the shift of its level and tree. A level with no splits is all leaves.

    A link is the feature, and how far on the left child is. `units` has those of a value, a mass
    and an impurity.
    """
    channels = len(values) // (len(summaries) // 2)
    for node in parallel(len(summaries) // 2, cost=8 * len(summaries) + len(values)):
        shift = shifts[level * trees + nodes[node * NODE_FIELDS + TREE] :]
        place = node + shift[0]
        is_split = len(splits) > 0 and splits[2 * node + 1] > 0
        all_links[2 * place] = splits[2 * node] if is_split else 0
        all_links[2 * place + 1] = first_children[node] + shift[trees] - place if is_split else 0
        all_thresholds[place] = thresholds[node] if is_split else T(math.inf)
        for channel in range(channels):
            all_values[place * channels + channel] = values[node * channels + channel] * units[0]
        all_sizes[place] = nodes[node * NODE_FIELDS + SIZE]
        all_masses[place] = summaries[2 * node] * units[1]
        all_impurities[place] = summaries[2 * node + 1] * units[2]
