"""The DecisionTreeClassifier and DecisionTreeRegressor estimators."""

from __future__ import annotations

from typing import Any, ClassVar

from sklearn.base import is_classifier

from ...runtime import Device
from .._rules import CLASS_WEIGHT, Rule, one_of
from .._saved import Saved
from .growth import Grower
from .model import (
    CLASS_CRITERIA,
    REGRESSION_CRITERIA,
    TREE_RULES,
    TreeClassifier,
    TreeModel,
    TreeRegressor,
)
from .sampling import seeds_of
from .structure import Structure

_RULES = TREE_RULES | {"splitter": one_of("best")}


class SingleTree(TreeModel):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Grows the tree, and then prunes it."""
        task, described = self._prepared(X, y, sample_weight)
        tree = self._pruned(Grower(task).grow(seeds_of(self.random_state, 1), None, lambda _: None))
        self._fitted_to(X, **described, **tree.attributes(), max_features_=task.tried)
        return self

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.require("_starts", len(saved["_starts"]) == 2, "hold one tree")

    @property
    def tree_(self) -> Structure:
        """The nodes' arrays, under scikit-learn's names."""
        tree = self._host_trees()
        made: Structure = self._cached(
            "structure", None, lambda: Structure(tree, self.n_features_in_, is_classifier(self))
        )
        return made

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return int(self.tree_.n_leaves)

    def apply(self, X: Any) -> Any:
        """The number of each sample's leaf."""
        asked, leaves = self._leaves(X)
        return asked.result(leaves.ravel())

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix of the nodes that each sample passes through."""
        return self._paths(X)


class DecisionTreeClassifier(TreeClassifier, SingleTree):
    """A tree of splits that each make the classes as pure as they can."""

    _rules: ClassVar[dict[str, Rule]] = _RULES | {
        "criterion": CLASS_CRITERIA,
        "class_weight": CLASS_WEIGHT,
    }
    _balances_weights = False

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: None = None,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def predict(self, X: Any) -> Any:
        """The class with the greatest share of a sample's leaf."""
        asked, leaves = self._leaves(X)
        winners = self._cached("winners", None, lambda: self._host_trees().values.argmax(axis=1))
        return asked.result(self.classes_.take(winners.take(leaves.ravel())))


class DecisionTreeRegressor(TreeRegressor, SingleTree):
    """A tree of splits that each lower the error of one or more outputs as far as they can."""

    _rules: ClassVar[dict[str, Rule]] = _RULES | {"criterion": REGRESSION_CRITERIA}

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: None = None,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())
