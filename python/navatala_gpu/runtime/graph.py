"""Work that is recorded once and launched many times."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .._native import core
from ..errors import RuntimeFailureError
from ._resource import Resource

if TYPE_CHECKING:
    from .device import Device, Queue


class _ThreadCapture(threading.local):
    graph: Graph | None = None


_capturing = _ThreadCapture()


class Graph(Resource[core.Graph]):
    """What ``with queue.capture() as graph`` recorded. It keeps the arrays that it uses alive."""

    __slots__ = ("_foreign", "_queue", "_unfinished")
    _queue: Queue
    # An array of each other library that the work uses, by which to find that library's stream.
    _foreign: dict[type, object]
    _unfinished: str | None

    def __init__(self) -> None:
        raise TypeError("a Graph comes from 'with queue.capture() as graph'")

    @property
    def device(self) -> Device:
        """The device that it was captured on."""
        return self._queue.device

    def launch(self, queue: Queue | None = None, *, sync: bool = False) -> None:
        """Queue the work again: by default on the queue that was captured."""
        if self._unfinished:
            raise RuntimeFailureError(f"the graph cannot be launched: {self._unfinished}")
        if queue is None:
            outer = _capturing.graph
            queue = outer._queue if outer and outer.device == self.device else self._queue
        self._open().launch([*self._foreign.values()], queue, sync)

    def close(self) -> None:
        """Let go of it now, and of the arrays that it kept alive."""
        super().close()
        self._foreign = {}


@contextmanager
def capture(queue: Queue) -> Iterator[Graph]:
    native = queue._open()
    graph = Graph._wrap(None)
    graph._queue, graph._foreign, graph._unfinished = queue, {}, "it is still being captured"
    core.begin_capture(native)
    try:
        _capturing.graph = graph
        yield graph
        graph._handle, graph._unfinished = core.end_capture(native), None
    finally:
        _capturing.graph = None
        if graph._unfinished:
            graph._unfinished = "its capture ended in an error"
            core.abandon_capture(native)


def note_captured(array: object) -> None:
    if _capturing.graph is not None:
        _capturing.graph._foreign.setdefault(type(array), array)
