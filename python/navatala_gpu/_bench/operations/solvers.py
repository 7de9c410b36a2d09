"""Iterative solvers, on Poisson's equation. The size is the number of rows, to the nearest cube."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from ... import sparse
from ..._native import core
from ...runtime import Device
from ..entry import (
    Call,
    Case,
    Function,
    Prepared,
    Problem,
    Sizes,
    Target,
    cpu_speedup,
    operation,
    share_of_cuda,
)
from ..matrices import csr_bytes, cube_side
from ..poisson import RTOL, Poisson, poisson, shuffled_poisson
from ..results import Row
from ..wording import duration, share

# The check rounds otherwise than the solver does.
_TOLERANCE = 1.001 * RTOL
_DTYPES = ("float64",)
_TINY = 10**3
_SET_UP = "navatala set-up"
_NEAR_CUDA = share_of_cuda(1 / 1.3)
_LEAN = Target("memory_ratio", 5.0, ("cuda", "opencl", "vulkan"))
# Set-up plus solve by the cube's side, in the best of five configurations.
_AMGX_CARD, _AMGX_SECONDS = "H100", {128: 0.069, 256: 0.486}

_Solution = tuple[Any, int]


def _case(
    large: Sizes, moderate: Sizes, tiny: Sizes, *targets: Target, words: str = "", **options: Any
) -> Case:
    return Case(large, moderate, tiny, words + "Poisson {side}^3", "float64", targets, options)


def _problem(system: Poisson, ours: Function, **fields: Any) -> Problem:
    return Problem(
        (system.matrix, system.b),
        ours,
        lambda solution: system.residual(solution[0]),
        _TOLERANCE,
        is_solver=True,
        **fields,
    )


def _solved(a: Any, b: Any, **options: Any) -> _Solution:
    result = sparse.solve(a, b, rtol=RTOL, backend=a.device, **options)
    return result.x, result.iterations


def _by_pyamg(kind: str, pyamg: Any, a: Any, b: Any) -> _Solution:
    # It keeps spectral radii in the matrix object, which would spare later calls some work.
    fresh = scipy.sparse.csr_array((a.data, a.indices, a.indptr), a.shape)
    residuals: list[float] = []
    x = getattr(pyamg, kind)(fresh).solve(b, tol=RTOL, accel="cg", residuals=residuals)
    return x, len(residuals) - 1


_PYAMG: dict[str, Function] = {
    "PyAMG smoothed aggregation": partial(_by_pyamg, "smoothed_aggregation_solver"),
    "PyAMG Ruge-Stuben": partial(_by_pyamg, "ruge_stuben_solver"),
}


def _beside_amgx(row: Row, device: Device) -> str | None:
    seconds = _AMGX_SECONDS.get(cube_side(row.size))
    if seconds is None or device != "cuda" or _AMGX_CARD not in device.name:
        return None
    return f"AMGX 2.5 took {duration(seconds)} on an H100 80GB HBM3 (not measured in this run)"


@operation(
    _case(32**3, 32**3, _TINY),
    _case((), 100**3, (), cpu_speedup(3.0)),
    _case(128**3, (), (), Target("seconds", 0.060, card=_AMGX_CARD), _NEAR_CUDA, _LEAN),
    _case(256**3, (), (), Target("seconds", 0.35, card=_AMGX_CARD), _NEAR_CUDA, _LEAN),
    _case((32**3, 128**3, 256**3), 100**3, _TINY, words="shuffled ", shuffled=True),
    dtypes=_DTYPES,
)
def solve(n: int, dtype: str, shuffled: bool = False) -> Problem:
    """sparse.solve with its defaults, set-up included, with n rows"""
    if shuffled:
        return _problem(shuffled_poisson(cube_side(n)), _solved)
    system = poisson(cube_side(n))
    return _problem(
        system, _solved, peers=_PYAMG, memory_unit=csr_bytes(system.matrix), comparison=_beside_amgx
    )


_STAGE_SIZES = (128**3, 256**3), 64**3, _TINY


def _set_up(a: Any, b: Any) -> Callable[[], _Solution]:
    return partial(_solved, a, b, precond=sparse.AMG(a, backend=a.device))


@operation(_case(*_STAGE_SIZES), dtypes=_DTYPES)
def amg_setup(n: int, dtype: str) -> Problem:
    """AMG(A), with n rows"""
    return _problem(poisson(cube_side(n)), _set_up)


def _share_of_set_up(row: Row, _: Device) -> str | None:
    whole = row.peer_seconds.get(_SET_UP)
    return f"{share(row.seconds / whole)} of a set-up" if whole and row.seconds else None


@operation(_case(*_STAGE_SIZES, Target("speedup", 1 / 0.4, core.BACKENDS, _SET_UP)), dtypes=_DTYPES)
def amg_update(n: int, dtype: str) -> Problem:
    """AMG.update, beside a whole set-up, with n rows"""
    system, factor = poisson(cube_side(n)), 4.0

    def prepare(device: Device, a: Any, b: Any) -> Call:
        amg = sparse.AMG(factor * a, backend=device)

        def gain() -> float:
            return float(np.sum(amg.aslinearoperator() @ system.b))

        before = gain()

        def solution() -> _Solution:
            # CG would converge as well with the old values, so the cycle itself must show the new.
            if not math.isclose(gain(), factor * before, rel_tol=0.1):
                raise ArithmeticError("the cycle has not taken the new values")
            return _solved(a, b, precond=amg)

        def update() -> Call:
            amg.update(a)
            return solution

        return update

    return _problem(
        system,
        Prepared(prepare),
        peers={_SET_UP: lambda _, a, b: _set_up(a, b)},
        comparison=_share_of_set_up,
    )


@operation(_case(*_STAGE_SIZES), dtypes=_DTYPES)
def amg_solve(n: int, dtype: str) -> Problem:
    """sparse.solve with an AMG that is ready, with n rows"""
    return _problem(poisson(cube_side(n)), Prepared(lambda _, a, b: _set_up(a, b)))


def _counted(cg: Callable[..., Any], a: Any, b: Any) -> _Solution:
    steps: list[None] = []
    x, _ = cg(a, b, rtol=RTOL, callback=lambda _: steps.append(None))
    return x, len(steps)


def _cg_by_cupy(_: Any, a: Any, b: Any) -> _Solution:
    from cupyx.scipy.sparse import linalg  # noqa: PLC0415 (it may not be installed)

    return _counted(linalg.cg, a, b)


_EACH = "each iteration, "


@operation(
    _case(32**3, 32**3, _TINY, Target("speedup", 8.0), words=_EACH),
    _case(128**3, 100**3, (), words=_EACH),
    _case(256**3, (), (), Target("speedup", 1.4), words=_EACH),
    dtypes=_DTYPES,
)
def cg(n: int, dtype: str) -> Problem:
    """A whole solve by plain CG, over its iterations, with n rows"""
    return _problem(
        poisson(cube_side(n)),
        partial(_solved, method="cg", precond=None),
        peers={
            "SciPy": lambda scipy, a, b: _counted(scipy.sparse.linalg.cg, a, b),
            "CuPy": _cg_by_cupy,
        },
        per_iteration=True,
    )
