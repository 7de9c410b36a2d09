"""Small versions of the cases in tools/validation, and flows with exact solutions."""

import numpy as np
import pytest

from navatala_gpu import cfd
from navatala_gpu._bench.dam_case import tank
from support import skip_on_software
from validation import flows
from validation.meshes import disc, tetrahedra, warped

from .support import column, fields


def test_cavity(device):
    found = flows.cavity(20, 100, 6, backend=device, courant=0.9)
    assert max(found.values()) < 0.025, found


def test_bubble(device):
    found = flows.bubble(14, backend=device, courant=0.9)
    assert abs(found["centre error"]) < 0.02
    assert abs(found["peak rise error"]) < 0.04


def test_column(device):
    assert abs(flows.column(6, backend=device, courant=0.9)["front error"]) < 0.1


def test_a_closed_tank_keeps_its_water(device):
    found = flows.dam_break(tank(0.4), False, backend=device, courant=0.9)
    assert max(found.values()) < 1e-6, found


def test_the_tutorial_follows_interfoam(device, dtype):
    skip_on_software(device)
    found = flows.dam_break(tank(1), True, backend=device, dtype=dtype)
    assert max(value for name, value in found.items() if "mm" in name) < 6
    assert found["alpha outside [0, 1]"] == 0


@pytest.mark.edge_case("Force balance")
def test_a_pool_stays_at_rest(device):
    found = flows.pool(12, 0.47, 0.3, backend=device)
    assert max(found.values()) < (1e-10 if device._handle.has_f64 else 1e-4)


@pytest.mark.edge_case("Force balance")
def test_a_drop_has_laplaces_pressure_and_its_currents_decay(device):
    found = flows.drop(32, 0.25, backend=device, courant=0.9)
    assert found["pressure jump"] == pytest.approx(4, rel=0.02)
    assert found["last current"] < min(0.005, found["fastest current"] / 2)


def test_backends_agree_on_tetrahedra_with_stiff_viscosity(accelerator):
    syrup = cfd.Fluid(1000, 500)
    solvers = [column(tetrahedra(2), liquid=syrup, backend=where) for where in ("cpu", accelerator)]
    for solver in solvers:
        for _ in range(2):
            solver.step(0.005)
    expected, found = map(fields, solvers)
    assert np.all(np.abs(found - expected) <= 1e-4 * np.abs(expected).max(axis=0))


@pytest.mark.parametrize(
    "mesh", [cfd.Mesh.box((6, 16)), warped((18, 24), 0.03)], ids=["box", "warped"]
)
@pytest.mark.parametrize("viscosity", [0.1, 10])
def test_poiseuille(mesh, viscosity):
    ends = {"xmin": cfd.Open(8 * viscosity, total=False), "xmax": cfd.Open(total=False)}
    solver = cfd.VofSolver(mesh, cfd.Fluid(1, viscosity), boundaries=ends, backend="cpu")
    solver.run(1.5 / viscosity)
    x, y, _ = mesh.cell_centres.T
    np.testing.assert_allclose(solver.velocity[:, 0], 4 * y * (1 - y), atol=0.015)
    np.testing.assert_allclose(solver.pressure / viscosity, 8 * (1 - x), atol=0.15)


def test_shear_stress_is_continuous_between_layers():
    mesh = cfd.Mesh.box((4, 10))
    y = mesh.cell_centres[:, 1]
    ends = dict.fromkeys(("xmin", "xmax"), cfd.Open(alpha=None, total=False))
    solver = cfd.VofSolver(
        mesh, cfd.Fluid(5, 9), cfd.Fluid(1, 1), y < 0.5,
        boundaries={**ends, "ymax": cfd.Wall((1, 0))}, backend="cpu",
    )  # fmt: skip
    solver.run(3)
    np.testing.assert_allclose(
        solver.velocity[:, 0], np.interp(y, [0, 0.5, 1], [0, 0.1, 1]), atol=1e-4
    )


def test_a_taylor_green_vortex_decays_at_its_rate():
    mesh = cfd.Mesh.box((24, 24), size=(np.pi, np.pi))
    x, y, _ = mesh.cell_centres.T
    start = np.stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y)], axis=1)
    sides = dict.fromkeys(mesh.patches, cfd.Slip())
    for viscosity in (0.01, 0.3):
        solver = cfd.VofSolver(mesh, cfd.Fluid(1, viscosity), velocity=start, boundaries=sides)
        solver.run(1)
        np.testing.assert_allclose(
            solver.velocity[:, :2], start * np.exp(-2 * viscosity), atol=0.01
        )


def test_a_creeping_vortex_is_followed_in_time():
    mesh = cfd.Mesh.box((24, 24), size=(np.pi, np.pi))
    x, y, _ = mesh.cell_centres.T
    start = 1e-3 * np.stack([np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y)], axis=1)
    sides = dict.fromkeys(mesh.patches, cfd.Slip())
    solver = cfd.VofSolver(mesh, cfd.Fluid(1, 1), velocity=start, boundaries=sides)
    solver.run(1)
    assert solver.velocity.max() / start.max() == pytest.approx(np.exp(-2), rel=0.05)


def test_a_column_of_pitch_slumps_in_proportion_to_its_viscosity():
    speeds = []
    for viscosity in (3e3, 3e4):
        solver = column(liquid=cfd.Fluid(1000, viscosity), boundaries={"ymax": cfd.Open()})
        solver.run(300 / viscosity)
        speeds.append(viscosity * np.abs(solver.velocity[solver.alpha > 0.5]).max())
    assert speeds[0] == pytest.approx(speeds[1], rel=0.2)
    assert max(speeds) < 9810 * 0.6**2


def test_float32_carries_the_flow_through_flat_cells():
    ends = {"xmin": cfd.Inlet((0.01, 0)), "xmax": cfd.Open()}
    mesh = cfd.Mesh.box((32, 16), size=(1, 0.01))
    single, double = (
        cfd.VofSolver(mesh, flows.WATER, boundaries=ends, dtype=dtype, backend="cpu")
        for dtype in ("float32", "float64")
    )
    for solver in (single, double):
        solver.run(1)
    np.testing.assert_allclose(single.velocity, double.velocity, atol=1e-5)


def test_a_heavy_drop_rides_a_uniform_stream_unchanged():
    mesh = cfd.Mesh.box((24, 24))
    sides = {
        "xmin": cfd.Inlet((1, 0), 0),
        "xmax": cfd.Open(),
        "ymin": cfd.Slip(),
        "ymax": cfd.Slip(),
    }
    solver = cfd.VofSolver(
        mesh, cfd.Fluid(1e6, 0), cfd.Fluid(1, 0), disc(mesh, (0.3, 0.5), 0.2, 1 / 24),
        velocity=(1, 0), boundaries=sides,
    )  # fmt: skip
    solver.run(0.3)
    np.testing.assert_allclose(solver.velocity, [[1, 0, 0]] * mesh.n_cells, atol=1e-8)
    assert np.average(mesh.cell_centres[:, 0], weights=solver.alpha) == pytest.approx(0.6, abs=3e-3)


def test_an_inlet_fills_a_tank_whose_pressure_is_its_weight():
    mesh = cfd.Mesh.box((3, 20))
    sides = {
        "ymin": cfd.Inlet((0, 0.5)),
        "ymax": cfd.Open(100),
        "xmin": cfd.Slip(),
        "xmax": cfd.Slip(),
    }
    solver = column(mesh, alpha=0, boundaries=sides)
    solver.run(1)
    assert solver.alpha.mean() == pytest.approx(0.5, rel=1e-6)
    assert solver.pressure[0] == pytest.approx(100 + 9.81 * (475 + 0.5), rel=1e-4)


def test_an_open_side_with_a_level_holds_a_pool():
    mesh = cfd.Mesh.box((5, 10))
    sides = dict.fromkeys(("xmax", "ymax"), cfd.Open(alpha=None, level=0.4))
    solver = column(mesh, alpha=mesh.cell_centres[:, 1] < 0.4, boundaries=sides)
    solver.run(0.5)
    assert np.abs(solver.velocity).max() < 1e-10


@pytest.mark.parametrize(
    "mesh", [warped((16, 16), 0.11), tetrahedra(4)], ids=["warped", "tetrahedra"]
)
def test_a_splash_on_an_oblique_mesh_is_stable(mesh):
    solver = column(mesh, courant=0.9)
    volume, height = solver.alpha @ mesh.cell_volumes, mesh.cell_centres[:, 1]

    def energy():
        each = 9.81 * height + (solver.velocity**2).sum(axis=1) / 2
        return (1 + 999 * solver.alpha) * each @ mesh.cell_volumes

    before = energy()
    solver.run(1)
    assert 0.4 * before < energy() < before
    assert solver.alpha @ mesh.cell_volumes == pytest.approx(volume, rel=1e-6)
