"""The points that the estimators are fitted to."""

from functools import lru_cache
from typing import Any

import numpy as np

from .data import in_parts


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
