"""Writes users' files, and reports the system's failures as this package's errors."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import InvalidDTypeError, NavatalaIOError, NotFoundError, PermissionDeniedError

# Lists of distinct numbers shrink to about a tenth. Far more is the mark of a compression bomb.
_MOST_EXPANSION = 100
_FREE_BYTES = 2**20
EXPANDS_TOO_FAR = (
    f"expands to over {_MOST_EXPANSION} times its size; if it is sound, unpack it first"
)


def expands_too_far(packed: int, unpacked: int) -> bool:
    return unpacked > _FREE_BYTES + _MOST_EXPANSION * packed


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """A stream that replaces `path` if the block ends well. A reader never sees a part of it."""
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:  # A pipe or a terminal cannot be replaced.
            yield stream
        return
    target = path.resolve()
    # The name is cut so that the draft's is legal whenever the target's is.
    draft = target.with_name(f".{target.name[:40]}.{os.getpid()}.{threading.get_ident()}")
    try:
        with draft.open("wb") as stream:
            yield stream
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never a part of it."""
    with open_atomically(path) as stream:
        stream.write(content)


@contextmanager
def os_errors_for(path: Path) -> Iterator[None]:
    """Raises an OSError as this package's class for it, naming `path` rather than a draft."""
    try:
        yield
    except OSError as error:
        details = error.errno, error.strerror or str(error), str(path)
        if isinstance(error, FileNotFoundError):
            raise NotFoundError(*details) from None
        if isinstance(error, PermissionError):
            raise PermissionDeniedError(*details) from None
        raise NavatalaIOError(*details) from None


def as_path(path: object) -> Path:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InvalidDTypeError(f"path must be a string or a Path, got {type(path).__name__}")
    return Path(os.fsdecode(path))
