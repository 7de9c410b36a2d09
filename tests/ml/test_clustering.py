import numpy as np
import pytest
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

from navatala_gpu import ml
from navatala_gpu.ml._clustering import dbscan
from support import skip_on_software

from .support import assert_near, blobs, bundled, by_type, distances

TWO_GROUPS = np.float32([0, 1, 2, 10, 11, 12])[None] + np.float32([[1e5], [-1e5]])


@pytest.mark.parametrize(("name", "k"), [("iris", 3), ("wine", 5), ("digits", 10)])
def test_k_means_on_bundled_data_has_scikit_learns_inertia(device, dtype, name, k):
    X = bundled(name)[0].astype(dtype)
    theirs = cluster.KMeans(k, n_init=10, random_state=1).fit(X)
    ours = ml.KMeans(k, n_init=10, random_state=1, backend=device).fit(X)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=0.01)
    table = distances(X, ours.cluster_centers_, "euclidean")
    np.testing.assert_array_equal(ours.labels_, table.argmin(axis=1))
    np.testing.assert_array_equal(ours.predict(X), ours.labels_)
    assert_near(ours.transform(X), table, 1e-6)
    assert ours.inertia_ == pytest.approx((table.min(axis=1) ** 2).sum(), rel=1e-5)
    assert ours.score(X) == pytest.approx(-ours.inertia_)


@pytest.mark.parametrize(("count", "features", "k"), [(130, 1, 1), (257, 9, 17), (700, 3, 131)])
def test_weighted_lloyd_steps_are_scikit_learns(device, dtype, random, count, features, k):
    X, weights = random.normal(size=(count, features)).astype(dtype), random.uniform(0, 9, count)
    weights[k::5] = 0
    options = {"n_clusters": k, "init": X[:k], "max_iter": 3, "tol": 0}
    theirs = cluster.KMeans(**options).fit(X.astype(float), sample_weight=weights)
    ours = ml.KMeans(**options, backend=device).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-6)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=by_type(dtype, 1e-5, 1e-12))
    assert_near(ours.transform(X), distances(X, ours.cluster_centers_, "euclidean"), 1e-6)


@pytest.mark.parametrize("init", ["k-means++", "random", lambda X, k, random_state: X[-k:] + 0])
def test_a_seed_gives_scikit_learns_start(device, random, init):
    X, weights = blobs(200, 4, 6)[0], random.uniform(size=200)
    options = {"n_clusters": 9, "init": init, "n_init": 1, "random_state": 3}
    theirs = cluster.KMeans(**options).fit(X, sample_weight=weights)
    ours = ml.KMeans(**options, backend=device).fit(X.astype("float32"), sample_weight=weights)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)


def test_an_empty_cluster_takes_the_farthest_point_that_has_weight(device):
    X = np.float32([[0], [1], [2], [9], [50]])
    model = ml.KMeans(2, init=[[1], [-100]], backend=device).fit(X, sample_weight=[1, 1, 1, 1, 0])
    assert model.cluster_centers_.tolist() == [[1], [9]]


@pytest.mark.edge_case("Too few points")
def test_too_few_distinct_points_give_a_warning(device, dtype):
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = ml.KMeans(3, backend=device).fit(np.array([[0], [0], [1], [1]], dtype))
    assert np.isfinite(model.cluster_centers_).all()
    assert model.inertia_ == 0


@pytest.mark.edge_case("Large k")
def test_as_many_clusters_as_points_and_no_more(device):
    X = np.eye(6, dtype="float32")
    assert sorted(ml.KMeans(6, backend=device).fit_predict(X)) == list(range(6))
    with pytest.raises(ValueError, match="n_samples=2 should be >= n_clusters=3"):
        ml.KMeans(3, backend=device).fit(X[:2])


@pytest.mark.edge_case("Large k")
def test_2049_clusters_of_3000(device, random):
    skip_on_software(device)
    X = random.normal(size=(3000, 4)).astype("float32")
    ours = ml.KMeans(2049, random_state=0, backend=device).fit(X)
    assert len(set(ours.labels_)) == 2049
    table = distances(X, ours.cluster_centers_, "euclidean")
    np.testing.assert_array_equal(ours.labels_, table.argmin(axis=1))
    assert ours.inertia_ < 1.05 * cluster.KMeans(2049, random_state=0).fit(X).inertia_


@pytest.mark.edge_case("f32 cancellation")
def test_float32_k_means_far_from_the_origin(device):
    model = ml.KMeans(4, n_init=3, random_state=0, backend=device).fit(TWO_GROUPS.reshape(-1, 1))
    assert sorted(model.cluster_centers_.ravel()) == sorted(TWO_GROUPS[:, [1, 4]].ravel())
    assert model.inertia_ == 8


@pytest.mark.parametrize("size", [1e30, 1e-30])
def test_k_means_of_huge_and_tiny_numbers(device, size):
    X = blobs(60, 2)[0].astype("float32")
    plain, scaled = (ml.KMeans(3, random_state=0, backend=device).fit(X * s) for s in (1, size))
    assert_near(scaled.cluster_centers_ / size, plain.cluster_centers_, 1e-5)
    assert scaled.inertia_ / size**2 == pytest.approx(plain.inertia_, rel=1e-4)
    assert_near(scaled.transform(X * size) / size, plain.transform(X), 1e-5)


def assert_same_dbscan(X, device, weights=None, algorithm="auto", **options):
    theirs = cluster.DBSCAN(**options).fit(X.astype(float), sample_weight=weights)
    ours = ml.DBSCAN(**options, algorithm=algorithm, backend=device).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_array_equal(ours.components_, theirs.components_)
    return ours.labels_


@pytest.mark.parametrize(("name", "eps"), [("iris", 0.55), ("wine", 2.2), ("digits", 4.2)])
def test_dbscan_on_bundled_data_has_scikit_learns_labels(device, name, eps):
    X = scale(bundled(name)[0]).astype("float32")
    assert {-1, 0, 1} <= set(assert_same_dbscan(X, device, eps=eps))


@pytest.mark.parametrize("algorithm", ["auto", "brute", "kd_tree"])
@pytest.mark.parametrize(
    ("features", "metric", "eps"),
    [
        (1, "l2", 0.006),
        (2, "l2", 0.07),
        (3, "l2", 0.16),
        (2, "l1", 0.09),
        (3, "l1", 0.24),
        (5, "cosine", 0.02),
    ],
)
def test_dbscan_near_percolation(device, dtype, random, algorithm, features, metric, eps):
    X = random.uniform(size=(333, features)).astype(dtype)
    labels = assert_same_dbscan(X, device, None, algorithm, eps=eps, metric=metric)
    assert {-1, 0, 1} <= set(labels)


@pytest.mark.parametrize("algorithm", ["auto", "brute", "kd_tree"])
@pytest.mark.parametrize("least", [0, -1])
def test_dbscan_with_weights(device, random, monkeypatch, algorithm, least):
    monkeypatch.setattr(dbscan, "_STAGE_POINTS", 70)
    X, weights = random.uniform(size=(300, 2)).astype("float32"), random.integers(least, 3, 300)
    assert {-1, 0, 1} <= set(assert_same_dbscan(X, device, weights, algorithm, eps=0.07))


@pytest.mark.parametrize("algorithm", ["auto", "brute"])
def test_dbscan_at_its_extremes(device, random, algorithm):
    lattice = random.permutation(np.indices((9, 9), "float32").reshape(2, -1).T)
    for X, options, labels in [
        (lattice, {"eps": 1}, {-1, 0}),
        (lattice, {"eps": 0.99}, {-1}),
        (lattice, {"eps": 0.99, "min_samples": 1}, set(range(81))),
        (lattice, {"eps": 1e30}, {0}),
        (lattice * 0, {"eps": 1e-30}, {0}),
        (lattice[:1], {}, {-1}),
    ]:
        assert set(assert_same_dbscan(X, device, None, algorithm, **options)) == labels


def test_dbscan_of_crowded_cells_that_are_just_apart_or_just_touch(device, random):
    sites = np.float32([[0, 0], [1.02, 0], [2.2, 0], [2.2, 1.2], [3.4, 1.2]])
    X = sites[random.integers(0, 5, 700)] + random.normal(0, 0.005, (700, 2)).astype("float32")
    assert len(set(assert_same_dbscan(X, device, eps=1))) == 4


@pytest.mark.parametrize("features", [1, 8])
@pytest.mark.edge_case("f32 cancellation")
def test_float32_dbscan_far_from_the_origin(device, features):
    X = np.pad(TWO_GROUPS.reshape(-1, 1), ((0, 0), (0, features - 1)))
    for eps in (1.5, 4):
        labels = ml.DBSCAN(eps, min_samples=2, backend=device).fit_predict(X)
        np.testing.assert_array_equal(labels, np.arange(12) // 3)


@pytest.mark.parametrize(("count", "features", "eps"), [(60_000, 2, 0.05), (9000, 20, 4.4)])
def test_dbscan_of_many_points(device, count, features, eps):
    skip_on_software(device)
    assert_same_dbscan(blobs(count, features, 9)[0].astype("float32"), device, eps=eps)
