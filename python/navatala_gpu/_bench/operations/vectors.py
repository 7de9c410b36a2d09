"""BLAS level 1."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg

from ... import linalg
from ..checks import LONG_SUM, close_to, equal_to, sample, tolerance, wide_sum
from ..data import output, uniform
from ..entry import (
    NEAR_COPY,
    NEAR_CUDA,
    Case,
    Problem,
    Target,
    Written,
    cpu_speedup,
    operation,
)

_SINGLE = 1 << 28, 1 << 24, 70_001
_DOUBLE = 1 << 27, 1 << 24


def _blas(name: str, dtype: str) -> Callable[..., Any]:
    function: Callable[..., Any] = scipy.linalg.get_blas_funcs(name, dtype=dtype)
    return function


@operation(
    Case(1024, 16, 16, targets=[Target("speedup", 1.0)]),
    Case(*_SINGLE, targets=[cpu_speedup(1.0), NEAR_CUDA]),
    Case(*_DOUBLE, dtype="float64", targets=[cpu_speedup(1.0), NEAR_CUDA]),
)
def axpy(n: int, dtype: str) -> Problem:
    """y += alpha x, on n elements"""
    x, y, blas = uniform(dtype, n), uniform(dtype, n, seed=1), _blas("axpy", dtype)
    return Problem(
        (x, Written(y)),
        lambda x, y: linalg.axpy(x, y, 0.5),
        close_to(sample(y) + 0.5 * sample(x).astype(np.float64)),
        tolerance(dtype),
        {
            "SciPy": lambda _, x, y: blas(x, y, n, 0.5),
            "CuPy": lambda cupy, x, y: cupy.cublas.axpy(0.5, x, y) or y,
            "PyTorch": lambda _, x, y: y.add_(x, alpha=0.5),
        },
        bytes_moved=3 * x.nbytes,
        sampled=True,
    )


@operation(Case(*_SINGLE))
def scal(n: int, dtype: str) -> Problem:
    """x *= alpha, on n elements"""
    # Any other size of alpha would drive x to zero or to infinity as the call is repeated.
    x, alpha, blas = uniform(dtype, n), -1.0, _blas("scal", dtype)
    return Problem(
        (Written(x),),
        lambda x: linalg.scal(x, alpha),
        equal_to(alpha * sample(x)),
        peers={
            "SciPy": lambda _, x: blas(alpha, x),
            "CuPy": lambda cupy, x: cupy.cublas.scal(alpha, x) or x,
            "PyTorch": lambda _, x: x.mul_(alpha),
        },
        bytes_moved=2 * x.nbytes,
        sampled=True,
    )


@operation(
    Case(1024, 16),
    Case(*_SINGLE, targets=[NEAR_CUDA]),
    Case(*_DOUBLE, dtype="float64", targets=[NEAR_CUDA]),
)
def dot(n: int, dtype: str) -> Problem:
    """The inner product of n elements"""
    x, y, blas = uniform(dtype, n), uniform(dtype, n, seed=1), _blas("dot", dtype)
    return Problem(
        (x, y, output(dtype)),
        linalg.dot,
        close_to(wide_sum(n, lambda p: x[p].astype(np.float64) * y[p]), math.sqrt(n) / 12),
        tolerance(dtype, min(n, LONG_SUM)),
        {
            "SciPy": lambda _, x, y, out: blas(x, y),
            "CuPy": lambda cupy, x, y, out: cupy.cublas.dot(x, y, out),
            "PyTorch": lambda torch, x, y, out: torch.dot(x, y),
        },
        bytes_moved=2 * x.nbytes,
    )


@operation(Case(1024, 16), Case(*_SINGLE, targets=NEAR_COPY), Case(*_DOUBLE, dtype="float64"))
def nrm2(n: int, dtype: str) -> Problem:
    """The Euclidean length of n elements"""
    x, blas = uniform(dtype, n), _blas("nrm2", dtype)
    return Problem(
        (x, output(dtype)),
        linalg.nrm2,
        close_to(math.sqrt(wide_sum(n, lambda p: np.square(x[p], dtype=np.float64)))),
        tolerance(dtype),
        {
            "SciPy": lambda _, x, out: blas(x),
            "CuPy": lambda cupy, x, out: cupy.cublas.nrm2(x, out),
            "PyTorch": lambda torch, x, out: torch.linalg.vector_norm(x),
        },
        bytes_moved=x.nbytes,
    )


@operation(Case(*_SINGLE, targets=NEAR_COPY))
def asum(n: int, dtype: str) -> Problem:
    """The sum of the magnitudes of n elements"""
    x, blas = uniform(dtype, n), _blas("asum", dtype)
    return Problem(
        (x, output(dtype)),
        linalg.asum,
        close_to(wide_sum(n, lambda p: np.abs(x[p]))),
        tolerance(dtype),
        {
            "SciPy": lambda _, x, out: blas(x),
            "CuPy": lambda cupy, x, out: cupy.cublas.asum(x, out),
            "PyTorch": lambda torch, x, out: torch.linalg.vector_norm(x, 1),
        },
        bytes_moved=x.nbytes,
    )


@operation(Case(*_SINGLE))
def iamax(n: int, dtype: str) -> Problem:
    """Where the largest magnitude of n elements is"""
    x, place = uniform(dtype, n).copy(), 2 * n // 3
    x[place] = -1
    blas = scipy.linalg.blas.isamax if dtype == "float32" else scipy.linalg.blas.idamax
    return Problem(
        (x, output("int64")),
        linalg.iamax,
        equal_to(place),
        peers={
            "SciPy": lambda _, x, out: blas(x),
            "CuPy": lambda cupy, x, out: cupy.cublas.iamax(x) - 1,
            "PyTorch": lambda _, x, out: x.abs().argmax(),
        },
        bytes_moved=x.nbytes,
    )
