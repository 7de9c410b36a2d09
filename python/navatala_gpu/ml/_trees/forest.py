"""The RandomForestClassifier and RandomForestRegressor estimators."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from ...errors import InvalidArgumentError
from ...runtime import Device
from .._arrays import Host, download, empty, launch, upload
from .._rules import CLASS_WEIGHT, FLAG, FUNCTION, JOBS, NONE, VERBOSE, Rule, one_of, real, whole
from .._saved import INDEX, Saved
from .ensemble import Ensemble
from .growth import Grower, Task
from .model import (
    CLASS_CRITERIA,
    REGRESSION_CRITERIA,
    TREE_RULES,
    TreeClassifier,
    TreeModel,
    TreeRegressor,
)
from .sampling import Bootstrap, seeds_of
from .single import DecisionTreeClassifier, DecisionTreeRegressor, SingleTree

_RULES = TREE_RULES | {
    "n_estimators": whole(1),
    "bootstrap": FLAG,
    "oob_score": FLAG | FUNCTION,
    "n_jobs": JOBS,
    "verbose": VERBOSE,
    "warm_start": FLAG,
    "max_samples": NONE | whole(1) | real(0, ends="()"),
}
_FEW_DRAWS, _MOST_DRAWS = 10, 2**30
_DESCRIPTION = "n_features_in_", "n_outputs_", "classes_", "n_classes_"


def _out_of_bag(trees: Ensemble, seeds: Host, grower: Grower, bootstrap: Bootstrap) -> Host:
    """Each sample's mean value over the trees that did not draw it."""
    x, channels = grower.task.x, grower.task.channels
    trees, totals, voters = trees.beside(x), np.zeros((len(x), channels)), np.zeros(len(x))
    sums, votes = empty(trees.values, totals.shape), empty(x, len(x), "int32")
    for first, last in grower.batches(len(trees), bootstrap):
        drawn = bootstrap.drawn(x, upload(x, seeds[first:last], "int32"), grower.labels, channels)
        leaves = trees.leaves(x, first, last)
        launch("add_leaves", len(x), channels, 1, leaves, drawn[0], trees.values, sums, votes)
        totals += download(sums)
        voters += votes.to_numpy()
    if not voters.all():
        warnings.warn(
            "Some inputs do not have OOB scores, since every tree drew them; use more trees",
            stacklevel=3,
        )
    return totals / np.maximum(voters, 1)[:, None]


class Forest(TreeModel):
    _member: ClassVar[type[SingleTree]]

    def _bootstrap(self, task: Task) -> Bootstrap | None:
        if not self.bootstrap:
            if self.oob_score or self.max_samples is not None:
                name = "oob_score" if self.oob_score else "max_samples"
                raise InvalidArgumentError(f"{name} is only available if bootstrap=True")
            return None
        draws: Any = len(task.x) if self.max_samples is None else self.max_samples
        if not isinstance(draws, Integral):
            draws = max(draws * (len(task.x) if task.weights is None else task.weights.sum()), 1)
            if draws < _FEW_DRAWS:
                warnings.warn(
                    f"max_samples={self.max_samples} is a fraction of the total weight, and leaves "
                    f"each tree only {int(draws)} samples",
                    stacklevel=3,
                )
        if float(draws) > _MOST_DRAWS:
            raise InvalidArgumentError(
                f"max_samples={self.max_samples} asks for {draws:.3g} draws; a fraction is one of "
                "the total weight, so give a number or scale the weights"
            )
        balances = getattr(self, "class_weight", None) == "balanced_subsample"
        return Bootstrap(int(draws), task.weights, balances)

    def _kept(self, task: Task, described: dict[str, Any]) -> Ensemble | None:
        """The trees that a warm start adds to."""
        if not (self.warm_start and hasattr(self, "_starts")):
            return None
        for name, value in (described | {"n_features_in_": task.x.shape[1]}).items():
            if not np.array_equal(getattr(self, name), value):
                raise InvalidArgumentError(f"a warm start needs data with the same {name}")
        if self.n_estimators < len(self):
            raise InvalidArgumentError(
                f"n_estimators={self.n_estimators} is below the {len(self)} trees that a warm "
                "start keeps"
            )
        if self.n_estimators == len(self) and not self.oob_score:
            warnings.warn("a warm start adds no trees unless n_estimators rises", stacklevel=3)
        return Ensemble.of(self)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Grows the trees, or with `warm_start`, those that it still lacks."""
        task, described = self._prepared(X, y, sample_weight)
        bootstrap, trees = self._bootstrap(task), self._kept(task, described)
        done, seeds = len(trees or ()), seeds_of(self.random_state, self.n_estimators)
        if trees:
            seeds[:done] = self._seeds
        grower = Grower(replace(task, weights=None) if bootstrap else task)
        if done < len(seeds):
            with self._progress(len(seeds) - done) as show:
                grown = grower.grow(
                    seeds[done:], bootstrap, lambda n: show(n, f"{done + n} of {len(seeds)} trees")
                )
            grown = self._pruned(grown)
            trees = Ensemble.joined([trees, grown]) if trees else grown
        assert trees is not None
        scores = {}
        if bootstrap and self.oob_score:
            scores = self._scored(_out_of_bag(trees, seeds, grower, bootstrap), task.y)
        for name in [name for name in vars(self) if name.startswith("oob_") and name[-1] == "_"]:
            delattr(self, name)
        self._fitted_to(
            X, **described, **scores, **trees.attributes(), _seeds=seeds, _tried=task.tried
        )
        return self

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.array("_seeds", INDEX, len(saved["_starts"]) - 1)
        saved.value("_tried", whole(1))

    @property
    def estimator_(self) -> SingleTree:
        """An unfitted tree with this forest's limits."""
        self._host_trees()
        shared = (*TREE_RULES, "criterion", "backend")
        return self._member(**{name: getattr(self, name) for name in shared})

    @property
    def estimators_(self) -> tuple[SingleTree, ...]:
        """Each tree as an estimator of its own."""
        trees = self._host_trees()

        def member(index: int) -> Any:
            tree: Any = self.estimator_.set_params(random_state=int(self._seeds[index]))
            described = {name: vars(self)[name] for name in _DESCRIPTION if name in vars(self)}
            vars(tree).update(described, **trees.tree(index).attributes())
            vars(tree).update(max_features_=self._tried, _resident={})
            return tree

        made: tuple[SingleTree, ...] = self._cached(
            "members", self.backend, lambda: tuple(map(member, range(len(trees))))
        )
        return made

    def __len__(self) -> int:
        return len(self._seeds)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[SingleTree]:
        return iter(self.estimators_)

    def apply(self, X: Any) -> Any:
        """The number of each sample's leaf in each tree."""
        asked, leaves = self._leaves(X)
        return asked.result(leaves - self._starts[:-1])

    def decision_path(self, X: Any) -> tuple[Any, Host]:
        """A sparse matrix of the nodes that each sample passes through, and each tree's first."""
        return self._paths(X), self._starts.copy()


class RandomForestClassifier(TreeClassifier, Forest):
    """The mean of trees that each see a draw of the samples, and at each node a few features."""

    _rules: ClassVar[dict[str, Rule]] = _RULES | {
        "criterion": CLASS_CRITERIA,
        "class_weight": CLASS_WEIGHT | one_of("balanced_subsample"),
    }
    _member = DecisionTreeClassifier
    _balances_weights = True

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def _class_weight(self) -> Any:
        if self.class_weight != "balanced_subsample":
            return self.class_weight
        return None if self.bootstrap else "balanced"

    def _scored(self, means: Host, labels: Host) -> dict[str, Any]:
        score = self.oob_score if callable(self.oob_score) else accuracy_score
        return {"oob_decision_function_": means, "oob_score_": score(labels, means.argmax(axis=1))}


class RandomForestRegressor(TreeRegressor, Forest):
    """The mean of trees that each see a draw of the samples."""

    _rules: ClassVar[dict[str, Rule]] = _RULES | {"criterion": REGRESSION_CRITERIA}
    _member = DecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def _scored(self, means: Host, targets: Host) -> dict[str, Any]:
        if means.shape[1] == 1:
            means, targets = means.ravel(), targets.ravel()
        score = self.oob_score if callable(self.oob_score) else r2_score
        return {"oob_prediction_": means, "oob_score_": score(targets, means)}
