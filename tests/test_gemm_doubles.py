"""The float64 GEMM on matrix cores, which only Hopper has. Elsewhere it must be refused."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import navatala_gpu as ng
from navatala_gpu import linalg
from support import LAYOUTS, assert_close, is_hopper, laid_out, on, view
from test_gemm import SHAPES, check

DOUBLE = np.dtype("float64")
# More tiles than a card runs at once, a last band that is short, and a k that is shared.
LARGE_SHAPES = [(2200, 1284, 36), (1793, 1927, 37), (130, 126, 4104), (1000, 1000, 1000)]


@pytest.fixture
def hopper(device):
    if not is_hopper(device):
        pytest.skip(f"{device} has no matrix cores for float64")
    return device


def test_it_is_taken_or_refused(device):
    a = on(device, np.full((3, 3), 1 + 2**-50))
    if is_hopper(device):
        np.testing.assert_array_equal(linalg.gemm(a, on(device, np.eye(3)), impl="native"), a)
    else:
        with pytest.raises(ng.UnsupportedBackendError, match="float64"):
            linalg.gemm(a, a, impl="native")


@pytest.mark.parametrize("operands", list(itertools.product(["rows", "columns"], repeat=2)))
def test_shapes(hopper, random, operands):
    for shape in SHAPES + LARGE_SHAPES:
        check(random, hopper, DOUBLE, shape, [*operands, "rows"], "native")
        assert linalg.last_gemm_impl() == "native"
        check(random, hopper, DOUBLE, shape, [*operands, "padded"], "native", -0.5, 2.0)


@given(
    shape=st.tuples(*[st.integers(0, 150)] * 3),
    layouts=st.tuples(*[st.sampled_from(LAYOUTS)] * 3),
    factors=st.sampled_from([(1.0, 0.0), (-2.5, 0.25), (0.0, 0.5)]),
    shift=st.integers(0, 1),
)
def test_any_layout(hopper, random, shape, layouts, factors, shift):
    check(random, hopper, DOUBLE, shape, layouts, "native", *factors, shift)


@pytest.mark.parametrize("batch_of_b", [(150,), ()])
def test_batches(hopper, random, batch_of_b):
    a, b = random.standard_normal((150, 33, 20)), random.standard_normal((*batch_of_b, 20, 130))
    c = laid_out(np.full((150, 33, 130), np.nan), hopper, "rows")
    linalg.gemm(on(hopper, a), on(hopper, b), c.tensor, impl="native")
    assert_close(c.read(), a @ b, abs(a) @ abs(b))


def test_rows_that_overlap_or_repeat(hopper, random):
    values = random.integers(-9, 9, 400).astype(float)
    for pitch in (0, 2):
        a = view(on(hopper, values), 0, [140, 40], [pitch, 1])
        transposed = view(a, 0, [40, 140], [1, pitch])
        expected = np.lib.stride_tricks.as_strided(values, (140, 40), (8 * pitch, 8))
        np.testing.assert_array_equal(
            linalg.gemm(a, transposed, impl="native"), expected @ expected.T
        )


def test_what_is_not_finite_stays_in_its_row(hopper):
    a = np.ones((5, 7))
    a[4, 6] = np.inf
    product = linalg.gemm(on(hopper, a), on(hopper, np.ones((7, 3))), impl="native")
    assert product.to_numpy().tolist() == [[7] * 3] * 4 + [[np.inf] * 3]


def test_auto_takes_it_where_the_tiles_are_full(hopper, monkeypatch):
    monkeypatch.setenv("NAVATALA_GPU_GEMM_VENDOR_MODE", "never")
    for (m, n, k), route in {(1024,) * 3: "native", (50_000, 16, 64): "portable"}.items():
        product = linalg.gemm(on(hopper, np.ones((m, k))), on(hopper, np.ones((k, n))))
        np.testing.assert_array_equal(product, k)
        assert linalg.last_gemm_impl() == route


@pytest.mark.parametrize("shape", [(0, 3, 4), (3, 0, 4), (3, 4, 0)])
def test_auto_with_nothing_to_do(device, random, shape):
    check(random, device, DOUBLE, shape, ["rows"] * 3, "auto")


def test_a_triangular_solve(hopper, random):
    a, b = np.tril(random.uniform(-1, 1, (700, 700))) + 700 * np.eye(700), random.random((700, 300))
    x = linalg.trsm(on(hopper, a), on(hopper, b), lower=True, impl="native").to_numpy()
    assert_close(a @ x, b, abs(a) @ abs(x), roundings=32)
