"""The ARIMA estimator."""

from __future__ import annotations

import math
import warnings
from dataclasses import astuple, fields
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import scipy.special
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ...errors import InvalidArgumentError, InvalidShapeError
from ...runtime import Device, Tensor
from ...sparse._placement import choose_device, dtype_of
from .._arrays import Host, download, packed, placed, upload, widest_real
from .._base import Estimator
from .._inputs import checked_reals, on_host
from .._rules import NONE, POSITIVE, VERBOSE, Rule, real, whole
from .._saved import REAL, Saved
from .filters import Filter, Orders, Series
from .search import find_peaks, trials_for

_CONVERGED, _UNFINISHED, _CONSTANT = "converged", "not converged", "constant"
_INFINITE, _SHORT, _GAPS = "infinite values", "too few observations", "too many gaps"
_NAMED_IN_WARNING = 5
_ORDER = Rule("an order", lambda n: isinstance(n, Integral) and 0 <= int(n) < 2**15)


def _orders_rule(count: int, words: str) -> Rule:
    def accepts(value: Any) -> bool:
        is_listed = isinstance(value, tuple | list | np.ndarray) and len(value) == count
        return is_listed and all(map(_ORDER.accepts, value))

    return Rule(f"{words}, which are integers and not negative", accepts)


class ARIMA(Estimator):
    """A seasonal ARIMA model of each series, by exact maximum likelihood.

    It has a mean if there is no differencing. `tol` bounds the gradient for each observation.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "order": _orders_rule(3, "(p, d, q)"),
        "seasonal_order": NONE | _orders_rule(4, "(P, D, Q, period)"),
        "max_iter": whole(0),
        "tol": POSITIVE,
        "verbose": VERBOSE,
    }

    def __init__(
        self,
        order: tuple[int, int, int] = (0, 0, 0),
        seasonal_order: tuple[int, int, int, int] | None = None,
        *,
        max_iter: int = 200,
        tol: float = 1e-6,
        verbose: bool = False,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def _checked_orders(self) -> Orders:
        self._check_parameters()
        seasonal = (0, 0, 0, 0) if self.seasonal_order is None else self.seasonal_order
        if any(seasonal[:3]) and seasonal[3] < 2:
            raise InvalidArgumentError(
                f"the period of seasonal_order={self.seasonal_order} must be at least 2"
            )
        return Orders(*map(int, (*self.order, *seasonal)))

    def _placed(self, y: Any) -> Tensor:
        """In float64 if the device has it, whatever the data's type."""
        x = placed(y, choose_device(self.backend, dtype_of(y), [y]))
        return packed(x, widest_real(x))

    def fit(self, Y: Any, y: None = None) -> ARIMA:
        """Y is one series, or has a column for each. NaN marks a missing value."""
        orders = self._checked_orders()
        if y is not None:
            raise InvalidArgumentError("ARIMA takes its series as the first argument, and no y")
        is_masked = isinstance(Y, np.ma.MaskedArray)
        data = checked_reals(
            np.where(np.ma.getmaskarray(Y), np.nan, Y.data) if is_masked else Y, "Y"
        )
        is_single = len(data.shape) == 1
        # The forecasts filter it again, so the model keeps a copy.
        kept = np.array(on_host(data), order="C").reshape(data.shape[0], -1)
        if kept.size >= 2**31:
            raise InvalidShapeError(f"Y has {kept.size} values, which is more than an array holds")
        found = self._estimated(Series(self._placed(data), orders))
        _report(found["status_"], is_single)
        fitted = {name: value[0] if is_single else value for name, value in found.items()}
        self._fitted_to(kept, **fitted, param_names_=_names_of(orders))
        self._series, self._orders = kept, astuple(orders)
        return self

    def _estimated(self, series: Series) -> dict[str, Host]:
        orders, count = series.orders, len(series.observed)
        has_mean, terms = orders.lags == 0, series.observed - orders.lags
        width = has_mean + sum(orders.blocks) + 1
        status = np.where(series.observed < 0, _INFINITE, _SHORT).astype(object)
        params, losses = np.full((count, width), np.nan), np.full(count, np.nan)
        iterations, done = np.zeros(count, np.int32), 0
        with self._progress(count) as show:
            for has_gaps in (False, True):
                usable = np.flatnonzero((terms >= width) & (series.has_gaps == has_gaps))
                for chosen in series.batches(usable, trials_for(orders, has_gaps), has_gaps):
                    peaks = find_peaks(series, chosen, has_gaps, self.max_iter, self.tol)
                    is_constant, has_fit = peaks.variances == 0, peaks.variances >= 0
                    status[chosen] = np.select(
                        [is_constant, peaks.is_converged, has_fit],
                        [_CONSTANT, _CONVERGED, _UNFINISHED],
                        _GAPS,
                    )
                    scales = series.scales[chosen]
                    means = [series.origins[chosen] + peaks.means * scales] * has_mean
                    with np.errstate(over="ignore"):
                        variances = peaks.variances * scales * scales
                    listed = np.column_stack([*means, peaks.coefficients, variances])
                    params[chosen[has_fit]] = listed[has_fit]
                    losses[chosen] = np.where(is_constant, np.nan, peaks.losses + np.log(scales))
                    iterations[chosen], done = peaks.iterations, done + len(chosen)
                    show(done, f"{done} of {count} series")
        llf = -terms * (losses + (1 + math.log(2 * math.pi)) / 2)
        return {
            "params_": params,
            "llf_": llf,
            "aic_": 2 * width - 2 * llf,
            "bic_": width * np.log(np.maximum(terms, 1)) - 2 * llf,
            "n_iter_": iterations,
            "status_": status,
        }

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.record("_orders", {field.name: _ORDER for field in fields(Orders)})
        orders = Orders(*map(int, saved["_orders"]))
        is_seasonal = orders.seasonal_ar or orders.seasonal_differences or orders.seasonal_ma
        saved.require("_orders", orders.period > 1 or not is_seasonal, "have a period")
        length, count = saved.array("_series", REAL, "times", "features").shape
        series = ("features",) * (count > 1 or saved.rank("params_") > 1)
        width = (orders.lags == 0) + sum(orders.blocks) + 1
        is_unfitted = np.isnan(saved.array("params_", REAL, *series, width)).all()
        saved.require("_orders", orders.lags < length or is_unfitted, "suit the series")

    def _predicted(self, steps: int) -> tuple[Host, Host]:
        """The forecasts and their standard errors."""
        check_is_fitted(self)
        self._check_parameters()
        whole(1).check(self, "steps", steps)
        orders, params = Orders(*self._orders), np.atleast_2d(self.params_)
        series = Series(self._placed(self._series), orders)
        means, errors = np.full((2, steps, len(params)), np.nan)
        usable = np.flatnonzero(~np.isnan(params[:, -1]))
        for chosen in series.batches(usable, 1 + 2 * steps // orders.elements(True), True):
            coefficients = upload(series.levels, params[chosen, int(orders.lags == 0) : -1])
            kalman = Filter(series, chosen, 1, True)
            levels, growths = download(kalman.run(coefficients, steps)).T
            scales, shocks = series.scales[chosen], download(kalman.results)[:, 2]
            means[:, chosen] = series.origins[chosen] + levels * scales
            errors[:, chosen] = np.sqrt(np.maximum(growths * shocks, 0)) * scales
        return (means[:, 0], errors[:, 0]) if self.params_.ndim == 1 else (means, errors)

    def forecast(self, steps: int = 1) -> Host:
        """The next values of each series, with a row for each step."""
        return self._predicted(steps)[0]

    def forecast_interval(self, steps: int = 1, alpha: float = 0.05) -> tuple[Host, Host]:
        """The lower and upper ends of intervals that hold the next values with chance 1 - alpha."""
        real(0, 1, "()").check(self, "alpha", alpha)
        means, errors = self._predicted(steps)
        reach = -scipy.special.ndtri(alpha / 2) * errors
        return means - reach, means + reach

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.one_d_array = True
        return tags


def _names_of(orders: Orders) -> list[str]:
    """As statsmodels names them."""
    kinds = zip(("ar", "ma", "ar.S", "ma.S"), orders.blocks, strict=True)
    lags = [
        f"{kind}.L{lag * (orders.period if 'S' in kind else 1)}"
        for kind, count in kinds
        for lag in range(1, count + 1)
    ]
    return ["const"] * (orders.lags == 0) + lags + ["sigma2"]


def _report(status: Host, is_single: bool) -> None:
    if is_single and status[0] in (_INFINITE, _SHORT, _GAPS):
        why = ", such as a season that is never observed" * (status[0] == _GAPS)
        raise InvalidArgumentError(f"the series has {status[0]} for this model{why}")
    for cause in (_INFINITE, _SHORT, _GAPS, _CONSTANT, _UNFINISHED):
        if len(flagged := np.flatnonzero(status == cause)):
            listed = ", ".join(map(str, flagged[:_NAMED_IN_WARNING]))
            more = " and others" * (len(flagged) > _NAMED_IN_WARNING)
            warnings.warn(
                f"status_ is {cause!r} for {len(flagged)} of {len(status)} series: {listed}{more}",
                ConvergenceWarning if cause == _UNFINISHED else UserWarning,
                stacklevel=3,
            )
