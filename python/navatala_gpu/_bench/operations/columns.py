"""Columns that have nulls, and the regression metrics."""

import importlib
from typing import Any

import numpy as np

from ... import dataframe
from ..checks import LONG_SUM, close_to, equal_to, tolerance, wide_sum
from ..data import integers, output, uniform
from ..entry import Case, Problem, numpy_and_cupy, operation

_SIZES = 1 << 25, 1 << 22, 20_001


def _validity(n: int) -> tuple[Any, Any]:
    """Which rows are present, nine in ten: as a bool for each, and as a mask."""
    present = integers("int32", -(-n // 32) * 32, 0, 10, seed=1) > 0
    return present[:n], np.packbits(present, bitorder="little").view(np.uint32)


def _column(dtype: str, n: int) -> tuple[Any, Any]:
    return output(dtype, n), output("uint32", -(-n // 32))


@operation(Case(*_SIZES))
def column_sum(n: int, dtype: str) -> Problem:
    """The sum of n rows, a tenth of which are null"""
    x, (present, valid) = integers(dtype, n, -8, 9), _validity(n)
    return Problem(
        (x, valid, output(dtype), output("uint32", 1)),
        lambda x, valid, out, out_valid: dataframe.reduce_sum(x, valid, out, out_valid, n),
        equal_to(x.sum(where=present)),
        peers={"NumPy": lambda _, x, *rest: x.sum(where=present)},
        bytes_moved=x.nbytes + valid.nbytes,
    )


@operation(Case(*_SIZES))
def fill_null(n: int, dtype: str) -> Problem:
    """Replaces the nulls, a tenth of n rows"""
    x, (present, valid) = uniform(dtype, n), _validity(n)
    return Problem(
        (x, valid, *_column(dtype, n)),
        lambda x, valid, out, out_valid: dataframe.fill_null(x, valid, out, out_valid, 2, n),
        equal_to(np.where(present, x, 2)),
        peers={"NumPy": lambda _, x, *rest: np.where(present, x, 2)},
        bytes_moved=2 * (x.nbytes + valid.nbytes),
    )


@operation(Case(*_SIZES))
def column_gather(n: int, dtype: str) -> Problem:
    """Takes n rows and their validity from random places"""
    x, (present, valid), indices = uniform(dtype, n), _validity(n), integers("int32", n, 0, n)

    def by_numpy(_: Any, x: Any, valid: Any, indices: Any, *outputs: Any) -> Any:
        return np.where(present.take(indices), x.take(indices), 0)

    def ours(x: Any, valid: Any, indices: Any, out: Any, out_valid: Any) -> Any:
        return dataframe.gather(x, valid, indices, out, out_valid, n, n)

    return Problem(
        (x, valid, indices, *_column(dtype, n)),
        ours,
        equal_to(by_numpy(np, x, valid, indices)),
        peers={"NumPy": by_numpy},
        bytes_moved=2 * (x.nbytes + valid.nbytes) + indices.nbytes,
    )


@operation(Case(*_SIZES))
def mean_squared_error(n: int, dtype: str) -> Problem:
    """The mean squared error of n predictions"""
    # Only now, since it loads scikit-learn where that is installed.
    ml = importlib.import_module("navatala_gpu.ml")
    y, p = uniform(dtype, n), uniform(dtype, n, seed=1)
    return Problem(
        (y, p),
        ml.mean_squared_error,
        close_to(wide_sum(n, lambda part: np.square(y[part] - p[part])) / n),
        tolerance(dtype, min(n, LONG_SUM)),
        peers=numpy_and_cupy(lambda xp, y, p: xp.square(y - p).mean()),
        bytes_moved=y.nbytes + p.nbytes,
    )
