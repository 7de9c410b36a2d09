"""What `navatala bench distributed` runs under mpiexec. Rank 0 prints a line of JSON.

A solve on rank 0 alone and one on all ranks take turns, so that a drift falls on both alike.
"""

import json
import sys
import time
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from .. import distributed, sparse
from .._ranks import Ranks, world
from ..runtime import asarray
from .memory import watching
from .poisson import RTOL, poisson

_TURNS = 5
_PATIENCE_SECONDS = 20


@dataclass
class Finding:
    residual: float = 0.0
    iterations: int = 0
    # Of the rank that takes the most from our allocator, the matrix included.
    peak_bytes: int = 0
    seconds: list[float] = field(default_factory=list)


class _Solve:
    def __init__(self, comm: Any, side: int, backend: str) -> None:
        """The first solve is checked and watched, and is not timed."""
        self._comm, system = comm, poisson(side)
        rows = slice(side**3 * comm.rank // comm.size, side**3 * (comm.rank + 1) // comm.size)
        self._a = distributed.Matrix(system.matrix[rows], comm, device=backend)
        device = self._a.device
        self._b = asarray(system.b[rows], device)
        device.empty_cache()
        with watching(device) as held:
            result = self._solve()
        parts = comm.gather(result.x.to_numpy())
        peak = int(Ranks.of(comm).reduced(max(held), "max"))
        residual = system.residual(np.concatenate(parts)) if parts else 0.0
        self.finding = Finding(residual, result.iterations, peak)

    def _solve(self) -> sparse.SolveResult:
        return sparse.solve(self._a, self._b, rtol=RTOL, backend=self._a.device)

    def time(self) -> None:
        self._comm.Barrier()
        start = time.perf_counter()
        self._solve()
        self._a.device.sync()
        self._comm.Barrier()
        self.finding.seconds.append(time.perf_counter() - start)


def _rest(comm: Any) -> None:
    """A barrier that leaves the cores to the rank that is working."""
    arrival = comm.Ibarrier()
    while not arrival.Test():
        time.sleep(0.002)


def _main() -> None:
    comm, side, backend = world(), int(sys.argv[1]), sys.argv[2]
    own = comm.Split(comm.rank)
    shared = _Solve(comm, side, backend)
    alone = None
    if comm.rank == 0:
        idle = shared._a.device.memory_usage().in_use
        alone = _Solve(own, side, backend)
        alone.finding.peak_bytes -= idle
    for _ in range(_TURNS):
        if alone:
            alone.time()
        _rest(comm)
        shared.time()
        if comm.bcast(sum(shared.finding.seconds) > _PATIENCE_SECONDS):
            break
    if alone:
        print(json.dumps([comm.size, asdict(shared.finding), asdict(alone.finding)]))


if __name__ == "__main__":
    _main()
