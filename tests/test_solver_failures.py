"""Systems on which a solver could lie, hang or crash, and arguments that it must refuse."""

import itertools
import sys
from contextlib import suppress

import numpy as np
import pytest
import scipy.sparse as sp

import navatala_gpu as ng
import problems
from navatala_gpu import sparse
from problems import assert_solves, right_hand_side
from support import on, run_python, skip_on_software

METHODS = ["auto", "cg", "bicgstab", "gmres", "fgmres", "idr"]
T3 = problems.tridiagonal(3)

pytestmark = pytest.mark.filterwarnings("error::navatala_gpu.ConvergenceWarning")


def failed(matrix, b, cause, **options):
    with pytest.warns(ng.ConvergenceWarning, match=cause):
        result = sparse.solve(matrix, b, **options)
    assert not result.converged
    columns = zip(np.atleast_2d(result.x.T), np.atleast_2d(b.T), strict=True)
    worst = max(problems.residual(matrix, *column) for column in columns)
    assert result.residual == pytest.approx(worst, rel=0.01)
    assert result.residual <= 1
    return result


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.edge_case("Zero right-hand side", "Exact guess")
def test_nothing_to_do(device, method):
    options = {"method": method, "backend": device}
    zero = sparse.solve(T3, np.zeros(3), x0=np.array([1.0, 2, 3]), **options)
    assert (zero.converged, zero.residual, zero.x.tolist()) == (True, 0, [0, 0, 0])
    b = np.array([1.0, -2, 3])
    exact = sparse.solve(sp.eye_array(3), b, x0=b, **options)
    assert (exact.converged, exact.iterations, exact.x.tolist()) == (True, 0, b.tolist())
    assert sparse.solve(sp.eye_array(3), b, **options).iterations == 1
    assert sparse.solve(sp.csr_array((0, 0)), np.zeros(0), **options).converged
    assert sparse.solve(T3, np.zeros((3, 0)), **options).x.shape == (3, 0)


@pytest.mark.parametrize("precond", ["auto", None])
@pytest.mark.edge_case("False convergence")
def test_no_false_convergence(device, precond):
    if precond is None:
        skip_on_software(device)
    matrix = problems.tridiagonal(1000, np.float32)
    b = np.sin(0.003 * np.arange(1000) + 0.3).astype(np.float32)
    result = failed(matrix, b, "rounding in float32", rtol=1e-6, precond=precond, backend=device)
    assert result.status == "stagnated"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.edge_case("Breakdown")
def test_a_rotation(device, method):
    matrix, b = sp.csr_array([[0.0, 1], [-1, 0]]), np.array([1.0, 0])
    if method in ("cg", "bicgstab"):
        result = failed(matrix, b, "divided by zero", method=method, precond=None, backend=device)
        assert result.status == "breakdown"
        assert getattr(sparse, method)(matrix, b, backend=device)[1] == -1
    else:
        x = sparse.solve(matrix, b, method=method, backend=device).x
        np.testing.assert_allclose(x, [0, 1], atol=1e-8)


@pytest.mark.parametrize("method", ["auto", "gmres"])
@pytest.mark.edge_case("Singular")
def test_a_singular_system(device, method, random):
    matrix = problems.neumann(64, 64)
    b = right_hand_side(matrix, random)
    assert_solves(matrix, b, sparse.solve(matrix, b, method=method, backend=device))
    for wrong in (np.ones(64**2), b + 1e-3):
        result = failed(matrix, wrong, "singular.* does not sum", method=method, backend=device)
        assert (result.status, result.iterations < 30) == ("singular", True)


def test_a_small_shift_is_not_singular(device):
    matrix = sp.csr_array(1e6 * problems.neumann(200) + sp.eye_array(200), dtype=np.float32)
    x, info = sparse.cg(matrix, np.ones(200, np.float32), backend=device)
    assert (info, x.tolist()) == (0, [1] * 200)


def test_a_row_of_zeros(device):
    matrix = sp.csr_array(np.diag([1.0, 0, 2]))
    assert sparse.solve(matrix, np.array([1.0, 0, 2]), backend=device).converged
    failed(matrix, np.ones(3), "stopped", backend=device)


def test_the_limit_leaves_the_best_iterate(device, random):
    matrix, b = problems.convection(12, 30), random.random(144)
    options = {"method": "bicgstab", "precond": None, "backend": device}
    result = failed(matrix, b, "limit of 9", maxiter=9, **options)
    assert (result.status, result.iterations) == ("maxiter", 9)
    assert result.residual == pytest.approx(result.history.min())
    assert failed(matrix, b, "limit of 0", maxiter=0, **options).iterations == 0


def test_auto_moves_on_and_says_so(device, random):
    matrix = sp.csr_array(problems.poisson(12, 12) - 1.1 * sp.eye_array(144))
    b = random.random(144)
    result = sparse.solve(matrix, b, backend=device)
    assert_solves(matrix, b, result)
    assert "cg with amg failed: the system is not definite" in result.message


def test_a_failed_column_does_not_slow_the_next(random):
    matrix = sp.csr_array(sp.block_diag([problems.neumann(9, 9), problems.poisson(15, 15)]))
    b = np.c_[np.ones(306), right_hand_side(matrix, random)]
    bad, good = failed(matrix, b, "1 of 2 columns", maxiter=10**5, backend="cpu").columns
    assert (bad.converged, good.converged, good.precond) == (False, True, "amg")


def test_a_later_attempt_that_is_too_large_loses_nothing():
    matrix = sp.diags_array(np.arange(50_000.0) % 2)
    result = failed(matrix, np.ones(50_000), "stopped", restart=50_000, backend="cpu")
    assert result.residual < 0.8


@pytest.mark.parametrize("copies", [1, 400])
@pytest.mark.edge_case("Zero diagonal")
def test_a_zero_on_the_diagonal(device, copies):
    matrix = sp.csr_array(
        sp.block_diag([sp.csr_array([[2.0, 0, 1], [0, 2, 1], [1, 1, 0]])] * copies)
    )
    b = np.tile([3.0, 3, 2], copies)
    for precond in ("auto", "ilu0"):
        np.testing.assert_allclose(sparse.solve(matrix, b, precond=precond, backend=device).x, 1)
    for precond in ("jacobi", "chebyshev", "amg"):
        with pytest.raises(ng.InvalidArgumentError, match="zero in row 2"):
            sparse.solve(matrix, b, precond=precond, backend=device)


def test_a_zero_pivot(device):
    matrix = sp.csr_array([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]])
    with pytest.raises(ng.InvalidArgumentError, match="row 1"):
        sparse.solve(matrix, np.ones(3), precond="ilu0", backend=device)


@pytest.mark.parametrize("precond", ["jacobi", "chebyshev", "ilu0", "amg"])
@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.edge_case("Unsorted, duplicated")
def test_unsorted_and_repeated_entries(device, precond, index):
    offsets, columns = on(device, [0, 3, 5], index), on(device, [1, 0, 0, 1, 0], index)
    matrix = sparse.CSRMatrix(offsets, columns, on(device, [1.0, 2, 2, 3, 1]), shape=(2, 2))
    result = sparse.solve(matrix, np.array([6.0, 7]), precond=precond)
    np.testing.assert_allclose(result.x, [1, 2])
    assert columns.to_numpy().tolist() == [1, 0, 0, 1, 0]


@pytest.mark.edge_case("NaN")
def test_entries_that_are_not_finite(device):
    spoilt = T3.copy()
    spoilt[2, 1] = np.inf
    for matrix, b, x0, cause in [
        (T3, [1, np.nan, 1], None, r"b\[1\] is NaN"),
        (T3, [[1, 1], [1, 1], [1, -np.inf]], None, r"b\[2, 1\] is infinite"),
        (T3, [1, 1, 1], [np.nan, 0, 0], r"x0\[0\] is NaN"),
        (spoilt, [1, 1, 1], None, r"entry \(2, 1\) is infinite"),
    ]:
        with pytest.raises(ng.InvalidArgumentError, match=cause):
            sparse.solve(matrix, b, x0=x0, backend=device)
    np.testing.assert_allclose(sparse.solve(T3, [1, 0, 1], backend=device).x, 1)


def test_functions_that_misbehave(device):
    def broken(*_):
        raise KeyError("mine")

    for options in ({"precond": broken}, {"callback": broken}):
        with pytest.raises(KeyError, match="mine"):
            sparse.solve(T3, np.ones(3), backend=device, **options)
    with pytest.raises(ng.InvalidShapeError, match="the result of A"):
        sparse.solve(lambda x: x[1:], np.ones(3), backend=device)
    result = failed(T3, np.ones(3), "not finite", precond=lambda r: r * np.nan, backend=device)
    assert result.status == "breakdown"


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"A": sp.eye_array(3, 4)}, ValueError, r"square, got \(3, 4\)"),
        ({"A": "T"}, TypeError, "A must be a sparse matrix"),
        ({"A": T3 * 1j}, TypeError, "complex"),
        ({"b": np.ones(4)}, ValueError, r"b must have 3 rows"),
        ({"b": np.ones((3, 1, 1))}, ValueError, "b must"),
        ({"b": np.ones(3) * 1j}, TypeError, "b must hold real numbers"),
        ({"x0": np.ones(2)}, ValueError, "x0 must"),
        ({"method": "qmr"}, ValueError, "method must be one of"),
        ({"precond": "ssor"}, ValueError, "precond must be one of"),
        ({"precond": sp.eye_array(2)}, ValueError, "preconditioner"),
        ({"A": lambda x: x, "precond": "amg"}, ValueError, "needs the entries"),
        ({"rtol": -1}, ValueError, "rtol must"),
        ({"atol": np.nan}, ValueError, "atol must"),
        ({"maxiter": -1}, ValueError, "maxiter must"),
        ({"maxiter": 2.5}, TypeError, "maxiter must"),
        ({"restart": 0}, ValueError, "restart must"),
        ({"s": 65}, ValueError, "s must"),
        ({"callback": 3}, TypeError, "callback must"),
    ],
)
def test_bad_arguments(changes, error, cause):
    with pytest.raises(error, match=cause) as caught:
        sparse.solve(**{"A": T3, "b": np.ones(3), **changes})
    assert isinstance(caught.value, ng.NavatalaError)


def test_a_graph_cannot_hold_a_solve(device):
    matrix, b = sparse.asmatrix(T3, device), on(device, np.ones(3))
    with device.create_queue().capture(), pytest.raises(ng.RuntimeFailureError, match="a solver"):
        sparse.solve(matrix, b, backend=device)


def test_an_interrupt_stops_a_solve(device):
    code = f"""
        import signal, scipy.sparse as sp
        a = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(200_000, 200_000))
        b = np.ones(200_000)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        ng.sparse.cg(a, b, maxiter=3, backend="{device}")
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            ng.sparse.cg(a, b, backend="{device}")
        except KeyboardInterrupt:
            print(ng.sparse.cg(a, b, maxiter=3, backend="{device}")[1])
    """
    assert run_python(code) == "3"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on data")
@pytest.mark.edge_case("Out of memory")
def test_running_out_of_memory_in_a_set_up():
    code = """
        import resource, scipy.sparse as sp
        line = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(500, 500))
        cpu = ng.Device("cpu")
        a = ng.sparse.asmatrix(sp.kronsum(line, line), cpu)
        expected = ng.sparse.AMG(a, backend=cpu).levels
        _, most = resource.getrlimit(resource.RLIMIT_DATA)
        before, failures = cpu.memory_usage().in_use, 0
        for megabytes in range(5, 200, 10):
            cpu.empty_cache()
            used = int(open("/proc/self/status").read().split("VmData:")[1].split()[0])
            resource.setrlimit(resource.RLIMIT_DATA, ((used << 10) + (megabytes << 20), most))
            try:
                assert ng.sparse.AMG(a, backend=cpu).levels == expected
                break
            except MemoryError:
                failures += 1
                assert cpu.memory_usage().in_use == before
            finally:
                resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        print(1 < failures < 20)
    """
    assert run_python(code, MALLOC_MMAP_THRESHOLD_=65536) == "True"


@pytest.mark.edge_case("Out of memory")
def test_a_device_that_fills_in_a_set_up(vulkan):
    if vulkan.is_gpu:
        pytest.skip("other processes may need a GPU's memory")
    matrix = sparse.asmatrix(problems.poisson(70, 70), vulkan)
    expected, ballast = sparse.AMG(matrix, backend=vulkan).levels, []
    # Memory that is never touched costs the host nothing.
    for size in (2**28, 2**22, 2**16):
        with suppress(MemoryError):
            while True:
                ballast.append(ng.Buffer.empty(size, device=vulkan))
        if size > 2**16:
            ballast.pop()
    for failures in itertools.count():
        del ballast[-2:]
        before = vulkan.memory_usage().in_use
        with suppress(MemoryError):
            assert (sparse.AMG(matrix, backend=vulkan).levels, failures > 2) == (expected, True)
            break
        vulkan.sync()
        assert vulkan.memory_usage().in_use == before
