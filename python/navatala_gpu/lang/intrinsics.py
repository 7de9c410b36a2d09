"""What a kernel may call. Only the signatures matter: the translator supplies the bodies."""

from collections.abc import Iterable
from typing import NoReturn

from .types import Array, Element


def _outside_kernel() -> NoReturn:
    raise TypeError("this function can be called only inside a kernel")


def parallel(count: int, *, cost: int | None = None) -> Iterable[int]:
    """The loop of a map kernel: `count` independent iterations.

    `cost` is the work of the whole loop in array elements visited, by default `count`. The CPU
    backend uses it to decide how finely to share the loop among threads.
    """
    _outside_kernel()


def groups(count: int, *, size: int, resident: int | None = None) -> Iterable[int]:
    """The loop of a group kernel: each iteration is run by `size` cooperating threads.

    `resident` is how many groups should fit on a compute unit. It sets a thread's register budget.
    """
    _outside_kernel()


def unrolled(count: int) -> Iterable[int]:
    """``range(count)`` for a constant `count`, unrolled to keep private arrays in registers."""
    _outside_kernel()


def local_id() -> int:
    """This thread's number within its group."""
    _outside_kernel()


def shared(dtype: type[Element], *shape: int) -> Array[Element]:
    """An uninitialised array that the threads of a group share."""
    _outside_kernel()


def private(dtype: type[Element], *shape: int, fill: Element | None = None) -> Array[Element]:
    """An array of this thread's own, uninitialised unless `fill` is given."""
    _outside_kernel()


def barrier() -> None:
    """Wait for the whole group, and see what it has written."""
    _outside_kernel()


def copy_aligned(target: Array[Element], source: Array[Element], count: int) -> None:
    """Copy `count` elements, 16 bytes at a time. Views that are not private must be so aligned."""
    _outside_kernel()


def sizeof(dtype: type) -> int:
    """The size of a type in bytes, as a constant."""
    _outside_kernel()


def bit_cast(value: float, dtype: type[Element]) -> Element:
    """The bits of a float as an integer of the same size, or the other way round."""
    _outside_kernel()


def ceil_div(numerator: int, denominator: int) -> int:
    """The quotient, rounded up, of a non-negative number and a positive one."""
    _outside_kernel()


def fma(a: float, b: float, c: float) -> float:
    """``a * b + c`` with one rounding. A Vulkan driver may round twice, as lavapipe does."""
    _outside_kernel()


def group_sum(value: Element, width: int | None = None) -> Element:
    """The sum over the group, or over this thread's segment of `width` consecutive threads."""
    _outside_kernel()


def group_min(value: Element, width: int | None = None) -> Element:
    """The least value in the group or segment, NaNs aside."""
    _outside_kernel()


def group_max(value: Element, width: int | None = None) -> Element:
    """The greatest value in the group or segment, NaNs aside."""
    _outside_kernel()


def group_prefix_sum(value: Element, width: int | None = None) -> Element:
    """The sum over the threads before this one in the group or segment."""
    _outside_kernel()


def atomic_add(array: Array[Element], index: int, value: Element) -> Element:
    """Add to an i32, u32 or f32 element. Every atomic returns what the element held before."""
    _outside_kernel()


def atomic_min(array: Array[int], index: int, value: int) -> int:
    """Lower an i32 or u32 element to `value`, if that is less."""
    _outside_kernel()


def atomic_max(array: Array[int], index: int, value: int) -> int:
    """Raise an i32 or u32 element to `value`, if that is greater."""
    _outside_kernel()


def atomic_and(array: Array[int], index: int, value: int) -> int:
    """``array[index] &= value``, for i32 or u32."""
    _outside_kernel()


def atomic_or(array: Array[int], index: int, value: int) -> int:
    """``array[index] |= value``, for i32 or u32."""
    _outside_kernel()


def atomic_exchange(array: Array[int], index: int, value: int) -> int:
    """Store `value` in an i32 or u32 element."""
    _outside_kernel()


def atomic_compare_exchange(array: Array[int], index: int, expected: int, value: int) -> int:
    """Store `value` if the element equals `expected`."""
    _outside_kernel()
