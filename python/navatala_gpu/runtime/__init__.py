"""Devices, queues, events, graphs and arrays. The exceptions can be had from here too."""

from typing import TYPE_CHECKING

from ..errors import *  # noqa: F403
from ..errors import MissingExtensionError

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

try:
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
except MissingExtensionError as error:
    if not TYPE_CHECKING:
        from ._unloaded import stand_ins

        globals().update(stand_ins(error, __all__))
