"""The operators on manufactured fields."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, lgmres

from navatala_gpu import cfd

from .meshes import Array

Field = Callable[[Array], Array]


def _on_patches(mesh: cfd.Mesh, field: Field) -> dict[str, Array]:
    return {name: field(mesh.face_centres[faces]) for name, faces in mesh.patches.items()}


def _axes(mesh: cfd.Mesh) -> Array:
    """One along each axis in which a field may vary."""
    return np.array([1, 1, 0 if mesh.empty else 1])


def _away_from_patches(mesh: cfd.Mesh) -> Array:
    """The cells that neither touch a patch nor touch one that does."""
    is_near = np.zeros(mesh.n_cells, bool)
    for name in mesh.patches.keys() - mesh.empty:
        is_near[mesh.owner[mesh.patches[name]]] = True
    pairs = np.stack([mesh.owner[: len(mesh.neighbour)], mesh.neighbour])
    is_near[pairs[:, is_near[pairs].any(axis=0)]] = True
    return ~is_near


def _errors(
    mesh: cfd.Mesh, field: Field, slope: Field, curvature: Field, dtype: Any, backend: Any
) -> dict[str, Array]:
    """Each operator's result less the exact one. The vector field is the wind times the field."""
    wind = np.array([1.0, 0.6, -0.4]) * _axes(mesh)
    cells, faces = mesh.cell_centres, mesh.face_centres
    values, boundary = field(cells).astype(dtype), _on_patches(mesh, field)
    vectors = np.outer(values, wind).astype(dtype)
    vector_boundary = {name: np.outer(given, wind) for name, given in boundary.items()}
    carrier = mesh.face_areas @ wind
    flux, change = carrier.astype(dtype), slope(cells) @ wind
    sizes = np.linalg.norm(mesh.face_areas, axis=1)
    return {
        "interpolate": cfd.interpolate(mesh, values, boundary, backend) - field(faces),
        "flux": (cfd.flux(mesh, vectors, vector_boundary, backend) - carrier * field(faces))
        / sizes,
        "gradient": cfd.gradient(mesh, values, boundary, backend) - slope(cells),
        "divergence": cfd.divergence(mesh, vectors, vector_boundary, backend) - change,
        "laplacian": cfd.laplacian(mesh, values, boundary, backend) - curvature(cells),
        **{
            f"{scheme} convection": cfd.convection(
                mesh, values, flux, boundary, backend, scheme=scheme
            )
            - change
            for scheme in ("linear", "limited", "upwind")
        },
    }


def linear_errors(
    mesh: cfd.Mesh, dtype: Any = "float64", backend: Any = "auto"
) -> dict[str, float]:
    """The largest anywhere, for a field that changes by about one across the mesh."""
    slope = np.array([0.3, 1.1, 0.5]) * _axes(mesh) / np.ptp(mesh.points, axis=0).max()
    found = _errors(
        mesh, lambda x: x @ slope, lambda _: slope, lambda _: np.zeros(1), dtype, backend
    )
    del found["upwind convection"]
    return {name: float(np.abs(error).max()) for name, error in found.items()}


def _wave(mesh: cfd.Mesh) -> tuple[Field, Field, Field]:
    """It has no extreme in the unit box, where a limiter would rightly lose an order."""
    k = np.array([1.1, 0.7, 0.9]) * _axes(mesh) / np.ptp(mesh.points, axis=0).max()
    middle = (mesh.points.min(axis=0) + mesh.points.max(axis=0)) / 2
    return (
        lambda x: np.sin((x - middle) @ k),
        lambda x: np.outer(np.cos((x - middle) @ k), k),
        lambda x: -(k @ k) * np.sin((x - middle) @ k),
    )


def poisson_error(mesh: cfd.Mesh, backend: Any = "auto") -> float:
    """The root mean square, when `laplacian` is solved for a field with given boundary values."""
    field, _, curvature = _wave(mesh)
    zeros = dict.fromkeys(mesh.patches, 0.0)
    known = cfd.laplacian(mesh, np.zeros(mesh.n_cells), _on_patches(mesh, field), backend)
    operator = LinearOperator(
        (mesh.n_cells,) * 2, lambda x: cfd.laplacian(mesh, x, zeros, backend), dtype=float
    )
    solution, failed = lgmres(operator, curvature(mesh.cell_centres) - known, rtol=1e-11)
    error = np.average((solution - field(mesh.cell_centres)) ** 2, weights=mesh.cell_volumes)
    return np.inf if failed else float(np.sqrt(error))


def orders(meshes: Sequence[cfd.Mesh], backend: Any = "auto") -> dict[str, float]:
    """From the root mean square errors away from the patches, on a mesh and one twice as fine."""
    sizes = []
    for mesh in meshes:
        inside = _away_from_patches(mesh)
        found = _errors(mesh, *_wave(mesh), "float64", backend)
        sizes.append(
            {
                name: np.sqrt(
                    np.mean(
                        error[inside if len(error) == mesh.n_cells else inside[mesh.owner]] ** 2
                    )
                )
                for name, error in found.items()
            }
        )
    return {name: float(np.log2(sizes[0][name] / sizes[1][name])) for name in sizes[0]}
