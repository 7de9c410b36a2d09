"""Shapley values. Each call makes its explainer, and takes and gives arrays on the host."""

import importlib
import importlib.util
from typing import Any

from ..checks import close_to
from ..entry import Case, Problem, Target, cpu_speedup, operation
from ..estimators import WITHIN_HALF_AGAIN, ours, require_scikit_learn
from ..points import curved

_FEATURES = 64
_LABEL = f"{{n}} x {_FEATURES}"
_NEAR_SHAP = (cpu_speedup(0.5, "shap"),)
_TOLERANCE = 1e-5
_CHECKED = 16
_PLAYERS, _BACKGROUND = 16, 50


@operation(
    Case(10_000, label=_LABEL, targets=(Target("seconds", 0.06, card="H100"), WITHIN_HALF_AGAIN)),
    Case((), (1, 1000), (), _LABEL, targets=_NEAR_SHAP),
    Case((), (), 37, f"{_LABEL}, 3 trees", options={"trees": 3}),
)
def tree_shap(n: int, dtype: str, trees: int = 100) -> Problem:
    """TreeExplainer for n samples, of scikit-learn's forest of 100 trees of depth 8"""
    require_scikit_learn()
    forest = importlib.import_module("sklearn.ensemble").RandomForestRegressor(
        trees, max_depth=8, max_features="sqrt", n_jobs=-1, random_state=0
    )
    forest.fit(*curved(dtype, 200 * trees, _FEATURES)[:2])
    x = curved(dtype, n, _FEATURES, seed=1)[0]
    adds_up, theirs = close_to(forest.predict(x), 1), None
    if importlib.util.find_spec("shap"):
        theirs = importlib.import_module("shap").TreeExplainer(forest).shap_values(x[:_CHECKED])

    def explain(make: Any) -> Any:
        explainer = make("TreeExplainer", model=forest)
        return explainer.shap_values(x), explainer.expected_value

    def error(found: tuple[Any, Any]) -> float:
        values, expected = found
        differs = 0 if theirs is None else close_to(theirs, 1)(values[:_CHECKED])
        return adds_up(values.sum(axis=1) + expected) + differs

    return Problem((), ours(explain), error, _TOLERANCE, {"shap": explain})


@operation(Case((), 50, 2, f"{{n}} x {_PLAYERS}", "float64", _NEAR_SHAP))
def kernel_shap(n: int, dtype: str) -> Problem:
    """KernelExplainer for n samples, of a NumPy function with a background of 50"""
    x = curved(dtype, n + _BACKGROUND, _PLAYERS)[0]
    asked, background = x[:n], x[n:]

    def explain(make: Any, **options: Any) -> Any:
        explainer = make("KernelExplainer", model=lambda x: (x * x).sum(axis=1), data=background)
        return explainer.shap_values(asked, **options)

    exact = close_to(asked**2 - (background**2).mean(axis=0))
    peers = {"shap": lambda make: explain(make, l1_reg=0, silent=True)}
    return Problem((), ours(explain), exact, 1e-4, peers)
