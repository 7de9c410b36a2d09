"""Incompressible flow of one fluid or two, by the Volume-of-Fluid method."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from .._native import core
from .._progress import progress_display
from ..errors import InvalidArgumentError, InvalidDTypeError, InvalidShapeError
from ..runtime import Device
from ..sparse._placement import choose_device
from ._arguments import Reals, expect, path_of, real, reals, vectors
from ._checkpoint import Checkpoint, naming_the_checkpoint, read_checkpoint, write_checkpoint
from ._picture import write_picture
from ._settings import Settings, settings_of
from ._vtk import VtkWriter
from .conditions import Boundary, Fluid
from .mesh import Mesh


class _Progress(NamedTuple):
    time: float
    steps: int
    time_step: float
    courant: float
    iterations: int

    def __str__(self) -> str:
        return (
            f"t = {self.time:.4g}, step {self.steps}, dt = {self.time_step:.2g}, "
            f"Courant {self.courant:.2f}, {self.iterations} pressure iterations"
        )


def _place(backend: Device | str, dtype: Any) -> tuple[Device, str]:
    try:
        name = "float64" if dtype is None else np.dtype(dtype).name
    except TypeError:
        name = str(dtype)
    if name not in ("float32", "float64"):
        raise InvalidDTypeError(f"dtype must be float32 or float64, got {name}")
    device = choose_device(backend, name, [])
    return device, "float32" if dtype is None and not device._open().has_f64 else name


def _for_each_cell(mesh: Mesh, values: Reals, name: str) -> Reals:
    """`values` has one row, or a row for each cell."""
    if len(values) not in (1, mesh.n_cells):
        raise InvalidShapeError(
            f"{name} must have a row for each of the {mesh.n_cells} cells, got {len(values)}"
        )
    return np.broadcast_to(values, (mesh.n_cells, *values.shape[1:]))


def _first_alpha(mesh: Mesh, alpha: object, has_gas: bool) -> Reals:
    if alpha is None:
        if has_gas:
            raise InvalidArgumentError(
                "with a gas, alpha must give the liquid's share of each cell"
            )
        return np.empty(0)
    values = np.atleast_1d(reals(alpha, "alpha"))
    if values.ndim != 1:
        raise InvalidShapeError(f"alpha must have shape ({mesh.n_cells},), got {values.shape}")
    return _for_each_cell(mesh, values, "alpha")


class VofSolver:
    """A flow on a mesh. Its fields stay on one device. docs/CFD.md gives the method.

    gas: with None, there is one phase.
    alpha: the liquid's share of each cell.
    velocity: at the start, for all cells or for each. It is made free of divergence.
    boundaries: by patch, a Wall, Slip, Inlet or Open. A patch that is not named is a wall at rest.
    courant: the share of a cell that may flow out of it in a step. Steps shrink with it.
    dtype: by default float64, or float32 if `backend` names a device that has no float64.
    """

    def __init__(
        self,
        mesh: Mesh,
        liquid: Fluid,
        gas: Fluid | None = None,
        alpha: Any = None,
        *,
        velocity: Any = None,
        gravity: Any = (0.0, 0.0, 0.0),
        surface_tension: float = 0.0,
        boundaries: Mapping[str, Boundary] | None = None,
        courant: float = 0.5,
        max_time_step: float | None = None,
        time: float = 0.0,
        dtype: Any = None,
        backend: Device | str = "auto",
    ) -> None:
        expect(mesh, Mesh, "mesh", "a Mesh")
        named = {} if boundaries is None else boundaries
        settings = settings_of(liquid, gas, gravity, surface_tension, named, courant, max_time_step)
        fractions = _first_alpha(mesh, alpha, gas is not None)
        speeds = np.empty(0)
        if velocity is not None:
            speeds = _for_each_cell(mesh, vectors(velocity, "velocity"), "velocity")
        start = real(time, "time")
        self._flow = core.Flow(
            *self._adopt(mesh, settings, backend, dtype), fractions, speeds, start
        )

    def _adopt(
        self, mesh: Mesh, settings: Settings, backend: Device | str, dtype: Any
    ) -> tuple[core.Mesh, Settings, core.Device, bool]:
        """Returns what the extension takes first."""
        self._mesh, self._settings = mesh, settings
        self._device, self._dtype = _place(backend, dtype)
        self._vtk = VtkWriter(mesh)
        # The extension runs without the GIL.
        self._lock = threading.RLock()
        return mesh._handle, settings, self._device._open(), self._dtype == "float32"

    @property
    def mesh(self) -> Mesh:
        return self._mesh

    @property
    def device(self) -> Device:
        return self._device

    @property
    def dtype(self) -> str:
        return self._dtype

    @property
    def _progress(self) -> _Progress:
        with self._lock:
            return _Progress(*self._flow.progress())

    @property
    def time(self) -> float:
        return self._progress.time

    @property
    def steps(self) -> int:
        return self._progress.steps

    @property
    def alpha(self) -> Reals:
        """A copy, as are the other fields. Each is float64, whatever the run's dtype."""
        with self._lock:
            return self._flow.alpha()

    @property
    def velocity(self) -> Reals:
        with self._lock:
            return self._flow.velocity()

    @property
    def pressure(self) -> Reals:
        """The whole pressure, weight included. With no open patch, its mean over the cells is 0."""
        with self._lock:
            return self._flow.pressure()

    def step(self, dt: float | None = None) -> float:
        """Takes one step, by default as long as is safe, and returns its length.

        One that diverges raises RuntimeFailureError, and changes nothing. After Ctrl-C a step has
        been taken whole, or not at all.
        """
        with self._lock:
            self._flow.step(None if dt is None else real(dt, "dt"))
            return self._progress.time_step

    def run(
        self,
        until: float,
        *,
        progress: bool = False,
        callback: Callable[[VofSolver], object] | None = None,
    ) -> None:
        """Steps to exactly that time. `progress` shows a bar, and `callback` follows each step."""
        end, start = real(until, "until"), self.time
        with progress_display(end - start) if progress else nullcontext() as show:
            while self._step_towards(end):
                if show:
                    show(self.time - start, str(self._progress))
                if callback is not None:
                    callback(self)

    def _step_towards(self, until: float) -> bool:
        with self._lock:
            return self._flow.step_towards(until)

    def write_vtk(self, path: str | os.PathLike[str]) -> None:
        """Writes the fields for ParaView, to a .vtu or a legacy .vtk file, or to a .pvd series.

        A series NAME.pvd owns the files NAME_0000.vtu and so on. It gains one for this time, and
        forgets any that are not earlier.
        """
        with self._lock:
            fields = {"alpha": self.alpha, "velocity": self.velocity, "pressure": self.pressure}
            self._vtk.write(path_of(path), self.time, fields)

    def write_png(self, path: str | os.PathLike[str], field: str | None = None) -> None:
        """Draws "alpha", "speed" or "pressure" on a mesh one cell thick. It needs matplotlib.

        The default is alpha, or with one phase, the speed.
        """
        name = field or ("alpha" if self._settings["gas"] else "speed")
        if name not in ("alpha", "speed", "pressure"):
            raise InvalidArgumentError(f"field must be alpha, speed or pressure, got {name!r}")
        with self._lock:
            is_speed = name == "speed"
            values = np.linalg.norm(self.velocity, axis=1) if is_speed else getattr(self, name)
            write_picture(path_of(path), self._mesh, name, values, self.time)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the mesh, the settings and the state to one file, all at once or not at all."""
        with self._lock:
            state = self._flow.checkpoint()
        write_checkpoint(path_of(path), Checkpoint(self._mesh, self._settings, self._dtype, state))

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], backend: Device | str = "auto", *, dtype: Any = None
    ) -> VofSolver:
        """A saved run, on any backend, by default in its own dtype.

        On the same device it goes on to the same bits as if it had never stopped.
        """
        saved = read_checkpoint(path_of(path))
        solver = cls.__new__(cls)
        wanted = saved.dtype if dtype is None else dtype
        place = solver._adopt(saved.mesh, saved.settings, backend, wanted)
        with naming_the_checkpoint(path_of(path)):
            solver._flow = core.Flow.resume(*place, saved.state)
        return solver

    def __repr__(self) -> str:
        cells = f"{self._mesh.n_cells:,} cells"
        return f"<VofSolver of {cells} on {self._device} in {self._dtype}, at t = {self.time:g}>"
