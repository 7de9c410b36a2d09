"""What the kernels of tensors share: indices of many modes, and the operations on two numbers."""

from collections.abc import Callable
from typing import Any

from navatala_gpu.lang import (
    Array,
    bf16,
    f16,
    f32,
    f64,
    helper,
    i32,
    local_id,
    unrolled,
)
from navatala_gpu.lang.definition import Kernel

from .common import Wide, only, quotient
from .segments import MAX, MIN, SUM

FLOATS = (f16, bf16, f32, f64)
# As ops/tensor.hpp numbers them, after those of segments.py.
PRODUCT, DIFFERENCE, QUOTIENT = range(3, 6)
# A list of modes has the fastest first. Each is its extent, and its step in up to four arrays.
MODE_WORDS = 5
GROUP = 256
# A CPU thread works on this many elements at a time.
HOST_RUN = 256


def computed_in_wide(*types: str) -> Callable[[Kernel], Kernel]:
    """Keeps the instances in which Wide is float32, or float64 if one of these types is."""
    return only(lambda choice: choice["Wide"] == (f64 if f64 in map(choice.get, types) else f32))


@helper
def read_starts(starts: Array[i32], modes: Array[i32], mode_words: i32) -> None:
    """Where each array starts, which is listed after the modes."""
    for array in unrolled(len(starts)):
        starts[array] = modes[mode_words + array]


@helper
def add_offsets(offsets: Array[i32], modes: Array[i32], first: i32, end: i32, index: i32) -> None:
    """Adds where the element with this index, over modes[first:end], lies in each array."""
    rest = index
    for mode in range(first, end, MODE_WORDS):
        higher = 0
        if mode + MODE_WORDS < end:
            higher = quotient(rest, modes[mode])
        digit = rest - higher * modes[mode]
        for array in unrolled(len(offsets)):
            offsets[array] += digit * modes[mode + 1 + array]
        rest = higher


@helper
def applied(operation: int, a: Wide, b: Wide) -> Wide:
    """A NaN wins a comparison, as in NumPy."""
    if operation == SUM:
        return a + b
    if operation == MIN:
        return b if b < a or b != b else a
    if operation == MAX:
        return b if b > a or b != b else a
    if operation == PRODUCT:
        return a * b
    return a - b if operation == DIFFERENCE else a / b


@helper
def load_run(run: Array[Wide], source: Array[Any], step: i32, count: i32) -> None:
    """For the CPU, whose compiler needs a loop of its own to vectorise the usual step."""
    if step == 1:
        for i in range(count):
            run[i] = Wide(source[i])
    else:
        for i in range(count):
            run[i] = Wide(source[i * step])


@helper
def merge_runs(
    run: Array[Wide], other: Array[Wide], count: i32, operation: i32, operations: tuple[int, ...]
) -> None:
    for known in operations:
        if operation == known:
            for i in range(count):
                run[i] = applied(known, run[i], other[i])


@helper
def lane_of(fast: i32, lanes: i32) -> i32:
    """A group works on several lines of an array at once, each with `lanes` threads.

    Neighbouring threads take `fast` neighbouring lines, then come the lanes, then further lines.
    """
    row = quotient(local_id(), fast)
    return row - quotient(row, lanes) * lanes


@helper
def line_in_group(fast: i32, lanes: i32) -> i32:
    """Threads that are left over get a line from lines_per_group() up."""
    row = quotient(local_id(), fast)
    return local_id() + (quotient(row, lanes) - row) * fast


@helper
def lines_per_group(fast: i32, lanes: i32) -> i32:
    return quotient(GROUP, fast * lanes) * fast
