"""Times several contenders side by side."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .entry import Call

_LONGEST_BATCH = 2000
_TOO_SHORT_FOR_THREADS = 1e-5


@dataclass(frozen=True)
class Pace:
    """How many turns each contender takes, and the seconds of a turn, a batch and a pause."""

    turns: int
    turn: float
    batch: float
    pause: float = 0
    # A contender that has had this many seconds takes no more turns.
    patience: float = 2.0
    # Whether a long call has been warmed up enough by the one that was checked.
    is_warm: bool = False


ON_DEVICE = Pace(turns=3, turn=0.025, batch=0.008)
# Heavy arithmetic takes a GPU to its power limit, and the slower clock would fall on the next.
ON_HOT_DEVICE = Pace(turns=5, turn=0.015, batch=0.004, pause=0.06)
# A large solve takes about a second, and varies little.
SOLVER_ON_DEVICE = Pace(turns=3, turn=0.025, batch=0.008, patience=0.8, is_warm=True)
# Other programs share the host. A BLAS leaves its threads spinning, which would slow the next.
ON_HOST = Pace(turns=4, turn=0.08, batch=0.015, pause=0.12)
BESIDE_HOST = replace(ON_DEVICE, pause=0.15)


def spread_of(samples: Sequence[float]) -> float | None:
    """The interquartile range over the median."""
    if len(samples) < 2:
        return None
    low, median, high = statistics.quantiles(samples, method="inclusive")
    return (high - low) / median


@dataclass
class Contender:
    call: Call
    wait: Call
    # Undoes a call. It is not timed, so a batch is then one call.
    restore: Call | None = None
    # Seconds a call, in each batch.
    samples: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def spread(self) -> float | None:
        return spread_of(self.samples)

    def time(self, calls: int) -> float:
        call = self.call
        if self.restore:
            self.restore()
        self.wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        self.wait()
        return (time.perf_counter() - start) / calls

    def take_turn(self, pace: Pace) -> None:
        seconds = self.time(1)
        # A long call needs no warming up.
        is_long = seconds > pace.turn and (
            pace.is_warm or bool(self.samples) or seconds > pace.patience
        )
        batches = [seconds] if is_long else []
        deadline = time.perf_counter() + (0 if is_long else pace.turn)
        longest = 1 if self.restore else _LONGEST_BATCH
        while not batches or time.perf_counter() < deadline:
            calls = min(int(pace.batch / seconds) + 1, longest)
            seconds = self.time(calls)
            # In a batch that turned out short, the wait at its end would count for too much.
            if calls == longest or 2 * calls * seconds >= pace.batch:
                batches.append(seconds)
        self.samples += batches
        if seconds > _TOO_SHORT_FOR_THREADS:
            time.sleep(pace.pause)


def race(contenders: Sequence[Contender], pace: Pace) -> dict[int, Exception]:
    """They take turns, so that a drift in clock speed or load falls on all of them alike.

    One that raises drops out, and its exception is returned under its position.
    """
    failures: dict[int, Exception] = {}
    for _ in range(pace.turns):
        for position, contender in enumerate(contenders):
            if position not in failures and sum(contender.samples) < pace.patience:
                try:
                    contender.take_turn(pace)
                except Exception as error:
                    failures[position] = error
    return failures
