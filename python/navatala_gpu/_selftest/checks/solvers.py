"""Krylov methods, preconditioners and multigrid, by residuals that SciPy computes in float64.

A poor preconditioner would still converge, so each solve has a limit on its iterations.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from ... import sparse
from ..comparisons import Array, Comparison, Tolerance, epsilon, satisfies
from ..entry import Comparisons, check
from ..trial import Trial, fetch

_GOAL = 256
# The host's own residual has a few roundings.
CONVERGED = Tolerance(_GOAL + 8)
_RESTART = 12
_GRID = 67, 61
_ONES_AND_RAMP = np.vander(np.arange(math.prod(_GRID)) % _GRID[0], 2).astype(float)


@dataclass(frozen=True)
class System:
    trial: Trial
    matrix: Any
    b: Array

    @property
    def rtol(self) -> float:
        return _GOAL * epsilon(self.trial.dtype)

    @property
    def halvings(self) -> int:
        """The iterations of a method that halves the residual in each, as multigrid must."""
        return math.ceil(-math.log2(self.rtol))

    def placed(self) -> tuple[sparse.CSRMatrix, Any]:
        matrix = self.matrix.astype(self.trial.dtype)
        return sparse.asmatrix(matrix, self.trial.device), self.trial.put(self.b)

    def iterations_of(self, method: Any, **options: Any) -> int:
        """By one of SciPy's solvers."""
        steps: list[object] = []
        method(self.matrix, self.b, rtol=self.rtol, callback=steps.append, **options)
        return len(steps)

    def solved_by(self, label: str, x: Any) -> Comparison:
        def residual(found: Array) -> float:
            return float(np.linalg.norm(self.b - self.matrix @ found) / np.linalg.norm(self.b))

        return Comparison(label, fetch(x), residual)

    def solve(self, limit: int, **options: Any) -> Comparison:
        result = sparse.solve(*self.placed(), rtol=self.rtol, maxiter=limit, **options)
        return self.solved_by(f"the residual after {result.iterations} iterations", result.x)


def diffusion(trial: Trial, shift: float = 0.0, wind: float = 0.0, spread: int = 0) -> System:
    """Five points on a grid. Rows and columns are scaled by powers of two, up to 2^spread."""
    lines = (
        scipy.sparse.diags_array(
            [-1 - wind, 2 + wind + shift, -1], offsets=[-1, 0, 1], shape=(n, n)
        )
        for n in _GRID
    )
    plain = scipy.sparse.kronsum(*lines)
    scales = 2.0 ** trial.random.integers(0, spread + 1, plain.shape[0])
    matrix = scipy.sparse.csr_array(plain * scales * scales[:, None])
    # The solution is rough, so that rounding it leaves a residual of only about an epsilon.
    return System(trial, matrix, trial.rounded(matrix @ (trial.reals(len(scales)) / scales)))


def _krylov_system(trial: Trial, method: str) -> tuple[System, int]:
    """With half as many iterations again as SciPy takes. Its GMRES stands in for those it lacks."""
    system = diffusion(trial, shift=0.5, wind=0 if method == "cg" else 0.5)
    if method in ("cg", "bicgstab"):
        needed = system.iterations_of(getattr(scipy.sparse.linalg, method))
    else:
        options = {"restart": _RESTART, "callback_type": "pr_norm"}
        needed = system.iterations_of(scipy.sparse.linalg.gmres, **options)
    return system, math.ceil(1.5 * needed)


@check("sparse.idr", CONVERGED, method="idr")
@check("sparse.gmres", CONVERGED, method="gmres")
@check("sparse.bicgstab", CONVERGED, method="bicgstab")
@check("sparse.cg", CONVERGED, method="cg")
def scipy_style(trial: Trial, method: str) -> Comparisons:
    system, limit = _krylov_system(trial, method)
    options = {"maxiter": limit}
    if method == "gmres":
        options = {"maxiter": math.ceil(limit / _RESTART), "restart": _RESTART}
    x, info = getattr(sparse, method)(*system.placed(), rtol=system.rtol, **options)
    yield system.solved_by("the residual", x)
    yield trial.same("info", info, 0)


@check("sparse.solve", CONVERGED, "fgmres")
def flexible_gmres(trial: Trial) -> Comparisons:
    system, limit = _krylov_system(trial, "fgmres")
    yield system.solve(limit, method="fgmres", precond="jacobi", restart=_RESTART)


@check("sparse.solve", CONVERGED, "ilu0", precond="ilu0", share=0.6)
@check("sparse.solve", CONVERGED, "chebyshev", precond="chebyshev", share=0.6)
@check("sparse.solve", CONVERGED, "jacobi", precond="jacobi", share=1.2)
def preconditioned(trial: Trial, precond: str, share: float) -> Comparisons:
    """It may take that share of the iterations of SciPy's CG with Jacobi."""
    system = diffusion(trial, shift=0.25, spread=4)
    jacobi = scipy.sparse.diags_array(1 / system.matrix.diagonal())
    needed = system.iterations_of(scipy.sparse.linalg.cg, M=jacobi)
    yield system.solve(math.ceil(share * needed), method="cg", precond=precond)


@check("sparse.solve", CONVERGED, "auto")
def defaults(trial: Trial) -> Comparisons:
    for wind in (0, 0.5):
        system = diffusion(trial, wind=wind)
        yield system.solve(system.halvings)


@check("sparse.AMG", CONVERGED, "near_nullspace", near_nullspace=_ONES_AND_RAMP)
@check("sparse.AMG", CONVERGED, "aggressive", coarsening="classical", aggressive_levels=1)
@check("sparse.AMG", CONVERGED, "gauss_seidel", smoother="gauss_seidel")
@check("sparse.AMG", CONVERGED, "W cycle", cycle="W", smoother="jacobi", mixed_precision=False)
@check("sparse.AMG", CONVERGED, "classical", coarsening="classical", smoother="l1_jacobi")
@check("sparse.AMG", CONVERGED, "aggregation", coarsening="aggregation")
@check("sparse.AMG", CONVERGED, "smoothed_aggregation", coarsening="smoothed_aggregation")
def multigrid(trial: Trial, **options: Any) -> Comparisons:
    system = diffusion(trial)
    amg = sparse.AMG(system.placed()[0], **options)
    rows = [level.rows for level in amg.levels]
    yield satisfies("coarser levels that add up to less", rows, lambda n: 0 < n[1:].sum() < n[0])
    yield system.solve(system.halvings, method="cg", precond=amg)


@check("sparse.AMG", CONVERGED, "update")
def update(trial: Trial) -> Comparisons:
    """A hierarchy whose every level has been multiplied by four gives a quarter."""
    system = diffusion(trial)
    amg = sparse.AMG(system.placed()[0], mixed_precision=False)
    before = amg.aslinearoperator() @ trial.typed(system.b)
    system = replace(system, matrix=4 * system.matrix)
    amg.update(system.placed()[0])
    yield trial.close("a cycle", amg.aslinearoperator() @ trial.typed(system.b), before / 4)
    yield system.solve(system.halvings, method="cg", precond=amg)
