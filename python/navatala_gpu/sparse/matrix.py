"""The CSR matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._native import core
from ..errors import InvalidDTypeError, InvalidShapeError
from ..runtime import Device, Queue, Tensor, asarray
from ..runtime._arguments import dtype_name, shape_tuple
from ..runtime.device import resolve_device
from ._foreign import Foreign, is_foreign, is_scipy, read_foreign

# A matrix as the extension takes and gives it: its three arrays, rows, cols and nnz, and what is
# known of its indices, which is None if they have not been checked.
Parts = tuple[Any, Any, Any, int, int, int, core.Pattern | None]


def _host_indices(indices: Any, name: str) -> Any:
    """`indices` in a type that the kernels take, and that holds every value."""
    array = np.asanyarray(indices)
    if array.dtype.kind not in "iu" and array.size:
        raise InvalidDTypeError(f"{name} must hold integers, got {array.dtype}")
    return array if array.dtype.kind in "iu" and array.itemsize >= 4 else array.astype(np.int32)


def _host_values(values: Any, dtype: str) -> Any:
    array = np.asanyarray(values)
    if array.dtype.kind not in "biuf":
        raise InvalidDTypeError(f"values must be real numbers, got {array.dtype}")
    if dtype not in ("float32", "float64"):
        raise InvalidDTypeError(f"a matrix is float32 or float64, not {dtype}")
    return array.astype(dtype, copy=False)


def _real_dtype(dtype: np.dtype[Any]) -> str:
    return dtype.name if dtype.kind == "f" else "float64"


def _extents(shape: Sequence[int]) -> tuple[int, int]:
    extents = shape_tuple(shape)
    if len(extents) != 2:
        raise InvalidShapeError(f"shape must be (rows, cols), got {shape!r}")
    return extents[0], extents[1]


def _checked(
    row_offsets: object, col_indices: object, values: object, shape: Sequence[int], *, narrow: bool
) -> Parts:
    rows, cols = _extents(shape)
    offsets, columns, entries = map(asarray, (row_offsets, col_indices, values))
    return core.checked_csr((offsets, columns, entries, rows, cols, entries.size, None), narrow)


def _wrapped(parts: Parts) -> Parts:
    offsets, columns, values = map(Tensor._wrap, parts[:3])
    return offsets, columns, values, *parts[3:]


def _checked_on_host(
    offsets: Any, columns: Any, values: Any, shape: Sequence[int], dtype: str
) -> Parts:
    """With 32-bit indices. The arrays may be views of the caller's."""
    entries = _host_values(values, dtype)
    indices = _host_indices(offsets, "row_offsets"), _host_indices(columns, "col_indices")
    return _wrapped(_checked(*indices, entries, shape, narrow=True))


class CSRMatrix:
    """A matrix in compressed sparse rows. Rows may be unsorted, and repeated entries add up.

    It shares the three arrays that it is given, unless one is strided or the index widths differ:
    then it copies them all. The indices are checked only here, so they must not be changed.
    """

    __slots__ = ("_parts",)
    # Makes `ndarray @ matrix` a TypeError rather than an array of objects.
    __array_ufunc__ = None

    def __init__(
        self, row_offsets: object, col_indices: object, values: object, *, shape: Sequence[int]
    ) -> None:
        self._parts = _wrapped(_checked(row_offsets, col_indices, values, shape, narrow=False))

    @classmethod
    def _of(cls, parts: Parts) -> CSRMatrix:
        """From what the extension gives."""
        matrix = cls.__new__(cls)
        matrix._parts = _wrapped(parts)
        return matrix

    @classmethod
    def from_numpy(
        cls,
        row_offsets: Any,
        col_indices: Any,
        values: Any,
        *,
        shape: Sequence[int],
        device: Device | str | None = None,
        queue: Queue | None = None,
        dtype: Any = "float32",
    ) -> CSRMatrix:
        """A copy on `device`, by default the best one, with uint32 indices and `dtype` values."""
        target = resolve_device(device, queue)
        host = _checked_on_host(row_offsets, col_indices, values, shape, dtype_name(dtype))
        offsets, columns = (Tensor(part, shape=part.shape, dtype="uint32") for part in host[:2])
        return cls._of(core.copy_csr((offsets, columns, *host[2:]), target._open(), queue))

    @classmethod
    def from_coo(
        cls,
        row_indices: Any,
        col_indices: Any,
        values: Any,
        *,
        shape: Sequence[int],
        device: Device | str | None = None,
        queue: Queue | None = None,
    ) -> CSRMatrix:
        """From entries in any order. They are sorted, and repeated ones summed, on `device`.

        By default that is where the arrays live. Integer values from the host become float64.
        """
        if isinstance(values, np.ndarray) or not hasattr(values, "__dlpack__"):
            values = _host_values(values, _real_dtype(np.asanyarray(values).dtype))
        given = {"row_indices": row_indices, "col_indices": col_indices}
        indices = [
            _host_indices(a, name) if isinstance(a, np.ndarray | Sequence) else a
            for name, a in given.items()
        ]
        arrays = [*indices, values]
        if device is not None:
            arrays = [asarray(array, device, queue=queue) for array in arrays]
        return cls._of(core.csr_from_coo(arrays[0], arrays[1], arrays[2], *_extents(shape), queue))

    @classmethod
    def from_scipy(cls, matrix: Any, device: Device | str | None = None) -> CSRMatrix:
        """A copy of a SciPy matrix of any format. With no device it stays on the CPU.

        float32 and float64 are kept, and integers become float64. Other matrices go to `asmatrix`.
        """
        if not is_scipy(matrix):
            return asmatrix(matrix, device)
        given = read_foreign(matrix.tocsr(), "matrix")
        host = _checked_on_host(*given.arrays, given.shape, _real_dtype(matrix.dtype))
        return cls._of(core.copy_csr(host, resolve_device(device or "cpu")._open(), None))

    @property
    def row_offsets(self) -> Tensor:
        return Tensor._wrap(self._parts[0]._open().frozen())

    @property
    def col_indices(self) -> Tensor:
        return Tensor._wrap(self._parts[1]._open().frozen())

    @property
    def values(self) -> Tensor:
        values: Tensor = self._parts[2]
        return values

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols

    @property
    def rows(self) -> int:
        return self._parts[3]

    @property
    def cols(self) -> int:
        return self._parts[4]

    @property
    def nnz(self) -> int:
        return self._parts[5]

    @property
    def dtype(self) -> str:
        return self.values.dtype

    @property
    def device(self) -> Device:
        return self.values.device

    @property
    def backend(self) -> str:
        return self.device.backend

    def to(self, device: Device | str) -> CSRMatrix:
        """The same matrix on `device`. That is this one, if it is there."""
        if device == self.backend or resolve_device(device) == self.device:
            return self
        return self._of(core.copy_csr(self._parts, resolve_device(device)._open(), None))

    def to_scipy(self) -> Any:
        """A copy, as a ``scipy.sparse.csr_array``."""
        from scipy.sparse import csr_array  # noqa: PLC0415 (SciPy is slow to import)

        offsets, columns = (array.to_numpy().astype(np.int32) for array in self._parts[:2])
        return csr_array((self.values.to_numpy(), columns, offsets), shape=self.shape)

    def matvec(
        self,
        x: object,
        out: object = None,
        *,
        alpha: float = 1.0,
        beta: float = 0.0,
        backend: str = "auto",
        queue: Queue | None = None,
        sync: bool = False,
    ) -> Any:
        """``out = alpha * A @ x + beta * out``, for a vector or a dense matrix."""
        return core.csr_multiply(self._parts, x, out, alpha, beta, backend, queue, sync)

    def diagonal(self) -> Tensor:
        entries: Tensor = core.csr_diagonal(self._parts)
        return entries

    @property
    def T(self) -> CSRMatrix:  # noqa: N802
        """The transpose, with sorted rows. It is a new matrix each time, so keep it."""
        return self._of(core.csr_transpose(self._parts))

    def __matmul__(self, x: object) -> Any:
        if not is_sparse(x):
            return self.matvec(x)
        return self._of(core.csr_product(self._parts, parts_of(x, "b"), 1.0, "auto", None, False))

    def _plus(self, other: object, sign: float) -> Any:
        if not is_sparse(other):
            return NotImplemented
        right = parts_of(other, "b")
        return self._of(core.csr_add(self._parts, right, 1.0, sign, "auto", None, False))

    def __add__(self, other: object) -> Any:
        return self._plus(other, 1.0)

    def __sub__(self, other: object) -> Any:
        return self._plus(other, -1.0)

    def __repr__(self) -> str:
        return f"<CSRMatrix {self.shape}, {self.nnz} entries of {self.dtype} on {self.device}>"


def is_sparse(obj: object) -> bool:
    return isinstance(obj, CSRMatrix) or (not isinstance(obj, Tensor) and is_foreign(obj))


def _converted(given: Foreign, device: Device | str | None) -> CSRMatrix:
    if given.format == "coo":
        return CSRMatrix.from_coo(*given.arrays, shape=given.shape, device=device)
    is_csr = given.format == "csr"
    matrix = CSRMatrix(*given.arrays, shape=given.shape if is_csr else given.shape[::-1])
    if device is not None:
        matrix = matrix.to(device)
    return matrix if is_csr else matrix.T


def parts_of(matrix: object, name: str) -> Parts:
    """For one call. It gets another library's own arrays, so that it is ordered with that."""
    if isinstance(matrix, CSRMatrix):
        return matrix._parts
    given = read_foreign(matrix, name)
    if given.format != "csr":
        return _converted(given, None)._parts
    return *given.arrays, *given.shape, len(given.arrays[2]), None


def asmatrix(matrix: Any, device: Device | str | None = None) -> CSRMatrix:
    """A sparse matrix of SciPy, CuPy or PyTorch as a CSRMatrix, on `device` or where it lives.

    A CSR matrix of floats that is already there is shared, and its indices must then not change.
    SciPy's is copied if its rows are unsorted or repeat a column, since SciPy mends that in place.
    """
    if isinstance(matrix, CSRMatrix):
        return matrix if device is None else matrix.to(device)
    given = read_foreign(matrix, "matrix")
    made = _converted(given, device)
    is_shared = made.backend == "cpu" and is_scipy(matrix) and matrix.format == "csr"
    return CSRMatrix.from_scipy(matrix) if is_shared and not matrix.has_canonical_format else made
