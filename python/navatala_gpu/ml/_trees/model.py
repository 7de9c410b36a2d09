"""What single trees and forests share: their limits, their fit and their predictions."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted

from ...errors import InvalidArgumentError
from ...runtime import Tensor
from .._arrays import Host
from .._base import Classifier, Estimator, Regressor, best_classes
from .._inputs import Samples, checked_weights, encoded, on_host, weighted_by_class
from .._rules import NONE, SEED, Rule, one_of, real, whole
from .._saved import Saved
from .ensemble import Ensemble
from .growth import Task
from .pruning import best_first, cost_complexity

TREE_RULES = {
    "max_depth": NONE | whole(1),
    "min_samples_split": whole(2)
    | Rule("a fraction", lambda v: isinstance(v, float) and 0 < v <= 1),
    "min_samples_leaf": whole(1) | real(0, 1, "()"),
    "min_weight_fraction_leaf": real(0, 0.5, "[]"),
    "max_features": one_of(None, "sqrt", "log2") | whole(1) | real(0, 1, "(]"),
    "max_leaf_nodes": NONE | whole(2),
    "min_impurity_decrease": real(0),
    "random_state": SEED,
    "ccp_alpha": real(0),
    "monotonic_cst": NONE,
}
CLASS_CRITERIA = one_of("gini", "entropy", "log_loss")
REGRESSION_CRITERIA = one_of("squared_error", "poisson")


def _count(given: float, total: int) -> int:
    """A number, or a fraction of the total."""
    return int(given) if isinstance(given, Integral) else math.ceil(given * total)


class TreeModel(Estimator):
    _rules: ClassVar[dict[str, Rule]]

    def _tried_features(self, features: int) -> int:
        given = self.max_features
        if isinstance(given, str):
            return max(int(math.sqrt(features) if given == "sqrt" else math.log2(features)), 1)
        if isinstance(given, Integral):
            return min(int(given), features)
        return features if given is None else max(int(given * features), 1)

    def _task(self, x: Tensor, y: Host, channels: int, weights: Host | None) -> Task:
        depths = self.max_depth, self.max_leaf_nodes and self.max_leaf_nodes - 1, len(x)
        return Task(
            x,
            y,
            channels,
            weights,
            self.criterion,
            tried=self._tried_features(x.shape[1]),
            depth=min(int(depth) for depth in depths if depth),
            least_split=_count(self.min_samples_split, len(x)),
            least_leaf=_count(self.min_samples_leaf, len(x)),
            least_fraction=float(self.min_weight_fraction_leaf),
            least_decrease=float(self.min_impurity_decrease),
        )

    def _pruned(self, trees: Ensemble) -> Ensemble:
        if self.max_leaf_nodes:
            trees = best_first(trees.on_host(), self.max_leaf_nodes)
        return cost_complexity(trees.on_host(), self.ccp_alpha) if self.ccp_alpha else trees

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        Ensemble.check_saved(saved)

    def _host_trees(self) -> Ensemble:
        check_is_fitted(self)
        trees: Ensemble = self._cached("host", None, lambda: Ensemble.of(self).on_host())
        return trees

    def _asked(self, X: Any) -> tuple[Samples, Ensemble]:
        check_is_fitted(self)
        asked = self._queries(X, self._thresholds.dtype)
        key = asked.x.device, asked.x.dtype
        return asked, self._cached("trees", key, lambda: Ensemble.of(self).beside(asked.x))

    def _leaves(self, X: Any) -> tuple[Samples, Host]:
        """A column for each tree, of places among all the nodes."""
        asked, trees = self._asked(X)
        parts = [leaves.to_numpy().T for _, _, leaves in trees.leaves_in_parts(asked.x)]
        return asked, np.concatenate(parts, dtype=np.int64)

    def _paths(self, X: Any) -> Any:
        nodes, parents = self._leaves(X)[1], self._host_trees().parents()
        shape = len(nodes), len(parents)
        samples, nodes, met = np.arange(len(nodes)).repeat(nodes.shape[1]), nodes.ravel(), []
        while len(nodes):
            met.append((samples, nodes))
            nodes = parents[nodes]
            samples, nodes = samples[nodes >= 0], nodes[nodes >= 0]
        samples, nodes = np.concatenate(met, axis=1)
        return scipy.sparse.csr_matrix((np.ones(len(nodes), np.int64), (samples, nodes)), shape)

    @property
    def feature_importances_(self) -> Host:
        """Each feature's share of the decrease in impurity."""
        return self._host_trees().importances(self.n_features_in_)


class TreeClassifier(Classifier, TreeModel):
    # As in scikit-learn, a forest balances the classes' weights, and a tree their counts.
    _balances_weights: ClassVar[bool]

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.array("classes_", None, "channels")
        saved.count("n_classes_", "channels")
        saved.value("n_outputs_", one_of(1))

    def _class_weight(self) -> Any:
        return self.class_weight

    def _prepared(self, X: Any, y: Any, sample_weight: Any) -> tuple[Task, dict[str, Any]]:
        """Also the fitted attributes that describe y."""
        samples, y = self._training_set(X, y)
        classes, labels = encoded(y)
        weights = checked_weights(sample_weight, len(y))
        weights = weighted_by_class(
            self._class_weight(), classes, labels, weights, self._balances_weights
        )
        described = {"classes_": classes, "n_classes_": len(classes), "n_outputs_": 1}
        return self._task(samples.x, labels, len(classes), weights), described

    def predict_proba(self, X: Any) -> Any:
        """The classes' shares of the weight in a sample's leaf, as a mean over the trees."""
        asked, trees = self._asked(X)
        return asked.result(trees.mean_values(asked.x))

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        asked, trees = self._asked(X)
        with np.errstate(divide="ignore"):
            return asked.result(np.log(on_host(trees.mean_values(asked.x))))

    def predict(self, X: Any) -> Any:
        """The class with the greatest `predict_proba`."""
        asked, trees = self._asked(X)
        return asked.result(best_classes(trees.mean_values(asked.x), self.classes_))


class TreeRegressor(Regressor, TreeModel):
    def _prepared(self, X: Any, y: Any, sample_weight: Any) -> tuple[Task, dict[str, Any]]:
        samples, y = self._training_set(X, y, multi_output=True, y_numeric=True)
        targets = y.astype(np.float64, copy=False).reshape(len(y), -1)
        assert_all_finite(targets, input_name="y")
        if self.criterion == "poisson" and (targets.min() < 0 or not targets.any()):
            raise InvalidArgumentError(
                "criterion='poisson' needs y that is never negative, and is not all zero"
            )
        outputs, weights = targets.shape[1], checked_weights(sample_weight, len(y))
        return self._task(samples.x, targets, outputs, weights), {"n_outputs_": outputs}

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.count("n_outputs_", "channels")

    def predict(self, X: Any) -> Any:
        """The value of a sample's leaf, as a mean over the trees."""
        asked, trees = self._asked(X)
        return asked.result(trees.mean_values(asked.x, is_flat=self.n_outputs_ == 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
