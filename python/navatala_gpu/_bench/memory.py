"""What one call holds at its peak."""

import threading
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..runtime import Device
from ..sparse import CSRMatrix
from .libraries import Ours
from .results import Row
from .timing import Contender

_WATCH_SECONDS = 5e-4


def nbytes(value: Any) -> int:
    if isinstance(value, CSRMatrix):
        return nbytes((value.row_offsets, value.col_indices, value.values))
    return sum(map(nbytes, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)


def measure_temporary(contender: Contender, library: Ours, argument_bytes: int, row: Row) -> None:
    """What one call takes from our allocator, NumPy and Python, beyond its result."""
    if contender.restore:
        contender.restore()
    library.release()
    before = library.device.memory_usage().in_use
    tracemalloc.start()
    try:
        result = contender.call()
        host_kept, host_peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    library.wait()
    # Whatever the call freed is now in the cache, so this bounds its peak from above.
    in_use, cached = library.device.memory_usage()
    row.temporary_bytes = cached + host_peak - host_kept
    if isinstance(result, CSRMatrix):
        peak = argument_bytes + max(in_use - before, nbytes(result)) + row.temporary_bytes
        row.memory_ratio = peak / (argument_bytes + nbytes(result))


@contextmanager
def watching(device: Device, period: float = _WATCH_SECONDS) -> Iterator[list[int]]:
    """What the allocator holds, over time. A full cache is emptied, so the end may be less."""
    held: list[int] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(period):
            held.append(sum(device.memory_usage()))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield held
    finally:
        done.set()
        watcher.join()
    held.append(sum(device.memory_usage()))


def peak_bytes(contender: Contender, library: Ours, argument_bytes: int, idle_bytes: int) -> int:
    """The arguments, and all that one call takes from the driver, with the cache empty at first.

    `idle_bytes` were in use before the arguments came.
    """
    library.release()
    before = library.device.memory_usage().in_use
    with watching(library.device) as held:
        contender.call()
        library.wait()
    # A matrix may have kept its analysis from an earlier call.
    return max(argument_bytes, before - idle_bytes) + max(held) - before
