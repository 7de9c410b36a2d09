"""Shapley values, against their definition over every coalition."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..comparisons import Array, summing
from ..entry import Comparisons, check
from ..trial import Trial, scikit_learn

_FEATURES, _SAMPLES = 5, 67
_TREES, _DEPTH = 3, 5
_BACKGROUND = 19


def _shapley(worth: Callable[[Array], Array]) -> Array:
    """`worth` takes which features are known, and gives a value for each sample."""
    values = np.zeros((_SAMPLES, _FEATURES))
    for known in itertools.product((False, True), repeat=_FEATURES):
        found, size = worth(np.array(known)), sum(known)
        for feature, is_known in enumerate(known):
            weight = 1 / (_FEATURES * math.comb(_FEATURES - 1, size - is_known))
            values[:, feature] += found * (weight if is_known else -weight)
    return values


def _curved(x: Array) -> Array:
    return np.asarray(x[:, 0] * x[:, 1] * x[:, 2] + x[:, 3] * x[:, 3] - x[:, 4])


def _expectation(tree: Any, x: Array, known: Array, node: int = 0) -> Any:
    """An unknown feature follows the training weight down both sides."""
    left, right, feature = tree.children_left[node], tree.children_right[node], tree.feature[node]
    if left < 0:
        return np.full(len(x), tree.value[node, 0, 0])
    share = tree.weighted_n_node_samples[left] / tree.weighted_n_node_samples[node]
    if known[feature]:
        share = x[:, feature] <= tree.threshold[node]
    sides = _expectation(tree, x, known, left), _expectation(tree, x, known, right)
    return share * sides[0] + (1 - share) * sides[1]


# A sum over the leaves, of products along their paths.
@check("ml.TreeExplainer", summing(_TREES << _DEPTH, amplified=_DEPTH))
def tree_explainer(trial: Trial) -> Comparisons:
    forest = scikit_learn("ensemble.RandomForestRegressor")(
        _TREES, max_depth=_DEPTH, random_state=0
    )
    # scikit-learn's trees see float32, which holds these.
    training, x = (np.round(64 * trial.reals(n, _FEATURES)) / 64 for n in (500, _SAMPLES))
    trees = [member.tree_ for member in forest.fit(training, _curved(training)).estimators_]
    expected = _shapley(lambda known: np.mean([_expectation(t, x, known) for t in trees], axis=0))
    found = trial.estimator("TreeExplainer", model=forest).shap_values(trial.typed(x))
    yield trial.close("the values", found, expected)


# A mean over the background, and then a weighted sum over the coalitions.
@check("ml.KernelExplainer", summing(_BACKGROUND << _FEATURES))
def kernel_explainer(trial: Trial) -> Comparisons:
    background, x = trial.reals(_BACKGROUND, _FEATURES), trial.reals(_SAMPLES, _FEATURES)
    explainer = trial.estimator("KernelExplainer", model=_curved, data=trial.typed(background))

    def worth(known: Array) -> Array:
        return np.asarray(np.mean([_curved(np.where(known, x, row)) for row in background], axis=0))

    yield trial.close("the values", explainer.shap_values(trial.typed(x)), _shapley(worth))
