"""The CPU's search by matrix products, which must find what differences find."""

import numpy as np
import pytest
from sklearn import cluster

from navatala_gpu import ml
from navatala_gpu.ml._neighbours import screened

from .support import assert_near, blobs, by_type, distances


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(screened, "_WIDTH", 70)
    monkeypatch.setattr(screened, "_PRODUCTS", 70 * 45)


@pytest.fixture(params=[(0, 0), (1e5, 1e5), (1e5, -1e5)], ids=["near", "far", "two groups"])
def lattice(request, random, dtype):
    """Whole numbers, so that every sum is exact and ties abound."""
    X = random.integers(0, 2, (4, 131))[random.integers(0, 4, 200)] ^ (
        random.random((200, 131)) < 0.03
    )
    return (X + np.resize(request.param, (200, 1))).astype(dtype)


@pytest.mark.parametrize("k", [1, 9])
def test_the_nearest_and_their_ties(lattice, k):
    model = ml.NearestNeighbors(n_neighbors=k, backend="cpu").fit(lattice[:150])
    table = distances(lattice[100:], lattice[:150], "euclidean")
    lengths, numbers = model.kneighbors(lattice[100:])
    assert isinstance(model._resident["index"][1], screened.Screened)
    np.testing.assert_array_equal(numbers, np.argsort(table, kind="stable")[:, :k])
    assert_near(lengths, np.sort(table)[:, :k], 1e-7)


def test_a_radius_with_points_on_its_edge(lattice):
    graph = (
        ml.NearestNeighbors(radius=3, backend="cpu").fit(lattice).radius_neighbors_graph(lattice)
    )
    np.testing.assert_array_equal(graph.toarray(), distances(lattice, lattice, "euclidean") <= 3)


def test_dbscan(lattice, random):
    weights, table = random.integers(0, 3, 200), distances(lattice, lattice, "euclidean")
    expected = cluster.DBSCAN(2, metric="precomputed").fit_predict(table, sample_weight=weights)
    found = ml.DBSCAN(2, backend="cpu").fit_predict(lattice, sample_weight=weights)
    np.testing.assert_array_equal(found, expected)
    assert {-1, 0, 1} <= set(found)


@pytest.mark.parametrize("size", [1, 1e-20, 1e20])
def test_k_means(dtype, size):
    X = blobs(300, 100)[0].astype(dtype)
    options = {"n_clusters": 75, "max_iter": 3, "tol": 0}
    theirs = cluster.KMeans(**options, init=X[:75]).fit(X.astype(float))
    ours = ml.KMeans(**options, init=X[:75] * size, backend="cpu").fit(X * size)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.inertia_ / size**2 == pytest.approx(theirs.inertia_, by_type(dtype, 1e-5, 1e-12))
