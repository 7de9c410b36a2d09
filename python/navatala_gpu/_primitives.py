"""The parallel primitives that have no public name in Python. ops/primitives.hpp describes them.

Each also takes ``backend``, ``queue`` and ``sync``, as the public operations do.
"""

from typing import Any, Literal

from ._native import core
from .runtime import Queue

Reduction = Literal["sum", "min", "max"]
Distribution = Literal["bits", "uniform", "normal"]


def _place(
    backend: str = "auto", queue: Queue | None = None, sync: bool = False
) -> tuple[str, Queue | None, bool]:
    return backend, queue, sync


def reduce(x: object, op: Reduction, **place: Any) -> Any:
    return core.reduce(x, op, *_place(**place))


def segmented_reduce(x: object, offsets: object, op: Reduction, **place: Any) -> Any:
    return core.segmented_reduce(x, offsets, op, *_place(**place))


def exclusive_scan(x: object, axis: int | None = None, out: object = None, **place: Any) -> Any:
    return core.scan(x, axis, out, True, *_place(**place))


def sort_pairs(
    keys: object, values: object, descending: bool = False, **place: Any
) -> tuple[Any, Any]:
    return core.sort_pairs(keys, values, descending, *_place(**place))


def compact(values: object, flags: object, **place: Any) -> tuple[Any, Any]:
    """An array as long as `values` that starts with the flagged ones, and their number."""
    return core.compact(values, flags, *_place(**place))


def histogram(values: object, edges: object, **place: Any) -> Any:
    return core.histogram(values, edges, *_place(**place))


def bincount(values: object, bins: int, **place: Any) -> Any:
    return core.bincount(values, bins, *_place(**place))


def gather(source: object, indices: object, **place: Any) -> Any:
    return core.gather(source, indices, *_place(**place))


def scatter(values: object, indices: object, target: object, **place: Any) -> Any:
    return core.scatter(values, indices, target, *_place(**place))


def random(
    out: object,
    kind: Distribution,
    seed: int,
    stream: int = 0,
    **place: Any,
) -> Any:
    return core.fill_random(out, kind, seed, stream, *_place(**place))
