"""Checks and times one case, on devices that share its inputs and its peers."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..errors import UnsupportedBackendError
from ..runtime import Device
from .entry import CPU_BACKEND, Function, Prepared, Probe, Problem, Written
from .libraries import Library, Ours
from .machine import scale_of
from .memory import measure_temporary, nbytes, peak_bytes
from .peers import ESTIMATOR_PEERS, Peers
from .plan import Job
from .results import AVERAGES, INDICES_ONLY, DeviceRecord, Row, Verdict, cause_of, without_folders
from .timing import BESIDE_HOST, ON_DEVICE, ON_HOT_DEVICE, SOLVER_ON_DEVICE, Contender, Pace, race

_HOT_FLOPS = 1e11
# Seconds, beside which the imports of a first call count for little.
_LONG_FIT = 3.0
_OWN_PEER = "navatala"


@dataclass(frozen=True)
class Station:
    device: Device
    record: DeviceRecord


@dataclass(frozen=True)
class _Entrant:
    """A contender whose result was right: ours in one row, or a peer in several."""

    contender: Contender
    rows: Sequence[Row]
    peer: str | None = None
    iterations: int | None = None


def blank_row(job: Job, device_label: str) -> Row:
    averaged = any(target.metric in AVERAGES for target in job.case.targets)
    return Row(
        job.operation.name, job.name, job.size, job.case.dtype, device_label, averaged=averaged
    )


def _record_failure(error: Exception, rows: Sequence[Row], peer: str | None) -> None:
    for row in rows:
        if peer:
            row.peer_failures[peer] = cause_of(error)
        elif isinstance(error, UnsupportedBackendError):
            row.status, row.note = "unsupported", without_folders(str(error))
        else:
            row.status = "out of memory" if isinstance(error, MemoryError) else "failed"
            row.note = cause_of(error)


@contextmanager
def _recording_failure(rows: Sequence[Row], peer: str | None = None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _record_failure(error, rows, peer)


class _Heat:
    """The contenders on one problem. A library's copy of an input serves all of its contenders."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._inputs: dict[Library, dict[int, Any]] = {}
        self.entrants: list[_Entrant] = []

    def _bind(self, function: Function, library: Library, is_peer: bool) -> tuple[Contender, int]:
        """The contender, and the bytes of its arguments."""
        inputs, arguments = self._inputs.setdefault(library, {}), []
        for argument in self._problem.arguments:
            if isinstance(argument, Written) or id(argument) not in inputs:
                inputs[id(argument)] = library.put(argument)
            arguments.append(inputs[id(argument)])
        size = 0 if is_peer else nbytes(tuple(inputs.values()))
        if isinstance(function, Prepared):
            call = function.make(library.module, *arguments)
        else:
            call = partial(function, *[library.module] * is_peer, *arguments)
        changed = [
            (placed, argument)
            for placed, argument in zip(arguments, self._problem.arguments, strict=True)
            if isinstance(argument, Written) and argument.restored
        ]
        return Contender(call, library.wait, library.restorer(changed) if changed else None), size

    def _check(self, library: Library, result: object) -> tuple[float, int | None]:
        """The error, and a solver's iterations."""
        output = library.fetch(result, self._problem.sampled)
        return self._problem.error(output), output[1] if self._problem.is_solver else None

    def enter_ours(self, library: Ours, row: Row) -> int:
        """Gives the bytes of the arguments."""
        problem = self._problem
        contender, argument_bytes = self._bind(problem.ours, library, is_peer=False)
        library.wait()
        start = time.perf_counter()
        result = contender.call()
        library.wait()
        first_call_seconds = time.perf_counter() - start
        row.route, row.checked_against = problem.route(), problem.checked_against
        if problem.checked_against == CPU_BACKEND and library.device == "cpu":
            row.checked_against, row.note = None, INDICES_ONLY
        row.error, iterations = self._check(library, result)
        if row.error <= problem.tolerance:
            row.first_call_seconds = first_call_seconds
            self.entrants.append(_Entrant(contender, [row], iterations=iterations))
        else:
            row.status, row.note = "wrong", "the result differs from the reference"
            if math.isfinite(row.error):
                row.note += f" by {row.error:.1e}, where {problem.tolerance:.1e} is allowed"
        return argument_bytes

    def enter_peer(
        self,
        name: str,
        function: Function,
        library: Library,
        rows: list[Row],
        patience: float = math.inf,
    ) -> None:
        """If the checked call takes more than `patience`, it is the only one."""
        problem = self._problem
        with _recording_failure(rows, name):
            contender, _ = self._bind(function, library, is_peer=True)
            start = time.perf_counter()
            result = contender.call()
            if (seconds := time.perf_counter() - start) > patience:
                contender.samples.append(seconds)
            error, iterations = self._check(library, result)
            # Some peers sum less carefully, and a solver may stop on its estimate of the residual.
            allowed = 2 * problem.tolerance if problem.is_solver else math.sqrt(problem.tolerance)
            if not error <= allowed:
                raise ArithmeticError(f"its result is wrong, by {error:.1e}")
            self.entrants.append(_Entrant(contender, rows, name, iterations))


def _record_time(entrant: _Entrant, problem: Problem) -> None:
    seconds = entrant.contender.median
    each = seconds / ((entrant.iterations or 1) if problem.per_iteration else problem.launches)
    for row in entrant.rows:
        if entrant.peer:
            row.peer_seconds[entrant.peer] = each
            if entrant.iterations:
                row.peer_iterations[entrant.peer] = entrant.iterations
            continue
        row.seconds, row.spread, row.iterations = each, entrant.contender.spread, entrant.iterations
        if work := problem.flops or problem.bytes_moved:
            row.rate, row.unit = 1e-9 * work / seconds, "GFLOP/s" if problem.flops else "GB/s"


def _run(
    problem: Problem, stations: Sequence[Station], rows: list[Row], peers: Peers, pace: Pace
) -> None:
    heat, ours = _Heat(problem), [Ours(station.device) for station in stations]
    argument_bytes, idle_bytes = {}, {}
    for library, row in zip(ours, rows, strict=True):
        with _recording_failure([row]):
            idle_bytes[row.device] = library.device.memory_usage().in_use
            argument_bytes[row.device] = heat.enter_ours(library, row), library
    right = [row for row in rows if row.status == "ok"]
    is_elsewhere = peers.on_host and stations[0].device.is_gpu
    # A solver on the host compiles nothing, so its first call is as good as any.
    patience = pace.patience if problem.is_solver and peers.on_host else math.inf
    for name, function in problem.peers.items() if right else ():
        family = name.split()[0]
        if family == _OWN_PEER:
            for row in right:
                heat.enter_peer(name, function, argument_bytes[row.device][1], [row])
        elif family in ESTIMATOR_PEERS:
            is_gpu = stations[0].device.is_gpu
            if family in peers.libraries and (problem.races_host or not is_gpu):
                label = f"{name} on the host" if is_gpu else name
                # umap-learn compiles in its first call.
                most = math.inf if family == "umap-learn" else _LONG_FIT
                heat.enter_peer(label, function, peers.libraries[family], right, most)
        # At a GPU's sizes, a solver on the host would take minutes.
        elif family in peers.libraries and not (is_elsewhere and problem.is_solver):
            label = f"{name} on the host" if is_elsewhere else name
            heat.enter_peer(label, function, peers.libraries[family], right, patience)

    if pace == ON_DEVICE and problem.flops > _HOT_FLOPS:
        pace = ON_HOT_DEVICE
    elif pace == ON_DEVICE and problem.is_solver:
        pace = SOLVER_ON_DEVICE
    elif pace == ON_DEVICE and problem.races_host:
        pace = BESIDE_HOST
    failures = race([entrant.contender for entrant in heat.entrants], pace)
    for position, entrant in enumerate(heat.entrants):
        if position in failures:
            _record_failure(failures[position], entrant.rows, entrant.peer)
            continue
        _record_time(entrant, problem)
        if not entrant.peer:
            [row] = entrant.rows
            size, library = argument_bytes[row.device]
            with _recording_failure([row]):
                if problem.memory_unit:
                    peak = peak_bytes(entrant.contender, library, size, idle_bytes[row.device])
                    row.memory_ratio = peak / problem.memory_unit
                elif not problem.is_solver:
                    measure_temporary(entrant.contender, library, size, row)
    for station, row in zip(stations, rows, strict=True):
        if row.status == "ok":
            row.comparison = problem.comparison(row, station.device)


def _judge(job: Job, station: Station, row: Row, peers: Peers) -> None:
    device = station.device
    # The targets are set for a large GPU, and for more than one core.
    if station.record.threads == 1 or (device != "cpu" and scale_of(device) != "large"):
        return
    for target in job.case.targets:
        if device.backend not in target.on or target.card not in device.name:
            continue
        value = getattr(row, target.metric, None)
        if target.peer:
            theirs = row.peer_seconds.get(target.peer)
            value = theirs / row.seconds if theirs and row.seconds else None
        elif "speedup" in target.metric and device.is_gpu and peers.on_host:
            continue
        row.targets.append(Verdict(target.metric, target.bound, value, target.peer or None))


def measure(job: Job, stations: Sequence[Station], peers: Peers, pace: Pace) -> list[Row]:
    """A row for each station. Whatever goes wrong is recorded there, and not raised."""
    rows = [blank_row(job, station.record.label) for station in stations]
    with _recording_failure(rows):
        problem = job.build()
        if isinstance(problem, Problem):
            _run(problem, stations, rows, peers, pace)
        for station, row in zip(stations, rows, strict=True):
            if isinstance(problem, Probe):
                with _recording_failure([row]):
                    problem.run(station.device, row)
    for library in (*peers.libraries.values(), *(Ours(s.device) for s in stations)):
        with suppress(Exception):  # The caller asks next whether the devices still work.
            library.release()

    pairs = list(zip(stations, rows, strict=True))
    on_cuda = next((row.seconds for station, row in pairs if station.device == "cuda"), None)
    for station, row in pairs:
        if row.seconds:
            ceiling = station.record.copy_gigabytes_per_second
            if row.best_peer:
                row.speedup = row.peer_seconds[row.best_peer] / row.seconds
            if row.rate and ceiling and row.unit == "GB/s":
                row.share_of_copy = row.rate / ceiling
            if on_cuda and station.device != "cuda":
                row.share_of_cuda = on_cuda / row.seconds
        _judge(job, station, row, peers)
    return rows
