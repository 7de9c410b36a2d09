"""permute and elementwise against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from navatala_gpu import tensor
from support import Guarded, numbers, on, within_reach

from .support import FLOATS, ROUNDING, Placed, assert_near, each_float, fetched, seeds, shapes

OPERATIONS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "min": np.minimum,
    "max": np.maximum,
}
# Several tiles, with edges in several axes, and enough of them to share a job.
LARGE = [(257, 131), (67, 45, 70), (3, 1000, 7, 5), (9, 10, 11, 12, 13), (2, 100_003), (2,) * 12]


@each_float
@given(shape=shapes(least=0), random=seeds)
def test_a_permutation_moves_each_element(device, kind, shape, random):
    a, axes = Placed.normal(random, shape, kind, device), random.permutation(len(shape))
    expected = a.values.transpose(axes)
    out = Placed.poisoned(random, expected.shape, kind, device)
    assert tensor.permute(a.tensor, axes, out=out.tensor) is out.tensor
    np.testing.assert_array_equal(out.read(), expected)


def test_permutations_of_many_tiles(device, dtype, random):
    for shape in within_reach(device, [(70, 67), *LARGE]):
        values = numbers(random, dtype, shape)
        a = on(device, values)
        for axes in [None, *(random.permutation(len(shape)) for _ in range(3))]:
            np.testing.assert_array_equal(tensor.permute(a, axes), values.transpose(axes))


def test_a_permutation_keeps_the_bits_of_integers(device, number, random):
    values = numbers(random, number, (5, 33, 7))
    out = Guarded(np.zeros((7, 5, 33), number), device)
    tensor.permute(on(device, values), (-1, 0, 1), out=out.tensor)
    np.testing.assert_array_equal(out.read(), values.transpose(2, 0, 1))


@each_float
@pytest.mark.parametrize("source", FLOATS)
def test_a_permutation_scales_and_converts(device, source, kind, random):
    a = Placed.normal(random, (37, 5, 19), source, device)
    expected = -0.375 * a.values.transpose(1, 2, 0)
    result = tensor.permute(a.tensor, (1, 2, 0), alpha=-0.375, dtype=kind)
    assert_near(fetched(result, kind), expected, np.abs(expected) * (kind != "float64"), kind)


@pytest.mark.parametrize("half", FLOATS[2:])
def test_float64_is_rounded_to_16_bits_once(device, half):
    tie = 1 + ROUNDING[half]
    values = np.array([tie + 1e-12, tie, tie - 1e-12, -tie - 1e-12, np.inf, np.nan, 1e300])
    above = 1 + 2 * ROUNDING[half]
    result = fetched(tensor.permute(on(device, values), dtype=half), half)
    np.testing.assert_array_equal(result, [above, 1, 1, -above, np.inf, np.nan, np.inf])


@each_float
@given(shape=shapes(ranks=(0, 8), least=0), random=seeds, count=st.sampled_from([2, 3]))
def test_elementwise_broadcasts_and_permutes(device, kind, shape, random, count):
    letters = "abcdefgh"[: len(shape)]
    inputs, spellings, spread = [], [], []
    for position in range(count):
        axes = [i for i in random.permutation(len(shape)) if position == 0 or random.integers(4)]
        extents = [shape[i] if position == 0 or random.integers(4) else 1 for i in axes]
        values = random.uniform(0.5, 2, extents) * random.choice([-1, 1], extents)
        inputs.append(Placed(values, kind, device, random))
        spellings.append("".join(letters[i] for i in axes))
        missing = [i for i in range(len(shape)) if i not in axes]
        spread.append(np.expand_dims(inputs[-1].values.transpose(np.argsort(axes)), missing))
    steps = [str(name) for name in random.choice(list(OPERATIONS), count - 1)]
    scales = [float(scale) for scale in random.choice([1, -0.5, 3], count)]
    expected = scales[0] * spread[0]
    for name, scale, values in zip(steps, scales[1:], spread[1:], strict=True):
        expected = OPERATIONS[name](expected, scale * values)
    out = Placed.poisoned(random, shape, kind, device)
    modes = f"{','.join(spellings)}->{letters}"
    operands = [placed.tensor for placed in inputs]
    tensor.elementwise(steps, *operands, modes=modes, scales=scales, out=out.tensor)
    assert_near(out.read(), expected, np.abs(expected) + 48, kind)


def test_elementwise_over_many_tiles_and_in_place(device, dtype, random):
    for shape in within_reach(device, [(70, 67), *LARGE[:4]]):
        a, b, c = (numbers(random, dtype, s) for s in (shape, shape[::-1], shape[-1:]))
        letters = "ijklm"[: len(shape)]
        modes = f"{letters},{letters[::-1]},{letters[-1]}->{letters}"
        total = on(device, a)
        tensor.elementwise(
            ("add", "max"), total, on(device, b), on(device, c), modes=modes, out=total
        )
        np.testing.assert_array_equal(total, np.maximum(a + b.T, c))


@pytest.mark.parametrize("name", OPERATIONS)
def test_elementwise_has_numpys_broadcasting_and_special_values(device, name):
    special = np.array([np.nan, np.inf, -np.inf, 0, 1, -2], "f")
    with np.errstate(all="ignore"):
        expected = OPERATIONS[name](special[:, None], special)
    result = tensor.elementwise(name, on(device, special[:, None]), on(device, special))
    np.testing.assert_array_equal(result, expected)
