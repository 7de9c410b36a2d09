"""The logistic loss, and coordinate descent on a Gram matrix.

A row of scores has one for each class, or for two classes, only the second's lead over the first.
"""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel

from ..common import quotient, scrambled


@helper
def score_of(scores: Array[T], columns: i32, label: i32) -> T:
    return scores[label] if columns > 1 else scores[0] if label == 1 else 0


@helper
def top_score(scores: Array[T], columns: i32) -> T:
    top = score_of(scores, columns, 0)
    for label in range(1, max(columns, 2)):
        top = max(top, score_of(scores, columns, label))
    return top


@kernel(T=(f32, f64))
def logistic_loss(
    columns: i32,
    scores: Array[T],
    labels: Array[i32],
    weights: Array[T],
    slopes: Array[T],
    loss: Array[T],
) -> None:
    """The weighted loss, and its derivative by each score."""
    total = T(0)
    for row in parallel(len(labels), cost=16 * len(scores)):
        mine = scores[row * columns :]
        slope = slopes[row * columns :]
        label = labels[row]
        top = top_score(mine, columns)
        lag = top - score_of(mine, columns, label)
        # Summed apart from the right class, since 1 - p would lose a small one.
        others = T(0)
        for other in range(max(columns, 2)):
            if other != label:
                behind = top - score_of(mine, columns, other)
                odds = math.exp(-behind) if behind > 0 else 1
                others += odds
                slope[other if columns > 1 else 0] = odds
        whole = others + (math.exp(-lag) if lag > 0 else 1)
        share = weights[row] / whole
        if columns > 1:
            slope[label] = -others
            for column in range(columns):
                slope[column] *= share
        else:
            slope[0] = -others * share if label == 1 else others * share
        total += weights[row] * (lag + math.log(whole))
    loss[0] = total


@kernel(T=(f32, f64))
def class_probabilities(
    rows: i32, columns: i32, takes_log: i32, scores: Array[T], out: Array[T]
) -> None:
    """The softmax of each row, or its logarithm."""
    classes = max(columns, 2)
    for row in parallel(rows, cost=16 * len(out)):
        mine = scores[row * columns :]
        top = top_score(mine, columns)
        whole = T(0)
        for label in range(classes):
            lead = score_of(mine, columns, label) - top
            odds = math.exp(lead)
            whole += odds
            out[row * classes + label] = lead if takes_log != 0 else odds
        if takes_log != 0:
            whole = math.log(whole)
        for place in range(row * classes, (row + 1) * classes):
            out[place] = out[place] - whole if takes_log != 0 else out[place] / whole


@kernel(T=(f32, f64))
def spread_by_class(
    rows: i32,
    columns: i32,
    features: i32,
    runs: i32,
    x: Array[T],
    probabilities: Array[T],
    weights: Array[T],
    out: Array[T],
) -> None:
    """Each row of x, once for each score, scaled so that their Gram matrix gives the Hessian.

    The features are written in `runs`: in one, or each by itself.
    """
    run = features // runs
    for item in parallel(rows * columns * runs, cost=len(out)):
        copy = quotient(item, runs)
        first = (item - copy * runs) * run
        row = quotient(copy, columns)
        if columns > 1:
            factor = math.sqrt(weights[row]) * probabilities[row * columns + copy % columns]
        else:
            factor = math.sqrt(weights[row] * probabilities[2 * row] * probabilities[2 * row + 1])
        for feature in range(first, first + run):
            out[copy * features + feature] = factor * x[row * features + feature]


@helper
def duality_gap(
    l1: f64,
    l2: f64,
    positive: i32,
    squares: f64,
    products: Array[f64],
    w: Array[f64],
    pulls: Array[f64],
) -> f64:
    """With no l1 there is no dual to scale into, and the gradient stands for the gap."""
    explained = f64(0)
    residual = squares
    sizes = f64(0)
    length = f64(0)
    strongest = f64(0)
    gradient = f64(0)
    for j in range(len(w)):
        explained += w[j] * products[j]
        residual -= w[j] * (products[j] + pulls[j])
        sizes += abs(w[j])
        length += w[j] * w[j]
        pull = pulls[j] - l2 * w[j]
        strongest = max(strongest, pull if positive != 0 else abs(pull))
        gradient += 0 if positive != 0 and w[j] == 0 and pull < 0 else pull * pull
    if l1 == 0:
        return gradient / (2 * l2) if l2 > 0 else gradient
    scale = l1 / strongest if strongest > l1 else 1
    smooth = (1 + scale * scale) / 2 * (residual + l2 * length)
    return smooth + l1 * sizes - scale * (squares - explained)


@kernel(on="host")
def descend_coordinates(
    l1: f64,
    l2: f64,
    positive: i32,
    seed: i32,
    epochs: i32,
    tolerance: f64,
    squares: f64,
    gram: Array[f64],
    products: Array[f64],
    w: Array[f64],
    pulls: Array[f64],
    outcome: Array[f64],
) -> None:
    """Minimises |y - X w|^2 / 2 + l1 |w| + l2 |w|^2 / 2, from X'X, X'y and y'y.

    `pulls` is X'(y - X w). A seed that is not negative picks coordinates at random. The outcome is
    the epochs taken, the duality gap, and whether it is small enough.
    """
    size = len(w)
    for _ in parallel(1):
        epoch = 0
        gap = f64(0)
        is_done = False
        while epoch < epochs and not is_done:
            largest = f64(0)
            change = f64(0)
            for turn in range(size):
                j = turn if seed < 0 else i32(scrambled(seed + epoch * size + turn)) % size
                own = gram[j * size + j]
                pull = pulls[j] + own * w[j]
                excess = max((pull if positive != 0 else abs(pull)) - l1, 0)
                value = (excess if pull > 0 else -excess) / (own + l2) if own > 0 else 0
                step = value - w[j]
                if step != 0:
                    for other in range(size):
                        pulls[other] -= step * gram[j * size + other]
                w[j] = value
                largest = max(largest, abs(value))
                change = max(change, abs(step))
            epoch += 1
            if change <= tolerance * largest or epoch == epochs:
                gap = duality_gap(l1, l2, positive, squares, products, w, pulls)
                is_done = gap <= tolerance * squares
        outcome[0] = f64(epoch)
        outcome[1] = gap
        outcome[2] = 1 if is_done else 0
