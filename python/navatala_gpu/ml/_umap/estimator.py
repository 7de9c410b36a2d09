"""The UMAP estimator."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted

from ...errors import InvalidArgumentError, InvalidShapeError
from ...runtime import Device, Tensor
from .._arrays import Host, empty, launch, upload
from .._base import Transformer
from .._inputs import Samples, on_host
from .._neighbours.choice import index_of
from .._neighbours.estimators import Searcher, sparse_rows
from .._neighbours.index import Index
from .._neighbours.space import METRIC, Space, metric_of
from .._rules import (
    ARRAY,
    FLAG,
    FRACTION,
    JOBS,
    NO_OPTIONS,
    NONE,
    POSITIVE,
    SEED,
    VERBOSE,
    Rule,
    one_of,
    real,
    whole,
)
from .._saved import REAL, Saved
from .fuzzy import Graph, fuzzy_graph, memberships
from .layout import Layout, curve_of
from .spectral import principal_places, spectral_places

_SIDE = 10.0
_TRANSFORM_EPOCHS = 100
# Parameters of umap-learn's approximate search and of its variants, which take only their defaults.
_FIXED = {
    "output_metric": "euclidean",
    "transform_queue_size": 4.0,
    "angular_rp_forest": False,
    "target_n_neighbors": -1,
    "target_metric": "categorical",
    "transform_mode": "embedding",
    "force_approximation_algorithm": False,
    "unique": False,
    "densmap": False,
    "dens_lambda": 2.0,
    "dens_frac": 0.3,
    "dens_var_shift": 0.1,
    "output_dens": False,
    "disconnection_distance": None,
}


def _is_no_graph(value: Any) -> bool:
    return value is None or (isinstance(value, tuple) and all(part is None for part in value))


class UMAP(Transformer, Searcher):
    """Uniform manifold approximation and projection, from exact neighbours, into float32.

    A seed gives the same bits at each run, and costs no speed.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **{name: one_of(value) for name, value in _FIXED.items()},
        **dict.fromkeys(
            ["metric_kwds", "output_metric_kwds", "target_metric_kwds", "tqdm_kwds"], NO_OPTIONS
        ),
        "n_neighbors": whole(2),
        "n_components": whole(1),
        "metric": METRIC,
        "n_epochs": NONE | whole(0),
        "learning_rate": POSITIVE,
        "init": one_of("spectral", "random", "pca") | ARRAY,
        "min_dist": real(0),
        "spread": POSITIVE,
        "low_memory": FLAG,
        "n_jobs": JOBS,
        "set_op_mix_ratio": FRACTION,
        "local_connectivity": real(0),
        "repulsion_strength": real(0),
        "negative_sample_rate": whole(0),
        "a": NONE | POSITIVE,
        "b": NONE | POSITIVE,
        "random_state": SEED,
        "target_weight": FRACTION,
        "transform_seed": whole(0),
        "verbose": VERBOSE,
        "precomputed_knn": Rule("(None, None, None)", _is_no_graph),
    }

    def __init__(
        self,
        n_neighbors: int = 15,
        n_components: int = 2,
        metric: str = "euclidean",
        metric_kwds: dict[str, Any] | None = None,
        output_metric: str = "euclidean",
        output_metric_kwds: dict[str, Any] | None = None,
        n_epochs: int | None = None,
        learning_rate: float = 1.0,
        init: Any = "spectral",
        min_dist: float = 0.1,
        spread: float = 1.0,
        low_memory: bool = True,
        n_jobs: int = -1,
        set_op_mix_ratio: float = 1.0,
        local_connectivity: float = 1.0,
        repulsion_strength: float = 1.0,
        negative_sample_rate: int = 5,
        transform_queue_size: float = 4.0,
        a: float | None = None,
        b: float | None = None,
        random_state: Any = None,
        angular_rp_forest: bool = False,
        target_n_neighbors: int = -1,
        target_metric: str = "categorical",
        target_metric_kwds: dict[str, Any] | None = None,
        target_weight: float = 0.5,
        transform_seed: int = 42,
        transform_mode: str = "embedding",
        force_approximation_algorithm: bool = False,
        verbose: bool = False,
        tqdm_kwds: dict[str, Any] | None = None,
        unique: bool = False,
        densmap: bool = False,
        dens_lambda: float = 2.0,
        dens_frac: float = 0.3,
        dens_var_shift: float = 0.1,
        output_dens: bool = False,
        disconnection_distance: float | None = None,
        precomputed_knn: tuple[Any, ...] = (None, None, None),
        *,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        count = len(saved.finite("embedding_", "samples", "components"))
        saved.count("_n_features_out", "components")
        saved.require(
            "_n_neighbors", saved.value("_n_neighbors", whole(1)) <= count, "fit the samples"
        )
        for name in ("_a", "_b"):
            saved.value(name, real(0))
        edges = len(saved.array("_weights", REAL, "edges"))
        saved.indices("_columns", count, "edges")
        saved.offsets("_offsets", edges, count + 1)

    def _new_index(self, points: Tensor, space: Space) -> Index:
        return index_of(points, space)

    def _curve(self) -> tuple[float, float]:
        if (self.a is None) != (self.b is None):
            raise InvalidArgumentError("a and b must be given together, or not at all")
        if self.a is not None:
            return float(self.a), float(self.b)
        if self.min_dist > self.spread:
            raise InvalidArgumentError(f"min_dist={self.min_dist} is above spread={self.spread}")
        return curve_of(float(self.spread), float(self.min_dist))

    def _layout(self, curve: tuple[float, float], rate: float, epochs: int, seed: int) -> Layout:
        return Layout(
            *curve, self.repulsion_strength, self.negative_sample_rate, rate, epochs, seed
        )

    def _first_places(self, graph: Graph, points: Tensor, random: np.random.RandomState) -> Host:
        """Each axis is stretched to one length."""
        shape = len(points), int(self.n_components)
        if not isinstance(self.init, str):
            places = check_array(on_host(self.init), dtype=np.float64, input_name="init")
            if places.shape != shape:
                raise InvalidShapeError(f"init has shape {places.shape}, but must have {shape}")
        elif self.init == "random":
            places = random.uniform(size=shape)
        elif self.init == "pca":
            places = principal_places(points, shape[1], random)
        else:
            places = spectral_places(graph, points, shape[1], random)
        # Points in one place would have no direction to part in.
        places = places + random.normal(scale=1e-5 * (np.ptp(places) or 1), size=shape)
        axes = np.ascontiguousarray(places.T)
        axes -= axes.min(axis=1, keepdims=True)
        return np.asarray((_SIDE / axes.max(axis=1, keepdims=True) * axes).T)

    def _classes(self, y: Any, count: int) -> Host:
        labels = column_or_1d(check_array(on_host(y), ensure_2d=False, dtype=None, input_name="y"))
        if len(labels) != count:
            raise InvalidShapeError(f"y has {len(labels)} labels, but X has {count} rows")
        if labels.dtype.kind == "f" and (labels % 1).any():
            message = "y is continuous, but UMAP takes each of its values for a class"
            warnings.warn(message, stacklevel=4)
        classes = np.unique(labels, return_inverse=True)[1]
        return np.where(labels == -1, -1, classes)

    def _fit(self, X: Any, y: Any) -> Samples:
        samples, _ = self._training_set(X, least=2)
        x, curve, random = samples.x, self._curve(), check_random_state(self.random_state)
        classes = None if y is None else self._classes(y, len(x))
        k = int(self.n_neighbors)
        if k >= len(x):
            k = max(len(x) - 1, 2)
            message = f"n_neighbors is not below the {len(x)} samples, so it is cut to {k}"
            warnings.warn(message, stacklevel=3)
        usual_epochs = 500 if len(x) <= 10_000 else 200
        epochs = usual_epochs if self.n_epochs is None else self.n_epochs
        space = Space.of(metric_of(self, self.metric, 2), x.dtype, samples.magnitude)
        points = space.embedded(x)
        with self._progress(2) as show:
            neighbours = index_of(points, space).nearest(
                points,
                k,
                watch=lambda share: show(share, f"neighbours of {share:.0%} of the points"),
            )
            graph = fuzzy_graph(*neighbours, self.local_connectivity, self.set_op_mix_ratio)
            if classes is not None:
                graph = graph.supervised(classes, self.target_weight)
            show(1, "placing the points")
            places = upload(graph.weights, self._first_places(graph, points, random))
            layout = self._layout(curve, self.learning_rate, epochs, int(random.randint(2**31)))
            embedding = layout.of_all(
                graph, places, lambda epoch: show(1 + epoch / epochs, f"epoch {epoch} of {epochs}")
            ).to_numpy()
        self._fitted_to(
            X,
            embedding_=embedding,
            _metric=space.metric,
            _points=samples.owned(),
            _magnitude=samples.magnitude,
            _offsets=graph.offsets,
            _columns=graph.columns,
            _weights=graph.weights,
            _n_neighbors=k,
            _a=curve[0],
            _b=curve[1],
            _n_features_out=embedding.shape[1],
        )
        return samples

    def fit(self, X: Any, y: Any = None) -> UMAP:
        """Labels in y draw each class together. A label of -1 is unknown."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fits, and gives a copy of `embedding_`."""
        return self._fit(X, y).result(self.embedding_.copy())

    def transform(self, X: Any) -> Any:
        """Places new points among the fitted ones, each regardless of the others in X."""
        check_is_fitted(self)
        asked, index, queries = self._search(X, tells_zeros_apart=False)
        distances, numbers = index.nearest(queries, self._n_neighbors)
        connectivity = max(self.local_connectivity - 1, 0)
        _, columns, weights = memberships(distances, numbers, connectivity, mirrors=False)
        others = upload(weights, self.embedding_)
        (count, k), dims = distances.shape, others.shape[1]
        places, seeds = empty(others, (count, dims)), empty(others, count, "uint32")
        launch("start_new_points", k, dims, distances, columns, weights, others, places, seeds)
        graph = Graph(upload(columns, np.arange(count + 1) * k), columns, weights)
        epochs = _TRANSFORM_EPOCHS if self.n_epochs is None else self.n_epochs // 3
        layout = self._layout(
            (self._a, self._b), self.learning_rate / 4, epochs, self.transform_seed
        )
        return asked.result(layout.among(graph, places, seeds, others))

    @property
    def graph_(self) -> Any:
        """The fuzzy graph, as a SciPy CSR matrix."""
        parts = self._weights, self._columns, self._offsets
        weights, columns, offsets = (np.array(on_host(part)) for part in parts)
        graph = sparse_rows(weights, columns, offsets, len(self.embedding_))
        graph.eliminate_zeros()
        return graph

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
