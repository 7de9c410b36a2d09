"""y = alpha A x + beta y, where x and y are row-major with `width` columns.

Long rows are cut into pieces first, and the same kernels then add up each row's pieces. For that
they take empty `columns`, which stand for entry i being a one in column i.
"""

from navatala_gpu.lang import (
    Array,
    T,
    ceil_div,
    copy_aligned,
    f32,
    f64,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    parallel,
    private,
    sizeof,
    unrolled,
)

from ..common import blend, quotient, segment_of

GROUP = 128
IN_FLIGHT = 4


@kernel
def number_pieces(length: i32, offsets: Array[i32], first_pieces: Array[i32]) -> None:
    """Each row's first piece, where rows are also cut at every multiple of `length` entries."""
    for row in parallel(len(offsets)):
        first_pieces[row] = row + quotient(offsets[row], length)


@kernel
def cut_pieces(
    length: i32, offsets: Array[i32], first_pieces: Array[i32], piece_offsets: Array[i32]
) -> None:
    """The offsets of those pieces."""
    for piece in parallel(len(piece_offsets), cost=16 * len(piece_offsets)):
        row = segment_of(first_pieces, piece)
        piece_offsets[piece] = max((piece - row) * length, offsets[row])


@kernel(on="device", T=(f32, f64), aligned=(False, True))
def spmm_device(
    width: i32,
    alpha: T,
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    x: Array[T],
    beta: T,
    y: Array[T],
    *,
    aligned: bool,
) -> None:
    """A thread computes one element of y, or 16 bytes if both matrices are `aligned` for that."""
    lanes = 16 // sizeof(T) if aligned else 1
    for group in groups(ceil_div(len(y), GROUP * lanes), size=GROUP):
        at = (group * GROUP + local_id()) * lanes
        if at < len(y):
            row = quotient(at, width)
            strip = x[at - row * width :]
            end = offsets[row + 1]
            sums = private(T, lanes, fill=0)
            for first in range(offsets[row], end, IN_FLIGHT):
                factors = private(T, IN_FLIGHT)
                loaded = private(T, IN_FLIGHT, lanes)
                for j in unrolled(IN_FLIGHT):
                    entry = min(first + j, end - 1)
                    factors[j] = values[entry] if len(columns) > 0 else 1
                    column = columns[entry] if len(columns) > 0 else entry
                    if aligned:
                        copy_aligned(loaded[j, 0:], strip[column * width :], lanes)
                    else:
                        loaded[j, 0] = strip[column * width]
                for j in unrolled(IN_FLIGHT):
                    for lane in unrolled(lanes):
                        total = sums[lane] + factors[j] * loaded[j, lane]
                        sums[lane] = total if first + j < end else sums[lane]
            for lane in unrolled(lanes):
                sums[lane] = alpha * sums[lane] + (beta * y[at + lane] if beta != 0 else 0)
            if aligned:
                copy_aligned(y[at:], sums, lanes)
            else:
                y[at] = sums[0]


@kernel(on="host", T=(f32, f64))
def spmm_host(
    width: i32,
    alpha: T,
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    x: Array[T],
    beta: T,
    y: Array[T],
) -> None:
    """A thread computes a row of y, in strips whose sums stay in registers."""
    for row in parallel(len(offsets) - 1, cost=(len(offsets) + len(values)) * ceil_div(width, 2)):
        first = 0
        for lanes in (128 // sizeof(T), 32 // sizeof(T), 16 // sizeof(T), 1):
            while first + lanes <= width:
                out = y[row * width + first :]
                sum_strip(width, alpha, offsets[row:], columns, values, x[first:], beta, out, lanes)
                first += lanes


@helper
def sum_strip(
    width: i32,
    alpha: T,
    bounds: Array[i32],
    columns: Array[i32],
    values: Array[T],
    x: Array[T],
    beta: T,
    y: Array[T],
    lanes: int,
) -> None:
    sums = private(T, lanes, fill=0)
    for entry in range(bounds[0], bounds[1]):
        factor = values[entry] if len(columns) > 0 else 1
        strip = x[(columns[entry] if len(columns) > 0 else entry) * width :]
        for lane in range(lanes):
            sums[lane] += factor * strip[lane]
    for lane in range(lanes):
        blend(y, lane, alpha * sums[lane], beta)
