"""The regression metrics, against NumPy in higher precision."""

import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu import ml
from support import Guarded, on, run_python, within_reach


def references(y, p):
    """For each metric, the means that it is given, and its value with those."""
    y, error = y.astype(np.longdouble), y.astype(np.longdouble) - p
    centre, bias = (p.dtype.type(values.mean()) for values in (y, error))
    spread = ((y - centre) ** 2).sum()
    return {
        ml.mean_squared_error: ([], (error**2).mean()),
        ml.root_mean_squared_error: ([], np.sqrt((error**2).mean())),
        ml.mean_absolute_error: ([], abs(error).mean()),
        ml.mean_absolute_percentage_error: ([], 100 * abs(error / y).mean()),
        ml.r2_score: ([centre], 1 - (error**2).sum() / spread),
        ml.explained_variance_score: ([bias, centre], 1 - ((error - bias) ** 2).sum() / spread),
    }


def assert_all_agree(device, y, p, stride=1):
    vectors = [Guarded(values, device, [stride]).tensor for values in (y, p)]
    with np.errstate(all="ignore"):
        for metric, (means, expected) in references(y, p).items():
            result = Guarded(y.dtype.type(7), device)
            given = metric(*vectors, *(on(device, m) for m in means), result.tensor, len(y))
            assert given is result.tensor
            limits = np.finfo(y.dtype)
            np.testing.assert_allclose(
                result.read(),
                y.dtype.type(expected),
                32 * limits.eps,
                limits.tiny,
                True,
                metric.__name__,
            )


def pairs(random, dtype, n, scale=1.0):
    y = random.uniform(1, 5, n) * random.choice([-1, 1], n)
    return (y * scale).astype(dtype), ((y + random.normal(0.3, 1, n)) * scale).astype(dtype)


def test_metrics(device, dtype, random):
    for n in within_reach(device, [1, 2, 31, 32, 33, 255, 257, 4099, 300_007]):
        assert_all_agree(device, *pairs(random, dtype, n))
    assert_all_agree(device, *pairs(random, dtype, 257), stride=-2)


def test_nothing_overflows_or_underflows_on_the_way(device, dtype, random):
    powers = [-100, -44, -40, 45, 48, 61, 100, 120]
    if dtype == np.float64:
        powers = [-900, -403, 494, 509, 1015] if np.finfo(np.longdouble).maxexp > 1024 else [-403]
    for power in powers:
        assert_all_agree(device, *pairs(random, dtype, 1000, 2.0**power))


def test_long_sums_stay_accurate(device):
    for n in within_reach(device, [20_000_000 if device.is_gpu or device == "cpu" else 1_600_000]):
        y, p = (
            ng.dataframe.fill_constant(ng.Tensor.empty(n, "float32", device), v, n)
            for v in (0.2, 0.1)
        )
        assert float(ml.mean_absolute_error(y, p)) == pytest.approx(0.1, rel=2e-5)
        assert float(ml.mean_squared_error(y, p)) == pytest.approx(0.01, rel=2e-5)


def test_zeros_and_nans_follow_ieee_arithmetic(device):
    for y, p in [([0, 1], [1, 1]), ([0, 1], [0, 2]), ([2, 2], [2, 2]), ([2, 2], [1, 4])]:
        assert_all_agree(device, np.float32(y), np.float32(p))
    for special in (np.nan, np.inf):
        assert_all_agree(device, np.float32([1, 2, 3e30]), np.float32([1, special, 0]))


def test_a_result_that_is_left_out_is_the_kind_of_array_that_came_in(device):
    y, p = np.float32([2, 4]), np.float32([1, 6])
    result = ml.mean_absolute_percentage_error(y, p, backend=device.backend)
    assert (type(result), result.shape, result) == (np.ndarray, (), 50)
    assert ml.mean_squared_error(on(device, y), on(device, p), sync=True).to_numpy() == 2.5


def test_refusals(device):
    y, result, empty = on(device, [1, 2], "f"), on(device, 9, "f"), on(device, [], "f")
    with pytest.raises(ng.InvalidArgumentError, match="count must be at least 1"):
        ml.mean_squared_error(empty, empty, result, 0)
    with pytest.raises(ng.InvalidShapeError, match="y_pred must have shape"):
        ml.mean_absolute_error(y, empty, result, 2)
    with pytest.raises(ng.InvalidDTypeError, match="y_true must be float32 or float64"):
        ml.mean_absolute_error(on(device, [1, 2]), y, result, 2)
    with pytest.raises(ng.InvalidShapeError, match="y_mean must have rank 0"):
        ml.r2_score(y, y, y, result, 2)
    with pytest.raises(ng.InvalidDTypeError, match="mean_true must be float32"):
        ml.explained_variance_score(y, y, on(device, 0, "f"), on(device, 0), result, 2)
    with pytest.raises(ng.InvalidArgumentError, match="result overlaps y_mean"):
        ml.r2_score(y, y, result, result, 2)
    assert result == 9


def test_they_need_no_scikit_learn():
    code = """
        import sys
        sys.modules["sklearn"] = None
        from navatala_gpu.ml import *
        print(float(mean_squared_error(np.ones(2), np.zeros(2))), supports("r2_score"))
        print(sum(callable(getattr(ng.ml, name)) for name in list_bindings()))
    """
    assert run_python(code) == "1.0 True\n6"
