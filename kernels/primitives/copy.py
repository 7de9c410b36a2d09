"""Copies between layouts. One between equal types looks only at the size of an element."""

from navatala_gpu.lang import Array, bf16, ceil_div, f16, f32, f64, i32, kernel, parallel, u32, u64

from ..common import Source, Target, conversions, quotient

TYPES = (u32, u64, f16, bf16, f32)


@conversions((u32, u32), (u64, u64), (f16, f32), (bf16, f32), (f32, f16), (f32, bf16))
@kernel(Source=TYPES, Target=TYPES, by_runs=(False, True))
def copy_strided(
    planes: i32,
    rows: i32,
    cols: i32,
    source: Array[Source],
    source_start: i32,
    source_plane_step: i32,
    source_row_step: i32,
    source_col_step: i32,
    target: Array[Target],
    target_start: i32,
    target_plane_step: i32,
    target_row_step: i32,
    target_col_step: i32,
    *,
    by_runs: bool,
) -> None:
    """Copies or converts an array of three axes. A CPU thread takes a run of a row at a time."""
    run = 4096 if by_runs else 1
    for piece in parallel(planes * rows * ceil_div(cols, run), cost=planes * rows * cols):
        line = quotient(piece, ceil_div(cols, run))
        first = (piece - line * ceil_div(cols, run)) * run
        plane = quotient(line, rows) if planes > 1 else 0
        row = line - plane * rows
        read = source[source_start + plane * source_plane_step + row * source_row_step :]
        written = target[target_start + plane * target_plane_step + row * target_row_step :]
        for col in range(first, min(first + run, cols) if by_runs else first + 1):
            written[col * target_col_step] = read[col * source_col_step]


@conversions((f32, f64), (f64, f32))
@kernel(Source=(f32, f64), Target=(f32, f64))
def convert(source: Array[Source], target: Array[Target]) -> None:
    """Between float32 and float64, for contiguous arrays."""
    for i in parallel(len(target)):
        target[i] = Target(source[i])
