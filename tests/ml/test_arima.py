"""ARIMA, against statsmodels and against the Gaussian density written out in full."""

import pickle
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.signal
import scipy.stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from statsmodels import datasets
from statsmodels.tsa.arima.model import ARIMA

import navatala_gpu as ng
from navatala_gpu import ml
from support import skip_on_software

from .support import assert_near

NONE = (0, 0, 0, 0)


@cache
def recorded(name):
    data = getattr(datasets, name.split("-")[0]).load_pandas().data
    if name == "co2":
        # By the month, from 1959. Three months are missing.
        return data["co2"].resample("MS").mean()["1959":"1972"].to_numpy()
    if name == "elnino":
        return data.to_numpy()[:15, 1:].ravel()
    column = {"sunspots": "SUNACTIVITY", "nile": "volume"}.get(name) or name.split("-")[1]
    return data[column].to_numpy()


def simulated(random, length, count, ar=0.6, ma=0.3):
    return scipy.signal.lfilter([1, ma], [1, -ar], random.normal(size=(length, count)), axis=0)


def suited(y, device):
    return y if device._handle.has_f64 else y.astype("float32")


@cache
def statsmodels_fit(name, order, seasonal):
    with warnings.catch_warnings(record=True):
        return ARIMA(recorded(name), order=order, seasonal_order=seasonal).fit(cov_type="none")


@pytest.mark.parametrize(
    ("name", "order", "seasonal"),
    [
        ("nile", (1, 1, 1), NONE),
        ("nile", (1, 0, 1), NONE),
        ("nile", (0, 0, 0), NONE),
        ("sunspots", (2, 0, 0), NONE),
        ("sunspots", (2, 0, 2), NONE),
        ("sunspots", (9, 0, 0), NONE),
        ("macrodata-cpi", (1, 2, 1), NONE),
        ("macrodata-unemp", (2, 1, 0), NONE),
        ("macrodata-infl", (1, 0, 1), (1, 0, 0, 4)),
        ("elnino", (2, 0, 0), (0, 1, 1, 12)),
        ("co2", (0, 1, 1), (0, 1, 1, 12)),
    ],
    ids=str,
)
def test_fits_to_bundled_data_are_statsmodels(device, name, order, seasonal):
    if name != "nile":
        skip_on_software(device)
    theirs = statsmodels_fit(name, order, seasonal)
    ours = ml.ARIMA(order, seasonal, backend=device).fit(suited(recorded(name), device))
    assert (ours.status_, ours.param_names_) == ("converged", theirs.param_names)
    assert ours.llf_ > theirs.llf - 0.1
    assert ours.aic_ - theirs.aic == pytest.approx(2 * (theirs.llf - ours.llf_), abs=1e-6)
    assert ours.bic_ - theirs.bic == pytest.approx(2 * (theirs.llf - ours.llf_), abs=0.1)
    expected = theirs.get_forecast(14)
    found = np.column_stack([ours.forecast(14), *ours.forecast_interval(14, alpha=0.1)])
    misses = found - np.column_stack([expected.predicted_mean, expected.conf_int(alpha=0.1)])
    assert abs(misses / expected.se_mean[:, None]).max() < 0.05


def covariance_of(ar, ma, variance, length):
    responses = scipy.signal.lfilter(ma, ar, np.eye(1, 5000)[0])
    lagged = [responses[: len(responses) - lag] @ responses[lag:] for lag in range(length)]
    return variance * scipy.linalg.toeplitz(lagged)


@pytest.mark.parametrize("gaps", [(), (0, 7, 8, 30, 41)], ids=["complete", "gaps"])
@pytest.mark.parametrize("period", [2, 9])
def test_the_likelihood_and_forecasts_are_those_of_the_gaussian(device, random, gaps, period):
    y = np.append(simulated(random, 42, 1)[:, 0] + 5, [np.nan] * 3)
    y[list(gaps)] = np.nan
    given = suited(y[:-3], device)
    # Any parameters will do, so a software device need not go far.
    with pytest.warns(ConvergenceWarning, match="'not converged' for 1 of 1 series"):
        model = ml.ARIMA((1, 0, 1), (1, 0, 0, period), max_iter=2, backend=device).fit(given)
    assert (model.status_, model.n_iter_) == ("not converged", 2)
    mean, ar, ma, seasonal, variance = model.params_
    lags = np.convolve([1, -ar], [1, *[0] * (period - 1), -seasonal])
    whole, seen = covariance_of(lags, [1, ma], variance, len(y)), ~np.isnan(y)
    density = scipy.stats.multivariate_normal(cov=whole[seen][:, seen])
    near = 1e-9 if given.dtype == "float64" else 1e-4
    assert model.llf_ == pytest.approx(density.logpdf(y[seen] - mean), rel=near)
    weights = np.linalg.solve(density.cov, whole[seen, -3:]).T
    assert_near(model.forecast(3), mean + weights @ (y[seen] - mean), near)
    errors = np.sqrt(np.diag(whole[-3:, -3:] - weights @ whole[seen, -3:]))
    assert_near(np.diff(model.forecast_interval(3), axis=0)[0], 2 * 1.959963984540 * errors, near)


def test_a_random_walk_with_gaps_has_the_likelihood_of_its_strides(device, random):
    y = random.normal(size=40).cumsum()
    y[[0, 2, 3, 20, 39]] = np.nan
    model = ml.ARIMA((0, 1, 0), backend=device).fit(suited(y, device))
    times = np.flatnonzero(~np.isnan(y))
    strides, waits = np.diff(y[times]), np.diff(times)
    variance = np.mean(strides**2 / waits)
    assert_near(model.params_, [variance], 1e-5)
    assert_near(
        model.llf_, scipy.stats.norm.logpdf(strides, 0, np.sqrt(variance * waits)).sum(), 1e-5
    )
    assert_near(model.forecast(2), [y[38]] * 2, 1e-5)


@pytest.mark.parametrize("stride", [2, 3])
def test_a_masked_series_with_no_two_observations_in_a_row(device, random, stride):
    y = np.ma.array(simulated(random, 90, 1, 0.9, 0)[:, 0], mask=np.arange(90) % stride > 0)
    ours = ml.ARIMA((1, 0, 0), backend=device).fit(suited(y, device))
    # What is seen is an autoregression too.
    theirs = ARIMA(y.compressed(), order=(1, 0, 0)).fit()
    assert ours.llf_ == pytest.approx(theirs.llf, abs=0.01)
    assert ours.params_[1] ** stride == pytest.approx(theirs.params[1], abs=0.01)


def test_one_bad_series_is_flagged_and_spoils_no_other(device, random):
    Y = suited(simulated(random, 50, 7).cumsum(axis=0), device)
    Y[10, 6] = np.nan
    model = ml.ARIMA((1, 1, 0), backend=device)
    alone = clone(model).fit(Y[:, [0, 6]])
    Y[3, 1], Y[:, 2], Y[2:, 3], Y[:, 4], Y[:, 5] = np.inf, np.nan, np.nan, 7, Y[:, 0] * 1e30
    with pytest.warns(UserWarning, match="status_ is") as caught:
        model.fit(Y)
    short = "too few observations"
    flags = ["converged", "infinite values", short, short, "constant", "converged", "converged"]
    assert model.status_.tolist() == flags
    assert f"{short!r} for 2 of 7 series: 2, 3" in str(caught[1].message)
    forecasts = model.forecast(2)
    np.testing.assert_array_equal(model.params_[[0, 6]], alone.params_)
    np.testing.assert_array_equal(forecasts[:, [0, 6]], alone.forecast(2))
    assert np.isnan(forecasts[:, 1:4]).all()
    assert np.isnan(model.aic_[1:5]).all()
    assert_near(forecasts[:, 4:6] / [1, 1e30], np.column_stack([[7, 7], forecasts[:, 0]]), 1e-3)


def test_many_series_in_batches_recover_their_coefficients(device, random, monkeypatch):
    skip_on_software(device)
    Y = suited(simulated(random, 201, 301).cumsum(axis=0), device)
    model = ml.ARIMA((1, 1, 1), backend=device).fit(Y)
    assert set(model.status_) == {"converged"}
    np.testing.assert_allclose(model.params_.mean(axis=0), [0.6, 0.3, 1], atol=0.025)
    for name in ("_HOST_ELEMENTS", "_DEVICE_ELEMENTS"):
        monkeypatch.setattr(f"navatala_gpu.ml._arima.filters.{name}", 30_000)
    np.testing.assert_array_equal(clone(model).fit(Y).forecast(4), model.forecast(4))


@pytest.mark.filterwarnings("ignore:status_ is 'not converged'")
@pytest.mark.parametrize(
    ("order", "seasonal"), [((2, 0, 1), NONE), ((1, 0, 0), (0, 1, 1, 7))], ids=["short", "long"]
)
def test_filtering_in_pieces_changes_no_bit(device, random, monkeypatch, order, seasonal):
    Y = suited(simulated(random, 37, 3), device)
    Y[:9, 1] = Y[-9:, 1] = Y[[2, 11, 12], 2] = np.nan

    def fitted():
        model = ml.ARIMA(order, seasonal, max_iter=1, backend=device).fit(Y)
        return np.concatenate([model.params_.T, [model.llf_], *model.forecast_interval(5)])

    whole = fitted()
    assert np.isfinite(whole).all()
    monkeypatch.setattr("navatala_gpu.ml._arima.filters._TRIAL_UPDATES", 70)
    np.testing.assert_array_equal(fitted(), whole)


def test_an_explosive_series_gets_a_stationary_invertible_model(device, random):
    skip_on_software(device)
    y = 1.05 ** np.arange(120) + random.normal(size=120)
    with warnings.catch_warnings(record=True):
        _, *ar, ma, _ = ml.ARIMA((2, 0, 1), backend=device).fit(suited(y, device)).params_
    assert abs(np.roots([1, *np.negative(ar)])).max() < 1
    assert abs(ma) < 1


def test_every_kind_of_array_gives_the_same_and_a_pickle_keeps_it(device, random):
    Y = simulated(random, 30, 2).astype("float32")
    model = ml.ARIMA((1, 0, 0), backend=device)
    expected = clone(model).fit(Y).forecast(2)
    for given in (Y.tolist(), pd.DataFrame(Y), ng.asarray(Y, device)):
        np.testing.assert_array_equal(model.fit(given).forecast(2), expected)
    np.testing.assert_array_equal(model.fit(pd.Series(Y[:, 1])).forecast(2), expected[:, 1])
    model.fit(Y).set_params(order=(0, 2, 3))
    Y[:] = 0
    state = model.__getstate__()["attributes"]
    assert {key for key in state if key.startswith("_")} == {"_series", "_orders"}
    loaded = pickle.loads(pickle.dumps(model)).set_params(backend="cpu")
    assert_near(loaded.forecast(2), expected, 1e-5)


@pytest.mark.parametrize(
    ("parameters", "y", "words"),
    [
        ({"order": (1, 1)}, [1] * 9, r"\(p, d, q\)"),
        ({"order": (1, -1, 0)}, [1] * 9, "not negative"),
        ({"seasonal_order": (1, 0, 0, 1)}, [1] * 9, "must be at least 2"),
        ({"order": (2, 1, 2)}, [1, 4, 2, 3], "too few observations"),
        ({"seasonal_order": (0, 1, 0, 2)}, [1, np.nan, 4, np.nan] * 3, "never observed"),
        ({}, [1, np.inf, 2, 3], "infinite values"),
        ({}, [], r"0 sample\(s\)"),
        ({}, np.ones((4, 2, 2)), "dim 3"),
    ],
)
def test_what_cannot_be_fitted_is_refused(parameters, y, words):
    with pytest.raises(ValueError, match=words):
        ml.ARIMA(**parameters, backend="cpu").fit(y)


def test_a_forecast_needs_a_fit_and_sensible_arguments():
    model = ml.ARIMA(backend="cpu")
    with pytest.raises(NotFittedError):
        model.forecast()
    with pytest.raises(ValueError, match="steps=0"):
        model.fit([1, 3, 2]).forecast(0)
    with pytest.raises(ValueError, match="alpha=1"):
        model.forecast_interval(alpha=1)
