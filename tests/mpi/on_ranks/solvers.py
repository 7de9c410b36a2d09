"""Products, Krylov methods and multigrid, beside SciPy and beside one rank."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import navatala_gpu as ng
import problems
from navatala_gpu import distributed, sparse
from navatala_gpu._ranks import Ranks
from problems import assert_solves, right_hand_side
from test_default_solve import EQUATIONS, PUBLISHED, needs_data, published

from .world import COMM, LAST, RANK, SIZE, SPLITS, assert_same_on_all, joined, own, several, shared


def solved(matrix, b, device, split="even", rtol=1e-8, **options):
    a, rows = shared(matrix, split)
    result = sparse.solve(a, b[rows], backend=device, rtol=rtol, **options)
    assert_same_on_all((result.message, result.history))
    result = replace(result, x=joined(result.x))
    assert_solves(matrix, b, result, rtol)
    return result


def assert_near(x, expected, share):
    assert np.linalg.norm(x - expected) <= share * np.linalg.norm(expected)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("count", [0, 1, 2, 301])
def test_products_are_scipys(device, dtype, count, split, random):
    """The rows are unsorted and repeat columns. Whole numbers keep the sums exact."""
    offsets = np.r_[0, np.cumsum(random.integers(0, 70, count))]
    columns = random.integers(0, max(count, 1), offsets[-1])
    values = random.integers(-3, 4, offsets[-1]).astype(dtype)
    matrix = sp.csr_array((values, columns, offsets), (count, count))
    a, rows = shared(matrix, split, device=device)
    assert (a.shape, a.dtype, a.device) == (matrix.shape, dtype, device)
    assert a.local_rows == range(count)[rows]
    assert a.nnz == len(set(zip(*matrix.tocoo().coords, strict=True)))
    for shape in [(count,), (count, 3)]:
        x = random.integers(-9, 9, shape).astype(dtype)
        np.testing.assert_array_equal(a @ x[rows], (matrix @ x)[rows])
    on_device = a @ ng.asarray(x[rows], device)
    assert on_device.device == device
    np.testing.assert_array_equal(on_device.to_numpy(), (matrix @ x)[rows])


def test_any_format_of_rows(random):
    matrix = problems.convection(9, 3)
    rows, x = own(81), random.random(81)
    mine = matrix[rows]
    narrow = sp.csr_array(
        (mine.data, mine.indices.astype("i4"), mine.indptr.astype("i4")), mine.shape
    )
    for given in (narrow, mine.tocoo(), mine.tocsc(), mine.toarray(), sparse.asmatrix(mine)):
        np.testing.assert_allclose(distributed.Matrix(given) @ x[rows], (matrix @ x)[rows])


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("precond", [None, "jacobi", "chebyshev", "ilu0", "amg"])
@pytest.mark.parametrize("method", ["cg", "bicgstab", "gmres", "fgmres", "idr"])
def test_each_method_goes_as_on_one_rank(device, method, precond, split, random):
    matrix = problems.poisson(11, 10, 9) if method == "cg" else problems.convection(10, 1, axes=3)
    b = right_hand_side(matrix, random)
    alone = sparse.solve(matrix, b, method=method, precond=precond, backend=device)
    result = solved(matrix, b, device, split, method=method, precond=precond)
    assert_near(result.x, alone.x, 1e-6)
    # IDR draws its shadows rank by rank.
    slack = 0.25 if method == "idr" else 0.1
    assert abs(result.iterations - alone.iterations) <= 1 + slack * alone.iterations


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("count", [1, 2, 7])
def test_fewer_rows_than_ranks_can_use(device, count, split):
    matrix, b = problems.tridiagonal(count), np.arange(1.0, count + 1)
    for precond in ("auto", "amg", "ilu0", "jacobi"):
        result = solved(matrix, b, device, split, precond=precond)
        assert_near(result.x, np.linalg.solve(matrix.toarray(), b), 1e-7)


@pytest.mark.parametrize("name", EQUATIONS)
def test_equations_take_no_more_iterations_than_on_one_rank(device, name, random):
    make, most = EQUATIONS[name]
    matrix = make()
    result = solved(matrix, right_hand_side(matrix, random), device)
    assert (result.precond, result.iterations <= most) == ("amg", True), result.message


@needs_data
@pytest.mark.parametrize("name", PUBLISHED)
def test_published_matrices(device, name):
    matrix, b = published(name, device)
    alone = sparse.solve(matrix, b, backend=device)
    result = solved(matrix, b, device)
    # Each is as near to the exact solution as the matrix's condition allows.
    assert_near(result.x, alone.x, max(1e-6, 100 * np.abs(alone.x - 1).max()))


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"coarsening": "aggregation"},
        {"cycle": "W", "smoother": "l1_jacobi", "mixed_precision": False},
        {"coarsening": "classical", "smoother": "jacobi"},
        {"aggressive_levels": 1},
        {"smoother": "gauss_seidel"},
    ],
    ids=["plain", "K", "W", "classical", "aggressive", "gauss_seidel"],
)
def test_the_hierarchy_is_global(device, options, split, random):
    """In a random order nearly every entry joins two ranks, so their own blocks say nothing."""
    matrix = problems.shuffled(problems.poisson(*[75 if device.is_gpu else 29] * 3), random)
    b = right_hand_side(matrix, random)
    a, _ = shared(matrix, split)
    amg, alone = (sparse.AMG(given, backend=device, **options) for given in (a, matrix))
    # Rounding may break a tie on the levels below.
    assert [level.rows for level in amg.levels[:2]] == [level.rows for level in alone.levels[:2]]
    assert amg.operator_complexity == pytest.approx(alone.operator_complexity, rel=0.1)
    holders = amg._handle.summary()["holders"]
    assert holders == sorted(holders, reverse=True)
    assert (holders[-1], holders[1] > 1) == (1, holders[0] > 1)
    expected = sparse.solve(matrix, b, precond=alone).iterations
    # Across ranks Gauss-Seidel is only a damped Jacobi.
    bound = 1.7 if options.get("smoother") == "gauss_seidel" else 1.1
    assert solved(matrix, b, device, split, precond=amg).iterations <= bound * expected + 1


@pytest.mark.parametrize("split", SPLITS)
def test_a_cycle_and_its_update_are_one_ranks(device, split, random):
    first, second = (problems.diffusion(1 + random.random((25, 26, 27))) for _ in range(2))
    b = random.random(first.shape[0])
    a, rows = shared(first, split)
    amg, alone = (sparse.AMG(m, mixed_precision=False, backend=device) for m in (a, first))
    for matrix in (second, first, None):
        assert_near(joined(amg.aslinearoperator() @ b[rows]), alone.aslinearoperator() @ b, 1e-10)
        if matrix is not None:
            amg.update(shared(matrix, split)[0])
            alone.update(matrix)


@pytest.mark.parametrize("split", SPLITS)
def test_rigid_body_modes_cross_ranks(device, split, random):
    matrix, modes = problems.elasticity(30, 7, 6)
    b = right_hand_side(matrix, random)
    a, rows = shared(matrix, split)
    amg = sparse.AMG(a, near_nullspace=modes[rows], backend=device)
    alone = sparse.AMG(matrix, near_nullspace=modes, backend=device)
    assert amg.levels[1] == alone.levels[1]
    expected = sparse.solve(matrix, b, precond=alone).iterations
    assert solved(matrix, b, device, split, precond=amg).iterations <= expected + 2


def test_ilu_of_large_blocks_is_each_ranks_own(device, random):
    matrix = problems.poisson(33, 33, 8 * SIZE)
    b = right_hand_side(matrix, random)
    rows = own(len(b))
    blocks = sp.block_diag(COMM.allgather(matrix[rows, rows]), "csr")
    plain, incomplete = (solved(matrix, b, device, precond=p).iterations for p in (None, "ilu0"))
    assert incomplete < 0.6 * plain
    # With nothing between the blocks, that is the whole matrix's.
    expected = sparse.solve(blocks, b, precond="ilu0", backend=device)
    assert_near(solved(blocks, b, device, precond="ilu0").history[:9], expected.history[:9], 1e-9)


def test_float32_columns_a_guess_and_scipys_form(device, random):
    matrix = problems.poisson(23, 21).astype(np.float32)
    a, rows = shared(matrix, SPLITS[-1], device=device)
    b = random.random((matrix.shape[0], 2), np.float32)
    result = sparse.solve(a, b[rows], rtol=1e-4)
    assert result.x.dtype == np.float32
    assert problems.residual(matrix, joined(result.x), b) <= 1e-4
    assert sparse.solve(a, b[rows], x0=result.x, rtol=1e-4).iterations == 0
    inverse_diagonal = shared(sp.diags_array(1 / matrix.diagonal()), SPLITS[-1])[0]
    for solver, precond in [(sparse.cg, inverse_diagonal), (sparse.gmres, lambda r: r / 4)]:
        x, info = solver(a, b[rows, 0], rtol=1e-3, M=precond, callback=id if RANK == LAST else None)
        assert (info, problems.residual(matrix, joined(x), b[:, 0]) <= 1e-3) == (0, True)


def test_a_singular_system_is_named_on_every_rank(device):
    a, rows = shared(problems.neumann(19, 17), SPLITS[-1])
    with pytest.warns(ng.ConvergenceWarning, match="rows sum to zero"):
        assert sparse.solve(a, np.arange(323.0)[rows], backend=device).status == "singular"


@several
@pytest.mark.parametrize(
    ("method", "products", "reductions"),
    [("cg", 1, 2), ("bicgstab", 2, 3), ("gmres", 1, 3)],
)
def test_an_iteration_sends_only_the_halo_and_merged_sums(method, products, reductions, random):
    a, rows = shared(problems.poisson(12 * SIZE, 13, 14))
    b, traffic = random.random(a.shape[0])[rows], []
    for maxiter in (5, 15):
        before = Ranks.of(COMM).traffic
        with pytest.warns(ng.ConvergenceWarning):
            sparse.solve(a, b, method=method, precond="jacobi", maxiter=maxiter, backend="cpu")
        traffic.append(np.subtract(Ranks.of(COMM).traffic, before))
    messages = products * (1 if RANK in (0, LAST) else 2)
    assert list((traffic[1] - traffic[0]) / 10) == [
        products,
        messages,
        messages * 13 * 14 * 8,
        reductions,
    ]


def test_memory_falls_in_proportion(device):
    matrix = problems.poisson(*[120 if device.is_gpu else 48] * 3)

    def held_by(make):
        before = device.memory_usage().in_use
        kept = make()
        return device.memory_usage().in_use - before, kept

    def with_amg(a):
        return a, sparse.AMG(a, backend=device)

    whole, _ = held_by(lambda: with_amg(sparse.asmatrix(matrix, device)))
    part, _ = held_by(lambda: with_amg(shared(matrix, device=device)[0]))
    assert part <= 1.3 * whole / SIZE


@several
def test_two_communicators_work_side_by_side(random):
    half = COMM.Split(RANK % 2)
    matrix = problems.poisson(30 + RANK % 2, 31)
    b = right_hand_side(matrix, random)
    rows = np.array_split(np.arange(len(b)), half.size)[half.rank]
    result = sparse.solve(distributed.Matrix(matrix[rows], half), b[rows], backend="cpu")
    assert problems.residual(matrix, np.concatenate(half.allgather(result.x)), b) <= 1e-8
    half.Free()
