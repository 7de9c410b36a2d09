"""DBSCAN in three searches, none of which stores a neighbourhood."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClusterMixin

from ... import linalg
from ...runtime import Device, Tensor
from .._arrays import ceil_div, counting, empty, flagged, full, launch, rows, spans, take, upload
from .._base import Estimator
from .._inputs import Samples, checked_weights
from .._neighbours.choice import index_of
from .._neighbours.components import components_of
from .._neighbours.estimators import SEARCH_RULES
from .._neighbours.grid import Cells, Grid
from .._neighbours.index import Index, Visit
from .._neighbours.space import Space, metric_of
from .._rules import POSITIVE, Rule, whole

# Where all pairs meet, the points come in stages, and a query that is known to be core drops out.
_MOST_STAGES = 8
_STAGE_POINTS = 2048


def _without_zero_rows(points: Tensor, weights: Tensor) -> Tensor:
    """Rows of zeros are embedded in one place, but no row is near to one by cosine distance."""
    is_zero = linalg.gemv(
        points, upload(points, np.eye(1, points.shape[1], points.shape[1] - 2)[0])
    )
    return upload(weights, weights.to_numpy() * (1 - is_zero.to_numpy()))


def _find_cores(
    index: Index, bound: float, weights: Tensor, enough: float, may_stop: bool
) -> tuple[Tensor, Tensor]:
    """The numbers of the core points, and of the others."""
    points, count = index.points, index.count
    is_staged = may_stop and index.meets_every_pair
    length = max(ceil_div(count, _MOST_STAGES), _STAGE_POINTS) if is_staged else count
    everyone = sparse = counting(points, count)
    masses = full(points, count, 0)
    is_core, is_sparse = empty(everyone, count), empty(everyone, count)
    for start, stop in spans(count, length):
        stage = index if length >= count else type(index)(rows(points, start, stop), index.space)
        queries = points if len(sparse) == count else take(points, sparse)
        splits = stage.splits(len(sparse))
        parts = empty(points, len(sparse) * splits)
        limit = enough if may_stop else inf
        stage.visit(
            queries, Visit("weigh", bound, splits, limit, rows(weights, start, stop), masses=parts)
        )
        launch("add_masses", splits, enough, sparse, parts, masses, is_core, is_sparse)
        sparse = flagged(everyone, is_sparse)
        if len(sparse) == 0:
            break
    return flagged(everyone, is_core), sparse


def _label(
    index: Index, new_index: Callable[[Tensor], Index], bound: float, cores: Tensor, others: Tensor
) -> Tensor:
    """A point beside several clusters joins the first, as in scikit-learn."""
    points = index.points
    labels = full(cores, len(points), -1)
    if len(cores) == 0:
        return labels
    of_cores = new_index(take(points, cores)) if len(others) else index
    clusters = components_of(of_cores.linked(bound))
    launch("label_points", 1, cores, clusters, labels)
    if len(others):
        splits = of_cores.splits(len(others))
        found = empty(cores, len(others) * splits)
        visit = Visit("least", bound, splits, marks=clusters, tallies=found)
        of_cores.visit(take(points, others), visit)
        launch("label_points", splits, others, found, labels)
    return labels


class DBSCAN(ClusterMixin, Estimator):
    """Density-based clustering, in memory linear in the points, with scikit-learn's labels."""

    _rules: ClassVar[dict[str, Rule]] = {**SEARCH_RULES, "eps": POSITIVE, "min_samples": whole(1)}

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: str = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def _fit(self, X: Any, sample_weight: Any) -> Samples:
        samples, _ = self._training_set(X)
        x = samples.x
        given = checked_weights(sample_weight, len(x), may_be_negative=True)
        space = Space.of(metric_of(self, self.metric, self.p), x.dtype, samples.magnitude)
        points, bound = space.embedded(x), space.bound(self.eps)
        cells = Cells.covering(points, space, bound) if self.algorithm == "auto" else None

        def new_index(some: Tensor) -> Index:
            if cells is None:
                return index_of(some, space, self.algorithm, self.leaf_size)
            return Grid(some, space, cells)

        index = new_index(points)
        weights = full(x, len(x), 1) if given is None else upload(x, given)
        if space.metric == "cosine" and self.eps < 1:
            weights = _without_zero_rows(points, weights)
        may_stop = given is None or bool(given.min() >= 0)
        cores, others = _find_cores(index, bound, weights, self.min_samples, may_stop)
        self._fitted_to(
            X,
            labels_=_label(index, new_index, bound, cores, others).to_numpy().astype(np.int64),
            core_sample_indices_=cores.to_numpy().astype(np.int64),
            components_=np.asarray(take(x, cores)),
        )
        return samples

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> DBSCAN:
        """Finds `labels_`, `core_sample_indices_` and `components_`. y is ignored."""
        self._fit(X, sample_weight)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Each point's cluster, or -1 for noise."""
        return self._fit(X, sample_weight).result(self.labels_)
