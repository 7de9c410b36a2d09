"""k-means on shared rows, beside scikit-learn on all of them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from navatala_gpu import distributed, ml

from .world import COMM, LAST, RANK, SPLITS, assert_same_on_all, joined, own, raises_for, several


def blobs(random, dtype="float64"):
    """In the order of their clusters, so that no rank sees them all."""
    centres = 100 + 3 * random.normal(size=(9, 5))
    return (centres[np.sort(random.integers(9, size=2003))] + random.normal(size=(2003, 5))).astype(
        dtype
    )


def assert_alike(model, expected, rtol):
    np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=rtol)
    np.testing.assert_array_equal(joined(model.labels_), expected.labels_)
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=100 * rtol)
    assert model.n_iter_ == expected.n_iter_
    assert_same_on_all((model.cluster_centers_, model.inertia_))


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_a_seed_gives_scikit_learns_clusters(device, init, is_weighted, split, random):
    x, rows = blobs(random), own(2003, split)
    # The first ranks have no weight at all.
    weights = random.random(2003) * (np.arange(2003) > 1100) if is_weighted else None
    options = {"init": init, "n_init": 2}
    model = distributed.KMeans(9, random_state=5 + RANK, backend=device, comm=COMM, **options)
    model.fit(x[rows], sample_weight=weights[rows] if is_weighted else None)
    expected = sklearn.cluster.KMeans(9, random_state=5, **options).fit(x, sample_weight=weights)
    assert_alike(model, expected, 1e-12)
    np.testing.assert_array_equal(model.predict(x[rows]), model.labels_)
    assert model.transform(x[rows]).shape == (len(model.labels_), 9)


@pytest.mark.parametrize("split", SPLITS)
def test_empty_clusters_take_the_farthest_points_of_any_rank(device, dtype, split, random):
    x = blobs(random, dtype)
    init = np.r_[x[::400], np.full((3, 5), 1e3, dtype)]
    options = {"init": init, "backend": device}
    model = distributed.KMeans(9, **options).fit(x[own(2003, split)])
    assert model.cluster_centers_.dtype == dtype
    assert_alike(model, ml.KMeans(9, **options).fit(x), 10 * float(np.finfo(dtype).eps))


def test_repeated_points_and_no_seed(device):
    with pytest.warns(ConvergenceWarning, match="distinct clusters"):
        model = distributed.KMeans(3, backend=device).fit(np.ones((7, 2))[own(7, SPLITS[-1])])
    np.testing.assert_array_equal(model.cluster_centers_, np.ones((3, 2)))


def test_it_pickles_and_clones_and_predicts_alone(random):
    x, comm = blobs(random), COMM.Dup()
    model = distributed.KMeans(4, init=lambda x, k, random_state: x[:k], comm=comm)
    assert clone(model).comm is comm
    labels = joined(model.fit_predict(x[own(2003)]))
    comm.Free()
    np.testing.assert_array_equal(model.predict(x), labels)
    if RANK == LAST:
        copy = pickle.loads(pickle.dumps(model.set_params(init="random")))
        assert (type(copy), copy.comm) == (distributed.KMeans, None)
        np.testing.assert_array_equal(copy.predict(x), labels)


def test_bad_input_on_one_rank(random):
    x = blobs(random)[own(2003)]
    with raises_for(LAST, ValueError, "contains NaN"):
        distributed.KMeans().fit(x * (np.nan if RANK == LAST else 1))
    with raises_for(LAST, ValueError, "sample_weight must not be negative"):
        distributed.KMeans().fit(x, sample_weight=-1 if RANK == LAST else None)
    with raises_for(0, ValueError, "n_samples=2003 should be >= n_clusters=3000"):
        distributed.KMeans(3000).fit(x)


@several
def test_ranks_that_disagree(random):
    x, is_last = blobs(random)[own(2003)], RANK == LAST
    with raises_for(LAST, ValueError, "the number of features is not as on rank 0"):
        distributed.KMeans().fit(x[:, int(is_last) :])
    with raises_for(LAST, ValueError, "the columns of X are"):
        distributed.KMeans().fit(pd.DataFrame(x, columns=list("edcba" if is_last else "abcde")))
    with raises_for(LAST, ValueError, "n_clusters is not as on rank 0"):
        distributed.KMeans(3 + is_last).fit(x)
