from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn import decomposition
from threadpoolctl import threadpool_info, threadpool_limits

from navatala_gpu import ml
from navatala_gpu.ml._linear.normal import Normal

from .support import assert_near, bundled, by_type, with_spectrum

ATTRIBUTES = [
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "noise_variance_",
]


def assert_same_pca(X, device, share, **options):
    expected = decomposition.PCA(**options | {"svd_solver": "full"}).fit(X.astype(float))
    ours = ml.PCA(**options, backend=device)
    projected = ours.fit_transform(X)
    assert projected.dtype == ours.components_.dtype == X.dtype
    np.testing.assert_allclose(ours.mean_, expected.mean_, rtol=1e-7, atol=1e-6 * X.std())
    for name in ATTRIBUTES:
        assert_near(getattr(ours, name), getattr(expected, name), share)
    assert_near(projected, expected.transform(X.astype(float)), share)
    assert_near(ours.inverse_transform(projected), expected.inverse_transform(projected), share)
    return ours, expected


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("iris", {}),
        ("wine", {"whiten": True}),
        ("breast_cancer", {"n_components": 20}),
        ("digits", {"n_components": 0.9}),
        ("diabetes", {"n_components": 1}),
    ],
)
def test_bundled_data(device, dtype, name, options):
    assert_same_pca(bundled(name)[0].astype(dtype), device, by_type(dtype, 5e-4, 1e-8), **options)


def test_constant_features_cost_no_second_pass(device, dtype, random, monkeypatch):
    X = (random.standard_normal((301, 9)) * np.logspace(0, -3, 9)).astype(dtype)
    X[:, [0, 4, 8]] = 3, 0, -7
    passes, products = [], Normal._products
    monkeypatch.setattr(Normal, "_products", lambda *given: passes.append(1) or products(*given))
    ours = ml.PCA(backend=device).fit(X)
    assert len(passes) == 1
    expected = np.linalg.svd(X.astype(float) - X.mean(axis=0, dtype=float), compute_uv=False)
    np.testing.assert_allclose(ours.singular_values_, expected, by_type(dtype, 1e-5, 1e-12), 1e-13)
    assert_near(ours.components_ @ ours.components_.T, np.eye(9), by_type(dtype, 1e-6, 1e-13))


def test_the_probabilistic_model(device, dtype):
    X = bundled("iris")[0].astype(dtype)
    ours, theirs = assert_same_pca(X, device, 1e-4, n_components=2)
    assert_near(ours.get_covariance(), theirs.get_covariance(), 1e-4)
    assert_near(ours.get_precision(), theirs.get_precision(), 1e-4)
    assert_near(ours.score_samples(X), theirs.score_samples(X), 1e-4)
    assert ours.score(X) == pytest.approx(theirs.score(X), 1e-4)


@pytest.mark.parametrize("shape", [(200, 9), (30, 150)])
def test_values_whose_squares_are_below_rounding(device, dtype, random, shape):
    values = np.geomspace(1, by_type(dtype, 1e-5, 1e-12), 9)
    X = with_spectrum(random, *shape, values).astype(dtype)
    model = ml.PCA(9, backend=device).fit(X)
    np.testing.assert_allclose(model.singular_values_, values, rtol=by_type(dtype, 1e-2, 1e-4))


def test_float32_far_from_the_origin(device, random):
    X = (random.normal(size=(300, 3)) * [3, 1, 0.3] + 1e5).astype("float32")
    assert_same_pca(X, device, 1e-5)


@pytest.mark.parametrize("shape", [(50, 6), (5, 20), (12, 140)])
def test_rank_deficient_data_has_orthonormal_components(device, dtype, random, shape):
    for values in ([5, 3, 1], [0]):
        X = with_spectrum(random, *shape, np.array(values)).astype(dtype)
        model = ml.PCA(backend=device).fit(X)
        expected = np.pad(values, (0, min(shape) - len(values)))
        np.testing.assert_allclose(model.singular_values_, expected, atol=1e-5)
        assert_near(model.components_ @ model.components_.T, np.eye(min(shape)), 1e-5)
        np.testing.assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-5)
        assert np.isfinite(model.set_params(whiten=True).fit_transform(X)).all()


@pytest.mark.parametrize(("shape", "solver"), [((300, 510), "auto"), ((90, 40), "randomized")])
def test_the_randomised_solver(device, dtype, random, shape, solver):
    X = with_spectrum(random, *shape, 0.7 ** np.arange(30)).astype(dtype)
    assert_same_pca(X, device, 1e-4, n_components=4, svd_solver=solver, random_state=0)


def test_the_randomised_solver_finds_the_noise_beside_a_large_column(device, random):
    X = random.normal(size=(90, 40)).astype("float32")
    X[:, 0] *= 1e5
    found = ml.PCA(1, svd_solver="randomized", random_state=0, backend=device).fit(X)
    expected = decomposition.PCA(1, svd_solver="full").fit(X.astype(float))
    assert found.noise_variance_ == pytest.approx(expected.noise_variance_, rel=1e-4)


def test_no_components_and_too_many(device):
    X = bundled("iris")[0].astype("float32")
    assert ml.PCA(0, backend=device).fit_transform(X).shape == (150, 0)
    with pytest.raises(ValueError, match="n_components=5 must be between 0 and"):
        ml.PCA(5, backend=device).fit(X)


def test_fits_in_several_threads_leave_the_blas_its_threads(random):
    X = random.normal(size=(200, 40))
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        list(pool.map(lambda _: ml.PCA(backend="cpu").fit(X), range(40)))
        assert threadpool_info() == before
