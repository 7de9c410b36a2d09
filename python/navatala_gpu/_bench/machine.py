"""Describes the build and the devices, and measures their ceilings."""

import datetime
import os
import platform
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from .. import __version__, lang
from .._native import core
from ..runtime import Device, Tensor, devices
from .data import CORES
from .entry import Scale
from .results import DeviceRecord, Results, Run, without_folders
from .timing import Contender, Pace, race

# The large cases hold 2 GiB for each contender at once.
_LARGE_MEMORY = 11 << 30
_COPY_PACE = Pace(turns=3, turn=0.04, batch=0.008)
_COPIED_FLOATS = {"large": 1 << 28, "moderate": 1 << 25, "tiny": 1 << 22}


def this_run() -> Run:
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    date = datetime.date.today().isoformat()
    compiler = without_folders(core.BUILD_COMPILER)
    return Run(__version__, core.BUILD_COMMIT, compiler, system, date, [])


def empty_results() -> Results:
    return Results(**vars(this_run()), rows=[])


def label_of(device: Device, threads: int | None) -> str:
    return f"{device}, {threads} thread{'s' * (threads > 1)}" if threads else str(device)


def describe(device: Device, threads: int | None) -> DeviceRecord:
    native = device._open()
    driver, compiler = map(without_folders, (native.driver, native.compiler))
    label = label_of(device, threads)
    return DeviceRecord(label, device.backend, device.name, driver, compiler, threads)


def scale_of(device: Device) -> Scale:
    if device.is_gpu:
        return "large" if device._open().memory_bytes >= _LARGE_MEMORY else "moderate"
    return "moderate" if device == "cpu" else "tiny"


def peer_ordinal(device: Device) -> int | None:
    """The number by which CuPy and PyTorch know this card, or one of the same model."""
    if not device.is_gpu:
        return None
    twins = (d for d in (device, *devices()) if d.name == device.name)
    return next((twin.ordinal for twin in twins if twin.backend in ("cuda", "hip")), None)


@lang.kernel
def _copy(source: lang.Array[lang.f32], target: lang.Array[lang.f32]) -> None:
    for i in lang.parallel(len(target)):
        target[i] = source[i]


def copy_bandwidth(device: Device) -> float | None:
    """In GB/s, read and written: the better of the driver's copy and one by all threads."""
    values = np.ones(_COPIED_FLOATS[scale_of(device)], np.float32)
    source, target = (
        Tensor.from_numpy(values, device=device),
        Tensor.empty(values.size, device=device),
    )
    threads = int(os.environ.get("NAVATALA_GPU_NUM_THREADS") or CORES)
    with ThreadPoolExecutor(threads) as pool:
        copies = [Contender(partial(source._open().copy_into, target._open(), None), device.sync)]
        if device == "cpu":
            # A kernel would need a compiler.
            parts = [np.array_split(np.asarray(array), threads) for array in (target, source)]
            copies.append(Contender(lambda: list(pool.map(np.copyto, *parts)), device.sync))
        else:
            copies.append(Contender(partial(_copy, source, target), device.sync))
        race(copies, _COPY_PACE)
    return max((2e-9 * values.nbytes / c.median for c in copies if c.samples), default=None)
