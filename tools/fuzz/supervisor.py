"""Runs a reader's inputs in forked workers, under limits, and survives their deaths."""

import mmap
import os
import resource
import signal
import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NoReturn

import numpy as np

import navatala_gpu as ng
from stress.resident import status_bytes

from .mutations import BOMB_BYTES
from .reader import Reader

_MEMORY_CAP = BOMB_BYTES // 2
# For one input. The second catches a wait, which uses no processor time.
_PROCESSOR_SECONDS, _WALL_SECONDS = 10, 60
_UNCLEAR = ng.NavatalaInternalError, ng.GpuRuntimeError, MemoryError
_NEXT, _READ, _REFUSED = range(3)


@dataclass(frozen=True)
class Outcome:
    read: int
    refused: int
    # By cause, the number of the first input that had it.
    findings: dict[str, int]


def _cause(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "navatala_gpu" in frame.filename] or frames
    words = ascii(str(error))[:100]
    return f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}\t{words}"


class Supervisor:
    def __init__(self, reader: Reader, seed: int) -> None:
        self._reader, self._seed = reader, seed
        self._counts = np.frombuffer(mmap.mmap(-1, 24), np.int64)
        self._log = reader.folder / "findings"

    def _note(self, cause: str) -> None:
        with self._log.open("a") as log:
            print(self._counts[_NEXT], cause, sep="\t", file=log)

    def _attempt(self) -> None:
        signal.setitimer(signal.ITIMER_PROF, _PROCESSOR_SECONDS)
        signal.alarm(_WALL_SECONDS)
        try:
            self._reader.attempt(Random(f"{self._seed} {self._counts[_NEXT]}"))
            self._counts[_READ] += 1
        except Exception as error:
            if isinstance(error, ng.NavatalaError) and not isinstance(error, _UNCLEAR):
                self._counts[_REFUSED] += 1
            else:
                self._note(_cause(error))

    def _work(self, stop: int, deadline: float) -> NoReturn:
        try:
            self._reader.start()
            cap = status_bytes("VmSize") + _MEMORY_CAP
            resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            while self._counts[_NEXT] < stop and time.monotonic() < deadline:
                self._attempt()
                self._counts[_NEXT] += 1
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def run(self, first: int, stop: int, seconds: float) -> Outcome:
        self._log.write_text("")
        self._counts[:], deadline = (first, 0, 0), time.monotonic() + seconds
        while self._counts[_NEXT] < stop and time.monotonic() < deadline:
            if (worker := os.fork()) == 0:
                self._work(self._counts[_NEXT] + 1 if self._reader.is_read_once else stop, deadline)
            if status := os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]):
                is_hang = -status in (signal.SIGPROF, signal.SIGALRM)
                self._note(f"{'a hang' if is_hang else 'a crash'} #{self._counts[_NEXT]}\t{status}")
                self._counts[_NEXT] += 1
        firsts: dict[str, tuple[str, int]] = {}
        for line in self._log.read_text().splitlines():
            number, kind, words = line.split("\t")
            firsts.setdefault(kind, (f"{kind}: {words}", int(number)))
        return Outcome(int(self._counts[_READ]), int(self._counts[_REFUSED]), dict(firsts.values()))
