"""A matrix whose rows are shared among MPI ranks."""

from __future__ import annotations

import copy
from typing import Any

from .._native import core
from .._ranks import ALONE, Ranks
from ..runtime import Device, Tensor, asarray
from ._foreign import is_scipy
from ._placement import choose_device, dtype_of, real_array, sparse_if_dense
from .matrix import _wrapped, parts_of, values_of


class Matrix:
    """A square sparse matrix, of which each rank has a run of consecutive rows.

    local_rows: this rank's, as a sparse matrix with a column for every row of all ranks. There may
        be none. They are copied.
    comm: an mpi4py communicator, by default COMM_WORLD.
    device: where to keep them, by default where they live. A backend's name, or "auto", stands for
        this rank's share of its GPUs.

    Every rank makes each call. `A @ x`, `sparse.solve` and `sparse.AMG` take and give this rank's
    rows of a vector.
    """

    __slots__ = ("_local_rows", "_parts", "_ranks", "_shape", "_stamp", "_total_nnz")
    __array_ufunc__ = None

    def __init__(
        self, local_rows: Any, comm: Any = None, *, device: Device | str | None = None
    ) -> None:
        self._ranks = ranks = Ranks.of(comm)
        with ranks.together("Matrix"):
            self._stamp = ranks.stamp()
            rows = sparse_if_dense(local_rows, "local_rows")
            if is_scipy(rows) and rows.ndim == 2 and rows.shape[1] >= 2**31 - 2**16:
                # Our own conversions have 32-bit columns.
                rows = rows.tocsr()
            values = values_of(rows, "local_rows")
            if device is not None:
                device = choose_device(device, dtype_of(values), [values], ranks)
            given = parts_of(rows, "local_rows")
            parts, first = core.distribute(ranks.handle, given, device or asarray(values).device)
            self._parts = _wrapped(parts)
            self._shape = given[4], given[4]
            self._local_rows = range(first, first + given[3])
            self._total_nnz = int(ranks.reduced(parts[5]))

    @property
    def shape(self) -> tuple[int, int]:
        """Of the whole matrix."""
        return self._shape

    @property
    def nnz(self) -> int:
        """Of the whole matrix, once repeated entries are summed."""
        return self._total_nnz

    @property
    def local_rows(self) -> range:
        """The global numbers of this rank's rows."""
        return self._local_rows

    @property
    def _values(self) -> Tensor:
        values: Tensor = self._parts[2]
        return values

    @property
    def dtype(self) -> str:
        """ "float32" or "float64"."""
        return self._values.dtype

    @property
    def device(self) -> Device:
        """Where this rank's rows are."""
        return self._values.device

    def _on(self, device: Device) -> Matrix:
        if device == self.device:
            return self
        moved = copy.copy(self)
        moved._parts = _wrapped(core.copy_csr(self._parts, device._open(), None))
        return moved

    def __matmul__(self, x: Any) -> Any:
        """Runs where the matrix is. A host array is copied there, and its product back."""
        with self._ranks.together("product", self):
            x = real_array(x, "x", self.dtype)
            return core.csr_multiply(self._parts, x, None, 1.0, 0.0, self.device, None, False)

    def __repr__(self) -> str:
        rows = self._local_rows
        return (
            f"<distributed.Matrix {self.shape} of {self.dtype}; rank {self._ranks.rank} of "
            f"{self._ranks.size} has rows {rows.start} to {rows.stop} on {self.device}>"
        )


Matrix.__module__ = "navatala_gpu.distributed"


def ranks_of(matrix: object) -> Ranks:
    return matrix._ranks if isinstance(matrix, Matrix) else ALONE


def entries_of(matrix: object, name: str) -> Any:
    """`values_of`, for a matrix that may be distributed."""
    return matrix._values if isinstance(matrix, Matrix) else values_of(matrix, name)
