"""sort, argsort, topk and the sort of pairs, against NumPy's stable sort."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import navatala_gpu as ng
from navatala_gpu import _primitives, tensor
from support import LAYOUTS, Guarded, laid_out, numbers, on, skip_on_software, within_reach

SHAPES = [(0,), (1,), (2,), (65,), (2048,), (2049,), (3329,), (3, 5000), (700, 3), (9, 257)]
SHAPES += [(70_001,), (2, 0), (0, 3000)]


def stable_order(x, axis=-1, descending=False):
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def awkward(random, dtype, shape):
    """Half are repeats of a few values, with the ends of the type among them."""
    x = numbers(random, dtype, shape)
    if dtype.kind == "f":
        few = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, np.finfo(dtype).smallest_subnormal, 1]
    else:
        few = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1]
    return np.where(random.random(shape) < 0.5, random.choice(np.array(few, dtype), shape), x)


def assert_picked(values, indices, x, order, axis=-1):
    """Bit for bit, so that a zero keeps its sign."""
    assert indices.dtype == "int64"
    np.testing.assert_array_equal(indices, order)
    assert np.asarray(values).tobytes() == np.take_along_axis(x, order, axis).tobytes()


@pytest.mark.parametrize("descending", [False, True])
def test_sort(device, number, random, descending):
    for shape in within_reach(device, SHAPES):
        x = awkward(random, number, shape)
        keys, order = Guarded(x, device, shift=1).tensor, stable_order(x, -1, descending)
        assert_picked(*tensor.sort(keys, -1, descending, return_indices=True), x, order)
        if len(shape) == 1:
            alone = tensor.sort(keys, 0, descending), tensor.argsort(keys, 0, descending)
            assert_picked(*alone, x, order)


@pytest.mark.parametrize("largest", [False, True])
def test_topk(device, number, random, largest):
    cases = [((6,), 6), ((40, 50), 3), ((3000,), 2049), ((4097,), 1), ((3, 5000), 2100)]
    for shape, k in [*cases, ((9001,), 0), ((9001,), 10), ((70_001,), 700)]:
        if within_reach(device, [shape]):
            for x in (awkward(random, number, shape), numbers(random, number, shape)):
                picked = tensor.topk(Guarded(x, device).tensor, k, largest=largest)
                assert_picked(*picked, x, stable_order(x, -1, largest)[..., :k])


@given(
    shape=st.lists(st.integers(1, 12), min_size=1, max_size=3),
    layout=st.sampled_from(LAYOUTS),
    data=st.data(),
)
def test_any_axis_and_layout(device, random, shape, layout, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    k = data.draw(st.integers(0, shape[axis]))
    x = random.integers(-4, 4, shape).astype(np.float32)
    keys = laid_out(x, device, layout).tensor
    assert_picked(*tensor.sort(keys, axis, return_indices=True), x, stable_order(x, axis), axis)
    first = np.take(stable_order(x, axis, True), range(k), axis)
    assert_picked(*tensor.topk(keys, k, axis), x, first, axis)


def test_many_rows_on_the_cpu(random):
    x = random.integers(-50, 50, (3, 1500, 65), np.int32)
    assert_picked(*tensor.sort(x, return_indices=True), x, stable_order(x))


def test_host_arrays_of_many_axes(device, random):
    x = random.standard_normal((3, 4, 2, 5, 6), np.float32).transpose(4, 2, 0, 3, 1)[::-1]
    np.testing.assert_array_equal(tensor.sort(x, 1, backend=device.backend), np.sort(x, 1))
    np.testing.assert_array_equal(tensor.sort(on(device, x).T, 2), np.sort(x.T, 2))


def test_millions_of_keys(device, random):
    skip_on_software(device)
    x = random.integers(0, 1000, 3_000_001, np.int32)
    keys, order = on(device, x), np.argsort(x.astype(np.int16), kind="stable")
    assert_picked(*tensor.sort(keys, return_indices=True), x, order)
    assert_picked(*tensor.topk(keys, 10_000, largest=False), x, order[:10_000])


@pytest.mark.parametrize("payload", ["uint32", "int64"])
def test_pairs(device, random, payload):
    for n in (0, 100, 5000):
        keys, values = awkward(random, np.dtype("f"), n), numbers(random, np.dtype(payload), n)
        order = stable_order(keys, descending=True)
        placed = Guarded(keys, device, [-1]).tensor, Guarded(values, device, [2]).tensor
        sorted_keys, moved = _primitives.sort_pairs(*placed, descending=True)
        np.testing.assert_array_equal(sorted_keys, keys[order])
        np.testing.assert_array_equal(moved, values[order])


def test_in_a_graph(device, random):
    x, queue = random.standard_normal(5000, np.float32), device.create_queue()
    keys = on(device, x)
    with queue.capture() as graph:
        whole, (best, _) = tensor.sort(keys), tensor.topk(keys, 5, largest=False)
    for _ in range(2):
        ng.linalg.scal(keys, -1)
        x *= -1
        graph.launch()
        np.testing.assert_array_equal(whole, np.sort(x))
        np.testing.assert_array_equal(best, np.sort(x)[:5])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: tensor.topk(x, 3), ng.InvalidArgumentError, "k must be from 0 to 2, .* got 3"),
        (lambda x: tensor.topk(x, 1.5), ng.InvalidDTypeError, "k must be an integer"),
        (lambda x: tensor.sort(x, 1), ng.InvalidShapeError, r"shape \(2,\) has no axis 1"),
        (lambda x: tensor.sort(x, 0, "cpu"), ng.InvalidDTypeError, "descending must be True or"),
        (
            lambda x: tensor.argsort(x.astype("i2")),
            ng.InvalidDTypeError,
            "32 or 64 bits, got int16",
        ),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones(2))
