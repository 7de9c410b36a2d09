"""The solvers in SciPy's form: its defaults, no preconditioner unless M is given, and no warning.

Each returns x and `info`, which is 0 if the true residual met the tolerance, -1 after a breakdown,
and otherwise the number of iterations. M may also be anything that `solve` takes as `precond`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InvalidArgumentError, InvalidShapeError
from ..runtime import Device
from ..runtime._arguments import integer
from .solvers import run_solver

Callback = Callable[[Any], object] | None


def _vector(given: Any, name: str) -> Any:
    """SciPy takes a single column for a vector."""
    shape = tuple(given.shape if hasattr(given, "shape") else np.shape(given))
    if len(shape) == 2 and shape[1] == 1:
        return (np.asarray(given) if isinstance(given, list | np.matrix) else given).reshape(
            shape[:1]
        )
    if len(shape) != 1:
        raise InvalidShapeError(
            f"{name} must be a vector, got shape {shape}; solve() takes columns"
        )
    return given


def _run(A: Any, b: Any, x0: Any, M: Any, backend: Device | str, **options: Any) -> tuple[Any, int]:
    b = _vector(b, "b")
    settings = {"restart": 1, "s": 1, "on_progress": None, "on_iterate": None, **options}
    if settings["maxiter"] is None:
        settings["maxiter"] = 10 * np.shape(b)[0] * settings["restart"]
    result = run_solver(A, b, None if x0 is None else _vector(x0, "x0"), M, backend, **settings)
    if result.converged:
        return result.x, 0
    if result.status == "breakdown":
        return result.x, -1
    return result.x, max(math.ceil(result.iterations / options.get("counted", 1)), 1)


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
    """Conjugate gradients, for a symmetric definite A. `callback` gets each iterate."""
    return _run(
        A,
        b,
        x0,
        M,
        backend,
        method="cg",
        rtol=rtol,
        atol=atol,
        maxiter=maxiter,
        on_iterate=callback,
    )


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
    """BiCGSTAB, which restarts after a breakdown. `callback` gets each iterate."""
    return _run(
        A,
        b,
        x0,
        M,
        backend,
        method="bicgstab",
        rtol=rtol,
        atol=atol,
        maxiter=maxiter,
        on_iterate=callback,
    )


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
    """IDR(s), in which an iteration is one product with A. `callback` gets each iterate."""
    return _run(
        A,
        b,
        x0,
        M,
        backend,
        method="idr",
        rtol=rtol,
        atol=atol,
        s=s,
        maxiter=maxiter,
        on_iterate=callback,
    )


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
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise InvalidArgumentError(
            f"callback_type must be one of x, pr_norm, legacy, got {callback_type!r}"
        )
    b = _vector(b, "b")
    length = min(20 if restart is None else integer(restart, "restart"), max(np.shape(b)[0], 1))
    counted = 1 if callback is not None and callback_type in (None, "legacy") else max(length, 1)
    options: dict[str, Any] = {"restart": length, "counted": counted}
    if callback_type == "x" or not callable(callback):
        options["on_iterate"] = callback
    else:
        options["on_progress"] = lambda _, residual: callback(residual)
    limit = None if maxiter is None else min(integer(maxiter, "maxiter") * counted, 2**62)
    return _run(
        A, b, x0, M, backend, method="gmres", rtol=rtol, atol=atol, maxiter=limit, **options
    )
