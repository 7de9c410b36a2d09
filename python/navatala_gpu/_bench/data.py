"""Random inputs. Large ones are made on every core, and are the same on any number of cores."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from .entry import Written

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_PART = 1 << 20
_Result = TypeVar("_Result")


def in_parts(count: int, work: Callable[[slice], _Result], weight: int = 1) -> list[_Result]:
    """`work` on consecutive slices of `count` items, each of which has `weight` elements."""
    step = max(_PART // max(weight, 1), 1)
    parts = [slice(start, min(start + step, count)) for start in range(0, count, step)]
    if len(parts) <= 1:
        return [work(part) for part in parts]
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, parts))


def _filled(dtype: str, count: int, seed: int, draw: Callable[[Any, int], Any]) -> Any:
    array = np.empty(count, dtype)

    def fill(part: slice) -> None:
        array[part] = draw(np.random.default_rng([seed, part.start]), part.stop - part.start)

    in_parts(count, fill)
    return array


@lru_cache(maxsize=2)
def _uniform(dtype: str, count: int, seed: int) -> Any:
    drawn = "float64" if dtype == "float64" else "float32"
    return _filled(dtype, count, seed, lambda random, n: random.random(n, drawn) - 0.5)


def uniform(dtype: str, *shape: int, seed: int = 0) -> Any:
    """In [-0.5, 0.5), so that no term of a sum is too small to be missed. Do not write to it."""
    return _uniform(dtype, math.prod(shape), seed).reshape(shape)


def integers(dtype: str, count: int, low: int, high: int, seed: int = 0) -> Any:
    return _filled(dtype, count, seed, lambda random, n: random.integers(low, high, n, np.int32))


def keys(dtype: str, count: int) -> Any:
    """Over all bits of the type, and with ties at any count, so that stability shows."""
    is_real = np.dtype(dtype).kind == "f"
    values = uniform(dtype, count).copy() if is_real else integers(dtype, count, -(2**31), 2**31)
    tied = count // 16
    values[count - tied :] = values[:tied]
    return values


def permutation(count: int) -> Any:
    """Neighbours land far apart. A shuffle of a large array would take seconds."""
    step = int(0.618 * count) + 1
    while math.gcd(step, count) != 1:
        step += 1
    order = np.empty(count, np.int32)

    def fill(part: slice) -> None:
        order[part] = np.arange(part.start, part.stop, dtype=np.int64) * step % count

    in_parts(count, fill)
    return order


def output(dtype: str, *shape: int) -> Written:
    """Poisoned, so that an element which is not written fails the check."""
    array = np.empty(math.prod(shape), dtype)
    poison = np.nan if array.dtype.kind == "f" else np.iinfo(dtype).max
    in_parts(array.size, lambda part: array[part].fill(poison))
    return Written(array.reshape(shape))
