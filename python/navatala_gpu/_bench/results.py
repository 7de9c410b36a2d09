"""What a run finds, and its JSON file."""

import json
import re
import statistics
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from ..errors import InvalidArgumentError, NavatalaIOError
from .codec import decode, encode

FORMAT_VERSION = 1
INDICES_ONLY = "only its indices were checked; define reference() to check its values"
Status = Literal["ok", "wrong", "failed", "out of memory", "unsupported"]
Metric = Literal[
    "speedup",
    "mean_speedup",
    "share_of_copy",
    "median_share_of_copy",
    "share_of_cuda",
    "memory_ratio",
    "seconds",
    "rate",
    "bytes_per_cell",
]
# These are judged over all the cases of an operation: of this figure of theirs, by this average.
AVERAGES: dict[Metric, tuple[str, Callable[[list[float]], float]]] = {
    "mean_speedup": ("speedup", statistics.geometric_mean),
    "median_share_of_copy": ("share_of_copy", statistics.median),
}
_FOLDERS = re.compile(r"(?<![\w.)])/(?:[^\s/:'\"]+/)+")
_Record = TypeVar("_Record")
_Item = TypeVar("_Item")


@dataclass
class Verdict:
    """A target, and the figure that it is judged on if that was measured."""

    metric: Metric
    bound: float
    value: float | None = None
    peer: str | None = None

    @property
    def met(self) -> bool | None:
        if self.value is None:
            return None
        is_ceiling = self.metric in ("memory_ratio", "seconds", "bytes_per_cell")
        return self.value <= self.bound if is_ceiling else self.value >= self.bound


@dataclass
class Row:
    """One case on one device. Only a row that is "ok" has been timed."""

    operation: str
    case: str
    size: int
    dtype: str
    device: str
    status: Status = "ok"
    note: str | None = None
    route: str | None = None
    error: float | None = None
    checked_against: str | None = None
    seconds: float | None = None
    spread: float | None = None
    first_call_seconds: float | None = None
    rate: float | None = None
    unit: str | None = None
    share_of_copy: float | None = None
    share_of_cuda: float | None = None
    temporary_bytes: int | None = None
    memory_ratio: float | None = None
    bytes_per_cell: float | None = None
    iterations: int | None = None
    comparison: str | None = None
    peer_iterations: dict[str, int] = field(default_factory=dict)
    peer_seconds: dict[str, float] = field(default_factory=dict)
    peer_failures: dict[str, str] = field(default_factory=dict)
    speedup: float | None = None
    # Whether it counts in its operation's average.
    averaged: bool = False
    targets: list[Verdict] = field(default_factory=list)

    @property
    def best_peer(self) -> str | None:
        return min(self.peer_seconds, key=self.peer_seconds.__getitem__, default=None)

    @property
    def is_failure(self) -> bool:
        return self.status not in ("ok", "unsupported")


@dataclass
class DeviceRecord:
    """A device as it was run. Each thread count of the CPU has its own."""

    label: str
    backend: str
    name: str
    driver: str
    compiler: str
    threads: int | None = None
    copy_gigabytes_per_second: float | None = None
    peers: dict[str, str] = field(default_factory=dict)


@dataclass
class Run:
    """What ran, where and when."""

    version: str
    commit: str
    compiler: str
    system: str
    date: str
    devices: list[DeviceRecord]


@dataclass
class Results(Run):
    rows: list[Row]
    interrupted: bool = False


@dataclass(frozen=True)
class Mean:
    """One of the AVERAGES, of one operation on one device."""

    operation: str
    device: str
    cases: int
    metric: Metric
    value: float
    verdict: Verdict | None


def grouped(rows: Iterable[_Item], key: Callable[[_Item], _Record]) -> dict[_Record, list[_Item]]:
    groups: dict[_Record, list[_Item]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def means(rows: Iterable[Row]) -> list[Mean]:
    """A target is judged only if every case of its average has a figure."""
    found = []
    averaged = [row for row in rows if row.averaged]
    metrics = {r.operation: t.metric for r in averaged for t in r.targets if t.metric in AVERAGES}
    for (operation, device), group in grouped(averaged, lambda r: (r.operation, r.device)).items():
        metric = metrics.get(operation, "mean_speedup")
        name, average = AVERAGES[metric]
        figures = [figure for row in group if (figure := getattr(row, name))]
        if len(figures) > 1:
            value = average(figures)
            judged = value if len(figures) == len(group) else None
            bounds = [t.bound for t in group[0].targets if t.metric == metric]
            verdict = Verdict(metric, bounds[0], judged) if bounds else None
            found.append(Mean(operation, device, len(figures), metric, value, verdict))
    return found


def without_folders(text: str) -> str:
    """Results are shared, so they name files but not where this host keeps them."""
    return _FOLDERS.sub("", text)


def cause_of(error: BaseException) -> str:
    return without_folders(" ".join(f"{type(error).__name__}: {error}".split()))[:400]


def to_json(results: Run) -> str:
    """A line for each row, so that a new measurement makes a readable diff."""

    def member(name: str, value: Any) -> str:
        if not isinstance(value, list):
            return f'"{name}":{json.dumps(value)}'
        lines = ",\n".join(json.dumps(item, separators=(",", ":")) for item in value)
        return f'"{name}":[\n{lines}\n]'

    members = {"format_version": FORMAT_VERSION, **encode(results)}
    return "{\n" + ",\n".join(member(*item) for item in members.items()) + "\n}\n"


def read_run(kind: type[_Record], path: Path, command: str) -> _Record:
    """`kind` is a Run with rows, and `command` is what writes one."""
    try:
        content = json.loads(path.read_bytes())
        version = content.get("format_version") if isinstance(content, dict) else None
        if version != FORMAT_VERSION:
            raise ValueError(f"its format_version is {version!r}, not {FORMAT_VERSION}")
        results: Any = decode(kind, content)
        if unknown := {row.device for row in results.rows} - {d.label for d in results.devices}:
            raise ValueError(f"it does not describe the device {min(unknown)!r}")
    except OSError as error:
        raise NavatalaIOError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidArgumentError(f"{path} is not from '{command}': {error}") from None
    return typing.cast(_Record, results)


def load(path: Path) -> Results:
    return read_run(Results, path, "navatala bench --json")
