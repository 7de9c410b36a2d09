"""Meshes and first fields for the validation cases."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from navatala_gpu import cfd

Array = np.ndarray[Any, Any]


def moved(mesh: cfd.Mesh, points: Array) -> cfd.Mesh:
    sizes = {name: len(faces) for name, faces in mesh.patches.items()}
    faces = mesh.face_offsets, mesh.face_points, mesh.owner, mesh.neighbour
    return cfd.Mesh(points, *faces, sizes, mesh.empty)


def warped(cells: Sequence[int], amount: float = 0.06) -> cfd.Mesh:
    """The unit box, bent smoothly inside. Links are up to about 30 degrees off their normals."""
    mesh = cfd.Mesh.box(cells)
    points, axes = mesh.points.copy(), len(cells)
    points[:, :axes] += amount * np.sin(2 * np.pi * points[:, :axes]).prod(axis=1, keepdims=True)
    return moved(mesh, points)


def from_cells(
    points: Array, cells: Array, sides: Sequence[Sequence[int]], patch_of: Callable[[Array], Array]
) -> cfd.Mesh:
    """Convex cells of one shape, with faces of one size. `patch_of` names boundary faces."""
    faces = cells[:, sides].reshape(-1, len(sides[0]))
    owner = np.repeat(np.arange(len(cells)), len(sides))
    corners = points[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    is_inward = np.sum(normals * (corners[:, 0] - points[cells].mean(axis=1)[owner]), axis=1) < 0
    faces[is_inward] = faces[is_inward, ::-1]
    keys = np.sort(faces, axis=1)
    order = np.lexsort(keys.T[::-1])
    pairs = np.flatnonzero((keys[order[1:]] == keys[order[:-1]]).all(axis=1))
    first, second = order[pairs], order[pairs + 1]
    outer = np.setdiff1d(order, np.concatenate([first, second]))
    names = patch_of(corners[outer].mean(axis=1))
    kept = np.concatenate([first, outer[np.argsort(names, kind="stable")]])
    sizes = {
        str(name): int(size)
        for name, size in zip(*np.unique(names, return_counts=True), strict=True)
    }
    offsets = np.arange(len(kept) + 1) * faces.shape[1]
    return cfd.Mesh(points, offsets, faces[kept].ravel(), owner[kept], owner[second], sizes)


def tetrahedra(count: int, jitter: float = 0.15) -> cfd.Mesh:
    """The unit cube, with six to each of count**3 cubes, and their inner points moved at random."""
    points = cfd.Mesh.box((count,) * 3).points.copy()
    shifts = np.random.default_rng(1).uniform(-jitter, jitter, points.shape) / count
    points += shifts * ((points > 0) & (points < 1))
    steps = (count + 1) ** np.arange(3)
    origins = np.indices((count,) * 3).reshape(3, -1).T @ steps
    paths = np.cumsum([(0, *order) for order in itertools.permutations(steps)], axis=1)
    names = np.array(["xmin", "ymin", "zmin", "xmax", "ymax", "zmax"])
    return from_cells(
        points,
        (origins[:, None, None] + paths).reshape(-1, 4),
        list(itertools.combinations(range(4), 3)),
        lambda centres: names[np.hstack([centres, 1 - centres]).argmin(axis=1)],
    )


def disc(mesh: cfd.Mesh, centre: Sequence[float], radius: float, width: float) -> Array:
    """The share of each square cell, of that width, that a disc covers."""
    offsets = (np.arange(16) - 7.5) / 16 * width
    x, y = (mesh.cell_centres[:, axis, None] - centre[axis] + offsets for axis in range(2))
    depth = radius - np.hypot(x[:, :, None], y[:, None, :])
    return np.asarray(np.clip(0.5 + 16 * depth / width, 0, 1).mean(axis=(1, 2)))


def centre_of(mesh: cfd.Mesh, shares: Array) -> Array:
    return np.asarray(np.average(mesh.cell_centres, axis=0, weights=shares * mesh.cell_volumes))
