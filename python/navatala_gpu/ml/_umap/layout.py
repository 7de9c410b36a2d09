"""UMAP's descent, which pulls neighbours together and pushes random pairs apart."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.optimize

from ... import _primitives
from ...runtime import Tensor
from .._arrays import Host, empty, launch
from .fuzzy import Graph

# Edges that are visited between two waits, at which Ctrl-C is seen.
_EDGES_AT_ONCE = 2**28


@lru_cache(maxsize=64)
def curve_of(spread: float, min_dist: float) -> tuple[float, float]:
    """The a and b for which 1 / (1 + a d**(2 b)) is flat to min_dist, and then falls by spread."""

    def curve(distances: Host, a: float, b: float) -> Host:
        return np.asarray(1 / (1 + a * distances ** (2 * b)))

    distances = np.linspace(0, 3, 300)
    wanted = np.exp(-(distances - min_dist / spread).clip(0))
    (a, b), _ = scipy.optimize.curve_fit(curve, distances, wanted)
    return float(a / spread ** (2 * b)), float(b)


@dataclass(frozen=True)
class Layout:
    a: float
    b: float
    push: float
    negatives: int
    rate: float
    epochs: int
    seed: int

    def _run(
        self,
        graph: Graph,
        places: Tensor,
        per_weight: float,
        seeds: Tensor,
        others: Tensor | None,
        watch: Callable[[int], None],
    ) -> Tensor:
        dims, moved = places.shape[1], empty(places, places.shape)
        forces = self.a, self.b, self.push, self.negatives, per_weight, self.seed
        between_waits = max(_EDGES_AT_ONCE // len(graph.columns), 1)
        for epoch in range(self.epochs):
            rate = self.rate * (1 - epoch / self.epochs)
            arrays = seeds, *graph.parts, places if others is None else others, places, moved
            launch("move_points", dims, epoch, rate, *forces, *arrays, planar=dims == 2)
            places, moved = moved, places
            if (epoch + 1) % between_waits == 0:
                places.device.sync()
            watch(epoch + 1)
        return places

    def of_all(self, graph: Graph, places: Tensor, watch: Callable[[int], None]) -> Tensor:
        """It overwrites the first places."""
        strongest = float(_primitives.reduce(graph.weights, "max")) or 1.0
        return self._run(graph, places, 1 / strongest, empty(places, 0, "uint32"), None, watch)

    def among(self, graph: Graph, places: Tensor, seeds: Tensor, others: Tensor) -> Tensor:
        """Of new points, each of which has edges to some of the others, who stay."""
        return self._run(graph, places, 1.0, seeds, others, lambda _epoch: None)
