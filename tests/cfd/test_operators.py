import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu import cfd
from support import laid_out, on
from validation import flows, operators
from validation.meshes import moved, tetrahedra, warped

MESHES = {
    "one cell": lambda: cfd.Mesh.box((1, 1, 1)),
    "warped square": lambda: warped((9, 7)),
    "tetrahedra": lambda: tetrahedra(3),
}


@pytest.mark.parametrize("name", MESHES)
def test_exact_for_a_linear_field(device, dtype, name):
    errors = operators.linear_errors(MESHES[name](), dtype, device.backend)
    assert max(errors.values()) < 3000 * np.finfo(dtype).eps, errors


def test_exact_on_the_elbow(device, shared_case):
    mesh = cfd.Mesh.from_openfoam(shared_case("elbow_prism"))
    errors = operators.linear_errors(mesh, backend=device.backend)
    assert max(errors.values()) < 1e-12, errors


def test_second_order_on_a_warped_mesh(device):
    orders = operators.orders([warped((32, 32)), warped((64, 64))], device.backend)
    assert orders.pop("upwind convection") > 0.85
    assert min(orders.values()) > 1.7, orders


def test_poisson_converges_on_tetrahedra():
    coarse, fine = (operators.poisson_error(tetrahedra(n), "cpu") for n in (3, 6))
    assert coarse / fine > 3


def test_the_seven_point_stencil(device, dtype, random):
    mesh = cfd.Mesh.box((7, 5, 3), size=(7, 10, 1.5))
    values = random.standard_normal((3, 5, 7, 2)).astype(dtype)
    padded = np.pad(values, [(1, 1)] * 3 + [(0, 0)], mode="edge")
    expected = sum(
        (np.roll(padded, 1, axis) - 2 * padded + np.roll(padded, -1, axis)) / width**2
        for axis, width in enumerate((0.5, 2, 1))
    )[1:-1, 1:-1, 1:-1].reshape(-1, 2)
    field = laid_out(values.reshape(-1, 2), device, "scattered").tensor
    sealed = dict.fromkeys(mesh.patches, cfd.NormalGradient())
    for diffusivity in (3, on(device, np.full(mesh.n_faces, 3, dtype))):
        found = cfd.laplacian(mesh, field, sealed, diffusivity=diffusivity)
        assert (found.device, found.dtype) == (device, dtype)
        np.testing.assert_allclose(found.to_numpy(), 3 * expected, atol=1000 * np.finfo(dtype).eps)


@pytest.mark.parametrize("kind", ["extrapolated", "normal gradient"])
def test_other_boundaries_far_from_the_origin(device, dtype, kind):
    near, slopes = warped((5, 4, 3)), np.array([[1, 2, 3], [0, -1, 0.5]])
    mesh = moved(near, near.points + 1e4)
    normals = mesh.face_areas / np.linalg.norm(mesh.face_areas, axis=1, keepdims=True)
    boundary = {
        name: cfd.NormalGradient(normals[faces] @ slopes.T)
        for name, faces in mesh.patches.items()
        if kind != "extrapolated"
    }
    arguments = mesh, (near.cell_centres @ slopes.T).astype(dtype), boundary, device.backend
    close = {"atol": 1e-8 if dtype == "float64" else 3e-3}
    np.testing.assert_allclose(cfd.gradient(*arguments), [slopes] * mesh.n_cells, **close)
    np.testing.assert_allclose(cfd.interpolate(*arguments), near.face_centres @ slopes.T, **close)


def test_limited_convection_adds_no_extremes_where_linear_does(device):
    mesh = cfd.Mesh.box((40, 1))
    flux, x = mesh.face_areas[:, 0].astype("float32"), mesh.cell_centres[:, 0]
    overshoots = {}
    for scheme in ("upwind", "limited", "linear"):
        field = ((x > 0.2) & (x < 0.5)).astype("float32")
        for _ in range(10):
            field -= 0.01 * cfd.convection(
                mesh, field, flux, {"xmin": 0}, device.backend, scheme=scheme
            )
        assert np.average(x, weights=field) == pytest.approx(0.45, abs=1e-3)
        overshoots[scheme] = np.abs(field - 0.5).max() - 0.5
    assert max(overshoots["upwind"], overshoots["limited"]) < 1e-6 < 0.1 < overshoots["linear"]


@pytest.mark.edge_case("Debris")
def test_a_vortex_leaves_no_debris(device):
    found = flows.vortex(32, 1, "float64" if device._handle.has_f64 else "float32", device.backend)
    assert (found["pieces"], found["alpha outside [0, 1]"]) == (1, 0)
    assert found["volume error"] < 1e-6
    assert found["shape error"] < 0.08


def test_advect_takes_what_enters_and_keeps_its_edge_sharp():
    mesh = cfd.Mesh.box((50, 1))
    alpha = np.zeros(50)
    for _ in range(60):
        alpha = cfd.advect(mesh, alpha, mesh.face_areas[:, 0], 0.01, {"xmin": 1})
    assert alpha.mean() == pytest.approx(0.6)
    assert np.count_nonzero((alpha > 0.01) & (alpha < 0.99)) <= 3


@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_another_librarys_arrays_stay_on_the_device(cuda, name):
    library = pytest.importorskip(name)
    mesh = warped((6, 5))
    heights = library.asarray(mesh.cell_centres[:, 1].copy())
    heights = heights.cuda() if name == "torch" else heights
    slopes = cfd.gradient(mesh, heights)
    assert type(slopes) is type(heights)
    assert float(abs(slopes[:, 1] - 1).max()) < 1e-8
    solver = cfd.VofSolver(mesh, flows.WATER, flows.AIR, 1 - heights, backend=cuda)
    np.testing.assert_array_equal(solver.alpha, 1 - mesh.cell_centres[:, 1])


BOX = cfd.Mesh.box((3, 2))
CELLS, FACES = np.zeros(6), np.ones(BOX.n_faces)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cfd.gradient(BOX, CELLS[:5]), "row for each of the mesh's 6 cells, got shape .5,"),
        (lambda: cfd.gradient(BOX, np.zeros((6, 2, 2))), "rank"),
        (lambda: cfd.gradient(BOX, CELLS.astype(int)), "float32 or float64"),
        (lambda: cfd.gradient(CELLS, BOX), "mesh must be a Mesh"),
        (lambda: cfd.gradient(BOX, CELLS, {"top": 1}), "no patch 'top'; it has xmin"),
        (lambda: cfd.gradient(BOX, CELLS, {"xmin": [1, 2, 3]}), "boundary of 'xmin'"),
        (lambda: cfd.gradient(BOX, CELLS, {"xmin": cfd.Wall()}), "real numbers, got Wall"),
        (lambda: cfd.flux(BOX, np.zeros((6, 2))), "velocity"),
        (lambda: cfd.divergence(BOX, CELLS), "a flux must have a row for each"),
        (lambda: cfd.interpolate(BOX, CELLS, scheme="upwind"), "needs a flux"),
        (lambda: cfd.convection(BOX, CELLS, FACES, scheme="quick"), "scheme"),
        (lambda: cfd.convection(BOX, CELLS, FACES.astype("float32")), "flux"),
        (lambda: cfd.laplacian(BOX, CELLS, diffusivity=CELLS), "diffusivity"),
        (lambda: cfd.advect(BOX, CELLS, FACES, 1), "Courant number of"),
        (lambda: cfd.advect(BOX, CELLS + 2, FACES, 1e-3), "from 0 to 1, got 2"),
        (lambda: cfd.advect(BOX, CELLS, FACES * np.nan, 1e-3), "NaN"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(ng.NavatalaError, match=cause):
        call()
