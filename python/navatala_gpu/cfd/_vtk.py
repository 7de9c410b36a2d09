"""Writes VTK's files: .vtu, a .pvtu of one from each rank, a .pvd series, and the legacy .vtk."""

import math
import re
from functools import cached_property
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

import numpy as np

from .._files import open_atomically, os_errors_for
from .._ranks import ALONE, Ranks
from ..errors import InvalidArgumentError
from ._arguments import Reals
from ._parts import Part
from ._vtk_cells import POLYHEDRON, Cells, Runs, cells_of, merged, prefixed
from .mesh import Mesh

Fields = dict[str, Reals]
_TYPE_NAMES = {"f8": "Float64", "i4": "Int32", "i8": "Int64", "u1": "UInt8"}


def _earlier_frames(path: Path, time: float) -> list[ElementTree.Element]:
    try:
        frames = ElementTree.parse(path).iter("DataSet") if path.is_file() else ()
        return [frame for frame in frames if float(frame.attrib["timestep"]) < time]
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InvalidArgumentError(f"{path} exists, and is not a time series: {error}") from None


def _write_tree(path: Path, root: ElementTree.Element) -> None:
    ElementTree.indent(root)
    with open_atomically(path) as stream:
        ElementTree.ElementTree(root).write(stream, "utf-8", xml_declaration=True)


def _declared(parent: ElementTree.Element, arrays: dict[str, np.ndarray]) -> None:
    for name, array in arrays.items():
        kind, width = _TYPE_NAMES[array.dtype.str[1:]], str(math.prod(array.shape[1:]))
        ElementTree.SubElement(parent, "PDataArray", Name=name, type=kind, NumberOfComponents=width)


def is_partitioned(path: Path) -> bool:
    """Whether each rank writes its own cells, by the kind of file."""
    if path.suffix.lower() not in (".vtu", ".vtk", ".pvtu", ".pvd"):
        raise InvalidArgumentError(f"a VTK file must end in .vtu, .pvtu, .pvd or .vtk, got {path}")
    return path.suffix.lower() in (".pvtu", ".pvd")


class VtkWriter:
    """For a whole mesh, or with `ranks`, for this rank's part of one."""

    def __init__(self, mesh: Mesh | Part, ranks: Ranks = ALONE) -> None:
        self._mesh, self._ranks = mesh, ranks

    @cached_property
    def _cells(self) -> Cells:
        return cells_of(self._mesh)

    def write(self, path: Path, time: float, fields: Fields) -> None:
        suffix = path.suffix.lower()
        with os_errors_for(path):
            if is_partitioned(path):
                (self._extend_series if suffix == ".pvd" else self._write_pieces)(
                    path, time, fields
                )
                return
            with open_atomically(path) as stream:
                (self._write_xml if suffix == ".vtu" else self._write_legacy)(stream, time, fields)

    def _extend_series(self, path: Path, time: float, fields: Fields) -> None:
        ranks = self._ranks
        frames = _earlier_frames(path, time) if ranks.is_root else []
        numbers = [re.search(r"_(\d+)\.p?vtu$", frame.get("file", "")) for frame in frames]
        number = ranks.broadcast(max((int(found[1]) + 1 for found in numbers if found), default=0))
        frame = path.with_name(f"{path.stem}_{number:04}.{'pvtu' if ranks.size > 1 else 'vtu'}")
        self.write(frame, time, fields)
        if ranks.is_root:
            root = ElementTree.Element("VTKFile", type="Collection", version="1.0")
            collection = ElementTree.SubElement(root, "Collection")
            collection.extend(frames)
            ElementTree.SubElement(collection, "DataSet", timestep=repr(time), file=frame.name)
            _write_tree(path, root)

    def _write_pieces(self, path: Path, time: float, fields: Fields) -> None:
        """The file that lists them is written once all of them have been."""
        mesh, ranks = self._mesh, self._ranks
        numbers = mesh.own_cells if isinstance(mesh, Part) else np.arange(mesh.n_cells, dtype="i4")
        arrays: dict[str, np.ndarray] = {**fields, "cell": numbers}
        piece = Path(path.stem, f"{path.stem}_part{ranks.rank}.vtu")
        if mesh.n_cells:
            (path.parent / piece.parent).mkdir(exist_ok=True)
            self.write(path.parent / piece, time, arrays)
        pieces = ranks.gather(piece.as_posix() if mesh.n_cells else "")
        if not ranks.is_root:
            return
        root = ElementTree.Element("VTKFile", type="PUnstructuredGrid", version="1.0")
        grid = ElementTree.SubElement(root, "PUnstructuredGrid", GhostLevel="0")
        _declared(ElementTree.SubElement(grid, "PPoints"), {"points": mesh.points})
        _declared(
            ElementTree.SubElement(grid, "PCellData", Scalars="alpha", Vectors="velocity"), arrays
        )
        for source in filter(None, pieces):
            ElementTree.SubElement(grid, "Piece", Source=source)
        _write_tree(path, root)
        # An earlier file of this name may have had more.
        for file in (path.parent / piece.parent).iterdir():
            is_piece = re.fullmatch(rf"{re.escape(path.stem)}_part\d+\.vtu", file.name)
            if is_piece and f"{path.stem}/{file.name}" not in pieces:
                file.unlink()

    def _write_xml(self, stream: BinaryIO, time: float, fields: Fields) -> None:
        types, corners, faces = self._cells
        cells = {
            "connectivity": corners.values,
            "offsets": np.cumsum(corners.lengths),
            "types": types,
        }
        if len(faces.values):
            ends = np.where(types == POLYHEDRON, np.cumsum(faces.lengths), -1)
            cells |= {"faces": faces.values, "faceoffsets": ends}
        appended: list[np.ndarray] = []

        def section(tag: str, arrays: dict[str, np.ndarray], attributes: str = "") -> str:
            text = f"<{tag}{attributes}>\n"
            for name, array in arrays.items():
                offset = sum(8 + earlier.nbytes for earlier in appended)
                appended.append(np.ascontiguousarray(array, array.dtype.newbyteorder("<")))
                text += (
                    f'<DataArray Name="{name}" type="{_TYPE_NAMES[array.dtype.str[1:]]}" '
                    f'NumberOfTuples="{len(array)}" NumberOfComponents="{array[0].size}" '
                    f'format="appended" offset="{offset}"/>\n'
                )
            return f"{text}</{tag}>\n"

        stream.write(
            (
                '<?xml version="1.0"?>\n<VTKFile type="UnstructuredGrid" version="1.0" '
                'byte_order="LittleEndian" header_type="UInt64">\n<UnstructuredGrid>\n'
                + section("FieldData", {"TimeValue": np.array([time])})
                + f'<Piece NumberOfPoints="{len(self._mesh.points)}" '
                + f'NumberOfCells="{len(types)}">\n'
                + section("Points", {"points": self._mesh.points})
                + section("Cells", cells)
                + section("CellData", fields, ' Scalars="alpha" Vectors="velocity"')
                + '</Piece>\n</UnstructuredGrid>\n<AppendedData encoding="raw">\n_'
            ).encode()
        )
        for array in appended:
            stream.write(array.nbytes.to_bytes(8, "little"))
            stream.write(array.data)
        stream.write(b"\n</AppendedData>\n</VTKFile>\n")

    def _write_legacy(self, stream: BinaryIO, time: float, fields: Fields) -> None:
        def block(head: str, array: np.ndarray, dtype: str) -> None:
            stream.write(f"{head}\n".encode() + array.astype(dtype).tobytes() + b"\n")

        types, corners, faces = self._cells
        is_plain = types != POLYHEDRON
        plain = Runs(
            corners.values[np.repeat(is_plain, corners.lengths)], corners.lengths[is_plain]
        )
        runs = merged(
            len(types),
            (np.flatnonzero(is_plain), plain),
            (np.flatnonzero(~is_plain), Runs(faces.values, faces.lengths[~is_plain])),
        )
        listed = prefixed(runs, runs.lengths).values
        stream.write(b"# vtk DataFile Version 4.2\nnavatala\nBINARY\nDATASET UNSTRUCTURED_GRID\n")
        block("FIELD FieldData 1\nTimeValue 1 1 double", np.array([time]), ">f8")
        block(f"POINTS {len(self._mesh.points)} double", self._mesh.points, ">f8")
        block(f"CELLS {len(types)} {len(listed)}", listed, ">i4")
        block(f"CELL_TYPES {len(types)}", types, ">i4")
        stream.write(f"CELL_DATA {len(types)}\nFIELD FieldData {len(fields)}\n".encode())
        for name, array in fields.items():
            block(f"{name} {array[0].size} {len(array)} double", array, ">f8")
