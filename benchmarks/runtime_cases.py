"""Graphs and users' kernels. Their peers are our own direct calls and built-in kernels."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

import navatala_gpu as ng
from comparison import Case, relative_error, tolerance
from navatala_gpu import lang, linalg
from navatala_gpu._native import core
from timing import Contender

_CHAIN = 1000
_SMALL = 1024


@lang.kernel
def saxpy(a: lang.f32, x: lang.Array[lang.f32], y: lang.Array[lang.f32]) -> None:
    for i in lang.parallel(len(y)):
        y[i] += a * x[i]


def _graph_case(device: ng.Device) -> Case:
    """Each kernel adds to what the one before it wrote."""
    queue, values = device.create_queue(), np.arange(_SMALL, dtype=np.float32)
    x, y = (ng.Tensor.from_numpy(values, device=device) for _ in range(2))

    def chain() -> None:
        for _ in range(_CHAIN):
            linalg.axpy(x, y, queue=queue)

    with queue.capture() as graph:
        chain()
    return Case(
        f"graph of {_CHAIN} small axpys, each", device, graph.launch,
        lambda: relative_error(y.to_numpy(), (_CHAIN + 1.0) * values), 0,
        {"direct calls": Contender(chain, queue.sync)}, launches=_CHAIN,
    )  # fmt: skip


def _saxpy_case(device: ng.Device, n: int, label: str) -> Case:
    values = np.random.default_rng(0).random(n, np.float32)
    x, y = (ng.Tensor.from_numpy(values, device=device) for _ in range(2))
    built_in = Contender(partial(linalg.axpy, x, y, 0.5), device.sync)
    return Case(
        f"user's saxpy {label}", device, partial(saxpy, 0.5, x, y),
        lambda: relative_error(y.to_numpy()[-1 << 20 :], 1.5 * values[-1 << 20 :]),
        tolerance("float32"), {"linalg.axpy": built_in},
        12e-9 * n, "GB/s", 0.97,
    )  # fmt: skip


def cases(devices: Sequence[ng.Device]) -> Iterator[Case]:
    for device in devices:
        power = 28 if device.is_gpu else 24
        yield _graph_case(device)
        yield _saxpy_case(device, _SMALL, str(_SMALL))
        yield _saxpy_case(device, 1 << power, f"2^{power}")


def first_result(device: ng.Device) -> dict[str, Any]:
    """The first call of saxpy in a new process, once the device has started: cold, then cached."""
    outcomes = {}
    with tempfile.TemporaryDirectory() as cache:
        for name in ("first_process", "second_process"):
            environment = os.environ | {"NAVATALA_GPU_CACHE_DIR": cache}
            printed = subprocess.check_output(
                [sys.executable, __file__, str(device)], env=environment
            )
            seconds, stored = printed.split()
            outcomes[name] = {"seconds": float(seconds), "compiled": int(stored) > 0}
    return outcomes


def _time_first_call(backend: str) -> None:
    x, y = (ng.asarray(np.ones(_SMALL, np.float32), backend) for _ in range(2))
    start = time.perf_counter()
    saxpy(2.0, x, y, sync=True)
    print(time.perf_counter() - start, core.programs_stored())


if __name__ == "__main__":
    _time_first_call(sys.argv[1])
