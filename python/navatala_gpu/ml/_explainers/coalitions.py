"""The coalitions that KernelSHAP tries, and the linear map from their worths to Shapley values."""

import math
from itertools import combinations

import numpy as np
import scipy.linalg

from ...errors import InvalidArgumentError
from .._arrays import Host


def _members(players: int, size: int) -> Host:
    listed = np.array(list(combinations(range(players), size)))
    flags = np.zeros((len(listed), players), bool)
    np.put_along_axis(flags, listed, True, axis=1)
    return flags


def choose_coalitions(
    players: int, budget: int, random: np.random.RandomState
) -> tuple[Host, Host]:
    """Their flags and their weights, which add up to Shapley's kernel for each size.

    A coalition comes with its complement. Sizes are taken whole, from the smallest, while their
    share of the budget pays for that, and the rest are drawn.
    """
    sizes = np.arange(1, players // 2 + 1)
    masses = np.where(2 * sizes == players, 1, 2) / (sizes * (players - sizes))
    pairs, halves, weights = budget // 2, [np.zeros((0, players), bool)], [np.zeros(0)]
    takes_all = players < 32 and budget >= 2**players - 2
    while len(sizes):
        count = math.comb(players, sizes[0]) // (2 if 2 * sizes[0] == players else 1)
        # Single players come first if they can, since they alone settle every value.
        share = 1 if sizes[0] == 1 else masses[0] / masses.sum()
        if not takes_all and count > pairs * share:
            break
        halves.append(_members(players, sizes[0])[:count])
        weights.append(np.full(count, masses[0] / count))
        sizes, masses, pairs = sizes[1:], masses[1:], pairs - count
    if len(sizes) and pairs > 0:
        drawn = random.choice(sizes, pairs, p=masses / masses.sum())
        flags = random.random_sample((pairs, players)).argsort(axis=1) < drawn[:, None]
        distinct, repeats = np.unique(flags, axis=0, return_counts=True)
        halves.append(distinct)
        weights.append(repeats * masses.sum() / pairs)
    half = np.concatenate(halves)
    return np.concatenate([half, ~half]), np.tile(np.concatenate(weights), 2)


def design(players: int, budget: int, random: np.random.RandomState) -> tuple[Host, Host]:
    """Coalitions, of which the last is everyone, and a matrix of one row for each.

    Their gains over the empty coalition, times the matrix, are the values that fit them best among
    those that add up to the last.
    """
    if budget < min(2 * players, 2**players - 2):
        raise InvalidArgumentError(
            f"nsamples={budget} cannot settle {players} features; it must be {2 * players} or more"
        )
    flags, weights = choose_coalitions(players, budget, random)
    shares = flags.mean(axis=1)
    centred = flags - shares[:, None]
    weighted = centred * weights[:, None]
    # Centred rows leave the sum of the values free, and the constant settles it at zero.
    normal = centred.T @ weighted + 1 / players
    fitted = scipy.linalg.solve(normal, weighted.T, assume_a="pos").T
    everyone = 1 / players - shares @ fitted
    return np.vstack([flags, np.ones(players, bool)]), np.vstack([fitted, everyone])
