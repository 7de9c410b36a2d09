"""Points that are shared among ranks. A seed draws the same ones as it would from all in a row."""

import numpy as np

from ..._ranks import Ranks
from ...runtime import Tensor
from .._arrays import Host, download, take, upload
from .lloyd import Means, Points


class SharedPoints(Points):
    def __init__(self, x: Tensor, weights: Host | None, ranks: Ranks) -> None:
        super().__init__(x, weights)
        self._ranks = ranks
        self._counts = ranks.each(self.count)
        self._first = int(self._counts[: ranks.rank].sum())

    def total(self, value: float) -> float:
        return float(self._ranks.reduced(value))

    def variance(self, magnitude: float) -> float:
        means, variances = np.zeros((2, self.features))
        if self.count:
            means, variances = self._means_and_variances(magnitude)
        share = self.count / self._counts.sum()
        lead = means - self._ranks.reduced(share * means)
        return self.total(share * np.mean(variances + np.square(lead)))

    def _shared_rows(self, own: Host, is_own: Host) -> Host:
        """A row for each flag, from the one rank that has it set."""
        rows = np.zeros((len(is_own), self.features))
        rows[is_own] = own
        return self._ranks.reduced(rows)

    def _points_at(self, numbers: Host) -> Host:
        own = numbers - self._first
        is_own = (own >= 0) & (own < self.count)
        taken = take(self.x, upload(self.x, own[is_own], "int32"))
        return self._shared_rows(taken.to_numpy(), is_own)

    def _own_draws(self, draws: Host, mass: float) -> tuple[Host, Host]:
        """Which draws from [0, 1) fall in this rank's mass, and at what share of it."""
        masses = self._ranks.each(mass)
        # With no mass anywhere, any point will do.
        masses = masses if masses.any() else self._counts
        holders = np.flatnonzero(masses)
        ends = np.cumsum(masses[holders])
        places = np.searchsorted(ends[:-1], draws * ends[-1], "right")
        is_own = holders[places] == self._ranks.rank
        rest = (ends[places] - draws * ends[-1])[is_own]
        return is_own, np.clip(1 - rest / (masses[self._ranks.rank] or 1), 0, 1)

    def drawn(self, count: int, random: np.random.RandomState) -> Tensor:
        """As RandomState.choice does it: draws that repeat are made again among the rest."""
        given = self._given_weights
        weights = np.ones(self.count) if given is None else given.copy()
        if self.total(int(np.count_nonzero(weights))) < count:
            raise ValueError("Fewer non-zero entries in p than size")
        chosen = np.empty(0, np.int64)
        while len(chosen) < count:
            likely = np.flatnonzero(weights)
            draws = random.random_sample(count - len(chosen))
            is_own, shares = self._own_draws(draws, weights.sum())
            ends = np.cumsum(weights[likely])
            picked = likely[np.searchsorted(ends[:-1], shares * weights.sum(), "right")]
            weights[picked] = 0
            numbers = np.zeros(len(draws))
            numbers[is_own] = self._first + picked
            numbers = self._ranks.reduced(numbers)
            firsts = np.sort(np.unique(numbers, return_index=True)[1])
            chosen = np.append(chosen, numbers[firsts].astype(np.int64))
        return upload(self.x, self._points_at(chosen))

    def _candidates(self, draws: Tensor, cumulative: Tensor) -> Tensor:
        last = upload(self.x, [self.count - 1] * (self.count > 0), "int32")
        is_own, shares = self._own_draws(download(draws), download(take(cumulative, last)).sum())
        own = super()._candidates(upload(self.x, shares), cumulative)
        return upload(self.x, self._shared_rows(own.to_numpy(), is_own))

    def _potentials(self, table: Tensor) -> Tensor:
        return upload(self.x, self._ranks.reduced(download(super()._potentials(table))))

    def _means(self, labels: Tensor, centres: Tensor) -> Means:
        """Each rank's pull on each centre, and its mass, go in one message."""
        origins = download(centres)
        sums = np.zeros((len(origins), self.features + 1))
        if self.count:
            own = super()._means(labels, centres)
            sums[:, -1] = download(own.masses)
            sums[:, :-1] = sums[:, -1:] * (download(own.centres) - origins)
        sums = self._ranks.reduced(sums)
        masses = sums[:, -1:]
        moved = (origins + sums[:, :-1] / np.where(masses > 0, masses, 1)).astype(self.x.dtype)
        shift, empties = float(np.square(moved - origins).sum()), int((masses <= 0).sum())
        return Means(upload(self.x, moved), upload(self.x, masses[:, 0]), shift, empties)

    def _farthest(self, gaps: Host, count: int) -> tuple[Host, Host, Host]:
        own = np.argsort(-gaps, kind="stable")[:count]
        offers = np.zeros((2, self._ranks.size, count))
        offers[:, self._ranks.rank, : len(own)] = gaps[own], self._first + own
        sizes, numbers = self._ranks.reduced(offers).reshape(2, -1)
        best = np.argsort(-sizes, kind="stable")[:count]
        chosen = np.sort(numbers[best[sizes[best] > 0]]).astype(np.int64)
        is_own = (chosen >= self._first) & (chosen < self._first + self.count)
        return self._points_at(chosen), np.flatnonzero(is_own), chosen[is_own] - self._first
