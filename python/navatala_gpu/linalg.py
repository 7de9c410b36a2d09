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
    "asum",
    "axpy",
    "axpy_dispatch",
    "dot",
    "gemm",
    "gemv",
    "ger",
    "iamax",
    "last_gemm_impl",
    "list_bindings",
    "nrm2",
    "scal",
    "supports",
    "syrk",
    "trsm",
]

_Array = TypeVar("_Array")
_Impl = Literal["auto", "vendor", "native", "portable"]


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


def scal(
    x: _Array,
    alpha: float,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """``x *= alpha``."""
    core.scal(x, alpha, backend, queue, sync)
    return x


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


def asum(
    x: object,
    result: object = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The sum of ``abs(x)``, as an array of shape ``()``."""
    return core.asum(x, result, backend, queue, sync)


def iamax(
    x: object,
    result: object = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """``argmax(abs(x))``, as an int64 array of shape ``()``. The first of equals wins, or a NaN."""
    return core.iamax(x, result, backend, queue, sync)


def gemv(
    a: object,
    x: object,
    y: object = None,
    alpha: float = 1.0,
    beta: float = 0.0,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """``y = alpha * a @ x + beta * y``. y is not read if beta is 0, nor a and x if alpha is."""
    return core.gemv(a, x, y, alpha, beta, backend, queue, sync)


def ger(
    x: object,
    y: object,
    a: object = None,
    alpha: float = 1.0,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """``a += alpha * outer(x, y)``. An omitted a starts at zero."""
    return core.ger(x, y, a, alpha, backend, queue, sync)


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
    impl: _Impl = "auto",
) -> Any:
    """``c = alpha * a @ b + beta * c``. c is not read if beta is 0, nor a and b if alpha is.

    Rank 3 is a batch, and a single matrix serves for all of it. Products of float16 or bfloat16
    are summed in float32, and c is float32 unless one of their own type is given.
    `impl` forces cuBLAS, rocBLAS or the CPU's BLAS ("vendor"), our kernel for every device
    ("portable"), or our kernel for matrix cores ("native"), which takes 16-bit floats, and
    on NVIDIA's Hopper float64.
    """
    return core.gemm(a, b, c, alpha, beta, backend, queue, sync, impl)


def syrk(
    a: object,
    c: object = None,
    alpha: float = 1.0,
    beta: float = 0.0,
    backend: str = "auto",
    *,
    triangle: Literal["both", "lower", "upper"] = "both",
    queue: Queue | None = None,
    sync: bool = False,
    impl: _Impl = "auto",
) -> Any:
    """``c = alpha * a @ a.T + beta * c``, in one `triangle` of c or both. `impl` is as in gemm.

    The product is exactly symmetric. An omitted c is zero outside the triangle.
    """
    return core.syrk(a, c, alpha, beta, backend, queue, sync, triangle, impl)


def trsm(
    a: object,
    b: object,
    x: object = None,
    alpha: float = 1.0,
    backend: str = "auto",
    *,
    lower: bool,
    unit_diagonal: bool = False,
    side: Literal["left", "right"] = "left",
    queue: Queue | None = None,
    sync: bool = False,
    impl: _Impl = "auto",
) -> Any:
    """Solves ``a @ x = alpha * b``, or ``x @ a = alpha * b`` from the right `side`.

    Only the lower or the upper triangle of a is used. b is a matrix or a vector, and x may be b.
    As in BLAS, a zero on the diagonal gives infinities or NaNs. `impl` is as in gemm.
    """
    return core.trsm(a, b, x, alpha, backend, queue, sync, lower, unit_diagonal, side, impl)


def last_gemm_impl() -> str | None:
    """What this thread's last gemm ran on: "vendor", "native", "portable", or None so far."""
    return core.last_gemm_impl()


def list_bindings() -> tuple[str, ...]:
    """The names of this module's operations."""
    return bindings_of("linalg")


def supports(
    operation: str, *, backend: str | None = None, dtype: Any = None, available: bool = False
) -> bool:
    """navatala_gpu.supports, for this module's operations."""
    return module_supports("linalg", operation, backend=backend, dtype=dtype, available=available)
