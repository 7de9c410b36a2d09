"""Incompressible flow of one fluid or two, by the Volume-of-Fluid method."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._native import core
from .._progress import progress_display
from .._ranks import ALONE, Ranks
from ..errors import InvalidArgumentError, InvalidDTypeError, InvalidShapeError
from ..runtime import Device
from ..sparse._placement import choose_device
from ._arguments import Indices, Reals, expect, path_of, real, reals, vectors
from ._checkpoint import (
    Checkpoint,
    naming_the_checkpoint,
    read_checkpoint,
    write_checkpoint,
    write_parts,
)
from ._handout import handed_out
from ._parts import FLUX, Part, State
from ._picture import write_picture
from ._settings import settings_of
from ._vtk import VtkWriter, is_partitioned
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


class LocalFields(NamedTuple):
    """One rank's cells, by their numbers in the mesh, and copies of what they hold."""

    cells: Indices
    cell_centres: Reals
    cell_volumes: Reals
    alpha: Reals
    velocity: Reals
    pressure: Reals


def _place(backend: Device | str, dtype: Any, ranks: Ranks) -> tuple[Device, str]:
    try:
        name = "float64" if dtype is None else np.dtype(dtype).name
    except TypeError:
        name = str(dtype)
    if name not in ("float32", "float64"):
        raise InvalidDTypeError(f"dtype must be float32 or float64, got {name}")
    device = choose_device(backend, name, [], ranks)
    return device, "float32" if dtype is None and not device._open().has_f64 else name


def _for_each_cell(mesh: Mesh, values: Reals, name: str) -> Reals:
    """`values` has one row, or a row for each cell."""
    if len(values) not in (1, mesh.n_cells):
        raise InvalidShapeError(
            f"{name} must have a row for each of the {mesh.n_cells} cells, got {len(values)}"
        )
    return np.broadcast_to(values, (mesh.n_cells, *values.shape[1:]))


def _first_velocity(mesh: Mesh, velocity: object) -> Reals:
    if velocity is None:
        return np.empty(0)
    return _for_each_cell(mesh, vectors(velocity, "velocity"), "velocity")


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
    comm: an mpi4py communicator, among whose ranks the mesh is cut. The other arguments are still
        for the whole mesh. A rank other than 0 may give None for `mesh`, and then takes all but
        `dtype` and `backend` from rank 0. Every rank must make each call, and read `alpha`,
        `velocity` or `pressure`, but any may read `local` alone.
    """

    def __init__(
        self,
        mesh: Mesh | None,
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
        comm: Any = None,
    ) -> None:
        self._ranks = ranks = ALONE if comm is None else Ranks.of(comm)
        with ranks.together("VofSolver"):
            whole = None
            if mesh is not None or ranks.is_root:
                expect(mesh, Mesh, "mesh", "a Mesh")
                assert mesh is not None
                named = {} if boundaries is None else boundaries
                settings = settings_of(
                    liquid, gas, gravity, surface_tension, named, courant, max_time_step
                )
                state = {
                    "alpha": _first_alpha(mesh, alpha, gas is not None),
                    "velocity": _first_velocity(mesh, velocity),
                    "time": np.array(real(time, "time")),
                }
                whole = Checkpoint(mesh, settings, "", state)
            own = self._adopt(whole, backend, dtype)
            self._flow.start(own["alpha"], own["velocity"], float(own["time"]))

    def _adopt(self, whole: Checkpoint | None, backend: Device | str, dtype: Any) -> State:
        """Makes the flow, and returns this rank's share of the state."""
        ranks = self._ranks
        self._stamp = ranks.stamp()
        self._device, self._dtype = _place(backend, dtype, ranks)
        self._mesh = whole.mesh if whole else None
        self._n_cells = ranks.broadcast(whole.mesh.n_cells if whole else 0)
        # The extension runs without the GIL.
        self._lock = threading.RLock()
        self._part: Part | None
        place = self._device._open(), self._dtype == "float32"
        if whole and ranks.size == 1:
            self._settings, self._part, self._vtk = whole.settings, None, VtkWriter(whole.mesh)
            self._flow = core.Flow(whole.mesh._handle, whole.settings, *place)
            return whole.state
        ranks.check_same({"dtype": self._dtype})
        self._settings, part, state = handed_out(ranks, whole)
        self._part, self._vtk = part, VtkWriter(part, ranks)
        self._flow = core.Flow.on_part(part, self._settings, *place, ranks.handle)
        if FLUX in state:
            state[FLUX] = state[FLUX][: self._flow.active_faces()]
        return state

    def _together(self, name: str) -> AbstractContextManager[None]:
        return self._ranks.together(name, self)

    @property
    def mesh(self) -> Mesh:
        """The whole mesh, on a rank that has it."""
        if self._mesh is None:
            raise InvalidArgumentError(
                f"rank {self._ranks.rank} does not have the whole mesh, though rank 0 does; "
                "its own cells are in `local`"
            )
        return self._mesh

    @property
    def device(self) -> Device:
        """Where the fields are kept."""
        return self._device

    @property
    def dtype(self) -> str:
        """What the steps are computed in: "float32" or "float64"."""
        return self._dtype

    @property
    def _progress(self) -> _Progress:
        with self._lock:
            return _Progress(*self._flow.progress())

    @property
    def time(self) -> float:
        """The time that the flow has reached."""
        return self._progress.time

    @property
    def steps(self) -> int:
        """How many steps have been taken."""
        return self._progress.steps

    def _whole(self, name: str) -> Reals:
        with self._lock, self._together(name):
            values: Reals = getattr(self._flow, name)()
            if self._part is None:
                return values
            whole = np.zeros((self._n_cells, *values.shape[1:]))
            whole[self._part.own_cells] = values[: self._part.n_cells]
            return self._ranks.reduced(whole)

    @property
    def alpha(self) -> Reals:
        """The liquid's share of each cell. Like the other fields, it is a copy in float64."""
        return self._whole("alpha")

    @property
    def velocity(self) -> Reals:
        """At each cell's centre: (n_cells, 3)."""
        return self._whole("velocity")

    @property
    def pressure(self) -> Reals:
        """The whole pressure, weight included. With no open patch, its mean over the cells is 0."""
        return self._whole("pressure")

    @property
    def local(self) -> LocalFields:
        """This rank's cells, which with no `comm` are all of them.

        It has their numbers as `cells`, and their `cell_centres`, `cell_volumes`, `alpha`,
        `velocity` and `pressure`.
        """
        part, flow = self._part, self._flow
        held = part or self.mesh
        cells = part.cells if part else np.arange(held.n_cells, dtype=np.int32)
        with self._lock:
            fields = flow.alpha(), flow.velocity(), flow.pressure()
        copies = cells.copy(), held.cell_centres.copy(), held.cell_volumes.copy()
        return LocalFields._make(array[: held.n_cells] for array in (*copies, *fields))

    def step(self, dt: float | None = None) -> float:
        """Takes one step, by default as long as is safe, and returns its length.

        One that diverges raises RuntimeFailureError, and changes nothing. After Ctrl-C a step has
        been taken whole, or not at all.
        """
        with self._lock, self._together("step"):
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
        with self._together("run"):
            end, start = real(until, "until"), self.time
            is_shown = progress and self._ranks.is_root
            with progress_display(end - start) if is_shown else nullcontext() as show:
                while self._step_towards(end):
                    if show:
                        show(self.time - start, str(self._progress))
                    if callback is not None:
                        callback(self)

    def _step_towards(self, until: float) -> bool:
        with self._lock, self._together("step of a run"):
            return self._flow.step_towards(until)

    def write_vtk(self, path: str | os.PathLike[str]) -> None:
        """Writes the fields for ParaView: to a .vtu, a .pvtu, a legacy .vtk, or a .pvd series.

        NAME.pvtu lists a file from each rank, in the folder NAME. A series NAME.pvd owns the files
        NAME_0000.vtu and so on, or on several ranks .pvtu. It gains one for this time, and forgets
        any that are not earlier.
        """
        with self._lock, self._together("write_vtk"):
            target = self._agreed(path)
            source = self.local if is_partitioned(target) else self
            fields = {name: getattr(source, name) for name in ("alpha", "velocity", "pressure")}
            if is_partitioned(target) or self._part is None:
                self._vtk.write(target, self.time, fields)
            elif self._ranks.is_root:
                VtkWriter(self.mesh).write(target, self.time, fields)

    def _agreed(self, path: str | os.PathLike[str]) -> Path:
        target = path_of(path)
        self._ranks.check_same({"path": target})
        return target

    def write_png(self, path: str | os.PathLike[str], field: str | None = None) -> None:
        """Draws "alpha", "speed" or "pressure" on a mesh one cell thick. It needs matplotlib.

        The default is alpha, or with one phase, the speed.
        """
        with self._lock, self._together("write_png"):
            name = field or ("alpha" if self._settings["gas"] else "speed")
            if name not in ("alpha", "speed", "pressure"):
                raise InvalidArgumentError(f"field must be alpha, speed or pressure, got {name!r}")
            is_speed = name == "speed"
            values = np.linalg.norm(self.velocity, axis=1) if is_speed else getattr(self, name)
            if self._ranks.is_root:
                write_picture(path_of(path), self.mesh, name, values, self.time)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the mesh, the settings and the state to one file, all at once or not at all.

        On several ranks, each writes its own fields beside it, in the folder PATH.parts.
        """

        def whole(state: State) -> Checkpoint:
            return Checkpoint(self.mesh, self._settings, self._dtype, state)

        with self._lock, self._together("save"):
            target, state = self._agreed(path), self._flow.checkpoint()
            if self._part is None:
                write_checkpoint(target, whole(state))
            else:
                write_parts(target, self._ranks, self._part, state, whole)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        backend: Device | str = "auto",
        *,
        dtype: Any = None,
        comm: Any = None,
    ) -> VofSolver:
        """A saved run, on any backend and any number of ranks, by default in its own dtype.

        On the same device and as many ranks, it goes on to the same bits as if it had never
        stopped. Rank 0 reads it, and alone has the whole `mesh`.
        """
        solver = cls.__new__(cls)
        solver._ranks = ranks = ALONE if comm is None else Ranks.of(comm)
        with ranks.together("load"):
            source = solver._agreed(path)
            saved = read_checkpoint(source) if ranks.is_root else None
            own_dtype = ranks.broadcast(saved and saved.dtype)
            device, _ = _place(backend, own_dtype if dtype is None else dtype, ranks)
            with naming_the_checkpoint(source):
                state = solver._adopt(saved, device, own_dtype if dtype is None else dtype)
                solver._flow.resume(state)
        return solver

    def __repr__(self) -> str:
        cells = f"{self._n_cells:,} cells"
        return f"<VofSolver of {cells} on {self._device} in {self._dtype}, at t = {self.time:g}>"
