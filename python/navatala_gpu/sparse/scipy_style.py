"""The solvers in SciPy's form: they have no preconditioner unless M is given."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InvalidArgumentError, InvalidShapeError
from ..runtime import Device, Tensor, asarray
from ..runtime._arguments import integer
from ._distributed import Matrix, ranks_of
from .solvers import run_solver

Callback = Callable[[Any], object] | None


def _vector(given: Any, name: str) -> Any:
    """SciPy takes a single column for a vector."""
    shape = tuple(given.shape if hasattr(given, "shape") else np.shape(given))
    if len(shape) == 2 and shape[1] == 1:
        if isinstance(given, Tensor):
            return asarray(given.to_numpy()[:, 0], given.device)
        return (np.asarray(given) if isinstance(given, list | tuple | np.matrix) else given)[:, 0]
    if len(shape) != 1:
        raise InvalidShapeError(
            f"{name} must be a vector, got shape {shape}; solve() takes columns"
        )
    return given


def _rows(A: Any, b: Any) -> int:
    return A.shape[0] if isinstance(A, Matrix) else int(np.shape(b)[0])


def _run(
    A: Any, b: Any, x0: Any, M: Any, backend: Device | str, counted: int = 1, **options: Any
) -> tuple[Any, int]:
    """`maxiter` and `info` are in units of `counted` iterations."""
    with ranks_of(A).together("arguments", A):
        b, x0 = _vector(b, "b"), None if x0 is None else _vector(x0, "x0")
        given = options["maxiter"]
        limit = 10 * _rows(A, b) if given is None else integer(given, "maxiter")
    options["maxiter"] = min(limit * counted, 2**62) if limit > 0 else limit
    result = run_solver(A, b, x0, M, backend, **options)
    if result.converged:
        return result.x, 0
    if result.status == "breakdown":
        return result.x, -1
    return result.x, max(math.ceil(result.iterations / counted), 1)


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    backend: Device | str = "auto",
) -> tuple[Any, int]:
    """Conjugate gradients, for a symmetric definite A. `callback` gets each iterate.

    It has SciPy's defaults, and gives no warning. It returns x and `info`, which is 0 if the true
    residual met the tolerance, -1 after a breakdown, and otherwise the number of iterations. M may
    also be anything that `solve` takes as `precond`.
    """
    limits: dict[str, Any] = {"rtol": rtol, "atol": atol, "maxiter": maxiter}
    return _run(A, b, x0, M, backend, method="cg", on_iterate=callback, **limits)


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    backend: Device | str = "auto",
) -> tuple[Any, int]:
    """BiCGSTAB, which restarts after a breakdown. It is called as `cg` is."""
    limits: dict[str, Any] = {"rtol": rtol, "atol": atol, "maxiter": maxiter}
    return _run(A, b, x0, M, backend, method="bicgstab", on_iterate=callback, **limits)


def idr(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    s: int = 4,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    backend: Device | str = "auto",
) -> tuple[Any, int]:
    """IDR(s), in which an iteration is one product with A. It is called as `cg` is."""
    limits: dict[str, Any] = {"rtol": rtol, "atol": atol, "maxiter": maxiter}
    return _run(A, b, x0, M, backend, method="idr", s=s, on_iterate=callback, **limits)


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    callback_type: str | None = None,
    backend: Device | str = "auto",
) -> tuple[Any, int]:
    """GMRES, restarted every 20 iterations by default. `maxiter` and `info` count those cycles.

    With `callback_type` "x", `callback` gets each cycle's iterate, and with "pr_norm", each
    iteration's relative residual. "legacy", the default, is "pr_norm" with iterations counted.
    """
    with ranks_of(A).together("arguments", A):
        if callback_type not in (None, "x", "pr_norm", "legacy"):
            raise InvalidArgumentError(
                f"callback_type must be one of x, pr_norm, legacy, got {callback_type!r}"
            )
        b = _vector(b, "b")
        length = min(20 if restart is None else integer(restart, "restart"), max(_rows(A, b), 1))
        # Often only one rank has a callback.
        is_legacy = ranks_of(A).reduced(callback is not None and callback_type in (None, "legacy"))
    counted = 1 if is_legacy else max(length, 1)
    options: dict[str, Any] = {"rtol": rtol, "atol": atol, "maxiter": maxiter, "restart": length}
    if callback_type == "x" or not callable(callback):
        options["on_iterate"] = callback
    else:
        options["on_progress"] = lambda _, residual: callback(residual)
    return _run(A, b, x0, M, backend, counted, method="gmres", **options)
