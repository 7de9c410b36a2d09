"""The degrees of a graph's vertices. For recorded work, see `Graph`.

Offsets and degrees are uint32. The offsets must not fall, and checking that waits for the device.
Arrays, `backend`, `queue` and `sync` are as in `linalg`, and so is an output that is left out.
"""

from typing import Any

from ._native import core
from .runtime import Queue
from .runtime.capabilities import bindings_of, module_supports

__all__ = ["in_degree", "list_bindings", "out_degree", "supports"]


def out_degree(
    row_offsets: object,
    degrees: object = None,
    vertex_count: int | None = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """How many edges leave each vertex: the differences of ``vertex_count + 1`` CSR offsets."""
    return core.vertex_degrees(
        "row_offsets", row_offsets, degrees, vertex_count, (backend, queue, sync)
    )


def in_degree(
    col_offsets: object,
    degrees: object = None,
    vertex_count: int | None = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """How many edges reach each vertex: the differences of ``vertex_count + 1`` CSC offsets."""
    return core.vertex_degrees(
        "col_offsets", col_offsets, degrees, vertex_count, (backend, queue, sync)
    )


def list_bindings() -> tuple[str, ...]:
    """The names of this module's operations."""
    return bindings_of("graph")


def supports(
    operation: str, *, backend: str | None = None, dtype: Any = None, available: bool = False
) -> bool:
    """navatala_gpu.supports, for this module's operations."""
    return module_supports("graph", operation, backend=backend, dtype=dtype, available=available)
