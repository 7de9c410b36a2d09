"""Decision trees and random forests."""

import importlib
from functools import partial
from typing import Any

import numpy as np

from ...runtime import Device
from ..checks import close_to, holds, tolerance
from ..entry import Call, Case, Prepared, Problem, operation
from ..estimators import (
    NEAR_SCIKIT_LEARN,
    WITHIN_HALF_AGAIN,
    ours,
    ours_prepared,
    require_scikit_learn,
    times_the_host,
)
from ..points import curved
from ..results import Row

_FEATURES = 64
_LABEL = f"{{n}} x {_FEATURES}"
_DEPTH = 16
_HELD_OUT = 20_000
# What scikit-learn's forest learns from, when it sets the least accuracy or is only to predict.
_FEW, _SOME = 2000, 20_000
_SHORTFALL = 0.05
_TINY = Case((), (), 301, f"{{n}} x {_FEATURES}, 10 trees", options={"trees": 10})


class _Forests:
    """Makes each contender's forest, and checks the classes' shares that it gives new points."""

    def __init__(self, dtype: str, trees: int, taught: int, asked: int) -> None:
        require_scikit_learn()
        self.parameters = {"n_estimators": trees, "max_depth": _DEPTH, "n_jobs": -1}
        self.x, _, self.labels = curved(dtype, taught, _FEATURES)
        self.asked, _, self._truth = curved(dtype, asked, _FEATURES, seed=1)
        peer = importlib.import_module("sklearn.ensemble").RandomForestClassifier
        modest = peer(**self.parameters, random_state=0).fit(self.x[:_FEW], self.labels[:_FEW])
        self._least = self.accuracy(modest.predict_proba(self.asked[:_HELD_OUT]))

    def fit(self, make: Any) -> Any:
        return make("RandomForestClassifier", **self.parameters, random_state=0).fit(
            self.x, self.labels
        )

    def accuracy(self, shares: Any) -> float:
        return float(np.mean(shares.argmax(axis=1) == self._truth[: len(shares)]))

    def error(self, shares: Any) -> float:
        are_shares = shares.min() >= 0 and abs(shares.sum(axis=1) - 1).max() < 1e-5
        return holds(are_shares) + max(self._least - self.accuracy(shares[:_HELD_OUT]), 0)


@operation(
    Case(10**6, label=_LABEL),
    Case((), (1000, 50_000), 101, _LABEL, targets=(NEAR_SCIKIT_LEARN,)),
)
def decision_tree(n: int, dtype: str) -> Problem:
    """DecisionTreeRegressor.fit to n samples, until each has its own leaf"""
    x, y, _ = curved(dtype, n, _FEATURES)

    def fit(make: Any, x: Any, y: Any) -> Call:
        return partial(make("DecisionTreeRegressor", random_state=0).fit(x, y).predict, x)

    return Problem(
        (x, y.astype(dtype)), ours(fit), close_to(y), tolerance("float32"), {"scikit-learn": fit}
    )


@operation(
    Case(10**6, label=f"{_LABEL} from the host", targets=(times_the_host(20), WITHIN_HALF_AGAIN)),
    Case((), (1000, 30_000), (), _LABEL, targets=(NEAR_SCIKIT_LEARN,)),
    _TINY,
)
def random_forest(n: int, dtype: str, trees: int = 100) -> Problem:
    """RandomForestClassifier.fit of 100 trees of depth 16 to n samples"""
    forests, accuracies = _Forests(dtype, trees, n, min(10 * n, _HELD_OUT)), {}

    def fit(make: Any) -> Call:
        model = forests.fit(make)

        def shares() -> Any:
            found = model.predict_proba(forests.asked)
            accuracies[getattr(model, "backend", None)] = forests.accuracy(found)
            return found

        return shares

    def comparison(_: Row, device: Device) -> str:
        theirs = f" to its {accuracies[None]:.1%}" if None in accuracies else ""
        return f"accuracy {accuracies[device]:.1%}{theirs}"

    peers = {"scikit-learn": fit}
    return Problem(
        (), ours(fit), forests.error, _SHORTFALL, peers, races_host=True, comparison=comparison
    )


@operation(
    Case(10**6, label=_LABEL, targets=(WITHIN_HALF_AGAIN,)),
    Case((), 100_000, (), _LABEL, targets=(NEAR_SCIKIT_LEARN,)),
    _TINY,
)
def forest_predict(n: int, dtype: str, trees: int = 100) -> Problem:
    """predict_proba of 100 trees of depth 16 for n samples"""
    forests = _Forests(dtype, trees, min(n, _SOME), n)

    def prepare(make: Any, asked: Any) -> Call:
        return partial(forests.fit(make).predict_proba, asked)

    peers = {"scikit-learn": Prepared(prepare)}
    return Problem(
        (forests.asked,), ours_prepared(prepare), forests.error, _SHORTFALL, peers, races_host=True
    )
