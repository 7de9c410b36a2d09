"""Exact Shapley values of trees, a leaf at a time.

On the path to a leaf, each feature j has the share z[j] of the weight that follows the path at its
splits, and o[j], which is one if the sample does. Feature i is then owed the leaf's value times

    (o[i] - z[i]) * integral over t in [0, 1] of the product over j != i of (z[j] (1 - t) + o[j] t).

Gauss's rule is exact for that polynomial. Its terms are all positive, so depth costs no digits.
"""

import math

from navatala_gpu.lang import (
    Array,
    T,
    ceil_div,
    copy_aligned,
    f32,
    f64,
    helper,
    i32,
    kernel,
    parallel,
    private,
    unrolled,
)

from ..common import Wide, quotient, widening

# A rule's points come in blocks. One of b blocks suits 8 b features, and follows those of fewer.
POINTS = 4
# The samples that a thread explains side by side.
WIDTHS = {"device": 4, "host": 16}
EXPORTS = {
    "rule_block": POINTS,
    "explained_on_host": WIDTHS["host"],
    "explained_on_device": WIDTHS["device"],
}


@widening
@kernel(T=(f32, f64), Wide=(f32, f64))
def trace_paths(
    room: i32,
    leaves: Array[i32],
    parents: Array[i32],
    links: Array[i32],
    thresholds: Array[T],
    shares: Array[Wide],
    lengths: Array[i32],
    tested: Array[i32],
    bounds: Array[T],
    covers: Array[Wide],
) -> None:
    """Lists each leaf's distinct features, with the values (low, high] that reach it, and z.

    A node's link is its feature, and bit 0 if it is a left child, and bit 1 if NaN comes to it. Its
    threshold is its parent's. `tested` gets twice the feature, plus one if NaN reaches the leaf.
    """
    for path in parallel(len(leaves), cost=len(tested) * room):
        first = path * room
        length = 0
        node = leaves[path]
        while parents[node] >= 0:
            feature = links[node] >> 2
            at = first
            while at < first + length and tested[at] >> 1 != feature:
                at += 1
            if at == first + length:
                length += 1
                tested[at] = 2 * feature + 1
                bounds[2 * at] = -math.inf
                bounds[2 * at + 1] = math.inf
                covers[at] = 1
            if links[node] & 1 != 0:
                bounds[2 * at + 1] = min(bounds[2 * at + 1], thresholds[node])
            else:
                bounds[2 * at] = max(bounds[2 * at], thresholds[node])
            if links[node] & 2 == 0:
                tested[at] = 2 * feature
            covers[at] *= shares[node]
            node = parents[node]
        lengths[path] = length


@helper
def follow(
    follows: Array[i32], width: int, test: i32, bounds: Array[T], columns: Array[T], height: i32
) -> None:
    """Whether each sample passes one feature's test."""
    values = private(T, width)
    copy_aligned(values, columns[(test >> 1) * height :], width)
    for i in range(width):
        passes_as_nan = i32(math.isnan(values[i])) & test
        follows[i] = i32(values[i] > bounds[0]) & i32(values[i] <= bounds[1]) | passes_as_nan


@widening
@kernel(T=(f32, f64), Wide=(f32, f64), width=WIDTHS)
def explain_paths(
    height: i32,
    features: i32,
    outputs: i32,
    splits: i32,
    room: i32,
    rules: Array[Wide],
    lengths: Array[i32],
    tested: Array[i32],
    bounds: Array[T],
    covers: Array[Wide],
    values: Array[Wide],
    columns: Array[T],
    owed: Array[Wide],
    *,
    width: int,
) -> None:
    """Adds what each of `splits` runs of the paths owes, to a row for each output and feature.

    `columns` has a row of samples for each feature. A block of a rule has its points, its weights,
    and each weight over one less its point.
    """
    strips = height // width
    span = ceil_div(len(lengths), splits)
    for item in parallel(splits * (height // width), cost=8 * len(tested) * height):
        split = quotient(item, strips)
        first = (item - split * strips) * width
        mine = owed[split * outputs * features * height + first :]
        follows = private(i32, width)
        for path in range(split * span, min((split + 1) * span, len(lengths))):
            start = path * room
            blocks = ceil_div(lengths[path], 2 * POINTS)
            for block in range(blocks * (blocks - 1) // 2, blocks * (blocks + 1) // 2):
                rule = private(Wide, 3 * POINTS)
                copy_aligned(rule, rules[block * 3 * POINTS :], 3 * POINTS)
                products = private(Wide, POINTS * width, fill=1)
                for at in range(start, start + lengths[path]):
                    follow(follows, width, tested[at], bounds[2 * at :], columns[first:], height)
                    cover = covers[at]
                    for i in range(width):
                        for q in unrolled(POINTS):
                            followed = Wide(follows[i])
                            products[q * width + i] *= cover * (1 - rule[q]) + followed * rule[q]
                # What is owed to a feature that the sample does not follow is the same for all.
                strayed = private(Wide, width, fill=0)
                for i in range(width):
                    for q in unrolled(POINTS):
                        strayed[i] -= products[q * width + i] * rule[2 * POINTS + q]
                for at in range(start, start + lengths[path]):
                    feature = tested[at] >> 1
                    follow(follows, width, tested[at], bounds[2 * at :], columns[first:], height)
                    cover = covers[at]
                    # One division serves the four factors, none of which is below its point.
                    factors = private(Wide, POINTS)
                    for q in unrolled(POINTS):
                        factors[q] = cover * (1 - rule[q]) + rule[q]
                    scale = (1 - cover) / (factors[0] * factors[1] * (factors[2] * factors[3]))
                    weights = private(Wide, POINTS)
                    for q in unrolled(POINTS):
                        others = factors[q ^ 1] * (factors[q & 2 ^ 2] * factors[q & 2 ^ 3])
                        weights[q] = rule[POINTS + q] * others * scale
                    shares = private(Wide, width)
                    for i in range(width):
                        share = Wide(0)
                        for q in unrolled(POINTS):
                            share += products[q * width + i] * weights[q]
                        shares[i] = share if follows[i] != 0 else strayed[i]
                    for output in range(outputs):
                        value = values[path * outputs + output]
                        if value != 0:
                            row = mine[(output * features + feature) * height :]
                            sums = private(Wide, width)
                            copy_aligned(sums, row, width)
                            for i in range(width):
                                sums[i] += value * shares[i]
                            copy_aligned(row, sums, width)


@kernel(T=(f32, f64))
def collect_owed(
    count: i32,
    height: i32,
    features: i32,
    outputs: i32,
    completes: i32,
    owed: Array[T],
    out: Array[T],
) -> None:
    """Sums the runs, as samples by features by outputs. One more may lead, to sum to zero."""
    run = outputs * features * height
    for item in parallel(features * count, cost=len(owed)):
        feature = quotient(item, count)
        sample = item - feature * count
        first = (sample * features + feature) * (outputs + completes)
        rest = T(0)
        for output in range(outputs):
            total = T(0)
            for split in range(quotient(len(owed), run)):
                total += owed[split * run + (output * features + feature) * height + sample]
            out[first + completes + output] = total
            rest += total
        if completes != 0:
            out[first] = -rest
