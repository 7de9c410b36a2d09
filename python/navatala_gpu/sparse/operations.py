"""Operations on a CSRMatrix, or on any sparse matrix of SciPy, CuPy or PyTorch.

Another library's CSR matrix is used with no copy, but it is checked at each call, and other formats
are converted each time. `asmatrix` does both once.
"""

from typing import Any

from .._native import core
from ..errors import InvalidArgumentError
from ..runtime import Queue
from .matrix import CSRMatrix, is_sparse, parts_of


def csr_spmv(
    row_offsets: object,
    col_indices: object,
    values: object,
    x: object,
    y: object,
    rows: int,
    cols: int,
    nnz: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """``y = A @ x`` from the arrays of a CSR matrix. y may be None.

    The indices are checked first, which waits for the device. For repeated products use a
    CSRMatrix, which checks them once.
    """
    parts = row_offsets, col_indices, values, rows, cols, nnz, None
    return core.csr_multiply(parts, x, y, 1.0, 0.0, backend, queue, sync)


def matmul(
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
    """``y = alpha * a @ x + beta * y``, where x is a vector, a dense matrix or a sparse one.

    The product of two sparse matrices is a new CSRMatrix, so there is no y for it.
    """
    left = parts_of(a, "a")
    if not is_sparse(x):
        return core.csr_multiply(left, x, y, alpha, beta, backend, queue, sync)
    if y is not None or beta != 0:
        raise InvalidArgumentError("a product of sparse matrices takes no y or beta; use add()")
    return CSRMatrix._of(core.csr_product(left, parts_of(x, "x"), alpha, backend, queue, sync))


def add(
    a: object,
    b: object,
    alpha: float = 1.0,
    beta: float = 1.0,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> CSRMatrix:
    """``alpha * a + beta * b``, with an entry wherever either has one."""
    left, right = parts_of(a, "a"), parts_of(b, "b")
    return CSRMatrix._of(core.csr_add(left, right, alpha, beta, backend, queue, sync))


def solve_triangular(
    a: object,
    b: object,
    x: object = None,
    backend: str = "auto",
    *,
    lower: bool,
    unit_diagonal: bool = False,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """Solves ``a @ x = b`` with the lower or the upper triangle of a, and ignores the other.

    b is a vector or a dense matrix, and x may be b. A zero on the diagonal is refused. On a GPU
    the first call finds which rows can be solved together, and a CSRMatrix keeps that.
    """
    parts = parts_of(a, "a")
    return core.csr_solve_triangular(parts, b, x, lower, unit_diagonal, backend, queue, sync)
