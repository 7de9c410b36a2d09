"""A laminar interFoam case, after blockMesh and setFields."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import InvalidArgumentError, NotFoundError
from ..conditions import Fluid
from ..mesh import Mesh
from .boundaries import Fields, boundary_of
from .dictionary import Dictionary, read_dictionary
from .polymesh import naming_the_mesh, read_polymesh
from .scanner import find_file

# A case may ask for more, which OpenFOAM's implicit schemes allow.
_MOST_COURANT = 0.9
# interFoam's own results leave the bounds by a little.
_ALPHA_SLACK = 0.01
# As a share of the time. The times of writes have 12 digits.
_FINEST_INTERVAL = 1e-11
# The most text that a field takes for a cell or a face.
_VECTOR_BYTES = 80
_EXTRA_PHYSICS = (
    "constant/MRFProperties",
    "constant/fvOptions",
    "system/fvOptions",
    "constant/fvModels",
    "system/fvConstraints",
    "constant/porosityProperties",
)


class Schedule(NamedTuple):
    start: float
    end: float
    write_interval: float
    # Function objects, which are not run.
    functions: list[str]


def _optional(path: Path) -> Dictionary | None:
    return read_dictionary(path) if find_file(path) else None


def _time_folders(case: Path) -> dict[float, Path]:
    number = re.compile(r"-?\d+(\.\d*)?(e[-+]?\d+)?")
    return {float(p.name): p for p in case.iterdir() if p.is_dir() and number.fullmatch(p.name)}


def _refuse_other_physics(case: Path) -> None:
    for name in ("turbulenceProperties", "momentumTransport"):
        if model := _optional(case / "constant" / name):
            if (kind := model.word("simulationType")) != "laminar":
                model.fail("simulationType", f"is {kind}, but turbulence is not supported")
            for key in ("laminarModel", "model") if "laminar" in model else ():
                model.section("laminar").choice(key, ("Stokes",), "Stokes")
    if motion := _optional(case / "constant" / "dynamicMeshDict"):
        motion.choice("dynamicFvMesh", ("staticFvMesh",))
    solution = _optional(case / "system" / "fvSolution")
    if solution and "PIMPLE" in solution and solution.section("PIMPLE").switch("frozenFlow", False):
        solution.fail("PIMPLE/frozenFlow", "is not supported")
    schemes = _optional(case / "system" / "fvSchemes")
    if schemes and "ddtSchemes" in schemes and "default" in schemes.section("ddtSchemes"):
        for word in {"localEuler", "steadyState"} & {
            *schemes.section("ddtSchemes").words("default")
        }:
            schemes.fail("ddtSchemes/default", f"is {word}, but only true time is supported")
    for name in _EXTRA_PHYSICS:
        extra = _optional(case / name)
        for key, entry in extra.entries.items() if extra else ():
            if isinstance(entry, Dictionary) and entry.switch("active", True):
                raise InvalidArgumentError(f"{case / name} is not supported, but defines {key}")


def _fluid(properties: Dictionary, phase: str) -> Fluid:
    given = properties.section(phase)
    given.choice("transportModel", ("Newtonian",))
    given.check_units("nu", 0, 2, -1)
    given.check_units("rho", 1, -3, 0)
    if given.number("nu") < 0:
        given.fail("nu", f"must not be negative, got {given.number('nu'):g}")
    return Fluid(given.positive("rho"), given.number("nu") * given.positive("rho"))


def _surface_tension(properties: Dictionary) -> float:
    if isinstance(properties.entries.get("sigma"), Dictionary):
        properties = properties.section("sigma")
        properties.choice("type", ("constant",))
    properties.check_units("sigma", 1, 0, -2)
    if (sigma := properties.number("sigma")) < 0:
        properties.fail("sigma", f"must not be negative, got {sigma:g}")
    return sigma


def _fractions(field: Dictionary, count: int) -> np.ndarray:
    alpha = field.values("internalField", count, 1)
    for cell in np.flatnonzero(~(np.abs(alpha - 0.5) <= 0.5 + _ALPHA_SLACK))[:1]:
        field.fail("internalField", f"must be from 0 to 1, got {alpha[cell]:g} in cell {cell}")
    return np.asarray(np.clip(alpha, 0, 1))


class Case:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise NotFoundError(f"{folder} is not a case folder")
        self.folder = folder
        self._control = control = read_dictionary(folder / "system" / "controlDict")
        control.choice("application", ("interFoam",), "interFoam")
        control.choice("stopAt", ("endTime",), "endTime")
        _refuse_other_physics(folder)

    def schedule(self) -> Schedule:
        control = self._control
        times = sorted(_time_folders(self.folder)) or [0.0]
        choice = control.choice("startFrom", ("startTime", "firstTime", "latestTime"), "latestTime")
        start = (
            control.number("startTime")
            if choice == "startTime"
            else times[-(choice == "latestTime")]
        )
        by_time = "adjustable", "adjustableRunTime", "runTime"
        interval = control.positive("writeInterval")
        if control.choice("writeControl", (*by_time, "timeStep"), "timeStep") == "timeStep":
            # Our steps are our own, so that many of the case's first.
            interval *= control.positive("deltaT")
        end = control.number("endTime")
        # A case with no real end has a huge endTime.
        scale = max(abs(start), min(abs(end), 1))
        if not _FINEST_INTERVAL * scale < interval < math.inf:
            control.fail("writeInterval", f"of {interval:g} is out of scale with t = {scale:g}")
        functions = control.entries.get("functions")
        names = list(functions.entries) if isinstance(functions, Dictionary) else []
        return Schedule(start, end, interval, names)

    def _step_limits(self) -> dict[str, float]:
        control = self._control
        if not control.switch("adjustTimeStep", False):
            return {"max_time_step": control.positive("deltaT")}
        courants = (control.positive(key, _MOST_COURANT) for key in ("maxCo", "maxAlphaCo"))
        return {
            "courant": min(_MOST_COURANT, *courants),
            "max_time_step": control.positive("maxDeltaT", math.inf),
        }

    def _fields(self, start: float, phase: str, mesh: Mesh) -> Fields:
        folder = _time_folders(self.folder).get(start, self.folder / f"{start:g}")
        paths = [folder / name for name in ("U", "p_rgh", f"alpha.{phase}")]
        if missing := [path for path in paths if not find_file(path)]:
            raise NotFoundError(f"{missing[0]} is missing; copy its .orig, and run setFields")
        fields = Fields(*(read_dictionary(path, _VECTOR_BYTES * mesh.n_faces) for path in paths))
        for field, units in zip(fields, ((0, 1, -1), (1, -1, -2), (0, 0, 0)), strict=True):
            field.check_units("dimensions", *units)
            if "referenceLevel" in field:
                field.fail("referenceLevel", "is not supported")
        return fields

    def solver_arguments(self) -> dict[str, Any]:
        constant = self.folder / "constant"
        properties = read_dictionary(constant / "transportProperties")
        phases = properties.words("phases")
        if len(phases) != 2:
            properties.fail("phases", f"must name two phases, got {len(phases)}")
        constants = {
            "liquid": _fluid(properties, phases[0]),
            "gas": _fluid(properties, phases[1]),
            "surface_tension": _surface_tension(properties),
            "gravity": read_dictionary(constant / "g").numbers("value", 3),
            "time": self.schedule().start,
            **self._step_limits(),
        }
        reference = _optional(constant / "hRef")
        level = reference.number("value") if reference else 0.0
        found = read_polymesh(self.folder)
        with naming_the_mesh(found.folder):
            mesh = Mesh(**found.arguments)
        fields = self._fields(self.schedule().start, phases[0], mesh)
        return {
            **constants,
            "mesh": mesh,
            "alpha": _fractions(fields.alpha, mesh.n_cells),
            "velocity": fields.velocity.values("internalField", mesh.n_cells, 3),
            "boundaries": {
                name: boundary_of(fields, name, patch, mesh.face_areas[mesh.patches[name]], level)
                for name, patch in found.patches.items()
            },
        }
