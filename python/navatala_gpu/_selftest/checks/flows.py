"""The flow solver, on flows with closed forms. The mesh, not rounding, limits most of them."""

from typing import Any

import numpy as np

from ... import cfd
from ..comparisons import Tolerance, satisfies
from ..entry import Comparisons, check
from ..trial import Trial
from .finite_volumes import uneven_box

# Enough for multigrid to have a second level.
_CELLS = 27, 25
_WATER, _AIR = cfd.Fluid(1000, 1e-3), cfd.Fluid(1, 1.48e-5)
_GRAVITY = 9.81
# The pressure solve stops at 3e-6 of the flux, and its errors are drained in the next step.
_SOLVED = Tolerance(64, 1e-5)


def _solver(trial: Trial, mesh: cfd.Mesh, *fluids: Any, **options: Any) -> cfd.VofSolver:
    return cfd.VofSolver(mesh, *fluids, **options, dtype=trial.dtype, backend=trial.device)


@check("cfd.VofSolver", _SOLVED, "pool")
def pool(trial: Trial) -> Comparisons:
    """Water under air stays at rest, and its pressure is its weight."""
    mesh, depth = cfd.Mesh.box(_CELLS), 15 / _CELLS[1]
    height = mesh.cell_centres[:, 1]
    options = {"gravity": (0, -_GRAVITY, 0), "boundaries": {"ymax": cfd.Open()}}
    solver = _solver(trial, mesh, _WATER, _AIR, height < depth, **options)
    for _ in range(3):
        solver.step()
    above = np.maximum(depth - height, 0) * (_WATER.density - _AIR.density) + (1 - height)
    yield trial.close("the pressure", solver.pressure, _GRAVITY * above)
    yield trial.close(
        "the velocity", solver.velocity, 0 * mesh.cell_centres, _GRAVITY * solver.time
    )


@check("cfd.VofSolver", _SOLVED, "dam")
def dam(trial: Trial) -> Comparisons:
    """A column collapses in a closed tank of uneven cells, and no water is lost."""
    mesh = uneven_box(trial, (11, 9, 7), 0.01)
    x, y, _ = mesh.cell_centres.T
    start, volumes, time = (x < 0.3) & (y < 0.6), mesh.cell_volumes, 0.1
    solver = _solver(trial, mesh, _WATER, _AIR, start, gravity=(0, -_GRAVITY, 0))
    solver.run(time)
    yield trial.close("the volume", solver.alpha @ volumes, start @ volumes)

    def has_sunk(alpha: Any) -> bool:
        drop = np.average(y, weights=start * volumes) - np.average(y, weights=alpha * volumes)
        return bool(0.1 < drop / (_GRAVITY * time**2 / 2) < 1)

    yield satisfies("a fall that is slower than a free one", solver.alpha, has_sunk)


# The schemes are of second order, and the pressure's wave number is 2 pi: (2 pi h)^2 / 2 is 3%.
@check("cfd.VofSolver", Tolerance(method=0.03), "vortex")
def vortex(trial: Trial) -> Comparisons:
    """Taylor and Green's, in which viscosity slows the flow and pressure balances convection."""
    mesh, viscosity, time = cfd.Mesh.box(_CELLS), 0.05, 0.1
    x, y, _ = np.pi * mesh.cell_centres.T
    start = np.column_stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y), 0 * x])
    slip = dict.fromkeys(["xmin", "xmax", "ymin", "ymax"], cfd.Slip())
    solver = _solver(trial, mesh, cfd.Fluid(1, viscosity), velocity=start, boundaries=slip)
    solver.run(time)
    decay = np.exp(-2 * np.pi**2 * viscosity * time)
    yield trial.close("the velocity", solver.velocity, decay * start)
    yield trial.close(
        "the pressure", solver.pressure, decay**2 * (np.cos(2 * x) + np.cos(2 * y)) / 4, 1
    )


# The curvature is of second order, over an interface that is two cells thick: (2 h / R)^2 / 2.
@check("cfd.VofSolver", Tolerance(method=0.035), "drop")
def drop(trial: Trial) -> Comparisons:
    """Surface tension raises the pressure inside, by Laplace's law."""
    mesh, radius, fluid = cfd.Mesh.box(_CELLS), 0.3, cfd.Fluid(1, 0.01)
    radii = np.hypot(*(mesh.cell_centres[:, :2] - 0.5).T)
    alpha = np.clip(0.5 + (radius - radii) * _CELLS[1], 0, 1)
    solver = _solver(trial, mesh, fluid, fluid, alpha, surface_tension=1)
    for _ in range(3):
        solver.step()
    jump = solver.pressure[radii < 0.15].mean() - solver.pressure[radii > 0.45].mean()
    yield trial.close("the jump in pressure", jump, 1 / radius)
