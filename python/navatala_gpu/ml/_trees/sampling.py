"""What trees grow from: the ranks of the features, and each tree's draw of the samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ... import _primitives, tensor
from ...runtime import Tensor
from .._arrays import Host, empty, full, launch, rows, spans, upload

_SORTED_AT_ONCE = 2**24


def seeds_of(random_state: Any, count: int) -> Host:
    """More seeds from the same state start with the same ones."""
    seeds: Host = check_random_state(random_state).randint(2**31 - 1, size=count, dtype=np.int32)
    return seeds


def ranks_of(x: Tensor) -> Tensor:
    """A row for each feature, of numbers that rise by one from each of its values to the next."""
    count, features = x.shape
    ranks = empty(x, (features, count), "int32")
    for first, last in spans(features, max(_SORTED_AT_ONCE // count, 1)):
        turned = empty(x, (last - first, count))
        launch("turn_columns", count, features, first, count, x, turned)
        values, order = tensor.sort(turned, return_indices=True)
        rises = empty(x, turned.size, "int32")
        launch("mark_rises", values, rises)
        _primitives.exclusive_scan(rises, out=rises)
        launch("spread_ranks", count, order, rises, rows(ranks, first, last))
    return ranks


@dataclass(frozen=True)
class Bootstrap:
    """Draws with replacement, whose chances are even or go by the samples' weights."""

    draws: int
    weights: Host | None
    # Whether each tree's classes are then given equal weight.
    balances: bool = False

    def drawn(self, x: Tensor, seeds: Tensor, labels: Tensor, classes: int) -> tuple[Tensor, Host]:
        """How often each tree has each sample, and if it balances, each tree's class weights."""
        cumulative = (
            np.zeros(0) if self.weights is None else np.cumsum(self.weights / self.weights.max())
        )
        chances = upload(x, cumulative / cumulative[-1:] * 2.0**62, "int64")
        repeats = full(x, len(seeds) * len(x), 0, "int32")
        tallies = full(x, (len(seeds), classes * self.balances), 0, "int32")
        sizes = len(x), self.draws, classes
        launch("draw_samples", *sizes, seeds, chances, labels, repeats, tallies)
        if not self.balances:
            return repeats, np.zeros(0)
        counts = tallies.to_numpy()
        present = np.count_nonzero(counts, axis=1, keepdims=True)
        return repeats, self.draws / present / np.maximum(counts, 1)
