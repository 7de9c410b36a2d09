"""Reductions, scans, compaction, histograms, gather, scatter and random numbers."""

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import navatala_gpu as ng
from navatala_gpu import _primitives as primitives
from navatala_gpu import tensor
from support import (
    LAYOUTS,
    SIZES,
    Guarded,
    assert_close,
    laid_out,
    numbers,
    on,
    skip_on_software,
    within_reach,
)

REDUCTIONS = {"sum": np.add, "min": np.minimum, "max": np.maximum}


def summable(random, dtype, shape):
    """Small whole numbers, so that every order of summing is exact."""
    return random.integers(0 if dtype.kind == "u" else -9, 10, shape).astype(dtype)


def test_reduce(device, number, random):
    for n in within_reach(device, SIZES):
        x, wide = summable(random, number, n), numbers(random, number, n)
        assert primitives.reduce(Guarded(x, device, [-2]).tensor, "sum").item() == x.sum()
        for name in ("min", "max") if n else ():
            assert primitives.reduce(on(device, wide), name).item() == getattr(wide, name)()


@pytest.mark.parametrize("name", REDUCTIONS)
def test_a_nan_wins(device, name):
    for place in (0, 1500, 2999):
        x = np.where(np.arange(3000) == place, np.nan, 1).astype(np.float32)
        assert np.isnan(primitives.reduce(on(device, x), name).item())
        parts = primitives.segmented_reduce(on(device, x), on(device, [0, 1000, 3000]), name)
        assert np.isnan(parts).tolist() == [place < 1000, place >= 1000]


def segment_lengths(random, device):
    yield from ([], [0, 0], [895, 0, 896, 1, 897], [0] * 2000 + [3] + [0] * 900)
    yield np.minimum(random.zipf(1.8, 600) - 1, 2000)
    if within_reach(device, [300_000]):
        yield [5, 250_000, 0, 130_000, *random.integers(0, 300, 900)]


def test_segmented_reduce(device, number, random):
    ends = (np.inf, -np.inf) if number.kind == "f" else (np.iinfo(number).max, np.iinfo(number).min)
    for lengths in segment_lengths(random, device):
        offsets = np.r_[0, np.cumsum(lengths)].astype(np.int64)
        for (name, function), identity in zip(REDUCTIONS.items(), (0, *ends), strict=True):
            x = (summable if name == "sum" else numbers)(random, number, offsets[-1])
            expected = np.full(len(lengths), identity, number)
            with np.errstate(invalid="ignore"):
                function.at(expected, np.repeat(np.arange(len(lengths)), np.diff(offsets)), x)
            found = primitives.segmented_reduce(
                Guarded(x, device).tensor, on(device, offsets), name
            )
            np.testing.assert_array_equal(found, expected)


def test_cumsum(device, number, random):
    for n in within_reach(device, [*SIZES, 1792, 3840, 3841]):
        x = (summable if number.kind == "f" else numbers)(random, number, n)
        placed, expected = Guarded(x, device, shift=1), np.cumsum(x)
        np.testing.assert_array_equal(
            tensor.cumsum(placed.tensor).to_numpy(), expected, strict=True
        )
        np.testing.assert_array_equal(primitives.exclusive_scan(placed.tensor), expected - x)
        tensor.cumsum(placed.tensor, out=placed.tensor)
        np.testing.assert_array_equal(placed.read(), expected.astype(number))


@given(
    shape=st.sampled_from([(3, 4000), (1100, 3), (2, 70, 5), (40, 1, 33), (5, 0, 2), (7,)]),
    layouts=st.tuples(*[st.sampled_from(LAYOUTS)] * 2),
    data=st.data(),
)
def test_cumsum_along_any_axis(device, random, shape, layouts, data):
    axis = data.draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    x = summable(random, np.dtype("f"), shape)
    expected = np.cumsum(x, axis)
    out = laid_out(expected * np.nan, device, layouts[1])
    tensor.cumsum(laid_out(x, device, layouts[0]).tensor, axis, out.tensor)
    np.testing.assert_array_equal(out.read(), expected)


def test_cumsum_keeps_an_infinity_from_earlier_sums(device):
    x = np.ones(9000, np.float32)
    x[5000] = np.inf
    np.testing.assert_array_equal(tensor.cumsum(on(device, x)), np.cumsum(x))


def test_long_sums(device, random):
    skip_on_software(device)
    x = random.random(20_000_000, np.float32)
    placed, exact = on(device, x), np.cumsum(x, dtype=float)
    assert_close(tensor.cumsum(placed), exact, exact, 16)
    assert_close(primitives.reduce(placed, "sum"), exact[-1], exact[-1])
    whole = primitives.segmented_reduce(placed, on(device, [0, x.size]), "sum")
    assert_close(whole, exact[-1:], exact[-1], 64)


@pytest.mark.parametrize("payload", ["float32", "int64"])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_compact(device, random, payload, share):
    for n in within_reach(device, [*SIZES, 3840]):
        values = numbers(random, np.dtype(payload), n)
        flags = (random.random(n) < share) * random.choice(np.int32([1, -7]), n)
        kept, count = primitives.compact(Guarded(values, device).tensor, on(device, flags))
        np.testing.assert_array_equal(kept.to_numpy()[: int(count)], values[flags != 0])


def test_histogram(device, dtype, random):
    uneven = [-np.inf, -1, 0, 0, 0.1, 5, 5]
    for listed in (
        np.linspace(-2, 2, 101),
        np.linspace(-3, 3, 5000),
        uneven,
        [1, 1],
        [0, np.inf],
        [0] * 9000 + [1],
    ):
        edges = np.array(listed, dtype)
        for n in within_reach(device, [0, 1000, 70_001]):
            values = np.r_[numbers(random, dtype, n), edges, np.array([np.nan, np.inf], dtype)]
            counts = primitives.histogram(Guarded(values, device).tensor, on(device, edges))
            np.testing.assert_array_equal(counts, np.histogram(values[values == values], edges)[0])


@pytest.mark.parametrize("kind", ["int32", "int64"])
def test_bincount(device, random, kind):
    for bins in (0, 1, 7, 5000):
        values = np.r_[random.integers(-2, bins + 2, 9000), np.iinfo(kind).min + 1].astype(kind)
        expected = np.bincount(values[(values >= 0) & (values < bins)], minlength=bins)
        np.testing.assert_array_equal(primitives.bincount(on(device, values), bins), expected)


@given(
    shape=st.sampled_from([(1,), (1500,), (40, 7), (3, 1), (5, 0)]),
    count=st.sampled_from([0, 1, 2000]),
    layout=st.sampled_from(LAYOUTS),
    kinds=st.sampled_from([("float32", "int64"), ("int64", "uint32")]),
)
def test_gather_and_scatter(device, random, shape, count, layout, kinds):
    whole = numbers(random, np.dtype(kinds[0]), shape)
    indices = random.integers(0, shape[0], count).astype(kinds[1])
    placed, places = laid_out(whole, device, layout), laid_out(indices, device, layout).tensor
    np.testing.assert_array_equal(primitives.gather(placed.tensor, places), whole[indices])
    values = numbers(random, whole.dtype, (count, *shape[1:]))
    primitives.scatter(laid_out(values, device, layout).tensor, places, placed.tensor)
    for index, value in zip(indices, values, strict=True):
        whole[index] = value
    np.testing.assert_array_equal(placed.read(), whole)


@pytest.mark.parametrize("index", [-1, 3, 2**32 + 1])
def test_a_bad_index_is_named(device, index):
    target, indices = on(device, np.float32([1, 2, 3])), on(device, [0, index])
    message = rf"indices\[1\] is {index}, outside a \w+ of 3 elements"
    with pytest.raises(ng.InvalidArgumentError, match=message):
        primitives.gather(target, indices)
    with pytest.raises(ng.InvalidArgumentError, match=message):
        primitives.scatter(on(device, np.float32([7, 7])), indices, target)
    assert target.to_numpy().tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: primitives.reduce(x[:0], "min"), "x is empty"),
        (lambda x: primitives.reduce(x, "mean"), "op must be one of sum, min, max"),
        (lambda x: primitives.segmented_reduce(x, np.array([0, 2, 1, 3]), "sum"), r"\[2\] is 1"),
        (lambda x: primitives.segmented_reduce(x, np.array([0, 2]), "sum"), "length of x = 3"),
        (lambda x: primitives.histogram(x, np.array([0, 2.0, 1])), r"edges\[2\] is 1, after 2"),
        (lambda x: primitives.histogram(x, np.array([0, np.nan])), r"edges\[1\] is nan"),
        (lambda x: tensor.cumsum(x, 1), "has no axis 1"),
        (lambda x: tensor.cumsum(x[:2], out=x[1:]), "out overlaps x"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones(3))


def philox(blocks, seed, stream):
    low = np.uint64(0xFFFFFFFF)
    words = [np.arange(blocks, dtype=np.uint64), 0, stream % 2**32, stream >> 32]
    words = [np.broadcast_to(np.uint64(word), blocks) for word in words]
    for step in range(10):
        first, second = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        keys = (seed + step * 0x9E3779B9) % 2**32, ((seed >> 32) + step * 0xBB67AE85) % 2**32
        words = [
            second >> 32 ^ words[1] ^ keys[0],
            second & low,
            first >> 32 ^ words[3] ^ keys[1],
            first & low,
        ]
    return np.stack(words, 1).ravel()


def test_philox_known_answer(device):
    """From the test vectors of Random123, for a counter and a key of zero."""
    bits = primitives.random(ng.Tensor.empty(4, "uint32", device), "bits", 0)
    assert bits.to_numpy().tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


@pytest.mark.parametrize("n", [0, 1, 4099])
def test_random_numbers_are_the_same_everywhere(device, dtype, n):
    seed, stream = 2**63 + 12345, 2**40 + 7
    words = philox(n + 1, seed, stream)
    bits, uniform = (
        Guarded(np.zeros(n, np.uint32), device),
        Guarded(np.zeros(n, dtype), device, [2]),
    )
    primitives.random(bits.tensor, "bits", seed, stream)
    primitives.random(uniform.tensor, "uniform", seed, stream)
    np.testing.assert_array_equal(bits.read(), words[:n])
    doubles = ((words[1::2] << 32 | words[::2]) >> 11) * 2.0**-53
    np.testing.assert_array_equal(
        uniform.read(), ((words >> 8) * 2.0**-24 if dtype == "f" else doubles)[:n]
    )


def test_normal_numbers(device, dtype):
    sample = primitives.random(ng.Tensor.empty(19_999, dtype, device), "normal", 1).to_numpy()
    assert scipy.stats.kstest(sample, "norm").pvalue > 0.01
    assert abs(np.corrcoef(sample[1:], sample[:-1])[0, 1]) < 0.03
