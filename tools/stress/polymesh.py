"""Writes a mesh as OpenFOAM's folder polyMesh, quickly enough for millions of cells."""

from pathlib import Path

import numpy as np

from navatala_gpu.cfd import Mesh


def _write(path: Path, header: str, body: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(f"FoamFile {{ {header}; }}\n// * //\n".encode() + body)


def write_binary(
    folder: Path, mesh: Mesh, label: str = "<i4", scalar: str = "<f8", arch: str = "LSB"
) -> None:
    """All but the file `boundary`, which is always text."""

    def listed(values: np.ndarray, dtype: str) -> bytes:
        return b"%d\n(" % len(values) + values.astype(dtype).tobytes() + b")\n"

    faces = listed(mesh.face_offsets, label) + listed(mesh.face_points, label)
    for name, kind, body in (
        ("points", "vectorField", listed(mesh.points, scalar)),
        ("faces", "faceCompactList", faces),
        ("owner", "labelList", listed(mesh.owner, label)),
        ("neighbour", "labelList", listed(mesh.neighbour, label)),
    ):
        _write(folder / name, f'format binary; class {kind}; arch "{arch}"', body)


def write_ascii(folder: Path, mesh: Mesh) -> None:
    """Of a mesh whose faces have four points."""
    for name, form, rows in (
        ("points", b"(%.9g %.9g %.9g)\n", mesh.points),
        ("faces", b"4(%d %d %d %d)\n", mesh.face_points.reshape(-1, 4)),
        ("owner", b"%d\n", mesh.owner),
        ("neighbour", b"%d\n", mesh.neighbour),
    ):
        parts = np.array_split(rows, 1 + len(rows) // 2**16)
        lines = b"".join(form * len(part) % tuple(part.ravel().tolist()) for part in parts)
        _write(folder / name, "format ascii", b"%d\n(\n%b)\n" % (len(rows), lines))


def write_walls(folder: Path, mesh: Mesh) -> None:
    patches = "".join(
        f"{name} {{ type wall; nFaces {len(faces)}; startFace {faces[0]}; }}\n"
        for name, faces in mesh.patches.items()
    )
    _write(folder / "boundary", "format ascii", f"(\n{patches})".encode())
