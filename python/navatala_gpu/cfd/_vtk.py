"""Writes VTK's files: .vtu, a .pvd series of those, and the legacy .vtk."""

import re
from functools import cached_property
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

import numpy as np

from .._files import open_atomically, os_errors_for
from ..errors import InvalidArgumentError
from ._arguments import Reals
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


class VtkWriter:
    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh

    @cached_property
    def _cells(self) -> Cells:
        return cells_of(self._mesh)

    def write(self, path: Path, time: float, fields: Fields) -> None:
        writers = {".vtu": self._write_xml, ".vtk": self._write_legacy, ".pvd": None}
        if path.suffix.lower() not in writers:
            raise InvalidArgumentError(f"a VTK file must end in .vtu, .pvd or .vtk, got {path}")
        with os_errors_for(path):
            if writer := writers[path.suffix.lower()]:
                with open_atomically(path) as stream:
                    writer(stream, time, fields)
            else:
                self._extend_series(path, time, fields)

    def _extend_series(self, path: Path, time: float, fields: Fields) -> None:
        frames = _earlier_frames(path, time)
        numbers = [re.search(r"_(\d+)\.vtu$", frame.get("file", "")) for frame in frames]
        number = max((int(found[1]) + 1 for found in numbers if found), default=0)
        frame = path.with_name(f"{path.stem}_{number:04}.vtu")
        self.write(frame, time, fields)
        root = ElementTree.Element("VTKFile", type="Collection", version="1.0")
        collection = ElementTree.SubElement(root, "Collection")
        collection.extend(frames)
        ElementTree.SubElement(collection, "DataSet", timestep=repr(time), file=frame.name)
        ElementTree.indent(root)
        with open_atomically(path) as stream:
            ElementTree.ElementTree(root).write(stream, "utf-8", xml_declaration=True)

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
