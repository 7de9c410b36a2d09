"""syrk and trsm against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

import navatala_gpu as ng
from navatala_gpu import linalg
from support import LAYOUTS, assert_close, laid_out, on, within_reach

MASKS = {"both": np.copy, "lower": np.tril, "upper": np.triu}


@given(
    shape=st.tuples(st.integers(0, 70), st.integers(0, 40)),
    layouts=st.tuples(*[st.sampled_from(LAYOUTS)] * 2),
    triangle=st.sampled_from(list(MASKS)),
    alpha=st.sampled_from([1.0, 0.0, -2.0]),
    beta=st.sampled_from([0.0, 0.5]),
)
def test_syrk(device, dtype, random, shape, layouts, triangle, alpha, beta):
    a, c = (random.standard_normal(s).astype(dtype) for s in [shape, shape[:1] * 2])
    mask = MASKS[triangle](np.ones(c.shape, bool))
    given = a, c if beta else np.where(mask, np.nan, c)
    placed = [laid_out(v, device, layout) for v, layout in zip(given, layouts, strict=True)]
    linalg.syrk(placed[0].tensor, placed[1].tensor, alpha, beta, triangle=triangle)
    a = a.astype(np.longdouble)
    expected = np.where(mask, alpha * a @ a.T + beta * c, c)
    assert_close(placed[1].read(), expected, mask * (2 * abs(a) @ abs(a.T) + abs(c)))


def test_syrk_in_blocks(device, random, impl):
    for n, _ in within_reach(device, [(100, 100), (2113, 2113)]):
        a = random.integers(-9, 9, (n, 5)).astype(np.float32)
        np.testing.assert_array_equal(linalg.syrk(on(device, a), impl=impl), a @ a.T)


@pytest.mark.parametrize("triangle", MASKS)
def test_syrk_of_host_arrays(device, triangle):
    a = np.float32([[1, 2], [3, 4]])
    made = linalg.syrk(a, backend=device.backend, triangle=triangle)
    np.testing.assert_array_equal(made, MASKS[triangle](a @ a.T))
    c = linalg.syrk(a, np.full((2, 2), 7, "f"), backend=device.backend, triangle=triangle)
    np.testing.assert_array_equal(c, np.where(made, made, 7))


def check_trsm(random, device, dtype, shape, layouts, alpha, impl, **form):
    """What lies outside the triangle is NaN."""
    n = shape[0]
    a = (random.uniform(-1, 1, (n, n)) / max(n, 1) + np.diag(random.uniform(1, 2, n))).astype(dtype)
    b = random.standard_normal(shape).astype(dtype)
    is_used = np.tri(n, k=-form["unit_diagonal"], dtype=bool)
    given = np.where(is_used if form["lower"] else is_used.T, a, np.nan)
    is_right = form["side"] == "right"
    expected = b.astype(float)
    if b.size:
        expected = alpha * scipy.linalg.solve_triangular(
            a.astype(float), expected, is_right, form["lower"], form["unit_diagonal"]
        )
    if is_right:
        b, expected = b.T, expected.T
    placed = [laid_out(v, device, k) for v, k in zip([given, b, b * np.nan], layouts, strict=True)]
    triangle, known, solution = (array.tensor for array in placed)
    linalg.trsm(triangle, known, solution, alpha, impl=impl, **form)
    np.testing.assert_array_equal(placed[1].read(), b)
    linalg.trsm(triangle, known, known, alpha, impl=impl, **form)
    for result in placed[1:]:
        assert_close(result.read(), expected, abs(expected).max(initial=0), 16)


@given(
    shape=st.lists(st.integers(0, 70), min_size=1, max_size=2).map(tuple),
    layouts=st.tuples(*[st.sampled_from(LAYOUTS)] * 3),
    alpha=st.sampled_from([1.0, 0.0, -2.0]),
    lower=st.booleans(),
    unit=st.booleans(),
    side=st.sampled_from(["left", "right"]),
)
def test_trsm(device, dtype, random, shape, layouts, alpha, lower, unit, side):
    form = {"lower": lower, "unit_diagonal": unit, "side": side}
    check_trsm(random, device, dtype, shape, layouts, alpha, "auto", **form)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("lower", [True, False])
def test_trsm_in_blocks(device, random, impl, lower, side):
    form = {"lower": lower, "unit_diagonal": False, "side": side}
    for shape, layout in [((257, 131), "rows"), ((100,), "scattered")]:
        check_trsm(random, device, np.dtype("float32"), shape, [layout] * 3, 1.0, impl, **form)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a, b: linalg.trsm(b, b, lower=True), ng.InvalidShapeError, "a must be square"),
        (lambda a, b: linalg.trsm(a, b.T, lower=True), ng.InvalidShapeError, "b must have shape"),
        (lambda a, b: linalg.trsm(a, a, a, lower=True), ng.InvalidArgumentError, "x overlaps a"),
        (lambda a, b: linalg.trsm(a, b, b[::-1], lower=1), ng.InvalidArgumentError, "x overlaps b"),
        (lambda a, b: linalg.trsm(a, b, b, lower="U"), ng.InvalidDTypeError, "True or False"),
        (lambda a, b: linalg.trsm(a, b, b, lower=0, side="R"), ValueError, "one of left, right"),
        (lambda a, b: linalg.syrk(a, a), ng.InvalidArgumentError, "c overlaps a"),
        (lambda a, b: linalg.syrk(b.T, a), ng.InvalidShapeError, r"c must have shape \(2, 2\)"),
        (lambda a, b: linalg.syrk(b, a, triangle="L"), ValueError, "one of both, lower, upper"),
    ],
)
def test_refusals_write_nothing(call, error, message):
    a, b = np.full((3, 3), 2.0), np.full((3, 2), 2.0)
    with pytest.raises(error, match=message):
        call(a, b)
    assert (a == 2).all() and (b == 2).all()


def test_trsm_is_refused_before_it_writes(monkeypatch):
    a, b = np.repeat(np.eye(64) * 2, 2, axis=1)[:, ::2], np.ones((64, 2))
    monkeypatch.setenv("NAVATALA_GPU_GEMM_IMPL", "fastest")
    with pytest.raises(ng.InvalidArgumentError, match="fastest"):
        linalg.trsm(a, b, b, lower=True)
    monkeypatch.setenv("NAVATALA_GPU_GEMM_IMPL", "vendor")
    np.testing.assert_array_equal(linalg.trsm(a, b, b, lower=True), 0.5)
