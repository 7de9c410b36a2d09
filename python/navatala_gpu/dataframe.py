"""Operations on columns that have nulls.

A column is a vector of `count` values, and a validity mask of ``ceil(count / 32)`` uint32 words.
Row i is present if bit ``i % 32`` of word ``i // 32`` is 1. The spare high bits of an input are
ignored, and those of an output are 0. Values are float32 or float64, or int32 where the name says.

The caller allocates the outputs, and the first is returned. Arrays, `backend`, `queue` and `sync`
are as in `linalg`.
"""

from typing import Any, TypeVar

from ._native import core
from .runtime import Queue
from .runtime.capabilities import bindings_of, module_supports

__all__ = [
    "coalesce",
    "compact_by_mask",
    "compact_by_mask_i32",
    "copy_if_valid",
    "count_valid",
    "fill_constant",
    "fill_constant_i32",
    "fill_null",
    "fill_null_i32",
    "fill_range",
    "fill_validity_all_null",
    "fill_validity_all_valid",
    "gather",
    "gather_i32",
    "inclusive_scan_sum_i32_to_i64_skip_nulls",
    "inclusive_scan_sum_valid_prefix",
    "is_null",
    "is_valid",
    "list_bindings",
    "reduce_max_i32",
    "reduce_min_i32",
    "reduce_sum",
    "reduce_sum_i32_to_i64",
    "scatter",
    "scatter_i32",
    "supports",
]

_Array = TypeVar("_Array")


def reduce_sum(
    data: object,
    input_valid: object,
    output: _Array,
    output_valid: object,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """The sum of the rows that are present, into `output`, which has shape ``()``.

    `output_valid` is one word, whose bit 0 tells whether there were any. With none, `output` is 0.
    """
    arrays = data, input_valid, output, output_valid
    core.column_reduce(arrays, "sum", count, False, (backend, queue, sync))
    return output


def reduce_sum_i32_to_i64(
    data: object,
    input_valid: object,
    output: _Array,
    output_valid: object,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """reduce_sum of int32 data, into an int64."""
    arrays = data, input_valid, output, output_valid
    core.column_reduce(arrays, "sum", count, True, (backend, queue, sync))
    return output


def reduce_min_i32(
    data: object,
    input_valid: object,
    output: _Array,
    output_valid: object,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """The least of the int32 rows that are present. The outputs are as in reduce_sum."""
    arrays = data, input_valid, output, output_valid
    core.column_reduce(arrays, "min", count, True, (backend, queue, sync))
    return output


def reduce_max_i32(
    data: object,
    input_valid: object,
    output: _Array,
    output_valid: object,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """The greatest of the int32 rows that are present. The outputs are as in reduce_sum."""
    arrays = data, input_valid, output, output_valid
    core.column_reduce(arrays, "max", count, True, (backend, queue, sync))
    return output


def fill_null(
    data: object,
    input_valid: object,
    output: _Array,
    output_valid: object,
    fill_value: float,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """`data` with `fill_value` for each null, so every row is present. It can work in place."""
    arrays = data, input_valid, output, output_valid
    core.column_fill_null(arrays, fill_value, count, False, (backend, queue, sync))
    return output


def fill_null_i32(
    data: object,
    input_valid: object,
    output: _Array,
    output_valid: object,
    fill_value: int,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """fill_null of int32 data."""
    arrays = data, input_valid, output, output_valid
    core.column_fill_null(arrays, fill_value, count, True, (backend, queue, sync))
    return output


def gather(
    data: object,
    input_valid: object,
    indices: object,
    output: _Array,
    output_valid: object,
    input_count: int,
    output_count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """``output[i] = data[indices[i]]``, for `output_count` int32 indices.

    An index that is negative or too large, or whose row is null, gives a null with the value 0.
    """
    arrays = data, input_valid, output, output_valid
    core.column_move(
        arrays, indices, input_count, output_count, False, False, (backend, queue, sync)
    )
    return output


def gather_i32(
    data: object,
    input_valid: object,
    indices: object,
    output: _Array,
    output_valid: object,
    input_count: int,
    output_count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """gather of int32 data."""
    arrays = data, input_valid, output, output_valid
    core.column_move(
        arrays, indices, input_count, output_count, False, True, (backend, queue, sync)
    )
    return output


def scatter(
    data: object,
    input_valid: object,
    indices: object,
    output: _Array,
    output_valid: object,
    input_count: int,
    output_count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """``output[indices[i]] = data[i]``, for `input_count` int32 indices.

    An index that is negative or too large is skipped. A row that is present sets its bit of
    `output_valid`, and no bit is cleared. Of equal indices, the last row that is present wins, or
    with none, the last.
    """
    arrays = data, input_valid, output, output_valid
    core.column_move(
        arrays, indices, input_count, output_count, True, False, (backend, queue, sync)
    )
    return output


def scatter_i32(
    data: object,
    input_valid: object,
    indices: object,
    output: _Array,
    output_valid: object,
    input_count: int,
    output_count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """scatter of int32 data."""
    arrays = data, input_valid, output, output_valid
    core.column_move(arrays, indices, input_count, output_count, True, True, (backend, queue, sync))
    return output


def compact_by_mask(
    data: object,
    input_valid: object,
    mask: object,
    prefix_sum: object,
    output: _Array,
    output_valid: object,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """Moves the rows whose `mask` is 1 to the front of `output`, nulls included.

    `mask` is a uint32 of 0 or 1 for each row, and `prefix_sum` its exclusive uint32 sums. Both are
    checked first, which waits for the device. `output` has any length that holds the rows; those
    after them keep their values and become null.
    """
    arrays = data, input_valid, output, output_valid
    core.column_compact(arrays, mask, prefix_sum, count, False, (backend, queue, sync))
    return output


def compact_by_mask_i32(
    data: object,
    input_valid: object,
    mask: object,
    prefix_sum: object,
    output: _Array,
    output_valid: object,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """compact_by_mask of int32 data."""
    arrays = data, input_valid, output, output_valid
    core.column_compact(arrays, mask, prefix_sum, count, True, (backend, queue, sync))
    return output


def coalesce(
    col1: object,
    col1_valid: object,
    col2: object,
    col2_valid: object,
    output: _Array,
    output_valid: object,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """Each row of `col1` if it is present, else that of `col2`. It can work in place.

    A row that is null in both is null, with the value 0.
    """
    arrays = col1, col1_valid, col2, col2_valid, output, output_valid
    core.column_coalesce(arrays, count, (backend, queue, sync))
    return output


def copy_if_valid(
    src: object,
    src_valid: object,
    dst_valid: object,
    dst: _Array,
    out_valid: object,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """Copies to `dst` the rows that are present in both masks, and marks them in `out_valid`.

    The other rows of `dst` stay. `out_valid` may be either mask.
    """
    arrays = src, src_valid, dst_valid, dst, out_valid
    core.column_copy_if_valid(arrays, count, (backend, queue, sync))
    return dst


def inclusive_scan_sum_valid_prefix(
    data: object,
    input_valid: object,
    output: _Array,
    output_valid: object,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """Running sums, to which a null adds 0. They are null from the first null on."""
    arrays = data, input_valid, output, output_valid
    core.column_running_sums(arrays, count, False, (backend, queue, sync))
    return output


def inclusive_scan_sum_i32_to_i64_skip_nulls(
    data: object,
    input_valid: object,
    output: _Array,
    output_valid: object,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """Running int64 sums of int32 data, to which a null adds 0. They are null where it is."""
    arrays = data, input_valid, output, output_valid
    core.column_running_sums(arrays, count, True, (backend, queue, sync))
    return output


def count_valid(
    input_valid: object,
    output: _Array,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """How many rows are present, into a uint32 of shape ``()``."""
    core.column_read_mask(input_valid, output, count, None, (backend, queue, sync))
    return output


def is_valid(
    input_valid: object,
    output: _Array,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """A uint8 for each row: 1 if it is present, else 0. On a GPU, `output` must be contiguous."""
    core.column_read_mask(input_valid, output, count, True, (backend, queue, sync))
    return output


def is_null(
    input_valid: object,
    output: _Array,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """A uint8 for each row: 1 if it is null, else 0. On a GPU, `output` must be contiguous."""
    core.column_read_mask(input_valid, output, count, False, (backend, queue, sync))
    return output


def fill_constant(
    output: _Array,
    value: float,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """Sets every row to `value`."""
    core.column_fill(output, "real", value, count, (backend, queue, sync))
    return output


def fill_constant_i32(
    output: _Array,
    value: int,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """fill_constant of an int32 column."""
    core.column_fill(output, "int32", value, count, (backend, queue, sync))
    return output


def fill_range(
    output: _Array,
    count: int,
    start: int = 0,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """``output[i] = start + i``, in int32. A range that would overflow is refused."""
    core.column_fill(output, "range", start, count, (backend, queue, sync))
    return output


def fill_validity_all_valid(
    output: _Array,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """Writes a mask in which all `count` rows are present."""
    core.column_fill(output, "validity", 1, count, (backend, queue, sync))
    return output


def fill_validity_all_null(
    output: _Array,
    count: int,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> _Array:
    """Writes a mask in which all `count` rows are null."""
    core.column_fill(output, "validity", 0, count, (backend, queue, sync))
    return output


def list_bindings() -> tuple[str, ...]:
    """The names of this module's operations."""
    return bindings_of("dataframe")


def supports(
    operation: str, *, backend: str | None = None, dtype: Any = None, available: bool = False
) -> bool:
    """navatala_gpu.supports, for this module's operations."""
    return module_supports(
        "dataframe", operation, backend=backend, dtype=dtype, available=available
    )
