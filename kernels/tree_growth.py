"""What the kernels that grow decision trees share.

The open nodes of all trees are one list. Each owns a run of positions, and a position holds one
sample of one tree. A feature is seen only through its ranks, in which equal values are equal.

A channel is a class, or an output of a regression. Splits are judged on integers, which each node
scales to fill 30 bits, so that no sum depends on its order.
"""

from navatala_gpu.lang import Array, helper, i32, i64, u32, u64

THREADS = 256
# On a GPU, one thread takes a node of up to this many samples, and a group takes a larger one.
SMALL = 32

# A node.
START, SIZE, TREE, KEY, NODE_FIELDS = range(5)
# The best split that one searcher found. It is a reserve if none of its own features would do.
# It was chosen among cuts that are 2**SHIFT ranks apart.
GAIN, FEATURE, CUT, SHIFT, LEFT_SIZE, IS_RESERVE, CANDIDATE_FIELDS = range(7)
# Gains are the bits of floats that are not negative, or one of these.
ALL_CONSTANT, NO_SPLIT = -2, -1
# In place of the least weight of a node's children.
IS_LEAF = -1
GINI, ENTROPY, SQUARED_ERROR, POISSON = range(4)


@helper
def has_classes(criterion: i32) -> bool:
    return criterion <= ENTROPY


@helper
def has_logarithms(criterion: i32) -> bool:
    return criterion % 2 == 1


@helper
def random_bits(key: i32, counter: i32) -> u64:
    """SplitMix64's output for that pair."""
    mixed = ((u64(u32(key)) << 32 | u64(u32(counter))) + 1) * 0x9E3779B97F4A7C15
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB
    return mixed ^ mixed >> 31


@helper
def random_number(key: i32, counter: i32) -> i32:
    return i32(random_bits(key, counter) >> 33)


@helper
def beats(gain: i32, feature: i32, best: Array[i32], key: i32) -> bool:
    """A tie is drawn by lot, in a way that does not depend on who meets whom first."""
    if gain != best[GAIN] or gain < 0:
        return gain > best[GAIN]
    return random_bits(~key, feature) > random_bits(~key, best[FEATURE])


@helper
def chosen_split(candidates: Array[i32], shares: i32, key: i32) -> i32:
    """The place of the best of a node's candidates."""
    best = 0
    for place in range(CANDIDATE_FIELDS, shares * CANDIDATE_FIELDS, CANDIDATE_FIELDS):
        gain = candidates[place + GAIN]
        if candidates[best + IS_RESERVE] != 0:
            best = place if gain != ALL_CONSTANT else best
        elif beats(gain, candidates[place + FEATURE], candidates[best:], key):
            best = place
    return best


@helper
def paired(high: i32, low: i32) -> i64:
    """A number that sorts by `high` and then by `low`. Neither is negative."""
    return i64(high) << 32 | i64(low)


@helper
def high_of(pair: i64) -> i32:
    return i32(pair >> 32)


@helper
def low_of(pair: i64) -> i32:
    return i32(pair & 0x7FFFFFFF)
