"""The way of samples through finished trees.

A node's link is its feature, and how far on its left child is. The right child is the next. A leaf
leads to itself, since its link is zero and its threshold infinite.
"""

from navatala_gpu.lang import (
    Array,
    T,
    ceil_div,
    f32,
    f64,
    i32,
    kernel,
    parallel,
    private,
    unrolled,
)

from ..common import quotient

# Rows that go down a tree side by side, so that their waits for memory overlap.
ABREAST = 4


@kernel(T=(f32, f64))
def find_leaves(
    count: i32,
    features: i32,
    roots: Array[i32],
    links: Array[i32],
    thresholds: Array[T],
    x: Array[T],
    leaves: Array[i32],
) -> None:
    """A row for each tree, of the leaf that each sample reaches."""
    blocks = ceil_div(count, ABREAST)
    for item in parallel(len(roots) * blocks, cost=32 * len(roots) * count):
        tree = quotient(item, blocks)
        first = (item - tree * blocks) * ABREAST
        nodes = private(i32, ABREAST, fill=roots[tree])
        moved = 1
        while moved != 0:
            moved = 0
            for i in unrolled(ABREAST):
                node = nodes[i]
                value = x[min(first + i, count - 1) * features + links[2 * node]]
                step = links[2 * node + 1]
                nodes[i] = node + step + i32(value > thresholds[node])
                moved |= step
        for i in unrolled(ABREAST):
            if first + i < count:
                leaves[tree * count + first + i] = nodes[i]


@kernel(T=(f32, f64))
def add_leaves(
    count: i32,
    channels: i32,
    divisor: T,
    leaves: Array[i32],
    drawn: Array[i32],
    values: Array[T],
    sums: Array[T],
    votes: Array[i32],
) -> None:
    """Sums the values of each sample's leaves. Trees that drew it, if that is given, abstain."""
    for item in parallel(count * channels, cost=4 * len(leaves) * channels):
        sample = quotient(item, channels)
        channel = item - sample * channels
        total = T(0)
        voters = 0
        for tree in range(quotient(len(leaves), count)):
            if len(drawn) == 0 or drawn[tree * count + sample] == 0:
                total += values[leaves[tree * count + sample] * channels + channel]
                voters += 1
        sums[item] = total / divisor
        if len(votes) > 0 and channel == 0:
            votes[sample] = voters
