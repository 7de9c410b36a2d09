"""The KMeans estimator."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from ..._ranks import ALONE, Ranks
from ...errors import InvalidArgumentError, InvalidShapeError
from ...runtime import Device, Tensor
from .._arrays import Host, packed, safe_scale, scaled, upload
from .._base import Progress, Transformer
from .._inputs import Samples, checked_weights, on_host
from .._rules import ARRAY, FLAG, FUNCTION, SEED, VERBOSE, Rule, one_of, real, whole
from .._saved import Saved
from .lloyd import Clustering, Points


def _unit_weights(given: Any, count: int, ranks: Ranks = ALONE) -> tuple[Host | None, float]:
    """Weights of at most one, and their unit."""
    weights = checked_weights(given, count, is_part=ranks.size > 1)
    unit = float(ranks.reduced(min(count, 1) if weights is None else weights.max(initial=0), "max"))
    if weights is None and (unit == 1 or count == 0):
        return None, unit
    if unit == 0:
        raise InvalidArgumentError("sample_weight must not be all zero")
    return (np.ones(count) if weights is None else weights) / unit, unit


class KMeans(ClusterMixin, Transformer):
    """Lloyd's k-means from a k-means++ start. A seed gives the same bits at each run."""

    _rules: ClassVar[dict[str, Rule]] = {
        "n_clusters": whole(1),
        "init": one_of("k-means++", "random") | ARRAY | FUNCTION,
        "n_init": one_of("auto") | whole(1),
        "max_iter": whole(1),
        "tol": real(0),
        "verbose": VERBOSE,
        "random_state": SEED,
        "copy_x": FLAG,
        "algorithm": one_of("lloyd"),
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def _checked_centres(self, given: Any, x: Tensor) -> Host:
        centres: Host = check_array(on_host(given), dtype=x.dtype, input_name="init")
        if centres.shape != (self.n_clusters, x.shape[1]):
            raise InvalidShapeError(
                f"init has shape {centres.shape}, but there are {self.n_clusters} clusters "
                f"of {x.shape[1]} features"
            )
        return centres

    def _starts(self, is_fixed: bool) -> int:
        if self.n_init == "auto":
            return 1 if is_fixed or self.init == "k-means++" else 10
        if is_fixed and self.n_init > 1:
            message = f"init gives the centres, so there is one start, not n_init={self.n_init}"
            warnings.warn(message, RuntimeWarning, stacklevel=4)
        return 1 if is_fixed else int(self.n_init)

    def _agree(self, x: Tensor, fixed: Host) -> None:
        """Makes sure that every rank will do the same."""

    def _generator(self) -> np.random.RandomState:
        random: np.random.RandomState = check_random_state(self.random_state)
        return random

    def _training_points(self, x: Tensor, weights: Host | None) -> Points:
        return Points(x, weights)

    def _fit(self, X: Any, sample_weight: Any) -> Samples:
        samples, _ = self._training_set(X)
        x, k, ranks = samples.x, int(self.n_clusters), self._ranks
        if (count := int(ranks.reduced(len(x)))) < k:
            raise InvalidArgumentError(f"n_samples={count} should be >= n_clusters={k}.")
        weights, unit = _unit_weights(sample_weight, len(x), ranks)
        is_fixed = not (isinstance(self.init, str) or callable(self.init))
        fixed = self._checked_centres(self.init, x) if is_fixed else np.zeros(1)
        self._agree(x, fixed)
        random = self._generator()
        magnitude = float(ranks.reduced(samples.magnitude, "max"))
        scale = safe_scale(max(magnitude, float(abs(fixed).max())), x.dtype)
        points = self._training_points(scaled(x, scale), weights)
        least_shift = self.tol * points.variance(magnitude * scale) if self.tol else 0

        def own_start() -> Host:
            made = self.init(samples.result(samples.owned()), k, random_state=random)
            return self._checked_centres(made, x)

        def first_centres() -> Tensor:
            if is_fixed:
                return upload(x, fixed * scale)
            if callable(self.init):
                return upload(x, ranks.broadcast(own_start() if ranks.is_root else fixed) * scale)
            return points.drawn(k, random) if self.init == "random" else points.seeded(k, random)

        starts = self._starts(is_fixed)

        def watch(show: Progress, start: int, iteration: int) -> None:
            words = f"start {start + 1} of {starts}, iteration {iteration}"
            show(start + iteration / self.max_iter, words)

        with self._progress(starts) as show:
            runs = (
                points.converged(
                    first_centres(), self.max_iter, least_shift, partial(watch, show, i)
                )
                for i in range(starts)
            )
            best: Clustering = min(runs, key=lambda run: run.inertia)
            inertia = best.inertia * unit / scale / scale
            show(starts, f"inertia {inertia:.6g} after {best.iterations} iterations")
        labels = best.labels.to_numpy()
        if (found := np.count_nonzero(ranks.reduced(np.bincount(labels, minlength=k)))) < k:
            message = f"Number of distinct clusters ({found}) is below n_clusters ({k})"
            warnings.warn(f"{message}; X may repeat its points", ConvergenceWarning, stacklevel=3)
        centres = best.centres.to_numpy() / scale
        self._fitted_to(
            X,
            cluster_centers_=centres,
            labels_=labels,
            inertia_=inertia,
            n_iter_=best.iterations,
            _n_features_out=k,
        )
        return samples

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.finite("cluster_centers_", "clusters", "features")
        saved.count("_n_features_out", "clusters")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> KMeans:
        """Finds `cluster_centers_`, `labels_` and `inertia_`. y is ignored."""
        self._fit(X, sample_weight)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fits, and gives each point's cluster."""
        return self._fit(X, sample_weight).result(self.labels_)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fits, and gives each point's distance from each centre."""
        return self._distances(self._fit(X, sample_weight))

    def _beside_centres(
        self, asked: Samples, weights: Host | None = None
    ) -> tuple[Points, Tensor, float]:
        """The points and the centres at one scale, and that scale."""
        magnitude = max(asked.magnitude, float(abs(self.cluster_centers_).max()))
        scale = safe_scale(magnitude, asked.x.dtype)
        centres = scaled(upload(asked.x, self.cluster_centers_), scale)
        return Points(scaled(asked.x, scale), weights), centres, scale

    def _asked(self, X: Any) -> Samples:
        check_is_fitted(self)
        return self._queries(X, self.cluster_centers_.dtype)

    def _distances(self, asked: Samples) -> Any:
        points, centres, scale = self._beside_centres(asked)
        return asked.result(packed(points.table(centres, 1 / scale).T))

    def predict(self, X: Any) -> Any:
        """The nearest centre of each point."""
        asked = self._asked(X)
        points, centres, _ = self._beside_centres(asked)
        return asked.result(points.assign(centres)[0])

    def transform(self, X: Any) -> Any:
        """Each point's distance from each centre."""
        return self._distances(self._asked(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X about the fitted centres."""
        asked = self._asked(X)
        weights, unit = _unit_weights(sample_weight, len(asked.x))
        points, centres, scale = self._beside_centres(asked, weights)
        return -points.inertia(points.assign(centres)[1]) * unit / scale / scale
