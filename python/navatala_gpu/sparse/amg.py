"""Algebraic multigrid."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._native import core
from ..runtime import Device
from ._distributed import Matrix, entries_of, ranks_of
from ._placement import choose_device, dtype_of, real_array, sparse_if_dense
from .matrix import Parts, asmatrix


class Level(NamedTuple):
    rows: int
    nnz: int


class AMG:
    """A multigrid hierarchy, made and kept on one device. Give it to `solve` as `precond`.

    coarsening: "aggregation", "smoothed_aggregation" or "classical".
    smoother: "jacobi", "l1_jacobi", "chebyshev" or "gauss_seidel".
    near_nullspace: for aggregation, the vectors that A nearly annihilates, as columns; in
        elasticity, the rigid-body modes. By default a constant.
    cycle: "V", "W" or "K".
    sweeps: before each coarse correction and after it; for Chebyshev, the degree.
    strength: a connection is strong if it is at least this much of the strongest in its row.
    aggressive_levels: how many of the finest classical levels coarsen twice over.
    mixed_precision: lets a float64 matrix have a float32 hierarchy, if that is found to be safe.

    Of a `distributed.Matrix`, it is one hierarchy over all ranks, and vectors are this rank's rows.
    """

    __slots__ = ("_device", "_dtype", "_handle", "_ranks", "_stamp")

    def __init__(
        self,
        A: Any,
        *,
        coarsening: str = "auto",
        smoother: str = "auto",
        near_nullspace: Any = None,
        cycle: str = "auto",
        sweeps: int | None = None,
        strength: float | None = None,
        aggressive_levels: int = 0,
        mixed_precision: bool = True,
        backend: Device | str = "auto",
    ) -> None:
        self._ranks = ranks_of(A)
        with self._ranks.together("AMG", A):
            self._stamp = self._ranks.stamp()
            options = {
                "coarsening": coarsening,
                "smoother": smoother,
                "cycle": cycle.upper() if cycle in ("v", "w", "k") else cycle,
                "sweeps": sweeps,
                "strength": strength,
                "aggressive_levels": aggressive_levels,
                "mixed_precision": mixed_precision,
            }
            matrix = sparse_if_dense(A, "A")
            values = entries_of(matrix, "A")
            self._dtype = dtype_of(values)
            if near_nullspace is not None:
                near_nullspace = real_array(near_nullspace, "near_nullspace", self._dtype)
            self._device = choose_device(
                backend, self._dtype, [values, near_nullspace], self._ranks
            )
            self._handle = core.Amg(self._placed(matrix), near_nullspace, self._device, options)

    def _placed(self, matrix: Any) -> Parts:
        if isinstance(matrix, Matrix):
            return matrix._on(self._device)._parts
        return asmatrix(matrix, self._device)._parts

    def update(self, A: Any) -> None:
        """Takes new values on the same pattern, at a fraction of the cost of a set-up.

        The prolongators stay, so make a new AMG if the iterations grow. A failure changes nothing.
        """
        with self._ranks.together("update", self, A):
            matrix = sparse_if_dense(A, "A")
            dtype = dtype_of(entries_of(matrix, "A"))
            self._handle.update(self._placed(matrix), self._device)
        self._dtype = dtype

    @property
    def device(self) -> Device:
        """Where the hierarchy is kept."""
        return self._device

    @property
    def levels(self) -> tuple[Level, ...]:
        """The rows and the entries of each level's matrix, from the finest."""
        return tuple(Level(*level) for level in self._handle.summary()["levels"])

    @property
    def operator_complexity(self) -> float:
        """The entries of all levels, over those of the finest."""
        levels = self.levels
        return sum(level.nnz for level in levels) / levels[0].nnz

    def aslinearoperator(self) -> Any:
        """One cycle as a SciPy LinearOperator, for the M of SciPy's solvers."""
        from scipy.sparse.linalg import LinearOperator  # noqa: PLC0415 (SciPy is slow to import)

        def cycle(b: Any) -> Any:
            with self._ranks.together("cycle", self):
                return self._handle.apply(real_array(b, "b", self._dtype).ravel(), self._device)

        rows = self._handle.summary()["own_rows"]
        operator = LinearOperator((rows, rows), matvec=cycle, dtype=self._dtype)
        # Lets our own solvers stay on the device.
        operator._navatala_amg = self
        return operator

    def __repr__(self) -> str:
        about = self._handle.summary()
        is_shared = self._ranks.size > 1
        lines = [
            f"AMG on {self._device} in {about['dtype']}: {about['coarsening']}, "
            f"{about['cycle']} cycle, {about['sweeps']} x {about['smoother']}, "
            f"operator complexity {self.operator_complexity:.2f}",
            f"{'level':>7}{'rows':>14}{'entries':>16}{'per row':>10}" + f"{'ranks':>7}" * is_shared,
            *(
                f"{number:>7}{rows:>14,}{nnz:>16,}{nnz / rows:>10.1f}"
                + f"{about['holders'][number]:>7}" * is_shared
                for number, (rows, nnz) in enumerate(about["levels"])
            ),
        ]
        return "\n".join(lines) + ("  solved" if about["solves_last_level"] else "  smoothed")
