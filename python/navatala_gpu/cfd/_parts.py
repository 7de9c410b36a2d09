"""Cuts a mesh into a part for each rank."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InvalidShapeError
from ._arguments import Indices, Reals
from .mesh import Mesh

State = dict[str, Reals]
# The arrays of a flow's state that have so many values for each cell, or none at all.
CELL_WIDTHS = {
    **dict.fromkeys(("alpha", "pressure", "excess", "multigrid_basis"), 1),
    **dict.fromkeys(("velocity", "acceleration", "fitted_acceleration"), 3),
}
# The one that has a value for each face, up to the last that is not empty. The rest are numbers.
FLUX = "flux"


def flux_length(mesh: Mesh) -> int:
    ends = [
        faces[-1] + 1
        for name, faces in mesh.patches.items()
        if name not in mesh.empty and len(faces)
    ]
    return int(max(ends, default=len(mesh.neighbour)))


@dataclass(frozen=True)
class Part:
    """A rank's own cells and then its ghosts, and the faces of its own cells in the mesh's order.

    The faces keep their direction and their geometry, so two ranks compute the same bits for one.
    """

    # Numbers in the whole mesh.
    cells: Indices
    faces: Indices
    n_cells: int
    # Of the ghosts, among all ranks' own cells in turn.
    ghost_places: NDArray[np.int64]
    # As a Mesh has them.
    points: Reals
    face_offsets: Indices
    face_points: Indices
    owner: Indices
    neighbour: Indices
    patches: list[tuple[str, int, int, bool]]
    cell_centres: Reals
    cell_volumes: Reals
    face_centres: Reals
    face_areas: Reals
    # As the extension's boundary_table has them.
    kinds: Indices
    conditions: Reals
    flat_directions: Reals
    wall_turnover: float
    inlet_width: float

    @property
    def own_cells(self) -> Indices:
        return self.cells[: self.n_cells]

    def share_of(self, state: State, mesh: Mesh) -> State:
        """From the whole mesh's. Its flux may go on into the empty faces."""
        share = dict(state)
        for name, values in state.items():
            if name == FLUX:
                rows, width, places = flux_length(mesh), 1, self.faces[self.faces < values.size]
            elif name in CELL_WIDTHS and values.size:
                rows, width, places = mesh.n_cells, CELL_WIDTHS[name], self.cells
            else:
                continue
            if values.size != rows * width:
                raise InvalidShapeError(
                    f"{name} has {values.size} values, but this mesh needs {rows * width}"
                )
            share[name] = values.reshape(rows, width)[places].ravel()
        return share


def bisected(centres: Reals, cells: Indices, count: int) -> Iterator[Indices]:
    """`count` sets of equal size, by cuts across the axis along which most cells lie."""
    if count == 1:
        yield np.sort(cells)
        return
    lower = count // 2
    places = centres[cells]
    # Rounded, so that a layer of cells is cut along a line rather than by the noise in its centres.
    extents = np.ptp(places, axis=0) if len(cells) else np.zeros(3)
    steps = np.round((places - places[:1]) / (1e-9 * extents.max() or 1))
    order = np.lexsort(steps.T[np.argsort(extents, kind="stable")])
    del places, steps
    cut = len(cells) * lower // count
    yield from bisected(centres, cells[order[:cut]], lower)
    yield from bisected(centres, cells[order[cut:]], count - lower)


def _faces_by_rank(mesh: Mesh, ranks: Indices, count: int) -> list[Indices]:
    near, far = ranks[mesh.owner], ranks[mesh.neighbour]
    cut = np.flatnonzero(near[: len(far)] != far).astype(np.int32)
    faces = np.concatenate([np.arange(mesh.n_faces, dtype=np.int32), cut])
    holders = np.concatenate([near, far[cut]])
    ends = np.cumsum(np.bincount(holders, minlength=count))
    return [np.sort(own) for own in np.split(faces[np.argsort(holders, kind="stable")], ends[:-1])]


def _polygons(mesh: Mesh, faces: Indices) -> dict[str, Any]:
    starts = mesh.face_offsets[faces]
    sizes = mesh.face_offsets[faces + 1] - starts
    offsets = np.append(0, np.cumsum(sizes)).astype(np.int32)
    corners = mesh.face_points[np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])]
    used, renumbered = np.unique(corners, return_inverse=True)
    return {
        "points": mesh.points[used],
        "face_offsets": offsets,
        "face_points": renumbered.astype(np.int32),
    }


def cut(mesh: Mesh, table: dict[str, Any], count: int) -> Iterator[Part]:
    """One at a time, so that no more than the mesh and a part need be held."""
    sets = list(bisected(mesh.cell_centres, np.arange(mesh.n_cells, dtype=np.int32), count))
    in_turn = np.concatenate(sets)
    places, ranks, local = np.empty((3, mesh.n_cells), np.int32)
    places[in_turn] = np.arange(mesh.n_cells)
    ranks[in_turn] = np.repeat(np.arange(count), [len(own) for own in sets])
    for rank, (own, faces) in enumerate(zip(sets, _faces_by_rank(mesh, ranks, count), strict=True)):
        internal, boundary = np.split(faces, [np.searchsorted(faces, len(mesh.neighbour))])
        sides = np.concatenate([mesh.owner[internal], mesh.neighbour[internal]])
        ghost_places = np.unique(places[sides[ranks[sides] != rank]]).astype(np.int64)
        cells = np.concatenate([own, in_turn[ghost_places]])
        local[cells] = np.arange(len(cells))
        patches = []
        for name, start, size, is_empty in mesh._handle.patches():
            first, end = np.searchsorted(faces, (start, start + size)).tolist()
            patches.append((name, first, end - first, is_empty))
        boundary = boundary - len(mesh.neighbour)
        conditions = table["conditions"].reshape(len(table["kinds"]), -1)[boundary]
        yield Part(
            cells=cells,
            faces=faces,
            n_cells=len(own),
            ghost_places=ghost_places,
            **_polygons(mesh, faces),
            owner=local[mesh.owner[faces]],
            neighbour=local[mesh.neighbour[internal]],
            patches=patches,
            cell_centres=mesh.cell_centres[cells],
            cell_volumes=mesh.cell_volumes[cells],
            face_centres=mesh.face_centres[faces],
            face_areas=mesh.face_areas[faces],
            **table | {"kinds": table["kinds"][boundary], "conditions": conditions},
        )
