"""Sparse matrices in float32 and float64. Arrays and devices are treated as in `linalg`."""

from typing import Any

from ..runtime.capabilities import bindings_of, module_supports
from ._matrix_market_reader import read_matrix_market
from ._matrix_market_writer import write_matrix_market
from .amg import AMG
from .matrix import CSRMatrix, asmatrix
from .operations import add, csr_spmv, matmul, solve_triangular
from .scipy_style import bicgstab, cg, gmres, idr
from .solvers import SolveResult, solve

__all__ = [
    "AMG",
    "CSRMatrix",
    "SolveResult",
    "add",
    "asmatrix",
    "bicgstab",
    "cg",
    "csr_spmv",
    "gmres",
    "idr",
    "list_bindings",
    "matmul",
    "read_matrix_market",
    "solve",
    "solve_triangular",
    "supports",
    "write_matrix_market",
]


def list_bindings() -> tuple[str, ...]:
    """The names of this module's operations."""
    return bindings_of("sparse")


def supports(
    operation: str, *, backend: str | None = None, dtype: Any = None, available: bool = False
) -> bool:
    """navatala_gpu.supports, for this module's operations."""
    return module_supports("sparse", operation, backend=backend, dtype=dtype, available=available)
