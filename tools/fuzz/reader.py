"""What the fuzzer asks of each reader."""

from abc import ABC, abstractmethod
from pathlib import Path
from random import Random


class Reader(ABC):
    """Its constructor makes the samples, in a process that is then forked."""

    # Whether each input needs a process of its own.
    is_read_once = False

    def __init__(self, folder: Path, backend: str) -> None:
        self.folder, self.backend = folder, backend

    def start(self) -> None:  # noqa: B027 (most need nothing)
        """Runs in each worker before its memory is capped."""

    @abstractmethod
    def attempt(self, random: Random) -> None:
        """Reads one spoilt sample, and asserts that what comes of it is sound."""
