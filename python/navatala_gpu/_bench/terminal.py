"""Shows a run as it goes: a progress bar and a table, or a plain line for each row."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from . import wording
from .results import DeviceRecord, Results, Row, means

# The columns that a narrow terminal gives up, in turn.
_DISPENSABLE = ("temporary", "first call", "ran", "spread", "peak memory", "of CUDA", "rate")
_SELF_EVIDENT = ("time", "rate")


def printable(text: str) -> str:
    """A name from a driver or a file must not steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _plain_line(row: Row) -> str:
    cells = {head: cell(row) for head, cell in wording.COLUMNS.items()}
    name = f"{cells.pop('case')} on {cells.pop('device')}"
    if row.status != "ok":
        del cells["time"]  # The remarks give the status.
    shown = [c if head in _SELF_EVIDENT else f"{head} {c}" for head, c in cells.items() if c]
    return f"{name}: " + ", ".join([*shown, *wording.remarks(row)])


def _brief_verdict(row: Row) -> str:
    outcomes = {verdict.met for verdict in wording.own_targets(row)}
    return "MISSED" if False in outcomes else "met" if outcomes == {True} else ""


def _table(rows: Sequence[Row], width: int) -> Table:
    columns = {head: [printable(cell(r)) for r in rows] for head, cell in wording.COLUMNS.items()}
    columns = {head: cells for head, cells in columns.items() if any(cells)}

    def is_too_wide() -> bool:
        return sum(max(map(cell_len, [h, *cells])) + 1 for h, cells in columns.items()) > width

    if len(set(columns["device"])) == 1:
        del columns["device"]
    if is_too_wide() and "target" in columns:
        columns["target"] = [_brief_verdict(row) for row in rows]
    for head in _DISPENSABLE:
        if is_too_wide():
            columns.pop(head, None)
    table = Table(box=None, padding=(0, 1, 0, 0), pad_edge=False)
    for head in columns:
        is_words = head in ("case", "device", "best peer", "ran", "target")
        wraps = head in ("case", "best peer")
        table.add_column(
            head, justify="left" if is_words else "right", no_wrap=not wraps, overflow="fold"
        )
    for row, cells in zip(rows, zip(*columns.values(), strict=True), strict=True):
        texts = [Text(cell, "yellow" if "MISSED" in cell else "") for cell in cells]
        table.add_row(*texts, style="red" if row.is_failure else None)
    return table


class Display:
    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._progress = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            # Drawing takes a core from the case that is being timed.
            refresh_per_second=1,
        )
        self._task = self._progress.add_task("")
        self._start = time.monotonic()

    def say(self, text: str) -> None:
        if self._console.is_terminal:
            self._console.print(printable(text))
        else:
            encoding = self._console.encoding
            print(printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)

    @contextmanager
    def running(self, cases: int) -> Iterator[None]:
        self._progress.update(self._task, total=cases)
        if self._console.is_terminal:
            with self._progress:
                yield
        else:
            yield

    def device_ready(self, record: DeviceRecord) -> None:
        self.say(wording.device_line(record))

    def case_started(self, name: str) -> None:
        self._progress.update(self._task, description=printable(name))

    def case_finished(self, rows: Sequence[Row]) -> None:
        self._progress.advance(self._task)
        task, elapsed = self._progress.tasks[0], time.monotonic() - self._start
        for row in () if self._console.is_terminal else rows:
            self.say(f"[{task.completed:.0f}/{task.total:.0f} {elapsed:.0f}s] {_plain_line(row)}")

    def replay(self, results: Results) -> None:
        for record in results.devices:
            self.device_ready(record)
        for row in () if self._console.is_terminal else results.rows:
            self.say(_plain_line(row))

    def conclude(self, results: Results) -> None:
        if self._console.is_terminal and results.rows:
            self._console.print(_table(results.rows, self._console.width))
            for row in results.rows:
                for remark in wording.remarks(row):
                    self.say(f"{row.case} on {row.device}: {remark}")
        for mean in means(results.rows):
            self.say(wording.mean_line(mean))
        self.say(wording.summary(results))
