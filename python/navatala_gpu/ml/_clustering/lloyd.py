"""k-means++ and Lloyd's iteration, on points that stay on their device."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ... import _corpus, _primitives, linalg, tensor
from ...runtime import Tensor
from .._arrays import (
    Host,
    ceil_div,
    counting,
    empty,
    full,
    is_host,
    launch,
    rows,
    take,
    upload,
    variant,
)
from .._moments import moments_of
from .._neighbours.brute import counterpart, panels_of
from .._neighbours.screened import Screened, screening_pays
from .._neighbours.space import Space

_HOST_RUNS = 64


@dataclass(frozen=True)
class Clustering:
    centres: Tensor
    labels: Tensor
    inertia: float
    iterations: int


@dataclass(frozen=True)
class Means:
    centres: Tensor
    masses: Tensor
    # The centres' squared shift, and how many clusters are empty.
    shift: float
    empties: int


def cluster_means(
    x: Tensor, weights: Tensor, labels: Tensor, centres: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The new centres, their weights, and their squared shift beside the count of empty clusters.

    An empty cluster keeps its centre.
    """
    (count, features), k = x.shape, len(centres)
    if is_host(x):
        run = max(ceil_div(count, _HOST_RUNS), 8 * k)
        runs, sorted_labels = ceil_div(count, run), empty(labels, 0)
        parts = empty(x, (runs * k, features + 1))
        launch("sum_blocks_of_clusters", features, k, runs, run, x, weights, centres, labels, parts)
    else:
        run = max(64, math.isqrt(count // k))
        runs = ceil_div(count, run)
        sorted_labels, order = _primitives.sort_pairs(labels, counting(x, count))
        parts = empty(x, (runs + k, features + 1))
        arrays = x, weights, centres, sorted_labels, order, parts
        launch("sum_runs_of_clusters", features, runs, run, *arrays)
    results = empty(x, (k, features)), empty(x, k), empty(x, 2)
    launch("move_centres", features, k, runs, run, sorted_labels, parts, centres, *results)
    return results


class Points:
    """No weight is above one, and the points are scaled so that no sum of squares overflows."""

    def __init__(self, x: Tensor, weights: Host | None = None) -> None:
        self.x = x
        self.count, self.features = x.shape
        self._given_weights = weights
        self._weights = full(x, self.count, 1) if weights is None else upload(x, weights)

    @cached_property
    def _panels(self) -> Tensor:
        return panels_of(self.x)

    def _sizes(self, centres: Tensor) -> tuple[int, int, int]:
        return self.count, len(centres), self.features

    def assign(self, centres: Tensor) -> tuple[Tensor, Tensor]:
        """Each point's nearest centre, and its squared distance."""
        space = Space("euclidean", centres.dtype, 1)
        if screening_pays(centres, space):
            return Screened(centres, space).least(self.x, 1)[::-1]
        labels, squares = empty(self.x, self.count, "int32"), empty(self.x, self.count)
        arrays = self._panels, counterpart(centres), labels, squares
        launch(variant("assign", self.x), *self._sizes(centres), *arrays)
        return labels, squares

    def table(self, centres: Tensor, factor: float = 1, caps: Tensor | None = None) -> Tensor:
        """A row for each centre: of distances times the factor, or of squares up to the caps."""
        table = empty(self.x, (len(centres), self.count))
        caps = empty(self.x, 0) if caps is None else caps
        arrays = self._panels, counterpart(centres), caps, table
        launch(variant("tabulate", self.x), *self._sizes(centres), factor, *arrays)
        return table

    def total(self, value: float) -> float:
        """Over all who hold some of the points."""
        return value

    def inertia(self, squares: Tensor) -> float:
        return self.total(float(linalg.dot(squares, self._weights)))

    def _means_and_variances(self, magnitude: float) -> tuple[Host, Host]:
        moments = moments_of(self.x, magnitude)
        return moments.means, np.square(moments.deviations)

    def variance(self, magnitude: float) -> float:
        """The mean of the features'."""
        return float(np.mean(self._means_and_variances(magnitude)[1]))

    def drawn(self, count: int, random: np.random.RandomState) -> Tensor:
        """Different points, as likely as their weights say."""
        given = self._given_weights
        if given is None and count == 1:
            # What `choice` would draw, without its passes over the points.
            chosen = np.array([int(random.random_sample() * self.count)])
        else:
            weights = np.ones(self.count) if given is None else given
            chosen = random.choice(self.count, count, replace=False, p=weights / weights.sum())
        return take(self.x, upload(self.x, chosen, "int32"))

    def _candidates(self, draws: Tensor, cumulative: Tensor) -> Tensor:
        candidates = empty(self.x, (len(draws), self.features))
        launch("draw_candidates", self.features, draws, cumulative, self.x, candidates)
        return candidates

    def _potentials(self, table: Tensor) -> Tensor:
        potentials: Tensor = linalg.gemv(table, self._weights)
        return potentials

    def seeded(self, k: int, random: np.random.RandomState) -> Tensor:
        """Greedy k-means++. It uses the generator as scikit-learn does, and never waits."""
        x, trials = self.x, 2 + int(math.log(k))
        centres, chances = empty(x, (k, self.features)), empty(x, self.count)
        caps = full(x, self.count, math.inf)
        candidates = self.drawn(1, random)
        draws = upload(x, random.uniform(size=(k - 1) * trials))
        for centre in range(k):
            if centre > 0:
                mine = rows(draws, (centre - 1) * trials, centre * trials)
                candidates = self._candidates(mine, tensor.cumsum(chances))
            table = self.table(candidates, caps=caps)
            potentials = self._potentials(table)
            kept = rows(centres, centre, centre + 1), caps, chances
            launch("keep_candidate", potentials, candidates, table, self._weights, *kept)
        return centres

    def _means(self, labels: Tensor, centres: Tensor) -> Means:
        moved, masses, summary = cluster_means(self.x, self._weights, labels, centres)
        shift, empties = summary.to_numpy()
        return Means(moved, masses, float(shift), int(empties))

    def _farthest(self, gaps: Host, count: int) -> tuple[Host, Host, Host]:
        """Up to that many points; and of those that are held here, their places and their rows."""
        farthest = np.sort(np.argpartition(-gaps, count - 1)[:count])
        farthest = farthest[gaps[farthest] > 0]
        points = take(self.x, upload(self.x, farthest, "int32")).to_numpy()
        return points, np.arange(len(farthest)), farthest

    def _refilled(self, centres: Tensor, labels: Tensor, squares: Tensor, masses: Tensor) -> Tensor:
        """The new centres, once each empty cluster has taken one of the farthest points."""
        empties = np.flatnonzero(masses.to_numpy() <= 0)
        gaps = squares.to_numpy()
        if self._given_weights is not None:
            gaps[self._given_weights == 0] = 0
        points, places, held = self._farthest(gaps, len(empties))
        relabelled, origins = labels.to_numpy(), centres.to_numpy()
        relabelled[held] = empties[places]
        origins[empties[: len(points)]] = points
        return self._means(upload(labels, relabelled), upload(centres, origins)).centres

    def step(self, centres: Tensor) -> tuple[Tensor, Tensor, Tensor, float]:
        """The labels and squares for these centres, the next centres, and their squared shift."""
        labels, squares = self.assign(centres)
        means = self._means(labels, centres)
        moved, shift = means.centres, means.shift
        if means.empties:
            moved = self._refilled(centres, labels, squares, means.masses)
            shift = np.square(moved.to_numpy() - centres.to_numpy()).sum()
        return labels, squares, moved, float(shift)

    def converged(
        self, centres: Tensor, most: int, least_shift: float, watch: Callable[[int], None]
    ) -> Clustering:
        """It stops when no label changes, or the centres' squared shift is small enough."""
        before, changes, iteration = None, empty(self.x, 1, "int32"), 0
        while iteration < most:
            labels, _, centres, shift = self.step(centres)
            iteration += 1
            watch(iteration)
            if shift <= least_shift:
                break
            # Settled labels leave only rounding to shift the centres.
            if before is not None:
                _corpus.kernel("solvers.count_differences")(labels, before, changes)
                if self.total(int(changes)) == 0:
                    break
            before = labels
        labels, squares = self.assign(centres)
        return Clustering(centres, labels, self.inertia(squares), iteration)
