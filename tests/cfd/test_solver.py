"""Steps, checkpoints and refusals."""

import json
import zipfile

import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu import cfd
from support import run_python
from validation.flows import WATER
from validation.meshes import warped

from .support import column, fields


def test_run_lands_on_its_time_and_calls_back():
    solver, times = column(max_time_step=0.004, time=2), []
    solver.run(2.03, callback=lambda now: times.append(now.time), progress=True)
    assert (solver.time, solver.steps) == (2.03, len(times))
    assert np.diff([2, *times]).max() <= 0.004 * (1 + 1e-6)
    solver.run(2.03)
    assert (solver.step(1e-3), solver.steps) == (1e-3, len(times) + 1)
    with pytest.raises(ValueError, match="not before the time"):
        solver.run(1)


def test_a_sliver_of_a_step_leaves_the_pressure_smooth():
    solver = column()
    solver.run(0.1)
    before = solver.pressure
    solver.run(0.1 + 1e-9)
    assert np.abs(solver.pressure - before).max() < 0.1 * np.ptp(before)


def test_a_resumed_run_has_the_same_bits(device, tmp_path):
    whole = column(backend=device, boundaries={"ymax": cfd.Open()})
    for _ in range(6):
        whole.step()
    whole.save(tmp_path / "run")
    resumed = cfd.VofSolver.load(tmp_path / "run", device)
    moved = cfd.VofSolver.load(tmp_path / "run", "cpu", dtype="float64")
    for solver in (whole, resumed, moved):
        solver.run(0.15)
    assert (resumed.steps, resumed.dtype) == (whole.steps, whole.dtype)
    np.testing.assert_array_equal(fields(resumed), fields(whole))
    np.testing.assert_allclose(moved.alpha, whole.alpha, atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"mesh": cfd.Mesh.box((40, 40))},
        {"mesh": warped((20, 20)), "dtype": "float32", "liquid": cfd.Fluid(1000, 50)},
        {
            "gas": None,
            "alpha": None,
            "surface_tension": 0,
            "boundaries": {"ymax": cfd.Wall((1, 0))},
        },
    ],
    ids=["new hierarchies", "oblique and viscous", "one phase"],
)
def test_stopping_at_every_few_steps_changes_no_bit(options, tmp_path):
    whole, broken = column(**options), column(**options)
    for step in range(90):
        assert whole.step() == broken.step()
        if step % 7 == 0:
            broken.save(tmp_path / "run.npz")
            broken = cfd.VofSolver.load(tmp_path / "run.npz", "cpu")
    np.testing.assert_array_equal(fields(broken), fields(whole))


def test_a_diverging_run_says_when_and_why_and_keeps_its_last_good_state(device):
    solver, twin = (column(backend=device) for _ in range(2))
    with pytest.raises(ng.RuntimeFailureError, match=r"diverged at t = 0, in step 1: \w+"):
        solver.step(1e30)
    np.testing.assert_array_equal(fields(solver), fields(twin))
    assert solver.step() == twin.step()
    np.testing.assert_array_equal(fields(solver), fields(twin))
    with pytest.raises(ng.InvalidArgumentError, match="Courant number of"):
        solver.step(10)


def test_a_failed_step_leaves_no_trace_in_the_hierarchy():
    solver, twin = (column(cfd.Mesh.box((40, 40))) for _ in range(2))
    with pytest.raises(ng.RuntimeFailureError):
        solver.step(1e8)
    for each in (solver, twin):
        each.run(0.3)
    np.testing.assert_array_equal(fields(solver), fields(twin))


def test_the_first_pressure_is_that_of_the_first_velocity():
    mesh = cfd.Mesh.box((24, 24), size=(np.pi, np.pi))
    x, y, _ = mesh.cell_centres.T
    start = np.stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y)], axis=1)
    solver = cfd.VofSolver(mesh, cfd.Fluid(1, 0), velocity=start)
    np.testing.assert_allclose(solver.pressure, (np.cos(2 * x) + np.cos(2 * y)) / 4, atol=0.03)


def test_memory_stays_flat_when_an_array_is_just_under_a_mebibyte():
    solver = column(cfd.Mesh.box((250, 256)), max_time_step=1e-5)
    held = []
    for _ in range(8):
        solver.step()
        held.append(solver.device.memory_usage().in_use)
    assert held[-1] - held[2] < 2**21


def test_a_slow_inlet_does_not_make_the_first_step_long():
    sides = {"ymax": cfd.Inlet((0, -1e-3)), "xmax": cfd.Open()}
    assert column(alpha=0, boundaries=sides).step() < 0.02


def test_a_step_that_cannot_change_the_time_is_refused():
    with pytest.raises(ValueError, match="lost in rounding"):
        column(time=1.7e9, max_time_step=1e-8).run(1.7e9 + 1e-3)


def test_ctrl_c_leaves_a_run_usable():
    code = """
        import signal
        from navatala_gpu import cfd
        def make():
            mesh = cfd.Mesh.box((24, 24))
            return cfd.VofSolver(mesh, cfd.Fluid(1000, 1e-3), cfd.Fluid(1, 1e-5),
                                 mesh.cell_centres[:, 0] < 0.3, gravity=(0, -9.81), backend="cpu")
        solver, twin = make(), make()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        try:
            solver.run(1e6)
        except KeyboardInterrupt:
            solver.step()
        while twin.steps < solver.steps:
            twin.step()
        print(np.array_equal(solver.velocity, twin.velocity))
    """
    assert run_python(code) == "True"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"liquid": cfd.Fluid(0, 1)}, "density of the liquid must be positive"),
        ({"gas": cfd.Fluid(1, -1)}, "viscosity of the gas must be zero or more"),
        ({"gas": cfd.Fluid(np.inf, 1)}, "density of the gas"),
        ({"gas": (1, 1e-5)}, "gas must be a Fluid"),
        ({"gas": None, "surface_tension": 0}, "alpha was given, but with no gas"),
        ({"gas": None, "alpha": None}, "surface_tension must be zero with no gas"),
        ({"surface_tension": -1}, "surface_tension"),
        ({"alpha": None}, "alpha must give"),
        ({"alpha": np.arange(154)}, "from 0 to 1, got 2 in cell 2"),
        ({"alpha": np.nan}, "from 0 to 1, got nan"),
        ({"alpha": [0, 1]}, "row for each of the 154 cells"),
        ({"velocity": (np.inf, 0)}, "velocity is not finite"),
        ({"gravity": -9.81}, "gravity must have 2 or 3 components"),
        ({"gravity": (0, 0, -9.81)}, "one cell thick"),
        ({"courant": 1.5}, "courant must be between 0 and 1"),
        ({"max_time_step": 0}, "max_time_step must be positive"),
        ({"dtype": "int32"}, "float32 or float64"),
        ({"boundaries": {"top": cfd.Open()}}, "no patch 'top'; it has xmin, xmax"),
        ({"boundaries": {"ymax": cfd.Open}}, "got the class Open"),
        ({"boundaries": {"zmax": cfd.Open()}}, "'zmax' is an empty side"),
        ({"boundaries": {"ymax": cfd.Wall((0, 1))}}, "can only slide along itself"),
        ({"boundaries": {"xmin": cfd.Inlet((1, 0))}}, "no patch is open"),
        ({"boundaries": {"xmin": cfd.Inlet([(0, 0)] * 3)}}, "each of its 11 faces"),
        ({"boundaries": {"xmin": cfd.Open(alpha=2)}}, "alpha of 'xmin' must be from 0 to 1"),
    ],
)
def test_what_is_not_physical_is_named(options, cause):
    with pytest.raises(ng.NavatalaError, match=cause):
        column(**options)


def rewritten(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(path, **arrays)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header, _: header.update(format_version=2), "version 2, .* upgrade"),
        (lambda header, _: header.update(format="other"), "not a file that VofSolver.save wrote"),
        (lambda header, _: header["settings"].update(gravity="down"), "gravity"),
        (lambda header, _: header["settings"].update(courant=7), "courant"),
        (lambda _, arrays: arrays.pop("state.flux"), "has no flux"),
        (lambda _, arrays: arrays.update({"state.flux": np.zeros(3)}), "flux has 3 values"),
        (lambda _, arrays: arrays["state.pressure"].fill(np.nan), "pressure is not finite"),
        (lambda _, arrays: arrays["state.alpha"].fill(5), "alpha must be from 0 to 1"),
        (lambda _, arrays: arrays["mesh.owner"].fill(-1), "owner of face 0"),
    ],
)
def test_a_changed_checkpoint_is_refused(tmp_path, change, cause):
    column().save(tmp_path / "run.npz")
    rewritten(tmp_path / "run.npz", change)
    with pytest.raises(ng.InvalidArgumentError, match=f"run.npz: .*{cause}"):
        cfd.VofSolver.load(tmp_path / "run.npz")


def test_a_damaged_checkpoint_is_refused_or_whole(tmp_path, random):
    path, solver = tmp_path / "run.npz", column(cfd.Mesh.box((3, 3)))
    solver.save(path)
    whole = path.read_bytes()
    assert zipfile.is_zipfile(path)
    for place in random.integers(len(whole), size=150):
        flipped = whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            path.write_bytes(content)
            try:
                loaded = cfd.VofSolver.load(path, "cpu")
            except ng.NavatalaError as error:
                assert "run.npz" in str(error)
            else:
                np.testing.assert_array_equal(fields(loaded), fields(solver))


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    solver = cfd.VofSolver(cfd.Mesh.box((2, 2)), WATER, backend="cpu")
    solver.save(tmp_path / "run")

    def fill_the_disk(stream, **_):
        stream.write(b"PK")
        raise OSError(28, "No space left on device")

    solver.step()
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(ng.NavatalaIOError, match="No space"):
        solver.save(tmp_path / "run")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert cfd.VofSolver.load(tmp_path / "run", "cpu").steps == 0
