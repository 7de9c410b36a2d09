"""Maximises each series' likelihood, from several starts since it may have several peaks."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from .._arrays import CONSTANTS, Host, download, empty, is_host, launch, upload
from .filters import Filter, Orders, Series

# Rounds for each iteration that is allowed, so that backtracking is bounded too.
_ROUNDS_PER_ITERATION = 5
# Rounds between two looks at a GPU's progress.
_UNWATCHED_ROUNDS = 8
# In the log-likelihood.
_SAME_PEAK = 1e-3


@dataclass(frozen=True)
class Peaks:
    """Of the centred and scaled series. A loss is not finite where there is no likelihood."""

    coefficients: Host
    losses: Host
    means: Host
    variances: Host
    iterations: Host
    is_converged: Host


@cache
def starts_for(orders: Orders, has_gaps: bool) -> Host:
    """White noise, and then models whose AR and MA roots nearly cancel, near which peaks gather.

    Regular gaps can leave the likelihood level at white noise, so an AR alone then needs more too.
    """
    count = sum(orders.blocks)
    starts = [np.zeros(count)]
    firsts = np.cumsum([0, *orders.blocks])

    def add(ar_block: int, *partials: float) -> None:
        start = np.zeros(count)
        for block in (ar_block, ar_block + 1):
            values = np.array(partials[: orders.blocks[block]])
            # Near enough, the inverses of partial_correlation.
            free = np.arctanh(values) if block == ar_block else np.arcsin(values)
            start[firsts[block] : firsts[block] + len(values)] = free
        starts.append(start)

    for block in (0, 2):
        ar, ma = orders.blocks[block : block + 2]
        for partial in (0.9, -0.9) if ma or (ar and has_gaps) else ():
            add(block, partial)
        for partial in (0.9, 0.5, 0, -0.5, -0.9) if min(ar, ma) > 1 else ():
            add(block, partial, -0.8)
    return np.array(starts)


def trials_for(orders: Orders, has_gaps: bool) -> int:
    return len(starts_for(orders, has_gaps)) * (2 * sum(orders.blocks) + 1)


def find_peaks(
    series: Series, chosen: Host, has_gaps: bool, most_iterations: int, tolerance: float
) -> Peaks:
    starts, model = starts_for(series.orders, has_gaps), series.levels
    tries, count = starts.shape
    searches, each = len(chosen) * tries, 2 * count + 1
    kalman = Filter(series, chosen.repeat(tries), each, has_gaps)
    first_rows = np.zeros((len(chosen), tries, CONSTANTS["search_rows"] + count, count))
    first_rows[:, :, 0] = starts
    first_fields = np.zeros((searches, CONSTANTS["search_fields"]))
    first_fields[:, CONSTANTS["search_iterations"]] = -1
    state = kalman.outcomes, upload(model, first_fields), upload(model, first_rows)
    coefficients, running = empty(model, (searches * each, count)), empty(model, 1, "int32")
    unwatched = 1 if is_host(model) else _UNWATCHED_ROUNDS
    for done in range(_ROUNDS_PER_ITERATION * (most_iterations + 4)):
        launch("spell_trials", each, count, kalman.orders, *state, coefficients)
        kalman.run(coefficients)
        launch(
            "advance_searches", count, most_iterations, tolerance, kalman.results, *state, running
        )
        if (done + 1) % unwatched == 0 and not int(running):
            break

    ended, points = upload(running, np.ones(searches)), empty(model, (searches, count))
    launch("spell_trials", 1, count, kalman.orders, ended, *state[1:], points)
    fields = download(state[1])
    losses = np.where(np.isnan(fields[:, 0]), np.inf, fields[:, 0]).reshape(-1, tries)
    is_converged = kalman.outcomes.to_numpy().reshape(-1, tries) == CONSTANTS["search_converged"]
    # Of the searches that reached one peak, the first that converged speaks for it.
    is_best = losses <= losses.min(axis=1, keepdims=True) + _SAME_PEAK / series.length
    best = np.argmax(is_best * (1 + is_converged), axis=1) + np.arange(len(chosen)) * tries
    iterations = fields[best, CONSTANTS["search_iterations"]].astype(np.int32)
    loss, mean, variance = fields[best, :3].T
    return Peaks(download(points)[best], loss, mean, variance, iterations, is_converged.flat[best])
