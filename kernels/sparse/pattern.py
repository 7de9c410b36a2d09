"""Checks of a CSR pattern. Each stores where the first fault is, or NO_FAULT."""

from navatala_gpu.lang import Array, Index, i32, i64, kernel, parallel

NO_FAULT = 2**31 - 1


@kernel(Index=(i32, i64))
def find_bad_offset(offsets: Array[Index], nnz: Index, fault: Array[i32]) -> None:
    """Offsets must rise from 0 to nnz."""
    rows = len(offsets) - 1
    first = NO_FAULT if offsets[0] == 0 else 0
    for row in parallel(len(offsets) - 1):
        first = min(first, row + 1 if offsets[row + 1] < offsets[row] else NO_FAULT)
    fault[0] = min(first, NO_FAULT if offsets[rows] == nnz else rows)


@kernel(Index=(i32, i64))
def find_bad_column(columns: Array[Index], cols: Index, fault: Array[i32]) -> None:
    """Columns must be from 0 to cols - 1."""
    first = NO_FAULT
    for entry in parallel(len(columns)):
        column = columns[entry]
        # Negative exactly where the column is below 0 or above cols - 1.
        outside = column | (cols - 1 - max(column, 0))
        first = min(first, entry if outside < 0 else NO_FAULT)
    fault[0] = first


@kernel
def narrow_indices(wide: Array[i64], narrow: Array[i32]) -> None:
    """Saturates, so that an index too large for 32 bits can never pass for a valid one."""
    for i in parallel(len(wide)):
        narrow[i] = i32(max(min(wide[i], NO_FAULT), -1))
