"""Shapley values, against the shap package and against their definition."""

import math
import pickle
import pickletools
from functools import cache
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.special
import shap
from sklearn import ensemble, tree
from sklearn.exceptions import NotFittedError

import navatala_gpu as ng
from navatala_gpu import ml
from support import absent_backend, skip_on_software

from .support import assert_near, bundled

# Each model's data, and the method whose result is explained.
MODELS = {
    "tree": (tree.DecisionTreeRegressor(), "diabetes", "predict"),
    "class tree": (tree.DecisionTreeClassifier(), "iris", "predict_proba"),
    "forest": (ensemble.RandomForestRegressor(7, max_depth=8), "diabetes", "predict"),
    "class forest": (ensemble.RandomForestClassifier(9), "breast_cancer", "predict_proba"),
    "deep forest": (ensemble.ExtraTreesClassifier(3), "digits", "predict_proba"),
    "outputs": (ensemble.RandomForestRegressor(3), "linnerud", "predict"),
    "boosting": (ensemble.GradientBoostingRegressor(n_estimators=20), "diabetes", "predict"),
    "class boosting": (
        ensemble.GradientBoostingClassifier(n_estimators=9), "breast_cancer", "decision_function"
    ),
    "binned": (ensemble.HistGradientBoostingClassifier(max_iter=5), "wine", "decision_function"),
}  # fmt: skip


@cache
def fitted(name):
    model, data, method = MODELS[name]
    X, y = bundled(data)
    return model.set_params(random_state=0).fit(X, y), X[:: len(X) // 19], method


def assert_within(found, expected, device, distance=1e-5):
    """Without float64, that is a share of the largest value."""
    unit = 1 if device._handle.has_f64 else max(np.abs(expected).max(), 1)
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=0, atol=distance * unit)


def assert_adds_up(explainer, X, predicted, device):
    total = explainer.shap_values(X).sum(axis=1) + explainer.expected_value
    assert_within(total, predicted, device)


def shapley(worth, features):
    values = 0
    for flags in np.array(list(product((False, True), repeat=features))):
        size = flags.sum()
        shares = np.where(flags, 1 / max(size, 1), -1 / max(features - size, 1))
        values += np.multiply.outer(shares / math.comb(features, size), worth(flags))
    return values


@pytest.mark.parametrize("name", MODELS)
def test_scikit_learns_models_get_shaps_values(device, name):
    model, X, method = fitted(name)
    X = X if device._handle.has_f64 else X.astype("float32")
    ours, theirs = ml.TreeExplainer(model, backend=device), shap.TreeExplainer(model)
    assert_within(ours.shap_values(X), theirs.shap_values(X), device)
    assert_within(ours.shap_values(X[3]), theirs.shap_values(X[3]), device)
    assert_within(ours.expected_value, np.atleast_1d(theirs.expected_value), device)
    assert_adds_up(ours, X, getattr(model, method)(X), device)


def test_boosting_of_many_classes_adds_up(device):
    X, y = bundled("iris")
    model = ensemble.GradientBoostingClassifier(n_estimators=4, random_state=0).fit(X[9:], y[9:])
    assert_adds_up(ml.TreeExplainer(model, backend=device), X, model.decision_function(X), device)


@pytest.mark.parametrize("name", ["RandomForestClassifier", "DecisionTreeRegressor"])
def test_our_models_get_the_values_of_the_definition(device, dtype, name):
    X, y = bundled("iris")
    X, weights = X.astype(dtype), np.arange(150) % 4 + 0.5
    few = {"n_estimators": 3} if "Forest" in name else {}
    model = getattr(ml, name)(**few, random_state=0, backend="cpu").fit(X, y, weights)

    def mean_below(nodes, node, x, is_known):
        sides = [nodes.children_left[node], nodes.children_right[node]]
        if sides[0] < 0:
            return nodes.value[node].squeeze()
        if is_known[feature := nodes.feature[node]]:
            return mean_below(nodes, sides[int(x[feature] > nodes.threshold[node])], x, is_known)
        means = [mean_below(nodes, side, x, is_known) for side in sides]
        return np.average(means, axis=0, weights=nodes.weighted_n_node_samples[sides])

    trees, asked = [member.tree_ for member in (model if few else [model])], X[::29]
    expected = [
        shapley(lambda known, x=x: np.mean([mean_below(t, 0, x, known) for t in trees], axis=0), 4)
        for x in asked
    ]
    explainer = ml.TreeExplainer(model, backend=device)
    assert_within(explainer.shap_values(asked), np.array(expected), device)
    assert_adds_up(explainer, X, model.predict_proba(X) if few else model.predict(X), device)


@pytest.mark.edge_case("Deep trees")
def test_a_chain_of_depth_100_adds_up(device):
    X, y = np.eye(101, dtype="float32"), np.linspace(-1, 1, 101) ** 3
    model = tree.DecisionTreeRegressor(random_state=0).fit(X, y)
    assert model.get_depth() == 100
    asked = np.vstack([X[::25], 0 * X[0], 1 + 0 * X[0]])
    assert_adds_up(ml.TreeExplainer(model, backend=device), asked, model.predict(asked), device)


def test_missing_values_go_where_the_model_sends_them(device, random):
    X, y = bundled("diabetes")
    X = np.where(random.random(X.shape) < 0.2, np.nan, X).astype("float32")
    model = ensemble.RandomForestRegressor(2, max_depth=5, random_state=0).fit(X, y / 100)
    ours = ml.TreeExplainer(model, backend=device)
    assert_adds_up(ours, X, model.predict(X), device)
    with pytest.raises(ValueError, match="contains NaN"):
        ml.TreeExplainer(fitted("boosting")[0], backend=device).shap_values(X)


def test_a_lone_leaf_owes_nothing(device):
    model = tree.DecisionTreeRegressor().fit([[0, 1], [1, 0]], [4, 4])
    explainer = ml.TreeExplainer(model, backend=device)
    assert (explainer.shap_values([[3, 2]]).tolist(), explainer.expected_value) == ([[0, 0]], [4])


def test_samples_and_paths_in_batches_give_the_same(device, monkeypatch):
    skip_on_software(device)
    explainer, X = ml.TreeExplainer(fitted("forest")[0], backend=device), bundled("diabetes")[0]
    expected = explainer.shap_values(X)
    for name in ("_HOST_SUMS", "_DEVICE_SUMS", "_HOST_TESTS", "_DEVICE_TESTS"):
        monkeypatch.setattr(f"navatala_gpu.ml._explainers.paths.{name}", 1000)
    assert_near(explainer.shap_values(X), expected, 1e-6)


def tangled(X):
    X = np.asarray(X, float)
    return np.column_stack([np.tanh(X[:, 0] * X[:, 1]) + X[:, -1], X.max(axis=1)])


@pytest.mark.parametrize("features", [2, 7])
def test_enough_coalitions_give_the_values_of_the_definition(device, random, dtype, features):
    background, X = random.normal(size=(2, 5, features)).astype(dtype)
    background[:, 1] = X[2, 1] = 1
    explainer = ml.KernelExplainer(tangled, background, backend=device)
    expected = [
        shapley(lambda known, x=x: tangled(np.where(known, x, background)).mean(axis=0), features)
        for x in X
    ]
    assert_within(explainer.shap_values(X), np.array(expected), device)
    assert_within(explainer.expected_value, tangled(background).mean(axis=0), device)


@pytest.mark.parametrize("link", ["identity", "logit"])
def test_a_weighted_background_gets_shaps_values(device, link):
    X = bundled("diabetes")[0][:, :6].astype("float32") * 20

    def model(X):
        return scipy.special.expit(tangled(X)[:, 0])

    background = shap.kmeans(X, 4)
    background.data = background.data.astype("float32")
    ours = ml.KernelExplainer(model, background, link=link, backend=device)
    theirs = shap.KernelExplainer(model, background, link=link)
    for asked in (X[:3], X[5]):
        expected = theirs.shap_values(asked, l1_reg=0, silent=True)
        assert_within(ours.shap_values(asked), expected, device)
    assert_within(ours.expected_value, theirs.expected_value, device)


def test_drawn_coalitions_come_near_and_add_up(device, random, monkeypatch):
    skip_on_software(device)
    monkeypatch.setattr("navatala_gpu.ml._explainers.kernel._BLENDED", 20_000)
    background, X = random.normal(size=(2, 3, 14))
    explainer = ml.KernelExplainer(tangled, background, random_state=0, backend=device)
    values = explainer.shap_values(X)
    assert_near(values, explainer.shap_values(X, nsamples=2**14), 0.02)
    assert_within(values.sum(axis=1) + explainer.expected_value, tangled(X), device)
    np.testing.assert_array_equal(explainer.shap_values(X), values)


def test_tensors_and_frames_reach_the_model_and_come_back_as_such(device):
    X, y = bundled("iris")
    X, kinds = X.astype("float32"), set()
    forest = ml.RandomForestRegressor(2, random_state=0, backend="cpu").fit(X, y)

    def model(given):
        kinds.add(type(given))
        return ng.asarray(tangled(given).astype("float32"), device)

    expected = ml.KernelExplainer(tangled, X[:3], backend="cpu").shap_values(X[-2:])
    for convert in (lambda a: ng.asarray(a, device), lambda a: pd.DataFrame(a, columns=[*"abcd"])):
        kinds.clear()
        asked = convert(X[-2:])
        values = ml.KernelExplainer(model, convert(X[:3]), backend=device).shap_values(asked)
        assert kinds == {type(asked)}
        assert_near(np.asarray(values), expected, 1e-5)
        of_trees = ml.TreeExplainer(forest, backend=device).shap_values(asked)
        kind = ng.Tensor if isinstance(asked, ng.Tensor) else np.ndarray
        assert type(values) is type(of_trees) is kind


def test_the_values_plot_with_shap():
    X, y = bundled("wine")
    frame = pd.DataFrame(X[:, :5], columns=["alcohol", "acid", "ash", "alkali", "magnesium"])
    model = ml.RandomForestClassifier(5, random_state=0, backend="cpu").fit(frame, y)
    by_trees = ml.TreeExplainer(model, backend="cpu")
    by_kernel = ml.KernelExplainer(lambda X: model.predict_proba(X)[:, 1], frame[::20])
    plt.switch_backend("agg")
    asked = frame[::30]
    for explanation in (by_trees(asked)[:, :, 1], by_kernel(asked)):
        total = explanation.values.sum(axis=1) + explanation.base_values
        assert_near(total, model.predict_proba(asked)[:, 1], 1e-9)
        for plot, shown in [
            (shap.plots.beeswarm, explanation),
            (shap.plots.bar, explanation),
            (shap.plots.waterfall, explanation[0]),
        ]:
            plot(shown, show=False)
            assert "magnesium" in str(plt.gcf().axes[0].get_yticklabels())
            plt.close("all")


def test_a_pickle_holds_the_model_as_it_was_explained():
    X, y = bundled("iris")
    model = ml.DecisionTreeClassifier(backend="cpu").fit(X, y)
    explainers = ml.TreeExplainer(model, backend="cpu"), ml.KernelExplainer(tangled, X[:3])
    expected = [explainer.shap_values(X[-2:]) for explainer in explainers]
    model.fit(X, y[::-1])
    held = [
        {"_names", "_nodes", "_source"},
        {
            "_names",
            "_model",
            "_link",
            "_random_state",
            "_background",
            "_weights",
            "_frame",
            "_foreign",
        },
    ]
    for explainer, values, private in zip(explainers, expected, held, strict=True):
        explainer.backend = absent_backend()
        assert {key for key in explainer.__getstate__()["attributes"] if key[0] == "_"} == private
        saved = pickle.dumps(explainer)
        assert not any("ml._" in str(word) for _, word, _ in pickletools.genops(saved))
        with pytest.warns(UserWarning, match="backend='auto'"):
            loaded = pickle.loads(saved)
        loaded.backend = "cpu"
        np.testing.assert_array_equal(loaded.shap_values(X[-2:]), values)


def test_what_cannot_be_explained_is_refused():
    X, y = bundled("iris")
    frame = pd.DataFrame(X, columns=[*"abcd"])
    with pytest.raises(TypeError, match="not SVC; KernelExplainer takes any model"):
        ml.TreeExplainer(ml.SVC())
    for unfitted in (ml.RandomForestClassifier(), tree.DecisionTreeRegressor()):
        with pytest.raises(NotFittedError):
            ml.TreeExplainer(unfitted)
    explainer = ml.TreeExplainer(tree.DecisionTreeRegressor().fit(frame, y), backend="cpu")
    for asked, words in [
        (X[:, :3], "X has 3 features, but TreeExplainer is expecting 4"),
        (frame[[*"dcba"]], "in that order"),
        (frame.iloc[0][::-1], "in that order"),
        (X * np.inf, "infinity"),
        (X[:0], r"0 sample\(s\)"),
    ]:
        with pytest.raises(ValueError, match=words):
            explainer.shap_values(asked)
    for model, words in [
        (lambda X: X[:1, 0], r"gave shape \(1,\) for 3 samples"),
        (lambda X: X[:, 0] * np.nan, "gave NaN"),
        (lambda X: X[:, 0].astype(str), "must give numbers"),
    ]:
        with pytest.raises(ValueError, match=words):
            ml.KernelExplainer(model, X[:3])
    with pytest.raises(ValueError, match="in that order"):
        ml.KernelExplainer(tangled, shap.kmeans(frame, 2)).shap_values(frame[[*"dcba"]])
    with pytest.raises(ValueError, match="cannot settle 4 features"):
        ml.KernelExplainer(tangled, X[::50]).shap_values(X[:1], nsamples=7)
