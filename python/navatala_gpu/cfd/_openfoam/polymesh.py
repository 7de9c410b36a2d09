"""The folder constant/polyMesh."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import InvalidArgumentError, InvalidShapeError, NotFoundError
from .dictionary import Dictionary, Parser
from .scanner import find_file, shown

# The rest, such as cyclic, wedge and processor, tie faces to each other or to an axis.
_PATCH_TYPES = ("patch", "wall", "empty", "symmetry", "symmetryPlane")


class PolyMesh(NamedTuple):
    folder: Path
    # For Mesh.
    arguments: dict[str, Any]
    # The entries of the file `boundary`.
    patches: dict[str, Dictionary]


@contextmanager
def naming_the_mesh(folder: Path) -> Iterator[None]:
    try:
        yield
    except (InvalidArgumentError, InvalidShapeError) as error:
        raise InvalidArgumentError(f"{folder}: {error}") from None


def _list(path: Path, kind: str, width: int = 1) -> np.ndarray:
    scanner = Parser(path).scanner
    values = scanner.list_of(kind, width)
    if values.size > 100 and values.strides[0] == 0:
        scanner.fail(f"a mesh cannot have the same entry {len(values)} times")
    return values


def _faces(path: Path) -> tuple[np.ndarray, np.ndarray]:
    parser = Parser(path)
    scanner = parser.scanner
    if parser.header.word("class", "") != "faceCompactList":
        if scanner.binary:
            scanner.fail("binary faces must be a faceCompactList")
        return scanner.faces()
    lists = scanner.list_of("label"), scanner.list_of("label")
    if any(values.size > 1 and values.strides[0] == 0 for values in lists):
        scanner.fail("the faces cannot all be the same")
    return lists


def _patches(path: Path) -> dict[str, Dictionary]:
    parser = Parser(path)
    scanner = parser.scanner
    declared = scanner.take() if scanner.peek() != "(" else None
    scanner.expect("(")
    patches: dict[str, Dictionary] = {}
    while (name := scanner.take().strip('"')) != ")":
        if name in "{}(;" or not name.isprintable() or name in patches:
            scanner.fail(f"expected the name of another patch, but found {shown(name)}")
        patches[name] = parser.read_block(Dictionary(scanner.path, f"{name}/"))
        patches[name].choice("type", _PATCH_TYPES)
    if declared not in (None, str(len(patches))):
        scanner.fail(f"the list declares {declared[:20]} patches, but has {len(patches)}")
    return patches


def _sizes(patches: dict[str, Dictionary], start: int) -> dict[str, int]:
    sizes = {}
    for name, patch in patches.items():
        size = patch.number("nFaces")
        if not 0 <= size < 2**31 or not size.is_integer():
            patch.fail("nFaces", f"must be a count, got {size:.15g}")
        if patch.number("startFace") != start:
            patch.fail(
                "startFace",
                f"is {patch.number('startFace'):.15g}, but the neighbours and the patches before "
                f"it end at face {start}",
            )
        sizes[name] = int(size)
        start += sizes[name]
    return sizes


def read_polymesh(given: Path) -> PolyMesh:
    places = given / "constant" / "polyMesh", given / "polyMesh", given
    names = "points", "faces", "owner", "boundary"
    folder = next((p for p in places if any(find_file(p / name) for name in names)), None)
    if folder is None:
        advice = "run blockMesh first" if given.is_dir() else "that is not a folder"
        raise NotFoundError(f"{given} has no mesh in constant/polyMesh; {advice}")
    offsets, points = _faces(folder / "faces")
    neighbour = _list(folder / "neighbour", "label")
    # Old versions give each boundary face the neighbour -1.
    if len(neighbour) == len(offsets) - 1:
        neighbour = neighbour[: len(np.trim_zeros(neighbour != -1, "b"))]
    patches = _patches(folder / "boundary")
    arguments = {
        "points": _list(folder / "points", "scalar", 3),
        "face_offsets": offsets,
        "face_points": points,
        "owner": _list(folder / "owner", "label"),
        "neighbour": neighbour,
        "patches": _sizes(patches, len(neighbour)),
        "empty": [name for name, patch in patches.items() if patch.word("type") == "empty"],
    }
    return PolyMesh(folder, arguments, patches)
