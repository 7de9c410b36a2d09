"""Runs the measuring processes, so that a crash costs one case and a thread count can be set."""

import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol

from ..runtime import Device
from . import launcher, machine, worker
from .measure import blank_row
from .plan import Job, Selection, jobs
from .results import DeviceRecord, Results, Row, decode, without_folders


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


def _messages(order: worker.Order) -> Generator[tuple[str, Any], None, None]:
    """What a worker sends, and last of all how it ended."""
    command = [sys.executable, "-m", worker.__name__, json.dumps(asdict(order))]
    with (
        tempfile.TemporaryFile() as printed,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=printed, env=launcher.environment(order.threads)
        ) as process,
    ):
        try:
            for line in process.stdout or ():
                if line.endswith(b"\n"):
                    yield from json.loads(line).items()
            status = process.wait()
        finally:
            process.kill()
        printed.seek(0)
        last_words = printed.read().decode(errors="replace").strip().splitlines()[-1:]
    ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    yield "end", without_folders(": ".join([f"the process ended with {ending}", *last_words]))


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
        with closing(_messages(replace(order, done=done))) as messages:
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
