"""Turns what a solver is given for a matrix or a preconditioner into what the extension takes."""

import sys
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from .._interop import adopt
from ..errors import InvalidDTypeError, InvalidShapeError
from ..runtime import Tensor
from ._placement import real_array
from .amg import AMG
from .matrix import is_sparse


def like(model: Any, vector: Tensor) -> Any:
    """`vector` as the kind of array that `model` is, and where that lives."""
    if isinstance(model, np.ndarray):
        return vector.to_numpy()
    if isinstance(model, Tensor):
        return vector.to(model.device)
    if model.__dlpack_device__() != vector.__dlpack_device__():
        vector = vector.to("cpu")
    library = type(model).__module__.partition(".")[0]
    if library in ("cupy", "torch"):
        return sys.modules[library].from_dlpack(vector)
    return adopt(model, vector)


def amg_behind(given: object) -> AMG | None:
    return given if isinstance(given, AMG) else getattr(given, "_navatala_amg", None)


def as_function(given: Any, name: str, b: Any) -> Callable[[Tensor], Any]:
    """From a sparse matrix, an object with `matvec`, or a function. It sees arrays like b."""
    shape = tuple(getattr(given, "shape", ()))
    if shape and (len(shape) != 2 or shape[0] != shape[1]):
        raise InvalidShapeError(f"{name} must be square, got {shape}")
    if shape and shape[:1] != tuple(b.shape[:1]):
        raise InvalidShapeError(
            f"b must have {shape[0]} rows to match {name}, got shape {tuple(b.shape)}"
        )
    function = getattr(given, "matvec", given)
    if not callable(function):
        raise InvalidDTypeError(
            f"{name} must be a sparse matrix, an object with matvec, or a function, "
            f"got {type(given).__name__}"
        )
    if is_sparse(given):
        return cast(Callable[[Tensor], Any], function)
    return lambda vector: real_array(
        function(like(b, vector)), f"the result of {name}", vector.dtype
    )
