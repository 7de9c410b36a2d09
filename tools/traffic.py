"""Measures what an iteration of CG sends, and prints a record for benchmarks/scaling.json.

mpiexec -n 27 python tools/traffic.py traffic 128    # a cube of 128^3 rows on each rank
mpiexec -n 2 python tools/traffic.py overhead 256    # a GPU's time, beside a few rows on the CPU
"""

import argparse
import json
import time
import warnings
from typing import Any

import numpy as np
import scipy.sparse

from navatala_gpu import asarray, distributed, sparse
from navatala_gpu._ranks import Ranks, Traffic, world

Record = dict[str, Any]
_FEW_ROWS = 4096


def _laplacian(numbers: Any, total: int) -> Any:
    """The rows of a block's inner points. `numbers` has a layer more, with -1 beyond the walls."""
    steps = [(0, 1, 1), (1, 0, 1), (1, 1, 0), (1, 1, 1), (1, 1, 2), (1, 2, 1), (2, 1, 1)]
    nz, ny, nx = (extent - 2 for extent in numbers.shape)
    table = np.stack([numbers[z : z + nz, y : y + ny, x : x + nx] for z, y, x in steps], -1)
    present = table.reshape(-1, 7) >= 0
    values = np.broadcast_to([-1.0, -1, -1, 6, -1, -1, -1], present.shape)[present]
    offsets = np.append(0, np.cumsum(present.sum(1)))
    return scipy.sparse.csr_array((values, table[table >= 0], offsets), (len(present), total))


def _own_cube(side: int, across: int, rank: int) -> Any:
    """The cubes are numbered one after another, so that each is a run of rows."""
    lines = []
    for axis, place in zip((2, 1, 0), np.unravel_index(rank, (across,) * 3), strict=True):
        at = np.arange(place * side - 1, (place + 1) * side + 1)
        number = at // side * across**axis * side**3 + at % side * side**axis
        lines.append(np.where((at >= 0) & (at < across * side), number, -(2**60)))
    return _laplacian(sum(np.ix_(*lines)), (across * side) ** 3)


def _each_iteration(ranks: Ranks, a: Any, precond: Any) -> Record:
    """The busiest rank's traffic and time, as the difference of a longer solve and a shorter."""
    b = asarray(np.random.default_rng(ranks.rank).random(len(a.local_rows)), a.device)
    counts, costs = (2, 8), []
    for maxiter in counts * 4:
        before, start = ranks.traffic, time.perf_counter()
        sparse.solve(a, b, method="cg", precond=precond, maxiter=maxiter, rtol=0, backend=a.device)
        costs.append([*np.subtract(ranks.traffic, before), time.perf_counter() - start])
    # The first pair compiles.
    gaps = np.diff(np.reshape(costs, (-1, 2, len(costs[0]))), axis=1)[1:, 0]
    most = ranks.reduced(np.median(gaps, axis=0) / (counts[1] - counts[0]), "max")
    return dict(zip((*Traffic._fields, "seconds"), most.tolist(), strict=True))


def _survey(comm: Any, rows: Any, backend: str) -> Record:
    ranks, a = Ranks.of(comm), distributed.Matrix(rows, comm, device=backend)
    amg = sparse.AMG(a, backend=a.device)
    about = amg._handle.summary()
    b = np.random.default_rng(ranks.rank).random(rows.shape[0])
    return {
        "device": a.device.name,
        "cycle": about["cycle"],
        "rows": [level.rows for level in amg.levels],
        "holders": about["holders"],
        "iterations": sparse.solve(a, b, precond=amg).iterations,
        "jacobi": _each_iteration(ranks, a, "jacobi"),
        "amg": _each_iteration(ranks, a, amg),
    }


def traffic(side: int, backend: str) -> Record:
    comm = world()
    across = round(comm.size ** (1 / 3))
    if across**3 != comm.size:
        raise SystemExit(f"the ranks must be a cube in number, not {comm.size}")
    found = _survey(comm, _own_cube(side, across, comm.rank), backend)
    return {"ranks": comm.size, "side": side, **found}


def overhead(side: int, backend: str) -> Record:
    """Ranks that shared a GPU would take turns on it, so the second has a few rows on the CPU."""
    comm = world()
    own = comm.Split(comm.rank)
    alone = _survey(own, _own_cube(side, 1, 0), backend) if comm.rank == 0 else None
    rows = _own_cube(side, 1, 0)
    rows = rows[-_FEW_ROWS:] if comm.rank else rows[:-_FEW_ROWS]
    return {
        "side": side,
        "alone": alone,
        "shared": _survey(comm, rows, "cpu" if comm.rank else backend),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=("traffic", "overhead"))
    parser.add_argument("side", type=int)
    parser.add_argument("--backend", default="auto")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    found = {"traffic": traffic, "overhead": overhead}[args.job](args.side, args.backend)
    if world().rank == 0:
        print(json.dumps(found))


if __name__ == "__main__":
    main()
