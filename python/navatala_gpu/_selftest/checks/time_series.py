"""ARIMA, against the normal distribution of a whole series, which needs no filter."""

import numpy as np
import scipy.linalg
import scipy.optimize

from ..comparisons import Array, Tolerance, summing
from ..entry import Comparisons, check_routes
from ..trial import Trial

_LENGTH, _SERIES, _AHEAD = 61, 5, 3
# The mean, the AR and MA coefficients, and the variance.
_TRUTH = np.array([2.0, 0.5, 0.3, 1.0])


def _covariance(params: Array) -> Array:
    """Of an ARMA(1, 1) series, and of the steps after it."""
    _, ar, ma, variance = params
    first = (1 + ar * ma) * (ar + ma) * ar ** np.arange(_LENGTH + _AHEAD - 1)
    lags = np.r_[1 + 2 * ar * ma + ma * ma, first] * variance / (1 - ar * ar)
    return np.asarray(scipy.linalg.toeplitz(lags))


def _loss(params: Array, y: Array) -> float:
    """The negative log-likelihood."""
    seen = np.flatnonzero(~np.isnan(y))
    factor = np.linalg.cholesky(_covariance(params)[np.ix_(seen, seen)])
    white = scipy.linalg.solve_triangular(factor, y[seen] - params[0], lower=True)
    return float(
        np.log(factor.diagonal()).sum() + (white @ white + len(seen) * np.log(2 * np.pi)) / 2
    )


def _forecast(params: Array, y: Array) -> Array:
    seen, covariance = np.flatnonzero(~np.isnan(y)), _covariance(params)
    weights = np.linalg.solve(covariance[np.ix_(seen, seen)], y[seen] - params[0])
    return np.asarray(params[0] + covariance[_LENGTH:, seen] @ weights)


# The filter forgets a rounding within a few steps. The search stops at a gradient of 1e-6.
@check_routes("ml.ARIMA", Tolerance(summing(_LENGTH, 8).epsilons, 1e-6), ["complete", "gaps"])
def arima(trial: Trial, route: str) -> Comparisons:
    model = trial.estimator("ARIMA", order=(1, 0, 1))
    factor = np.linalg.cholesky(_covariance(_TRUTH)[:_LENGTH, :_LENGTH])
    y = trial.rounded(_TRUTH[0] + trial.normal(_SERIES, _LENGTH) @ factor.T)
    if route == "gaps":
        y[:, [7, 8, 40]] = np.nan
    model.fit(trial.typed(y.T))
    fits = list(zip(model.params_, y, strict=True))
    yield trial.close("the likelihoods", model.llf_, [-_loss(*fit) for fit in fits])
    yield trial.close("the forecasts", model.forecast(_AHEAD).T, [_forecast(*fit) for fit in fits])
    bounds = (None, None), (-0.999, 0.999), (-1, 1), (0.01, None)
    peaks = [-scipy.optimize.minimize(_loss, *fit[:1], fit[1:], bounds=bounds).fun for fit in fits]
    yield trial.close("the peaks that SciPy climbs to from there", model.llf_, peaks)
