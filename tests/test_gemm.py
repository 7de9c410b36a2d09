"""GEMM against NumPy in float64 or better, by each route."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import navatala_gpu as ng
from navatala_gpu import linalg
from navatala_gpu._native import core
from support import (
    LAYOUTS,
    POINTER_BACKENDS,
    Guarded,
    assert_close,
    is_hopper,
    laid_out,
    on,
    run_python,
    skip_on_software,
    view,
)

SHAPES = [
    (1, 1, 1),
    (1, 67, 5),
    (67, 1, 33),
    (3, 5, 1),
    (64, 64, 16),
    (68, 132, 20),
    (63, 65, 17),
    (129, 127, 255),
    (145, 513, 257),
    (256, 260, 300),
    (700, 13, 24),
    (9, 650, 31),
    (33, 20, 3001),
]


def check(random, device, dtype, shape, layouts, impl, alpha=1.0, beta=0.0, shift=0):
    m, n, k = shape
    a, b, c = (random.standard_normal(s).astype(dtype) for s in [(m, k), (k, n), (m, n)])
    placed = [
        laid_out(matrix, device, layout, shift)
        for matrix, layout in zip([a, b, c if beta else c * np.nan], layouts, strict=True)
    ]
    linalg.gemm(*(matrix.tensor for matrix in placed), alpha, beta, impl=impl)
    wide = np.longdouble if m * n * k < 10**6 else np.float64
    a, b, c = (matrix.astype(wide) for matrix in (a, b, c))
    magnitude = abs(alpha) * (abs(a) @ abs(b)) + abs(beta * c)
    assert_close(placed[2].read(), alpha * (a @ b) + beta * c, magnitude)


@pytest.mark.parametrize("operands", list(itertools.product(["rows", "columns"], repeat=2)))
@pytest.mark.edge_case("Output read at beta = 0")
def test_shapes(device, dtype, random, impl, operands):
    for shape in SHAPES:
        check(random, device, dtype, shape, [*operands, "rows"], impl)
        assert linalg.last_gemm_impl() == impl
        check(random, device, dtype, shape, [*operands, "padded"], impl, -0.5, 2.0)


@pytest.mark.parametrize("operands", list(itertools.product(["rows", "columns"], repeat=2)))
@pytest.mark.parametrize("shape", [(1924, 1796, 36), (1793, 1927, 37)])
def test_shapes_that_fill_a_gpu(device, dtype, random, operands, shape):
    check(random, device, dtype, shape, [*operands, "rows"], "portable", 1.5, -1.0)


def test_column_major_output_and_unaligned_views(device, dtype, random, impl):
    for shape in SHAPES:
        check(random, device, dtype, shape, ["padded", "columns", "columns"], impl, 2.0, 1.0)
        check(random, device, dtype, shape, ["rows"] * 3, impl, shift=1)


LAYOUT = st.sampled_from(LAYOUTS)


@given(
    shape=st.tuples(*[st.integers(0, 70)] * 3),
    layouts=st.tuples(LAYOUT, LAYOUT, LAYOUT),
    alpha=st.sampled_from([1.0, 0.0, -2.5]),
    beta=st.sampled_from([0.0, 1.0, 0.25]),
)
def test_any_layout(device, dtype, random, shape, layouts, alpha, beta):
    check(random, device, dtype, shape, layouts, "auto", alpha, beta)


def test_empty_inner_dimension_scales_c(device, impl):
    a, b = on(device, np.ones((2, 0))), on(device, np.ones((0, 3)))
    c = linalg.gemm(a, b, on(device, np.ones((2, 3))), np.inf, 3.0, impl=impl)
    np.testing.assert_array_equal(c, 3)
    np.testing.assert_array_equal(linalg.gemm(a, b, impl=impl), np.zeros((2, 3)))


def test_operands_are_not_read_at_alpha_zero(device, impl):
    a = on(device, np.full((4, 4), np.nan))
    c = linalg.gemm(a, a, on(device, np.ones((4, 4))), 0.0, 2.0, impl=impl)
    np.testing.assert_array_equal(c, 2)


def test_an_infinity_stays_in_its_row(device, impl):
    a = np.ones((5, 7))
    a[4, 6] = np.inf
    product = linalg.gemm(on(device, a), on(device, np.ones((7, 3))), impl=impl)
    assert product.to_numpy().tolist() == [[7] * 3] * 4 + [[np.inf] * 3]


def test_float32_keeps_every_bit(device, impl):
    """Tensor cores in TF32 mode would round the operands to 11 bits."""
    a = np.eye(512, dtype=np.float32) * np.float32(1 + 2**-22)
    product = linalg.gemm(on(device, a), on(device, np.eye(512), np.float32), impl=impl)
    np.testing.assert_array_equal(product, a)


@pytest.mark.edge_case("Long sums")
def test_long_sums(device, impl):
    skip_on_software(device)
    ones = np.ones((1, 20_000_000), np.float32)
    assert float(linalg.gemm(on(device, ones), on(device, ones.T), impl=impl)) == 2e7


def test_k_in_several_parts(device, random):
    check(random, device, np.dtype("float32"), (3, 2, 70_001), ["rows"] * 3, "portable", 2.0, 0.5)


@pytest.mark.edge_case("Aliasing")
def test_output_that_is_an_operand_is_refused(device, random):
    values = random.standard_normal((999, 999), np.float32)
    a = on(device, values)
    with pytest.raises(ng.InvalidArgumentError, match="output c overlaps a"):
        linalg.gemm(a, a, a)
    np.testing.assert_array_equal(a, values)


def test_blocks_of_one_matrix(device, random, impl):
    values = random.integers(-9, 9, (10, 10)).astype(float)
    whole = on(device, values)
    left, top, corner = (
        view(whole, start, shape, [10, 1])
        for start, shape in [(40, [6, 4]), (4, [4, 6]), (44, [6, 6])]
    )
    linalg.gemm(left, top, corner, -1.0, 1.0, impl=impl)
    values[4:, 4:] -= values[4:, :4] @ values[:4, 4:]
    np.testing.assert_array_equal(whole, values)


def test_auto_takes_the_vendor_for_large_products_only(device):
    large, small = on(device, np.ones((640, 640))), on(device, np.ones((2, 2)))
    linalg.gemm(large, large)
    has_library = core.gemm_library(device._handle)[0] is not None
    ours = "native" if is_hopper(device) else "portable"
    assert linalg.last_gemm_impl() == ("vendor" if has_library else ours)
    linalg.gemm(small, small)
    assert linalg.last_gemm_impl() == "portable"


def test_a_forced_vendor_never_falls_back(device):
    a = Guarded(np.ones((4, 4), np.float32), device, [16, 2]).tensor
    error = ng.NonContiguousError if device in POINTER_BACKENDS else ng.UnsupportedBackendError
    with pytest.raises(error, match="vendor GEMM"):
        linalg.gemm(a, a, impl="vendor")


@pytest.mark.parametrize(
    ("variable", "value", "size", "expected"),
    [
        ("IMPL", "portable", 128, "portable"),
        ("IMPL", "reference", 128, "portable"),
        ("IMPL", "vendor", 2, "vendor"),
        ("VENDOR_MODE", "never", 128, "portable"),
        ("VENDOR_MODE", "always", 2, "vendor"),
        ("VENDOR_THRESHOLD_FLOPS", "99999999", 128, "portable"),
    ],
)
def test_route_from_the_environment(monkeypatch, variable, value, size, expected):
    monkeypatch.setenv(f"NAVATALA_GPU_GEMM_{variable}", value)
    np.testing.assert_array_equal(linalg.gemm(np.ones((size, size)), np.ones((size, size))), size)
    assert linalg.last_gemm_impl() == expected


@pytest.mark.parametrize("variable", ["IMPL", "VENDOR_MODE", "VENDOR_THRESHOLD_FLOPS"])
def test_a_bad_route_names_its_variable(monkeypatch, variable):
    monkeypatch.setenv(f"NAVATALA_GPU_GEMM_{variable}", "fastest")
    with pytest.raises(ng.InvalidArgumentError, match=f"{variable} must be .* got 'fastest'"):
        linalg.gemm(np.eye(2), np.eye(2))


def test_a_product_in_slabs(random):
    """On the CPU a long product is split so that it can be interrupted."""
    code = """
        a = np.random.default_rng(0).integers(-3, 4, (2800, 2800)).astype(np.float32)
        print(all(np.array_equal(ng.linalg.gemm(p, a.T), p @ a.T) for p in (a, a[1:])))
    """
    assert run_python(code, NAVATALA_GPU_NUM_THREADS=1) == "True"
