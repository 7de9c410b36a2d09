"""Runs the measuring processes, so that a crash costs one case and a thread count can be set."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Protocol

from ..runtime import Device
from . import channel, machine, worker
from .codec import decode
from .measure import blank_row
from .plan import Job, Selection, jobs
from .results import DeviceRecord, Results, Row


class Observer(Protocol):
    def device_ready(self, record: DeviceRecord) -> None: ...
    def case_started(self, name: str) -> None: ...
    def case_finished(self, rows: Sequence[Row]) -> None: ...


@dataclass(frozen=True)
class Shift:
    """Devices that run the same jobs in one process."""

    devices: Sequence[Device]
    threads: int | None
    selection: Selection
    jobs: Sequence[Job]


def shifts(selection: Selection, devices: Sequence[Device], threads: Sequence[int]) -> list[Shift]:
    groups: dict[object, list[Device]] = {}
    for device in devices:
        kind = machine.scale_of(device), device.is_gpu, machine.peer_ordinal(device)
        groups.setdefault(kind, []).append(device)
    planned = []
    for group in groups.values():
        counts: Sequence[int | None] = threads if threads and group[0] == "cpu" else [None]
        if chosen := jobs(selection, machine.scale_of(group[0])):
            planned += [Shift(group, count, selection, chosen) for count in counts]
    return planned


def _run_shift(shift: Shift, results: Results, observer: Observer) -> None:
    order = worker.Order(shift.selection, list(map(str, shift.devices)), shift.threads)
    labels = [machine.label_of(device, shift.threads) for device in shift.devices]
    done = 0

    def add_devices(records: Sequence[DeviceRecord]) -> None:
        for record in records:
            if all(record.label != known.label for known in results.devices):
                results.devices.append(record)
                observer.device_ready(record)

    def add_rows(rows: Sequence[Row]) -> None:
        nonlocal done
        done += 1
        results.rows += rows
        observer.case_finished(rows)

    while done < len(shift.jobs):
        last_kind = None
        observer.case_started(f"copy on {' and '.join(labels)}")
        rest = asdict(replace(order, done=done))
        with closing(channel.messages(worker.__name__, rest, shift.threads)) as messages:
            for kind, content in messages:
                if kind == "devices":
                    add_devices([decode(DeviceRecord, item) for item in content])
                elif kind != "end":
                    add_rows([decode(Row, item) for item in content])
                elif last_kind != "last_rows":
                    add_devices(
                        [machine.describe(device, shift.threads) for device in shift.devices]
                    )
                    # A process that could not even start would fail again for each job.
                    for job in shift.jobs[done : done + 1 if last_kind else None]:
                        blanks = (blank_row(job, label) for label in labels)
                        add_rows([replace(row, status="failed", note=content) for row in blanks])
                last_kind = kind
                if done < len(shift.jobs):
                    observer.case_started(shift.jobs[done].name)


def run(planned: Sequence[Shift], results: Results, observer: Observer) -> None:
    """Adds to `results` as it goes, so that an interruption keeps what was measured."""
    for shift in planned:
        _run_shift(shift, results, observer)
