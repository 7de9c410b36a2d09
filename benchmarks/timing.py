"""Times several contenders side by side."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

Call = Callable[[], object]
_ROUNDS = 3
# Other programs share the host, so its timings need more turns to settle.
_HOST_ROUNDS = 12
_BATCHES_PER_ROUND = 5
_BATCH_SECONDS = 0.02
_LONGEST_BATCH = 2000
# A BLAS leaves its threads spinning for a while, and they would slow whoever comes next.
_SETTLE_SECONDS = 0.15


@dataclass(frozen=True)
class Contender:
    call: Call
    wait: Call = lambda: None


@dataclass(frozen=True)
class Timing:
    """Seconds a call. `spread` is the interquartile range over the median."""

    median: float
    spread: float


def seconds_per_call(contender: Contender, calls: int) -> float:
    call = contender.call
    contender.wait()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    contender.wait()
    return (time.perf_counter() - start) / calls


def race(contenders: Mapping[str, Contender], *, on_host: bool) -> dict[str, Timing]:
    """They take turns, so that a drift in clock speed or load falls on all of them alike."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(_HOST_ROUNDS if on_host else _ROUNDS):
        for name, contender in contenders.items():
            if on_host:
                time.sleep(_SETTLE_SECONDS)
            seconds_per_call(contender, 2)
            calls = min(int(_BATCH_SECONDS / seconds_per_call(contender, 3)) + 1, _LONGEST_BATCH)
            samples[name] += [seconds_per_call(contender, calls) for _ in range(_BATCHES_PER_ROUND)]
    timings = {}
    for name, times in samples.items():
        low, median, high = statistics.quantiles(times)
        timings[name] = Timing(median, (high - low) / median)
    return timings
