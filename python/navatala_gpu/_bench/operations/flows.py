"""Dam breaks. Each is one whole run, which is checked when it ends."""

import math
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from ... import cfd
from ...cfd._openfoam.case import Case as FoamCase
from ...cfd._openfoam.dictionary import read_dictionary
from ...runtime import Device
from ..dam_case import TUTORIAL_CELLS, tank, write_case
from ..entry import Case, Probe, Target, cpu_speedup, operation, share_of_cuda
from ..matrices import cube_side
from ..memory import watching
from ..results import Row, cause_of

_END = 0.3
_WATER, _AIR = cfd.Fluid(1000, 1e-3), cfd.Fluid(1, 1.48e-5)
_SIDE = 0.584
# The water's centre at the end, as interFoam of OpenFOAM v1912 has it with 36,288 cells.
_TANK_CENTRE = 0.210624, 0.086148
_VOLUME_TOLERANCE = {"float64": 1e-6, "float32": 1e-4}
# Where Debian's OpenFOAM keeps what its programs read as they start.
_DEBIAN_OPENFOAM = "/usr/share/openfoam"


def _centre(mesh: cfd.Mesh, alpha: Any) -> Any:
    return np.average(mesh.cell_centres, axis=0, weights=alpha * mesh.cell_volumes)


def _check(row: Row, what: str, error: float, tolerance: float) -> bool:
    row.error = error
    if not error <= tolerance:
        row.status, row.note = (
            "wrong",
            f"{what} is off by {error:.1e}, where {tolerance:.1e} is allowed",
        )
    return row.status == "ok"


def _record(row: Row, solver: cfd.VofSolver, seconds: float) -> None:
    row.seconds, row.note = seconds, f"{solver.steps} steps"
    row.rate, row.unit = 1e-6 * solver.mesh.n_cells * solver.steps / seconds, "M cell-steps/s"


def _warm_up(device: Device, dtype: str) -> None:
    """Compiles the kernels."""
    if device.is_gpu:
        _column(48, device, dtype).run(_END)
    elif device != "cpu":
        _column(6, device, dtype).step()


def _by_interfoam(case: Path, mesh: cfd.Mesh) -> tuple[float, Any]:
    """Its seconds, and its water's centre."""
    environment = {"WM_PROJECT_DIR": _DEBIAN_OPENFOAM, **os.environ, "PWD": str(case)}
    start = time.perf_counter()
    subprocess.run(["interFoam"], cwd=case, env=environment, capture_output=True, check=True)
    seconds = time.perf_counter() - start
    alpha = read_dictionary(case / f"{_END}" / "alpha.water").values(
        "internalField", mesh.n_cells, 1
    )
    return seconds, _centre(mesh, alpha)


@operation(Case(36288, 36288, 142, "tutorial, {n} cells", "float64", [cpu_speedup(3.0)]))
def dam_break(n: int, dtype: str) -> Probe:
    """OpenFOAM's damBreak case to t = 0.3, from reading its files on, with about n cells"""
    refinement = math.sqrt(n / TUTORIAL_CELLS)

    def run(device: Device, row: Row) -> None:
        _warm_up(device, dtype)
        with tempfile.TemporaryDirectory() as folder:
            write_case(Path(folder), tank(refinement))
            start = time.perf_counter()
            arguments = FoamCase(Path(folder)).solver_arguments()
            solver = cfd.VofSolver(**arguments, dtype=dtype, backend=device)
            solver.run(_END)
            mesh, alpha = solver.mesh, solver.alpha
            seconds = time.perf_counter() - start
            # A cell's width, since the first water is whole cells.
            tolerance = max(0.0127 / refinement, 0.002)
            centre = _centre(mesh, alpha)
            if not _check(
                row, "the water's centre", math.dist(centre[:2], _TANK_CENTRE), tolerance
            ):
                return
            _record(row, solver, seconds)
            if device == "cpu" and shutil.which("interFoam"):
                try:
                    theirs, their_centre = _by_interfoam(Path(folder), mesh)
                    if not math.dist(centre, their_centre) <= tolerance:
                        raise ArithmeticError("its water's centre is not where ours is")
                    row.peer_seconds["interFoam"] = theirs
                except Exception as error:
                    row.peer_failures["interFoam"] = cause_of(error)

    return Probe(run)


def _column(side: int, device: Device, dtype: str) -> cfd.VofSolver:
    """A column in one corner of a closed cube."""
    mesh = cfd.Mesh.box((side,) * 3, size=(_SIDE,) * 3)
    alpha = (mesh.cell_centres < _SIDE * np.array([0.25, 0.5, 0.5])).all(axis=1)
    return cfd.VofSolver(
        mesh, _WATER, _AIR, alpha,
        gravity=(0, -9.81, 0), surface_tension=0.07, dtype=dtype, backend=device,
    )  # fmt: skip


_GPUS = "cuda", "opencl", "vulkan"
_TARGETS = (
    Target("rate", 60, card="H100"),
    share_of_cuda(1 / 1.3),
    Target("bytes_per_cell", 1500, _GPUS),
)


@operation(
    Case(160**3, (), (), "{side}^3", "float64", _TARGETS),
    Case((), 40**3, 6**3, "{side}^3", "float64"),
)
def dam_break_3d(n: int, dtype: str) -> Probe:
    """VofSolver.run to t = 0.3, as a column collapses in a closed cube of n cells"""

    def run(device: Device, row: Row) -> None:
        _warm_up(device, dtype)
        device.sync()
        device.empty_cache()
        idle = device.memory_usage().in_use
        with watching(device, period=0.005) as held:
            solver = _column(cube_side(n), device, dtype)
            before = solver.alpha
            iterations: list[int] = []
            start = time.perf_counter()
            solver.run(_END, callback=lambda now: iterations.append(now._progress.iterations))
            seconds = time.perf_counter() - start
        drift = abs(solver.alpha.sum() / before.sum() - 1)
        if _check(row, "the water's volume", drift, _VOLUME_TOLERANCE[dtype]):
            _record(row, solver, seconds)
            row.note = f"{row.note}, of {np.mean(iterations):.1f} pressure iterations"
            row.bytes_per_cell = (max(held) - idle) / solver.mesh.n_cells

    return Probe(run)
