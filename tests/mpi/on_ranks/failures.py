"""What goes wrong on one rank is raised on all, and they can go on afterwards."""

import signal
import time
from contextlib import nullcontext

import numpy as np
import pytest
import scipy.sparse as sp

import navatala_gpu as ng
import problems
from navatala_gpu import distributed, sparse
from navatala_gpu._ranks import Ranks

from .world import COMM, LAST, RANK, SIZE, joined, own, raises_for, several, shared

MATRIX = problems.poisson(41, 37)
ROWS = own(MATRIX.shape[0])
B = np.ones(MATRIX.shape[0])[ROWS]
LAST_ROW = MATRIX.shape[0] - 1


def on_last(odd, usual=None):
    return odd if RANK == LAST else usual


def changed(array, value):
    copy = array.copy()
    copy[-1] = value
    return copy


def with_last_entry(column=None, value=None):
    rows = MATRIX[ROWS]
    if RANK == LAST:
        rows.indices[-1] = rows.indices[-1] if column is None else column
        rows.data[-1] = rows.data[-1] if value is None else value
    return rows


@pytest.fixture(autouse=True)
def the_ranks_still_work():
    yield
    x = joined(sparse.solve(shared(MATRIX)[0], B, backend="cpu").x)
    assert problems.residual(MATRIX, x, np.ones(len(x))) <= 1e-8


@pytest.mark.parametrize(
    ("rows", "kind", "words"),
    [
        (lambda: with_last_entry(column=99_999), ValueError, "is 99999, outside"),
        (lambda: with_last_entry(column=-1), ValueError, "is -1, outside"),
        (lambda: MATRIX[ROWS][:, :-1], ValueError, "a column for each of the 1517 rows"),
        (lambda: MATRIX[ROWS] * 1j, TypeError, "complex"),
        (lambda: "rows", TypeError, "got str"),
    ],
)
def test_bad_rows(device, rows, kind, words):
    with raises_for(LAST, kind, words):
        distributed.Matrix(on_last(rows(), MATRIX[ROWS]), COMM, device=device)


def test_a_column_past_32_bits_is_not_wrapped():
    rows = MATRIX[ROWS]
    rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    rows.indices[-1] += on_last(2**32, 0)
    with raises_for(LAST, ValueError, f"is {LAST_ROW + 2**32}, outside"):
        distributed.Matrix(rows)


@pytest.mark.parametrize(
    ("odd", "kind", "words"),
    [
        ({"b": changed(B, np.nan)}, ValueError, r"b\[\d+\] is NaN"),
        ({"b": B[1:]}, ng.InvalidShapeError, "b must have"),
        ({"b": "ones"}, TypeError, "b must hold real numbers"),
        ({"method": "lu"}, ValueError, "method must be one of"),
        ({"rtol": -1}, ValueError, "rtol must be"),
        ({"backend": "abacus"}, ValueError, "abacus"),
    ],
)
def test_bad_arguments_of_a_solve(device, odd, kind, words):
    with raises_for(LAST, kind, words):
        sparse.solve(shared(MATRIX)[0], **{"b": B, "backend": device} | on_last(odd, {}))


@several
@pytest.mark.parametrize(
    "odd",
    [
        {"rtol": 1e-3},
        {"method": "gmres"},
        {"precond": "jacobi"},
        {"maxiter": 2},
        {"x0": B},
        {"b": np.c_[B, B]},
    ],
    ids=lambda odd: next(iter(odd)),
)
def test_ranks_that_disagree(odd):
    with raises_for(LAST, ValueError, "is not as on rank 0"):
        sparse.solve(shared(MATRIX)[0], **{"b": B} | on_last(odd, {}))


@several
def test_other_disagreements():
    a, _ = shared(MATRIX)
    for call in (
        lambda: distributed.Matrix(MATRIX[ROWS].astype(on_last("f4", "f8"))),
        lambda: a @ on_last(np.c_[B, B], B),
        lambda: sparse.AMG(a, sweeps=on_last(3)),
    ):
        with raises_for(LAST, ValueError, "is not as on rank 0"):
            call()


@several
def test_ranks_that_make_different_calls():
    a, other = shared(MATRIX)[0], shared(2 * MATRIX)[0]
    amg, other_amg = sparse.AMG(a), sparse.AMG(a, cycle="W")
    for call in (
        lambda: a @ B if RANK == LAST else sparse.solve(a, B),
        lambda: sparse.solve(on_last(other, a), B),
        lambda: sparse.solve(a, B, precond=on_last(other_amg, amg)),
        lambda: sparse.solve(a, B, precond=on_last(other, lambda r: r)),
    ):
        with raises_for(LAST, ng.RuntimeFailureError, "another call than rank 0"):
            call()


@several
@pytest.mark.parametrize("interrupted", [{0}, {LAST}, {0, LAST}], ids=str)
def test_ctrl_c_while_a_rank_waits_for_the_others(interrupted):
    """The last rank is at the end of its block by then."""
    usual = signal.signal(signal.SIGALRM, signal.default_int_handler)
    expected = KeyboardInterrupt if RANK in interrupted else ng.RuntimeFailureError
    with pytest.raises(expected) if 0 in interrupted or RANK == LAST else nullcontext():
        with Ranks.of(COMM).together("sleep"):
            signal.setitimer(signal.ITIMER_REAL, (0.1 if RANK else 0.2) * (RANK in interrupted))
            time.sleep(0.4 * (RANK == 0))
        time.sleep(0.01)
    signal.signal(signal.SIGALRM, usual)


def test_a_callbacks_plain_error_keeps_its_kind():
    with raises_for(LAST, ValueError, "invalid literal"):
        sparse.solve(shared(MATRIX)[0], B, callback=lambda *_: int(on_last("x", "1")))


def test_entries_are_named_by_their_global_places(device):
    a = distributed.Matrix(with_last_entry(value=np.inf), device=device)
    with raises_for(LAST, ValueError, rf"\({LAST_ROW}, {LAST_ROW}\) is infinite"):
        sparse.solve(a, B)
    a = distributed.Matrix(with_last_entry(value=0), device=device)
    for precond in ("jacobi", "amg"):
        with raises_for(LAST, ValueError, f"zero in row {LAST_ROW}"):
            sparse.solve(a, B, precond=precond)


def test_a_preconditioner_that_fails_on_one_rank_gives_way_on_all(device):
    """ILU(0) meets a zero pivot in the last rank's block."""
    count = 8200 * SIZE
    swap = sp.csr_array([[0.0, 1], [1, 0]])
    matrix = sp.block_diag([problems.tridiagonal(count - 2) + sp.eye(count - 2), swap], "csr")
    a, rows = shared(matrix)
    result = sparse.solve(a, np.ones(count)[rows], backend=device)
    assert (result.converged, result.precond) == (True, None)
    assert f"is zero in row {count - 2}" in result.message


def test_a_failed_update_changes_nothing(device):
    amg = sparse.AMG(shared(MATRIX)[0], backend=device)
    before = amg.aslinearoperator() @ B
    with raises_for(LAST, ValueError, "another pattern"):
        amg.update(distributed.Matrix(2 * with_last_entry(column=LAST_ROW - 5)))
    np.testing.assert_array_equal(amg.aslinearoperator() @ B, before)


class OwnError(Exception):
    pass


@pytest.mark.parametrize("thrown", [OwnError, KeyboardInterrupt])
@pytest.mark.parametrize("culprit", sorted({0, LAST}))
def test_an_exception_in_the_middle_of_a_solve(device, culprit, thrown):
    """The others are by then waiting for its halo, or its sums."""

    def watch(iteration, _):
        if culprit == RANK and iteration == 3:
            raise thrown("enough")

    with pytest.raises(thrown if culprit == RANK else ng.RuntimeFailureError) as caught:
        sparse.solve(shared(MATRIX)[0], B, callback=watch, backend=device)
    assert str(caught.value) == (
        "enough" if culprit == RANK else f"rank {culprit}: {thrown.__name__}: enough"
    )


@pytest.mark.parametrize("seed", range(12))
def test_any_ranks_may_fail_at_any_step(seed):
    """Among small and large messages and nested scopes, with some ranks running late."""
    ranks, random = Ranks.of(COMM), np.random.default_rng(seed)
    steps = random.integers(4, size=12)
    fails_at = np.where(random.random(SIZE) < 0.5, random.integers(12, size=SIZE), 99)
    fails_at[random.integers(SIZE)] = random.integers(12)
    is_late = random.random((SIZE, 12)) < 0.05

    def take(number):
        time.sleep(0.01 * is_late[RANK, number])
        if number == fails_at[RANK]:
            raise ng.InvalidArgumentError(f"at step {number}")
        parcel = bytes([RANK]) * 10 ** (2 * steps[number])
        if steps[number] == 0:
            assert ranks.reduced(1) == SIZE
        else:
            assert (
                ranks._deliver({(RANK + 1) % SIZE: parcel})[(RANK - 1) % SIZE][-1]
                == (RANK - 1) % SIZE
            )

    with pytest.raises(ng.InvalidArgumentError) as caught, ranks.together("outer"):
        for number in range(0, 12, 2):
            take(number)
            with ranks.together("inner"):
                take(number + 1)
    assert str(caught.value) in [f"rank {r}: at step {step}" for r, step in enumerate(fails_at)]
    assert COMM.allgather(str(caught.value)) == [str(caught.value)] * SIZE


def test_comm_must_be_a_communicator():
    with pytest.raises(TypeError, match="comm must be an mpi4py communicator, got int"):
        distributed.Matrix(MATRIX, 4)
    freed = COMM.Dup()
    freed.Free()
    with pytest.raises(ValueError, match="not freed"):
        distributed.Matrix(MATRIX, freed)
