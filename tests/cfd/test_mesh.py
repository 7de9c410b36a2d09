import gzip
import pickle

import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu import cfd
from navatala_gpu._bench.dam_case import tank
from stress.polymesh import write_binary
from validation.meshes import moved, tetrahedra, warped

from .support import edit


@pytest.mark.parametrize("cells", [(1, 1), (5, 3), (1, 7, 2), (4, 3, 5)])
def test_box(cells):
    size = (2.0, 0.3, 5.0)[: len(cells)]
    mesh = cfd.Mesh.box(cells, size=size)
    counts, sides = np.array([*cells, 1][:3]), np.array([*size, 1][:3])
    places = np.indices(counts[::-1]).reshape(3, -1)[::-1].T
    np.testing.assert_allclose(mesh.cell_centres, (places + 0.5) * sides / counts)
    np.testing.assert_allclose(mesh.cell_volumes, sides.prod() / mesh.n_cells)
    assert list(mesh.patches) == ["xmin", "xmax", "ymin", "ymax", "zmin", "zmax"]
    assert mesh.empty == (("zmin", "zmax") if len(cells) == 2 else ())
    for number, faces in enumerate(mesh.patches.values()):
        axis, is_high = divmod(number, 2)
        outward = np.eye(3)[axis] * (2 * is_high - 1) * sides.prod() / sides[axis]
        np.testing.assert_allclose(mesh.face_areas[faces].sum(axis=0), outward, atol=1e-14)
        np.testing.assert_allclose(mesh.face_centres[faces, axis], is_high * sides[axis])


def test_tetrahedra_have_their_exact_centres_and_volumes():
    mesh = tetrahedra(3)
    faces = mesh.face_points.reshape(-1, 3)
    for cell in range(0, mesh.n_cells, 7):
        own = np.r_[np.flatnonzero(mesh.owner == cell), np.flatnonzero(mesh.neighbour == cell)]
        corners = mesh.points[np.unique(faces[own])]
        np.testing.assert_allclose(mesh.cell_centres[cell], corners.mean(axis=0))
        volume = abs(np.linalg.det(corners[1:] - corners[0])) / 6
        assert mesh.cell_volumes[cell] == pytest.approx(volume)


def test_it_pickles_and_cannot_be_changed():
    mesh = warped((4, 3))
    copy = pickle.loads(pickle.dumps(mesh))
    np.testing.assert_array_equal(copy.cell_centres, mesh.cell_centres)
    assert copy.empty == mesh.empty
    with pytest.raises(ValueError, match="read-only"):
        mesh.cell_volumes[0] = 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (((4,),), "2 or 3 counts"),
        (((4, 4), (1, 1, 1)), "as many sizes"),
        (((4, 0),), "at least one cell"),
        (((4, 4), (1, -1)), "must be positive"),
        (((4, 4), (1, np.nan)), "must be positive"),
        (((4.5, 4),), "integers"),
        (((10**5,) * 3,), "too many cells"),
    ],
)
def test_bad_boxes(arguments, cause):
    with pytest.raises(ng.NavatalaError, match=cause):
        cfd.Mesh.box(*arguments)


@pytest.mark.parametrize(
    ("name", "index", "value", "cause"),
    [
        ("points", 5, np.nan, "point 5 is not finite"),
        ("points", 21, (3, 3, 3), "inverted"),
        ("face_points", 9, 64, "face 2 names point 64, but there are 64"),
        ("face_points", 9, 2**32 + 1, r"face_points\[9\] .* past 32 bits"),
        ("face_points", slice(0, 4), 1, "face 0 has an area of 0"),
        ("face_offsets", 3, 10, "face 2 has 2 points"),
        ("owner", 4, -1, "owner of face 4 is cell -1"),
        ("owner", 4, 40, "cell 27 has 0 faces"),
        ("owner", 4, 20, "is not closed"),
        ("neighbour", 0, 0, "both its owner and its neighbour"),
        ("neighbour", 0, 10**9, "neighbour of face 0 is cell 1000000000"),
        ("patches", "xmax", 8, "the patches end at face 107, but there are 108"),
    ],
)
def test_a_broken_mesh_is_named(name, index, value, cause):
    parts = cfd.Mesh.box((3, 3, 3))._arguments()
    if name != "patches":
        parts[name] = parts[name].astype(float if name == "points" else np.int64)
    parts[name][index] = value
    with pytest.raises(ng.InvalidArgumentError, match=cause):
        cfd.Mesh(**parts)


def test_a_mirrored_mesh_is_inverted():
    mesh = cfd.Mesh.box((2, 2))
    with pytest.raises(ValueError, match="cell 0 is inverted"):
        moved(mesh, mesh.points * [-1, 1, 1])


def test_empty_patches_need_a_mesh_one_cell_thick():
    with pytest.raises(ValueError, match="one cell thick"):
        cfd.Mesh(**{**cfd.Mesh.box((2, 2, 2))._arguments(), "empty": ["zmin", "zmax"]})


@pytest.mark.parametrize(
    ("name", "cells", "faces", "volume", "angle", "patch"),
    [
        ("damBreak_ascii", 2268, 9176, 0.00496259912882, 0, ("atmosphere", 46)),
        ("damBreak_binary", 2268, 9176, 0.00496259912882, 0, ("lowerWall", 62)),
        ("pitzDaily_gz", 12225, 49180, 1.45160399997e-05, 5.95044860716, ("outlet", 57)),
        ("elbow_prism", 918, 3290, 3156.29615323, 36.3020214597, ("velocity-inlet-5", 8)),
    ],
)
def test_openfoam_meshes_have_checkmesh_figures(
    shared_case, name, cells, faces, volume, angle, patch
):
    mesh = cfd.Mesh.from_openfoam(shared_case(name))
    assert (mesh.n_cells, mesh.n_faces, len(mesh.patches[patch[0]])) == (cells, faces, patch[1])
    assert mesh.cell_volumes.sum() == pytest.approx(volume, rel=1e-10)
    inner = len(mesh.neighbour)
    links = mesh.cell_centres[mesh.neighbour] - mesh.cell_centres[mesh.owner[:inner]]
    areas = mesh.face_areas[:inner]
    angles = np.arctan2(np.linalg.norm(np.cross(links, areas), axis=1), (links * areas).sum(axis=1))
    assert np.degrees(angles.max()) == pytest.approx(angle, abs=1e-5)


def test_our_tank_is_the_tutorials(shared_case):
    meshes = tank(1), cfd.Mesh.from_openfoam(shared_case("damBreak_binary"))
    ours, theirs = (np.sort(mesh.cell_centres, axis=0) for mesh in meshes)
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize(
    "layout", [("<i4", "<f8", "LSB;label=32;scalar=64"), (">i8", ">f4", "MSB;label=64;scalar=32")]
)
def test_binary_layouts_gzipped(case, layout):
    mesh, folder = cfd.Mesh.from_openfoam(case), case / "constant" / "polyMesh"
    write_binary(folder, mesh, *layout)
    for path in list(folder.iterdir()):
        path.with_suffix(".gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    np.testing.assert_allclose(cfd.Mesh.from_openfoam(folder).cell_centres, mesh.cell_centres, 1e-6)


def test_ascii_as_people_save_it(case):
    mesh = cfd.Mesh.from_openfoam(case)
    for path in (case / "constant" / "polyMesh").iterdir():
        edit(path, "\n(\n", "\n( // a note :))\n/* and (another)\n*/\t")
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    np.testing.assert_array_equal(cfd.Mesh.from_openfoam(case).cell_centres, mesh.cell_centres)


@pytest.mark.parametrize("form", ["ascii", "binary", "gzip"])
@pytest.mark.parametrize("name", ["points", "faces", "owner", "neighbour", "boundary"])
def test_a_truncated_file_is_named(case, name, form):
    folder = case / "constant" / "polyMesh"
    if form == "binary":
        write_binary(folder, cfd.Mesh.from_openfoam(case), "<i4", "<f8", "LSB")
    whole = (folder / name).read_bytes().rstrip()
    whole = gzip.compress(whole) if form == "gzip" else whole
    for length in (0, 1, 30, len(whole) // 2, len(whole) - 1):
        (folder / name).write_bytes(whole[:length])
        with pytest.raises(ng.InvalidArgumentError, match=f"polyMesh/{name}"):
            cfd.Mesh.from_openfoam(case)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        (
            "owner",
            "\n594\n",
            "\n1000000000000\n",
            "owner:3: .* declares 1000000000000 entries, but has 594",
        ),
        ("owner", "\n594\n(", "\n2000000000{0}(", "same entry 2000000000 times"),
        ("owner", "(\n0\n", "(\n0.5\n", "not a label"),
        ("owner", "(\n0\n", "(\n-3\n", "polyMesh: the owner of face 0 is cell -3"),
        ("faces", "4(", "5(", "face 0 declares 5 points, but has 4"),
        ("faces", "4(1 ", "4(99999 ", "face 0 names point 99999"),
        ("points", "(0.0 0.0 0.0)", "(0.0 0.0)", "not 3 each"),
        ("points", "(0.0 0.0 0.0)", "(0.0 nan 0.0)", "point 0 is not finite"),
        ("boundary", "\n3\n", "\n4\n", "declares 4 patches, but has 3"),
        ("boundary", "nFaces 12;", "nFaces 13;", "flat/startFace is"),
        (
            "boundary",
            "type patch",
            "type cyclic",
            "atmosphere/type is cyclic, which is not supported",
        ),
    ],
)
def test_a_file_that_lies_is_named(case, name, old, new, cause):
    edit(case / "constant" / "polyMesh" / name, old, new)
    with pytest.raises(ng.InvalidArgumentError, match=cause):
        cfd.Mesh.from_openfoam(case)


def test_a_missing_mesh_says_what_to_run(tmp_path):
    with pytest.raises(FileNotFoundError, match="run blockMesh"):
        cfd.Mesh.from_openfoam(tmp_path)
