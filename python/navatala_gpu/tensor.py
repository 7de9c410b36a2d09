"""Operations along an axis of an array, for floats and integers of 32 and 64 bits.

Arrays and devices are treated as in `linalg`. The order is NumPy's: a NaN is above every number,
the two zeros are equal, and equal elements stay in their order, in a descending sort too.
"""

from typing import Any

from ._native import core
from .runtime import Queue
from .runtime.capabilities import bindings_of, module_supports

__all__ = ["argsort", "cumsum", "list_bindings", "sort", "supports", "topk"]


def sort(
    x: object,
    axis: int = -1,
    descending: bool = False,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
    return_indices: bool = False,
) -> Any:
    """A sorted copy of x. With `return_indices`, also what `argsort` gives, for the cost of one."""
    both = core.sort(x, axis, descending, True, bool(return_indices), backend, queue, sync)
    return both if return_indices else both[0]


def argsort(
    x: object,
    axis: int = -1,
    descending: bool = False,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The int64 indices along `axis` that sort x."""
    return core.sort(x, axis, descending, False, True, backend, queue, sync)[1]


def topk(
    x: object,
    k: int,
    axis: int = -1,
    largest: bool = True,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> tuple[Any, Any]:
    """The k largest or smallest elements along `axis`, the best first, and their int64 indices."""
    return core.top_k(x, k, axis, largest, backend, queue, sync)


def cumsum(
    x: object,
    axis: int | None = None,
    out: object = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The running sums along `axis`, or with none, over all of x as a vector.

    As in NumPy, integers are summed in 64 bits, unless `out` has their own type. `out` may be x.
    """
    return core.scan(x, axis, out, False, backend, queue, sync)


def list_bindings() -> tuple[str, ...]:
    """The names of this module's operations."""
    return bindings_of("tensor")


def supports(
    operation: str, *, backend: str | None = None, dtype: Any = None, available: bool = False
) -> bool:
    """navatala_gpu.supports, for this module's operations."""
    return module_supports("tensor", operation, backend=backend, dtype=dtype, available=available)
