"""One row of the benchmark: our call, its peers, and the target."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

import navatala_gpu as ng
from timing import Call, Contender, race, seconds_per_call


@dataclass
class Case:
    name: str
    device: ng.Device
    call: Call
    # The relative error of the output, after exactly one call.
    error: Callable[[], float]
    tolerance: float
    peers: Mapping[str, Contender]
    # Bytes or floating-point operations in one call, in units of 1e9.
    work: float = 0
    unit: str = ""
    # The least that our speed may be, as a multiple of the fastest peer's.
    target: float | None = None
    # The launches in one call. The time is given for each.
    launches: int = 1


def measure(case: Case, ceiling: float) -> dict[str, Any]:
    """`ceiling` is the copy bandwidth in GB/s."""
    ours = Contender(case.call, case.device.sync if case.device != "cpu" else lambda: None)
    first_call = seconds_per_call(ours, 1)
    impl = ng.linalg.last_gemm_impl() if "gemm" in case.name else "portable"
    error = case.error()
    if not error <= case.tolerance:
        raise SystemExit(f"{case.name} on {case.device} is wrong: relative error {error:.2e}")
    timings = race({"ours": ours, **case.peers}, on_host=not case.device.is_gpu)
    mine = timings.pop("ours")
    peer = min(timings, key=lambda name: timings[name].median)
    rate = case.work / mine.median
    return {
        "case": case.name,
        "backend": case.device.backend,
        "impl": impl,
        "error": error,
        "first_call_seconds": first_call,
        "seconds": mine.median / case.launches,
        "spread": mine.spread,
        "rate": rate,
        "unit": case.unit,
        "share_of_copy": rate / ceiling if case.unit == "GB/s" else None,
        "peer_seconds": {name: t.median / case.launches for name, t in timings.items()},
        "best_peer": peer,
        "speedup": timings[peer].median / mine.median,
        "target": case.target,
    }


def relative_error(actual: Any, expected: Any) -> float:
    difference = np.asarray(actual, np.float64) - expected
    return float(np.sqrt(np.square(difference).sum() / np.square(expected).sum()))


def tolerance(dtype: str) -> float:
    return 100 * float(np.finfo(dtype).eps)


def poisson(side: int, dtype: str) -> Any:
    """The 7-point Dirichlet Laplacian on a cube."""
    index = np.arange(side**3, dtype=np.int32)
    steps = np.array([-(side**2), -side, -1, 0, 1, side, side**2], np.int32)
    present = np.ones((side**3, 7), bool)
    for position, step in enumerate(steps):
        if step:
            present[:, position] = index // abs(step) % side != (0 if step < 0 else side - 1)
    offsets = np.r_[0, np.cumsum(present.sum(1))].astype(np.int32)
    values = np.broadcast_to(np.where(steps, -1, 6).astype(dtype), present.shape)[present]
    return scipy.sparse.csr_array((values, (index[:, None] + steps)[present], offsets))


def banded(rows: int, per_row: int, dtype: str) -> Any:
    """Random values, at random places near the diagonal."""
    random = np.random.default_rng(0)
    gaps = random.integers(1, 8, (rows, per_row), np.int32).cumsum(1, np.int32)
    columns = np.arange(rows, dtype=np.int32)[:, None] + gaps
    offsets = np.arange(rows + 1, dtype=np.int32) * per_row
    values = random.standard_normal(columns.size).astype(dtype)
    return scipy.sparse.csr_array((values, columns.ravel(), offsets))


def spmv_gigabytes(matrix: Any) -> float:
    item = matrix.dtype.itemsize
    return float(1e-9 * (matrix.nnz * (item + 4) + matrix.shape[0] * (2 * item + 4)))
