"""Which memory can be shared with other libraries, and DLPack's numbers for devices."""

from typing import Any

from ..errors import InvalidArgumentError
from ._arguments import dtype_name
from .capabilities import usable_devices
from .device import Device, Queue, resolve_device
from .tensor import SHARING_BACKENDS, Tensor

_DEVICE_TYPES = {
    "cpu": 1,
    "cuda": 2,
    "cuda_host": 3,
    "opencl": 4,
    "vulkan": 7,
    "metal": 8,
    "hip": 10,
    "hip_host": 11,
    "cuda_managed": 13,
}
_DTYPES = frozenset(
    ["bfloat16", "float16", "float32", "float64"]
    + [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
)


def dlpack_backend_device_type(backend: str) -> int:
    """DLPack's number for a backend, or for "cuda_host", "hip_host" or "cuda_managed"."""
    name = str(backend).lower()
    if name not in _DEVICE_TYPES:
        raise InvalidArgumentError(f"backend must be one of {list(_DEVICE_TYPES)}, got {backend!r}")
    return _DEVICE_TYPES[name]


def dlpack_device_to_backend(device_type: int) -> str:
    """The inverse of `dlpack_backend_device_type`."""
    for name, number in _DEVICE_TYPES.items():
        if number == device_type:
            return name
    raise InvalidArgumentError(f"there is no backend for DLPack device type {device_type!r}")


def _backend_of(party: Any) -> str:
    """The backend whose memory a name, a Device, a DLPack device or an array stands for."""
    if hasattr(party, "__dlpack_device__"):
        party = party.__dlpack_device__()
    if isinstance(party, tuple):
        party = party[0]
    if isinstance(party, int):
        known = party in _DEVICE_TYPES.values()
        party = dlpack_device_to_backend(party) if known else "unknown"
    name = party.backend if isinstance(party, Device) else str(party).lower()
    return "cpu" if name.endswith("_host") else name.removesuffix("_managed")


def can_zero_copy_dlpack(producer: Any, consumer: Any = None, *, dtype: Any = None) -> bool:
    """Whether memory of `producer` can be used by `consumer` on this host without a copy."""
    backend = _backend_of(producer)
    return (
        backend in SHARING_BACKENDS
        and (consumer is None or _backend_of(consumer) == backend)
        and (dtype is None or dtype_name(dtype) in _DTYPES)
        and bool(usable_devices(backend))
    )


class DLPackAdapter:
    """DLPack imports and exports for one device."""

    def __init__(self, device: Device | str | None = None) -> None:
        self.device = resolve_device(device)

    def from_dlpack(self, obj: object, *, queue: Queue | None = None) -> Tensor:
        """A view of `obj` if it is on this device, else a copy here."""
        return Tensor.from_dlpack(obj, device=self.device, queue=queue)

    def to_dlpack(
        self,
        tensor: Tensor,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
    ) -> Any:
        """The same as `Tensor.to_dlpack`."""
        return tensor.to_dlpack(stream, max_version)

    def supports_zero_copy_import(self, producer: Any, *, dtype: Any = None) -> bool:
        """Whether this device can use the memory of `producer` without a copy."""
        return can_zero_copy_dlpack(producer, self.device, dtype=dtype)

    def supports_zero_copy_export(self, consumer: Any = None, *, dtype: Any = None) -> bool:
        """Whether `consumer` can use this device's memory without a copy."""
        return can_zero_copy_dlpack(self.device, consumer, dtype=dtype)
