"""VTK files, as VTK's own readers see them, and pictures."""

import runpy
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu import cfd
from validation.meshes import tetrahedra, warped

from .support import column


def read_vtk(path):
    pytest.importorskip("vtkmodules")
    from vtkmodules.util.numpy_support import vtk_to_numpy  # noqa: PLC0415
    from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter  # noqa: PLC0415
    from vtkmodules.vtkIOLegacy import vtkUnstructuredGridReader  # noqa: PLC0415
    from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader  # noqa: PLC0415

    reader = (
        vtkUnstructuredGridReader() if path.suffix == ".vtk" else vtkXMLGenericDataObjectReader()
    )
    reader.SetFileName(str(path))
    sizes = vtkCellSizeFilter()
    sizes.SetInputConnection(reader.GetOutputPort())
    sizes.Update()
    grid = sizes.GetOutput()
    names = "alpha", "velocity", "pressure", "Volume", *["cell"] * (path.suffix == ".pvtu")
    return {
        **{name: vtk_to_numpy(grid.GetCellData().GetArray(name)).copy() for name in names},
        "time": grid.GetFieldData().GetArray("TimeValue").GetValue(0),
        "types": {grid.GetCellType(cell) for cell in range(grid.GetNumberOfCells())},
    }


def with_two_cells_joined():
    """The first cell has ten faces, among hexahedra."""
    parts = cfd.Mesh.box((4, 3))._arguments()
    return cfd.Mesh(
        **{
            **parts,
            "face_offsets": parts["face_offsets"][:-1],
            "face_points": parts["face_points"][4:],
            **{name: np.maximum(parts[name][1:] - 1, 0) for name in ("owner", "neighbour")},
        }
    )


@pytest.mark.parametrize("suffix", [".vtu", ".vtk"])
@pytest.mark.parametrize(
    ("build", "types"),
    [
        (lambda: warped((5, 4)), {12}),
        (lambda: tetrahedra(2), {10}),
        (with_two_cells_joined, {12, 42}),
    ],
)
def test_vtk_reads_the_cells_and_the_fields(tmp_path, build, types, suffix):
    solver = column(build())
    solver.run(0.02)
    solver.write_vtk(tmp_path / f"flow{suffix}")
    found = read_vtk(tmp_path / f"flow{suffix}")
    assert (found["time"], found["types"]) == (0.02, types)
    np.testing.assert_allclose(found["Volume"], solver.mesh.cell_volumes)
    for name in ("alpha", "velocity", "pressure"):
        np.testing.assert_array_equal(found[name], getattr(solver, name))


def test_prisms(tmp_path, shared_case):
    solver = column(cfd.Mesh.from_openfoam(shared_case("elbow_prism")))
    solver.write_vtk(tmp_path / "flow.vtu")
    np.testing.assert_allclose(read_vtk(tmp_path / "flow.vtu")["Volume"], solver.mesh.cell_volumes)


def test_a_series_grows_and_a_resumed_run_replaces_its_future(tmp_path):
    def frames():
        listed = ElementTree.parse(series).iter("DataSet")
        return [
            (float(f.get("timestep")), read_vtk(tmp_path / f.get("file"))["time"]) for f in listed
        ]

    series, solver = tmp_path / "a & b.pvd", column()
    for time in (0, 0.01, 0.02):
        solver.run(time)
        solver.write_vtk(series)
        solver.save(tmp_path / f"{time}")
    assert frames() == [(0, 0), (0.01, 0.01), (0.02, 0.02)]
    solver = cfd.VofSolver.load(tmp_path / "0.01", "cpu")
    solver.run(0.015)
    solver.write_vtk(series)
    assert frames() == [(0, 0), (0.01, 0.01), (0.015, 0.015)]


def test_a_picture_has_the_water_where_it_is(tmp_path):
    image = pytest.importorskip("matplotlib.image")
    column().write_png(tmp_path / "a.png")
    pixels = image.imread(tmp_path / "a.png")
    is_blue = pixels[..., 2] - pixels[..., 0] > 0.3
    rows, columns = is_blue.shape
    assert is_blue[int(0.7 * rows), int(0.2 * columns)]
    assert not is_blue[int(0.2 * rows), int(0.2 * columns)]
    assert not is_blue[int(0.7 * rows), int(0.5 * columns)]


def test_refusals(tmp_path):
    solver = column(cfd.Mesh.box((2, 2, 2)))
    (tmp_path / "notes.pvd").write_text("mine")
    for call, cause in (
        (lambda: solver.write_vtk(tmp_path / "a.txt"), ".vtu, .pvtu, .pvd or .vtk"),
        (lambda: solver.write_vtk(tmp_path / "notes.pvd"), "not a time series"),
        (lambda: solver.write_vtk(tmp_path / "no" / "a.vtu"), "No such file"),
        (lambda: solver.write_png(tmp_path / "a.png"), "one cell thick"),
        (lambda: solver.write_png(tmp_path / "a.png", "heat"), "alpha, speed or pressure"),
    ):
        with pytest.raises(ng.NavatalaError, match=cause):
            call()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["dam_break", "rising_bubble", "cavity"])
def test_an_example_ends_in_a_picture(name, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    run = cfd.VofSolver.run
    monkeypatch.setattr(
        cfd.VofSolver, "run", lambda self, until, **rest: run(self, until / 100, **rest)
    )
    monkeypatch.chdir(tmp_path)
    runpy.run_path(Path(__file__).parents[2] / "examples" / f"{name}.py")
    [picture] = tmp_path.iterdir()
    assert picture.read_bytes().startswith(b"\x89PNG")
