"""A picture of a field on a mesh one cell thick."""

import importlib.util
from pathlib import Path

import numpy as np

from .._files import open_atomically, os_errors_for
from ..errors import InvalidArgumentError, NotFoundError
from ._arguments import Reals
from .mesh import Mesh

_LONGER_SIDE_INCHES = 5.0


def check_picture(mesh: Mesh) -> None:
    if not any(len(mesh.patches[name]) for name in mesh.empty):
        raise InvalidArgumentError("a picture needs a mesh one cell thick; write VTK for this one")
    if importlib.util.find_spec("matplotlib") is None:
        raise NotFoundError("a picture needs matplotlib: run 'pip install matplotlib'")


def _front(mesh: Mesh) -> tuple[np.ndarray, Reals, list[int]]:
    """A cell and a polygon for each empty face on one side, and the axes of the polygons."""
    faces = np.concatenate([mesh.patches[name] for name in mesh.empty])
    normals = mesh.face_areas[faces] / np.linalg.norm(mesh.face_areas[faces], axis=1, keepdims=True)
    faces = faces[normals @ normals[-1] > 0.5]
    starts, ends = mesh.face_offsets[faces], mesh.face_offsets[faces + 1]
    # A polygon with fewer corners than the most repeats its last.
    corners = np.minimum(starts[:, None] + np.arange((ends - starts).max()), ends[:, None] - 1)
    axes = [axis for axis in range(3) if axis != np.abs(normals[-1]).argmax()]
    return mesh.owner[faces], mesh.points[:, axes][mesh.face_points[corners]], axes


def write_picture(path: Path, mesh: Mesh, name: str, values: Reals, time: float) -> None:
    check_picture(mesh)
    from matplotlib.collections import PolyCollection  # noqa: PLC0415 (it is optional)
    from matplotlib.figure import Figure  # noqa: PLC0415

    cells, polygons, (across, up) = _front(mesh)
    low, high = polygons.min(axis=(0, 1)), polygons.max(axis=(0, 1))
    width, height = np.maximum(_LONGER_SIDE_INCHES * (high - low) / (high - low).max(), 1)
    figure = Figure(figsize=(width + 1.5, height + 0.8), dpi=150, layout="compressed")
    axes = figure.subplots()
    colours = {"cmap": "Blues", "clim": (0, 1)} if name == "alpha" else {"cmap": "viridis"}
    drawn = PolyCollection(
        list(polygons), array=values[cells], linewidths=0, antialiased=False, **colours
    )
    axes.add_collection(drawn)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", facecolor="grey")
    axes.set(xlabel="xyz"[across], ylabel="xyz"[up], title=f"t = {time:.4g}")
    figure.colorbar(drawn, label=name)
    with os_errors_for(path), open_atomically(path) as stream:
        figure.savefig(stream, format="png")
