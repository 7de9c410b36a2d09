"""A mesh's cells as VTK describes them: hexahedra and tetrahedra by corners, the rest by faces."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._parts import Part
from .mesh import Mesh

TETRAHEDRON, HEXAHEDRON, POLYHEDRON = 10, 12, 42
Integers = NDArray[np.integer]


class Runs(NamedTuple):
    """A run of values for each cell, which may be empty."""

    values: Integers
    lengths: Integers


class Cells(NamedTuple):
    types: NDArray[np.uint8]
    corners: Runs
    # For a polyhedron: how many faces it has, and then for each, how many points, and those.
    faces: Runs


def _ranks(lengths: Integers) -> Integers:
    """0, 1, ... within each run."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def merged(count: int, *parts: tuple[Integers, Runs]) -> Runs:
    """Each part is some of the cells, rising, and their runs."""
    lengths = np.zeros(count, np.int64)
    for cells, runs in parts:
        lengths[cells] = runs.lengths
    starts, values = np.cumsum(lengths) - lengths, np.empty(lengths.sum(), np.int32)
    for cells, runs in parts:
        values[np.repeat(starts[cells], runs.lengths) + _ranks(runs.lengths)] = runs.values
    return Runs(values, lengths)


def prefixed(runs: Runs, heads: Integers) -> Runs:
    starts = np.cumsum(runs.lengths) - runs.lengths
    return Runs(np.insert(runs.values, starts, heads), runs.lengths + 1)


class _Sides:
    """Each cell's faces, turned outwards."""

    def __init__(self, mesh: Mesh | Part) -> None:
        cells = np.concatenate([mesh.owner, mesh.neighbour])
        # A part's ghosts are left out.
        self.counts = np.bincount(cells)[: mesh.n_cells]
        order = np.argsort(cells, kind="stable")[: self.counts.sum()]
        self.mesh = mesh
        self.is_reversed = order >= len(mesh.owner)
        self.faces = order - len(mesh.owner) * self.is_reversed
        self.sizes = np.diff(mesh.face_offsets)[self.faces]
        self.starts = np.cumsum(self.counts) - self.counts

    def point(self, sides: Integers, rank: Integers | int) -> Integers:
        place = np.where(self.is_reversed[sides], self.sizes[sides] - 1 - rank, rank)
        return self.mesh.face_points[self.mesh.face_offsets[self.faces[sides]] + place]

    def regular(self, count: int, size: int) -> tuple[Integers, Runs]:
        """The cells that are a tetrahedron or a hexahedron, by their faces, and their corners."""
        alike = np.add.reduceat(self.sizes == size, self.starts, dtype=np.int64)
        cells = np.flatnonzero((self.counts == count) & (alike == count))
        sides = self.starts[cells, None] + np.arange(count)
        points = np.stack([self.point(sides, rank) for rank in range(size)], axis=-1)
        base, rest = points[:, 0, ::-1], points[:, 1:]
        following, next_but_one = np.roll(rest, -1, axis=2), np.roll(rest, -2, axis=2)
        corners, is_sound = [*base.T], np.ones(len(cells), bool)
        for k in range(size if size == 4 else 1):
            # The face beside an edge of the base runs along it, and then up from its end.
            beside = (rest == base[:, k - 1, None, None]) & (following == base[:, k, None, None])
            is_sound &= beside.sum(axis=(1, 2)) == 1
            corners.append(np.where(beside, next_but_one, 0).max(axis=(1, 2)))
        found = np.stack(corners, axis=1)[is_sound]
        return cells[is_sound], Runs(found.ravel(), np.full(len(found), len(corners)))

    def irregular(self, cells: Integers) -> tuple[Runs, Runs]:
        """Their corners, and their faces."""
        counts = self.counts[cells]
        sides = np.repeat(self.starts[cells], counts) + _ranks(counts)
        sizes = self.sizes[sides]
        points = self.point(np.repeat(sides, sizes), _ranks(sizes))
        numbers = np.repeat(np.arange(len(cells)), counts)
        total = len(self.mesh.points)
        owners, corners = np.divmod(np.unique(np.repeat(numbers, sizes) * total + points), total)
        lengths = np.bincount(numbers, sizes + 1, len(cells)).astype(np.int64)
        faces = Runs(prefixed(Runs(points, sizes), sizes).values, lengths)
        return Runs(corners, np.bincount(owners, minlength=len(cells))), prefixed(faces, counts)


def cells_of(mesh: Mesh | Part) -> Cells:
    sides = _Sides(mesh)
    hexahedra, tetrahedra = sides.regular(6, 4), sides.regular(4, 3)
    types = np.full(mesh.n_cells, POLYHEDRON, np.uint8)
    types[hexahedra[0]], types[tetrahedra[0]] = HEXAHEDRON, TETRAHEDRON
    others = np.flatnonzero(types == POLYHEDRON)
    corners, faces = sides.irregular(others)
    return Cells(
        types,
        merged(mesh.n_cells, hexahedra, tetrahedra, (others, corners)),
        merged(mesh.n_cells, (others, faces)),
    )
