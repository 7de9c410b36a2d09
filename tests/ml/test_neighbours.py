import numpy as np
import pytest
from sklearn import neighbors

from navatala_gpu import ml
from navatala_gpu.ml._neighbours import brute

from .support import METRICS, assert_near, blobs, bundled, by_type, distances

ALGORITHMS = ["brute", "kd_tree"]


def assert_nearest(found, table, tolerance):
    """Ties may fall either way, but the distances and the points must agree."""
    lengths, numbers = found
    assert numbers.dtype == np.int64
    assert_near(lengths, np.sort(table)[:, : numbers.shape[1]], tolerance)
    assert_near(np.take_along_axis(table, numbers, 1), lengths, tolerance)
    assert np.diff(np.sort(numbers)).all()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("metric", METRICS)
def test_the_nearest_at_awkward_sizes(device, dtype, random, metric, algorithm):
    for count, asked, features, k in [
        (1, 3, 2, 1),
        (6, 6, 2, 6),
        (131, 5, 9, 10),
        (300, 129, 3, 33),
    ]:
        points = random.normal(size=(count, features)).astype(dtype)
        queries = random.normal(size=(asked, features)).astype(dtype)
        model = ml.NearestNeighbors(metric=metric, algorithm=algorithm, leaf_size=7, backend=device)
        found = model.fit(points).kneighbors(queries, k)
        assert found[0].dtype == dtype
        assert_nearest(found, distances(queries, points, metric), by_type(dtype, 2e-6, 1e-13))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", ["wine", "breast_cancer", "diabetes"])
def test_bundled_data_has_scikit_learns_neighbours(device, name, metric):
    X, _ = bundled(name)
    theirs = neighbors.NearestNeighbors(metric=metric).fit(X).kneighbors()
    ours = ml.NearestNeighbors(metric=metric, backend=device).fit(X).kneighbors()
    np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-7)
    # Which of two points at one distance comes first is not defined in scikit-learn.
    table = np.sort(distances(X, X, metric))[:, :7]
    is_clear = (np.diff(table) > 1e-9 * table[:, 1:]).all(axis=1)
    assert is_clear.mean() > 0.95
    np.testing.assert_array_equal(ours[1][is_clear], theirs[1][is_clear])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_tie_goes_to_the_first_point(device, random, algorithm):
    points = random.integers(0, 3, (400, 3)).astype("float32")
    model = ml.NearestNeighbors(n_neighbors=20, algorithm=algorithm, backend=device).fit(points)
    table = distances(points, points, "euclidean")
    expected = np.argsort(table, kind="stable")
    np.testing.assert_array_equal(model.kneighbors(points[:40])[1], expected[:40, :20])
    others = expected[expected != np.arange(400)[:, None]].reshape(400, -1)
    np.testing.assert_array_equal(model.kneighbors(n_neighbors=3)[1], others[:, :3])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.edge_case("f32 cancellation")
def test_float32_loses_nothing_far_from_the_origin(device, algorithm):
    near = np.array([0, 1, 3])
    points = np.concatenate([1e5 + near, -1e5 + near]).astype("float32")[:, None]
    model = ml.NearestNeighbors(n_neighbors=3, algorithm=algorithm, backend=device).fit(points)
    lengths, numbers = model.kneighbors(points[[0, 3]])
    assert lengths.tolist() == [[0, 1, 3]] * 2
    assert numbers.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("metric", METRICS)
def test_no_square_overflows_or_underflows(device, dtype, random, metric):
    points = random.normal(size=(20, 3))
    table = distances(points, points, metric)
    for size in by_type(dtype, (1e30, 1e-30), (1e250, 1e-250)):
        scaled = (points * size).astype(dtype)
        lengths, numbers = (
            ml.NearestNeighbors(metric=metric, backend=device).fit(scaled).kneighbors(scaled)
        )
        assert_nearest((lengths / (1 if metric == "cosine" else size), numbers), table, 1e-5)


def test_queries_may_be_far_larger_or_finer_than_the_points(device):
    model = ml.NearestNeighbors(n_neighbors=1, backend=device).fit(np.float32([[0], [1]]))
    assert model.kneighbors(np.float32([[-1e24]]))[0].tolist() == [[np.float32(1e24)]]
    assert model.kneighbors(np.float32([[0.75]]))[0].tolist() == [[0.25]]
    assert model.kneighbors([[0.5 + 1e-12]])[1].tolist() == [[1]]


def test_zeros_are_at_cosine_distance_one_from_all(device):
    points = np.float32([[0, 0], [1, 0], [-2, 0]])
    model = ml.NearestNeighbors(n_neighbors=3, metric="cosine", backend=device).fit(points)
    assert model.kneighbors(points)[0].tolist() == [[1, 1, 1], [0, 1, 2], [0, 1, 2]]
    twice = np.tile(points, (2, 1))
    assert model.fit(twice).kneighbors(n_neighbors=1)[0].ravel().tolist() == [1, 0, 0] * 2
    found = model.radius_neighbors(radius=0.5, return_distance=False)
    assert list(map(list, found)) == [[], [4], [5], [], [1], [2]]
    clusters = ml.DBSCAN(min_samples=2, metric="cosine", backend=device).fit_predict(twice)
    assert clusters.tolist() == [-1, 0, 1] * 2


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.edge_case("Large k")
def test_2049_nearest_of_3000(device, random, algorithm):
    points = random.normal(size=(3000, 4)).astype("float32")
    model = ml.NearestNeighbors(n_neighbors=2049, algorithm=algorithm, backend=device).fit(points)
    assert_nearest(model.kneighbors(points[:3]), distances(points[:3], points, "euclidean"), 1e-6)


@pytest.mark.edge_case("Large k")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_as_many_neighbours_as_points(device, algorithm):
    points = np.float32([[0], [1], [3], [7], [15], [31]])
    model = ml.NearestNeighbors(n_neighbors=6, algorithm=algorithm, backend=device).fit(points)
    np.testing.assert_array_equal(model.kneighbors(points)[1], abs(points - points.T).argsort())


@pytest.mark.edge_case("Large k")
def test_more_neighbours_than_points_are_refused(device):
    model = ml.NearestNeighbors(n_neighbors=3, backend=device).fit(np.eye(2, dtype="float32"))
    with pytest.raises(ValueError, match="n_neighbors <= n_samples_fit"):
        model.kneighbors(np.eye(2, dtype="float32"))
    with pytest.raises(ValueError, match="n_neighbors < n_samples_fit"):
        model.kneighbors(n_neighbors=2)


@pytest.mark.parametrize("splits", [1, 3])
def test_a_search_may_take_several_launches_and_splits(device, random, monkeypatch, splits):
    monkeypatch.setattr(brute.Brute, "_batch", lambda *_: 128)
    monkeypatch.setattr(brute.Brute, "splits", lambda *_: splits)
    points = random.normal(size=(300, 5)).astype("float32")
    table = distances(points, points, "euclidean") + np.diag(np.full(300, 99))
    model = ml.NearestNeighbors(algorithm="brute", radius=1.1, backend=device).fit(points)
    assert_nearest(model.kneighbors(), table, 1e-6)
    np.testing.assert_array_equal(model.radius_neighbors_graph().toarray(), table <= 1.1)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("metric", "radius"), [("l2", 1.2), ("l1", 2.0), ("cosine", 0.1)])
def test_radius_queries(device, dtype, random, metric, radius, algorithm):
    points = random.normal(size=(270, 4)).astype(dtype)
    queries = np.vstack([random.normal(size=(40, 4)), [[50] * 4]]).astype(dtype)
    theirs = neighbors.NearestNeighbors(radius=radius, metric=metric).fit(points.astype(float))
    ours = ml.NearestNeighbors(radius=radius, metric=metric, algorithm=algorithm, backend=device)
    for asked in (queries, None):
        found = ours.fit(points).radius_neighbors(asked, sort_results=True)
        expected = theirs.radius_neighbors(asked, sort_results=True)
        assert list(map(list, found[1])) == list(map(list, expected[1]))
        assert_near(np.concatenate(found[0]), np.concatenate(expected[0]), 1e-5)
        unsorted = ours.radius_neighbors(asked, return_distance=False)
        assert list(map(sorted, unsorted)) == list(map(sorted, expected[1]))


def test_a_radius_includes_its_edge_and_may_be_zero_or_infinite(device):
    points = np.float32([[0, 0], [3, 4], [0, 0], [6, 8]])
    model = ml.NearestNeighbors(backend=device).fit(points)
    for radius, expected in [(0, [0, 2]), (5, [0, 1, 2]), (np.inf, [0, 1, 2, 3])]:
        assert model.radius_neighbors(points[:1], radius)[1][0].tolist() == expected
    assert model.radius_neighbors(points[:1] - 9, 1)[0][0].tolist() == []


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
def test_graphs(device, mode):
    X = blobs(90, 3)[0].astype("float32")
    theirs, ours = neighbors.NearestNeighbors().fit(X), ml.NearestNeighbors(backend=device).fit(X)
    for method in ("kneighbors_graph", "radius_neighbors_graph"):
        for asked in (X[:7] + 0.1, None):
            found, expected = (getattr(m, method)(asked, mode=mode) for m in (ours, theirs))
            assert type(found) is type(expected)
            assert_near(found.toarray(), expected.toarray(), 1e-5)


@pytest.mark.parametrize(
    "weights", [lambda d: 1 / d, lambda d: np.exp(-200 - d.astype(float) * 99)]
)
def test_infinite_and_tiny_weights_still_vote(device, weights):
    X = np.float32([[0], [1], [2], [3]])
    with np.errstate(divide="ignore"):
        model = ml.KNeighborsClassifier(3, weights=weights, backend=device).fit(X, [0, 1, 0, 1])
        assert model.predict_proba(X)[:, 1] == pytest.approx([0, 1, 0, 1])
    with pytest.raises(ValueError, match="gave NaN"):
        model.set_params(weights=lambda d: d * np.nan).predict(X)


def test_float64_targets_keep_their_digits_beside_float32_samples(device):
    if not device._handle.has_f64:
        pytest.skip("needs float64")
    X, y = np.float32([[0], [1], [3]]), 1.7e9 + np.arange(3)
    found = ml.KNeighborsRegressor(2, backend=device).fit(X, y).predict(X)
    assert (found - 1.7e9).tolist() == [0.5, 0.5, 1.5]


def falling(lengths):
    return np.exp(-lengths / 100)


@pytest.mark.parametrize("weights", ["uniform", "distance", falling])
def test_votes_and_means_are_scikit_learns(device, dtype, weights):
    X, y = bundled("wine")
    train, asked = X[::2].astype(dtype), X[:60].astype(dtype)
    names = np.array(["red", "white", "rose"])[y[::2]]
    targets = np.column_stack([y[::2], X[::2, 0]])
    for name, y in [
        ("KNeighborsClassifier", names),
        ("KNeighborsClassifier", np.column_stack([names, names == "red"])),
        ("KNeighborsRegressor", targets[:, 1]),
        ("KNeighborsRegressor", targets),
    ]:
        theirs = getattr(neighbors, name)(4, weights=weights, algorithm="kd_tree").fit(train, y)
        ours = getattr(ml, name)(4, weights=weights, backend=device).fit(train, y)
        if name == "KNeighborsRegressor":
            assert_near(ours.predict(asked), theirs.predict(asked), 1e-5)
            continue
        np.testing.assert_array_equal(ours.predict(asked), theirs.predict(asked))
        found, expected = ours.predict_proba(asked), theirs.predict_proba(asked)
        assert_near(*((np.hstack(p) if y.ndim == 2 else p) for p in (found, expected)), 1e-5)
