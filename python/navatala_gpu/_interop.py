"""What the extension must know of other array libraries. It imports none that is not loaded."""

import importlib
import sys
from typing import Any

import numpy as np

from .errors import InvalidArgumentError, InvalidDTypeError
from .runtime.device import Device, Queue
from .runtime.graph import note_captured
from .runtime.tensor import Tensor

__all__ = ["Device", "Queue", "Tensor", "note_captured"]


def _is_a(obj: object, module: str, name: str) -> bool:
    return isinstance(obj, getattr(sys.modules.get(module), name, ()))


def export_capsule(obj: Any, name: str, stream: int | None) -> tuple[object, bool]:
    """A capsule that is ready for work on `stream`, and whether its owner must never change."""
    if not hasattr(obj, "__dlpack__"):
        raise InvalidDTypeError(
            f"{name} must be a Tensor or an array with __dlpack__, got {type(obj).__name__}"
        )
    if isinstance(obj, np.ndarray):
        dtype = obj.dtype
        if dtype.kind not in "iuf" or not dtype.isnative or dtype.itemsize > 8:
            raise InvalidDTypeError(f"{name} must hold native integers or reals, got {dtype}")
    # DLPack has no way to carry either of these, so the values would be wrong.
    if _is_a(obj, "numpy.ma", "MaskedArray"):
        raise InvalidDTypeError(f"{name} is a masked array; pass {name}.filled() instead")
    if _is_a(obj, "torch", "Tensor") and obj.is_neg():
        raise InvalidArgumentError(f"{name} is lazily negated; pass {name}.resolve_neg() instead")
    ordering = {} if stream is None else {"stream": stream}
    try:
        try:
            capsule = obj.__dlpack__(max_version=(1, 0), **ordering)
        except TypeError:
            capsule = obj.__dlpack__(**ordering)
    except (BufferError, RuntimeError) as error:
        raise InvalidArgumentError(f"{name} cannot be shared by DLPack: {error}") from error
    return capsule, _is_a(obj, "jax", "Array")


def new_like(model: Any, shape: tuple[int, ...], dtype: str) -> object | None:
    """An uninitialised array from the library and device of `model`, if we know how."""
    if isinstance(model, np.ndarray):
        return np.empty(shape, dtype)
    made: object | None = None
    if _is_a(model, "torch", "Tensor"):
        made = model.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))
    elif _is_a(model, "cupy", "ndarray"):
        with model.device:
            made = sys.modules["cupy"].empty(shape, dtype)
    return made


def adopt(model: Any, result: Tensor) -> object:
    """`result` as an array of the library of `model`, if that follows the array API standard."""
    if not hasattr(model, "__array_namespace__"):
        return result
    return model.__array_namespace__().from_dlpack(result)


def consumer_stream(obj: object, ordinal: int) -> int | None:
    """The stream on which the owner of `obj` works next. With none, the call must wait."""
    stream: int | None = None
    if _is_a(obj, "torch", "Tensor"):
        stream = sys.modules["torch"].cuda.current_stream(ordinal).cuda_stream
    elif _is_a(obj, "cupy", "ndarray"):
        stream = sys.modules["cupy"].cuda.get_current_stream(ordinal).ptr
    return stream


def find_blas() -> tuple[str, object, object] | None:
    """SciPy's sgemm and dgemm, as capsules."""
    try:
        functions = importlib.import_module("scipy.linalg.cython_blas").__pyx_capi__
    except ImportError:
        return None
    return "SciPy's BLAS", functions["sgemm"], functions["dgemm"]
