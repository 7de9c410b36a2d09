"""Dense linear algebra, against NumPy in float64."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg

from ... import linalg
from ..comparisons import EXACT, FEW_ROUNDINGS, HALVES, summing
from ..entry import Comparisons, check, check_routes
from ..trial import Trial, optional

_LENGTH = 10_007
_DEPTH = 1031
_ALPHA, _BETA = 0.75, -1.25
_IMPLS = ("portable", "vendor")


def _require(trial: Trial, impl: Any) -> None:
    with optional(f"there is no {impl} GEMM"):
        linalg.gemm(trial.put(np.ones((8, 8))), trial.put(np.ones((8, 8))), impl=impl)


@check("linalg.axpy_dispatch", FEW_ROUNDINGS, function=linalg.axpy_dispatch)
@check("linalg.axpy", FEW_ROUNDINGS, function=linalg.axpy)
def axpy(trial: Trial, function: Callable[..., Any]) -> Comparisons:
    x, y = trial.reals(2, _LENGTH)
    expected, sizes = y + _ALPHA * x, np.abs(y) + np.abs(x)
    yield trial.close("contiguous", function(trial.put(x), trial.put(y), _ALPHA), expected, sizes)
    yield trial.close("strided", function(trial.spaced(x), trial.put(y), _ALPHA), expected, sizes)
    both = trial.put(y)
    yield trial.close("x is y", function(both, both, _ALPHA), (1 + _ALPHA) * y, np.abs(y))


@check("linalg.scal", FEW_ROUNDINGS)
def scal(trial: Trial) -> Comparisons:
    x = trial.reals(_LENGTH)
    yield trial.close("x", linalg.scal(trial.put(x), _BETA), _BETA * x, np.abs(x))


@check("linalg.dot", summing(_LENGTH))
def dot(trial: Trial) -> Comparisons:
    for label, place in (("contiguous", trial.put), ("strided", trial.spaced)):
        x = trial.reals(_LENGTH)
        y = np.copysign(trial.reals(_LENGTH), x + 0.75)
        found = linalg.dot(place(x), trial.put(y), trial.poisoned())
        yield trial.close(label, found, math.fsum(x * y), np.abs(x * y).sum())


@check("linalg.nrm2", summing(_LENGTH))
def nrm2(trial: Trial) -> Comparisons:
    x, extreme = trial.reals(_LENGTH), np.finfo(trial.dtype).maxexp * 3 // 4
    for power in (0, extreme, -extreme):
        found = linalg.nrm2(trial.put(x * 2.0**power), trial.poisoned())
        yield trial.close(f"near 2^{power}", found, math.sqrt(math.fsum(x * x)) * 2.0**power)


@check("linalg.asum", summing(_LENGTH))
def asum(trial: Trial) -> Comparisons:
    x = trial.reals(_LENGTH)
    yield trial.close("the sum", linalg.asum(trial.put(x), trial.poisoned()), math.fsum(abs(x)))


@check("linalg.iamax", EXACT)
def iamax(trial: Trial) -> Comparisons:
    x = trial.reals(_LENGTH)
    for label, places, value in (("last", -1, 2), ("tied", [4500, 9001], -3), ("NaN", 77, np.nan)):
        x[places] = value
        yield trial.same(label, linalg.iamax(trial.put(x)), np.abs(x).argmax())


@check("linalg.gemv", summing(2 * _DEPTH))
def gemv(trial: Trial) -> Comparisons:
    for rows, cols in ((131, _DEPTH), (2 * _DEPTH, 7), (3, 2 * _DEPTH)):
        a, x, y = trial.reals(rows, cols), trial.reals(cols), trial.reals(rows)
        for label, placed in (("rows", trial.put(a)), ("columns", trial.put(a.T).T)):
            found = linalg.gemv(placed, trial.put(x), trial.put(y), _ALPHA, _BETA)
            sizes = np.abs(a) @ np.abs(x) + np.abs(y)
            yield trial.close(f"{a.shape} by {label}", found, _ALPHA * a @ x + _BETA * y, sizes)


@check("linalg.ger", FEW_ROUNDINGS)
def ger(trial: Trial) -> Comparisons:
    x, y, a = trial.reals(131), trial.reals(259), trial.reals(131, 259)
    found, outer = linalg.ger(trial.put(x), trial.put(y), trial.put(a), _ALPHA), np.outer(x, y)
    yield trial.close("a", found, a + _ALPHA * outer, np.abs(a) + np.abs(outer))


@check_routes("linalg.gemm", summing(_DEPTH), ["native"], (*HALVES, "float64"))
@check_routes("linalg.gemm", summing(_DEPTH), _IMPLS)
def gemm(trial: Trial, route: Any) -> Comparisons:
    _require(trial, route)
    wide = "float64" if trial.dtype == "float64" else "float32"

    a, b, c = trial.reals(259, 77), trial.reals(77, 131), trial.reals(259, 131)
    found = linalg.gemm(trial.put(a), trial.put(b), trial.put(c), _ALPHA, _BETA, impl=route)
    sizes = np.abs(a) @ np.abs(b) + np.abs(c)
    yield trial.close("several tiles", found, _ALPHA * a @ b + _BETA * c, sizes)
    yield trial.same("the route that ran", int(linalg.last_gemm_impl() == route), 1)

    a, b, out = trial.reals(_DEPTH, 17), trial.reals(19, _DEPTH), trial.poisoned(17, 19, dtype=wide)
    found = linalg.gemm(trial.put(a).T, trial.put(b).T, out, impl=route)
    yield trial.close("transposed, and deep", found, a.T @ b.T, np.abs(a.T) @ np.abs(b.T))

    a, b = trial.reals(3, 136, 72), trial.reals(3, 72, 40)
    found = linalg.gemm(trial.put(a), trial.put(b), impl=route)
    yield trial.close("a batch of aligned rows", found, a @ b, np.abs(a) @ np.abs(b))


@check_routes("linalg.syrk", summing(77), _IMPLS)
def syrk(trial: Trial, route: Any) -> Comparisons:
    _require(trial, route)
    a, c = trial.reals(131, 77), trial.reals(131, 131)
    expected = np.tril(_ALPHA * a @ a.T + _BETA * c) + np.triu(c, 1)
    sizes = np.abs(a) @ np.abs(a.T)
    found = linalg.syrk(trial.put(a), trial.put(c), _ALPHA, _BETA, triangle="lower", impl=route)
    yield trial.close("one triangle", found, expected, sizes + np.abs(c))
    yield trial.close("both", linalg.syrk(trial.put(a), impl=route), a @ a.T, sizes)


# The diagonal is twice the rest of its row or column, so the condition number is at most 3.
@check_routes("linalg.trsm", summing(131, amplified=3), _IMPLS)
def trsm(trial: Trial, route: Any) -> Comparisons:
    _require(trial, route)
    a, b = trial.reals(131, 131), trial.reals(131, 45)
    np.fill_diagonal(a, 3 * len(a))
    found = linalg.trsm(trial.put(a), trial.put(b), alpha=_ALPHA, lower=True, impl=route)
    yield trial.close("lower, left", found, _ALPHA * scipy.linalg.solve(np.tril(a), b))
    found = linalg.trsm(trial.put(a), trial.put(b.T), lower=False, side="right", impl=route)
    yield trial.close("upper, right", found, scipy.linalg.solve(np.triu(a).T, b).T)
