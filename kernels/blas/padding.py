"""Copies an operand into the layout that the GEMM for matrix cores takes."""

from navatala_gpu.lang import Array, T, bf16, f16, f32, i32, kernel, parallel

from ..common import quotient


@kernel(T=(f16, bf16), on="device")
def pad_lines(
    lines: i32,
    length: i32,
    pitch: i32,
    source: Array[T],
    start: i32,
    batch_step: i32,
    line_step: i32,
    step: i32,
    padded: Array[T],
) -> None:
    """Copies a batch of 16-bit matrices, with zeros from a line's end to the next line."""
    for i in parallel(len(padded)):
        line = quotient(i, pitch)
        place = i - line * pitch
        batch = quotient(line, lines)
        first = start + batch * batch_step + (line - batch * lines) * line_step
        value = f32(source[first + min(place, length - 1) * step])
        padded[i] = value if place < length else 0
