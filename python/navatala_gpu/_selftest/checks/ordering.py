"""Sorts, selection and running sums, against NumPy."""

import numpy as np

from ... import tensor
from ..comparisons import EXACT, Array, summing
from ..entry import Comparisons, check
from ..trial import Trial

_LENGTH = 10_007
# Several tiles of a radix sort, and rows that one group sorts.
_SHAPES = (_LENGTH,), (7, 131)


def _keys(trial: Trial, shape: tuple[int, ...]) -> Array:
    """With ties, so that stability shows."""
    distinct = trial.numbers(shape[-1] // 3)
    if trial.is_real:
        distinct *= 2.0 ** trial.random.integers(-40, 40, len(distinct))
        distinct[:5] = np.nan, np.inf, -np.inf, 0.0, -0.0
    return trial.random.choice(distinct, shape)


def _descending_order(x: Array) -> Array:
    return np.asarray(x.shape[-1] - 1 - x[..., ::-1].argsort(stable=True)[..., ::-1])


@check("tensor.sort", EXACT)
def sort(trial: Trial) -> Comparisons:
    # The CPU's tiles are longer.
    for shape in (*_SHAPES, (70_001,)) if trial.device == "cpu" else _SHAPES:
        x = _keys(trial, shape)
        yield trial.same(f"{shape}", tensor.sort(trial.put(x)), np.sort(x))


@check("tensor.argsort", EXACT)
def argsort(trial: Trial) -> Comparisons:
    for shape in _SHAPES:
        x = _keys(trial, shape)
        yield trial.same(f"{shape}", tensor.argsort(trial.put(x)), x.argsort(stable=True))
    yield trial.same("descending", tensor.argsort(trial.put(x), -1, True), _descending_order(x))


@check("tensor.topk", EXACT)
def topk(trial: Trial) -> Comparisons:
    for shape in ((70_001,), (7, 131)):
        x = _keys(trial, shape)
        (values, indices), order = tensor.topk(trial.put(x), 37), _descending_order(x)[..., :37]
        yield trial.same(f"values of {shape}", values, np.take_along_axis(x, order, -1))
        yield trial.same(f"indices of {shape}", indices, order)


@check("tensor.cumsum", summing(_LENGTH))
def cumsum(trial: Trial) -> Comparisons:
    for shape, axis in (((_LENGTH,), 0), ((67, 131), 0), ((67, 131), 1)):
        x = trial.summands(*shape)
        found = tensor.cumsum(trial.put(x), axis)
        yield trial.close(f"{shape} along {axis}", found, x.cumsum(axis), np.abs(x).cumsum(axis))
