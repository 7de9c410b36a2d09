"""Trees and forests, against scikit-learn's."""

from typing import Any

import numpy as np

from ..comparisons import Array, Tolerance, satisfies, summing
from ..entry import Comparisons, check
from ..trial import Trial, scikit_learn

_SAMPLES, _FEATURES = 1031, 5
# A node sums integers, and so rounds each sample's part to 2^-29 of the whole.
_AVERAGED = Tolerance(summing(_SAMPLES).epsilons, summing(_SAMPLES).epsilons * 2.0**-29)


def _problem(trial: Trial, name: str) -> tuple[Array, Array]:
    """Each feature has under 256 values, so that every cut is tried."""
    x = trial.random.integers(-100, 100, (_SAMPLES, _FEATURES)) / 64
    y = trial.rounded(np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + trial.normal(_SAMPLES) / 4)
    return trial.typed(x), np.digitize(y, [-0.5, 0.5]) if "Classifier" in name else trial.typed(y)


def _answers(model: Any, x: Array) -> Any:
    return getattr(model, "predict_proba", model.predict)(x)


def _same_cuts(trial: Trial, module: str, name: str, **options: Any) -> Comparisons:
    """Uneven weights leave no ties between cuts."""
    (x, y), weights = _problem(trial, name), np.abs(trial.reals(_SAMPLES))
    options |= {"max_depth": 3, "min_samples_leaf": 20, "random_state": 0}
    ours = trial.estimator(name, **options).fit(x, y, weights)
    theirs = scikit_learn(f"{module}.{name}")(**options).fit(x, y, weights)
    yield trial.close("three levels", _answers(ours, x), _answers(theirs, x))


@check("ml.DecisionTreeRegressor", _AVERAGED, name="DecisionTreeRegressor")
@check("ml.DecisionTreeClassifier", _AVERAGED, name="DecisionTreeClassifier")
def tree(trial: Trial, name: str) -> Comparisons:
    yield from _same_cuts(trial, "tree", name)
    x, y = _problem(trial, name)
    yield trial.close("a whole tree", trial.estimator(name, random_state=0).fit(x, y).predict(x), y)


def _walked(tree: Any, x: Array) -> Array:
    nodes, samples = np.zeros(len(x), int), np.arange(len(x))
    for _ in range(tree.max_depth):
        goes_left = x[samples, tree.feature[nodes]] <= tree.threshold[nodes]
        children = np.where(goes_left, tree.children_left[nodes], tree.children_right[nodes])
        nodes = np.where(children < 0, nodes, children)
    return np.asarray(tree.value[nodes].squeeze())


@check("ml.RandomForestRegressor", _AVERAGED, name="RandomForestRegressor")
@check("ml.RandomForestClassifier", _AVERAGED, name="RandomForestClassifier")
def forest(trial: Trial, name: str) -> Comparisons:
    yield from _same_cuts(
        trial, "ensemble", name, n_estimators=2, bootstrap=False, max_features=None
    )
    x, y = _problem(trial, name)
    ours = trial.estimator(name, n_estimators=5, max_depth=5, random_state=0).fit(x, y)
    trees = [member.tree_ for member in ours.estimators_]
    yield trial.close(
        "the mean", _answers(ours, x), np.mean([_walked(t, x) for t in trees], axis=0)
    )
    # A bootstrap draws 1 - 1/e of the samples, with a standard deviation of 0.01 at this size.
    shares = np.array([tree.n_node_samples[0] for tree in trees]) / _SAMPLES
    yield satisfies("the bootstrap", shares, lambda s: np.abs(s - 0.632).max() < 0.06 and np.ptp(s))
