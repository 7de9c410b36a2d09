"""Tensors of any float type and layout, between guards, and how close a result must be."""

import math
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import strategies as st

import navatala_gpu as ng
from navatala_gpu._native import core
from support import Floats, Guarded, as_float64

FLOATS = ["float32", "float64", "float16", "bfloat16"]
# Half a unit in the last place of 1, and the least step between two numbers.
ROUNDING = {"float16": 2.0**-11, "bfloat16": 2.0**-8, "float32": 2.0**-24, "float64": 2.0**-53}
TINIEST = {"float16": 2.0**-24, "bfloat16": 1e-38, "float32": 1e-38, "float64": 1e-300}
each_float = pytest.mark.parametrize("kind", FLOATS)
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def any_strides(random, shape):
    """Row-major, column-major, in another order, or with gaps and reversed axes too."""
    style = random.integers(4)
    order = [range(len(shape))[::-1], range(len(shape)), *[random.permutation(len(shape))] * 2]
    strides, step = [0] * len(shape), 1
    for axis in order[style]:
        if style == 3:
            step += int(random.integers(2))
        strides[axis] = -step if style == 3 and random.integers(3) == 0 else step
        step *= max(shape[axis], 1)
    return strides


class Placed(Floats):
    """Row-major, or in a layout that `random` picks."""

    def __init__(self, values, kind, device, random=None):
        strides = None if random is None else any_strides(random, np.shape(values))
        shift = 0 if random is None else int(random.integers(4) == 0)
        super().__init__(values, kind, lambda stored: Guarded(stored, device, strides, shift))

    @classmethod
    def normal(cls, random, shape, kind, device):
        return cls(random.standard_normal(shape), kind, device, random)

    @classmethod
    def poisoned(cls, random, shape, kind, device):
        return cls(np.full(shape, np.nan), kind, device, random)


def fetched(result, kind):
    """A new row-major Tensor, in float64."""
    assert str(result.dtype) == kind
    carrier = "float16" if kind == "bfloat16" else kind
    return as_float64(ng.Tensor(result, shape=result.shape, dtype=carrier).to_numpy(), kind)


def assert_near(actual, expected, magnitude, kind, terms=1):
    """Off by one rounding to `kind`, and by the roundings of a wide sum of `magnitude` in all."""
    assert actual.shape == np.shape(expected)
    wide = ROUNDING["float64" if kind == "float64" else "float32"]
    summing = wide * (8 + 2 * math.log2(terms + 1)) * np.asarray(magnitude)
    bound = 1.01 * ROUNDING[kind] * np.abs(expected) + summing + TINIEST[kind]
    error = np.abs(actual - expected)
    assert np.all(error <= bound), f"the error is up to {np.max(error / bound):.3g} times the bound"


@contextmanager
def forced(route="auto", tile=-1, parts=-1):
    core.force_route(route, tile, parts)
    try:
        yield
    finally:
        core.force_route("auto", -1, -1)


def shapes(most=3000, ranks=(0, 9), least=1):
    """Awkward extents, cut down until there are at most `most` elements."""

    def within(shape):
        while math.prod(max(n, 1) for n in shape) > most:
            shape[shape.index(max(shape))] //= 2
        return tuple(shape)

    extents = st.sampled_from([n for n in (2, 3, 1, 4, 5, 8, 17, 32, 33, 70, 0) if n >= least])
    return st.lists(extents, min_size=ranks[0], max_size=ranks[1]).map(within)
