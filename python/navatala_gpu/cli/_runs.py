"""What the commands that run many cases share: lists of devices, and being stopped."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InvalidArgumentError
from ..runtime import Device
from ..runtime.device import resolve_device


def items_of(text: str | None) -> list[str]:
    return [] if text is None else list(dict.fromkeys(item.strip() for item in text.split(",")))


def named_devices(text: str) -> list[Device]:
    if "" in items_of(text):
        raise InvalidArgumentError(f"--backend takes names such as cpu,cuda, got {text!r}")
    return list(dict.fromkeys(map(resolve_device, items_of(text))))


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """So that a job which runs out of time keeps its results too."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
