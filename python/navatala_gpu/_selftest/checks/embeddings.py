"""UMAP: its graph and its start by their definitions, and its layout by what it keeps together."""

import numpy as np
import scipy.linalg
from scipy.optimize import brentq
from scipy.spatial.distance import cdist

from ..comparisons import Array, Tolerance, satisfies
from ..entry import Comparisons, check
from ..trial import Trial
from .neighbours import clouds

_POINTS, _K = 301, 10


def _fuzzy_graph(points: Array) -> Array:
    table = cdist(points, points)
    directed = np.zeros_like(table)
    for weights, distances in zip(directed, table, strict=True):
        nearest = distances.argsort()[1:_K]
        gaps = distances[nearest] - distances[nearest[0]]
        width = brentq(lambda s, g: np.exp(-g / s).sum() - np.log2(_K), 1e-9, 99, (gaps,))
        weights[nearest] = np.exp(-gaps / width)
    return np.asarray(1 - (1 - directed) * (1 - directed.T))


# The search for a point's width stops within 1e-5, an edge has two ends, and weights are float32.
@check("ml.UMAP", Tolerance(method=1e-4))
def umap(trial: Trial) -> Comparisons:
    sheet = trial.rounded(trial.random.uniform(size=(_POINTS, 2)) * [2.5, 1])
    model = trial.estimator("UMAP", n_neighbors=_K, n_epochs=0, random_state=0)
    graph = _fuzzy_graph(sheet)
    yield trial.close("the graph", model.fit(trial.typed(sheet)).graph_.toarray(), graph)
    slowest = scipy.linalg.eigh(graph, np.diag(graph.sum(axis=1)))[1][:, -2]

    def is_slowest_mode(start: Array) -> bool:
        return bool(abs(np.corrcoef(start, slowest)[0, 1]) > 0.99)

    yield satisfies("a start along the first eigenvector", model.embedding_[:, 0], is_slowest_mode)

    points, labels = clouds(trial, _POINTS, 3, 6)
    model.set_params(init="random", n_epochs=100)

    def keeps_clouds(layout: Array) -> bool:
        return bool(np.mean(labels[cdist(layout, layout).argsort()[:, 1]] == labels) >= 0.98)

    yield satisfies("clouds that part", model.fit_transform(trial.typed(points)), keeps_clouds)
