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
from .entry import Prepared, Target, cpu_speedup

# Takes a function that makes an estimator from its name and parameters, and then the arguments.
Use = Callable[..., Any]
NEAR_SCIKIT_LEARN = cpu_speedup(0.5, "scikit-learn")
WITHIN_HALF_AGAIN = Target("share_of_cuda", 1 / 1.5, ("opencl", "vulkan"))


def require_scikit_learn() -> None:
    if importlib.util.find_spec("sklearn") is None:
        raise UnsupportedBackendError("it needs scikit-learn: pip install 'navatala-gpu[ml]'")


def maker(device: Device) -> Callable[..., Any]:
    ml = importlib.import_module("navatala_gpu.ml")
    return lambda name, **parameters: getattr(ml, name)(**parameters, backend=device)


def ours_prepared(prepare: Use) -> Prepared:
    """For a use that does its untimed work, and then gives the call."""
    require_scikit_learn()
    return Prepared(lambda device, *arguments: prepare(maker(device), *arguments))


def ours(use: Use) -> Prepared:
    return ours_prepared(lambda *arguments: partial(use, *arguments))


def times_the_host(speedup: float) -> Target:
    return Target("speedup", speedup, peer="scikit-learn on the host")


@lru_cache(maxsize=2)
def curved(dtype: str, count: int, features: int, seed: int = 0) -> tuple[Any, Any, Any]:
    """Standard normal points, a noisy curved function of them, and whether that is positive.

    Later features count for less. Do not write to the arrays.
    """
    x, y = np.empty((count, features), dtype), np.empty(count)
    slopes = 1 / np.arange(1, features + 1)

    def fill(part: slice) -> None:
        random = np.random.default_rng([2, seed, part.start])
        x[part] = points = random.standard_normal(x[part].shape, np.float32)
        bends = points[:, 0] * points[:, 1] + np.sin(2 * points[:, 2])
        noise = random.normal(0, 0.3, len(points))
        y[part] = np.einsum("ij,j", points, slopes) + bends / 2 + noise

    in_parts(count, fill, features)
    return x, y, (y > 0).astype(np.int32)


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
