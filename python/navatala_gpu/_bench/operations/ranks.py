"""A solve on several MPI ranks of this machine, beside the same on one."""

import importlib.util
import json
import statistics
import subprocess
import sys

from ...errors import RuntimeFailureError, UnsupportedBackendError
from ...runtime import Device
from .. import launcher, on_ranks
from ..entry import Case, Probe, cpu_speedup, operation
from ..matrices import cube_side
from ..poisson import RTOL
from ..results import Row
from ..timing import spread_of
from ..wording import share

_ONE_RANK = "one rank"


def _findings(ranks: int, side: int, device: Device) -> list[on_ranks.Finding]:
    mpiexec = launcher.mpi_tool("mpiexec")
    if mpiexec is None or importlib.util.find_spec("mpi4py") is None:
        raise UnsupportedBackendError("it needs mpi4py and mpiexec: pip install mpi4py mpich")
    job = [sys.executable, "-m", on_ranks.__name__, str(side), str(device)]
    ended = subprocess.run(
        [mpiexec, "-n", str(ranks), *job],
        # Open MPI would otherwise refuse more ranks than cores.
        env={"OMPI_MCA_rmaps_base_oversubscribe": "1"} | launcher.environment(threads=1),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if ended.returncode != 0:
        lines = [line for line in ended.stderr.splitlines() if "Error" in line]
        raise RuntimeFailureError(lines[-1] if lines else f"mpiexec failed: {ended.stderr}")
    joined, *findings = json.loads(ended.stdout.splitlines()[-1])
    if joined != ranks:
        raise RuntimeFailureError("this mpiexec is not that of the MPI that mpi4py loads")
    return [on_ranks.Finding(**finding) for finding in findings]


@operation(
    Case(
        128**3,
        128**3,
        10**3,
        "2 ranks, Poisson {side}^3",
        "float64",
        [cpu_speedup(1.5)],
        {"ranks": 2},
    ),
    Case(128**3, 64**3, (), "8 ranks, Poisson {side}^3", "float64", options={"ranks": 8}),
    dtypes=("float64",),
)
def distributed(n: int, dtype: str, ranks: int) -> Probe:
    """sparse.solve on MPI ranks of one thread each, beside one such rank, with n rows"""

    def run(device: Device, row: Row) -> None:
        if not device._open().has_f64:
            raise UnsupportedBackendError(f"{device} has no {dtype}")
        shared, alone = _findings(ranks, cube_side(n), device)
        row.error = max(shared.residual, alone.residual)
        if not row.error <= 1.001 * RTOL:
            row.status, row.note = "wrong", f"the residual is {row.error:.1e}"
            return
        row.seconds, row.spread = statistics.median(shared.seconds), spread_of(shared.seconds)
        row.iterations = shared.iterations
        row.peer_seconds[_ONE_RANK] = statistics.median(alone.seconds)
        row.peer_iterations[_ONE_RANK] = alone.iterations
        row.comparison = f"a rank holds {share(shared.peak_bytes / alone.peak_bytes)} of the memory"

    return Probe(run)
