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
    return core.csr_spmv(
        row_offsets, col_indices, values, x, y, rows, cols, nnz, backend, queue, sync, False
    )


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


def _checked(
    row_offsets: object, col_indices: object, values: object, shape: Sequence[int], *, narrow: bool
) -> tuple[list[Tensor], tuple[int, int]]:
    extents = shape_tuple(shape)
    if len(extents) != 2:
        raise InvalidShapeError(f"shape must be (rows, cols), got {shape!r}")
    rows, cols = extents
    offsets, columns, entries = map(asarray, (row_offsets, col_indices, values))
    handles = core.checked_csr(offsets, columns, entries, rows, cols, entries.size, narrow)
    return [Tensor._wrap(handle) for handle in handles], (rows, cols)


def _checked_on_host(
    offsets: Any, columns: Any, values: Any, shape: Sequence[int], dtype: str
) -> tuple[list[Tensor], tuple[int, int]]:
    """With 32-bit indices. The arrays may be views of the caller's."""
    entries = _host_values(values, dtype)
    indices = _host_indices(offsets, "row_offsets"), _host_indices(columns, "col_indices")
    return _checked(*indices, entries, shape, narrow=True)


class CSRMatrix:
    """A matrix in compressed sparse rows. Rows may be unsorted, and repeated entries add up.

    It shares the three arrays that it is given, unless one is strided or the index widths differ:
    then it copies them all. The indices are checked only here, so they must not be changed.
    """

    __slots__ = ("_arrays", "_shape")
    # Makes `ndarray @ matrix` a TypeError rather than an array of objects.
    __array_ufunc__ = None

    def __init__(
        self, row_offsets: object, col_indices: object, values: object, *, shape: Sequence[int]
    ) -> None:
        self._arrays, self._shape = _checked(row_offsets, col_indices, values, shape, narrow=False)

    @classmethod
    def _of(cls, arrays: list[Tensor], shape: tuple[int, int]) -> CSRMatrix:
        """From arrays that have been checked."""
        matrix = cls.__new__(cls)
        matrix._arrays, matrix._shape = arrays, shape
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
        host, extents = _checked_on_host(row_offsets, col_indices, values, shape, dtype_name(dtype))
        host[:2] = (Tensor(indices, shape=indices.shape, dtype="uint32") for indices in host[:2])
        return cls._of([Tensor.from_numpy(a, device=target, queue=queue) for a in host], extents)

    @classmethod
    def from_scipy(cls, matrix: Any, device: Device | str | None = None) -> CSRMatrix:
        """A copy of a SciPy matrix of any format. With no device it stays on the CPU.

        float32 and float64 are kept, and integers become float64.
        """
        if not hasattr(matrix, "tocsr"):
            raise InvalidDTypeError(f"expected a SciPy sparse matrix, got {type(matrix).__name__}")
        csr = matrix.tocsr()
        dtype = csr.dtype.name if csr.dtype.kind == "f" else "float64"
        # SciPy allows spare room after the last entry.
        used = slice(max(int(csr.indptr[-1]), 0))
        host, shape = _checked_on_host(
            csr.indptr, csr.indices[used], csr.data[used], csr.shape, dtype
        )
        # Never a view: SciPy sorts and compacts its arrays in place, even inside its solvers.
        target = resolve_device(device or "cpu")
        return cls._of([Tensor.from_numpy(a, device=target) for a in host], shape)

    @property
    def row_offsets(self) -> Tensor:
        return Tensor._wrap(self._arrays[0]._open().frozen())

    @property
    def col_indices(self) -> Tensor:
        return Tensor._wrap(self._arrays[1]._open().frozen())

    @property
    def values(self) -> Tensor:
        return self._arrays[2]

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    @property
    def rows(self) -> int:
        return self._shape[0]

    @property
    def cols(self) -> int:
        return self._shape[1]

    @property
    def nnz(self) -> int:
        return self.values._open().shape[0]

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
        """The same matrix on `device`. It shares this one's arrays if they are there."""
        return self._of([array.to(device) for array in self._arrays], self._shape)

    def to_scipy(self) -> Any:
        """A copy, as a ``scipy.sparse.csr_array``."""
        from scipy.sparse import csr_array  # noqa: PLC0415 (SciPy is slow to import)

        offsets, columns = (array.to_numpy().astype(np.int32) for array in self._arrays[:2])
        return csr_array((self.values.to_numpy(), columns, offsets), shape=self._shape)

    def matvec(
        self,
        x: object,
        out: object = None,
        *,
        backend: str = "auto",
        queue: Queue | None = None,
        sync: bool = False,
    ) -> Any:
        """``out = A @ x``."""
        (offsets, columns, values), (rows, cols) = self._arrays, self._shape
        return core.csr_spmv(
            offsets, columns, values, x, out, rows, cols, self.nnz, backend, queue, sync, True
        )

    def __matmul__(self, x: object) -> Any:
        return self.matvec(x)

    def __repr__(self) -> str:
        return f"<CSRMatrix {self._shape}, {self.nnz} entries of {self.dtype} on {self.device}>"
