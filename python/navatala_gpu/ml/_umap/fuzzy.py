"""From nearest neighbours to the weighted edges of a fuzzy graph."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from ...runtime import Tensor
from ...sparse import CSRMatrix
from .._arrays import Host, empty, launch, upload


@dataclass(frozen=True)
class Graph:
    """The parts of a CSR matrix of float32. An edge may weigh nothing."""

    offsets: Tensor
    columns: Tensor
    weights: Tensor

    @property
    def parts(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.offsets, self.columns, self.weights

    @property
    def nodes(self) -> int:
        return len(self.offsets) - 1

    def united(self, mix: float = 1.0) -> Graph:
        """Symmetric. Every edge must have its reverse."""
        united = empty(self.weights, len(self.weights))
        launch("unite_memberships", self.nodes, mix, *self.parts, united)
        return replace(self, weights=united)

    def supervised(self, classes: Host, target_weight: float) -> Graph:
        """With weaker edges between classes, where -1 is unknown."""
        penalty = 2.5 / (1 - target_weight) if target_weight < 1 else 1e12
        weakened = empty(self.weights, len(self.weights))
        labels = upload(self.columns, classes)
        launch("weaken_across_classes", penalty, labels, *self.parts, weakened)
        return replace(self, weights=weakened).united()


def memberships(
    distances: Tensor, numbers: Tensor, connectivity: float, *, mirrors: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The rows, columns and weights of the edges. Unless it `mirrors` them, no rows are listed."""
    count, k = distances.shape
    edges = count * k * (2 if mirrors else 1)
    sizes = (edges if mirrors else 0, "int32"), (edges, "int32"), (edges, "float32")
    rows, columns, weights = (empty(distances, *size) for size in sizes)
    options = int(mirrors), connectivity, math.log2(k)
    launch("find_memberships", count, k, *options, distances, numbers, rows, columns, weights)
    return rows, columns, weights


def fuzzy_graph(distances: Tensor, numbers: Tensor, connectivity: float, mix: float) -> Graph:
    """Of points whose neighbours are among themselves."""
    edges = memberships(distances, numbers, connectivity, mirrors=True)
    directed = CSRMatrix.from_coo(*edges, shape=(len(distances), len(distances)))
    return Graph(directed.row_offsets, directed.col_indices, directed.values).united(mix)
