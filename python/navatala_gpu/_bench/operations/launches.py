"""Graphs, users' kernels and starting up. Their peers are our own direct calls and kernels."""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import cache
from typing import Any

import numpy as np

from ... import linalg
from ..._native import core
from ...runtime import Device
from .. import saxpy as saxpy_module
from ..checks import close_to, equal_to, sample, tolerance
from ..data import integers, uniform
from ..entry import Call, Case, Prepared, Probe, Problem, Target, Written, operation
from ..results import Row

_CHAIN = 1000
_IMPORT = """
import time, numpy
start = time.perf_counter()
from navatala_gpu import linalg, sparse
print(time.perf_counter() - start)
"""


@operation(Case(1024, 1024, 16, "each of 1000 axpys of {n}"))
def graph(n: int, dtype: str) -> Problem:
    """A captured chain of dependent launches on n elements"""
    x = integers(dtype, n, 1, 100)

    def direct(device: Device, x: Any, y: Any) -> Call:
        def chain() -> Any:
            for _ in range(_CHAIN):
                linalg.axpy(x, y)
            return y

        return chain

    def captured(device: Device, x: Any, y: Any) -> Call:
        queue = device.create_queue()
        with queue.capture() as recorded:
            direct(device, x, y)()

        def launch() -> Any:
            recorded.launch()
            return y

        return launch

    return Problem(
        (x, Written(x)),
        Prepared(captured),
        equal_to((_CHAIN + 1) * x),
        peers={"navatala direct calls": Prepared(direct)},
        launches=_CHAIN,
    )


@operation(
    Case(
        (1024, 1 << 28),
        (1024, 1 << 24),
        1024,
        targets=[Target("speedup", 0.97, core.BACKENDS, "navatala axpy")],
    ),
    dtypes=["float32"],
)
def user_saxpy(n: int, dtype: str) -> Problem:
    """axpy as a user writes it with @lang.kernel, on n elements"""
    x, y, saxpy = uniform(dtype, n), uniform(dtype, n, seed=1), saxpy_module.saxpy

    def ours(x: Any, y: Any) -> Any:
        saxpy(0.5, x, y)
        return y

    return Problem(
        (x, Written(y)),
        ours,
        close_to(sample(y) + 0.5 * sample(x).astype(np.float64)),
        tolerance(dtype),
        {"navatala axpy": lambda _, x, y: linalg.axpy(x, y, 0.5)},
        bytes_moved=3 * x.nbytes,
        sampled=True,
    )


def _python(*arguments: str, **variables: str) -> str:
    command = [sys.executable, *arguments]
    done = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
    return done.stdout


@cache
def _first_calls(device: Device) -> list[tuple[float, str | None]]:
    outcomes: list[tuple[float, str | None]] = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            printed = _python(
                "-m", saxpy_module.__name__, str(device), NAVATALA_GPU_CACHE_DIR=folder
            )
            seconds, stored = printed.split()[-2:]
            outcomes.append((float(seconds), "compiled" if int(stored) else "compiled nothing"))
    return outcomes


@operation(
    Case(1, 1, 1, "in a first process", "", options={"process": 0}),
    Case(1, 1, 1, "in a second process", "", options={"process": 1}),
    dtypes=(),
)
def first_call(n: int, dtype: str, process: int) -> Probe:
    """The first call of a user's kernel, with our cache empty and then filled"""

    def run(device: Device, row: Row) -> None:
        row.seconds, row.note = _first_calls(device)[process]

    return Probe(run)


@operation(Case(1, 1, 1, "linalg and sparse", ""), dtypes=())
def import_(n: int, dtype: str) -> Probe:
    """What importing takes beyond NumPy's import"""
    seconds = statistics.median(float(_python("-c", _IMPORT)) for _ in range(3))

    def run(_: Device, row: Row) -> None:
        row.seconds = seconds

    return Probe(run)
