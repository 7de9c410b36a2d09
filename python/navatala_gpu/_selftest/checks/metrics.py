"""The regression metrics, by their definitions."""

import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..comparisons import Array, summing
from ..entry import Comparisons, check
from ..trial import Trial

_COUNT = 10_007
_MEAN = summing(_COUNT)
# One less a ratio of two sums, which is below one.
_SHARE = summing(_COUNT, amplified=2)


def _measured(trial: Trial, name: str, truth: Array, guess: Array, *means: float) -> Any:
    # Only when it is needed, since it imports scikit-learn if that is there.
    metric = getattr(importlib.import_module("navatala_gpu.ml"), name)
    return metric(*map(trial.put, (truth, guess, *means)), trial.poisoned(), _COUNT)


def _pair(trial: Trial) -> tuple[Array, Array]:
    truth = trial.reals(_COUNT)
    return truth, trial.rounded(truth + trial.reals(_COUNT) / 2 + 0.2)


def _mean(values: Array) -> float:
    return math.fsum(values) / len(values)


_ERRORS: dict[str, Callable[[Array, Array], float]] = {
    "mean_squared_error": lambda _, miss: _mean(miss**2),
    "root_mean_squared_error": lambda _, miss: math.sqrt(_mean(miss**2)),
    "mean_absolute_error": lambda _, miss: _mean(np.abs(miss)),
    "mean_absolute_percentage_error": lambda truth, miss: 100 * _mean(np.abs(miss / truth)),
}


def mean_error(trial: Trial, name: str) -> Comparisons:
    truth, guess = _pair(trial)
    expected = _ERRORS[name](truth, truth - guess)
    yield trial.close("the mean", _measured(trial, name, truth, guess), expected)


for _name in _ERRORS:
    check(f"ml.{_name}", _MEAN, name=_name)(mean_error)


@check("ml.r2_score", _SHARE)
def r2_score(trial: Trial) -> Comparisons:
    truth, guess = _pair(trial)
    found = _measured(trial, "r2_score", truth, guess, truth.mean())
    yield trial.close("the score", found, 1 - _mean((truth - guess) ** 2) / truth.var(), 1)


@check("ml.explained_variance_score", _SHARE)
def explained_variance_score(trial: Trial) -> Comparisons:
    truth, guess = _pair(trial)
    means = (truth - guess).mean(), truth.mean()
    found = _measured(trial, "explained_variance_score", truth, guess, *means)
    yield trial.close("the score", found, 1 - (truth - guess).var() / truth.var(), 1)
