"""GEMM of 16-bit floats against NumPy in float64. Every route gets the same cases."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import navatala_gpu as ng
from navatala_gpu import linalg
from navatala_gpu._native import core
from support import LAYOUTS, POINTER_BACKENDS, Floats, is_hopper, laid_out, on, skip_on_software

ROUNDING = {"float32": 0, "float16": 2.0**-11, "bfloat16": 2.0**-8}
# These must have a native GEMM, so that a fault in finding it cannot pass as a skip.
KNOWN_CARDS = ("A100", "H100", "H200")
KNOWN_TYPES = {"cuda": ("float16", "bfloat16"), "vulkan": ("float16",)}
# Whole vectors of 8 are taken as they are, and the others are padded.
SHAPES = [(1, 1, 1), (1, 67, 5), (67, 1, 33), (3, 5, 1), (8, 8, 8), (67, 33, 129), (136, 24, 40)]
GPU_SHAPES = [(128, 256, 32), (129, 127, 255), (1160, 264, 104), (40, 72, 4104), (33, 20, 3001)]
# More tiles than a card runs at once.
GPU_SHAPES += [(2200, 2056, 136)]


@pytest.fixture(params=["float16", "bfloat16"])
def half(request):
    return request.param


def has_native(device, half):
    try:
        linalg.gemm(*[placed(np.ones((1, 1)), half, device).tensor] * 2, impl="native")
    except ng.UnsupportedBackendError:
        is_known = any(card in device.name for card in KNOWN_CARDS)
        assert not (is_known and half in KNOWN_TYPES.get(device.backend, ()))
        assert not is_hopper(device)
        return False
    return True


@pytest.fixture(params=["portable", "vendor", "native"])
def impl(request, device, half):
    if request.param == "vendor" and device.backend not in POINTER_BACKENDS:
        pytest.skip("this backend has no vendor library")
    if request.param == "native" and not has_native(device, half):
        pytest.skip(f"{device} has no matrix cores for {half}")
    return request.param


def placed(values, kind, device, layout="rows", shift=0):
    return Floats(values, kind, lambda stored: laid_out(stored, device, layout, shift))


def check(
    random, device, types, shape, layouts, impl, alpha=1.0, beta=0.0, shift=0, batches=((), ())
):
    """`types` are those of the operands and of c."""
    m, n, k = shape
    shapes = (*batches[0], m, k), (*batches[1], k, n), (*np.broadcast_shapes(*batches), m, n)
    values = [random.standard_normal(s) for s in shapes]
    if not beta:
        values[2] *= np.nan
    a, b, c = (
        placed(v, dtype, device, layout, shift)
        for v, dtype, layout in zip(values, (types[0], *types), layouts, strict=True)
    )
    linalg.gemm(a.tensor, b.tensor, c.tensor, alpha, beta, impl=impl)
    kept = beta * c.values if beta else 0
    exact = alpha * (a.values @ b.values) + kept
    magnitude = abs(alpha) * (abs(a.values) @ abs(b.values)) + abs(kept)
    # The last term is half of float16's smallest step.
    bound = 8 * np.finfo("f").eps * magnitude + ROUNDING[c.kind] * (abs(exact) + 2.0**-14)
    assert np.all(abs(c.read() - exact) <= bound), (shape, types, layouts)


@pytest.mark.parametrize("operands", list(itertools.product(["rows", "columns"], repeat=2)))
def test_shapes(device, random, half, impl, operands):
    for shape in SHAPES + GPU_SHAPES * (device.is_gpu and device.name != "stand-in"):
        check(random, device, (half, "float32"), shape, [*operands, "rows"], impl)
        assert linalg.last_gemm_impl() == impl
        check(random, device, (half, half), shape, [*operands, "padded"], impl, -0.5, 2.0)


def test_column_major_output_and_unaligned_views(device, random, half, impl):
    for shape in [(5, 7, 3), (24, 40, 12), (16, 24, 32)]:
        check(
            random, device, (half, "float32"), shape, ["padded", "columns", "columns"], impl, 2, 1
        )
        check(random, device, (half, half), shape, ["rows"] * 3, impl, shift=1)


def test_a_column_major_c_whose_transpose_has_fewer_tiles(device, random, half, impl):
    skip_on_software(device)
    check(random, device, (half, half), (8600, 8, 2048), ["rows", "rows", "columns"], impl)


@pytest.mark.parametrize("batches", [((3,), (3,)), ((3,), ()), ((1,), (2,))], ids=str)
def test_batches(device, random, half, impl, batches):
    for shape in [(5, 7, 3), (136, 8, 8), (16, 24, 32)]:
        check(random, device, (half, half), shape, ["rows"] * 3, impl, batches=batches)
        layouts = ["padded", "columns", "columns"]
        check(random, device, (half, "float32"), shape, layouts, impl, 2, -1, batches=batches)


@given(
    batches=st.sampled_from([((), ()), ((0,), ()), ((2,), (2,)), ((), (3,))]),
    shape=st.tuples(*[st.sampled_from([0, 1, 7, 8, 12, 16, 33])] * 3),
    layouts=st.tuples(*[st.sampled_from(LAYOUTS)] * 3),
    keeps_type=st.booleans(),
    factors=st.sampled_from([(1.0, 0.0), (-2.5, 0.25), (0.0, 0.5)]),
)
def test_any_layout(device, random, half, impl, batches, shape, layouts, keeps_type, factors):
    types = half, half if keeps_type else "float32"
    # A vendor's library refuses some layouts when it is forced.
    impl = "auto" if impl == "vendor" else impl
    check(random, device, types, shape, layouts, impl, *factors, batches=batches)


@pytest.mark.parametrize("k", [7, 40])
@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_what_is_not_finite_stays_in_its_row_or_column(device, half, impl, layout, k):
    a, b = np.ones((8, k)), np.ones((k, 16))
    a[7, -1], b[-1, 15] = np.inf, np.nan
    left, right = (placed(matrix, half, device, layout).tensor for matrix in (a, b))
    for dtype in ("float32", half):
        c = placed(np.zeros((8, 16)), dtype, device)
        linalg.gemm(left, right, c.tensor, impl=impl)
        np.testing.assert_array_equal(
            c.read(), [[k] * 15 + [np.nan]] * 7 + [[np.inf] * 15 + [np.nan]]
        )


def test_c_is_rounded_to_the_nearest_and_a_tie_to_even(device, half, impl):
    step = ROUNDING[half]
    a = placed(np.array([[1, step * times] for times in (0.5, 1, 1.5, 3)]), half, device)
    b, c = placed(np.ones((2, 2)), half, device), placed(np.zeros((4, 2)), half, device)
    linalg.gemm(a.tensor, b.tensor, c.tensor, impl=impl)
    assert c.read()[:, 0].tolist() == [1, 1, 1 + 2 * step, 1 + 4 * step]


@pytest.mark.parametrize("half", ["float16"])
def test_the_ends_of_float16(device, half, impl):
    column = np.array([[2.0**-24], [3 * 2.0**-24], [-(2.0**-14)], [65504], [-40000]], half)
    row = np.array([[0.5, 1, 2]], half)
    c = on(device, np.full((5, 3), 2.0**-23), half)
    linalg.gemm(on(device, column), on(device, row), c, 1.0, 1.0, impl=impl)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(c, (column.astype(float) @ row + 2.0**-23).astype(half))


@pytest.mark.parametrize("half", ["float16"])
def test_halves_are_summed_in_float32(device, half, impl):
    a = on(device, np.full((2, 5000), 300, half))
    np.testing.assert_allclose(linalg.gemm(a, a.T, impl=impl), 4.5e8, 1e-4)
    ones, c = on(device, np.ones((2, 5000), half)), on(device, np.zeros((2, 2), half))
    np.testing.assert_array_equal(linalg.gemm(ones, ones.T, c, impl=impl), 5000)


@pytest.mark.parametrize("half", ["float16"])
@pytest.mark.parametrize("shape", [(2, 20_000_000), (2, 3, 100_001)], ids=str)
def test_long_sums(device, half, impl, shape):
    skip_on_software(device)
    ones = on(device, np.ones(shape, half))
    np.testing.assert_array_equal(linalg.gemm(ones, ones.mT, impl=impl), shape[-1])
    c = on(device, np.ones((*shape[:-1], shape[-2]), half))
    linalg.gemm(ones, ones.mT, c, 2.0**-10, 3.0, impl=impl)
    np.testing.assert_array_equal(c, np.float16(shape[-1] / 1024 + 3))


@pytest.mark.parametrize(("half", "impl"), [("float16", "native")], indirect=["impl"])
def test_truncation_does_not_grow_with_k(device, random, half, impl):
    """Positive terms, in a batch, whose k is not shared among groups."""
    a = random.uniform(0.5, 1, (2, 8, 1 << 18)).astype(half)
    product = linalg.gemm(on(device, a), on(device, a).mT, impl=impl)
    np.testing.assert_allclose(product, a.astype(float) @ a.astype(float).mT, 1e-4)


@pytest.mark.parametrize("half", ["float16"])
def test_a_graph_reads_its_operands_anew(device, half, impl):
    """The operands are padded and k is shared, so the graph holds each kind of scratch array."""
    a, c = on(device, np.ones((2, 2051), half)), on(device, np.zeros((2, 2), half))
    with device.create_queue().capture() as graph:
        linalg.gemm(a, a.T, c, 1 / 2051, 1.0, impl=impl)
    graph.launch(sync=True)
    linalg.gemm(on(device, [[2], [2]], half), on(device, np.ones((1, 2051)), half), a, sync=True)
    graph.launch(sync=True)
    np.testing.assert_array_equal(c, 1 + 4)


def test_the_route_without_a_vendor(device, half, monkeypatch):
    is_default = has_native(device, half) and device.backend != "hip"
    a = placed(np.ones((64, 64)), half, device).tensor
    linalg.gemm(a, a)
    ours = "native" if is_default else "portable"
    assert linalg.last_gemm_impl() == ("vendor" if core.gemm_library(device._handle)[0] else ours)
    monkeypatch.setenv("NAVATALA_GPU_GEMM_VENDOR_MODE", "never")
    np.testing.assert_array_equal(linalg.gemm(a, a), 64)
    assert linalg.last_gemm_impl() == ours


def test_only_nearly_empty_tiles_go_to_the_portable_kernel(device, random, monkeypatch):
    if not has_native(device, "float16"):
        pytest.skip(f"{device} has no matrix cores")
    monkeypatch.setenv("NAVATALA_GPU_GEMM_VENDOR_MODE", "never")
    for impl, route in {"auto": "portable", "native": "native"}.items():
        check(
            random, device, ["float16"] * 2, (4, 4, 4), ["rows"] * 3, impl, batches=[(70_000,)] * 2
        )
        assert linalg.last_gemm_impl() == route
    ones = on(device, np.ones((4096, 4096), np.float16))
    np.testing.assert_array_equal(linalg.gemm(ones, ones), 4096)
    assert linalg.last_gemm_impl() == ("portable" if device.backend == "hip" else "native")


@pytest.mark.parametrize("name", ["native", "mfma"])
def test_native_from_the_environment_concerns_only_halves(device, monkeypatch, name):
    monkeypatch.setenv("NAVATALA_GPU_GEMM_IMPL", name)
    eye = on(device, np.eye(70), "f")
    for product in (linalg.gemm(eye, eye), linalg.syrk(eye), linalg.trsm(eye, eye, lower=True)):
        np.testing.assert_array_equal(product, np.eye(70))
    halves = on(device, np.eye(2), np.float16)
    if has_native(device, "float16"):
        linalg.gemm(halves, halves, impl="portable")
        linalg.gemm(halves, halves)
        assert linalg.last_gemm_impl() == "native"
    else:
        with pytest.raises(ng.UnsupportedBackendError, match="no native GEMM for float16"):
            linalg.gemm(halves, halves)


def test_native_never_takes_float32(device):
    a, out = on(device, np.eye(2), "f"), on(device, np.full((2, 2), 7), "f")
    for call in (
        lambda: linalg.gemm(a, a, out, impl="native"),
        lambda: linalg.syrk(a, out, impl="native"),
        lambda: linalg.trsm(a, a, out, lower=True, impl="native"),
    ):
        with pytest.raises(ng.UnsupportedBackendError, match="no native GEMM for float32"):
            call()
    np.testing.assert_array_equal(out, 7)


def test_types_of_halves():
    half = np.ones((2, 2), np.float16)
    assert linalg.gemm(half, half).dtype == np.float32
    with pytest.raises(ng.InvalidDTypeError, match="b must be float16 to match a"):
        linalg.gemm(half, np.ones((2, 2), np.float32))
    with pytest.raises(ng.InvalidDTypeError, match="c must be float32 to match the sums"):
        linalg.gemm(half, half, np.ones((2, 2)))
