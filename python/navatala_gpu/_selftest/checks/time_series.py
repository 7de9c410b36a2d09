"""ARIMA, against the normal distribution of a whole series, which needs no filter."""

import numpy as np
import scipy.linalg
import scipy.optimize

from ..comparisons import Array, Tolerance, summing
from ..entry import Comparisons, check
from ..trial import Trial

_LENGTH, _SERIES, _AHEAD = 101, 3, 3
# The filter forgets a rounding within a few steps. The search stops at a gradient of 1e-6.
_FITTED = Tolerance(summing(_LENGTH, amplified=8).epsilons, 1e-6)


def _covariance(params: Array) -> Array:
    """Of an ARMA(p, 1) series and the steps after it, from its spectrum. No root may be near 1."""
    _, *ar, ma, variance = params
    gains = np.fft.rfft([1, ma], 4096) / np.fft.rfft([1, *np.negative(ar)], 4096)
    lags = np.fft.irfft(variance * np.abs(gains) ** 2)
    return np.asarray(scipy.linalg.toeplitz(lags[: _LENGTH + _AHEAD]))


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


# A short state is held in registers, by another kernel.
@check("ml.ARIMA", _FITTED, "gaps", ar=[0.5], gaps=[7, 8, 40])
@check("ml.ARIMA", _FITTED, "long state", ar=[0.3, 0, 0, 0, -0.4], gaps=[])
@check("ml.ARIMA", _FITTED, "short state", ar=[0.5], gaps=[])
def arima(trial: Trial, ar: list[float], gaps: list[int]) -> Comparisons:
    model = trial.estimator("ARIMA", order=(len(ar), 0, 1))
    factor = np.linalg.cholesky(_covariance(np.r_[0, ar, 0.3, 1])[:_LENGTH, :_LENGTH])
    y = trial.rounded(2 + trial.normal(_SERIES, _LENGTH) @ factor.T)
    y[:, gaps] = np.nan
    model.fit(trial.typed(y.T))
    fits = list(zip(model.params_, y, strict=True))
    yield trial.close("the likelihoods", model.llf_, [-_loss(*fit) for fit in fits])
    yield trial.close("the forecasts", model.forecast(_AHEAD).T, [_forecast(*fit) for fit in fits])
    peaks = [-scipy.optimize.minimize(_loss, p, (y,), options={"gtol": 1e-4}).fun for p, y in fits]
    yield trial.close("the peaks that SciPy climbs to from there", model.llf_, peaks)
