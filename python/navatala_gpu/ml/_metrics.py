"""Regression metrics. They need no scikit-learn."""

from typing import Any

from .._native import core
from ..runtime import Queue


def mean_squared_error(
    y_true: object,
    y_pred: object,
    result: object = None,
    count: int | None = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The mean of ``(y_true - y_pred) ** 2``, as an array of shape ``()``.

    Both are vectors of `count` float32 or float64 numbers, and at least one. Arrays, `backend`,
    `queue` and `sync` are as in `linalg`, and so is a `result` that is left out.
    """
    return core.mean_error("squared", y_true, y_pred, result, count, (backend, queue, sync))


def root_mean_squared_error(
    y_true: object,
    y_pred: object,
    result: object = None,
    count: int | None = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The root of mean_squared_error. No square overflows or underflows on the way."""
    return core.mean_error("root_squared", y_true, y_pred, result, count, (backend, queue, sync))


def mean_absolute_error(
    y_true: object,
    y_pred: object,
    result: object = None,
    count: int | None = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The mean of ``abs(y_true - y_pred)``. The arguments are as in mean_squared_error."""
    return core.mean_error("absolute", y_true, y_pred, result, count, (backend, queue, sync))


def mean_absolute_percentage_error(
    y_true: object,
    y_pred: object,
    result: object = None,
    count: int | None = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The mean of ``100 * abs((y_true - y_pred) / y_true)``.

    Unlike scikit-learn's it is in percent, and a target of 0 gives infinity or NaN.
    """
    return core.mean_error("percentage", y_true, y_pred, result, count, (backend, queue, sync))


def r2_score(
    y_true: object,
    y_pred: object,
    y_mean: object,
    result: object = None,
    count: int | None = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """``1 - sum((y_true - y_pred) ** 2) / sum((y_true - y_mean) ** 2)``.

    `y_mean` is an array of shape ``()``. Constant targets give minus infinity or NaN.
    """
    return core.explained_share(y_true, y_pred, (y_mean,), result, count, (backend, queue, sync))


def explained_variance_score(
    y_true: object,
    y_pred: object,
    mean_residuals: object,
    mean_true: object,
    result: object = None,
    count: int | None = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """r2_score, with the residuals ``y_true - y_pred`` taken about their mean.

    Both means are arrays of shape ``()``.
    """
    means = mean_residuals, mean_true
    return core.explained_share(y_true, y_pred, means, result, count, (backend, queue, sync))
