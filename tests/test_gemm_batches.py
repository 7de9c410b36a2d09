"""Batched GEMM."""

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


@pytest.mark.edge_case("Batch modes")
def test_batch_modes(device):
    a, b = np.arange(1, 5, dtype="f").reshape(2, 1, 2), np.arange(5, 9, dtype="f").reshape(2, 2, 1)
    assert linalg.gemm(a, b, backend=device.backend).tolist() == [[[17]], [[53]]]
    assert ng.tensor.einsum("bmk,bkn->bmn", a, b, backend=device.backend).ravel().tolist() == [
        17,
        53,
    ]
    assert linalg.gemm(on(device, b).mT, on(device, a).mT).to_numpy().tolist() == [[[17]], [[53]]]


def test_batches_must_agree():
    with pytest.raises(ng.InvalidShapeError, match="b must have 2 matrices, or one"):
        linalg.gemm(np.ones((2, 3, 3)), np.ones((4, 3, 3)))
