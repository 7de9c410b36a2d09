"""``navatala demo``: a multigrid solve, axpy, GEMM and SpMV, each checked and then timed."""

import argparse
import functools
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from rich.console import Console
from rich.table import Table

from .. import linalg, sparse
from ..runtime import Device, Tensor

_TOLERANCE = 1e-5
_SECONDS_EACH = 0.3


@dataclass
class _Job:
    name: str
    call: Callable[[], Tensor]
    expected: Any
    work: float
    unit: str


def _jobs(device: Device) -> Iterator[_Job]:
    random = np.random.default_rng(0)

    def on_device(*shape: int) -> tuple[Any, Tensor]:
        host = random.standard_normal(shape, np.float32)
        return host.astype(np.float64), Tensor.from_numpy(host, device=device)

    def laplacian(side: int, axes: int) -> tuple[Any, sparse.CSRMatrix]:
        line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side), dtype=np.float32)
        host = functools.reduce(
            functools.partial(scipy.sparse.kronsum, format="csr"), [line] * axes
        )
        return host, sparse.CSRMatrix.from_scipy(host, device)

    side = 128 if device.is_gpu else 24
    cube, system = laplacian(side, 3)
    solution, _ = on_device(side**3)
    right = Tensor.from_numpy((cube @ solution).astype(np.float32), device=device)
    yield _Job(
        f"AMG solve, Poisson {side}^3",
        lambda: sparse.solve(system, right, rtol=5e-7, backend=device).x,
        solution,
        1e-3 * side**3,
        "rows/ms",
    )

    n = 1 << (25 if device.is_gpu else 22)
    (x, dx), (y, dy) = on_device(n), on_device(n)
    yield _Job(f"axpy, {n:,}", lambda: linalg.axpy(dx, dy, 0.5), y + 0.5 * x, 12e-9 * n, "GB/s")

    m = 2048 if device.is_gpu else 512
    (a, da), (b, db), (_, dc) = on_device(m, m), on_device(m, m), on_device(m, m)
    yield _Job(f"gemm, {m}^3", lambda: linalg.gemm(da, db, dc), a @ b, 2e-9 * m**3, "GFLOP/s")

    side = 2048 if device.is_gpu else 1024
    poisson, matrix = laplacian(side, 2)
    (v, dv), (_, out) = on_device(matrix.cols), on_device(matrix.rows)
    moved = 1e-9 * (8 * matrix.nnz + 12 * matrix.rows)
    yield _Job(
        f"SpMV, Poisson {side}^2", lambda: matrix.matvec(dv, out), poisson @ v, moved, "GB/s"
    )


def _seconds(call: Callable[[], object], device: Device) -> float:
    batch, deadline = 10 if device.is_gpu else 1, time.perf_counter() + _SECONDS_EACH
    times: list[float] = []
    while not times or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(batch):
            call()
        device.sync()
        times.append((time.perf_counter() - start) / batch)
    return statistics.median(times)


def run(args: argparse.Namespace) -> dict[str, Any]:
    device = Device(args.backend)
    console = Console(markup=False, highlight=False)
    console.print(f"float32 on {device}: {device.name}")
    table = Table("operation", "ran on", "relative error", "time", "rate")
    results, wrong = [], []
    for job in _jobs(device):
        difference = job.call().to_numpy() - job.expected
        error = float(np.sqrt(np.square(difference).sum() / np.square(job.expected).sum()))
        impl = linalg.last_gemm_impl() if job.name.startswith("gemm") else "portable"
        seconds = _seconds(job.call, device)
        rate = job.work / seconds
        if not error <= _TOLERANCE:
            wrong.append(job.name)
        ran_on = "vendor library" if impl == "vendor" else "our kernel"
        table.add_row(
            job.name, ran_on, f"{error:.1e}", f"{1e3 * seconds:.3f} ms", f"{rate:,.0f} {job.unit}"
        )
        results.append({"operation": job.name, "impl": impl, "error": error, "seconds": seconds})
    console.print(table)
    if not wrong:
        console.print("Every result agrees with NumPy and SciPy in float64.")
    failure = f"wrong result from {' and '.join(wrong)}" if wrong else None
    return {"device": str(device), "name": device.name, "results": results, "failure": failure}
