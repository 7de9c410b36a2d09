"""Dense linear algebra in float32 and float64.

An array is a Tensor or anything with ``__dlpack__``, with any strides. A call runs where its
arrays live; given `backend` or `queue`, host arrays are copied in and out. The output is returned,
and one that was left out is made as the kind of array that came in. `sync` waits for the result.
"""

from typing import Any, Literal, TypeVar

from ._native import core
from .runtime import Queue
from .runtime.capabilities import bindings_of, module_supports

__all__ = [
    "axpy",
    "axpy_dispatch",
    "dot",
    "gemm",
    "last_gemm_impl",
    "list_bindings",
    "nrm2",
    "supports",
]

_Array = TypeVar("_Array")


def axpy(
    x: object,
    y: _Array,
    alpha: float = 1.0,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """``y += alpha * x``. As in BLAS, x is not read if alpha is 0."""
    core.axpy(x, y, alpha, backend, queue, sync)
    return y


axpy_dispatch = axpy


def dot(
    x: object,
    y: object,
    result: object = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The sum of ``x * y``, as an array of shape ``()``."""
    return core.dot(x, y, result, backend, queue, sync)


def nrm2(
    x: object,
    result: object = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The Euclidean length of x, as an array of shape ``()``. No square overflows or underflows."""
    return core.nrm2(x, result, backend, queue, sync)


def gemm(
    a: object,
    b: object,
    c: object = None,
    alpha: float = 1.0,
    beta: float = 0.0,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
    impl: Literal["auto", "vendor", "portable"] = "auto",
) -> Any:
    """``c = alpha * a @ b + beta * c``. c is not read if beta is 0, nor a and b if alpha is.

    `impl` forces cuBLAS, rocBLAS or the CPU's BLAS ("vendor"), or our own kernel ("portable").
    """
    return core.gemm(a, b, c, alpha, beta, backend, queue, sync, impl)


def last_gemm_impl() -> str | None:
    """What this thread's last gemm ran on, "vendor" or "portable". None before the first."""
    return core.last_gemm_impl()


def list_bindings() -> tuple[str, ...]:
    """The names of this module's operations."""
    return bindings_of("linalg")


def supports(
    operation: str, *, backend: str | None = None, dtype: Any = None, available: bool = False
) -> bool:
    """navatala_gpu.supports, for this module's operations."""
    return module_supports("linalg", operation, backend=backend, dtype=dtype, available=available)
