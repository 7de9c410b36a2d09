"""Devices, and the queues and events that order their work."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import NamedTuple

from .._native import core
from ..errors import InvalidArgumentError, InvalidDTypeError, RuntimeFailureError
from ._arguments import backend_name, integer
from ._resource import Resource
from .graph import Graph, capture


class MemoryUsage(NamedTuple):
    """Bytes that this library holds on a device."""

    in_use: int
    cached: int


class Device(Resource[core.Device]):
    """One device. All Device objects for it share one context, and compare equal.

    "auto" is GPU_RUNTIME_BACKEND if that is set, else the best GPU, else the CPU.
    """

    __slots__ = ("_found",)

    def __init__(self, backend: str = "auto", ordinal: int = 0) -> None:
        self._found = core.find_device(backend_name(backend), integer(ordinal, "ordinal", 32))
        self._handle = self._found

    @classmethod
    def _of(cls, found: core.Device) -> Device:
        device = cls._wrap(found)
        device._found = found
        return device

    @property
    def backend(self) -> str:
        """ "cpu", "cuda", "hip", "metal", "opencl" or "vulkan"."""
        return self._found.backend

    @property
    def ordinal(self) -> int:
        """Its number among the backend's devices, from 0."""
        return self._found.ordinal

    @property
    def name(self) -> str:
        """What its driver calls it."""
        return self._found.name

    @property
    def is_gpu(self) -> bool:
        """False for the CPU, and for software devices such as PoCL and lavapipe."""
        return self._found.is_gpu

    def create_queue(self, *, priority: int = -1) -> Queue:
        """A new `Queue` on this device."""
        return Queue(self, priority)

    def create_event(self) -> Event:
        """A new `Event` on this device."""
        return Event(self)

    def sync(self) -> None:
        """Wait for all work on this device."""
        self._open().sync()

    def memory_usage(self) -> MemoryUsage:
        """The bytes that this library holds here: `in_use`, and `cached` for reuse."""
        return MemoryUsage(*self._open().memory_usage())

    def empty_cache(self) -> None:
        """Return the memory that is kept for reuse to the driver."""
        self._open().trim()

    def __eq__(self, other: object) -> bool:
        """A device also equals its backend's name."""
        if isinstance(other, Device):
            return (self.backend, self.ordinal) == (other.backend, other.ordinal)
        return self.backend == other if isinstance(other, str) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.backend)

    def __reduce__(self) -> tuple[object, ...]:
        return Device, (self.backend, self.ordinal)

    def __str__(self) -> str:
        return self.backend if self.ordinal == 0 else self._found.label

    def __repr__(self) -> str:
        return f"<Device {self._found.label}: {self.name}>"


class Queue(Resource[core.Queue]):
    """Runs work in order. A priority of 0 or more is high, -1 is normal, and less is low."""

    __slots__ = ("_device", "_priority")
    _closed_error = RuntimeFailureError

    def __init__(self, device: Device | str | None = None, priority: int = -1) -> None:
        self._device = resolve_device(device)
        self._priority = integer(priority, "priority", 32)
        self._handle = self._device._open().create_queue(self._priority)

    @property
    def device(self) -> Device:
        """Where its work runs."""
        return self._device

    @property
    def priority(self) -> int:
        """As it was given. Only CUDA and HIP act on it."""
        return self._priority

    def sync(self) -> None:
        """Wait for the queue's work."""
        self._open().sync()

    def is_ready(self) -> bool:
        """Whether all of its work is done. It does not wait."""
        return self._open().is_ready()

    def capture(self) -> AbstractContextManager[Graph]:
        """Within the block, this thread's work on the queue's device is recorded and not run.

        A call may name this queue or none. A readback or a wait raises RuntimeFailureError.
        """
        return capture(self)

    def close(self) -> None:
        """Wait for the queue's work, and let go of it."""
        handle, self._handle = self._handle, None
        if handle is not None:
            handle.sync()


class Event(Resource[core.Event]):
    """A point in a queue; with no queue, in the default one. Until recorded it is complete."""

    __slots__ = ("_device",)

    def __init__(self, device: Device | str | None = None) -> None:
        self._device = resolve_device(device)
        self._handle = self._device._open().create_event()

    @property
    def device(self) -> Device:
        """The device whose queues it can order."""
        return self._device

    def record(self, queue: Queue | None = None) -> None:
        """Put the event after the queue's work so far."""
        self._open().record(queue)

    def wait(self, queue: Queue | None = None) -> None:
        """Make the queue's later work wait for this event."""
        self._open().wait(queue)

    def sync(self) -> None:
        """Wait for the work before the event."""
        self._open().sync()

    synchronize = sync

    def is_complete(self) -> bool:
        """Whether the work before the event is done. It does not wait."""
        return self._open().is_complete()

    def elapsed_ms(self, end: Event) -> float:
        """The time from this event to `end`. Waits for both."""
        if not isinstance(end, Event):
            raise InvalidDTypeError(f"end must be an Event, got {type(end).__name__}")
        return end._open().milliseconds_since(self._open())


def _named_device(name: str) -> Device:
    backend, colon, ordinal = name.partition(":")
    if colon and not ordinal.isdecimal():
        raise InvalidArgumentError(f"device must look like 'cuda' or 'cuda:1', got {name!r}")
    return Device(backend, int(ordinal or 0))


def resolve_device(device: Device | str | None, queue: Queue | None = None) -> Device:
    """The device that a call names, or else its queue's, or else the best one."""
    if not isinstance(queue, Queue | None):
        raise InvalidDTypeError(f"queue must be a Queue, got {type(queue).__name__}")
    if not isinstance(device, Device | str | None):
        raise InvalidDTypeError(f"device must be a Device or a name, got {type(device).__name__}")
    if queue and not isinstance(device, Device) and device in (None, "auto", queue.device.backend):
        return Device._of(queue.device._found)
    chosen = device if isinstance(device, Device) else _named_device(device or "auto")
    if queue is not None and queue.device != chosen:
        raise InvalidArgumentError(f"the queue is on {queue.device}, but device is {chosen}")
    return chosen


def devices() -> list[Device]:
    """Every device that was found: GPUs, then the CPU, then software devices."""
    found = [Device._of(device) for backend in core.BACKENDS for device in core.probe(backend)[0]]
    return sorted(found, key=lambda device: (not device.is_gpu, device.backend != "cpu"))
