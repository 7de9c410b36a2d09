"""Measures of error that cost little beside the operation. NaN or infinity is always wrong."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .data import in_parts, uniform

Check = Callable[[Any], float]
# A long reduction is taken to add at most this many terms one after another.
LONG_SUM = 1 << 16
_WINDOWS, _WINDOW = 64, 1 << 15


def tolerance(dtype: str, terms: int = 1) -> float:
    """For a sum of `terms`, whose roundings add up like a random walk."""
    if dtype == "float16":
        return 8 * float(np.finfo(dtype).eps)  # It is summed in float32, and rounded once.
    return float(np.finfo(dtype).eps) * (100 + 4 * math.sqrt(terms))


def windows(count: int) -> list[slice]:
    """All of a small array. Of a large one, both ends and stretches between them."""
    if count <= 2 * _WINDOWS * _WINDOW:
        return [slice(0, count)]
    starts = ((count - _WINDOW) * i // (_WINDOWS - 1) for i in range(_WINDOWS))
    return [slice(start, start + _WINDOW) for start in starts]


def sample(array: Any) -> Any:
    flat = array.reshape(-1)
    return np.concatenate([flat[window] for window in windows(flat.size)])


def close_to(expected: Any, scale: Any = None) -> Check:
    """The worst error, over `scale` or else over the size of a typical element."""
    expected = np.asarray(expected, np.float64)
    if scale is None:
        scale = float(np.sqrt(np.square(expected).mean())) or 1.0

    def error(actual: Any) -> float:
        if np.shape(actual) != expected.shape:
            return math.inf
        return float(np.max(np.abs(actual - expected) / scale))

    return error


def holds(condition: object) -> float:
    return 0.0 if condition else math.inf


def equal_to(expected: Any) -> Check:
    return lambda actual: holds(np.array_equal(actual, expected))


def wide_sum(count: int, terms: Callable[[slice], Any]) -> float:
    return math.fsum(in_parts(count, lambda part: terms(part).sum(dtype=np.float64)))


def wide_product(a: Any, v: Any) -> Any:
    """``a @ v`` in float64, with no float64 copy of `a`. Both may have a batch axis."""

    def rows(part: slice) -> Any:
        return np.einsum("...ij,...j->...i", a[part], v[part] if a.ndim == 3 else v, dtype="f8")

    if a.ndim == 2 and a.strides[0] < a.strides[1]:
        by_columns = in_parts(len(v), lambda p: np.einsum("ji,j", a.T[p], v[p], dtype="f8"), len(a))
        return sum(by_columns)
    return np.concatenate(in_parts(len(a), rows, a[0].size))


def probe_vector(*shape: int) -> Any:
    """No element is near zero, so each column of a result weighs on its product with this."""
    values = uniform("float64", *shape, seed=9)
    return values + np.copysign(0.5, values)


def product_of(a: Any, b: Any) -> Check:
    """Freivalds' check of ``a @ b``: one wrong element shows in the product with a vector."""
    v = probe_vector(*b.shape[:-2], b.shape[-1])
    close, shape = close_to(wide_product(a, wide_product(b, v))), (*a.shape[:-1], b.shape[-1])
    return lambda c: close(wide_product(c, v)) if c.shape == shape else math.inf


def acts_like(apply: Callable[[Any], Any], columns: int) -> Check:
    """The same for a sparse result, whose rows must also be sorted."""
    v = probe_vector(columns)
    expected = apply(v)
    close = close_to(expected, np.abs(expected) + (np.abs(expected).mean() or 1.0))

    def error(c: Any) -> float:
        # SciPy would crash on an index that is out of range.
        c.check_format(full_check=True)
        return close(c @ v) if c.shape[1] == columns and c.has_sorted_indices else math.inf

    return error


def sorts_stably(x: Any, order: Any, values: Any = None) -> float:
    """Pairs of key and index that rise strictly, and are in range, are a permutation."""

    def is_right(part: slice) -> bool:
        span = slice(max(part.start - 1, 0), part.stop)
        index = order[span]
        if index.min() < 0 or index.max() >= len(x):
            return False
        key = x[index]
        rises = (key[1:] > key[:-1]) | ((key[1:] == key[:-1]) & (index[1:] > index[:-1]))
        return bool(rises.all()) and (values is None or np.array_equal(values[span], key))

    return holds(order.shape == x.shape and all(in_parts(len(x), is_right)))
