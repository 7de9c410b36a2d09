"""Batched GEMM, and GEMM of 16-bit floats."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import navatala_gpu as ng
from navatala_gpu import linalg
from support import LAYOUTS, assert_close, laid_out, on


def check(random, device, dtype, batches, shape, layouts, impl, alpha=1.0, beta=0.0):
    """A batch of None is a matrix of rank 2."""
    m, n, k = shape
    leading = [() if count is None else (count,) for count in batches]
    shapes = [(*leading[0], m, k), (*leading[1], k, n), (*np.broadcast_shapes(*leading), m, n)]
    a, b, c = (random.standard_normal(s).astype(dtype) for s in shapes)
    given = a, b, c if beta else c * np.nan
    placed = [laid_out(v, device, layout) for v, layout in zip(given, layouts, strict=True)]
    linalg.gemm(*(array.tensor for array in placed), alpha, beta, impl=impl)
    a, c = a.astype(np.longdouble), c.astype(np.longdouble)
    magnitude = abs(alpha) * (abs(a) @ abs(b)) + abs(beta * c)
    assert_close(placed[2].read(), alpha * (a @ b) + beta * c, magnitude)


@pytest.mark.parametrize("batches", [(3, 3), (3, None), (1, 2)], ids=str)
def test_batches(device, dtype, random, impl, batches):
    for shape in [(1, 1, 9), (5, 7, 3), (64, 64, 16), (67, 35, 40)]:
        check(random, device, dtype, batches, shape, ["rows"] * 3, impl)
        assert linalg.last_gemm_impl() == impl
        check(random, device, dtype, batches, shape, ["padded", "columns", "columns"], impl, 2, -1)


@given(
    batches=st.sampled_from([(0, 0), (0, None), (2, 2), (None, 5), (4, 1), (1, 1)]),
    shape=st.tuples(*[st.integers(0, 20)] * 3),
    layouts=st.tuples(*[st.sampled_from(LAYOUTS)] * 3),
    alpha=st.sampled_from([1.0, 0.0]),
    beta=st.sampled_from([0.0, 0.5]),
)
def test_any_batch(device, random, batches, shape, layouts, alpha, beta):
    check(random, device, np.dtype("float32"), batches, shape, layouts, "auto", alpha, beta)


def test_batch_modes(device):
    a, b = np.arange(1, 5, dtype="f").reshape(2, 1, 2), np.arange(5, 9, dtype="f").reshape(2, 2, 1)
    assert linalg.gemm(a, b, backend=device.backend).tolist() == [[[17]], [[53]]]
    assert linalg.gemm(on(device, b).mT, on(device, a).mT).to_numpy().tolist() == [[[17]], [[53]]]


def test_batches_must_agree():
    with pytest.raises(ng.InvalidShapeError, match="b must have 2 matrices, or one"):
        linalg.gemm(np.ones((2, 3, 3)), np.ones((4, 3, 3)))


def as_half(device, values, name):
    """The tensor, and the float32 values that it holds."""
    if name == "float16":
        return on(device, values, np.float16), values.astype(np.float16).astype(np.float32)
    bits = values.astype(np.float32).view(np.uint32) >> 16
    tensor = ng.Tensor(on(device, bits, np.uint16), shape=values.shape, dtype=name)
    return tensor, (bits << 16).view(np.float32)


def as_floats(tensor):
    if tensor.dtype != "bfloat16":
        return tensor.to_numpy().astype(np.float32)
    bits = ng.Tensor(tensor, shape=tensor.shape, dtype="uint16").to_numpy()
    return (bits.astype(np.uint32) << 16).view(np.float32)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (67, 33, 129), (3, 64, 40, 32)], ids=str)
def test_halves(device, random, impl, name, shape):
    *batch, m, n, k = shape
    a, left = as_half(device, random.standard_normal((*batch, m, k)), name)
    b, right = as_half(device, random.standard_normal((n, k)), name)
    exact, magnitude = left.astype(float) @ right.T, abs(left) @ abs(right.T)
    product = linalg.gemm(a, b.T, impl=impl)
    assert (product.dtype, linalg.last_gemm_impl()) == ("float32", impl)
    assert_close(product, exact, magnitude)

    c, before = as_half(device, random.standard_normal((*batch, m, n)), name)
    linalg.gemm(a, b.T, c, 0.5, 2.0, impl=impl)
    rounding = 2.0 ** (-11 if name == "float16" else -8)
    np.testing.assert_allclose(as_floats(c), 0.5 * exact + 2 * before, 1.01 * rounding, 1e-4)


def test_halves_are_summed_in_float32(device, impl):
    a = on(device, np.full((2, 5000), 300, np.float16))
    np.testing.assert_allclose(linalg.gemm(a, a.T, impl=impl), 4.5e8, 1e-4)
    ones, c = on(device, np.ones((2, 5000), np.float16)), on(device, np.zeros((2, 2), np.float16))
    np.testing.assert_array_equal(linalg.gemm(ones, ones.T, c, impl=impl), 5000)


def test_types_of_halves():
    half = np.ones((2, 2), np.float16)
    assert linalg.gemm(half, half).dtype == np.float32
    with pytest.raises(ng.InvalidDTypeError, match="b must be float16 to match a"):
        linalg.gemm(half, np.ones((2, 2), np.float32))
    with pytest.raises(ng.InvalidDTypeError, match="c must be float32 to match the sums"):
        linalg.gemm(half, half, np.ones((2, 2)))
