"""The CSR matrix."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from .._native import core
from ..errors import InvalidArgumentError, InvalidDTypeError, InvalidShapeError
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


def _extents(shape: Sequence[int]) -> tuple[int, int]:
    extents = shape_tuple(shape)
    if len(extents) != 2:
        raise InvalidShapeError(f"shape must be (rows, cols), got {shape!r}")
    return extents[0], extents[1]


def _unchecked(offsets: object, columns: object, values: Any, shape: Sequence[int]) -> Parts:
    return offsets, columns, values, *_extents(shape), math.prod(values.shape), None


def _wrapped(parts: Parts) -> Parts:
    offsets, columns, values = map(Tensor._wrap, parts[:3])
    return offsets, columns, values, *parts[3:]


def _copied(parts: Parts, device: Device | str | None) -> CSRMatrix:
    target = None if device is None else resolve_device(device)._open()
    return CSRMatrix._of(core.copy_csr(parts, target, None))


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
        offsets, columns, entries = map(asarray, (row_offsets, col_indices, values))
        self._parts = _wrapped(core.checked_csr(_unchecked(offsets, columns, entries, shape)))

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
        entries = asarray(_host_values(values, dtype_name(dtype)))
        offsets = asarray(_host_indices(row_offsets, "row_offsets"))
        columns = asarray(_host_indices(col_indices, "col_indices"))
        made = core.copy_csr(_unchecked(offsets, columns, entries, shape), target._open(), queue)
        starts, places = (a.reinterpret(a.shape, "uint32", False) for a in made[:2])
        return cls._of((starts, places, *made[2:]))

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
            listed = np.asanyarray(values)
            values = _host_values(
                listed, listed.dtype.name if listed.dtype.kind == "f" else "float64"
            )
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
        """A copy of a SciPy matrix of any format, as `asmatrix` makes it."""
        return asmatrix(matrix, device)

    @property
    def row_offsets(self) -> Tensor:
        """Where each row's entries start, and then `nnz`. It is read-only."""
        return Tensor._wrap(self._parts[0]._open().frozen())

    @property
    def col_indices(self) -> Tensor:
        """Each entry's column. It is read-only."""
        return Tensor._wrap(self._parts[1]._open().frozen())

    @property
    def values(self) -> Tensor:
        """Each entry's value. They may be changed in place."""
        values: Tensor = self._parts[2]
        return values

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self.rows, self.cols

    @property
    def rows(self) -> int:
        """The number of rows."""
        return self._parts[3]

    @property
    def cols(self) -> int:
        """The number of columns."""
        return self._parts[4]

    @property
    def nnz(self) -> int:
        """The number of stored entries, zeros and repeats included."""
        return self._parts[5]

    @property
    def dtype(self) -> str:
        """ "float32" or "float64"."""
        return self.values.dtype

    @property
    def device(self) -> Device:
        """Where its arrays are."""
        return self.values.device

    @property
    def backend(self) -> str:
        """The name of its device's backend."""
        return self.device.backend

    def to(self, device: Device | str) -> CSRMatrix:
        """The same matrix on `device`. That is this one, if it is there."""
        is_there = device == self.backend or resolve_device(device) == self.device
        return self if is_there else _copied(self._parts, device)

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
        """The main diagonal, with 0 where no entry is stored."""
        entries: Tensor = core.csr_diagonal(self._parts)
        return entries

    @property
    def T(self) -> CSRMatrix:  # noqa: N802
        """The transpose, with sorted rows. It is a new matrix each time, so keep it."""
        return self._of(core.csr_transpose(self._parts))

    def __matmul__(self, x: object) -> Any:
        return _product(self, x) if is_sparse(x) else self.matvec(x)

    def __rmatmul__(self, other: object) -> Any:
        return _product(other, self) if is_sparse(other) else NotImplemented

    def __add__(self, other: object) -> Any:
        return _sum(self, other, 1.0) if is_sparse(other) else NotImplemented

    def __sub__(self, other: object) -> Any:
        return _sum(self, other, -1.0) if is_sparse(other) else NotImplemented

    def __rsub__(self, other: object) -> Any:
        return _sum(other, self, -1.0) if is_sparse(other) else NotImplemented

    def __mul__(self, factor: object) -> Any:
        if not isinstance(factor, Real):
            return NotImplemented
        scaled = _copied(self._parts, None)
        core.scal(scaled.values, float(factor), "auto", None, False)
        return scaled

    def __neg__(self) -> Any:
        return self * -1

    __radd__ = __add__
    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"<CSRMatrix {self.shape}, {self.nnz} entries of {self.dtype} on {self.device}>"


def is_sparse(obj: object) -> bool:
    return isinstance(obj, CSRMatrix) or (not isinstance(obj, Tensor) and is_foreign(obj))


def _product(a: object, b: object) -> CSRMatrix:
    left, right = parts_of(a, "a"), parts_of(b, "b")
    return CSRMatrix._of(core.csr_product(left, right, 1.0, "auto", None, False))


def _sum(a: object, b: object, sign: float) -> CSRMatrix:
    left, right = parts_of(a, "a"), parts_of(b, "b")
    return CSRMatrix._of(core.csr_add(left, right, 1.0, sign, "auto", None, False))


def _converted(given: Foreign, device: Device | str | None) -> CSRMatrix:
    """A new matrix, from any format."""
    if given.format == "coo":
        return CSRMatrix.from_coo(*given.arrays, shape=given.shape, device=device)
    if given.format == "csr":
        return _copied(_unchecked(*given.arrays, given.shape), device)
    try:
        return _copied(_unchecked(*given.arrays, given.shape[::-1]), device).T
    except InvalidArgumentError as error:
        raise InvalidArgumentError(f"in a CSC matrix, read as its transpose, {error}") from None


def parts_of(matrix: object, name: str) -> Parts:
    """For one call. It gets another library's own arrays, so that it is ordered with that."""
    if isinstance(matrix, CSRMatrix):
        return matrix._parts
    given = read_foreign(matrix, name)
    if given.format == "csr":
        return _unchecked(*given.arrays, given.shape)
    return _converted(given, None)._parts


def values_of(matrix: object, name: str) -> Any:
    """An array with the dtype that the matrix will have, and on its device."""
    if isinstance(matrix, CSRMatrix):
        return matrix.values
    return read_foreign(matrix, name).arrays[2]


def asmatrix(matrix: Any, device: Device | str | None = None, *, copy: bool = True) -> CSRMatrix:
    """A sparse matrix of SciPy, CuPy or PyTorch as a CSRMatrix, on `device` or where it lives.

    float32 and float64 are kept, and integers become float64. It is a copy, since those libraries
    rearrange a matrix in place. With ``copy=False`` a CSR matrix of floats that is already there is
    shared, and then nothing but its values may change. A CSRMatrix is only moved.
    """
    if isinstance(matrix, CSRMatrix):
        return matrix if device is None else matrix.to(device)
    given = read_foreign(matrix, "matrix")
    if not copy and given.format == "csr":
        shared = CSRMatrix(*given.arrays, shape=given.shape)
        # SciPy tidies a matrix that is not canonical in calls that only seem to read it.
        if not is_scipy(matrix) or getattr(matrix, "has_canonical_format", True):
            return asmatrix(shared, device)
    return _converted(given, device)
