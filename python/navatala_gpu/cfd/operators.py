"""Finite-volume operators. The linear ones are exact for a linear field, on any mesh."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._native import core
from ..errors import InvalidArgumentError, InvalidShapeError
from ..runtime import Queue
from ._arguments import Reals, expect, real, reals
from .conditions import NormalGradient
from .mesh import Mesh

Conditions = Mapping[str, Any] | None


def _condition(mesh: Mesh, field: Any, patch: str, given: Any) -> tuple[str, bool, Reals]:
    if patch not in mesh.patches:
        known = ", ".join(mesh.patches)
        raise InvalidArgumentError(f"the mesh has no patch {patch!r}; it has {known}")
    is_gradient = isinstance(given, NormalGradient)
    values = reals(given.value if is_gradient else given, f"the boundary of '{patch}'")
    shape = len(mesh.patches[patch]), *getattr(field, "shape", ())[1:]
    if values.shape not in ((), shape[1:], shape):
        raise InvalidShapeError(
            f"the boundary of '{patch}' must be one value or have shape {shape}, got {values.shape}"
        )
    return patch, is_gradient, np.broadcast_to(values, shape)


def _apply(
    name: str,
    mesh: Mesh,
    field: object,
    boundary: Conditions,
    where: tuple[str, Queue | None, bool],
    on_faces: object = None,
    scheme: str = "linear",
    scale: float = 1.0,
) -> Any:
    expect(mesh, Mesh, "mesh", "a Mesh")
    expect(boundary, Mapping | None, "boundary", "a dict of patches' names")
    conditions = [_condition(mesh, field, *item) for item in (boundary or {}).items()]
    return core.apply_operator(
        name, mesh._handle, field, conditions, on_faces, scheme, scale, *where
    )


def gradient(
    mesh: Mesh,
    field: object,
    boundary: Conditions = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """By least squares: (n_cells, 3), or (n_cells, k, 3), with the direction last."""
    return _apply("gradient", mesh, field, boundary, (backend, queue, sync))


def interpolate(
    mesh: Mesh,
    field: object,
    boundary: Conditions = None,
    backend: str = "auto",
    *,
    scheme: str = "linear",
    flux: object = None,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The field at each face's centre. The schemes "upwind" and "limited" need a flux."""
    return _apply("interpolate", mesh, field, boundary, (backend, queue, sync), flux, scheme)


def flux(
    mesh: Mesh,
    velocity: object,
    boundary: Conditions = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """Of an (n_cells, 3) field through each face, out of its owner. It is zero on empty patches."""
    return _apply("flux", mesh, velocity, boundary, (backend, queue, sync))


def divergence(
    mesh: Mesh,
    field: object,
    boundary: Conditions = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """Of an (n_cells, 3) field, or of a flux, which has shape (n_faces,)."""
    return _apply("divergence", mesh, field, boundary, (backend, queue, sync))


def convection(
    mesh: Mesh,
    field: object,
    flux: object,
    boundary: Conditions = None,
    backend: str = "auto",
    *,
    scheme: str = "limited",
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The divergence of flux times field. The scheme is "linear", "upwind" or "limited"."""
    return _apply("convection", mesh, field, boundary, (backend, queue, sync), flux, scheme)


def laplacian(
    mesh: Mesh,
    field: object,
    boundary: Conditions = None,
    backend: str = "auto",
    *,
    diffusivity: object = 1.0,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """div(diffusivity grad field), corrected for non-orthogonal faces.

    The diffusivity is a number, or has one for each face.
    """
    where = backend, queue, sync
    if isinstance(diffusivity, numbers.Real):
        return _apply("laplacian", mesh, field, boundary, where, scale=float(diffusivity))
    return _apply("laplacian", mesh, field, boundary, where, diffusivity)


def advect(
    mesh: Mesh,
    alpha: object,
    flux: object,
    dt: float,
    boundary: Conditions = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """A liquid fraction after one step of VofSolver's transport, which keeps its edge sharp.

    It stays within [0, 1], and its volume is kept if the flux is free of divergence. `boundary`
    gives the alpha of what enters; by default it is that of the cell. The call waits, to refuse a
    Courant number above 1.
    """
    where = backend, queue, sync
    return _apply("advect", mesh, alpha, boundary, where, flux, scale=real(dt, "dt"))
