"""What a self-test finds. Its file is written and read as the benchmark's is."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .._bench.results import Run, read_run

Status = Literal["passed", "wrong", "failed", "not run"]


@dataclass
class Row:
    """One check in one dtype on one device. A "failed" one raised an error, crashed or hung."""

    check: str
    dtype: str
    device: str
    tolerance: float
    status: Status
    # The worst of its comparisons. It is left out if it is not finite.
    error: float | None = None
    note: str | None = None

    @property
    def is_failure(self) -> bool:
        return self.status in ("wrong", "failed")


@dataclass
class Report(Run):
    rows: list[Row]
    # Whether the run ended before its last check.
    interrupted: bool = False


def tally(rows: Iterable[Row]) -> str:
    counts = Counter(row.status for row in rows)
    order: tuple[Status, ...] = "passed", "wrong", "failed", "not run"
    return ", ".join(f"{counts[status]} {status}" for status in order if counts[status])


def load(path: Path) -> Report:
    return read_run(Report, path, "navatala selftest")
