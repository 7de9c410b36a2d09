"""Turns what a caller gives into plain numbers. The C++ side judges whether they are physical."""

import numbers
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InvalidArgumentError, InvalidDTypeError, InvalidShapeError
from ..runtime import asarray

Reals = NDArray[np.float64]
Indices = NDArray[np.int32]


def real(given: object, name: str) -> float:
    if not isinstance(given, numbers.Real):
        array = reals(given, name)
        if array.ndim > 0:
            raise InvalidDTypeError(f"{name} must be one number, got shape {array.shape}")
        return float(array)
    return float(given)


def _host_array(given: Any, name: str, kinds: str, wanted: str) -> NDArray[Any]:
    if hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray):
        given = asarray(given).to_numpy()
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise InvalidShapeError(f"{name} is not an array: {error}") from None
    if array.size > 0 and array.dtype.kind not in kinds:
        found = type(given).__name__ if array.dtype.kind in "OUS" else array.dtype
        raise InvalidDTypeError(f"{name} must hold {wanted}, got {found}")
    return array


def reals(given: object, name: str) -> Reals:
    return _host_array(given, name, "biuf", "real numbers").astype(np.float64, copy=False)


def indices(given: object, name: str) -> Indices:
    array = _host_array(given, name, "iu", "integers")
    if array.ndim != 1:
        raise InvalidShapeError(f"{name} must have rank 1, got shape {array.shape}")
    narrow = array.astype(np.int32, copy=False)
    if (wrapped := np.flatnonzero(narrow != array)).size:
        raise InvalidArgumentError(f"{name}[{wrapped[0]}] is {array[wrapped[0]]}, past 32 bits")
    return narrow


def vectors(given: object, name: str) -> Reals:
    """One vector or a row of them, as (n, 3). Two components stand for three with z = 0."""
    array = reals(given, name)
    if array.shape == (0,):
        return array.reshape(0, 3)
    if array.ndim not in (1, 2) or array.shape[-1] not in (2, 3):
        raise InvalidShapeError(f"{name} must have 2 or 3 components, got shape {array.shape}")
    return np.pad(np.atleast_2d(array), ((0, 0), (0, 3 - array.shape[-1])))


def vector(given: object, name: str) -> list[float]:
    found = vectors(given, name)
    if len(found) != 1:
        raise InvalidShapeError(f"{name} must be one vector, got {len(found)}")
    return [float(part) for part in found[0]]


def expect(given: object, kind: Any, name: str, wanted: str) -> None:
    if not isinstance(given, kind):
        found = f"the class {given.__name__}" if isinstance(given, type) else type(given).__name__
        raise InvalidDTypeError(f"{name} must be {wanted}, got {found}")


def path_of(given: str | os.PathLike[str]) -> Path:
    expect(given, str | os.PathLike, "path", "a str or a Path")
    return Path(given)
