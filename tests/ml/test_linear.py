import mpmath
import numpy as np
import pytest
import scipy.linalg
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

import navatala_gpu as ng
from navatala_gpu import ml
from navatala_gpu.ml._linear import design, logistic

from .support import assert_near, bundled, by_type, with_spectrum

TIGHT = {"tol": 1e-12, "max_iter": 100_000}
REGRESSORS = [
    ("LinearRegression", {}),
    ("LinearRegression", {"positive": True}),
    ("Ridge", {"alpha": 0.3}),
    ("Ridge", {"alpha": 0.3, "solver": "svd"}),
    ("Lasso", {"alpha": 0.1, **TIGHT}),
    ("Lasso", {"alpha": 0.1, "positive": True, "selection": "random", **TIGHT}),
    ("ElasticNet", {"alpha": 0.01, "l1_ratio": 0.3, **TIGHT}),
]


def assert_same_line(name, options, device, X, y, share, weights=None, theirs=None):
    expected = getattr(linear_model, name)(**options | (theirs or {}))
    expected.fit(X.astype(float), y, sample_weight=weights)
    ours = getattr(ml, name)(**options, backend=device).fit(X, y, sample_weight=weights)
    assert ours.coef_.dtype == X.dtype
    assert_near(ours.coef_, expected.coef_, share)
    assert np.shape(ours.intercept_) == np.shape(expected.intercept_)
    method = "decision_function" if hasattr(ours, "classes_") else "predict"
    assert_near(getattr(ours, method)(X), getattr(expected, method)(X.astype(float)), share)
    return ours, expected


@pytest.mark.parametrize(("name", "options"), REGRESSORS)
def test_regressors_on_bundled_data(device, dtype, name, options):
    for data in ("diabetes", "linnerud"):
        X, y = bundled(data)
        assert_same_line(name, options, device, X.astype(dtype), y, by_type(dtype, 5e-4, 1e-8))


@pytest.mark.parametrize(("name", "options"), REGRESSORS)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_weights_and_blocks_of_rows(device, random, monkeypatch, name, options, fit_intercept):
    monkeypatch.setattr(design, "_HOST_BLOCK", 1)
    monkeypatch.setattr(design, "_DEVICE_BLOCK", 1)
    X = random.normal(1, 2, (1100, 5)).astype("float32")
    y = (X @ [1, -2, 0, 3, 0.5] + random.normal(4, 1, 1100))[:, None]
    options = options | {"fit_intercept": fit_intercept}
    assert_same_line(name, options, device, X, y, 1e-4, random.integers(0, 50, 1100))


@pytest.mark.parametrize("name", ["Lasso", "ElasticNet"])
def test_the_default_tolerance_stops_where_scikit_learn_does(device, name):
    ours, theirs = assert_same_line(name, {"alpha": 0.1}, device, *bundled("diabetes"), 1e-4)
    assert ours.n_iter_ == theirs.n_iter_
    np.testing.assert_array_equal(ours.sparse_coef_.indices, theirs.sparse_coef_.indices)


@pytest.mark.parametrize(("name", "options"), [REGRESSORS[i] for i in (0, 2, 3, 4, 6)])
def test_more_features_than_samples(device, dtype, random, name, options):
    X = random.normal(1, 1, (41, 300)).astype(dtype)
    y = X[:, :6] @ random.normal(size=(6, 2)) + random.normal(size=(41, 2))
    weights = random.uniform(0.5, 2, 41)
    assert_same_line(name, options, device, X, y, by_type(dtype, 1e-3, 1e-7), weights)


def test_a_ridge_for_each_target_and_a_positive_one(device):
    X, y = bundled("linnerud")
    X = X.astype("float32")
    assert_same_line("Ridge", {"alpha": np.array([0, 50, 9000])}, device, X, y, 1e-4)
    assert_same_line("Ridge", {"positive": True}, device, X, y, 1e-4, theirs={"tol": 1e-14})


def test_a_large_positive_fit_needs_no_call_that_holds_the_gil(random, monkeypatch):
    X, y = random.standard_normal((900, 640)), random.standard_normal(900)
    expected = linear_model.LinearRegression(positive=True).fit(X, y).coef_
    monkeypatch.delattr("scipy.optimize.nnls")
    found = ml.LinearRegression(positive=True, backend="cpu").fit(X, y).coef_
    assert_near(found, expected, 1e-9)
    np.testing.assert_array_equal(found == 0, expected == 0)


def exact_line(X, y):
    """The coefficients, from normal equations in 100 digits."""
    with mpmath.workdps(100):
        a = mpmath.matrix(np.column_stack([X, np.ones(len(X))]).tolist())
        return np.array(mpmath.lu_solve(a.T * a, a.T * mpmath.matrix(y.tolist())), float).ravel()[
            :-1
        ]


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
def test_powers_whose_normal_equations_are_singular(device, dtype, random, name):
    degree = by_type(dtype, 6, 13)
    X = (np.linspace(0, 1, 60)[:, None] ** np.arange(1, degree + 1)).astype(dtype)
    y = (X.sum(axis=1) + random.normal(size=60) * 1e-3).astype(dtype)
    assert np.linalg.cond(scale(X.astype(float))) ** 2 > 1 / np.finfo(dtype).eps
    options = {"alpha": 1e-40} if name == "Ridge" else {}
    found = getattr(ml, name)(**options, backend=device).fit(X, y).coef_
    assert_near(found, exact_line(X, y), by_type(dtype, 1e-2, 1e-5))


@pytest.mark.parametrize("shape", [(300, 12), (40, 150)])
@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
def test_every_condition_number_keeps_its_digits(device, dtype, random, name, shape):
    """The Gram matrix is trusted, then refined, and then given up."""
    for spread in by_type(dtype, (3, 40, 1000), (30, 5000, 1e6)):
        X = with_spectrum(random, *shape, np.geomspace(1, 1 / spread, min(shape) - 1))
        X = (X + random.normal(size=shape) / spread / 30).astype(dtype)
        y = (X @ random.normal(size=(shape[1], 2))).astype(dtype)
        options = {"alpha": 0.01 / spread**2} if name == "Ridge" else {}
        theirs = {"solver": "svd"} if name == "Ridge" else {"tol": 1e-11}
        share = 20 * spread * np.finfo(dtype).eps
        assert_same_line(name, options, device, X, y.astype(float), share, theirs=theirs)


def test_columns_of_any_scale_and_origin(device, dtype, random):
    units = np.array([1e-12, 1e-4, 1, 1e5, 1e12])
    plain = random.normal(size=(80, 5))
    X = ((plain + np.array([0, 1e4, -1e4, 3, 0])) * units).astype(dtype)
    y = (plain @ [1, 2, 3, 4, 5] + random.normal(size=80) / 10).astype(dtype)
    model = ml.LinearRegression(backend=device).fit(X, y)
    np.testing.assert_allclose(model.coef_, exact_line(X, y), rtol=by_type(dtype, 1e-5, 1e-12))
    assert model.rank_ == 5
    assert ml.LinearRegression(tol=1e-3, backend=device).fit(X, y).rank_ == 1


def test_dependent_columns_get_the_shortest_coefficients(device, dtype, random):
    a, b, c = random.normal(size=(3, 90)).astype(dtype)
    hot = np.eye(3)[random.integers(0, 3, 90)]
    X = np.column_stack([a, 3 * a, b + 100, a + b, np.full(90, 0.1), hot, c]).astype(dtype)
    y = a - b + c + hot[:, 0] + random.normal(size=90) / 10
    centred = X - X.astype(float).mean(axis=0)
    expected, _, rank, values = np.linalg.lstsq(centred, y - y.mean(), rcond=1e-5)
    model = ml.LinearRegression(backend=device).fit(X, y)
    assert model.rank_ == rank == 5
    assert_near(model.coef_, expected, by_type(dtype, 1e-4, 1e-11))
    assert_near(model.singular_, values, 1e-5)
    X[:, -1] *= 1e-9
    assert_near(model.fit(X, y).coef_[:-1], expected[:-1], by_type(dtype, 1e-4, 1e-11))


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge"])
def test_wide_data_with_one_large_column_predicts_well(device, dtype, random, name):
    plain = random.normal(size=(40, 131))
    y = plain[:, 1:6].sum(axis=1)
    for size, origin in [
        (100, 0),
        (by_type(dtype, 5e3, 5e9), 0),
        (1e12, 0),
        (0, 1.7e9),
        (1e3, 1e9),
    ]:
        X = np.column_stack([plain[:, 0] * size + origin, plain[:, 1:]]).astype(dtype)
        model = getattr(ml, name)(backend=device).fit(X, y)
        # With more features than samples the fit is exact, but for Ridge's penalty.
        assert np.ptp(X.astype(float) @ model.coef_ - y) < (0.2 if name == "Ridge" else 1e-2)


def test_very_wide_data_with_one_large_column_gets_a_warning(random):
    X = random.normal(size=(9, 2100)).astype("float32")
    X[:, 0] *= 1e8
    with pytest.warns(scipy.linalg.LinAlgWarning, match="scale the features"):
        ml.Ridge(backend="cpu").fit(X, X[:, 1])


def test_a_ridge_shares_between_large_twins(device, dtype, random):
    plain = random.normal(size=(200, 3))
    y = plain[:, 0] + plain[:, 1] + random.normal(size=200)
    expected = linear_model.Ridge().fit(plain * [1e3, 1, 1], y).coef_[[0, 1, 2, 0]] * [
        500,
        1,
        1,
        500,
    ]
    for size in (1e6, 1e9):
        units = np.array([size, 1, 1, size])
        X = (plain[:, [0, 1, 2, 0]] * units).astype(dtype)
        assert_near(ml.Ridge(backend=device).fit(X, y).coef_ * units, expected, 1e-4)


@pytest.mark.parametrize("options", [{}, {"solver": "svd"}, {"positive": True}])
def test_a_ridge_keeps_a_column_that_differs_in_its_last_bit(device, random, options):
    X = np.column_stack([random.integers(0, 2, 90), random.normal(size=90)]).astype("float32")
    expected = linear_model.Ridge().fit(X, X @ [3, 1]).coef_
    found = ml.Ridge(**options, backend=device).fit(X + np.float32([1e7, 0]), X @ [3, 1]).coef_
    assert_near(found, expected, 1e-4)


def test_targets_on_the_device(device):
    X, y = (a.astype("float32") for a in bundled("linnerud"))
    model = ml.Ridge(backend=device)
    for given, plain in [
        (ng.asarray(y.T.copy(), device).T, y),
        (ng.asarray(y[:, :1], device), y[:, :1]),
    ]:
        np.testing.assert_array_equal(
            model.fit(X, given).coef_, model.fit(X, plain).coef_, strict=True
        )
    for spoilt, words in [(y * np.nan, "y contains NaN"), (y[1:], "inconsistent numbers")]:
        with pytest.raises(ValueError, match=words):
            model.fit(X, ng.asarray(spoilt, device))


def test_lasso_refuses_numbers_whose_squares_overflow(random):
    with pytest.raises(ValueError, match="overflow"), np.errstate(all="ignore"):
        ml.Lasso(backend="cpu").fit(random.normal(size=(9, 2)) * 1e160, np.arange(9))


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso"])
def test_constant_data_gives_a_flat_line(device, name):
    for X in (np.full((4, 2), 0.1, "float32"), np.ones((1, 200), "float32")):
        model = getattr(ml, name)(backend=device).fit(X, np.arange(len(X)) + 1.5)
        assert not model.coef_.any()
        assert model.intercept_ == len(X) / 2 + 1


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_logistic_regression_on_unscaled_bundled_data(device, name):
    X, y = bundled(name)
    exactly = {"solver": "newton-cholesky", "tol": 1e-12}
    ours, theirs = assert_same_line("LogisticRegression", {}, device, X, y, 1e-4, theirs=exactly)
    assert_near(
        ours.intercept_, theirs.intercept_ - (len(set(y)) > 2) * theirs.intercept_.mean(), 1e-4
    )
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_near(ours.predict_proba(X), theirs.predict_proba(X), 1e-4)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "options",
    [{"C": np.inf}, {"C": 1e-3, "fit_intercept": False}, {"class_weight": {"a": 3, "b": 0.5}}],
)
def test_logistic_options(device, dtype, random, classes, options):
    X = random.normal(1, 2, (301, 5)).astype(dtype)
    y = np.array(list("abcd"))[(X[:, :classes] + random.gumbel(size=(301, classes))).argmax(axis=1)]
    weights, exactly = random.uniform(0, 5, 301), {"tol": 1e-10, "max_iter": 1000}
    ours, theirs = assert_same_line(
        "LogisticRegression", options, device, X, y, 2e-4, weights, exactly
    )
    assert_near(ours.predict_log_proba(X), theirs.predict_log_proba(X.astype(float)), 2e-4)


def wide_classes(random, classes):
    X = random.normal(3, 1, (61, 701))
    return X, (X[:, :classes] + random.gumbel(size=(61, classes))).argmax(axis=1)


@pytest.mark.filterwarnings("ignore", "error:lbfgs")
@pytest.mark.parametrize(
    ("classes", "spread", "options"),
    [(2, 0, {}), (4, 0, {"C": 1e3}), (4, 1, {}), (3, 0, {"C": 0.01, "fit_intercept": False})],
)
def test_wide_logistic_fits_reach_the_optimum(device, dtype, random, classes, spread, options):
    X, y = wide_classes(random, classes)
    X, weights = (X * np.logspace(-spread, spread, 701)).astype(dtype), random.uniform(0, 2, 61)
    weights[:3] = 0
    exactly = {"solver": "newton-cg", "tol": 1e-13, "max_iter": 1000}
    share = by_type(dtype, 2e-3, 1e-4)
    assert_same_line("LogisticRegression", options, device, X, y, share, weights, exactly)


def test_a_wide_logistic_fit_goes_on_from_where_it_was_cut_short(device, random):
    X, y = wide_classes(random, 3)
    X = X.astype("float32")
    model = ml.LogisticRegression(max_iter=2, warm_start=True, backend=device)
    with pytest.warns(ConvergenceWarning, match="after 2 iterations"):
        model.fit(X, y)
    whole = ml.LogisticRegression(backend=device).fit(X, y)
    assert_near(model.set_params(max_iter=100).fit(X, y).coef_, whole.coef_, 1e-3)
    assert model.fit(X, y).n_iter_[0] <= 3 < whole.n_iter_[0]


@pytest.mark.filterwarnings("error")
def test_a_wide_logistic_fit_sees_past_one_huge_feature_and_bears_constant_ones(device, random):
    X, y = wide_classes(random, 2)
    X[:, -1] = 1e5 * random.normal(size=61)
    expected = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    model = ml.LogisticRegression(backend=device)
    assert_near(model.fit(X.astype("float32"), y).coef_, expected.coef_, 2e-3)
    flat = model.fit(np.full(X.shape, 7, "float32"), y)
    assert not flat.coef_.any()
    assert_near(flat.intercept_, [np.log(y.mean() / (1 - y.mean()))], 1e-3)


def test_a_first_step_that_parts_the_classes_does_not_end_a_logistic_fit(random, monkeypatch):
    X, y = random.normal(size=(50, 2500)), np.arange(50) % 2
    exactly = {"C": 1e5, "solver": "newton-cg", "tol": 1e-14}
    expected = linear_model.LogisticRegression(**exactly).fit(X, y)
    monkeypatch.setattr(logistic, "span_pays", lambda *_: False)
    model = ml.LogisticRegression(C=1e5, max_iter=1000, backend="cpu")
    assert_near(model.fit(X, y).coef_, expected.coef_, 2e-3)


def test_an_outlier_does_not_end_a_logistic_fit_early(device, random):
    X = random.normal(size=(300, 3))
    y = 3 * X[:, 0] + random.logistic(size=300) > 0
    X[0, 0], y[0] = 999_999_999, True
    expected = linear_model.LogisticRegression(tol=1e-10).fit(X[1:], y[1:]).coef_
    assert_near(ml.LogisticRegression(backend=device).fit(X, y).coef_, expected, 1e-4)


@pytest.mark.filterwarnings("error")
def test_a_warm_start_that_no_longer_suits_is_dropped(device):
    X, y = bundled("breast_cancer")
    model = ml.LogisticRegression(warm_start=True, backend=device)
    before = model.fit(X, y).coef_
    assert_near(model.fit(X + 1000, y).coef_, before, 1e-4)


def test_balanced_classes(device):
    X, y = bundled("wine")
    X, options = scale(X).astype("float32"), {"class_weight": "balanced"}
    assert_same_line("LogisticRegression", options, device, X, y, 5e-4, theirs={"tol": 1e-10})


@pytest.mark.filterwarnings("error")
def test_separable_classes_with_no_penalty_end_finite(device, dtype):
    X, y = np.array([[-2], [-1], [1], [3]], dtype), [False, False, True, True]
    model = ml.LogisticRegression(C=np.inf, backend=device).fit(X, y)
    assert model.predict(X).tolist() == y
    assert np.isfinite(model.predict_log_proba(X * 1e6)).all()


@pytest.mark.parametrize(
    ("name", "options"), [("Lasso", {"alpha": 1e-4}), ("LogisticRegression", {})]
)
def test_a_fit_that_is_cut_short_says_so_and_can_go_on(device, name, options):
    X, y = bundled("wine")
    X = scale(X).astype("float32")
    model = getattr(ml, name)(**options, max_iter=2, warm_start=True, backend=device)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.fit(X, y)
    whole = getattr(ml, name)(**options, backend=device).fit(X, y)
    assert_near(model.set_params(max_iter=1000).fit(X, y).coef_, whole.coef_, 1e-3)
    assert np.max(model.fit(X, y).n_iter_) <= 3 < np.max(whole.n_iter_)
    with pytest.raises(ValueError, match="warm_start"):
        model.fit(X[:, :3], y)
