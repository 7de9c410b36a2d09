"""A flow on a partitioned mesh, beside the same on one rank."""

from xml.etree import ElementTree

import numpy as np
import pytest

import navatala_gpu as ng
from cfd.support import column, fields
from cfd.test_output import read_vtk, with_two_cells_joined
from navatala_gpu import cfd
from validation.flows import WATER
from validation.meshes import tetrahedra, warped

from .world import COMM, LAST, RANK, SIZE, assert_same_on_all, joined, raises_for, several

OPEN = {"boundaries": {"ymax": cfd.Open()}}
SYRUP = {"liquid": cfd.Fluid(1000, 100), "gas": cfd.Fluid(10, 1)}
CHANNEL = {"xmin": cfd.Inlet([(0.1 * i, 0, 0) for i in range(11)], 1), "xmax": cfd.Open()}
FLOWS = {
    "open": (lambda: cfd.Mesh.box((50, 45)), OPEN),
    "closed, in 3-D": (lambda: cfd.Mesh.box((9, 8, 7)), {}),
    "oblique": (lambda: warped((15, 13)), OPEN),
    "tetrahedra": (lambda: tetrahedra(3), {}),
    "stiff": (lambda: cfd.Mesh.box((14, 11)), SYRUP),
    "inlet": (lambda: cfd.Mesh.box((14, 11)), {"boundaries": CHANNEL | {"ymin": cfd.Slip()}}),
    "one phase": (
        lambda: cfd.Mesh.box((14, 11)),
        {
            "gas": None,
            "alpha": None,
            "surface_tension": 0,
            "boundaries": {"ymax": cfd.Wall((1, 0, 0))},
        },
    ),
    "two cells": (lambda: cfd.Mesh.box((1, 2)), OPEN | {"alpha": [0.3, 0.9]}),
}


def assert_alike(solver, alone, share):
    assert solver.steps == alone.steps
    for name in ("alpha", "velocity", "pressure"):
        expected = getattr(alone, name)
        scale = max(np.abs(expected).max(), 1)
        np.testing.assert_allclose(getattr(solver, name), expected, rtol=0, atol=share * scale)


@pytest.mark.parametrize("name", FLOWS)
def test_steps_are_one_ranks(device, name):
    """The two stop their solves at other points, within the solver's tolerance."""
    build, options = FLOWS[name]
    mesh = build()
    solver, alone = (column(mesh, backend=device, comm=c, **options) for c in (COMM, None))
    for _ in range(12):
        assert solver.step() == pytest.approx(alone.step(), rel=1e-4)
    assert_alike(solver, alone, 1e-4)
    assert_same_on_all((solver.time, fields(solver)))


def test_the_dam_break(device, dtype):
    mesh = cfd.Mesh.box((46, 46), size=(0.584, 0.584))
    x, y, _ = mesh.cell_centres.T
    options = OPEN | {"alpha": (x < 0.146) & (y < 0.292), "backend": device, "dtype": dtype}
    solver, alone = (column(mesh, comm=c, **options) for c in (COMM, None))
    volume = solver.alpha @ mesh.cell_volumes
    for each in (solver, alone):
        each.run(0.25)
    assert solver.alpha[x > 0.5].max() > 0.5
    assert np.abs(solver.alpha - alone.alpha).mean() < 1e-5
    assert_alike(solver, alone, 5e-3)
    assert solver.alpha @ mesh.cell_volumes == pytest.approx(volume, rel=1e-6)


def test_each_rank_holds_only_its_share(device):
    mesh = cfd.Mesh.box((40, 32, 30))

    def held_by(comm):
        before = device.memory_usage().in_use
        solver = column(mesh, backend=device, comm=comm)
        return device.memory_usage().in_use - before, solver

    part, solver = held_by(COMM)
    mesh = cfd.Mesh.box((40, 32, 30))
    assert part <= 1.35 * held_by(None)[0] / SIZE
    local = solver.local
    assert len(local.cells) == mesh.n_cells // SIZE
    np.testing.assert_array_equal(np.sort(joined(local.cells)), np.arange(mesh.n_cells))
    np.testing.assert_array_equal(local.cell_centres, mesh.cell_centres[local.cells])
    np.testing.assert_array_equal(local.velocity, solver.velocity[local.cells])


def test_only_rank_0_needs_the_mesh():
    solver = (
        column(comm=COMM, **OPEN)
        if RANK == 0
        else cfd.VofSolver(None, None, backend="cpu", comm=COMM)
    )
    everywhere = column(comm=COMM, **OPEN)
    for each in (solver, everywhere):
        each.run(0.02)
    np.testing.assert_array_equal(fields(solver), fields(everywhere))
    if RANK > 0:
        with pytest.raises(ValueError, match="does not have the whole mesh"):
            _ = solver.mesh


@pytest.mark.parametrize("name", ["open", "oblique", "two cells"])
def test_a_checkpoint_resumes_on_any_ranks(device, name, folder):
    build, options = FLOWS[name]
    solver, path = column(build(), backend=device, comm=COMM, **options), folder / "run.npz"
    for _ in range(2):
        solver.step()
        solver.save(path)
    assert len(list(folder.glob("run.npz.parts/*"))) == (SIZE if SIZE > 1 else 0)
    pairs = COMM.Split(RANK // 2)
    same, fewer, alone = (cfd.VofSolver.load(path, device, comm=c) for c in (COMM, pairs, None))
    np.testing.assert_array_equal(fields(alone), fields(solver))
    COMM.Barrier()
    if RANK == 0:
        alone.save(path)
        assert [file.name for file in folder.iterdir()] == ["run.npz"]
    from_one_file = cfd.VofSolver.load(path, device, comm=COMM)
    for each in (solver, same, fewer, alone, from_one_file):
        for _ in range(4):
            each.step()
    for each in (same, from_one_file):
        np.testing.assert_array_equal(fields(each), fields(solver))
    for each in (fewer, alone):
        assert_alike(each, solver, 1e-4)


@several
def test_a_save_that_fails_on_one_rank_keeps_the_last(folder, monkeypatch):
    solver, path = column(comm=COMM), folder / "run.npz"
    solver.save(path)
    before = {file: file.read_bytes() for file in folder.rglob("*.npz")}
    solver.step()

    def no_room(*_, **__):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, raises_for(LAST, OSError, "No space left"):
        if RANK == LAST:
            patch.setattr(np, "savez", no_room)
        solver.save(path)
    assert {file: file.read_bytes() for file in folder.rglob("*.npz")} == before


@several
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda last, first: last.unlink(), "cannot read its part"),
        (lambda last, first: last.write_bytes(last.read_bytes()[:-40]), "is damaged"),
        (lambda last, first: last.write_bytes(first.read_bytes()), "nan"),
    ],
)
def test_a_bad_part_is_refused(folder, spoil, words):
    column(comm=COMM).save(folder / "run.npz")
    if RANK == 0:
        parts = sorted(folder.glob("run.npz.parts/*"))
        spoil(parts[-1], parts[0])
    with pytest.raises(ValueError, match=f"cannot load the checkpoint .*{words}"):
        cfd.VofSolver.load(folder / "run.npz", comm=COMM)


@pytest.mark.parametrize(
    "build",
    [lambda: warped((5, 4)), lambda: tetrahedra(2), with_two_cells_joined, FLOWS["two cells"][0]],
)
def test_vtk_reads_the_pieces_as_one(build, folder):
    mesh = build()
    solver = column(mesh, comm=COMM, **OPEN)
    solver.step()
    for name in ("flow.pvtu", "flow.vtu", "flow.vtk"):
        solver.write_vtk(folder / name)
    expected = {name: getattr(solver, name) for name in ("alpha", "velocity", "pressure")}
    if RANK == 0:
        assert len(list(folder.glob("flow/*.vtu"))) == min(SIZE, mesh.n_cells)
        pieces, whole = read_vtk(folder / "flow.pvtu"), read_vtk(folder / "flow.vtu")
        for name, values in (expected | {"Volume": whole["Volume"]}).items():
            np.testing.assert_array_equal(whole[name], values)
            np.testing.assert_allclose(pieces[name], values[pieces["cell"]], rtol=1e-14)
        assert sorted(pieces["cell"]) == list(range(mesh.n_cells))


def test_a_series_lists_each_time(folder):
    solver = column(comm=COMM)
    series = folder / f"{folder.name}.pvd"
    solver.run(0.05, callback=lambda now: now.write_vtk(series))
    frames = [f.get("file") for f in ElementTree.parse(series).iter("DataSet")]
    assert frames == [f"{folder.name}_{i:04}.{'p' * (SIZE > 1)}vtu" for i in range(solver.steps)]
    solver.write_vtk(folder.with_suffix(".pvtu"))
    assert all((folder / frame).is_file() for frame in frames)


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        ({"alpha": np.full(154, 2.0)}, "alpha must be from 0 to 1"),
        ({"alpha": np.zeros(50)}, "a row for each of the 154 cells"),
        ({"liquid": cfd.Fluid(-1, 1)}, "density of the liquid must be positive"),
        ({"boundaries": {"top": cfd.Open()}}, "no patch 'top'"),
    ],
)
def test_bad_input_on_one_rank(odd, words):
    with raises_for(LAST, ValueError, words):
        column(comm=COMM, **odd if RANK == LAST else {})


@several
def test_ranks_that_disagree(folder):
    for odd in (
        {"mesh": cfd.Mesh.box((11, 14))},
        {"alpha": 0},
        {"liquid": cfd.Fluid(WATER.density, 1)},
        {"dtype": "f4"},
    ):
        with raises_for(LAST, ValueError, "is not as on rank 0"):
            column(comm=COMM, **odd if RANK == LAST else {})
    solver, is_last = column(comm=COMM), RANK == LAST
    for call in (
        lambda: solver.step(1e-4 * (1 + is_last)),
        lambda: solver.run(0.01 * is_last),
        lambda: solver.save(folder / f"{is_last}.npz"),
    ):
        with raises_for(LAST, ValueError, "is not as on rank 0"):
            call()
    assert solver.steps == 0
    for call in (
        lambda: solver.alpha if is_last else solver.pressure,
        lambda: solver.run(0.05, callback=lambda now: is_last and now.alpha),
    ):
        with raises_for(LAST, ng.RuntimeFailureError, "another call than rank 0"):
            call()
    solver.run(0.05)


def test_a_callback_that_fails_on_one_rank_loses_nothing():
    def fail(now):
        if RANK == LAST and now.steps == 2:
            raise ng.CancelledError("enough")

    solver, steady = column(comm=COMM), column(comm=COMM)
    with raises_for(LAST, ng.CancelledError, "enough"):
        solver.run(0.1, callback=fail)
    assert solver.steps == 2
    for each in (solver, steady):
        each.run(0.1)
    np.testing.assert_array_equal(fields(solver), fields(steady))
