"""The host's factorisations.

A small eigenproblem gets one thread. After it OpenBLAS's threads would spin for a tenth of a
second, on the cores that the next upload or CPU kernel needs. A large matrix goes to NumPy, whose
routines release the GIL as SciPy's do not, so that Ctrl-C need not wait for them.
"""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import Any

import numpy as np
import scipy.linalg
import scipy.optimize
from threadpoolctl import ThreadpoolController

from ..._interruptible import interruptibly
from .._arrays import Host

# Orders at which OpenBLAS wakes its threads, and gains little by them.
_SMALL = range(33, 257)
# The limit is the whole process's, so two that overlapped would restore each other's.
_LIMITING = threading.Lock()
_libraries = cache(ThreadpoolController)
# A factorisation of this order takes up to a fifth of a second.
_LARGE = 600
_PIVOTING_ROUNDS = 30


def _is_large(matrix: Host) -> bool:
    return bool(matrix.size * min(matrix.shape) >= _LARGE**3)


def _aside(routine: Callable[..., Any], matrix: Host, *others: Any, **options: Any) -> Any:
    return interruptibly(lambda: routine(np.asarray_chkfinite(matrix), *others, **options))


def svd(matrix: Host, *, compute_uv: bool = True) -> Any:
    if _is_large(matrix):
        return _aside(np.linalg.svd, matrix, compute_uv=compute_uv)
    return scipy.linalg.svd(matrix, compute_uv=compute_uv)


def lstsq(matrix: Host, right: Host, cut: float) -> Any:
    if _is_large(matrix):
        return _aside(np.linalg.lstsq, matrix, right, cut)
    return scipy.linalg.lstsq(matrix, right, cut)


def nnls(matrix: Host, right: Host) -> Any:
    """The x >= 0 that is nearest to solving it.

    SciPy's routine holds the GIL, so a large problem first tries block principal pivoting: each
    round solves for the free unknowns, and swaps all that break the conditions for an optimum.
    That can cycle, though seldom if the columns are independent.
    """
    rounding = len(matrix) * np.finfo(np.float64).eps
    noise = rounding * np.linalg.norm(matrix, axis=0) * np.linalg.norm(right)
    is_free = right @ matrix > noise
    for _ in range(_PIVOTING_ROUNDS * _is_large(matrix)):
        x = np.zeros(matrix.shape[1])
        if is_free.any():
            x[is_free] = lstsq(matrix[:, is_free], right, rounding)[0]
        gains = (right - matrix @ x) @ matrix
        swaps = np.where(is_free, x < 0, gains > noise)
        if not swaps.any():
            if (abs(gains) <= noise)[is_free].all():
                return x
            break
        is_free ^= swaps
    return scipy.optimize.nnls(matrix, right, maxiter=30 * len(matrix))[0]


def qr(matrix: Host, mode: str = "economic") -> Any:
    """SciPy's does release the GIL."""
    if _is_large(matrix):
        return _aside(scipy.linalg.qr, matrix, mode=mode)
    return scipy.linalg.qr(matrix, mode=mode)


def qr_multiply(matrix: Host, left: Host) -> Any:
    if _is_large(matrix):
        return _aside(scipy.linalg.qr_multiply, matrix, left)
    return scipy.linalg.qr_multiply(matrix, left)


def cholesky(matrix: Host) -> tuple[Host, bool]:
    """The upper factor, and whether it failed. It takes a fiftieth of the time of the others."""
    if len(matrix) < 4 * _LARGE:
        upper, failure = scipy.linalg.lapack.dpotrf(matrix)
        return upper, bool(failure)
    try:
        return interruptibly(lambda: np.linalg.cholesky(matrix.T.astype(np.float64)).T), False
    except np.linalg.LinAlgError:
        return np.triu(matrix), True


def eigh(matrix: Host) -> tuple[Host, Host]:
    """Of a symmetric matrix: its values, rising, and their vectors as columns."""
    if _is_large(matrix):
        values, vectors = _aside(np.linalg.eigh, matrix)
        return values, vectors
    with ExitStack() as held:
        if len(matrix) in _SMALL:
            held.enter_context(_LIMITING)
            held.enter_context(_libraries().limit(limits=1, user_api="blas"))
        values, vectors = scipy.linalg.eigh(matrix, driver="evd")
    return values, vectors
