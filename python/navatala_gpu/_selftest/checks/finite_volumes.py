"""The finite-volume operators: on linear fields, for which they are exact, and by definition.

Differences lose digits to the field's size, so the scale of a derivative has the cell's width.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import cfd
from ..comparisons import Array, Tolerance, satisfies
from ..entry import Comparisons, check
from ..trial import Trial, fetch

# Six faces, each with a value, a fitted gradient and geometry that has been rounded.
_STENCIL = Tolerance(6 * 4)
_CELLS = 11, 9, 7
_WIDTH = 1 / max(_CELLS)
_SLOPE = np.array([0.3, 0.5, -0.2])
_WIND = np.array([1.0, -0.6, 0.4])


def uneven_box(trial: Trial, cells: tuple[int, ...], shift: float) -> cfd.Mesh:
    """Its points have been moved at random, by up to `shift` along each axis."""
    arguments = cfd.Mesh.box(cells)._arguments()
    shifts = trial.random.uniform(-shift, shift, arguments["points"].shape)
    return cfd.Mesh(**arguments | {"points": arguments["points"] + shifts})


@dataclass(frozen=True)
class _Ramp:
    """A linear field of a size near one, on an uneven box."""

    mesh: cfd.Mesh
    at_cells: Array
    at_faces: Array

    @classmethod
    def of(cls, trial: Trial, direction: Any = 1.0) -> "_Ramp":
        mesh = uneven_box(trial, _CELLS, 0.2 * _WIDTH)
        places = mesh.cell_centres, mesh.face_centres
        return cls(mesh, *(np.multiply.outer(0.5 + x @ _SLOPE, direction) for x in places))

    @property
    def boundary(self) -> dict[str, Array]:
        return {name: self.at_faces[faces] for name, faces in self.mesh.patches.items()}


def _outflow(mesh: cfd.Mesh, through_faces: Array) -> Array:
    leaving = np.bincount(mesh.owner, through_faces, mesh.n_cells)
    entering = np.bincount(mesh.neighbour, through_faces[: len(mesh.neighbour)], mesh.n_cells)
    return np.asarray((leaving - entering) / mesh.cell_volumes)


@check("cfd.gradient", _STENCIL)
def gradient(trial: Trial) -> Comparisons:
    ramp = _Ramp.of(trial)
    found = cfd.gradient(ramp.mesh, trial.put(ramp.at_cells), ramp.boundary)
    yield trial.close("of a ramp", found, np.tile(_SLOPE, (ramp.mesh.n_cells, 1)), 1 / _WIDTH)


@check("cfd.interpolate", _STENCIL)
def interpolate(trial: Trial) -> Comparisons:
    ramp = _Ramp.of(trial)
    found = cfd.interpolate(ramp.mesh, trial.put(ramp.at_cells), ramp.boundary)
    yield trial.close("linear", found, ramp.at_faces)

    # Along a row of equal cells the limited scheme is Koren's own.
    mesh = cfd.Mesh.box(_CELLS)
    field, cells = trial.reals(mesh.n_cells), mesh.owner[: len(mesh.neighbour)]
    carrier = trial.put(mesh.face_areas[:, 0])
    found = cfd.interpolate(mesh, trial.put(field), scheme="limited", flux=carrier)
    faces = np.flatnonzero((mesh.neighbour == cells + 1) & (cells % _CELLS[0] > 0))
    before, own, after = (field[cells[faces] + step] for step in (-1, 0, 1))
    ratios = (after - own) / (own - before)
    limiter = np.clip(np.minimum(2 * ratios, (1 + 2 * ratios) / 3), 0, 2)
    yield trial.close("limited", fetch(found)[faces], own + limiter * (own - before) / 2)


@check("cfd.flux", _STENCIL)
def flux(trial: Trial) -> Comparisons:
    ramp = _Ramp.of(trial, _WIND)
    found = cfd.flux(ramp.mesh, trial.put(ramp.at_cells), ramp.boundary)
    yield trial.close("of a ramp", found, np.vecdot(ramp.at_faces, ramp.mesh.face_areas))


@check("cfd.divergence", _STENCIL)
def divergence(trial: Trial) -> Comparisons:
    ramp = _Ramp.of(trial, _WIND)
    found = cfd.divergence(ramp.mesh, trial.put(ramp.at_cells), ramp.boundary)
    expected = _outflow(ramp.mesh, np.vecdot(ramp.at_faces, ramp.mesh.face_areas))
    yield trial.close("of a ramp", found, expected, 1 / _WIDTH)


@check("cfd.convection", _STENCIL)
def convection(trial: Trial) -> Comparisons:
    ramp = _Ramp.of(trial)
    mesh, carrier = ramp.mesh, ramp.mesh.face_areas @ _WIND
    beyond = np.r_[ramp.at_cells[mesh.neighbour], ramp.at_faces[len(mesh.neighbour) :]]
    upwind = np.where(carrier >= 0, ramp.at_cells[mesh.owner], beyond)
    placed = trial.put(ramp.at_cells), trial.put(carrier)
    for scheme in ("linear", "limited", "upwind"):
        found = cfd.convection(mesh, *placed, ramp.boundary, scheme=scheme)
        carried = upwind if scheme == "upwind" else ramp.at_faces
        yield trial.close(scheme, found, _outflow(mesh, carrier * carried), 1 / _WIDTH)


@check("cfd.laplacian", _STENCIL)
def laplacian(trial: Trial) -> Comparisons:
    """The diffusivity varies, or the result would be zero."""
    ramp = _Ramp.of(trial)
    mesh, diffusivity = ramp.mesh, np.abs(trial.reals(ramp.mesh.n_faces))
    field = trial.put(ramp.at_cells)
    found = cfd.laplacian(mesh, field, ramp.boundary, diffusivity=trial.put(diffusivity))
    expected = _outflow(mesh, diffusivity * (mesh.face_areas @ _SLOPE))
    yield trial.close("of a ramp", found, expected, 2 / _WIDTH**2)


@check("cfd.advect", _STENCIL)
def advect(trial: Trial) -> Comparisons:
    mesh, wind, dt, steps = cfd.Mesh.box((37, 31)), np.array([1, 0.5, 0]), 2.0**-7, 16
    centres, carrier = mesh.cell_centres, mesh.face_areas @ wind
    start = (np.abs(centres[:, :2] - 0.35).max(axis=1) < 0.15).astype(float)
    placed = trial.put(carrier)
    alpha = cfd.advect(mesh, trial.put(start), placed, dt)
    # Cells that are full or empty give what they hold.
    upwind = start - dt * _outflow(mesh, carrier * start[mesh.owner])
    yield trial.close("the first step", alpha, upwind)
    for _ in range(steps - 1):
        alpha = cfd.advect(mesh, alpha, placed, dt)
    end = fetch(alpha).astype(float)
    yield trial.close("the volume", end.sum(), start.sum())
    goal = start @ centres / start.sum() + steps * dt * wind

    def has_arrived(found: Array) -> bool:
        miss = np.abs(found @ centres / found.sum() - goal).max()
        return bool(miss < 0.25 / 37 and found.min() >= 0 and found.max() <= 1)

    yield satisfies("a centre within a quarter of a cell, and bounds", end, has_arrived)
