"""Copies that look only at the width of an element, so they serve floats as well."""

from navatala_gpu.lang import Array, Index, i32, i64, kernel, parallel


@kernel(Index=(i32, i64))
def pack_vector(source: Array[Index], start: i32, step: i32, packed: Array[Index]) -> None:
    """Gathers a strided vector into a contiguous one."""
    for i in parallel(len(packed)):
        packed[i] = source[start + i * step]
