"""reduce against NumPy."""

import math

import numpy as np
import pytest
from hypothesis import given

from navatala_gpu import tensor
from support import on, skip_on_software, view, within_reach

from .support import Placed, assert_near, each_float, fetched, seeds, shapes

REDUCTIONS = {"sum": np.sum, "product": np.prod, "min": np.min, "max": np.max}
# Each way to share the work: long and short lines, inner and outer, parts, tables and two passes.
CASES = [
    ((5003,), 0),
    ((3, 1500), 1),
    ((1500, 3), 0),
    ((300_007,), 0),
    ((7, 70_000), 1),
    ((70_001, 3), 0),
    ((4099, 67), 0),
    ((4099, 68), 1),
    ((9000, 5), 1),
    ((9000, 3), 1),
    ((2, 9000), 0),
    ((5, 9000), 0),
    ((33, 129, 65), 1),
    ((33, 129, 64), (0, 2)),
    ((300, 7, 300), (0, 2)),
    ((3, 2) * 6, (0, 2, 4, 6, 8, 10)),
    ((7, 2, 9, 2, 11, 2, 13), (0, 2, 4, 6)),
]


@each_float
@given(shape=shapes(), random=seeds)
def test_any_axes_in_any_layout(device, kind, shape, random):
    axes = tuple(int(axis) for axis in random.permutation(len(shape)) if random.integers(2))
    keepdims, terms = bool(random.integers(2)), math.prod(shape[axis] for axis in axes)
    signs = random.choice([-1, 1], shape)
    a = Placed(signs * np.exp(random.standard_normal(shape) / terms**0.5), kind, device, random)
    for op, reference in REDUCTIONS.items():
        expected = reference(a.values, axes, keepdims=keepdims)
        out = Placed.poisoned(random, expected.shape, kind, device)
        tensor.reduce(a.tensor, op, axes, keepdims=keepdims, out=out.tensor)
        sizes = {
            "sum": np.abs(a.values).sum(axes, keepdims=keepdims),
            "product": terms * abs(expected),
        }
        assert_near(out.read(), expected, sizes.get(op, 0), kind, terms)


def test_no_term_is_lost_or_repeated(device, dtype, random):
    for shape, axes in CASES:
        if within_reach(device, [shape]):
            values = random.integers(-8, 9, shape).astype(dtype)
            values.flat[-1], values.flat[values.size // 2] = 9, -9
            a = on(device, values)
            for op in ("sum", "min", "max"):
                np.testing.assert_array_equal(
                    tensor.reduce(a, op, axes), REDUCTIONS[op](values, axes)
                )


@pytest.mark.parametrize("shape", [(20_000_000,), (20_000_000, 2)])
def test_long_sums_do_not_stall(device, shape):
    skip_on_software(device)
    total = tensor.reduce(on(device, np.ones(shape, "f")), "sum", 0)
    np.testing.assert_array_equal(total, 2e7)


def test_halves_are_summed_in_float32(device):
    result = tensor.reduce(on(device, np.ones(5000, "e")))
    assert fetched(result, "float16") == 5000


@pytest.mark.parametrize("op", REDUCTIONS)
def test_a_nan_wins(device, op):
    values = np.ones((40, 70), "f")
    values[17, 33], values[3, 5], values[39, 69] = np.nan, np.inf, -np.inf
    for axes in (0, 1, None):
        with np.errstate(invalid="ignore"):
            expected = REDUCTIONS[op](values, axes)
        np.testing.assert_array_equal(tensor.reduce(on(device, values), op, axes), expected)


def test_empty_and_repeating_arrays(device):
    empty = on(device, np.zeros((3, 0), "f"))
    np.testing.assert_array_equal(tensor.reduce(empty, "sum", 1), [0, 0, 0])
    np.testing.assert_array_equal(tensor.reduce(empty, "prod", 1), [1, 1, 1])
    assert tensor.reduce(empty, "max", 0).shape == (0,)
    repeating = view(on(device, [1, 2, 3], "f"), 0, (100, 3, 7), (0, 1, 0))
    np.testing.assert_array_equal(tensor.reduce(repeating, "sum", (0, 2)), [700, 1400, 2100])
    np.testing.assert_array_equal(tensor.reduce(repeating, "sum", 1), np.full((100, 7), 6))
