"""The samples on which KernelSHAP tries a model, and the means of its answers.

A coalition is a row of flags, one for each feature in which a sample differs from the background.
"""

from navatala_gpu.lang import Array, T, f32, f64, i32, kernel, parallel

from ..common import quotient


@kernel(T=(f32, f64))
def blend_samples(
    features: i32,
    coalitions: i32,
    first: i32,
    flags: Array[i32],
    places: Array[i32],
    x: Array[T],
    background: Array[T],
    blended: Array[T],
    lines: i32,
) -> None:
    """From pair `first` of a sample and a coalition on: the background, but for the coalition.

    `places` has each feature's place among a sample's flags, or -1.
    """
    rows = quotient(len(background), features)
    players = quotient(len(flags), coalitions)
    for line in parallel(lines, cost=2 * len(blended)):
        pair = quotient(line, rows)
        sample = quotient(first + pair, coalitions)
        members = flags[(first + pair - sample * coalitions) * players :]
        usual = background[(line - pair * rows) * features :]
        for feature in range(features):
            place = places[sample * features + feature]
            is_own = place >= 0 and members[place] != 0
            blended[line * features + feature] = (
                x[sample * features + feature] if is_own else usual[feature]
            )


@kernel(T=(f32, f64))
def average_answers(outputs: i32, weights: Array[T], answers: Array[T], means: Array[T]) -> None:
    """Over the background, for each pair and output."""
    for item in parallel(len(means), cost=len(answers)):
        pair = quotient(item, outputs)
        mine = answers[pair * len(weights) * outputs + item - pair * outputs :]
        total = T(0)
        for row in range(len(weights)):
            total += weights[row] * mine[row * outputs]
        means[item] = total
