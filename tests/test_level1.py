"""axpy, dot and nrm2 against NumPy in extended precision."""

import math

import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu import linalg
from support import SIZES, Guarded, assert_close, on, skip_on_software, view

# The steps of x and y, and how far both are from a 16-byte boundary.
LAYOUTS = [(1, 1, 0), (1, 1, 1), (2, 1, 0), (1, -1, 3), (-3, 2, 1)]


def vectors(random, device, dtype, n, layout):
    x, y = random.standard_normal((2, n)).astype(dtype)
    x_step, y_step, shift = layout
    placed = Guarded(x, device, [x_step], shift), Guarded(y, device, [y_step], shift)
    return x.astype(np.longdouble), y.astype(np.longdouble), *placed


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.edge_case("Strides, offsets, sizes")
def test_axpy(device, dtype, random, layout):
    for n in SIZES:
        x, y, dx, dy = vectors(random, device, dtype, n, layout)
        assert linalg.axpy(dx.tensor, dy.tensor, -1.5) is dy.tensor
        assert_close(dy.read(), y - 1.5 * x, abs(y) + 1.5 * abs(x), roundings=1)
        np.testing.assert_array_equal(dx.read(), x)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.edge_case("Strides, offsets, sizes")
def test_dot_and_nrm2(device, dtype, random, layout):
    for n in SIZES:
        x, y, dx, dy = vectors(random, device, dtype, n, layout)
        result = Guarded(dtype.type(np.nan), device)
        linalg.dot(dx.tensor, dy.tensor, result.tensor)
        assert_close(result.read(), (x * y).sum(), abs(x * y).sum(), roundings=4)
        length = np.sqrt((x * x).sum())
        assert_close(linalg.nrm2(dx.tensor), length, length)


@pytest.mark.edge_case("Strides, offsets, sizes")
def test_a_strided_host_array(device, dtype):
    x, y = np.array([1, 2], dtype), np.array([3, 9, 4], dtype)
    assert float(linalg.dot(x, y[::2], backend=device.backend)) == 11
    assert float(linalg.dot(x, y[1:], backend=device.backend)) == 17


def test_broadcast_input(device, dtype):
    x = view(on(device, [2], dtype), 0, [5], [0])
    y = on(device, np.arange(5), dtype)
    assert float(linalg.dot(x, y)) == 20
    assert linalg.axpy(x, y).to_numpy().tolist() == [2, 3, 4, 5, 6]


def test_axpy_of_a_vector_with_itself(device, dtype):
    y = Guarded(np.arange(3000, dtype=dtype), device, [-2])
    linalg.axpy(y.tensor, y.tensor, 2)
    np.testing.assert_array_equal(y.read(), 3 * np.arange(3000))


def test_axpy_between_columns_of_one_matrix(device):
    matrix = on(device, np.arange(12.0))
    linalg.axpy(view(matrix, 0, [4], [3]), view(matrix, 2, [4], [3]))
    assert matrix.to_numpy().reshape(4, 3)[:, 2].tolist() == [2, 8, 14, 20]


def test_axpy_ignores_x_at_alpha_zero(device):
    y = linalg.axpy(on(device, [np.nan, np.inf]), on(device, [1.0, 2.0]), 0)
    assert y.to_numpy().tolist() == [1, 2]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("float32", [3e20, 4e20]),
        ("float32", [3e-30, 4e-30]),
        ("float32", [3e38, 1e38, 1.0, 1e-40]),
        ("float32", [1.3e14, 1.5e14]),
        ("float32", [1.0e-19, 1.2e-19]),
        ("float32", [1e13] * 5000),
        ("float64", [3e-200, 4e-200]),
        ("float64", [3e200, -4e200]),
        ("float64", [1e308, 1e308]),
        ("float64", [1.4e-154, 1.6e-154]),
        ("float64", [1.5e-323, 2e-323]),
    ],
)
@pytest.mark.edge_case("Overflow on the way")
def test_nrm2_neither_overflows_nor_underflows(device, name, values):
    x = np.array(values, name)
    expected = math.hypot(*x.tolist())
    assert_close(linalg.nrm2(on(device, x)), expected, expected)


def test_nrm2_of_values_that_are_not_finite(device, dtype):
    big = np.finfo(dtype).max / 4
    assert float(linalg.nrm2(on(device, [1, -np.inf], dtype))) == np.inf
    for others in ([], [1], [big], [np.inf], [np.finfo(dtype).tiny]):
        assert np.isnan(float(linalg.nrm2(on(device, [*others, np.nan], dtype))))


@pytest.mark.edge_case("Long sums")
def test_long_sums(device):
    ones = on(device, np.ones(20_000_000, np.float32))
    assert float(linalg.dot(ones, ones)) == 2e7
    assert float(linalg.nrm2(ones)) == pytest.approx(math.sqrt(2e7), rel=2e-7)


def test_reductions_repeat_to_the_bit(device, random):
    x, y = (on(device, v) for v in random.standard_normal((2, 1_000_003), np.float32))
    assert len({(float(linalg.dot(x, y)), float(linalg.nrm2(x))) for _ in range(10)}) == 1


@pytest.mark.edge_case("32-bit index")
def test_arrays_past_32_bits_are_refused(device):
    huge = view(on(device, [3], np.float32), 0, [2**31 + 8], [0])
    with pytest.raises(ng.InvalidShapeError, match="x spans 2147483656 elements"):
        linalg.nrm2(huge)


def test_the_longest_array_that_is_allowed(device):
    skip_on_software(device)
    n = 2**31 - 2**16
    ones = view(on(device, [1.0]), 0, [n], [0])
    assert float(linalg.dot(ones, ones)) == n
