"""Algebraic multigrid, with each of its options."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as spla

import navatala_gpu as ng
import problems
from navatala_gpu import sparse
from problems import assert_solves, right_hand_side
from support import finish, on, skip_if_too_large, start_python

COARSENINGS = ["aggregation", "smoothed_aggregation", "classical"]
SMOOTHERS = ["jacobi", "l1_jacobi", "chebyshev", "gauss_seidel"]
RTOL = {"float32": 1e-5, "float64": 1e-8}

pytestmark = pytest.mark.filterwarnings("error::navatala_gpu.ConvergenceWarning")


def solved(matrix, device, random, **options):
    skip_if_too_large(device, matrix.data)
    amg = sparse.AMG(matrix, backend=device, **options)
    b, rtol = right_hand_side(matrix, random), RTOL[matrix.dtype.name]
    result = sparse.solve(matrix, b, precond=amg, rtol=rtol)
    assert_solves(matrix, b, result, rtol)
    assert "failed" not in result.message
    return amg, result.iterations


@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({}, 14),
        ({"coarsening": "aggregation"}, 22),
        ({"coarsening": "aggregation", "cycle": "V"}, 28),
        ({"coarsening": "classical"}, 11),
        ({"aggressive_levels": 1}, 20),
        *(({"smoother": smoother}, 18) for smoother in SMOOTHERS),
        ({"cycle": "W", "sweeps": 1}, 22),
        ({"cycle": "K", "sweeps": 3, "mixed_precision": False}, 10),
    ],
    ids=str,
)
def test_options(device, dtype, options, most, random):
    amg, iterations = solved(problems.poisson(41, 37).astype(dtype), device, random, **options)
    assert iterations <= (most if dtype == np.float64 else 0.7 * most)
    rows = [level.rows for level in amg.levels]
    assert len(rows) > 2 and rows == sorted(rows, reverse=True) and rows[-1] <= 100


@pytest.mark.parametrize("smoother", SMOOTHERS)
@pytest.mark.parametrize("coarsening", COARSENINGS)
def test_a_cycle_is_symmetric_and_contracts(device, coarsening, smoother, random):
    matrix = problems.diffusion(random.uniform(1, 9, (19, 17))).astype(np.float32)
    amg = sparse.AMG(matrix, coarsening=coarsening, smoother=smoother, cycle="V", backend=device)
    cycle = amg.aslinearoperator()
    u, v = random.random((2, 323), np.float32)
    assert u @ (cycle @ v) == pytest.approx(v @ (cycle @ u), rel=1e-5)
    error = u - cycle @ (matrix @ u)
    assert error @ matrix @ error < 0.1 * (u @ matrix @ u)


def test_repeated_visits_help(device, random):
    matrix = problems.poisson(61, 59).astype(np.float32)
    v, w, k = (solved(matrix, device, random, coarsening="aggregation", cycle=c)[1] for c in "VWK")
    assert k <= w < v


@pytest.mark.parametrize("coarsening", COARSENINGS)
def test_a_matrix_that_is_not_symmetric(device, coarsening, random):
    matrix = problems.convection(31, 5).astype(np.float32)
    assert solved(matrix, device, random, coarsening=coarsening)[1] <= 15


def test_rigid_body_modes_help(device, dtype, random):
    matrix, modes = problems.elasticity(14, 2, 2)
    matrix = matrix.astype(dtype)
    repeated = np.c_[modes, modes[:, :2] @ [1, 2]]
    plain, fitted, again = (
        solved(matrix, device, np.random.default_rng(0), near_nullspace=vectors)[1]
        for vectors in (None, modes, repeated)
    )
    assert max(fitted, again) < 0.6 * plain


def test_steel_with_fixed_rows(device, random):
    matrix, modes = problems.elasticity(14, 2, 2)
    matrix = problems.with_fixed_rows(2e11 * matrix, 27)
    assert solved(matrix, device, random, near_nullspace=modes)[1] <= 20


def test_a_network_does_not_fill_up(device, random):
    amg, iterations = solved(problems.network(2500, random).astype(np.float32), device, random)
    assert iterations <= 15 and amg.operator_complexity < 3


def test_one_near_null_vector(device, random):
    signs = random.choice([-1.0, 1.0], 1023) * random.uniform(0.5, 2, 1023)
    matrix = sp.csr_array(sp.diags_array(signs) @ problems.poisson(33, 31) @ sp.diags_array(signs))
    assert solved(matrix, device, random, near_nullspace=1 / signs)[1] <= 18


@pytest.mark.parametrize("coarsening", COARSENINGS)
def test_singular_parts(device, dtype, coarsening, random):
    matrix = sp.csr_array(sp.block_diag([problems.neumann(21, 19), problems.neumann(9, 7)]))
    assert solved(matrix.astype(dtype), device, random, coarsening=coarsening)[1] <= 25


@pytest.mark.parametrize("coarsening", COARSENINGS)
@pytest.mark.edge_case("No coarsening")
def test_rows_that_cannot_coarsen(device, coarsening, random):
    diagonal = sp.diags_array(np.arange(1.0, 100_001))
    padded = sp.block_diag([problems.poisson(30, 30), sp.eye_array(140_000)])
    for matrix in map(sp.csr_array, (diagonal, padded)):
        before = device.memory_usage().in_use
        amg, iterations = solved(matrix, device, random, coarsening=coarsening)
        assert iterations <= 20
        assert device.memory_usage().in_use - before < 100 * matrix.shape[0]
        del amg


@pytest.mark.parametrize("coarsening", COARSENINGS)
def test_one_full_row(device, coarsening, random):
    hub = sp.csr_array(np.full((1, 2021), -1e-3))
    grid = problems.poisson(47, 43) + 1e-3 * sp.eye_array(2021)
    matrix = sp.block_array([[grid, hub.T], [hub, [[2.1]]]], format="csr", dtype=np.float32)
    amg, iterations = solved(matrix, device, random, coarsening=coarsening)
    assert iterations <= 15 and amg.operator_complexity < 3


def test_float32_only_where_safe(device, random):
    grid = problems.poisson(21, 21)
    nearly_singular = sp.csr_array(problems.neumann(21, 21) + 1e-9 * sp.eye_array(441))
    for matrix, allowed, expected in [
        (grid, True, "float32"),
        (grid, False, "float64"),
        (grid * 1e40, True, "float64"),
        (grid * -1e-40, True, "float64"),
        (nearly_singular, True, "float64"),
    ]:
        amg, iterations = solved(matrix, device, random, mixed_precision=allowed)
        assert (f" in {expected}:" in repr(amg), iterations <= 15) == (True, True)


@pytest.mark.parametrize("coarsening", COARSENINGS)
@pytest.mark.edge_case("Stale set-up")
def test_update(device, dtype, coarsening, random):
    matrix = problems.diffusion(random.uniform(1, 2, (13, 11, 9))).astype(dtype)
    amg = sparse.AMG(matrix, coarsening=coarsening, backend=device)
    b, rtol = right_hand_side(matrix, random), RTOL[dtype.name]
    before, levels = amg.aslinearoperator() @ b, amg.levels
    first = sparse.solve(matrix, b, precond=amg, rtol=rtol)
    amg.update(2 * matrix)
    np.testing.assert_allclose(amg.aslinearoperator() @ b, before / 2, atol=1e-5)
    halved = sparse.solve(2 * matrix, b, precond=amg, rtol=rtol)
    np.testing.assert_allclose(halved.x, first.x / 2, atol=100 * rtol)

    changed = problems.diffusion(random.uniform(100, 300, (13, 11, 9))).astype(dtype)
    amg.update(changed)
    result = sparse.solve(changed, b, precond=amg, rtol=rtol)
    assert_solves(changed, b, result, rtol)
    assert result.iterations <= first.iterations + 3 and amg.levels == levels


@pytest.mark.parametrize("coarsening", COARSENINGS[1:])
def test_updates_of_a_singular_matrix(device, coarsening, random):
    matrix = problems.neumann(13, 12, 11)
    amg, iterations = solved(matrix, device, random, coarsening=coarsening)
    b = right_hand_side(matrix, random)
    for factor in (1, 1e20, 3):
        amg.update(factor * matrix)
        result = sparse.solve(factor * matrix, b, precond=amg)
        assert result.iterations <= iterations + 1, result.message
    assert "in float32" in repr(amg)


def test_a_float32_cycle_takes_any_float64(device, random):
    cycle = sparse.AMG(problems.poisson(15, 15), backend=device).aslinearoperator()
    b = random.random(225)
    for scale in (1e-200, 0, 1e200):
        np.testing.assert_allclose(cycle @ (scale * b), scale * (cycle @ b), rtol=1e-5)


@pytest.mark.parametrize("reach", [40, 170, 700])
def test_update_with_long_rows(device, reach, random):
    """One row has this many weak links, so its products need each size of table."""
    hub = sp.csr_array(([-1e-3] * reach, ([0] * reach, 1 + 4 * np.arange(reach))), (2803, 2803))
    matrix = problems.tridiagonal(2803) + 1e-3 * sp.eye_array(2803) + hub + hub.T
    matrix = sp.csr_array(matrix, dtype=np.float32)
    amg, _ = solved(matrix, device, random)
    b = random.random(2803, np.float32)
    before = amg.aslinearoperator() @ b
    amg.update(4 * matrix)
    np.testing.assert_allclose(4 * (amg.aslinearoperator() @ b), before, rtol=1e-3)


@pytest.mark.edge_case("Stale set-up")
def test_a_failed_update_changes_nothing(device, random):
    matrix = problems.poisson(15, 15).astype(np.float32)
    amg = sparse.AMG(matrix, backend=device)
    b = random.random(225, np.float32)
    before = amg.aslinearoperator() @ b
    for other, cause in [
        (problems.shuffled(matrix, random), "another pattern"),
        (matrix[:200, :200], "another pattern"),
        (matrix * np.float32("nan"), "NaN"),
        (matrix * np.float32(0), "zero in row 0"),
    ]:
        with pytest.raises(ng.InvalidArgumentError, match=cause):
            amg.update(other)
    np.testing.assert_array_equal(amg.aslinearoperator() @ b, before)


def test_it_serves_scipy_and_shows_its_levels(device, random):
    matrix = problems.poisson(40, 30)
    amg = sparse.AMG(sparse.asmatrix(matrix, device), backend=device.backend)
    b, steps = random.random(1200), []
    x, info = spla.cg(matrix, b, M=amg.aslinearoperator(), rtol=1e-8, callback=steps.append)
    assert (info, len(steps) < 16, problems.residual(matrix, x, b) < 1e-8) == (0, True, True)
    assert sparse.cg(matrix, on(device, b), M=amg.aslinearoperator(), maxiter=12)[1] == 0
    assert (amg.device, amg.levels[0]) == (device, (1200, matrix.nnz))
    assert amg.operator_complexity == sum(nnz for _, nnz in amg.levels) / matrix.nnz
    shown = [line.replace(",", "").split()[1:3] for line in repr(amg).splitlines()[2:]]
    assert shown == [[str(rows), str(nnz)] for rows, nnz in amg.levels]
    with pytest.raises(ng.InvalidShapeError, match="has 1200 rows"):
        sparse.solve(matrix[:5, :5], b[:5], precond=amg)


@pytest.mark.edge_case("Repeatability")
def test_a_second_process_gives_the_same_bits(device):
    code = f"""
        import hashlib, scipy.sparse as sp
        random = np.random.default_rng(1)
        n = {40_000 if device.is_gpu or device == "cpu" else 900}
        links = sp.diags_array([random.random(n - k) for k in (1, 7, 30)], offsets=[1, 7, 30])
        a = sp.diags_array((links + links.T).sum(axis=1) + 1e-3) - links - links.T
        for options in ({{}}, dict(coarsening="classical", smoother="gauss_seidel")):
            amg = ng.sparse.AMG(a, backend="{device}", **options)
            x = ng.sparse.solve(a, np.ones(n), precond=amg).x
            print(amg.levels, hashlib.sha256(x).hexdigest())
    """
    first, second = (finish(start_python(code, NAVATALA_GPU_NUM_THREADS=n)) for n in (1, 3))
    assert first == second


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"A": sp.eye_array(3, 4)}, "square"),
        ({"A": sp.csr_array((0, 0))}, "some rows"),
        ({"coarsening": "geometric"}, "coarsening must be one of"),
        ({"smoother": "sor"}, "smoother must be one of"),
        ({"cycle": "F"}, "cycle must be one of"),
        ({"sweeps": 0}, "sweeps must"),
        ({"strength": 2}, "strength must"),
        ({"aggressive_levels": 1, "coarsening": "aggregation"}, "needs classical"),
        ({"near_nullspace": np.ones(3), "coarsening": "classical"}, "not classical"),
        ({"near_nullspace": np.ones((4, 2))}, "near_nullspace must"),
        ({"near_nullspace": np.ones((3, 33))}, "from 1 to 32 columns"),
        ({"near_nullspace": [1, np.nan, 1]}, "NaN"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises((ng.InvalidArgumentError, ng.InvalidShapeError), match=cause):
        sparse.AMG(**{"A": problems.tridiagonal(3), **options})
