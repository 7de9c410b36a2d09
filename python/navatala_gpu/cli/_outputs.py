"""What commands share in their reports: where a job ran, and early checks of the files to write."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from .._ranks import Ranks
from ..errors import InvalidArgumentError, NavatalaIOError
from ..runtime import Device


def where(device: Device, ranks: Ranks) -> str:
    return f"{device} ({device.name})" + f", on {ranks.size} ranks" * (ranks.size > 1)


def _refuse_unwritable(path: Path) -> None:
    try:
        if path.is_dir():
            raise NavatalaIOError(0, "it is a folder")
        if path.exists() and not os.access(path, os.W_OK):
            raise NavatalaIOError(0, "it is read-only")
        if path.is_file() or not path.exists():
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise NavatalaIOError(f"cannot write {path}: {error.strerror}") from None


def check_outputs(outputs: Iterable[Path | None], inputs: Sequence[Path]) -> None:
    taken = []
    for path in filter(None, outputs):
        if str(path) == "-":
            raise InvalidArgumentError("results cannot go to '-'; name a file")
        _refuse_unwritable(path)
        if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
            raise InvalidArgumentError(f"{path} is an input, and would be overwritten")
        if path.resolve() in taken:
            raise InvalidArgumentError(f"{path} is named twice")
        taken.append(path.resolve())
