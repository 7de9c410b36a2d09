"""scal, asum, iamax, gemv and ger against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import navatala_gpu as ng
from navatala_gpu import linalg
from support import (
    LAYOUTS,
    SIZES,
    Guarded,
    assert_close,
    laid_out,
    on,
    skip_on_software,
    within_reach,
)

SHAPES = [(1, 1), (1, 257), (255, 1), (3, 5), (67, 33), (1025, 7), (5, 3001), (130, 140)]
SHAPES += [(2100, 301), (2, 70_001), (70_001, 3)]


@pytest.mark.parametrize("step", [1, -3])
def test_scal_asum_and_iamax(device, dtype, random, step):
    for n in within_reach(device, SIZES):
        values = random.standard_normal(n).astype(dtype)
        x = Guarded(values, device, [step], shift=1)
        total = abs(values.astype(np.longdouble)).sum()
        assert_close(linalg.asum(x.tensor), total, total)
        if n:
            assert int(linalg.iamax(x.tensor)) == abs(values).argmax()
        assert linalg.scal(x.tensor, -1.5) is x.tensor
        np.testing.assert_array_equal(x.read(), values * dtype.type(-1.5))


@pytest.mark.parametrize(
    ("values", "expected"),
    [([0, 0, 0], 0), ([1, -3, 3], 1), ([np.inf, -np.nan, np.nan], 1), ([-0.0, 0, 1e-44], 2)],
)
@pytest.mark.edge_case("Reduction identity")
def test_iamax_takes_the_first(device, dtype, values, expected):
    place = linalg.iamax(on(device, values, dtype))
    assert (place.dtype, place.shape, range(3)[place]) == ("int64", (), expected)


def test_iamax_of_equal_peaks_in_many_tiles(device, dtype):
    values = np.zeros(15_000, dtype)
    values[[4097, 4351, 8200, 14_999]] = [-2, 2, 2, -2]
    assert int(linalg.iamax(on(device, values))) == 4097


def test_iamax_of_nothing_is_refused():
    with pytest.raises(ng.InvalidShapeError, match="x is empty"):
        linalg.iamax(np.ones(0))


@pytest.mark.edge_case("Long sums")
def test_long_sums(device):
    skip_on_software(device)
    n = 20_000_000
    ones, column = on(device, np.ones(n, np.float32)), on(device, np.ones((n, 2), np.float32))
    assert float(linalg.asum(ones)) == n
    assert linalg.gemv(column.T, ones).to_numpy().tolist() == [n, n]
    assert linalg.gemv(on(device, np.ones((2, n), np.float32)), ones).to_numpy().tolist() == [n, n]
    assert int(linalg.iamax(on(device, np.r_[np.ones(n, np.float32), np.float32(-3)]))) == n


def check_gemv(random, device, dtype, shape, layouts, alpha, beta):
    a, x, y = (random.standard_normal(s).astype(dtype) for s in [shape, shape[1], shape[0]])
    given = a if alpha else a * np.nan, x, y if beta else y * np.nan
    placed = [laid_out(v, device, layout) for v, layout in zip(given, layouts, strict=True)]
    linalg.gemv(*(array.tensor for array in placed), alpha, beta)
    a, y = a.astype(np.longdouble), y.astype(np.longdouble)
    magnitude = abs(alpha) * abs(a) @ abs(x) + abs(beta * y)
    assert_close(placed[2].read(), alpha * a @ x + beta * y, magnitude)


@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.edge_case("Output read at beta = 0")
def test_gemv(device, dtype, random, layout):
    for shape in within_reach(device, SHAPES):
        check_gemv(random, device, dtype, shape, [layout, "rows", "rows"], 1.0, 0.0)
        check_gemv(random, device, dtype, shape, [layout, "scattered", "backwards"], -0.5, 2.0)


ANY_CASE = {
    "shape": st.tuples(st.integers(0, 70), st.integers(0, 70)),
    "layouts": st.tuples(*[st.sampled_from(LAYOUTS)] * 3),
    "alpha": st.sampled_from([1.0, 0.0, -2.5]),
}


@given(**ANY_CASE, beta=st.sampled_from([0.0, 1.0, 0.25]))
def test_gemv_in_any_layout(device, dtype, random, shape, layouts, alpha, beta):
    check_gemv(random, device, dtype, shape, layouts, alpha, beta)


def test_an_infinity_stays_in_its_row(device):
    a = np.ones((5, 7), np.float32)
    a[4, 6] = np.inf
    for matrix in (on(device, a), on(device, a.T).T):
        product = linalg.gemv(matrix, on(device, np.ones(7, np.float32)))
        assert product.to_numpy().tolist() == [7] * 4 + [np.inf]


@given(**ANY_CASE)
def test_ger(device, dtype, random, shape, layouts, alpha):
    x, y, a = (random.standard_normal(s).astype(dtype) for s in [*shape, shape])
    placed = [laid_out(v, device, layout) for v, layout in zip([x, y, a], layouts, strict=True)]
    outer = alpha * np.outer(x.astype(np.longdouble), y)
    assert_close(linalg.ger(placed[0].tensor, placed[1].tensor, alpha=alpha), outer, abs(outer))
    linalg.ger(*(array.tensor for array in placed), alpha)
    assert_close(placed[2].read(), a + outer, abs(a) + abs(outer))


def test_ger_with_long_rows(device, random):
    x, y = np.float32([2, -1]), random.standard_normal(9000, np.float32)
    np.testing.assert_array_equal(linalg.ger(x, y, backend=device.backend), np.outer(x, y))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a, x: linalg.gemv(a, x[:2]), ng.InvalidShapeError, r"x must have shape \(3,\)"),
        (lambda a, x: linalg.gemv(x, x), ng.InvalidShapeError, "a must have rank 2"),
        (lambda a, x: linalg.gemv(a, x, x), ng.InvalidArgumentError, "y overlaps x"),
        (lambda a, x: linalg.gemv(a, x, beta=1), ng.InvalidArgumentError, "there is no y"),
        (lambda a, x: linalg.ger(x, x[:2], a), ng.InvalidShapeError, r"a must have shape \(3, 2"),
        (lambda a, x: linalg.ger(a[0], x, a), ng.InvalidArgumentError, "a overlaps x"),
        (lambda a, x: linalg.scal(x.view(int), 2), ng.InvalidDTypeError, "x must be float32 or"),
        (lambda a, x: linalg.iamax(x, np.empty(())), ng.InvalidDTypeError, "result must be int64"),
    ],
)
def test_refusals_write_nothing(call, error, message):
    a, x = np.ones((3, 3)), np.ones(3)
    with pytest.raises(error, match=message):
        call(a, x)
    assert (a == 1).all() and (x == 1).all()
