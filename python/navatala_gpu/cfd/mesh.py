"""Polyhedral meshes."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from .._native import core
from ..errors import InvalidArgumentError, InvalidShapeError
from ._arguments import Indices, Reals, expect, indices, path_of, reals
from ._openfoam.polymesh import naming_the_mesh, read_polymesh


class Mesh:
    """Cells of any shape, described by their faces as in OpenFOAM. Its arrays are read-only.

    points: (n_points, 3).
    face_offsets, face_points: face f has face_points[face_offsets[f] : face_offsets[f + 1]],
        anticlockwise as seen from outside its owner.
    owner, neighbour: each face's cells. The internal faces come first, and only they have a
        neighbour.
    patches: by name, how many of the faces after those each patch has in turn.
    empty: the patches that are the flat sides of a mesh one cell thick.
    """

    points: Reals
    face_offsets: Indices
    face_points: Indices
    owner: Indices
    neighbour: Indices
    cell_centres: Reals
    cell_volumes: Reals
    face_centres: Reals
    # Vectors, which point out of the owner.
    face_areas: Reals
    # By name, the numbers of each patch's faces.
    patches: Mapping[str, Indices]
    empty: tuple[str, ...]

    def __init__(
        self,
        points: Any,
        face_offsets: Any,
        face_points: Any,
        owner: Any,
        neighbour: Any,
        patches: Mapping[str, int],
        empty: Collection[str] = (),
    ) -> None:
        places = reals(points, "points")
        if places.ndim != 2 or places.shape[1] != 3:
            raise InvalidShapeError(f"points must have shape (n, 3), got {places.shape}")
        expect(patches, Mapping, "patches", "a dict of names and counts")
        for name in patches:
            expect(name, str, "the name of a patch", "a str")
        flat = {empty} if isinstance(empty, str) else set(empty)
        if unknown := [name for name in flat if name not in patches]:
            raise InvalidArgumentError(f"the empty patch {unknown[0]!r} is not among the patches")
        sizes = indices(list(patches.values()), "the sizes of the patches")
        neighbours = indices(neighbour, "neighbour")
        starts = indices(len(neighbours) + np.cumsum(sizes) - sizes, "the starts of the patches")
        self._adopt(
            core.Mesh(
                places,
                indices(face_offsets, "face_offsets"),
                indices(face_points, "face_points"),
                indices(owner, "owner"),
                neighbours,
                [(n, a, b, n in flat) for n, a, b in zip(patches, starts, sizes, strict=True)],
            )
        )

    def _adopt(self, handle: core.Mesh) -> None:
        patches = {}
        for name, start, size, _ in handle.patches():
            patches[name] = np.arange(start, start + size, dtype=np.int32)
            patches[name].flags.writeable = False
        self._handle = handle
        self.patches = MappingProxyType(patches)
        self.empty = tuple(name for name, *_, is_empty in handle.patches() if is_empty)
        vars(self).update(handle.arrays())

    @classmethod
    def box(cls, cells: Sequence[int], size: Sequence[float] | None = None) -> Mesh:
        """A box from the origin, by default of unit sides. Cells are numbered along x first.

        The patches are xmin, xmax, ymin, ymax, zmin and zmax. With two counts it is one cell thick,
        of depth 1, and the last two are empty.
        """
        counts = indices(cells, "cells")
        lengths = np.ones(len(counts)) if size is None else reals(size, "size")
        if lengths.ndim != 1:
            raise InvalidShapeError(f"size must have a length for each axis, got {size!r}")
        mesh = cls.__new__(cls)
        mesh._adopt(core.Mesh.box(counts.tolist(), lengths.tolist()))
        return mesh

    @classmethod
    def from_openfoam(cls, case_dir: str | os.PathLike[str]) -> Mesh:
        """Reads a case's constant/polyMesh, or that folder: ascii or binary, gzipped or not."""
        found = read_polymesh(path_of(case_dir))
        with naming_the_mesh(found.folder):
            return cls(**found.arguments)

    @property
    def n_cells(self) -> int:
        """The number of rows in `cell_centres` and `cell_volumes`."""
        return len(self.cell_volumes)

    @property
    def n_faces(self) -> int:
        """The number of rows in `face_centres` and `face_areas`, which point out of the owner."""
        return len(self.owner)

    def _arguments(self) -> dict[str, Any]:
        arrays = "points", "face_offsets", "face_points", "owner", "neighbour"
        return {
            **{name: getattr(self, name) for name in arrays},
            "patches": {name: len(faces) for name, faces in self.patches.items()},
            "empty": self.empty,
        }

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), tuple(self._arguments().values())

    def __repr__(self) -> str:
        return f"<Mesh of {self.n_cells:,} cells, with patches {', '.join(self.patches)}>"
