"""Support vector machines, against libsvm by way of scikit-learn."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

import navatala_gpu as ng
from navatala_gpu import ml
from support import skip_on_software

from .support import assert_near, blobs, bundled

KERNELS = {
    "linear": {"kernel": "linear"},
    "rbf": {},
    "poly": {"kernel": "poly", "coef0": 0.5},
    "sigmoid": {"kernel": "sigmoid", "gamma": 0.003},
}


def both(device, name, X, y, weights=None, **parameters):
    """libsvm is run to convergence, since at its default tol it is itself off by 0.015."""
    ours = getattr(ml, name)(**parameters, backend=device).fit(X, y, weights)
    parameters.pop("cache_size", None)
    return ours, getattr(svm, name)(**parameters | {"tol": 1e-7}).fit(X, y, weights)


def assert_same_decisions(ours, theirs, X):
    method = "decision_function" if hasattr(ours, "classes_") else "predict"
    found, expected = (getattr(model, method)(X) for model in (ours, theirs))
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-2)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_decisions_on_bundled_data_are_libsvms(device, dtype, name, kernel):
    if name in ("breast_cancer", "digits") or (name != "iris" and kernel != "rbf"):
        skip_on_software(device)
    X, y = bundled(name)
    X = scale(X).astype(dtype)
    if name == "diabetes":
        ours, theirs = both(device, "SVR", X, scale(y), **KERNELS[kernel])
    else:
        ours, theirs = both(device, "SVC", X, y, decision_function_shape="ovo", **KERNELS[kernel])
        assert np.mean(ours.predict(X) != theirs.predict(X)) < 0.002
    assert_same_decisions(ours, theirs, X)
    assert ours.fit_status_ == 0


def test_fitted_attributes_are_laid_out_as_libsvms(device):
    X, y = blobs(45, 3, centres=4, spread=2.0)
    X = X.astype("float32")
    for labels in (y, y > 1):
        ours, theirs = both(device, "SVC", X, labels, kernel="linear", C=0.1, tol=1e-5)
        for name in ("support_", "support_vectors_", "n_support_", "class_weight_", "shape_fit_"):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
        for name in ("dual_coef_", "intercept_", "coef_"):
            assert_near(getattr(ours, name), getattr(theirs, name), 2e-3)
        assert ours.n_iter_.shape == theirs.n_iter_.shape
        assert_same_decisions(ours, theirs, X)
    assert not hasattr(ml.SVC(backend=device).fit(X, y), "coef_")


def test_votes_and_their_ties_go_as_in_libsvm(device, random):
    skip_on_software(device)
    X, y = random.normal(size=(60, 2)), np.arange(60) % 5
    asked = random.normal(size=(500, 2))
    for break_ties in (False, True):
        ours, theirs = both(device, "SVC", X, y, break_ties=break_ties, tol=1e-6)
        np.testing.assert_array_equal(ours.predict(asked), theirs.predict(asked))


@pytest.mark.parametrize("class_weight", ["balanced", {0: 4.0, 2: 0.1}], ids=["balanced", "given"])
def test_weights_are_libsvms(device, random, class_weight):
    X, y = blobs(130, 4, spread=4.0)
    X, y, weights = (
        X[y.argsort()][30:].astype("float32"),
        np.sort(y)[30:],
        random.uniform(0, 3, 100),
    )
    options = {"class_weight": class_weight, "decision_function_shape": "ovo"}
    assert_same_decisions(*both(device, "SVC", X, y, weights, **options), X)
    assert_same_decisions(*both(device, "SVR", X, y + X[:, 0] / 9, weights, epsilon=0.3), X)


def test_a_sample_of_no_weight_is_left_out(device):
    X, y = blobs(60, 2, spread=2.0)
    X, is_kept = X.astype("float32"), np.arange(60) % 3 > 0
    ours = ml.SVC(gamma=0.3, backend=device).fit(X, y, is_kept)
    assert_same_decisions(ours, svm.SVC(gamma=0.3).fit(X[is_kept], y[is_kept]), X)
    assert is_kept[ours.support_].all()


@pytest.mark.parametrize("megabytes", [1e-9, 1.5, 200])
def test_more_samples_than_a_working_set_with_any_cache(device, random, megabytes):
    if megabytes != 1.5:
        skip_on_software(device)
    X = random.normal(size=(1201, 5)).astype("float32")
    y = X[:, 0] * X[:, 1] + random.normal(0, 0.3, len(X))
    assert_same_decisions(*both(device, "SVC", X, y > 0, cache_size=megabytes), X)
    skip_on_software(device)
    assert_same_decisions(*both(device, "SVR", X, y, cache_size=megabytes), X)
    options = {"cache_size": megabytes, "decision_function_shape": "ovo"}
    assert_same_decisions(*both(device, "SVC", X, np.digitize(y, [-0.3, 1.5]), **options), X)


def test_pairs_and_queries_in_batches_give_the_same(device, monkeypatch):
    skip_on_software(device)
    X, y = blobs(700, 3, centres=5, spread=3.0)
    model = ml.SVC(decision_function_shape="ovo", backend=device)
    expected = clone(model).fit(X, y).decision_function(X)
    for name in ("solver._BATCH_VARIABLES", "decision._HOST_TABLE", "decision._DEVICE_TABLE"):
        monkeypatch.setattr(f"navatala_gpu.ml._svm.{name}", 1600)
    np.testing.assert_array_equal(model.fit(X, y).decision_function(X), expected)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (1e5 + np.array([0, 1, 3]), [0, 1, 1]),
        (np.add.outer([-1e5, 1e5], [0, 1, 3]).ravel(), [0, 1, 1, 1, 0, 0]),
    ],
    ids=["offset", "two groups"],
)
@pytest.mark.edge_case("f32 cancellation")
def test_float32_keeps_its_digits_far_from_the_origin(device, values, labels):
    X = values[:, None].astype("float32")
    assert_same_decisions(*both(device, "SVC", X, labels, gamma=1.0, C=10), X)


def test_a_linear_machine_does_not_mind_the_origin(device):
    X, y = blobs(50, 2, centres=2, spread=2.0)
    X = np.round(X * 8) / 8
    far = (X + 4096).astype("float32")
    ours = ml.SVC(kernel="linear", backend=device).fit(far, y)
    expected = svm.SVC(kernel="linear", tol=1e-7).fit(X, y).decision_function(X)
    np.testing.assert_allclose(ours.decision_function(far), expected, atol=1e-2)


def test_where_float32_is_too_coarse_it_is_widened_or_said(device, random):
    skip_on_software(device)
    X = random.normal(size=(80, 3)).astype("float32")
    y, outlying = X[:, 0] + X[:, 1] ** 2, X.copy()
    outlying[0, 0] = 1e5
    for model, given, target, weights in [
        (ml.SVR(kernel="poly", degree=2), X + 10, y, None),
        (ml.SVC(gamma=1e-7, C=1e7), X, y > 1, None),
        (ml.SVC(kernel="linear"), outlying, y > 1, np.arange(80) > 0),
    ]:
        model.set_params(backend=device)
        if not device._handle.has_f64:
            with pytest.warns(ConvergenceWarning):
                assert model.fit(given, target, weights).fit_status_ == 1
            continue
        wide = clone(model).fit(given.astype("float64"), target, weights)
        assert_same_decisions(model.fit(given, target, weights), wide, given[1:])
        assert (model.support_vectors_.dtype, model.fit_status_) == ("float64", 0)
    assert ml.SVC(backend=device).fit(X, y > 1).support_vectors_.dtype == "float32"


def test_a_fit_that_rounding_spoils_says_so():
    X, y = blobs(30, 2, centres=2, spread=4.0)
    with pytest.warns(ConvergenceWarning, match="lost to rounding in float64"):
        assert ml.SVC(gamma=1e-20, C=1e18, backend="cpu").fit(X, y).fit_status_ == 1


def test_a_class_of_no_weight_is_never_predicted(device):
    X, y = blobs(60, 2, centres=4, spread=2.0)
    X, is_kept = X.astype("float32"), y != 1
    expected = svm.SVC(gamma=0.3).fit(X[is_kept], y[is_kept]).predict(X)
    for kernel in ("linear", "rbf"):
        found = ml.SVC(kernel=kernel, gamma=0.3, backend=device).fit(X, y, is_kept).predict(X)
        assert 1 not in found
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("factor", [1e-25, 1e25])
def test_data_of_any_scale(device, factor):
    X, y = blobs(40, 2, centres=2, spread=2.0)
    given = (X * factor).astype("float32")
    found = ml.SVC(backend=device).fit(given, y).decision_function(given)
    np.testing.assert_allclose(found, svm.SVC().fit(X, y).decision_function(X), atol=1e-2)


@pytest.mark.edge_case("No way out")
def test_a_polynomial_that_overflows_is_refused(device):
    X, y = np.float32([[100], [-100], [90], [-80]]), [0, 1, 0, 1]
    for gamma in (1, "auto"):
        with pytest.raises(ng.InvalidArgumentError, match="poly kernel overflows float32"):
            ml.SVC(kernel="poly", degree=30, gamma=gamma, backend=device).fit(X, y)
    # The default gamma brings the products down to about one.
    ours, theirs = both(device, "SVC", X, y, kernel="poly", degree=30)
    assert_same_decisions(ours, theirs, X)
    with pytest.raises(ng.InvalidArgumentError, match="overflows"):
        ours.predict(X * 100)


def test_a_fit_that_runs_out_of_steps_says_so(device):
    X, y = blobs(90, 2, centres=2, spread=4.0)
    with pytest.warns(ConvergenceWarning, match=r"after 5 steps \(max_iter=5\)"):
        model = ml.SVC(max_iter=5, backend=device).fit(X.astype("float32"), y)
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [5])


def test_a_fit_with_no_solution_ends_and_says_so(device, random, monkeypatch):
    skip_on_software(device)
    monkeypatch.setattr("navatala_gpu.ml._svm.solver._LEAST_STEP_LIMIT", 30_000)
    X, y = random.normal(size=(50, 1)).astype("float32"), np.arange(50) % 2
    with pytest.warns(ConvergenceWarning, match="after 30000 steps"):
        assert ml.SVC(kernel="linear", C=np.inf, backend=device).fit(X, y).fit_status_ == 1


def test_a_regression_within_its_margin_has_no_vectors(device):
    X = np.arange(6, dtype="float32")[:, None]
    model = ml.SVR(backend=device).fit(X, [7, 7.1, 7, 7, 7, 7])
    assert len(model.support_) == 0
    assert_near(model.predict(X), [7.05] * 6, 1e-6)


@pytest.mark.parametrize(
    ("y", "weights", "words"),
    [([1, 1, 1], None, "greater than one"), ([0, 1, 1], [0, 1, 1], "class 0 has no sample")],
)
def test_each_class_needs_a_sample(y, weights, words):
    with pytest.raises(ng.InvalidArgumentError, match=words):
        ml.SVC(backend="cpu").fit([[0], [1], [2]], y, weights)
