"""The kernel language: typed Python that is translated for every backend. See docs/KERNELS.md."""

# This package needs only the standard library, since the build runs it to make the native module.

from typing import TYPE_CHECKING

from .definition import helper, kernel
from .errors import KernelError
from .intrinsics import (
    atomic_add,
    atomic_and,
    atomic_compare_exchange,
    atomic_exchange,
    atomic_max,
    atomic_min,
    atomic_or,
    barrier,
    bit_cast,
    ceil_div,
    copy_aligned,
    fma,
    group_max,
    group_min,
    group_prefix_sum,
    group_sum,
    groups,
    local_id,
    parallel,
    private,
    shared,
    sizeof,
    unrolled,
)
from .types import Array

if TYPE_CHECKING:
    # To a type checker a kernel is ordinary Python over floats and ints.
    from builtins import float as T  # noqa: N812
    from builtins import float as bf16
    from builtins import float as f16
    from builtins import float as f32
    from builtins import float as f64
    from builtins import int as Index  # noqa: N812
    from builtins import int as i32
    from builtins import int as i64
    from builtins import int as u32
    from builtins import int as u64
else:
    from .types import Index, T, bf16, f16, f32, f64, i32, i64, u32, u64

__all__ = [
    "Array",
    "Index",
    "KernelError",
    "T",
    "atomic_add",
    "atomic_and",
    "atomic_compare_exchange",
    "atomic_exchange",
    "atomic_max",
    "atomic_min",
    "atomic_or",
    "barrier",
    "bf16",
    "bit_cast",
    "ceil_div",
    "copy_aligned",
    "f16",
    "f32",
    "f64",
    "fma",
    "group_max",
    "group_min",
    "group_prefix_sum",
    "group_sum",
    "groups",
    "helper",
    "i32",
    "i64",
    "kernel",
    "local_id",
    "parallel",
    "private",
    "shared",
    "sizeof",
    "u32",
    "u64",
    "unrolled",
]
