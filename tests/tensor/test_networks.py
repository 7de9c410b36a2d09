"""conv2d, softmax and attention against their definitions in float64."""

import math

import numpy as np
import pytest
import scipy.signal
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from navatala_gpu import tensor
from support import on, within_reach

from .support import Placed, assert_near, each_float, fetched, forced, seeds, shapes


def convolved(x, w, stride=(1, 1), padding=(0, 0), dilation=(1, 1), groups=1):
    padded = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in padding)])
    spans = [(n - 1) * d + 1 for n, d in zip(w.shape[2:], dilation, strict=True)]
    windows = sliding_window_view(padded, spans, (2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    pairs = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
    return np.concatenate(
        [np.einsum("nchwyx,ocyx->nohw", *pair, optimize=True) for pair in pairs], 1
    )


def check_convolution(device, kind, x, w, bias=None, **form):
    offsets = 0 if bias is None else bias.values[:, None, None]
    with forced(tile=-1 if device.is_gpu else 1):
        result = tensor.conv2d(x.tensor, w.tensor, bias and bias.tensor, **form)
    sizes = convolved(abs(x.values), abs(w.values), **form) + abs(offsets)
    expected = convolved(x.values, w.values, **form) + offsets
    assert_near(fetched(result, kind), expected, sizes, kind, w.values[0].size)


@each_float
@given(random=seeds)
def test_conv2d_with_any_settings(device, kind, random):
    batch, groups, channels, filters = (int(n) for n in random.integers(1, [3, 4, 5, 8]))
    size, stride, dilation = (random.integers(1, 4, 2) for _ in range(3))
    padding = random.integers(0, 3, 2)
    image = np.maximum((size - 1) * dilation + 1 - 2 * padding, 1) + random.integers(0, 8, 2)
    x = Placed.normal(random, (batch, groups * channels, *image), kind, device)
    w = Placed.normal(random, (groups * filters, channels, *size), kind, device)
    bias = Placed.normal(random, groups * filters, kind, device) if random.integers(2) else None
    form = {"stride": tuple(stride), "padding": tuple(padding), "dilation": tuple(dilation)}
    check_convolution(device, kind, x, w, bias, groups=groups, **form)


@pytest.mark.parametrize(
    ("images", "filters", "stride", "padding", "groups"),
    [
        ((2, 3, 61, 61), (64, 3, 7, 7), 2, 3, 1),
        ((3, 40, 14, 14), (72, 40, 3, 3), 1, 1, 1),
        ((3, 130, 7, 7), (140, 130, 1, 1), 1, 0, 1),
        ((2, 48, 15, 15), (80, 48, 1, 1), 2, 0, 1),
        ((1, 2, 60, 61), (1, 2, 51, 51), 1, 0, 1),
        ((2, 32, 20, 21), (32, 1, 3, 3), 1, 1, 32),
    ],
)
def test_layers_of_many_tiles(device, images, filters, stride, padding, groups, random):
    x, w = (Placed(random.standard_normal(s), "float32", device) for s in (images, filters))
    form = {"stride": (stride,) * 2, "padding": (padding,) * 2, "groups": groups}
    check_convolution(device, "float32", x, w, **form)


def test_one_image_and_named_padding(device, random):
    image, weights = random.integers(-4, 5, (9, 8)), random.integers(-4, 5, (3, 4))
    x, w = on(device, image[None], "f"), on(device, weights[None, None], "f")
    for padding in ("same", "valid"):
        expected = scipy.signal.correlate2d(image, weights, padding)
        np.testing.assert_array_equal(tensor.conv2d(x, w, padding=padding), expected[None])


def test_conv2d_of_nothing(device):
    w, bias = on(device, np.ones((2, 0, 3, 3), "f")), on(device, [5, 6], "f")
    result = tensor.conv2d(on(device, np.ones((1, 0, 1, 1), "f")), w, bias, padding=1)
    np.testing.assert_array_equal(result, [[[[5]], [[6]]]])
    assert tensor.conv2d(on(device, np.ones((0, 0, 4, 4), "f")), w).shape == (0, 2, 2, 2)


def check_softmax(x, axis):
    expected = scipy.special.softmax(x.values, axis)
    # The rounding of x less its peak is magnified by the exponential.
    sizes = expected * (2 + x.values.max(axis, keepdims=True) - x.values)
    result = fetched(tensor.softmax(x.tensor, axis), x.kind)
    assert_near(result, expected, sizes, x.kind, x.values.shape[axis])


@each_float
@given(shape=shapes(ranks=(1, 5)), random=seeds, shift=st.sampled_from([0, 1000, -1000]))
def test_softmax_along_any_axis(device, kind, shape, random, shift):
    x = Placed(4 * random.standard_normal(shape) + shift, kind, device, random)
    check_softmax(x, int(random.integers(-len(shape), len(shape))))


def test_softmax_of_long_lines(device, dtype, random):
    lines = [
        (1, 300, 1),
        (1, 20, 3),
        (1, 5000, 1),
        (1, 130, 40),
        (3, 4096, 1),
        (2, 70_001, 1),
        (2, 17_000, 33),
        (2, 500, 300),
    ]
    for shape in within_reach(device, lines):
        check_softmax(Placed(3 * random.standard_normal(shape), dtype.name, device), 1)


@pytest.mark.parametrize("length", [7, 1400])
def test_softmax_of_special_values(device, length):
    x = np.zeros((4, length), "f")
    x[0, :-1], x[1], x[2, 3], x[3, 3] = -np.inf, -np.inf, np.nan, np.inf
    expected = np.full(x.shape, np.nan)
    expected[0] = np.arange(length) == length - 1
    np.testing.assert_array_equal(tensor.softmax(on(device, x)), expected)
    np.testing.assert_array_equal(tensor.softmax(on(device, x.T.copy()), 0), expected.T)
    assert tensor.softmax(on(device, x[:, :0].copy())).shape == (4, 0)


def check_attention(q, k, v, causal, scale=None, sharing=1):
    keys, values = (np.repeat(p.values, sharing, -3) if sharing > 1 else p.values for p in (k, v))
    factor = 1 / math.sqrt(q.values.shape[-1]) if scale is None else scale
    scores = factor * q.values @ np.swapaxes(keys, -1, -2)
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    weights = scipy.special.softmax(scores, -1)
    # A score's rounding changes its weight in proportion.
    largest = (abs(factor * q.values) @ abs(np.swapaxes(keys, -1, -2))).max(-1, keepdims=True)
    result = fetched(tensor.attention(q.tensor, k.tensor, v.tensor, causal, scale), q.kind)
    assert_near(
        result, weights @ values, (1 + largest) * (weights @ abs(values)), q.kind, keys.shape[-2]
    )


@each_float
@given(random=seeds, causal=st.booleans(), scale=st.sampled_from([None, 2.0, -0.5]))
def test_attention_of_any_shape(device, kind, random, causal, scale):
    queries, keys = (int(n) for n in random.choice([1, 2, 15, 17, 64, 67], 2))
    size, cols = (int(n) for n in random.choice([1, 3, 8, 16, 20], 2))
    leading = [(), (2,), (2, 1), (1, 2)]
    q, k, v = (
        Placed.normal(random, (*leading[random.integers(4)], *shape), kind, device)
        for shape in ((queries, size), (keys, size), (keys, cols))
    )
    check_attention(q, k, v, causal, scale)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("tile", range(3))
def test_attention_over_many_blocks(device, dtype, tile, causal, random):
    cases = [(130, 140, 16, 8), (300, 300, 64, 64), (129, 515, 48, 132), (270, 70, 272, 300)]
    for queries, keys, size, cols in cases[: 1 if "Oclgrind" in device.name else None]:
        q, k, v = (
            Placed(random.standard_normal((2, *shape)), dtype.name, device)
            for shape in ((queries, size), (keys, size), (keys, cols))
        )
        with forced(tile=tile):
            check_attention(q, k, v, causal)


def test_heads_may_share_their_keys(device, random):
    q, k, v = (Placed.normal(random, (2, heads, 9, 16), "float32", device) for heads in (6, 2, 2))
    check_attention(q, k, v, False, sharing=3)


def test_large_scores_do_not_overflow(device):
    keys = np.arange(200, dtype="f")[:, None]
    q, k = on(device, [[1000], [-1000]], "f"), on(device, keys + 1)
    np.testing.assert_array_equal(tensor.attention(q, k, on(device, keys)), [[199], [0]])


def test_a_nan_spoils_only_the_queries_that_see_it(device):
    ones = np.ones((70, 16), "f")
    keys = ones.copy()
    keys[66, 2] = np.nan
    result = tensor.attention(on(device, ones), on(device, keys), on(device, ones), causal=True)
    np.testing.assert_allclose(result.to_numpy()[:66], 1, rtol=1e-6)
    assert np.isnan(result.to_numpy()[66:]).all()
