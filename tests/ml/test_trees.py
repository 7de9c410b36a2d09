"""Decision trees and random forests, against scikit-learn and against their own definition."""

import numpy as np
import pytest
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score

import navatala_gpu as ng
from navatala_gpu import ml
from support import skip_on_software

from .support import assert_near, bundled, by_type


def graded(random, count, features=4, levels=200):
    """With so few distinct values that every cut is tried, and a curved function of them."""
    X = random.integers(0, levels, (count, features)) / levels
    return X, np.sin(6 * X[:, 0]) + X[:, 1] * X[:, -1] + random.normal(0, 0.2, count) + 2


def classes_of(y, count):
    return np.searchsorted(np.quantile(y, np.arange(1, count) / count), y)


def both(device, name, X, y, weights=None, **parameters):
    home = ensemble if "Forest" in name else tree
    ours = getattr(ml, name)(**parameters, random_state=0, backend=device)
    theirs = getattr(home, name)(**parameters, random_state=0)
    return ours.fit(X, y, weights), theirs.fit(X, y, weights)


def assert_same_tree(ours, theirs, X, share=1e-5):
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    method = "predict_proba" if hasattr(ours, "classes_") else "predict"
    assert_near(getattr(ours, method)(X), getattr(theirs, method)(X), share)
    for name in ("impurity", "n_node_samples", "weighted_n_node_samples"):
        found, expected = (np.sort(getattr(model.tree_, name)) for model in (ours, theirs))
        assert_near(found, expected, 10 * share)


@pytest.mark.parametrize(
    ("criterion", "channels"),
    [("gini", 2), ("entropy", 17), ("squared_error", 1), ("squared_error", 15), ("poisson", 1)],
)
def test_a_weighted_tree_is_scikit_learns(device, random, criterion, channels):
    X, y = graded(random, 301)
    name = "DecisionTreeRegressor"
    if criterion in ("gini", "entropy"):
        name, y = "DecisionTreeClassifier", classes_of(y, channels)
    elif channels > 1:
        y = y[:, None] * random.uniform(0.5, 1.5, (len(y), channels))
    X, weights = X.astype("float32"), random.uniform(0, 2, len(y)) * (np.arange(len(y)) % 9 > 0)
    limits = {"max_depth": 3, "min_samples_leaf": 8}
    ours, theirs = both(device, name, X, y, weights, criterion=criterion, **limits)
    assert_same_tree(ours, theirs, X[weights > 0])
    assert_near(ours.feature_importances_, theirs.feature_importances_, 1e-4)


@pytest.mark.parametrize(
    "limit",
    [
        {},
        {"min_samples_leaf": 7},
        {"min_samples_leaf": 0.05},
        {"min_samples_split": 25},
        {"min_weight_fraction_leaf": 0.04},
        {"min_impurity_decrease": 1e-3},
        {"min_impurity_decrease": 3e-4, "criterion": "poisson"},
        {"max_leaf_nodes": 13},
        {"ccp_alpha": 2e-3},
    ],
    ids="-".join,
)
def test_limits_on_growth_are_scikit_learns(device, random, limit):
    if limit:
        skip_on_software(device)
    X, y = graded(random, 157)
    X = X.astype("float32")
    ours, theirs = both(device, "DecisionTreeRegressor", X, y, random.uniform(1, 2, 157), **limit)
    assert_same_tree(ours, theirs, X)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 5.0, 2: 0.3}], ids=["balanced", "given"])
def test_class_weights_are_scikit_learns(device, random, criterion, class_weight):
    skip_on_software(device)
    X, y = graded(random, 400)
    y, weights = np.digitize(y, [1.4, 2.9]), random.uniform(1, 2, 400)
    limits = {"criterion": criterion, "class_weight": class_weight, "min_impurity_decrease": 0.01}
    assert_same_tree(*both(device, "DecisionTreeClassifier", X, y, weights, **limits), X)


def test_every_node_describes_the_samples_that_reach_it(device, random, dtype):
    count = 20_011 if device == "cpu" or device.is_gpu else 1_300
    X = random.standard_cauchy((count, 3)).astype(dtype)
    y = np.arctan(X[:, 0]) * np.sign(X[:, 1]) + 1e3
    model = ml.DecisionTreeRegressor(max_depth=5, backend=device).fit(X, y)
    nodes, paths = model.tree_, model.decision_path(X)
    np.testing.assert_array_equal(paths.sum(axis=0).A1, nodes.n_node_samples)
    assert_near(nodes.value.ravel(), paths.T @ y / nodes.n_node_samples, 1e-6)
    reached = np.zeros(count, int)
    for _ in range(model.get_depth()):
        goes_left = X[np.arange(count), nodes.feature[reached]] <= nodes.threshold[reached]
        child = np.where(goes_left, nodes.children_left[reached], nodes.children_right[reached])
        reached = np.where(child < 0, reached, child)
    np.testing.assert_array_equal(model.apply(X), reached)
    np.testing.assert_array_equal(model.predict(X), nodes.value.ravel()[reached])


def test_a_cut_is_sharper_than_a_bin(device, random):
    count = 40_001 if device == "cpu" or device.is_gpu else 1_300
    X = np.column_stack([random.permutation(count) for _ in range(2)]).astype("float32")
    for cut in (1, count // 3, count - 37):
        y = X[:, 1] >= cut
        stump = ml.DecisionTreeClassifier(max_depth=1, backend=device).fit(X, y).tree_
        assert (stump.feature[0], stump.threshold[0]) == (1, cut - 0.5)


def test_poisson_splits_of_a_large_mean(device, random):
    X, y = graded(random, 200)
    X, limits = X.astype("float32"), {"max_depth": 3, "min_samples_leaf": 8}
    ours, theirs = both(device, "DecisionTreeRegressor", X, y + 1e4, criterion="poisson", **limits)
    assert ours.score(X, y + 1e4) > theirs.score(X, y + 1e4) - 0.005


def test_values_one_bit_apart_or_at_the_ends_of_the_range_are_parted(device, dtype):
    limits = np.finfo(dtype)
    values = [-limits.max, -1, 0, 1, 1 + limits.eps, 1 + 2 * limits.eps, limits.max / 2, limits.max]
    X, y = np.array(values, dtype)[:, None], np.arange(8) % 2
    np.testing.assert_array_equal(ml.DecisionTreeClassifier(backend=device).fit(X, y).predict(X), y)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_targets_and_weights_of_any_scale(device, random, scale):
    skip_on_software(device)
    X, y = graded(random, 90)
    model = ml.DecisionTreeRegressor(max_depth=4, random_state=0, backend=device)
    expected = clone(model).fit(X, y).predict(X)
    assert_near(model.fit(X, y * scale, np.full(90, scale)).predict(X) / scale, expected, 1e-6)


def test_what_extreme_numbers_would_spoil_is_told(random):
    X, y = graded(random, 90)
    forest = ml.RandomForestRegressor(3, random_state=0, backend="cpu")
    expected = forest.fit(X, y, np.ones(90)).predict(X)
    np.testing.assert_array_equal(forest.fit(X, y, np.full(90, 1e307)).predict(X), expected)
    for scale in (1e160, 1e-170):
        with pytest.raises(ng.InvalidArgumentError, match="impurities are beyond the range"):
            clone(forest).set_params(max_leaf_nodes=4).fit(X, y * scale)
    with pytest.warns(UserWarning, match="each tree only 1 samples"):
        forest.set_params(max_samples=0.5).fit(X, y, np.full(90, 1 / 90))


def test_a_chain_is_as_deep_as_it_needs(device):
    skip_on_software(device)
    X, y = np.eye(150, dtype="float32"), np.arange(150.0)
    model = ml.DecisionTreeRegressor(max_features=1, random_state=0, backend=device).fit(X, y)
    assert model.get_depth() == 149
    np.testing.assert_array_equal(model.predict(X), y)


def test_what_cannot_be_split_is_one_leaf(device):
    X = np.ones((40, 2), "float32")
    model = ml.DecisionTreeClassifier(backend=device).fit(X, np.arange(40) % 4 == 0)
    assert (model.get_n_leaves(), model.feature_importances_.tolist()) == (1, [0, 0])
    assert_near(model.predict_proba(X[:1]), [[0.75, 0.25]], 1e-7)
    assert ml.RandomForestRegressor(2, backend=device).fit(X[:1], [3.0]).predict(X[:1]) == 3


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_forests_score_as_scikit_learns_in_cross_validation(device, name):
    skip_on_software(device)
    X, y = bundled(name)
    kind = "RandomForestRegressor" if name == "diabetes" else "RandomForestClassifier"
    folds = KFold(3, shuffle=True, random_state=0)
    ours, theirs = (
        cross_val_score(make(100, random_state=0, **place), X, y, cv=folds).mean()
        for make, place in [(getattr(ml, kind), {"backend": device}), (getattr(ensemble, kind), {})]
    )
    assert ours > theirs - 0.01


def test_a_forest_is_the_mean_of_its_trees_and_the_same_on_every_backend(device, random):
    X, y = graded(random, 131, features=7)
    X, y = X.astype("float32"), classes_of(y, 3)
    forest = ml.RandomForestClassifier(3, max_depth=4, random_state=1, backend=device).fit(X, y)
    shares = forest.predict_proba(X)
    assert_near(shares, np.mean([member.predict_proba(X) for member in forest], axis=0), 1e-6)
    assert_near(shares, clone(forest).set_params(backend="cpu").fit(X, y).predict_proba(X), 1e-6)
    np.testing.assert_array_equal(forest.apply(X).T, [member.apply(X) for member in forest])
    paths, firsts = forest.decision_path(X)
    assert (paths[:, firsts[1] : firsts[2]] != forest[1].decision_path(X)).nnz == 0


def test_each_tree_draws_its_own_samples_and_features(device, random):
    skip_on_software(device)
    X, y = random.random((1000, 5)), random.random(1000)
    limits = {"max_depth": 1, "max_features": 1, "random_state": 0, "backend": device}
    roots = [member.tree_ for member in ml.RandomForestRegressor(500, **limits).fit(X, y)]
    assert {root.weighted_n_node_samples[0] for root in roots} == {1000}
    assert np.mean([root.n_node_samples[0] for root in roots]) == pytest.approx(632.3, abs=2)
    assert_near(np.bincount([root.feature[0] for root in roots]), [100] * 5, 0.3)
    halves = ml.RandomForestRegressor(2, max_samples=0.5, **limits).fit(X, y)
    assert halves[1].tree_.weighted_n_node_samples[0] == 500


def test_a_forest_heeds_sample_and_class_weights(device, random):
    skip_on_software(device)
    X, y = np.zeros((600, 1)), np.arange(600) % 6 == 0
    for class_weight, weights, share in [
        (None, None, 1 / 6),
        (None, 1 + 9 * y, 2 / 3),
        ({True: 10, False: 1}, None, 2 / 3),
        ("balanced", None, 1 / 2),
        ("balanced_subsample", None, 1 / 2),
    ]:
        model = ml.RandomForestClassifier(class_weight=class_weight, random_state=0, backend=device)
        assert model.fit(X, y, weights).predict_proba(X[:1])[0, 1] == pytest.approx(share, abs=0.01)


def test_out_of_bag_scores_and_importances_are_near_scikit_learns(device, random):
    skip_on_software(device)
    X, y = graded(random, 600)
    for name, target in [("RandomForestRegressor", y), ("RandomForestClassifier", y > 2)]:
        ours, theirs = both(device, name, X, target, oob_score=True)
        assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.015)
        assert ours.oob_score_ < ours.score(X, target) - 0.03
        assert_near(ours.feature_importances_, theirs.feature_importances_, 0.04)
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        ours.set_params(n_estimators=2).fit(X, y > 2)


def test_a_warm_start_grows_the_same_forest(device, random, dtype):
    skip_on_software(device)
    X, y = graded(random, 80)
    X = X.astype(dtype)
    whole = ml.RandomForestRegressor(7, random_state=3, backend=device)
    grown = clone(whole).set_params(n_estimators=3, warm_start=True).fit(X, y)
    grown.set_params(n_estimators=7).fit(X, y)
    assert_near(grown.predict(X), whole.fit(X, y).predict(X), by_type(dtype, 1e-6, 1e-14))
    with pytest.raises(ng.InvalidArgumentError, match="below the 7 trees"):
        grown.set_params(n_estimators=4).fit(X, y)
    with pytest.raises(ng.InvalidArgumentError, match="the same n_features_in_"):
        grown.set_params(n_estimators=9).fit(X[:, 1:], y)
    assert len(grown) == 7


def test_trees_grown_in_batches_are_the_same(device, random, monkeypatch):
    skip_on_software(device)
    X, y = graded(random, 300)
    model = ml.RandomForestRegressor(40, oob_score=True, random_state=0, backend=device)
    whole = clone(model).fit(X, y)
    for name in ("growth._HOST_POSITIONS", "growth._DEVICE_POSITIONS", "sampling._SORTED_AT_ONCE",
                 "ensemble._HOST_LEAVES", "ensemble._DEVICE_LEAVES"):  # fmt: skip
        monkeypatch.setattr(f"navatala_gpu.ml._trees.{name}", 900)
    np.testing.assert_array_equal(model.fit(X, y).predict(X), whole.predict(X))
    assert_near(model.oob_prediction_, whole.oob_prediction_, 1e-12)


def test_scikit_learn_can_plot_a_tree():
    X, y = bundled("iris")
    model = ml.DecisionTreeClassifier(max_depth=2, random_state=0, backend="cpu").fit(X, y)
    assert "value = [0, 49, 5]" in tree.export_graphviz(model)


@pytest.mark.parametrize(
    ("parameters", "y", "words"),
    [
        ({"criterion": "poisson"}, [1, -1], "never negative"),
        ({"bootstrap": False, "oob_score": True}, [1, 2], "only available if bootstrap"),
        ({"max_samples": 2**31}, [1, 2], "draws"),
        ({}, [1, np.inf], "infinity"),
    ],
)
def test_what_cannot_be_grown_is_refused(parameters, y, words):
    with pytest.raises(ValueError, match=words):
        ml.RandomForestRegressor(**parameters, backend="cpu").fit([[0], [1]], y)
