"""What kernels of several domains share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from navatala_gpu.lang import Array, T, bit_cast, f32, f64, helper, i32, i64, sizeof, u32
from navatala_gpu.lang.definition import Kernel
from navatala_gpu.lang.types import TypeParameter

if TYPE_CHECKING:
    Key = int
    Source = float
    Target = float
    Wide = float
else:
    Key, Source, Target, Wide = map(TypeParameter, ("Key", "Source", "Target", "Wide"))

# Above every index.
NONE = 2**31 - 1


def only(wanted: Callable[[dict[str, Any]], object]) -> Callable[[Kernel], Kernel]:
    """Keeps the instances of a kernel whose choices pass, where not every combination is used."""

    def narrow(kernel: Kernel) -> Kernel:
        kernel.instances = [instance for instance in kernel.instances if wanted(instance.choices)]
        return kernel

    return narrow


def conversions(*pairs: tuple[type, type]) -> Callable[[Kernel], Kernel]:
    return only(lambda choices: (choices["Source"], choices["Target"]) in pairs)


# For a kernel whose sums are of a type at least as wide as its data's.
widening = only(lambda choices: (choices["T"], choices["Wide"]) != (f64, f32))


@helper
def quotient(a: i32, b: i32) -> i32:
    """a // b where neither is negative, which spares the rounding of a negative quotient."""
    return i32(u32(a) // u32(b))


@helper
def octave_below(x: T) -> T:
    """A normal power of two, by which a number is scaled exactly."""
    if sizeof(T) == 4:
        return bit_cast(max(bit_cast(x, i32) >> 23, 1) << 23, T)
    return bit_cast(max(bit_cast(x, i64) >> 52, 1) << 52, T)


@helper
def bisect(rising: Array[Any], count: i32, value: float, passes_equals: bool) -> i32:
    low = 0
    high = count
    while low < high:
        middle = low + (high - low) // 2
        if rising[middle] <= value if passes_equals else rising[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def lower_bound(rising: Array[Any], count: i32, value: float) -> i32:
    """How many of the first `count` elements are below `value`."""
    return bisect(rising, count, value, False)


@helper
def upper_bound(rising: Array[Any], count: i32, value: float) -> i32:
    """How many of them are not above it."""
    return bisect(rising, count, value, True)


@helper
def segment_of(offsets: Array[i32], position: i32) -> i32:
    return upper_bound(offsets, len(offsets), position) - 1


@helper
def blend(target: Array[T], at: i32, value: T, beta: T) -> None:
    """target = value + beta target, where the target is not read if beta is 0."""
    target[at] = value if beta == 0 else value + beta * target[at]


@helper
def bitonic_pair(pair: i32, distance: i32) -> i32:
    """The lower place of a step's n-th comparison. The other is `distance` above it."""
    return 2 * pair - (pair & (distance - 1))


@helper
def entry_at(
    offsets: Array[i32], columns: Array[i32], values: Array[T], row: i32, column: i32
) -> T:
    """An element of a matrix whose rows are sorted and hold no column twice."""
    first = offsets[row]
    count = offsets[row + 1] - first
    place = lower_bound(columns[first:], count, column)
    return values[first + place] if place < count and columns[first + place] == column else 0


@helper
def mirror_of(
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    ghost_offsets: Array[i32],
    ghost_columns: Array[i32],
    ghost_values: Array[T],
    row: i32,
    column: i32,
) -> T:
    """The element (column, row) of a square matrix, whose rows go on with those of its ghosts."""
    ghost = column - (len(offsets) - 1)
    if ghost >= 0:
        return entry_at(ghost_offsets, ghost_columns, ghost_values, ghost, row)
    return entry_at(offsets, columns, values, column, row)


@helper
def interior_end(offsets: Array[i32], columns: Array[i32], row: i32, own: i32) -> i32:
    """Where a sorted row's entries in the columns below `own` end."""
    end = offsets[row + 1]
    while end > offsets[row] and columns[end - 1] >= own:
        end -= 1
    return end


@helper
def global_name(index: i32, first: u32) -> i32:
    """The low 31 bits of a global index, so that a draw does not depend on the ranks."""
    return i32((u32(index) + first) & 0x7FFFFFFF)


@helper
def scrambled(index: i32) -> u32:
    """A fixed shuffle of the numbers below 2**31."""
    mixed = (u32(index) + 0x1234567) * 0x2C1B3C6D & 0x7FFFFFFF
    mixed = (mixed ^ mixed >> 15) * 0x297A2D39 & 0x7FFFFFFF
    mixed = (mixed ^ mixed >> 14) * 0x45D9F3B & 0x7FFFFFFF
    return mixed ^ mixed >> 16
