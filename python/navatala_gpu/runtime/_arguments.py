"""Turns the forms that users write into the ones that the extension takes."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._native import core
from ..errors import InvalidArgumentError, InvalidDTypeError, InvalidShapeError


def integer(value: Any, name: str, bits: int = 64) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise InvalidDTypeError(f"{name} must be an integer, got {value!r}") from None
    if abs(number) >= 1 << (bits - 1):
        raise InvalidArgumentError(f"{name} is too large: {number}")
    return number


def shape_tuple(shape: Any) -> tuple[int, ...]:
    extents = shape if isinstance(shape, Iterable) else [shape]
    try:
        return tuple(integer(extent, "an extent") for extent in extents)
    except (TypeError, ValueError) as error:
        raise InvalidShapeError(f"{shape!r} is not a shape: {error}") from None


def dtype_name(dtype: Any) -> str:
    """Takes "float32", "Float32", numpy.float32 and torch.float32 alike."""
    if isinstance(dtype, type | np.dtype):
        return np.dtype(dtype).name
    name = str(dtype).lower().removeprefix("torch.")
    return "bfloat16" if name == "bf16" else name


def backend_name(backend: object) -> str:
    name = str(backend).lower()
    if name != "auto" and name not in core.BACKENDS:
        known = ", ".join(sorted(core.BACKENDS))
        raise InvalidArgumentError(f"backend must be auto or one of {known}, got {backend!r}")
    return name
