"""The degrees of a graph's vertices, from the offsets of its adjacency lists."""

from navatala_gpu.lang import Array, i32, kernel, parallel, u32

from ..common import NONE


@kernel
def find_falling_offset(offsets: Array[u32], fault: Array[i32]) -> None:
    """The first vertex whose list ends before it starts, or NONE."""
    first = NONE
    for i in parallel(len(offsets) - 1):
        first = min(first, i if offsets[i + 1] < offsets[i] else NONE)
    fault[0] = first


@kernel
def list_lengths(offsets: Array[u32], degrees: Array[u32]) -> None:
    """The differences of adjacent offsets."""
    for i in parallel(len(degrees)):
        degrees[i] = offsets[i + 1] - offsets[i]
