"""The MPI ranks that share a job. Only this module imports mpi4py, and only when it is asked to."""

from __future__ import annotations

import ctypes
import hashlib
import itertools
import os
import pickle
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import errors
from ._native import core
from .runtime import Device

_Item = TypeVar("_Item")
# What a failure is raised as on every rank: the first of these that it derives from.
_FAILURES: tuple[type[BaseException], ...] = (
    errors.RuntimeFailureError,
    *(getattr(errors, name) for name in errors.__all__ if name.endswith("Error")),
    ValueError,
    TypeError,
    MemoryError,
    OSError,
)
# By these, the launchers of MPICH, Open MPI and Slurm say how many ranks they have started.
_SIZE_VARIABLES = "PMI_SIZE", "OMPI_COMM_WORLD_SIZE"
# A scatter holds the parcels of only so large a share of the ranks at once.
_SCATTER_ROUNDS = 16


class Traffic(NamedTuple):
    """What one rank has sent to its neighbours, and the collectives that it has joined."""

    exchanges: int
    messages: int
    bytes: int
    reductions: int


def _mpi() -> Any:
    try:
        from mpi4py import MPI  # noqa: PLC0415 (it is optional, and starts MPI)
    except (ImportError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise errors.NotFoundError(
            f"MPI needs mpi4py and an MPI library ({cause}): run pip install mpi4py, "
            "and if this machine has no MPI, pip install mpich"
        ) from None
    return MPI


def world() -> Any:
    return _mpi().COMM_WORLD


@cache
def _attribute_key() -> int:
    """A communicator keeps its Ranks under it, so they are made once and freed with it."""
    return int(_mpi().Comm.Create_keyval())


def _communicator(comm: Any) -> core.Communicator:
    """Over the very library that mpi4py has loaded."""
    mpi = _mpi()
    library = ctypes.CDLL(mpi.__file__)
    calls = [ctypes.cast(library[name], ctypes.c_void_p).value or 0 for name in core.MPI_CALLS]
    named = (getattr(mpi, name) for name in core.MPI_CONSTANTS)
    constants = [item if isinstance(item, int) else _handle_of(item) for item in named]
    return core.Communicator(_handle_of(comm), mpi._sizeof(mpi.Comm), constants, calls)


def _handle_of(item: object) -> int:
    return ctypes.c_ssize_t(_mpi()._handleof(item)).value


def _described(error: BaseException) -> tuple[int, bytes]:
    kind = next((base for base in type(error).__mro__ if base in _FAILURES), None)
    words = str(error) if kind else f"{type(error).__name__}: {error}".removesuffix(": ")
    return _FAILURES.index(kind) if kind else 0, words.encode(errors="replace")


def digest_of(*arrays: NDArray[Any]) -> bytes:
    """Stands for their contents in `check_same`."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)
    return digest.digest()


class Ranks:
    """Every rank makes the same calls in the same order, inside `together`."""

    def __init__(self, handle: core.Communicator) -> None:
        self.handle = handle
        self.rank, self.size = handle.rank, handle.size

    @staticmethod
    def known(comm: Any) -> Ranks | None:
        """Those that `of` has made, while they last. The other ranks hear nothing of it."""
        mpi = sys.modules.get("mpi4py.MPI")
        if mpi is None or mpi.Is_finalized() or not mpi.Is_initialized():
            return None
        comm = mpi.COMM_WORLD if comm is None else comm
        is_live = isinstance(comm, mpi.Comm) and comm != mpi.COMM_NULL
        return comm.Get_attr(_attribute_key()) if is_live else None

    @classmethod
    def of(cls, comm: Any) -> Ranks:
        """None stands for COMM_WORLD."""
        if ranks := cls.known(comm):
            return ranks
        mpi = _mpi()
        if mpi.Is_finalized() or not mpi.Is_initialized():
            raise errors.RuntimeFailureError("MPI has been finalized, or was never initialized")
        comm = mpi.COMM_WORLD if comm is None else comm
        if not isinstance(comm, mpi.Comm):
            raise errors.InvalidDTypeError(
                f"comm must be an mpi4py communicator, got {type(comm).__name__}"
            )
        if comm == mpi.COMM_NULL or comm.Is_inter():
            raise errors.InvalidArgumentError("comm must be an intracommunicator that is not freed")
        comm.Set_attr(_attribute_key(), ranks := cls(_communicator(comm)))
        return ranks

    @property
    def is_root(self) -> bool:
        return self.rank == 0

    @property
    def traffic(self) -> Traffic:
        return Traffic(*self.handle.traffic())

    def own_device(self, like: Device) -> Device:
        """This rank's share of that backend's GPUs."""
        return like if self.size == 1 else Device._of(self.handle.device(like._open()))

    def together(self, name: str, *objects: object) -> AbstractContextManager[None]:
        """If the block raises on any rank, it raises on all, and names that rank.

        Ranks are refused if they give different names, or objects with different stamps.
        """
        if self is ALONE:
            return nullcontext()
        stamps = [getattr(item, "_stamp", 0) for item in objects]
        return core.Scope(self.handle, f"{name} {stamps}", _FAILURES, _described)

    def stamp(self) -> int:
        """For an object that is being made: the same on every rank, and no other object's."""
        return self.handle.moment

    def reduced(
        self, values: Any, how: Literal["sum", "min", "max"] = "sum"
    ) -> NDArray[np.float64]:
        result = np.array(values, np.float64, order="C")
        self.handle.all_reduce(result, how)
        return result

    def each(self, value: float) -> NDArray[np.float64]:
        """One number from every rank."""
        return self.reduced(np.where(np.arange(self.size) == self.rank, value, 0))

    def _deliver(self, items: dict[int, Any]) -> dict[int, Any]:
        """Between processes of one job, which trust each other."""
        parcels = {
            rank: pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
            for rank, item in items.items()
            if rank != self.rank
        }
        arrived = {rank: pickle.loads(data) for rank, data in self.handle.deliver(parcels).items()}
        return arrived | {rank: item for rank, item in items.items() if rank == self.rank}

    def gather(self, item: _Item) -> list[_Item]:
        """Empty, but on rank 0."""
        arrived = self._deliver({0: item})
        return [arrived[rank] for rank in sorted(arrived)]

    def scatter(self, items: Iterable[_Item]) -> _Item:
        """Rank 0 gives one for each rank. No other rank's are read."""
        numbered = enumerate(items if self.is_root else ())
        batch = -(-self.size // _SCATTER_ROUNDS)
        arrived: dict[int, _Item] = {}
        for _ in range(0, self.size, batch):
            arrived |= self._deliver(dict(itertools.islice(numbered, batch)))
        return arrived[0]

    def broadcast(self, item: _Item) -> _Item:
        """Rank 0's, which should be small."""
        own: _Item = self._deliver(dict.fromkeys(range(self.size) if self.is_root else (), item))[0]
        return own

    def check_same(self, named: dict[str, Any]) -> None:
        """Refuses a value that is not rank 0's."""
        firsts = self.broadcast(named)
        for name, value in named.items():
            if not self.is_root and value != firsts[name]:
                raise errors.InvalidArgumentError(
                    f"{name} is not as on rank 0, and must be the same on all"
                )


ALONE = Ranks(core.Communicator.alone())


def launched_ranks() -> Ranks:
    """All that mpiexec has started, or with no such launcher, this process alone."""
    is_pmix = "PMIX_RANK" in os.environ
    sizes = (
        os.environ.get(name, "") for name in _SIZE_VARIABLES + ("SLURM_STEP_NUM_TASKS",) * is_pmix
    )
    size = next((int(text) for text in sizes if text.isdecimal()), None if is_pmix else 1)
    if size == 1 or os.environ.get("NAVATALA_GPU_USE_MPI") == "0":
        return ALONE
    ranks = Ranks.of(None)
    if size not in (None, ranks.size):
        raise errors.InvalidArgumentError(
            f"{size} processes were started, but MPI joins only {ranks.size}; use the mpiexec of "
            "the MPI that mpi4py loads"
        )
    return ranks if ranks.size > 1 else ALONE
