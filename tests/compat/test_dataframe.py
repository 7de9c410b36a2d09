"""The dataframe operations, against NumPy."""

import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu import dataframe
from support import Guarded, numbers, on, view, within_reach

SIZES = [0, 1, 31, 32, 33, 255, 257, 1025, 4099, 70_001]
NULLS = 0.3


@pytest.fixture(params=["float32", "float64", "int32"])
def kind(request):
    return np.dtype(request.param)


def for_kind(name, kind):
    return getattr(dataframe, f"{name}_i32" if kind == np.int32 else name)


def mask_of(present, spare=False):
    """The spare high bits are set in an input, which must not matter."""
    bits = np.full(-(-len(present) // 32) * 32, spare)
    bits[: len(present)] = present
    return np.packbits(bits, bitorder="little").view(np.uint32)


class Column:
    def __init__(self, values, present, place):
        self.values, self.present = values, present
        self.stored = place(values), place(mask_of(present, spare=True))
        self.tensors = [part.tensor for part in self.stored]

    def assert_holds(self, values, present, spare=False):
        np.testing.assert_array_equal(self.stored[0].read(), values, strict=True)
        np.testing.assert_array_equal(self.stored[1].read(), mask_of(present, spare), strict=True)


class Case:
    """Makes guarded arrays of one stride, with n rows unless it is told otherwise."""

    def __init__(self, device, random, n, stride):
        self.device, self.random, self.n, self.stride = device, random, n, stride

    def place(self, values):
        return Guarded(values, self.device, [self.stride] * np.ndim(values), shift=1)

    def column(self, kind, n=None, nulls=NULLS, values=None):
        n = self.n if n is None else n
        values = numbers(self.random, np.dtype(kind), n) if values is None else values
        return Column(values, self.random.random(n) >= nulls, self.place)

    def summable(self, kind, nulls):
        """Whole numbers, so that every order of summing is exact. A null hides a NaN."""
        column = self.column(kind, nulls=nulls)
        if kind == np.int32:
            return column
        whole = self.random.integers(-9, 10, self.n)
        return Column(
            np.where(column.present, whole, np.nan).astype(kind), column.present, self.place
        )


@pytest.fixture
def cases(device, random):
    layouts = [*((n, 1) for n in within_reach(device, SIZES)), (33, -2), (1025, 3)]
    return [Case(device, random, n, stride) for n, stride in layouts]


def wide(kind):
    return np.dtype(np.int64) if kind == np.int32 else kind


def test_reductions(cases, kind):
    reductions = {dataframe.reduce_sum: np.sum}
    if kind == np.int32:
        reductions = {
            dataframe.reduce_sum_i32_to_i64: np.sum,
            dataframe.reduce_min_i32: np.min,
            dataframe.reduce_max_i32: np.max,
        }
    for case in cases:
        for nulls in (NULLS, 0.999, 1):
            data = case.summable(kind, nulls)
            kept = data.values[data.present].astype(wide(kind))
            for function, reference in reductions.items():
                result = case.place((wide(kind) if reference is np.sum else kind).type(7))
                valid = case.place(np.uint32([6]))
                given = function(*data.tensors, result.tensor, valid.tensor, case.n)
                assert given is result.tensor
                assert result.read() == (reference(kept) if kept.size else 0)
                assert valid.read().tolist() == [kept.size > 0]


@pytest.mark.parametrize("value", [-(2**31), 2**31 - 1])
def test_the_extremes_of_int32_are_values_like_any_other(device, value):
    for function in (dataframe.reduce_min_i32, dataframe.reduce_max_i32):
        result, valid = np.zeros((), np.int32), np.zeros((), np.uint32)
        function(np.int32([0, value]), np.uint32([2]), result, valid, 2, device.backend)
        assert (result, valid) == (value, 1)


def test_a_long_sum_stays_accurate(device):
    for n in within_reach(device, [20_000_000 if device.is_gpu or device == "cpu" else 1_600_000]):
        data = dataframe.fill_constant(ng.Tensor.empty(n, "float32", device), 0.1, n)
        valid = dataframe.fill_validity_all_valid(ng.Tensor.empty(n // 32, "uint32", device), n)
        total = dataframe.reduce_sum(data, valid, on(device, 0, "f"), on(device, [0], "u4"), n)
        assert float(total) == pytest.approx(0.1 * n, rel=1e-5)
        dataframe.inclusive_scan_sum_valid_prefix(data, valid, data, valid, n)
        sums = view(data, 999, [n // 1000], [1000]).to_numpy()
        np.testing.assert_allclose(sums, np.arange(1000, n + 1, 1000) * 0.1, rtol=3e-5)


def test_fill_null(cases, kind):
    for case in cases:
        data = case.column(kind)
        for out in (case.column(kind), data):
            for_kind("fill_null", kind)(*data.tensors, *out.tensors, -7, case.n)
            out.assert_holds(np.where(data.present, data.values, kind.type(-7)), [True] * case.n)


def wild_indices(case, limit):
    indices = case.random.integers(-2, limit + 2, case.n).astype(np.int32)
    indices[5:7] = [-(2**31), 2**31 - 1][: len(indices[5:7])]
    return indices, (indices >= 0) & (indices < limit)


def test_gather(cases, kind):
    for case in cases:
        for rows in (0, case.n // 2 + 3):
            data, out = case.column(kind, rows), case.column(kind)
            indices, inside = wild_indices(case, rows)
            places = case.place(indices).tensor
            for_kind("gather", kind)(*data.tensors, places, *out.tensors, rows, case.n)
            values, present = np.zeros(case.n, kind), inside.copy()
            present[inside] = data.present[indices[inside]]
            values[present] = data.values[indices[present]]
            out.assert_holds(values, present)


def test_scatter(cases, kind):
    for case in cases:
        for rows in (0, case.n // 2 + 3):
            data, out = case.column(kind), case.column(kind, rows, nulls=0.7)
            indices, inside = wild_indices(case, rows)
            places = case.place(indices).tensor
            for_kind("scatter", kind)(*data.tensors, places, *out.tensors, case.n, rows)
            values, present = out.values.copy(), out.present.copy()
            for sources in (inside & ~data.present, inside & data.present):
                values[indices[sources]] = data.values[sources]
            present[indices[inside & data.present]] = True
            out.assert_holds(values, present, spare=True)


def test_compact_by_mask(cases, kind):
    for case in cases:
        for share, spare_rows in ((0, 0), (0.5, 0), (0.5, 70), (1, 0)):
            data, chosen = case.column(kind), case.random.random(case.n) < share
            mask, kept = chosen.astype(np.uint32), chosen.sum()
            selection = (case.place(v).tensor for v in (mask, mask.cumsum(dtype="u4") - mask))
            out = case.column(kind, kept + spare_rows)
            for_kind("compact_by_mask", kind)(*data.tensors, *selection, *out.tensors, case.n)
            values = np.r_[data.values[chosen], out.values[kept:]]
            out.assert_holds(values, np.r_[data.present[chosen], np.zeros(spare_rows, bool)])


def test_coalesce(cases, dtype):
    for case in cases:
        a, b = case.column(dtype, nulls=0.5), case.column(dtype)
        values = np.where(a.present, a.values, np.where(b.present, b.values, dtype.type(0)))
        for out in (case.column(dtype), a):
            dataframe.coalesce(*a.tensors, *b.tensors, *out.tensors, case.n)
            out.assert_holds(values, a.present | b.present)


def test_copy_if_valid(cases, dtype):
    for case in cases:
        src, dst = case.column(dtype), case.column(dtype)
        both = src.present & dst.present
        for out in (Column(dst.values, ~both, case.place), dst):
            dataframe.copy_if_valid(*src.tensors, dst.tensors[1], *out.tensors, case.n)
            out.assert_holds(np.where(both, src.values, dst.values), both)


def test_running_sums(cases, kind):
    for case in cases:
        for nulls in (0, NULLS, 2 / (case.n + 1)):
            data, out = case.summable(kind, nulls), case.column(wide(kind))
            if kind == np.int32:
                scan, present = dataframe.inclusive_scan_sum_i32_to_i64_skip_nulls, data.present
            else:
                scan = dataframe.inclusive_scan_sum_valid_prefix
                present = np.logical_and.accumulate(data.present)
            scan(*data.tensors, *out.tensors, case.n)
            terms = np.where(data.present, data.values, 0)
            out.assert_holds(terms.cumsum(dtype=wide(kind)), present)


def test_reading_masks(cases, device):
    for case in cases:
        data = case.column("int32")
        count = case.place(np.uint32(7))
        dataframe.count_valid(data.tensors[1], count.tensor, case.n)
        assert count.read() == data.present.sum()
        for function, flags in (
            (dataframe.is_valid, data.present),
            (dataframe.is_null, ~data.present),
        ):
            for start in (64, 65):
                expected = np.full(case.n + 130, 9, np.uint8)
                memory = on(device, expected)
                function(data.tensors[1], view(memory, start, [case.n], [1]), case.n)
                expected[start : start + case.n] = flags
                np.testing.assert_array_equal(memory.to_numpy(), expected)


def test_strided_bytes_are_written_on_the_host_and_refused_elsewhere(device):
    flags = np.full(7, 9, np.uint8)
    dataframe.is_valid(np.uint32([0b0110]), flags[::-2], 4, device.backend)
    assert flags.tolist() == [0, 9, 1, 9, 1, 9, 0]
    if device != "cpu":
        with pytest.raises(ng.NonContiguousError, match="output is uint8"):
            dataframe.is_valid(on(device, [6], "u4"), view(on(device, flags), 0, [4], [2]), 4)


def test_fills(cases, kind):
    for case in cases:
        out, n = case.column(kind), case.n
        for_kind("fill_constant", kind)(out.tensors[0], -3, n)
        dataframe.fill_validity_all_valid(out.tensors[1], n)
        out.assert_holds(np.full(n, -3, kind), [True] * n)
        dataframe.fill_validity_all_null(out.tensors[1], n)
        for start in (-(2**31), -5, 2**31 - max(n, 1)) if kind == np.int32 else ():
            dataframe.fill_range(out.tensors[0], n, start)
            out.assert_holds((start + np.arange(n)).astype(kind), [False] * n)


def test_host_arrays_are_copied_in_and_out(device):
    data, valid, queue = np.float32([1, 2, 3]), np.uint32([0b101]), ng.Queue(device)
    out, out_valid = np.full(8, 9, "f"), np.uint32([0b1000])
    arrays = data, valid, np.int32([2, 0, 7]), out[::2], out_valid
    assert dataframe.scatter(*arrays, 3, 4, queue=queue) is arrays[3]
    assert (out.tolist(), out_valid[0]) == ([2, 9, 9, 9, 1, 9, 9, 9], 0b1100)
    selection = np.uint32([0, 1, 1]), np.uint32([0, 0, 1])
    dataframe.compact_by_mask(data, valid, *selection, out[:3], out_valid, 3, device.backend)
    assert (out[:3].tolist(), out_valid[0]) == ([2, 3, 9], 0b10)
    dataframe.copy_if_valid(data, valid, np.uint32([3]), out[:3], out_valid, 3, device.backend)
    assert (out[:3].tolist(), out_valid[0]) == ([1, 3, 9], 1)


def test_a_graph_holds_the_operations_that_do_not_wait(device):
    data, valid = on(device, [1, 2, 3], "f"), on(device, [0b101], "u4")
    sums, sums_valid, queue = on(device, [0] * 3, "f"), on(device, [0], "u4"), ng.Queue(device)
    flags = on(device, [9] * 3, "u1")
    with queue.capture() as graph:
        dataframe.inclusive_scan_sum_valid_prefix(data, valid, sums, sums_valid, 3)
        dataframe.is_null(sums_valid, flags, 3)
    graph.launch()
    assert (sums.to_numpy().tolist(), flags.to_numpy().tolist()) == ([1, 1, 4], [0, 1, 1])


SHAPE, DTYPE, ARGUMENT = ng.InvalidShapeError, ng.InvalidDTypeError, ng.InvalidArgumentError
REFUSALS = [
    ("fill_null", {"count": 4}, SHAPE, r"data must have shape \(4,\) to match count"),
    ("fill_null", {"count": -1}, ARGUMENT, "count must not be negative"),
    ("fill_null", {"count": 3.0}, DTYPE, "count must be an integer"),
    ("fill_null", {"count": 2**40}, SHAPE, "count spans"),
    ("fill_null", {"fill_value": "1"}, DTYPE, "fill_value must be a real number"),
    ("fill_null", {"data": np.int32([1, 2, 3])}, DTYPE, "data must be float32 or float64"),
    ("fill_null", {"data": np.ones((3, 1), "f")}, SHAPE, "data must have rank 1"),
    ("fill_null", {"input_valid": np.int32([7])}, DTYPE, "input_valid must be uint32"),
    ("fill_null", {"output_valid": np.uint32([9, 9])}, SHAPE, "output_valid must have shape"),
    ("fill_null", {"output": np.float16([9, 9, 9])}, DTYPE, "output must be float32"),
    ("fill_null_i32", {"fill_value": 2**31}, ARGUMENT, "fill_value must be from"),
    ("fill_null_i32", {"fill_value": 0.5}, DTYPE, "fill_value must be an integer"),
    ("fill_null_i32", {"data": np.float32([1, 2, 3])}, DTYPE, "data must be int32"),
    ("reduce_sum", {}, SHAPE, "output must have rank 0"),
    ("reduce_sum_i32_to_i64", {"output": np.array(9, "i4")}, DTYPE, "output must be int64"),
    ("gather", {"indices": np.int64([0, 1, 2])}, DTYPE, "indices must be int32"),
    ("gather", {"output_count": 2}, SHAPE, "indices .* to match output_count"),
    ("scatter", {"indices": np.int32([0])}, SHAPE, "indices .* to match input_count"),
    ("compact_by_mask", {"mask": np.uint32([1, 2, 1])}, ARGUMENT, r"mask\[1\] must be 0 or 1"),
    ("compact_by_mask", {"prefix_sum": np.uint32([1, 1, 2])}, ARGUMENT, r"sum\[0\] must be 0"),
    ("compact_by_mask", {"prefix_sum": np.uint32([0, 1, 2**31])}, ARGUMENT, r"sum\[2\] must be 1"),
    ("compact_by_mask", {"output": np.float32([9])}, ARGUMENT, "keeps 2 rows, but output has"),
    ("is_valid", {}, DTYPE, "output must be uint8"),
    ("fill_range", {"start": 2**31 - 2}, ARGUMENT, "overflows int32"),
    ("fill_range", {"start": -(2**70)}, ARGUMENT, "start must be from"),
]


@pytest.mark.parametrize(("name", "changes", "error", "words"), REFUSALS)
def test_a_refusal_names_the_argument_and_writes_nothing(device, name, changes, error, words):
    kind = "i4" if "i32" in name or name == "fill_range" else "f4"
    given = {
        "data": np.array([1, 2, 3], kind),
        "input_valid": np.uint32([7]),
        "indices": np.int32([0, 1, 2]),
        "mask": np.uint32([1, 0, 1]),
        "prefix_sum": np.uint32([0, 1, 1]),
        "output": np.full(3, 9, kind),
        "output_valid": np.uint32([9]),
        **dict.fromkeys(["count", "input_count", "output_count", "fill_value"], 3),
        **changes,
    }
    given = {k: on(device, v) if isinstance(v, np.ndarray) else v for k, v in given.items()}
    function = getattr(dataframe, name)
    with pytest.raises(error, match=words):
        function(**{k: v for k, v in given.items() if k in function.__annotations__})
    assert all((given[output].to_numpy() == 9).all() for output in ("output", "output_valid"))


def test_outputs_that_overlap_or_are_read_only_are_refused():
    data, valid, out_valid = np.ones(4, "f"), np.uint32([7]), np.uint32([0])
    with pytest.raises(ARGUMENT, match="output overlaps data"):
        dataframe.fill_null(data[:3], valid, data[1:], out_valid, 0, 3)
    with pytest.raises(ARGUMENT, match="output overlaps data"):
        dataframe.gather(data, valid, np.int32([3, 2, 1, 0]), data, out_valid, 4, 4)
    out = np.zeros(4, "f")
    with pytest.raises(ARGUMENT, match="output_valid overlaps output"):
        dataframe.fill_null(data, valid, out, out.view("u4")[:1], 0, 4)
    data.flags.writeable = False
    with pytest.raises(PermissionError, match="output"):
        dataframe.fill_constant(data, 0, 4)
