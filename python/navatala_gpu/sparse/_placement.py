"""Where a solver runs, and how it takes the arrays that people have."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._ranks import ALONE, Ranks
from ..errors import InvalidDTypeError, InvalidShapeError
from ..runtime import Device, asarray, devices
from ..runtime.device import resolve_device
from .matrix import CSRMatrix, asmatrix


def real_array(given: Any, name: str, dtype: str) -> Any:
    """Lists, and NumPy's other real types, become `dtype`. Other libraries' arrays stay."""
    if hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray):
        return given
    array = np.asarray(given) if isinstance(given, np.matrix) else np.asanyarray(given)
    if array.dtype.kind not in "biuf":
        found = type(given).__name__ if array.dtype == object else array.dtype
        raise InvalidDTypeError(f"{name} must hold real numbers, got {found}")
    is_kept = isinstance(given, np.ndarray) and array.dtype in (np.float32, np.float64)
    return array if is_kept else array.astype(dtype)


def sparse_if_dense(given: Any, name: str) -> Any:
    """SciPy's solvers take a NumPy matrix, so ours do."""
    if not isinstance(given, np.ndarray):
        return given
    if given.ndim != 2:
        raise InvalidShapeError(f"{name} must have rank 2, got shape {given.shape}")
    dense = real_array(given, name, "float64")
    rows, cols = np.nonzero(dense)
    return CSRMatrix.from_coo(rows, cols, dense[rows, cols], shape=dense.shape)


def placed_as(matrix: Any, device: Device, dtype: str) -> CSRMatrix:
    placed = asmatrix(matrix, device)
    return placed if placed.dtype == dtype else asmatrix(placed.to_scipy().astype(dtype), device)


def dtype_of(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def choose_device(
    backend: Device | str, dtype: str, arrays: Iterable[object], ranks: Ranks = ALONE
) -> Device:
    """The one that is named, or one that holds some of the data, or this rank's best for dtype."""
    elsewhere = [
        asarray(a).device for a in arrays if a is not None and not isinstance(a, np.ndarray)
    ]
    home = next((device for device in elsewhere if device != "cpu"), None)
    if home is not None and backend in ("auto", home.backend):
        return home
    chosen = resolve_device(backend)
    is_free = backend == "auto" and os.environ.get("GPU_RUNTIME_BACKEND", "") in ("", "auto")
    if is_free and dtype == "float64" and not chosen._open().has_f64:
        chosen = next(device for device in devices() if device._open().has_f64)
    return ranks.own_device(chosen) if isinstance(backend, str) and ":" not in backend else chosen
