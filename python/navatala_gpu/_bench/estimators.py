"""One estimator of ours and of its peers, under one name, and the data that they are fitted to."""

import importlib
import importlib.util
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..errors import UnsupportedBackendError
from ..runtime import Device
from .data import in_parts
from .entry import Call, Prepared

# Takes a function that makes an estimator from its name and parameters, and then the arguments.
Use = Callable[..., Any]


def require_scikit_learn() -> None:
    if importlib.util.find_spec("sklearn") is None:
        raise UnsupportedBackendError("it needs scikit-learn: pip install 'navatala-gpu[ml]'")


def maker(device: Device) -> Callable[..., Any]:
    ml = importlib.import_module("navatala_gpu.ml")
    return lambda name, **parameters: getattr(ml, name)(**parameters, backend=device)


def ours(use: Use) -> Prepared:
    require_scikit_learn()

    def prepare(device: Device, *arguments: Any) -> Call:
        return partial(use, maker(device), *arguments)

    return Prepared(prepare)


@lru_cache(maxsize=1)
def blobs(dtype: str, count: int, features: int, centres: int) -> tuple[Any, Any]:
    """Standard normal clouds at least 12 apart, and each point's cloud. Do not write to them."""
    side = int(np.ceil(centres ** (1 / min(features, 3))))
    places = np.random.default_rng(0).uniform(-4, 4, (centres, features))
    lattice = np.unravel_index(np.arange(centres), (side,) * min(features, 3))
    places[:, :3] = 12 * np.column_stack(lattice)
    x, clouds = np.empty((count, features), dtype), np.empty(count, np.int32)

    def fill(part: slice) -> None:
        random = np.random.default_rng([1, part.start])
        clouds[part] = random.integers(0, centres, len(clouds[part]))
        x[part] = random.standard_normal(x[part].shape, np.float32) + places[clouds[part]]

    in_parts(count, fill, features)
    return x, clouds


def squared_distances(few: Any, many: Any) -> Any:
    """In float64, in which the expansion keeps more digits than float32 has."""
    few, many = few.astype(np.float64), many.astype(np.float64)
    lengths = np.einsum("ij,ij->i", few, few)[:, None] + np.einsum("ij,ij->i", many, many)
    return np.maximum(lengths - 2 * (few @ many.T), 0)
