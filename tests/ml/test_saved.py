"""A pickle's fields are checked before any kernel trusts them."""

import pickle

import numpy as np
import pytest
from sklearn import ensemble

import navatala_gpu as ng
from navatala_gpu import ml

from .support import ESTIMATORS, answer, blobs, small

X, Y = blobs(30, 3)


def restored(model, **changes):
    state = model.__getstate__()
    for name, change in changes.items():
        state["attributes"][name] = change(state["attributes"][name])
    made = object.__new__(type(model))
    made.__setstate__(state)
    return made


def last(value):
    def change(array):
        changed = array.copy()
        changed.flat[-1] = value
        return changed

    return change


def shorter(array):
    return array[:-1]


@pytest.mark.parametrize(
    ("name", "field", "change", "cause"),
    [
        ("DecisionTreeRegressor", "_links", last(10**6), "_links must lead"),
        ("DecisionTreeRegressor", "_links", last(-1), "_links must lead"),
        ("DecisionTreeRegressor", "_links", lambda a: a + np.int32([9, 0]), "model's features"),
        ("DecisionTreeRegressor", "_thresholds", last(0), "end at each leaf"),
        ("DecisionTreeClassifier", "_values", shorter, "_values must have shape"),
        ("RandomForestRegressor", "_starts", lambda a: a + np.int64([0, 1, 0]), "be the roots"),
        ("RandomForestClassifier", "classes_", shorter, "classes_ must have shape"),
        ("KNeighborsClassifier", "_codes", last(3), "_codes must be from 0 to 2"),
        ("KNeighborsRegressor", "_targets", shorter, "_targets must have shape"),
        ("NearestNeighbors", "_points", last(np.nan), "_points must be finite"),
        ("NearestNeighbors", "_points", last(1e300), "_magnitude must be"),
        ("KMeans", "cluster_centers_", lambda a: a[:, :2], "must have shape"),
        ("SVC", "n_support_", last(0), "count the support vectors"),
        ("SVC", "intercept_", shorter, "intercept_ must have shape"),
        ("SVR", "_similarity", lambda t: ("other", *t[1:]), "the kernel in _similarity"),
        ("UMAP", "embedding_", shorter, "embedding_ must have shape"),
        ("UMAP", "_columns", last(30), "_columns must be from 0 to 29"),
        ("PCA", "mean_", np.ndarray.tolist, "mean_ must be an array"),
        ("Ridge", "n_features_in_", lambda _: True, "must be a number"),
    ],
)
def test_a_damaged_field_is_named(name, field, change, cause):
    with pytest.raises(ng.InvalidArgumentError, match=f"saved {name} is damaged: .*{cause}"):
        restored(small(name, backend="cpu").fit(X, Y), **{field: change})


def test_a_missing_field_is_named():
    state = small("Lasso", backend="cpu").fit(X, Y).__getstate__()
    del state["attributes"]["l1_ratio"]
    with pytest.raises(ng.InvalidArgumentError, match="l1_ratio must be there"):
        ml.Lasso().__setstate__(state)


def test_an_explainers_trees_have_no_loop():
    explainer = ml.TreeExplainer(small("DecisionTreeRegressor", backend="cpu").fit(X, Y))
    with pytest.raises(ng.InvalidArgumentError, match="_nodes must lead"):
        restored(explainer, _nodes=lambda nodes: nodes | {"rights": 0 * nodes["rights"]})


@pytest.mark.filterwarnings("ignore")
def test_a_series_that_was_too_short_loads():
    assert np.isnan(restored(ml.ARIMA((0, 5, 0), backend="cpu").fit(X[:3, :1])).forecast()).all()


def test_an_explainer_of_tensors_loads():
    explainer = ml.KernelExplainer(lambda x: np.asarray(x)[:, 0], ng.asarray(X[:3], "cpu"))
    np.testing.assert_allclose(restored(explainer).shap_values(X), explainer.shap_values(X))


def test_forecasts_need_a_coefficient_for_each_order():
    with pytest.raises(ng.InvalidArgumentError, match="params_ must have shape"):
        restored(ml.ARIMA((1, 0, 0), backend="cpu").fit(X), _orders=lambda t: (9, *t[1:]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_sound_models_of_odd_data_load(name):
    pickle.loads(pickle.dumps(small(name)))
    for data in (X[:, :1].astype("f"), 0 * X, X * 1e-30, X.round().astype(int)):
        model = small(name, backend="cpu").fit(data, Y > 0)
        loaded = pickle.loads(pickle.dumps(model))
        np.testing.assert_array_equal(answer(loaded, data), answer(model, data))


@pytest.mark.parametrize(
    "model",
    [
        ensemble.ExtraTreesClassifier(2, max_leaf_nodes=4),
        ensemble.GradientBoostingClassifier(n_estimators=2),
        ensemble.HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=2),
        ensemble.HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=2),
        small("RandomForestRegressor", ccp_alpha=0.01, max_leaf_nodes=3, backend="cpu"),
    ],
)
def test_explainers_of_other_trees_load(model):
    explainer = ml.TreeExplainer(pickle.loads(pickle.dumps(model.fit(X, Y))), backend="cpu")
    np.testing.assert_array_equal(restored(explainer).shap_values(X), explainer.shap_values(X))
