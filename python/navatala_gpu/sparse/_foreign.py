"""Reads the sparse matrices of SciPy, CuPy and PyTorch. It imports none of them."""

import sys
from dataclasses import dataclass
from typing import Any, Literal

from ..errors import InvalidArgumentError, InvalidDTypeError, InvalidShapeError


@dataclass(frozen=True)
class Foreign:
    """Another library's matrix, as arrays that are its own wherever they can be."""

    format: Literal["csr", "csc", "coo"]
    # The offsets and the indices, or for COO the rows and the columns; and then the values.
    arrays: tuple[Any, Any, Any]
    shape: tuple[int, int]


def _is_from(module: str, matrix: object) -> bool:
    return module in sys.modules and bool(sys.modules[module].issparse(matrix))


def is_scipy(matrix: object) -> bool:
    return _is_from("scipy.sparse", matrix)


def _is_torch(matrix: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(matrix, torch.Tensor) and "sparse" in str(matrix.layout)


def is_foreign(matrix: object) -> bool:
    return is_scipy(matrix) or _is_from("cupyx.scipy.sparse", matrix) or _is_torch(matrix)


def _check_dtype(dtype: object) -> None:
    name = str(dtype).removeprefix("torch.")
    if "complex" in name:
        raise InvalidDTypeError(f"values must be real numbers, got {name}")
    if "float" in name and name not in ("float32", "float64"):
        raise InvalidDTypeError(f"a matrix is float32 or float64, not {name}")


def _from_scipy_or_cupy(matrix: Any) -> Foreign:
    _check_dtype(matrix.dtype)
    if matrix.format == "bsr":
        # Its conversion trusts its indices.
        try:
            matrix.check_format(full_check=True)
        except ValueError as error:
            raise InvalidArgumentError(f"the BSR matrix is malformed: {error}") from None
    if matrix.format not in ("csr", "csc", "coo"):
        matrix = matrix.tocsr()
    values = matrix.data if matrix.dtype.kind == "f" else matrix.data.astype("float64")
    if matrix.format == "coo":
        return Foreign("coo", (matrix.row, matrix.col, values), matrix.shape)
    # SciPy allows spare room after the last entry.
    may_have_room = is_scipy(matrix) and matrix.indptr.size
    used = slice(max(int(matrix.indptr[-1]), 0) if may_have_room else None)
    return Foreign(matrix.format, (matrix.indptr, matrix.indices[used], values[used]), matrix.shape)


def _from_torch(matrix: Any) -> Foreign:
    _check_dtype(matrix.dtype)
    if matrix.requires_grad:
        raise InvalidArgumentError("the sparse tensor requires grad; pass its detach() instead")
    if matrix.dense_dim():
        raise InvalidShapeError("a sparse tensor with dense axes is not a sparse matrix")
    if not matrix.is_floating_point():
        matrix = matrix.double()
    layout, shape = str(matrix.layout), (matrix.shape[0], matrix.shape[1])
    if layout.endswith("csr"):
        return Foreign("csr", (matrix.crow_indices(), matrix.col_indices(), matrix.values()), shape)
    if layout.endswith("csc"):
        return Foreign("csc", (matrix.ccol_indices(), matrix.row_indices(), matrix.values()), shape)
    listed = matrix.to_sparse_coo()
    # The public accessors refuse a tensor whose repeated entries have not been summed.
    rows, cols = listed._indices()
    return Foreign("coo", (rows, cols, listed._values()), shape)


def read_foreign(matrix: Any, name: str) -> Foreign:
    if not is_foreign(matrix):
        raise InvalidDTypeError(
            f"{name} must be a CSRMatrix or a sparse matrix of SciPy, CuPy or PyTorch, "
            f"got {type(matrix).__name__}"
        )
    if len(matrix.shape) != 2:
        raise InvalidShapeError(f"{name} must have rank 2, got shape {tuple(matrix.shape)}")
    return _from_torch(matrix) if _is_torch(matrix) else _from_scipy_or_cupy(matrix)
