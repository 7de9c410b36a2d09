"""Linear models and PCA, on n samples of 128 features. Each is checked by its own optimality."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.special

from ..checks import close_to, wide_product
from ..data import in_parts, uniform
from ..entry import Case, Problem, operation
from ..estimators import FIT_NEAR_CUDA, NEAR_SCIKIT_LEARN, Use, ours, times_the_host

_FEATURES = 128
_COMPONENTS = 16
_TOLERANCE = 1e-4
_ALPHA = 0.01
_LABEL = f"{{n}} x {_FEATURES}"
_CASES = (
    Case(2 * 10**6, label=_LABEL, targets=(times_the_host(10), FIT_NEAR_CUDA)),
    Case(2 * 10**6, label=f"{_LABEL} from the host", options={"from_host": True}),
    Case((), 200_000, 1001, _LABEL, targets=(NEAR_SCIKIT_LEARN,)),
    Case((), 200_000, (), _LABEL, "float64", (NEAR_SCIKIT_LEARN,)),
)


@lru_cache(maxsize=1)
def _samples(dtype: str, n: int) -> tuple[Any, Any, Any]:
    """X, a noisy linear y, and the covariance of both together."""
    x = uniform(dtype, n, _FEATURES)
    slopes = 2 * uniform("float64", _FEATURES, seed=1)
    y = (wide_product(x, slopes) + 4 * np.random.default_rng(2).random(n)).astype(dtype)

    def gram(part: slice) -> Any:
        rows = np.column_stack([x[part], y[part], np.ones(len(y[part]))])
        return rows.T @ rows

    moments: Any = sum(in_parts(n, gram, _FEATURES // 4)) / n
    return x, y, moments[:-1, :-1] - np.outer(moments[-1, :-1], moments[-1, :-1])


def _problem(
    fit: Use, arguments: tuple[Any, ...], error: Callable[[Any], float], from_host: bool
) -> Problem:
    def bound(make: Any) -> Any:
        return fit(make, *arguments)

    use, placed = (bound, ()) if from_host else (fit, arguments)
    return Problem(placed, ours(use), error, _TOLERANCE, {"scikit-learn": use}, races_host=True)


def _regression(
    name: str, l1: float, l2: float, n: int, dtype: str, from_host: bool, **parameters: Any
) -> Problem:
    """With those penalties on half the mean squared error."""
    x, y, covariance = _samples(dtype, n)

    def fit(make: Any, x: Any, y: Any) -> Any:
        return make(name, **parameters).fit(x, y).coef_

    def error(w: Any) -> float:
        pulls = covariance[:-1, -1] - covariance[:-1, :-1] @ w - l2 * w
        excess = np.where(w == 0, np.maximum(abs(pulls) - l1, 0), pulls - l1 * np.sign(w))
        return float(abs(excess).max() / (abs(covariance[:-1, -1]).max() or 1))

    return _problem(fit, (x, y), error, from_host)


@operation(*_CASES)
def linear_regression(n: int, dtype: str, from_host: bool = False) -> Problem:
    """LinearRegression.fit to n samples"""
    return _regression("LinearRegression", 0, 0, n, dtype, from_host)


@operation(*_CASES)
def ridge(n: int, dtype: str, from_host: bool = False) -> Problem:
    """Ridge.fit to n samples"""
    return _regression("Ridge", 0, 1 / n, n, dtype, from_host)


@operation(*_CASES)
def lasso(n: int, dtype: str, from_host: bool = False) -> Problem:
    """Lasso.fit to n samples"""
    return _regression("Lasso", _ALPHA, 0, n, dtype, from_host, alpha=_ALPHA)


@operation(*_CASES)
def elastic_net(n: int, dtype: str, from_host: bool = False) -> Problem:
    """ElasticNet.fit to n samples"""
    return _regression("ElasticNet", _ALPHA / 2, _ALPHA / 2, n, dtype, from_host, alpha=_ALPHA)


@operation(*_CASES)
def logistic_regression(n: int, dtype: str, from_host: bool = False) -> Problem:
    """LogisticRegression.fit to n samples of two classes"""
    x, y, _ = _samples(dtype, n)
    labels = (y > np.median(y)).astype(np.int32)

    def fit(make: Any, x: Any, labels: Any) -> Any:
        model = make("LogisticRegression").fit(x, labels)
        return model.coef_[0], model.intercept_

    def error(found: tuple[Any, Any]) -> float:
        """The steepest slope of the mean loss."""
        slopes = scipy.special.expit(wide_product(x, found[0]) + found[1]) - labels
        gradient = np.append(wide_product(x.T, slopes) + found[0], slopes.sum())
        return float(abs(gradient).max() / n)

    return _problem(fit, (x, labels), error, from_host)


@operation(*_CASES)
def pca(n: int, dtype: str, from_host: bool = False) -> Problem:
    """PCA.fit of 16 components to n samples"""
    x, _, covariance = _samples(dtype, n)
    covariance = covariance[:-1, :-1] * n / max(n - 1, 1)
    k = min(_COMPONENTS, n)
    variances = np.linalg.eigvalsh(covariance)[::-1][:k]

    def fit(make: Any, x: Any) -> Any:
        # scikit-learn's default, except on so few samples that it would only approximate.
        model = make("PCA", n_components=k, svd_solver="covariance_eigh").fit(x)
        return model.components_, model.explained_variance_

    def error(found: tuple[Any, Any]) -> float:
        axes, explained = found
        are_axes = close_to(axes * variances[:, None], variances[0])(axes @ covariance)
        return are_axes + close_to(variances)(explained) + close_to(np.eye(k), 1)(axes @ axes.T)

    return _problem(fit, (x,), error, from_host)
