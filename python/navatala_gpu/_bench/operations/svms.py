"""Support vector machines with the radial kernel. A fit is checked by its own optimality."""

from typing import Any

import numpy as np

from ..checks import close_to, holds
from ..data import in_parts
from ..entry import Call, Case, Prepared, Problem, operation
from ..estimators import NEAR_SCIKIT_LEARN, WITHIN_HALF_AGAIN, ours, ours_prepared, times_the_host
from ..points import curved, squared_distances

_FEATURES = 64
_LABEL = f"{{n}} x {_FEATURES}"
_FROM_HOST = f"{_LABEL} from the host"
_GAMMA = 1 / _FEATURES
_EPSILON = 0.1
# The solvers' default tolerance.
_GAP = 1e-3
_CHECKED = 1000
_TAUGHT = 10_000
_ON_CPU = Case((), (1000, 10_000), 201, _LABEL, targets=(NEAR_SCIKIT_LEARN,))


def _decisions(points: Any, vectors: Any, coefficients: Any, intercept: Any) -> Any:
    def part_of(part: slice) -> Any:
        return np.exp(-_GAMMA * squared_distances(points, vectors[part])) @ coefficients[part]

    return sum(in_parts(len(vectors), part_of, len(points))) + intercept


def _fit(name: str, x: Any, y: Any, races_host: bool = True) -> Problem:
    """With C = 1. The error is the steepest slope along which a coefficient is free to move."""
    has_classes, checked = name == "SVC", slice(None, None, max(len(x) // _CHECKED, 1))
    targets, margin = (2 * y[checked] - 1, 0) if has_classes else (y[checked], _EPSILON)
    lows, highs = (y[checked] - 1, y[checked]) if has_classes else (-1, 1)

    def fit(make: Any) -> Any:
        model = make(name, gamma=_GAMMA).fit(x, y)
        return model.dual_coef_[0], model.support_, model.intercept_

    def error(found: tuple[Any, Any, Any]) -> float:
        coefficients, support, intercept = found
        betas = np.bincount(support, coefficients, len(x))[checked]
        slopes = _decisions(x[checked], x[support], coefficients, intercept) - targets
        rising = (slopes + np.where(betas >= 0, margin, -margin))[betas < highs]
        falling = (slopes + np.where(betas > 0, margin, -margin))[betas > lows]
        is_feasible = abs(coefficients.sum()) < _GAP and np.all((lows <= betas) & (betas <= highs))
        return holds(is_feasible) + float(max(-rising.min(initial=0), falling.max(initial=0)))

    peers = {"scikit-learn": fit}
    return Problem((), ours(fit), error, _GAP, peers, memory_unit=x.nbytes, races_host=races_host)


@operation(
    Case(50_000, label=_FROM_HOST, targets=(times_the_host(50), WITHIN_HALF_AGAIN)),
    # scikit-learn would take hours.
    Case(500_000, label=_FROM_HOST, options={"races_host": False}),
    _ON_CPU,
)
def svc(n: int, dtype: str, races_host: bool = True) -> Problem:
    """SVC.fit to n samples of two classes"""
    x, _, labels = curved(dtype, n, _FEATURES)
    return _fit("SVC", x, labels, races_host)


@operation(Case(50_000, label=_FROM_HOST, targets=(WITHIN_HALF_AGAIN,)), _ON_CPU)
def svr(n: int, dtype: str) -> Problem:
    """SVR.fit to n samples"""
    x, y, _ = curved(dtype, n, _FEATURES)
    return _fit("SVR", x, y, races_host=False)


@operation(Case(10**6, label=_LABEL, targets=(WITHIN_HALF_AGAIN,)), _ON_CPU)
def svm_predict(n: int, dtype: str) -> Problem:
    """decision_function for n samples, of an SVC that was fitted to 10,000"""
    x, _, labels = curved(dtype, min(n, _TAUGHT), _FEATURES)
    asked, checked = curved(dtype, n, _FEATURES, seed=1)[0], slice(None, None, n // _CHECKED + 1)

    def prepare(make: Any, given: Any) -> Call:
        model = make("SVC", gamma=_GAMMA).fit(x, labels)
        fitted = model.support_vectors_, model.dual_coef_[0], model.intercept_
        expected = _decisions(asked[checked], *fitted)
        return lambda: (model.decision_function(given), expected)

    def error(found: tuple[Any, Any]) -> float:
        return close_to(found[1])(found[0][checked])

    return Problem(
        (asked,), ours_prepared(prepare), error, 1e-4, {"scikit-learn": Prepared(prepare)}
    )
