"""ARIMA models of many series."""

import warnings
from typing import Any

import numpy as np

from ..entry import Case, Problem, Target, cpu_speedup, operation
from ..estimators import WITHIN_HALF_AGAIN, ours

_LENGTH = 200
_LABEL = f"{{n}} x {_LENGTH}"
_ORDER = 1, 1, 1


def _likelihoods(changes: Any, ar: Any, ma: Any, variance: Any) -> Any:
    """The exact logarithm for each ARMA(1, 1) series, by the innovations algorithm."""
    growth, predicted, total = (1 + 2 * ar * ma + ma * ma) / (1 - ar * ar), 0, 0
    for change in changes:
        surprise = change - predicted
        total += np.log(2 * np.pi * variance * growth) + surprise**2 / (variance * growth)
        predicted = ar * change + ma * surprise / growth
        growth = 1 + ma * ma * (1 - 1 / growth)
    return -total / 2


@operation(
    Case(10_000, (), (), _LABEL, "float64", (Target("seconds", 1, card="H100"), WITHIN_HALF_AGAIN)),
    Case((), (1, 100), 5, _LABEL, "float64", (cpu_speedup(0.5, "statsmodels"),)),
)
def arima(n: int, dtype: str) -> Problem:
    """ARIMA(1, 1, 1).fit to n series on the host, each of 200 points"""
    random = np.random.default_rng(0)
    ar, ma = random.uniform(-0.8, 0.8, (2, n))
    shocks = random.standard_normal((2 * _LENGTH, n))
    changes = shocks.copy()
    for t in range(1, len(changes)):
        changes[t] += ar * changes[t - 1] + ma * shocks[t - 1]
    series = changes[_LENGTH:].cumsum(axis=0).astype(dtype)
    changes = np.diff(series.astype(np.float64), axis=0)
    at_the_truth = _likelihoods(changes, ar, ma, 1)

    def fit(make: Any) -> Any:
        model = make("ARIMA", order=_ORDER).fit(series)
        return model.llf_, model.params_

    def fit_each(make: Any) -> Any:
        with warnings.catch_warnings(record=True):
            fits = [make("ARIMA", endog=y, order=_ORDER).fit(cov_type="none") for y in series.T]
        return np.array([one.llf for one in fits]), np.array([one.params for one in fits])

    def error(found: tuple[Any, Any]) -> float:
        """In the likelihoods, and by how much they are on average below those of the truth."""
        claimed, actual = found[0], _likelihoods(changes, *found[1].T)
        return float(abs(claimed - actual).max() + np.maximum(at_the_truth - actual, 0).mean())

    return Problem((), ours(fit), error, 0.01, {"statsmodels": fit_each})
