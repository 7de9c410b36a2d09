"""What sparse.solve reaches with no options, on published matrices and on hard equations."""

import os
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as spla

import problems
from navatala_gpu import sparse
from problems import assert_solves, right_hand_side
from support import run_python, skip_on_software

DATA = os.environ.get("NAVATALA_TEST_DATA")
needs_data = pytest.mark.skipif(not DATA, reason="NAVATALA_TEST_DATA is not set")

PUBLISHED = [
    *("1138_bus", "ani5_crop", "bcsstk18", "gr_30_30", "s3rmt3m3"),
    *("add32", "e05r0000", "jpwh_991", "orsirr_1", "sherman5"),
]
# With the most iterations that each may take.
EQUATIONS = {
    "anisotropic": (lambda: problems.poisson(67, 61, weights=[1, 1e-4]), 15),
    "anisotropic in 3-D": (lambda: problems.poisson(17, 16, 15, weights=[1, 1e-3, 1]), 15),
    "anisotropic elements": (lambda: problems.rotated_anisotropy(63, angle=0), 18),
    "rotated anisotropy": (lambda: problems.rotated_anisotropy(63), 30),
    "jumps": (lambda: problems.islands(64, 2), 15),
    "jumps in 3-D": (lambda: problems.islands(16, 3), 15),
    "convection": (lambda: problems.convection(63, 100), 15),
    "convection in 3-D": (lambda: problems.convection(15, 10, axes=3), 15),
    "central convection": (lambda: problems.convection(47, 2, upwind=False), 20),
    "central and fast": (lambda: problems.convection(31, 100, upwind=False), 500),
    "fixed rows": (lambda: problems.with_fixed_rows(-1e6 * problems.poisson(41, 41), 41), 15),
    "scaled rows": (
        lambda: sp.diags_array(10.0 ** (np.arange(1681) % 7)) @ problems.poisson(41, 41),
        130,
    ),
    "Neumann in 3-D": (lambda: problems.neumann(17, 16, 15), 15),
    "elasticity": (lambda: problems.elasticity(12, 5, 4)[0], 70),
}


def published(name, device, is_long=False):
    if is_long:
        skip_on_software(device)
    matrix = sparse.read_matrix_market(Path(DATA, "matrices", f"{name}.mtx.gz")).to_scipy()
    return matrix, matrix @ np.ones(matrix.shape[0])


@pytest.mark.parametrize("name", EQUATIONS)
def test_equations(device, name, random):
    make, most = EQUATIONS[name]
    matrix = make()
    b = right_hand_side(matrix, random)
    result = sparse.solve(matrix, b, backend=device)
    assert_solves(matrix, b, result)
    assert (result.precond, result.iterations <= most) == ("amg", True), result.message


def test_iterations_hardly_grow_with_size_or_disorder(device, random):
    skip_on_software(device)
    small, large = (
        problems.poisson(32, 32, 32),
        problems.poisson(*[140 if device.is_gpu else 64] * 3),
    )
    first, *others = (
        sparse.solve(matrix, random.random(matrix.shape[0]), backend=device).iterations
        for matrix in (small, large, problems.shuffled(large, random))
    )
    assert max(others) <= 1.5 * first <= 1.5 * 13


@needs_data
@pytest.mark.parametrize("name", PUBLISHED)
def test_published_matrices(device, name):
    matrix, b = published(name, device, is_long=name in ("bcsstk18", "s3rmt3m3"))
    assert_solves(matrix, b, sparse.solve(matrix, b, backend=device))


@needs_data
@pytest.mark.parametrize("precond", [None, "jacobi"])
@pytest.mark.parametrize("name", ["gr_30_30", "ani5_crop"])
def test_cg_takes_scipys_iterations(device, name, precond):
    matrix, b = published(name, device, is_long=name == "ani5_crop")
    steps, diagonal = [], matrix.diagonal()
    inverse = spla.LinearOperator(matrix.shape, lambda r: r / diagonal) if precond else None
    spla.cg(matrix, b, rtol=1e-8, M=inverse, callback=lambda _: steps.append(None))
    result = sparse.solve(matrix, b, method="cg", precond=precond, backend=device)
    assert_solves(matrix, b, result)
    assert result.iterations == pytest.approx(len(steps), rel=0.1)


@needs_data
@pytest.mark.parametrize("precond", [None, "jacobi"])
@pytest.mark.edge_case("Breakdown")
def test_bicgstab_restarts_after_a_breakdown(device, precond):
    matrix, b = published("jpwh_991", device)
    assert_solves(
        matrix, b, sparse.solve(matrix, b, method="bicgstab", precond=precond, backend=device)
    )


def test_the_worked_example():
    page = (Path(__file__).parents[1] / "docs/SOLVERS.md").read_text(encoding="utf-8")
    example = page.split("```python")[1].split("```")[0]
    first, *_, hottest = run_python(example).splitlines()
    assert first.startswith("cg with amg converged")
    # In the continuum it is 0.0562 times the square of the side, over the conductivity.
    assert float(hottest) == pytest.approx(0.0562 * 41**2 / 1.3, rel=0.005)
