"""Devices, queues, events, graphs and arrays."""

from .capabilities import get_capabilities, supports
from .device import Device, Event, Queue, devices
from .dlpack import (
    DLPackAdapter,
    can_zero_copy_dlpack,
    dlpack_backend_device_type,
    dlpack_device_to_backend,
)
from .graph import Graph
from .tensor import Buffer, Tensor, asarray

__all__ = [
    "Buffer",
    "DLPackAdapter",
    "Device",
    "Event",
    "Graph",
    "Queue",
    "Tensor",
    "asarray",
    "can_zero_copy_dlpack",
    "devices",
    "dlpack_backend_device_type",
    "dlpack_device_to_backend",
    "get_capabilities",
    "supports",
]
