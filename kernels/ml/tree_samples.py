"""What trees grow from: the ranks of the features, and each tree's draw of the samples."""

from navatala_gpu.lang import Array, T, atomic_add, f32, f64, i32, i64, kernel, parallel, u64

from ..common import quotient, upper_bound
from ..tree_growth import KEY, NODE_FIELDS, SIZE, START, TREE, random_bits, random_number


@kernel(T=(f32, f64))
def mark_rises(values: Array[T], rises: Array[i32]) -> None:
    """Whether the next value differs."""
    for i in parallel(len(values)):
        rises[i] = i32(values[min(i + 1, len(values) - 1)] != values[i])


@kernel
def spread_ranks(count: i32, order: Array[i64], rising: Array[i32], ranks: Array[i32]) -> None:
    """Takes each row's ranks from its sorted order back to that of the samples."""
    for i in parallel(len(order), cost=4 * len(order)):
        ranks[quotient(i, count) * count + i32(order[i])] = rising[i]


@kernel
def draw_samples(
    count: i32,
    draws: i32,
    classes: i32,
    seeds: Array[i32],
    cumulative: Array[i64],
    labels: Array[i32],
    repeats: Array[i32],
    class_counts: Array[i32],
) -> None:
    """Counts how often each tree draws each sample, and each class if there is room for that.

    The chances are even, or `cumulative` has their running sums, which end at 2**62.
    """
    for item in parallel(len(seeds) * draws, cost=16 * len(seeds) * draws):
        tree = quotient(item, draws)
        bits = random_bits(seeds[tree], item - tree * draws)
        sample = i32(((bits >> 32) * u64(count) + ((bits & 0xFFFFFFFF) * u64(count) >> 32)) >> 32)
        if len(cumulative) > 0:
            sample = upper_bound(cumulative, count - 1, i64(bits >> 2))
        atomic_add(repeats, tree * count + sample, 1)
        if len(class_counts) > 0:
            atomic_add(class_counts, tree * classes + labels[sample], 1)


@kernel(T=(f32, f64))
def flag_members(count: i32, repeats: Array[i32], weights: Array[T], flags: Array[i32]) -> None:
    """Which samples count in each tree. There is one flag more, for a scan to end on."""
    for item in parallel(len(flags)):
        is_member = item < len(repeats) and repeats[item] > 0
        if len(weights) > 0:
            is_member = is_member and weights[item - quotient(item, count) * count] > 0
        flags[item] = i32(is_member)


@kernel
def plant_trees(
    count: i32,
    seeds: Array[i32],
    drawn: Array[i32],
    positions: Array[i32],
    members: Array[i32],
    repeats: Array[i32],
    roots: Array[i32],
) -> None:
    """Gives each member its position, and each tree its root."""
    for item in parallel(len(drawn), cost=4 * len(drawn)):
        tree = quotient(item, count)
        position = positions[item]
        if positions[item + 1] > position:
            members[position] = item - tree * count
            repeats[position] = drawn[item]
        if item == tree * count:
            root = roots[tree * NODE_FIELDS :]
            root[START] = position
            root[SIZE] = positions[item + count] - position
            root[TREE] = tree
            root[KEY] = random_number(seeds[tree], -1)
