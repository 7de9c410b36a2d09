"""Arrays and raw memory on a device."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._native import core
from ..errors import (
    InvalidArgumentError,
    InvalidDTypeError,
    InvalidShapeError,
    RuntimeFailureError,
    UnsupportedBackendError,
)
from ._arguments import dtype_name, integer, shape_tuple
from ._resource import Resource
from .device import Device, Queue, resolve_device

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

Memory = Literal["device", "pinned", "managed"]
SHARING_BACKENDS = ("cpu", "cuda", "hip")
_DLPACK_CPU = (1, 0)


class Shape(tuple[int, ...]):
    """A tuple that also equals the list of the same extents."""

    __slots__ = ()
    __hash__ = tuple.__hash__

    def __eq__(self, other: object) -> bool:
        return super().__eq__(tuple(other) if isinstance(other, list) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other


class _CannotExportError(UnsupportedBackendError, BufferError):
    """DLPack's consumers expect a BufferError."""


class _Allocation(Resource[core.Array]):
    __slots__ = ()

    @property
    def device(self) -> Device:
        """Where its memory is."""
        return Device._of(self._open().device)

    @property
    def nbytes(self) -> int:
        """The size of its elements together, in bytes."""
        return self._open().nbytes

    def _view_of(self, handle: object, shape: Any, dtype: Any, device: Any, readonly: bool) -> None:
        if handle is None:
            handle = Tensor.empty(shape, dtype, device)
        if not isinstance(handle, _Allocation):
            raise InvalidDTypeError(
                f"handle must be a Buffer or a Tensor, got {type(handle).__name__}; "
                "asarray() takes other arrays"
            )
        if device is not None and resolve_device(device) != handle.device:
            raise InvalidArgumentError(f"the handle is on {handle.device}, but device is {device}")
        self._handle = handle._open().reinterpret(shape_tuple(shape), dtype_name(dtype), readonly)


class Buffer(_Allocation):
    """Bytes on a device. ``Tensor(buffer, shape=..., dtype=...)`` views them as an array."""

    __slots__ = ()

    def __init__(
        self,
        handle: Buffer | Tensor | None = None,
        *,
        nbytes: int = 0,
        device: Device | str | None = None,
    ) -> None:
        if integer(nbytes, "nbytes") == 0 and isinstance(handle, _Allocation):
            nbytes = handle.nbytes
        self._view_of(handle, nbytes, "uint8", device, False)

    @classmethod
    def empty(
        cls,
        nbytes: int,
        *,
        device: Device | str | None = None,
        queue: Queue | None = None,
        memory: Memory = "device",
    ) -> Buffer:
        """Uninitialised bytes. The other arguments are those of `Tensor.empty`."""
        return cls(Tensor.empty(integer(nbytes, "nbytes"), "uint8", device, queue, memory=memory))

    def __repr__(self) -> str:
        return "<Buffer, closed>" if self.closed else f"<Buffer {self.nbytes} B on {self.device}>"


class Tensor(_Allocation):
    """An array on a device. Make one with asarray(), Tensor.empty() or Tensor.from_numpy()."""

    __slots__ = ()

    def __init__(
        self,
        handle: Buffer | Tensor | None = None,
        *,
        shape: Sequence[int] | int = (),
        dtype: DTypeLike = "float32",
        device: Device | str | None = None,
        readonly: bool = False,
    ) -> None:
        """View the memory of `handle` as a row-major array. With no handle, allocate one."""
        self._view_of(handle, shape, dtype, device, bool(readonly))

    @classmethod
    def empty(
        cls,
        shape: Sequence[int] | int,
        dtype: DTypeLike = "float32",
        device: Device | str | None = None,
        queue: Queue | None = None,
        *,
        memory: Memory = "device",
    ) -> Tensor:
        """An uninitialised array. The host can also reach pinned and managed GPU memory."""
        target = resolve_device(device, queue)._open()
        return cls._wrap(
            core.empty(target, shape_tuple(shape), dtype_name(dtype), str(memory), queue)
        )

    @classmethod
    def empty_like(cls, other: object, *, queue: Queue | None = None) -> Tensor:
        """An uninitialised, row-major array with the shape, dtype and device of `other`."""
        model = asarray(other)
        return cls.empty(model.shape, model.dtype, model.device, queue)

    @classmethod
    def from_numpy(
        cls, array: Any, *, device: Device | str | None = None, queue: Queue | None = None
    ) -> Tensor:
        """A copy on `device`, by default the best one."""
        source = core.import_array(_shareable(array), "array", None)
        return cls._wrap(source.copy_to(resolve_device(device, queue)._open(), queue))

    @classmethod
    def from_dlpack(
        cls, obj: object, *, device: Device | str | None = None, queue: Queue | None = None
    ) -> Tensor:
        """A view of `obj`, or a copy if `device` is another than its own."""
        view = cls._wrap(core.import_array(obj, "obj", queue))
        return view if device is None else view.to(device, queue=queue)

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
        return Shape(self._open().shape)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def dtype(self) -> str:
        """The name of its elements' type, such as "float32"."""
        return self._open().dtype

    @property
    def readonly(self) -> bool:
        """Whether it is refused as an output."""
        return self._open().readonly

    @property
    def T(self) -> Tensor:  # noqa: N802
        """A view with the axes reversed."""
        return self._wrap(self._open().transposed())

    @property
    def mT(self) -> Tensor:  # noqa: N802
        """A view with the last two axes swapped: each matrix of a batch, transposed."""
        return self._wrap(self._open().matrices_transposed())

    def to(self, device: Device | str, *, queue: Queue | None = None) -> Tensor:
        """This tensor if it is on `device`, else a copy there."""
        if isinstance(device, str) and device == self.device.backend:
            return self
        target = resolve_device(device)
        if target == self.device:
            return self
        return self._wrap(self._open().copy_to(target._open(), queue))

    def to_numpy(self, queue: Queue | None = None) -> NDArray[Any]:
        """A copy on the host. It waits for the work that writes this tensor."""
        if self.dtype == "bfloat16":
            raise InvalidDTypeError("NumPy has no bfloat16")
        host = np.empty(self.shape, self.dtype)
        self._open().copy_into(core.import_array(host, "the copy", None), queue)
        return host

    def close(self) -> None:
        """Let go of it now. It refuses while a DLPack export of it is alive."""
        if self._handle is not None and self._handle.is_exported:
            raise RuntimeFailureError("cannot close a tensor while a DLPack export of it is alive")
        super().close()

    def to_dlpack(
        self, stream: int | None = None, max_version: tuple[int, int] | None = None
    ) -> Any:
        """A DLPack capsule of its memory, ready for use on the consumer's `stream`."""
        return self.__dlpack__(stream, max_version)

    def __dlpack__(
        self,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        *,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        handle = self._open()
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and (copy is False or tuple(dl_device or ()) != _DLPACK_CPU):
            raise _CannotExportError(f"a tensor on {self.device} cannot be shared to {dl_device}")
        if moves or copy:
            handle = handle.copy_to(Device("cpu")._open() if moves else handle.device, None)
        if handle.device.backend not in SHARING_BACKENDS:
            raise _CannotExportError(f"{self.device} memory cannot be shared; use to('cpu')")
        versioned = max_version is not None and max_version[0] >= 1
        if handle.readonly and not versioned:
            raise _CannotExportError(
                "a legacy capsule cannot be read-only; give max_version=(1, 0)"
            )
        stream = None if stream is None else integer(stream, "stream")
        if stream is not None and stream < -1:
            raise InvalidArgumentError(f"stream must be a CUDA or HIP stream, or -1, got {stream}")
        return core.export_array(handle, stream, versioned, moves or bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        return core.dlpack_device(self._open())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self.device.backend == "cpu" and self.dtype != "bfloat16":
            return np.array(np.from_dlpack(self), dtype, copy=copy)
        if copy is False:
            raise InvalidArgumentError(f"a tensor on {self.device} reaches NumPy only by a copy")
        return np.asarray(self.to_numpy(), dtype)

    def item(self) -> Any:
        """The one element of this tensor, as a Python number."""
        if self.size != 1:
            raise InvalidShapeError(f"only one element can become a number, got shape {self.shape}")
        return self.to_numpy().item()

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.shape or "int" not in self.dtype:
            raise InvalidDTypeError(f"only an integer of shape () can be an index, got {self!r}")
        return int(self)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def _compare(self, other: object, relation: Callable[[Any, Any], bool]) -> Any:
        """A result such as nrm2's compares by its value, as it does when it is NumPy's."""
        if isinstance(other, Real):
            return relation(self.item(), other)
        if isinstance(other, Tensor) and not (
            self.closed or other.closed or self.shape or other.shape
        ):
            return relation(self.item(), other.item())
        return NotImplemented

    def __eq__(self, other: object) -> Any:
        return self._compare(other, operator.eq)

    def __lt__(self, other: object) -> Any:
        return self._compare(other, operator.lt)

    def __le__(self, other: object) -> Any:
        return self._compare(other, operator.le)

    def __gt__(self, other: object) -> Any:
        return self._compare(other, operator.gt)

    def __ge__(self, other: object) -> Any:
        return self._compare(other, operator.ge)

    __hash__ = object.__hash__

    def __len__(self) -> int:
        if not (extents := self._open().shape):
            raise TypeError("a tensor of rank 0 has no length")
        return int(extents[0])

    def __repr__(self) -> str:
        if self.closed:
            return "<Tensor, closed>"
        return f"<Tensor {self.shape} of {self.dtype} on {self.device}>"


def _shareable(obj: Any) -> Any:
    """A NumPy array that DLPack can describe: `obj` itself if it is one."""
    array = np.asanyarray(obj)
    if array.dtype.isnative and array.flags.aligned:
        return array
    return array.astype(array.dtype.newbyteorder("="))


def asarray(obj: Any, device: Device | str | None = None, *, queue: Queue | None = None) -> Tensor:
    """`obj` as a Tensor: a view if it is on `device` or no device is named, else a copy there.

    It takes a Tensor, anything with ``__dlpack__``, or anything that NumPy can make an array of.
    """
    if not isinstance(obj, Tensor):
        is_foreign = hasattr(obj, "__dlpack__") and not isinstance(obj, np.ndarray)
        obj = Tensor.from_dlpack(obj if is_foreign else _shareable(obj), queue=queue)
    tensor: Tensor = obj
    tensor._open()
    if device is None and queue is None:
        return tensor
    return tensor.to(
        device if queue is None and device else resolve_device(device, queue), queue=queue
    )
