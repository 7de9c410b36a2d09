"""OpenFOAM's meshes and cases, and checkpoints."""

import io
import itertools
import json
import zipfile
import zlib
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from navatala_gpu import cfd
from navatala_gpu._bench.dam_case import tank, write_case
from navatala_gpu.cfd._openfoam.case import Case
from navatala_gpu.cli.cfd import _write_times
from stress import polymesh

from .mutations import BOMB_BYTES, maybe_gzipped, spoilt_bytes, spoilt_value
from .reader import Reader

_WORDS = [
    *rb"""( ) { } [ ] ; /* */ // #{ #} ${ $ $sigma $water $:a.b $boundaryField #include #sinclude
    #includeFunc #calc "U" "../0/U" "." functions FoamFile binary ascii uniform nonuniform
    List<scalar> List<vector> List<label> 3{0} 999999999{1} 2{(0 0()) inGroups wall patch empty
    symmetry fixedValue uniformFixedValue inletOutlet slip latestTime timeStep no""".split(),
    b"a List<label> 1(0);",
    b'#include "speeds";',
    b'"(.*)*(.*)*(.*)*x" { type slip; }',
    b'"a{99999999999}" { type slip; }',
    b'"' + b"(" * 999 + b")" * 999 + b'" { type slip; }',
]
_FILLERS = b"0\n", b" ", b"a b;", b"(0 0 0)", b"x"
_VELOCITY = """/* a note */ dimensions [0 1 -1 0 0 0 0]; #include "speeds"
internalField uniform $rest; // and another
boundaryField { #includeEtc "caseDicts/setConstraintTypes"
    "(flat|none).*" { type empty; } wall { type uniformFixedValue; uniformValue constant $rest; }
    "atmo[a-z]+" { $open; inletValue $internalField; } }"""


def _assert_sound(mesh: cfd.Mesh) -> None:
    assert mesh.cell_volumes.min() > 0
    assert np.isfinite(mesh.cell_centres).all() and np.isfinite(mesh.face_centres).all()
    assert mesh.owner.max() < mesh.n_cells and mesh.face_points.max() < len(mesh.points)


def _assert_steps(solver: cfd.VofSolver) -> None:
    _assert_sound(solver.mesh)
    solver.step()
    assert np.isfinite(solver.velocity).all() and np.isfinite(solver.alpha).all()


class OpenFoamMesh(Reader):
    def __init__(self, folder: Path, backend: str) -> None:
        super().__init__(folder, backend)
        self._samples = []
        for layout in ((), (), ("<i4", "<f8", "LSB"), (">i8", ">f4", "MSB;label=64;scalar=32")):
            write_case(folder, mesh := tank(0.05))
            (folder / "0/speeds").write_text("rest (0 0 0); open { type inletOutlet; }")
            (folder / "0/U").write_text(_VELOCITY)
            if layout:
                polymesh.write_binary(folder / "constant/polyMesh", mesh, *layout)
            self._samples.append({p: p.read_bytes() for p in folder.rglob("*") if p.is_file()})

    def _spoil(self, random: Random, *, is_mesh: bool) -> None:
        files = random.choice(self._samples)
        chosen = random.choice(sorted(p for p in files if ("polyMesh" in p.parts) == is_mesh))
        spoilt = maybe_gzipped(spoilt_bytes(files[chosen], random, _WORDS), random, _FILLERS)
        for path, content in (files | {chosen: spoilt}).items():
            if path.read_bytes() != content:
                path.write_bytes(content)

    def attempt(self, random: Random) -> None:
        self._spoil(random, is_mesh=True)
        _assert_sound(cfd.Mesh.from_openfoam(self.folder))


class OpenFoamCase(OpenFoamMesh):
    def attempt(self, random: Random) -> None:
        self._spoil(random, is_mesh=random.random() < 0.1)
        case = Case(self.folder)
        solver = cfd.VofSolver(**case.solver_arguments(), backend="cpu")
        times = [solver.time, *itertools.islice(_write_times(case.schedule(), solver.time), 3)]
        assert all(a < b for a, b in itertools.pairwise(times)), "the writes never advance"
        _assert_steps(solver)


def _npy(value: Any) -> bytes:
    np.save(stream := io.BytesIO(), value)
    return stream.getvalue()


def _zipped(members: dict[str, bytes], method: int = zipfile.ZIP_STORED) -> bytes:
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), content, method)
    return stream.getvalue()


@cache
def zip_bomb() -> bytes:
    packer = zlib.compressobj(wbits=-15)
    head, mebibyte = (
        packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH)
        for part in (_npy(np.zeros(1, np.uint8)), bytes(2**20))
    )
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("header.npy", head + mebibyte * (BOMB_BYTES >> 20) + packer.flush())
        [member] = archive.infolist()
        member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, BOMB_BYTES
    return stream.getvalue()


class Checkpoints(Reader):
    def __init__(self, folder: Path, backend: str) -> None:
        super().__init__(folder, backend)
        self._path, fluids = folder / "run.npz", (cfd.Fluid(1000, 1e-3), cfd.Fluid(1, 1e-5))
        sides: dict[str, Any] = {"xmin": cfd.Inlet((1, 0)), "ymax": cfd.Open(), "ymin": cfd.Wall()}
        options: dict[str, Any] = {"gravity": (0, -9), "surface_tension": 0.1, "backend": "cpu"}
        solver = cfd.VofSolver(cfd.Mesh.box((3, 2)), *fluids, 0.5, boundaries=sides, **options)
        solver.step()
        solver.save(self._path)
        with np.load(self._path) as archive:
            self._arrays = dict(archive)
        self._header = json.loads(self._arrays.pop("header").tobytes())

    def _spoilt(self, random: Random) -> bytes:
        header, members = self._header, {name: _npy(a) for name, a in self._arrays.items()}
        name, chance = random.choice(sorted(members)), random.random()
        if chance < 0.001:
            return zip_bomb()
        if chance < 0.35:
            header = spoilt_value(header, random)
        elif chance < 0.7:
            members[name] = _npy(spoilt_value(self._arrays[name], random))
        elif chance < 0.8:
            members[name] = spoilt_bytes(members[name], random, [b"'|O'", b"'|V0'", b"(", b"-"])
        members["header"] = _npy(np.frombuffer(json.dumps(header).encode(), np.uint8))
        if chance < 0.8:
            return _zipped(members)
        methods = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA
        return spoilt_bytes(_zipped(members, random.choice(methods)), random)

    def attempt(self, random: Random) -> None:
        self._path.write_bytes(self._spoilt(random))
        _assert_steps(cfd.VofSolver.load(self._path, "cpu"))
