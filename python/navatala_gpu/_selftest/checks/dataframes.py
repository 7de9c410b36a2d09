"""Columns with validity masks, against NumPy. A null row holds a value that would show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import dataframe
from ...runtime import Tensor
from ..comparisons import EXACT, Array, Tolerance, summing
from ..entry import Comparisons, check
from ..trial import Trial, fetch

_ROWS, _OTHER_ROWS = 10_007, 5003
_Compare = Callable[..., Comparisons]


def _words(present: Array) -> Array:
    return np.packbits(np.pad(present, (0, -len(present) % 32)), bitorder="little").view("<u4")


def _blank_mask(trial: Trial, rows: int = _ROWS) -> Tensor:
    return trial.poisoned(-(-rows // 32), dtype="uint32")


@dataclass(frozen=True)
class _Column:
    values: Array
    present: Array

    @classmethod
    def of(cls, trial: Trial, rows: int = _ROWS) -> "_Column":
        return cls(trial.numbers(rows), trial.random.random(rows) < 0.7)

    def placed(self, trial: Trial) -> tuple[Tensor, Tensor]:
        return trial.put(self.values), trial.put(_words(self.present), "uint32")

    def held_by(self, trial: Trial, values: Tensor, mask: Tensor, scale: Any = 0) -> Comparisons:
        """The values of null rows are not compared."""
        yield trial.same("the mask", mask, _words(self.present))
        found = fetch(values).reshape(-1)[self.present]
        yield trial.close("the values", found, self.values[self.present], scale)


def _operation(tolerance: Tolerance, *names: str, **options: Any) -> Callable[[_Compare], _Compare]:
    """Enters ``compare(trial, function, **options)`` for each of these functions."""

    def register(compare: _Compare) -> _Compare:
        for name in names:
            function = getattr(dataframe, name)
            check(f"dataframe.{name}", tolerance, function=function, **options)(compare)
        return compare

    return register


@_operation(EXACT, "reduce_max_i32", reference=np.max)
@_operation(EXACT, "reduce_min_i32", reference=np.min)
@_operation(EXACT, "reduce_sum_i32_to_i64", reference=np.sum, dtype="int64")
@_operation(summing(_ROWS), "reduce_sum", reference=np.sum)
def reduce(trial: Trial, function: Any, reference: Any, dtype: str | None = None) -> Comparisons:
    column = _Column.of(trial)
    column.present[[column.values.argmin(), column.values.argmax()]] = False
    kept, out = column.values[column.present], (trial.poisoned(dtype=dtype), _blank_mask(trial, 1))
    function(*column.placed(trial), *out, _ROWS)
    expected = _Column(np.array([reference(kept)]), np.array([True]))
    yield from expected.held_by(trial, *out, np.abs(kept).sum())
    function(*_Column(column.values, np.zeros(_ROWS, bool)).placed(trial), *out, _ROWS)
    yield trial.same("the mask, with no row present", out[1], [0])


@_operation(EXACT, "fill_null", "fill_null_i32")
def fill_null(trial: Trial, function: Any) -> Comparisons:
    column, out = _Column.of(trial), (trial.poisoned(_ROWS), _blank_mask(trial))
    function(*column.placed(trial), *out, -7, _ROWS)
    expected = _Column(np.where(column.present, column.values, -7), np.ones(_ROWS, bool))
    yield from expected.held_by(trial, *out)


@_operation(EXACT, "gather", "gather_i32")
def gather(trial: Trial, function: Any) -> Comparisons:
    column, out = _Column.of(trial, _OTHER_ROWS), (trial.poisoned(_ROWS), _blank_mask(trial))
    indices = trial.random.integers(-99, _OTHER_ROWS + 99, _ROWS)
    function(*column.placed(trial), trial.put(indices, "int32"), *out, _OTHER_ROWS, _ROWS)
    sources = indices % _OTHER_ROWS
    present = (sources == indices) & column.present[sources]
    yield trial.same("the mask", out[1], _words(present))
    yield trial.same("the values", out[0], np.where(present, column.values[sources], 0))


@_operation(EXACT, "scatter", "scatter_i32")
def scatter(trial: Trial, function: Any) -> Comparisons:
    """No two rows have one target, and a null's target is null already."""
    column, target = _Column.of(trial, _OTHER_ROWS), _Column.of(trial)
    indices = trial.random.permutation(_ROWS + 198)[:_OTHER_ROWS] - 99
    is_inside = (indices >= 0) & (indices < _ROWS)
    target.present[indices[is_inside & ~column.present]] = False
    out = target.placed(trial)
    function(*column.placed(trial), trial.put(indices, "int32"), *out, _OTHER_ROWS, _ROWS)
    moves = is_inside & column.present
    target.values[indices[moves]], target.present[indices[moves]] = column.values[moves], True
    yield from target.held_by(trial, *out)


@_operation(EXACT, "compact_by_mask", "compact_by_mask_i32")
def compact_by_mask(trial: Trial, function: Any) -> Comparisons:
    column, keeps = _Column.of(trial), trial.random.random(_ROWS) < 0.4
    choice = trial.put(keeps, "uint32"), trial.put(keeps.cumsum() - keeps, "uint32")
    out = trial.poisoned(keeps.sum()), _blank_mask(trial, keeps.sum())
    function(*column.placed(trial), *choice, *out, _ROWS)
    yield from _Column(column.values[keeps], column.present[keeps]).held_by(trial, *out)


@_operation(EXACT, "coalesce")
def coalesce(trial: Trial, function: Any) -> Comparisons:
    first, second = _Column.of(trial), _Column.of(trial)
    out = trial.poisoned(_ROWS), _blank_mask(trial)
    function(*first.placed(trial), *second.placed(trial), *out, _ROWS)
    values = np.where(first.present, first.values, second.values)
    yield from _Column(values, first.present | second.present).held_by(trial, *out)


@_operation(EXACT, "copy_if_valid")
def copy_if_valid(trial: Trial, function: Any) -> Comparisons:
    source, target, written = _Column.of(trial), _Column.of(trial), _blank_mask(trial)
    values, mask = target.placed(trial)
    function(*source.placed(trial), mask, values, written, _ROWS)
    both = source.present & target.present
    yield trial.same("the mask", written, _words(both))
    yield trial.same("the values", values, np.where(both, source.values, target.values))


@_operation(summing(_ROWS), "inclusive_scan_sum_valid_prefix")
def scan_to_first_null(trial: Trial, function: Any) -> Comparisons:
    column, first_null = _Column.of(trial), 9001
    column.present[: first_null + 1] = np.arange(first_null + 1) < first_null
    out = trial.poisoned(_ROWS), _blank_mask(trial)
    function(*column.placed(trial), *out, _ROWS)
    expected = _Column(column.values.cumsum(), np.arange(_ROWS) < first_null)
    yield from expected.held_by(trial, *out, np.abs(column.values[:first_null]).cumsum())


@_operation(EXACT, "inclusive_scan_sum_i32_to_i64_skip_nulls")
def scan_past_nulls(trial: Trial, function: Any) -> Comparisons:
    column, out = _Column.of(trial), (trial.poisoned(_ROWS, dtype="int64"), _blank_mask(trial))
    function(*column.placed(trial), *out, _ROWS)
    sums = (column.values * column.present).cumsum(dtype=np.int64)
    yield from _Column(sums, column.present).held_by(trial, *out)


@_operation(EXACT, "is_null", reference=np.logical_not, dtype="uint8")
@_operation(EXACT, "is_valid", reference=np.asarray, dtype="uint8")
@_operation(EXACT, "count_valid", reference=np.sum, dtype="uint32")
def read_mask(trial: Trial, function: Any, reference: Any, dtype: str) -> Comparisons:
    present = trial.random.random(_ROWS) < 0.7
    expected = reference(present)
    out = trial.poisoned(*expected.shape, dtype=dtype)
    function(trial.put(_words(present), "uint32"), out, _ROWS)
    yield trial.same("the result", out, expected)


@_operation(EXACT, "fill_constant", "fill_constant_i32")
def fill_constant(trial: Trial, function: Any) -> Comparisons:
    yield trial.same("the values", function(trial.poisoned(_ROWS), -7, _ROWS), np.full(_ROWS, -7))


@_operation(EXACT, "fill_range")
def fill_range(trial: Trial, function: Any) -> Comparisons:
    yield trial.same("the values", function(trial.poisoned(_ROWS), _ROWS, -7), np.arange(_ROWS) - 7)


@_operation(EXACT, "fill_validity_all_null", is_present=False)
@_operation(EXACT, "fill_validity_all_valid", is_present=True)
def fill_mask(trial: Trial, function: Any, is_present: bool) -> Comparisons:
    expected = _words(np.full(_ROWS, is_present))
    yield trial.same("the mask", function(_blank_mask(trial), _ROWS), expected)
