"""Searches and clustering, against SciPy's distances and scikit-learn."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ..comparisons import EXACT, Array, summing
from ..entry import Comparisons, check, check_routes
from ..trial import Trial, scikit_learn

_POINTS, _QUERIES, _K = 1031, 131, 7
_MOST_FEATURES = 101
CENTRED = summing(_POINTS)


def clouds(trial: Trial, count: int, clusters: int, features: int) -> tuple[Array, Array]:
    """Points in clouds that lie far apart, and the cloud of each."""
    labels = np.arange(count) % clusters
    centres = 40 * np.eye(clusters, features)
    return trial.rounded(centres[labels] + trial.normal(count, features)), labels


def _lattice(trial: Trial, count: int, features: int, side: int) -> Array:
    """Squared distances are whole numbers, so rounding cannot move a point across a radius."""
    return trial.random.integers(0, side, (count, features)).astype(float)


def _clear_queries(trial: Trial, points: Array, metric: str = "euclidean") -> tuple[Array, Array]:
    """Queries whose first neighbours are in an order that rounding cannot change, and distances."""
    queries = trial.normal(_QUERIES, points.shape[1])
    table = cdist(queries, points, metric)
    nearest = np.sort(table)[:, : _K + 1]
    doubt = 2 * summing(_MOST_FEATURES).of("float32") * np.maximum(nearest[:, 1:], 1)
    is_clear = (np.diff(nearest) > doubt).all(axis=1)
    return queries[is_clear], table[is_clear]


@check("ml.NearestNeighbors", summing(3), "kd_tree", algorithm="kd_tree", features=3)
@check("ml.NearestNeighbors", summing(_MOST_FEATURES), "wide", features=_MOST_FEATURES)
@check("ml.NearestNeighbors", summing(19), "cosine", features=19, metric="cosine")
@check("ml.NearestNeighbors", summing(19), "brute", features=19, metric="manhattan")
def nearest(
    trial: Trial, features: int, algorithm: str = "brute", metric: str = "euclidean"
) -> Comparisons:
    model = trial.estimator("NearestNeighbors", n_neighbors=_K, algorithm=algorithm, metric=metric)
    points = trial.normal(2 * _POINTS, features)
    queries, table = _clear_queries(trial, points, metric.replace("manhattan", "cityblock"))
    distances, indices = model.fit(trial.typed(points)).kneighbors(trial.typed(queries))
    expected = np.sort(table)[:, :_K]
    yield trial.close("the distances", distances, expected, np.maximum(expected, 1))
    yield trial.same("the indices", indices, table.argsort()[:, :_K])


@check("ml.NearestNeighbors", EXACT, "radius")
def within(trial: Trial) -> Comparisons:
    model = trial.estimator("NearestNeighbors", radius=3.5, algorithm="brute")
    points, queries = _lattice(trial, _POINTS, 5, 7), _lattice(trial, _QUERIES, 5, 7)
    graph = model.fit(trial.typed(points)).radius_neighbors_graph(trial.typed(queries))
    yield trial.same("the graph", graph.toarray(), cdist(queries, points) < 3.5)


def _both(trial: Trial, name: str, targets: Array) -> tuple[Any, Any, Array]:
    """Our fitted model, scikit-learn's, and queries."""
    points, options = trial.normal(_POINTS, 5), {"n_neighbors": _K, "weights": "distance"}
    ours = trial.estimator(name, **options).fit(trial.typed(points), targets)
    theirs = scikit_learn(f"neighbors.{name}")(algorithm="kd_tree", **options).fit(points, targets)
    return ours, theirs, _clear_queries(trial, points)[0]


# A weight has its distance's error, above the line and below it.
@check("ml.KNeighborsClassifier", summing(_K, amplified=3))
def classifier(trial: Trial) -> Comparisons:
    ours, theirs, x = _both(trial, "KNeighborsClassifier", trial.random.integers(0, 3, _POINTS))
    yield trial.close(
        "the probabilities", ours.predict_proba(trial.typed(x)), theirs.predict_proba(x)
    )
    votes = np.sort(theirs.predict_proba(x))
    x = x[votes[:, -1] - votes[:, -2] > 1e-3]
    yield trial.same(
        "the classes that clearly win", ours.predict(trial.typed(x)), theirs.predict(x)
    )


@check("ml.KNeighborsRegressor", summing(_K, amplified=3))
def regressor(trial: Trial) -> Comparisons:
    ours, theirs, x = _both(trial, "KNeighborsRegressor", trial.typed(trial.reals(_POINTS)))
    yield trial.close("the predictions", ours.predict(trial.typed(x)), theirs.predict(x), 1.5)


def clusters_by(trial: Trial, model: Any) -> Comparisons:
    """k-means must find the clouds' means: from a point of each, and from its own start."""
    points, labels = clouds(trial, _POINTS, 5, 19)
    means = np.array([points[labels == label].mean(axis=0) for label in range(5)])
    model.set_params(n_clusters=5, init=trial.typed(points[:5])).fit(trial.typed(points))
    yield trial.same("the labels", model.labels_, labels)
    yield trial.close("the centres", model.cluster_centers_, means)
    model.set_params(init="k-means++", n_init=2, random_state=0).fit(trial.typed(points))
    yield trial.close("the inertia", model.inertia_, np.square(points - means[labels]).sum())


@check("ml.KMeans", CENTRED)
def kmeans(trial: Trial) -> Comparisons:
    yield from clusters_by(trial, trial.estimator("KMeans"))


@check_routes("ml.DBSCAN", EXACT, ["grid", "kd_tree", "brute"])
def dbscan(trial: Trial, route: str) -> Comparisons:
    """The density is such that there are core, border and noise points."""
    points, options = _lattice(trial, _POINTS, 2, 64), {"eps": 2.5, "min_samples": 6}
    ours = trial.estimator("DBSCAN", algorithm=route.replace("grid", "auto"), **options)
    ours.fit(trial.typed(points))
    theirs = scikit_learn("cluster.DBSCAN")(**options).fit(points)
    yield trial.same("the labels", ours.labels_, theirs.labels_)
    yield trial.same("the core points", ours.core_sample_indices_, theirs.core_sample_indices_)
