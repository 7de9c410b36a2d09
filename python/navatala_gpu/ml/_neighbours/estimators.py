"""NearestNeighbors, and the classifier and regressor that average over neighbours."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn import get_config
from sklearn.base import MultiOutputMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from ...errors import InvalidArgumentError, InvalidShapeError
from ...runtime import Device, Tensor
from ...sparse._placement import choose_device, dtype_of
from .._arrays import Host, empty, launch, packed, placed, reshaped, upload
from .._base import Classifier, Estimator, Regressor, best_classes
from .._inputs import Samples, encoded, on_host
from .._rules import FLAG, FUNCTION, JOBS, NO_OPTIONS, NONE, POSITIVE, Rule, one_of, real, whole
from .._saved import REAL, Saved
from .choice import ALGORITHM, index_of
from .index import Index
from .space import METRIC, Space, metric_of

SEARCH_RULES = {
    "algorithm": ALGORITHM,
    "leaf_size": whole(1),
    "metric": METRIC,
    "p": POSITIVE | NONE,
    "metric_params": NO_OPTIONS,
    "n_jobs": JOBS,
}
_RADIUS = real(0, ends="[]")
_MODE = one_of("connectivity", "distance")


def sparse_rows(values: Host, columns: Host, starts: Host, width: int) -> Any:
    is_array = get_config().get("sparse_interface") == "sparray"
    kind = scipy.sparse.csr_array if is_array else scipy.sparse.csr_matrix
    return kind((values, columns, starts), shape=(len(starts) - 1, width))


class Searcher(Estimator):
    """An estimator that keeps its training points, to find those near to others."""

    _points: Tensor | Host
    _magnitude: float
    _metric: str

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        points = saved.finite("_points", "samples", "features")
        # A search with squares that overflow would find too few points.
        limits, largest = np.finfo(points.dtype), float(max(points.max(), -points.min()))
        # A device may have read a subnormal number as zero.
        saved.value(
            "_magnitude", real(largest * (largest >= float(limits.tiny)), float(limits.max), "[]")
        )
        saved.value("_metric", one_of("euclidean", "manhattan", "cosine"))

    def _new_index(self, points: Tensor, space: Space) -> Index:
        return index_of(points, space, self.algorithm, self.leaf_size)

    def _search(self, X: Any, *, tells_zeros_apart: bool = True) -> tuple[Samples, Index, Tensor]:
        """X, or with none the training points; an index on their device; and they in its space."""
        check_is_fitted(self)
        dtype = dtype_of(self._points)
        if X is None:
            device = choose_device(self.backend, dtype, [self._points])
            asked = Samples(placed(self._points, device), self._magnitude)
        else:
            asked = self._queries(X, dtype)
        device, dtype = asked.x.device, asked.x.dtype
        space = Space.of(self._metric, dtype, max(self._magnitude, asked.magnitude))
        index: Index = self._cached(
            "index",
            (device, space),
            lambda: self._new_index(space.embedded(placed(self._points, device, dtype)), space),
        )
        if X is None and self._metric != "cosine":
            return asked, index, index.points
        return asked, index, space.embedded(asked.x, as_queries=tells_zeros_apart)


class _KNeighbors(MultiOutputMixin, Searcher):
    def _keep(self, X: Any, samples: Samples, **attributes: object) -> None:
        metric = metric_of(self, self.metric, self.p)
        self._fitted_to(
            X,
            effective_metric_=metric if self.metric == "minkowski" else self.metric,
            _metric=metric,
            effective_metric_params_={},
            n_samples_fit_=len(samples.x),
            _points=samples.owned(),
            _magnitude=samples.magnitude,
            **attributes,
        )

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.count("n_samples_fit_", "samples")

    def _nearest(self, X: Any, k: int | None = None) -> tuple[Samples, Tensor, Tensor]:
        asked, index, queries = self._search(X)
        k = self.n_neighbors if k is None else k
        whole(1).check(self, "n_neighbors", k)
        if k + (X is None) > index.count:
            raise InvalidArgumentError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but "
                f"n_neighbors = {k}, n_samples_fit = {index.count}, n_samples = {len(queries)}"
            )
        return asked, *index.nearest(queries, int(k), are_points=X is None)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and indices of each query's nearest points, from the nearest.

        With no X the training points are the queries, and none is its own neighbour.
        """
        asked, distances, numbers = self._nearest(X, n_neighbors)
        indices = asked.result(numbers)
        return (asked.result(distances), indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """What `kneighbors` finds, as a SciPy CSR matrix of ones or of distances."""
        _MODE.check(self, "mode", mode)
        _, distances, numbers = self._nearest(X, n_neighbors)
        values = distances.to_numpy().ravel() if mode == "distance" else np.ones(numbers.size)
        starts = np.arange(0, numbers.size + 1, numbers.shape[1])
        return sparse_rows(values, numbers.to_numpy().ravel(), starts, self.n_samples_fit_)


class NearestNeighbors(_KNeighbors):
    """Exact nearest neighbours and radius queries, by Euclidean, Manhattan or cosine distance."""

    _rules: ClassVar[dict[str, Rule]] = {
        **SEARCH_RULES,
        "n_neighbors": whole(1) | NONE,
        "radius": _RADIUS | NONE,
    }

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any = None) -> NearestNeighbors:
        """Keeps a copy of the points. y is ignored."""
        self._keep(X, self._training_set(X)[0])
        return self

    def _within(
        self, X: Any, radius: float | None, measures: bool, sorts: bool
    ) -> tuple[Host, Host, Host]:
        """The parts of a CSR matrix. Unless it `measures` or `sorts`, the values are ones."""
        _, index, queries = self._search(X)
        radius = self.radius if radius is None else radius
        _RADIUS.check(self, "radius", radius)
        starts, listed = index.within(queries, radius)
        numbers = listed.to_numpy().astype(np.int64)
        values = np.ones(len(numbers))
        if measures or sorts:
            values = index.measure(queries, starts, listed).to_numpy()
        if X is None or sorts:
            owners = np.repeat(np.arange(len(queries)), np.diff(starts))
            order = np.lexsort((numbers, values, owners)) if sorts else np.arange(len(numbers))
            if X is None:
                is_other = numbers[order] != owners
                order, starts = order[is_other], np.append(0, np.cumsum(is_other))[starts]
            values, numbers = values[order], numbers[order]
        return values, numbers, starts

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """The distances and indices of the points within a radius, as NumPy arrays of arrays."""
        if sort_results and not return_distance:
            raise InvalidArgumentError("return_distance must be True if sort_results is True")
        values, numbers, starts = self._within(X, radius, return_distance, sort_results)

        def ragged(flat: Host) -> Host:
            ends = starts.tolist()
            lists = map(flat.__getitem__, map(slice, ends[:-1], ends[1:]))
            return np.fromiter(lists, object, len(starts) - 1)

        return (ragged(values), ragged(numbers)) if return_distance else ragged(numbers)

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """What `radius_neighbors` finds, as a SciPy CSR matrix of ones or of distances."""
        _MODE.check(self, "mode", mode)
        measures = mode == "distance"
        parts = self._within(X, radius, measures, sort_results and measures)
        return sparse_rows(*parts, self.n_samples_fit_)


def _relative(given: Any, shape: tuple[int, ...]) -> Host:
    """A function's weights, with each query's greatest as one. Infinite ones share the vote."""
    weights = np.asarray(given, np.float64)
    if weights.shape != shape:
        raise InvalidShapeError(
            f"the weights function gave shape {weights.shape} for distances {shape}"
        )
    greatest = abs(weights).max(axis=1, keepdims=True)
    if not (greatest > 0).all():
        raise InvalidArgumentError(
            "the weights function gave NaN, or gave zero to all of a query's neighbours"
        )
    return np.asarray(np.divide(weights, greatest, np.sign(weights), where=~np.isinf(weights)))


class _Averager(_KNeighbors):
    _rules: ClassVar[dict[str, Rule]] = {
        **SEARCH_RULES,
        "n_neighbors": whole(1) | NONE,
        "weights": one_of("uniform", "distance", None) | FUNCTION,
    }

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def _weighted_neighbours(self, X: Any) -> tuple[Samples, Tensor, Tensor]:
        """What `average_neighbours` takes for weights, and the neighbours."""
        asked, distances, numbers = self._nearest(X)
        if not callable(self.weights):
            return asked, distances if self.weights == "distance" else empty(distances, 0), numbers
        given = on_host(self.weights(asked.result(distances)))
        return asked, upload(distances, _relative(given, distances.shape)), numbers

    def _average(
        self, weights: Tensor, numbers: Tensor, columns: int, classes: Tensor, targets: Tensor
    ) -> Tensor:
        means = empty(weights, (len(numbers), columns))
        sizes = *numbers.shape, columns, int(self.weights == "distance")
        launch("average_neighbours", *sizes, weights, numbers, classes, targets, means)
        return means


class KNeighborsClassifier(Classifier, _Averager):
    """Classifies by a vote of the exact nearest neighbours. A tie goes to the first class."""

    def fit(self, X: Any, y: Any) -> KNeighborsClassifier:
        """Keeps a copy of the points and their classes, of which y may have several columns."""
        samples, y = self._training_set(X, y, multi_output=True)
        if y.ndim == 2 and y.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected; use y.ravel()"
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        columns = y.reshape(len(samples.x), -1).T
        classes, codes = zip(*map(encoded, columns), strict=True)
        has_several = len(columns) > 1
        kept = list(classes) if has_several else classes[0]
        self._keep(X, samples, classes_=kept, outputs_2d_=has_several, _codes=np.stack(codes))
        return self

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        has_several = saved.value("outputs_2d_", FLAG)
        codes = saved.indices("_codes", 2**31, "outputs", "samples")
        outputs = saved["classes_"] if has_several else [saved["classes_"]]
        is_whole = isinstance(outputs, list) and len(outputs) == len(codes)
        saved.require("classes_", is_whole, "have an array for each output")
        for output, (classes, row) in enumerate(zip(outputs, codes, strict=True)):
            part = saved.part("classes_", {"classes_": classes, "_codes": row})
            count = len(part.array("classes_", None, f"classes of output {output}"))
            part.indices("_codes", count, "samples")

    def _votes(self, X: Any) -> tuple[Samples, list[tuple[Host, Tensor]]]:
        """For each output, its classes and their shares."""
        asked, weights, numbers = self._weighted_neighbours(X)
        codes = self._cached(
            "codes", weights.device, lambda: [upload(weights, row, "int32") for row in self._codes]
        )
        outputs = zip(self.classes_ if self.outputs_2d_ else [self.classes_], codes, strict=True)
        return asked, [
            (classes, self._average(weights, numbers, len(classes), code, empty(weights, 0)))
            for classes, code in outputs
        ]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote. With several outputs, a list of those."""
        asked, votes = self._votes(X)
        shares = [asked.result(share) for _, share in votes]
        return shares if self.outputs_2d_ else shares[0]

    def predict(self, X: Any) -> Any:
        """The class that wins each sample's vote."""
        asked, votes = self._votes(X)
        labels = [best_classes(shares, classes) for classes, shares in votes]
        return asked.result(np.stack(labels, axis=1) if self.outputs_2d_ else labels[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class KNeighborsRegressor(Regressor, _Averager):
    """Predicts the mean target of the exact nearest neighbours."""

    def fit(self, X: Any, y: Any) -> KNeighborsRegressor:
        """Keeps a copy of the points and their targets, of which y may have several columns."""
        samples, y = self._training_set(X, y, multi_output=True, y_numeric=True)
        self._keep(X, samples, _targets=y.astype(y.dtype if y.dtype == "float32" else "float64"))
        return self

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.array("_targets", REAL, "samples", *("outputs",) * (saved.rank("_targets") > 1))

    def predict(self, X: Any) -> Any:
        """The mean of the neighbours' targets, under `weights`."""
        asked, weights, numbers = self._weighted_neighbours(X)
        if self._targets.dtype == "float64" and weights.device._open().has_f64:
            weights = packed(weights, "float64")
        key = weights.device, weights.dtype
        targets = self._cached("targets", key, lambda: upload(weights, self._targets))
        columns = targets.size // len(targets)
        means = self._average(weights, numbers, columns, empty(weights, 0, "int32"), targets)
        return asked.result(reshaped(means, len(means), *targets.shape[1:]))
