"""The few things that the estimators do with arrays on a device, besides launching kernels."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _corpus, _primitives
from .._native import core
from ..errors import InvalidArgumentError
from ..runtime import Device, Tensor, asarray
from ..sparse._placement import dtype_of

Host = NDArray[Any]
CONSTANTS = _corpus.constants("ml")


def launch(name: str, *arguments: object, **constants: object) -> None:
    _corpus.kernel(f"ml.{name}", **constants)(*arguments)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def spans(count: int, length: int) -> Iterator[tuple[int, int]]:
    return ((start, min(start + length, count)) for start in range(0, count, length))


def is_host(array: Tensor) -> bool:
    return bool(array._open().device.backend == "cpu")


def widest_real(array: Tensor) -> str:
    """The type in which its device keeps long sums."""
    return "float64" if array.device._open().has_f64 else "float32"


def side_of(array: Tensor) -> str:
    return "host" if is_host(array) else "device"


def variant(name: str, array: Tensor) -> str:
    """Of a kernel that is written once for the CPU and once for GPUs."""
    return f"{name}_{side_of(array)}"


def empty(model: Tensor, shape: int | tuple[int, ...], dtype: str | None = None) -> Tensor:
    """On the model's device, and by default of its type."""
    # Tensor.empty's checks would take longer than a small kernel.
    array, extents = model._open(), shape if isinstance(shape, tuple) else (shape,)
    return Tensor._wrap(core.empty(array.device, extents, dtype or model.dtype, "device", None))


def full(
    model: Tensor, shape: int | tuple[int, ...], value: float, dtype: str | None = None
) -> Tensor:
    filled = empty(model, shape, dtype)
    launch("fill_with", value, filled)
    return filled


def counting(model: Tensor, count: int) -> Tensor:
    numbers = empty(model, count, "int32")
    launch("count_up", numbers)
    return numbers


def upload(model: Tensor, values: Any, dtype: str | None = None) -> Tensor:
    """On the CPU it may be a view of `values`."""
    return asarray(np.ascontiguousarray(values, dtype or model.dtype), model.device)


def download(array: Tensor) -> Host:
    """In float64, in which all the small algebra on the host is done."""
    return array.to_numpy().astype(np.float64, copy=False)


def rows(array: Tensor, start: int, stop: int) -> Tensor:
    """A view."""
    return Tensor._wrap(array._open().rows(start, stop))


def reshaped(array: Tensor, *shape: int) -> Tensor:
    """A view of an array that the library allocated, from its start."""
    return Tensor(array, shape=shape, dtype=array.dtype)


def flattened(array: Tensor) -> Tensor:
    return array if array.ndim == 1 else reshaped(array, array.size)


def packed(array: Tensor, dtype: str | None = None) -> Tensor:
    """Row-major and of that real type: the array itself, or a copy."""
    return Tensor._wrap(array._open().packed(dtype or array.dtype))


def placed(array: Any, device: Device, dtype: str | None = None) -> Tensor:
    """Row-major on the device. A column-major array crosses as it lies, and is turned there."""
    if isinstance(array, np.ndarray) and array.flags.f_contiguous and not array.flags.c_contiguous:
        return packed(asarray(array.T, device).T, dtype)
    return packed(asarray(array, device), dtype)


def placed_widest(array: Any, model: Tensor) -> Tensor:
    """Of `widest_real`. A device that lacks float64 gets that converted on the host."""
    real = widest_real(model)
    is_held = not isinstance(array, np.ndarray) and real in ("float64", dtype_of(array))
    held = (
        array
        if is_held
        else np.asarray(array if isinstance(array, np.ndarray) else asarray(array), real)
    )
    return placed(held, model.device, real)


def copied(array: Tensor) -> Tensor:
    return Tensor._wrap(array._open().copy_to(array.device._open(), None))


def take(source: Tensor, indices: Tensor) -> Tensor:
    taken: Tensor = _primitives.gather(source, indices)
    return taken


def flagged(values: Tensor, flags: Tensor) -> Tensor:
    """Waits for their number."""
    kept, count = _primitives.compact(values, flags)
    return rows(kept, 0, int(count))


def map_columns(
    x: Tensor,
    maps: Tensor,
    factors: Tensor | None = None,
    sources: Tensor | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """((x - shift) scale + offset) factor. `maps` has those three rows, and a factor is a row's.

    The columns are x's own, and then any that are only their offset; or those of `sources`.
    """
    count, columns = len(x), maps.shape[1]
    out = empty(x, (count, columns)) if out is None else out
    sources = empty(x, 0, "int32") if sources is None else sources
    factors = empty(x, 0) if factors is None else factors
    arrays = x, sources, maps, factors, out
    launch("map_columns", count, x.shape[1], columns, *arrays, by_rows=is_host(x))
    return out


def maps_of(model: Tensor, columns: int, shift: Any = 0, scale: Any = 1, offset: Any = 0) -> Tensor:
    maps = np.empty((3, columns), model.dtype)
    maps[0], maps[1], maps[2] = shift, scale, offset
    return upload(model, maps)


def scaled(x: Tensor, scale: float) -> Tensor:
    """By a `safe_scale`. It refuses to make values so small that their distances would be lost."""
    if scale < 1:
        found, limits = empty(x, 1), np.finfo(x.dtype)
        launch("find_finest", x, found)
        if float(found) * scale * float(limits.eps) < math.sqrt(limits.tiny):
            huge = 2.0 ** (roomy_exponent(x.dtype) - 1) / scale
            raise InvalidArgumentError(
                f"the data has values of {float(found):.1e} beside ones above {huge:.1e}, and "
                f"{x.dtype} cannot hold the squares of both; remove the huge ones, which may "
                "stand for missing values"
            )
    return x if scale == 1 else map_columns(x, maps_of(x, x.shape[1], scale=scale))


def scale_to(magnitude: float, exponent: int, dtype: str) -> float:
    """The power of two that takes a magnitude to just under 2**exponent, as far as dtype can."""
    limit = np.finfo(dtype).maxexp - 8
    return 2.0 ** min(max(exponent - math.frexp(magnitude)[1], -limit), limit)


def roomy_exponent(dtype: str) -> int:
    """Of the largest numbers whose squared differences can be summed over any array."""
    return int(np.finfo(dtype).maxexp - 40) // 2


def safe_scale(magnitude: float, dtype: str) -> float:
    """One, unless squares of that magnitude's differences could overflow or underflow."""
    exponent = roomy_exponent(dtype)
    if magnitude == 0 or 2.0 ** (-exponent // 2) <= magnitude <= 2.0**exponent:
        return 1.0
    return scale_to(magnitude, exponent if magnitude > 1 else 0, dtype)
