"""Iterative solvers for A x = b."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._native import core
from ..errors import ConvergenceWarning, InvalidArgumentError, InvalidDTypeError
from ..runtime import Device, asarray
from ._distributed import Matrix, entries_of, ranks_of
from ._operators import amg_behind, as_function, like
from ._placement import choose_device, dtype_of, placed_as, real_array, sparse_if_dense
from .matrix import is_sparse, parts_of

_USUAL_OPTIONS = {"atol": 0.0, "restart": 30, "s": 4, "on_progress": None, "on_iterate": None}


@dataclass(frozen=True, eq=False)
class Convergence:
    """How a solve went. `SolveResult` describes the fields."""

    status: str
    message: str = field(repr=False)
    iterations: int
    residual: float
    history: np.ndarray[Any, Any] = field(repr=False)
    method: str
    precond: str | None

    @property
    def converged(self) -> bool:
        """Whether the true residual met the tolerance."""
        return self.status == "converged"


@dataclass(frozen=True, eq=False)
class SolveResult(Convergence):
    """What `solve` returns. With several columns, all but `x` and `columns` describe the worst.

    x: the solution, or the best iterate that was seen.
    status: "converged", "maxiter", "stagnated", "breakdown", "diverged" or "singular".
    message: a sentence with the cause, and with what was tried first.
    iterations: how many were made.
    residual: the true ``|b - A @ x| / |b|``.
    history: that as the method knew it, before the first iteration and after each.
    method, precond: what ran last.
    columns: for each column of b, these fields but for `x` and `columns`.
    """

    x: Any = field(repr=False)
    columns: tuple[Convergence, ...] = field(repr=False)


def _convergence(report: dict[str, Any]) -> Convergence:
    precond = None if report["precond"] == "none" else report["precond"]
    return Convergence(**{**report, "history": np.array(report["history"]), "precond": precond})


def run_solver(
    A: Any, b: Any, x0: Any, precond: Any, backend: Device | str, **options: Any
) -> SolveResult:
    """`solve`, with no warning. `on_iterate` gets each iterate, as an array like b."""
    with ranks_of(A).together("solve", A, amg_behind(precond) or precond):
        return _solved(A, b, x0, precond, backend, _USUAL_OPTIONS | options)


def _solved(
    A: Any, b: Any, x0: Any, precond: Any, backend: Device | str, options: dict[str, Any]
) -> SolveResult:
    for name in ("on_progress", "on_iterate"):
        if not (options[name] is None or callable(options[name])):
            raise InvalidDTypeError(
                f"callback must be callable, got {type(options[name]).__name__}"
            )
    matrix, precond = sparse_if_dense(A, "A"), sparse_if_dense(precond, "the preconditioner")
    values = entries_of(matrix, "A") if is_sparse(matrix) or isinstance(matrix, Matrix) else None
    typed = matrix if values is None else values
    own = dtype_of(typed) if hasattr(typed, "dtype") else None
    b = real_array(b, "b", "float32" if own == "float32" else "float64")
    dtype = "float64" if own == "float64" else dtype_of(b)
    x0 = None if x0 is None else real_array(x0, "x0", dtype)

    amg = amg_behind(precond)
    if amg is not None and backend in ("auto", amg.device.backend):
        device = amg.device
    elif values is None and backend == "auto":
        # Anywhere else, each product would be a round trip.
        device = Device("cpu") if isinstance(b, np.ndarray) else asarray(b).device
    else:
        device = choose_device(backend, dtype, [values, b, x0], ranks_of(matrix))

    if amg is not None:
        precond = amg._handle
    elif precond is None:
        precond = "none"
    elif isinstance(precond, Matrix):
        if precond._ranks is not ranks_of(matrix):
            raise InvalidArgumentError("the preconditioner is distributed over other ranks than A")
        precond = precond._on(device).__matmul__
    elif is_sparse(precond):
        precond = as_function(placed_as(precond, device, dtype), "the preconditioner", b)
    elif not isinstance(precond, str):
        precond = as_function(precond, "the preconditioner", b)
    if show := options["on_iterate"]:
        options["on_iterate"] = lambda iterate: show(like(b, iterate))
    if isinstance(matrix, Matrix):
        product: object = matrix._parts
    else:
        product = as_function(matrix, "A", b) if values is None else parts_of(matrix, "A")
    x, reports = core.solve(product, precond, b, x0, dtype, device, options)

    columns = tuple(map(_convergence, reports))
    nothing = Convergence("converged", "b has no columns", 0, 0.0, np.zeros(1), "auto", None)
    worst = max(columns, key=lambda c: (not c.converged, c.residual), default=nothing)
    return SolveResult(**vars(worst), x=x, columns=columns)


def failure_of(result: SolveResult) -> str | None:
    failed = sum(not column.converged for column in result.columns)
    which = f"{failed} of {len(result.columns)} columns did not converge; in the worst, "
    return (which if len(result.columns) > 1 else "") + result.message if failed else None


def solve(
    A: Any,
    b: Any,
    *,
    method: str = "auto",
    precond: Any = "auto",
    x0: Any = None,
    rtol: float = 1e-8,
    atol: float = 0.0,
    maxiter: int | None = None,
    restart: int = 30,
    s: int = 4,
    callback: Callable[[int, float], object] | None = None,
    backend: Device | str = "auto",
) -> SolveResult:
    """Solves ``A @ x = b`` until ``|b - A @ x| <= max(rtol * |b|, atol)``, for each column of b.

    A: a sparse matrix, an object with `matvec`, or a function. With a `distributed.Matrix`,
        the vectors are this rank's rows, and the rest of the result is the same on every rank.
    method: "cg", "bicgstab", "gmres" or "fgmres" with `restart`, or "idr" with `s`.
    precond: None, "jacobi", "chebyshev", "ilu0", "amg", an `AMG`, or the action of an approximate
        inverse, in any form that A may have.
    maxiter: by default ten times the rows, from 1,000 to 100,000.
    callback: gets each iteration's number and relative residual, in bursts.

    What is left "auto" is chosen from the matrix, and changed if it fails; the result says what
    ran. A solve that does not converge gives its best iterate, and a ConvergenceWarning.
    """
    result = run_solver(
        A, b, x0, precond, backend, method=method, rtol=rtol, atol=atol, maxiter=maxiter,
        restart=restart, s=s, on_progress=callback,
    )  # fmt: skip
    if failure := failure_of(result):
        warnings.warn(failure, ConvergenceWarning, stacklevel=2)
    return result
