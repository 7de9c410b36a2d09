"""What the cases share. Every rank runs pytest on them, with this module as a plugin."""

import sys
from contextlib import contextmanager

import numpy as np
import pytest
import scipy.sparse as sp
from mpi4py import MPI

from navatala_gpu import distributed

COMM = MPI.COMM_WORLD
RANK, SIZE = COMM.rank, COMM.size
LAST = SIZE - 1
SPLITS = ["even", "gaps"] if SIZE > 1 else ["even"]
several = pytest.mark.skipif(SIZE == 1, reason="needs several ranks")


def own(count, split="even"):
    """This rank's run. With gaps, rank 0 has none of it, and the others have unequal shares."""
    weights = np.ones(SIZE) if split == "even" else np.arange(SIZE) ** 2.0
    bounds = np.r_[0, np.cumsum(weights) / weights.sum() * count].round().astype(int)
    return slice(bounds[RANK], bounds[RANK + 1])


def shared(matrix, split="even", comm=COMM, **options):
    rows = own(matrix.shape[0], split)
    return distributed.Matrix(sp.csr_array(matrix)[rows], comm, **options), rows


def joined(part):
    return np.concatenate(COMM.allgather(np.asarray(part)))


def assert_same_on_all(value):
    for other in COMM.allgather(value):
        np.testing.assert_equal(other, value)


@contextmanager
def raises_for(rank, kind, words):
    """On every rank, and naming that one."""
    with pytest.raises(kind, match=rf"rank {rank}: .*{words}") as caught:
        yield
    assert str(caught.value).count(f"rank {rank}:") == 1
    assert_same_on_all(str(caught.value))


@pytest.fixture
def folder(tmp_path_factory):
    return COMM.bcast(tmp_path_factory.mktemp("shared") if RANK == 0 else None)


def pytest_runtest_logreport(report):
    """The other ranks may be waiting for this one."""
    if report.failed:
        print(
            f"rank {RANK}: {report.nodeid}\n{report.longreprtext}", file=sys.__stderr__, flush=True
        )
        COMM.Abort(1)
