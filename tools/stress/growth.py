"""Time and peak memory at a size, and at ten times that."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from navatala_gpu._bench.memory import watching

from .resident import settled_bytes, status_bytes
from .workloads import SMALL, Site, Work, Workload, workloads

# Ten times the size may cost this much more. A logarithm, or outgrowing a cache, stays below it.
_MOST_TIME, _MOST_MEMORY = 25, 15
# A peak below this says more of the allocators than of the work.
_LEAST_BYTES = 2**22
_WATCH_SECONDS = 0.01


def _seconds(work: Work, site: Site) -> float:
    """Processor time, which other programs hardly change, unless a GPU does the work."""
    clock = time.perf_counter if site.device.is_gpu else time.process_time
    start = clock()
    work()
    site.device.sync()
    return clock() - start


def _cold_cost(work: Work, site: Site) -> tuple[float, int]:
    """The time of a first call, and its peak on the host and the device."""
    device = site.device
    device.sync()
    device.empty_cache()
    resident, held = settled_bytes(), device.memory_usage().in_use
    with watching(device, _WATCH_SECONDS) as holdings:
        seconds = _seconds(work, site)
    return seconds, status_bytes("VmHWM") - resident + (max(holdings) - held) * device.is_gpu


def _cost(workload: Workload, size: int, site: Site) -> tuple[float, int]:
    """The best of two, since the first may compile a kernel, or take memory that is new."""
    return min(_cold_cost(workload.prepare(size, site), site) for _ in range(2))


def measure(site: Site, scale: float, words: Sequence[str]) -> Iterator[dict[str, Any]]:
    for workload in (w for w in workloads(words) if w.usual):
        workload.prepare(SMALL, site)()
        size = workload.size(workload.usual, scale)
        seconds, peaks = zip(*(_cost(workload, n, site) for n in (size, 10 * size)), strict=True)
        slower, larger = seconds[1] / seconds[0], peaks[1] / max(peaks[0], _LEAST_BYTES)
        yield {
            "name": workload.name,
            "size": size,
            "seconds": seconds,
            "peak_bytes": peaks,
            "time_ratio": slower,
            "memory_ratio": larger,
            "nature": workload.nature,
            "holds": larger <= _MOST_MEMORY and (slower <= _MOST_TIME or bool(workload.nature)),
        }
