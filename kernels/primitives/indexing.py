"""Gather and scatter of rows of `width` elements, and checks of indices and offsets.

The moves look only at the size of an element. Each check stores where the first fault is, or NONE.
"""

from navatala_gpu.lang import Array, Index, atomic_max, i32, i64, kernel, parallel, u32, u64

from ..common import NONE, Key, quotient


@kernel(Key=(u32, u64), by_rows=(False, True))
def gather(
    width: i32, source: Array[Key], indices: Array[i32], out: Array[Key], *, by_rows: bool
) -> None:
    """out[i] = source[indices[i]]."""
    for i in parallel(len(out)):
        if by_rows:
            row = quotient(i, width)
            out[i] = source[indices[row] * width + (i - row * width)]
        else:
            out[i] = source[indices[i]]


@kernel(on="host", Key=(u32, u64))
def gather_rows_host(width: i32, source: Array[Key], indices: Array[i32], out: Array[Key]) -> None:
    """gather, a row to a thread."""
    for row in parallel(len(indices), cost=len(out)):
        picked = source[indices[row] * width :]
        for col in range(width):
            out[row * width + col] = picked[col]


@kernel
def claim_rows(indices: Array[i32], winners: Array[i32]) -> None:
    """For each row of a scatter's target, the last source that goes there."""
    for i in parallel(len(indices)):
        atomic_max(winners, indices[i], i)


@kernel(Key=(u32, u64))
def scatter(width: i32, values: Array[Key], winners: Array[i32], target: Array[Key]) -> None:
    """Each row that was claimed fetches its winner, so that the writes are in order."""
    for i in parallel(len(target)):
        row = quotient(i, width) if width > 1 else i
        if winners[row] >= 0:
            target[i] = values[winners[row] * width + (i - row * width)]


@kernel(Index=(i32, i64))
def find_bad_offset(offsets: Array[Index], end: Index, findings: Array[i32]) -> None:
    """Offsets must rise from 0 to `end`. The second finding is the longest segment."""
    segments = len(offsets) - 1
    first = NONE if offsets[0] == 0 else 0
    longest = 0
    for i in parallel(len(offsets) - 1):
        first = min(first, i + 1 if offsets[i + 1] < offsets[i] else NONE)
        longest = max(longest, i32(u32(offsets[i + 1]) - u32(offsets[i])))
    findings[0] = min(first, NONE if offsets[segments] == end else segments)
    findings[1] = longest


@kernel(Index=(i32, i64))
def find_bad_index(indices: Array[Index], limit: Index, fault: Array[i32]) -> None:
    """Indices must be from 0 to limit - 1."""
    first = NONE
    for i in parallel(len(indices)):
        index = indices[i]
        # Negative exactly where the index is below 0 or above limit - 1.
        outside = index | (limit - 1 - max(index, 0))
        first = min(first, i if outside < 0 else NONE)
    fault[0] = first


@kernel
def narrow_indices(wide: Array[i64], narrow: Array[i32]) -> None:
    """Saturates, so that an index too large for 32 bits can never pass for a valid one."""
    for i in parallel(len(wide)):
        narrow[i] = i32(max(min(wide[i], NONE), -1))
