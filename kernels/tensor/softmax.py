"""Softmax along the middle axis of a row-major (outer, length, inner) array.

On a GPU a group holds a part of some lines in registers. If a line has several parts, each is first
summarised by its peak and by the sum of its exponentials below that peak. Those summaries are
summarised in turn, until one is left.
"""

from navatala_gpu.lang import (
    Array,
    barrier,
    ceil_div,
    f32,
    f64,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    sizeof,
    unrolled,
)

from ..common import Source, Wide, quotient
from ..exponentials import DECAYS, decay
from ..modes import (
    FLOATS,
    GROUP,
    HOST_RUN,
    computed_in_wide,
    lane_of,
    line_in_group,
    lines_per_group,
)

HELD = 16
JOINED = 16
WHOLE, SUMMARISE, FINISH = range(3)
EXPORTS = {"softmax_held": HELD}


@helper
def across_lanes(
    value: Wide, partial: Array[Wide], lane: i32, fast: i32, lanes: i32, is_mine: bool, adds: bool
) -> Wide:
    """The sum or the greatest of a line's values, for each of its threads."""
    total = value
    # As in fold.py, no barrier is skipped.
    partial[local_id()] = total
    barrier()
    if is_mine and lanes > JOINED and lane < JOINED:
        for other in range(lane + JOINED, lanes, JOINED):
            term = partial[local_id() + (other - lane) * fast]
            total = total + term if adds else max(total, term)
        partial[local_id()] = total
    barrier()
    if is_mine:
        line = partial[local_id() - lane * fast :]
        total = line[0]
        for other in range(1, min(lanes, JOINED)):
            total = total + line[other * fast] if adds else max(total, line[other * fast])
    return total


@computed_in_wide("Source")
@kernel(
    on="device",
    Source=FLOATS,
    Wide=(f32, f64),
    stage={"whole": WHOLE, "summarise": SUMMARISE, "finish": FINISH},
)
def softmax_device(
    blocks: i32,
    parts: i32,
    lines: i32,
    length: i32,
    inner: i32,
    fast: i32,
    lanes: i32,
    x: Array[Source],
    weights: Array[Wide],
    out: Array[Source],
    peaks: Array[Wide],
    sums: Array[Wide],
    *,
    stage: int,
) -> None:
    """The softmax of short lines, or a stage of that of long ones.

    A summary's peaks are summarised with its sums as their `weights`.
    """
    lowest = DECAYS[sizeof(Wide)].lowest
    for group in groups(blocks * parts, size=GROUP):
        block = quotient(group, parts)
        part = group - block * parts
        lane = lane_of(fast, lanes)
        own = line_in_group(fast, lanes)
        per_group = lines_per_group(fast, lanes)
        is_mine = own < per_group and block * per_group + own < lines
        line = min(block * per_group + own, lines - 1)
        outer = quotient(line, inner)
        start = line + outer * (length - 1) * inner
        first = part * HELD * lanes + lane
        values = private(Wide, HELD)
        for j in unrolled(HELD):
            values[j] = x[start + min(first + j * lanes, length - 1) * inner]
        partial = shared(Wide, 2, GROUP)
        # Finite, so that a part which is all -inf has the sum 0.
        peak = Wide(lowest)
        if stage == FINISH:
            peak = peaks[line]
        else:
            for j in unrolled(HELD):
                peak = max(peak, values[j])
            peak = across_lanes(peak, partial[0, 0:], lane, fast, lanes, is_mine, False)
        total = Wide(0)
        for j in unrolled(HELD):
            values[j] = decay(values[j] - peak) if first + j * lanes < length else 0
        if stage == SUMMARISE and len(weights) > 0:
            for j in unrolled(HELD):
                values[j] *= weights[start + min(first + j * lanes, length - 1) * inner]
        if stage == FINISH:
            total = sums[line]
        else:
            for j in unrolled(HELD):
                total += values[j]
            total = across_lanes(total, partial[1, 0:], lane, fast, lanes, is_mine, True)
        if stage == SUMMARISE:
            if is_mine and lane == 0:
                at = line + (outer * (parts - 1) + part) * inner
                peaks[at] = peak
                sums[at] = total
        elif is_mine:
            share = 1 / total
            for j in unrolled(HELD):
                if first + j * lanes < length:
                    out[start + (first + j * lanes) * inner] = values[j] * share


@computed_in_wide("Source")
@kernel(on="host", Source=FLOATS, Wide=(f32, f64))
def softmax_host(outer: i32, length: i32, inner: i32, x: Array[Source], out: Array[Source]) -> None:
    """The softmax of one contiguous line at a time, or of a run of neighbouring lines."""
    runs = ceil_div(inner, HOST_RUN)
    for job in parallel(outer * runs, cost=4 * outer * length * inner):
        skipped = job % runs * HOST_RUN
        start = job // runs * length * inner + skipped
        # A contiguous line is folded into rows, and its columns are joined afterwards.
        pitch = HOST_RUN if inner == 1 else inner
        width = min(HOST_RUN, length if inner == 1 else inner - skipped)
        rows = ceil_div(length, HOST_RUN) if inner == 1 else length
        peaks = private(Wide, HOST_RUN)
        sums = private(f64, HOST_RUN)
        for i in range(width):
            peaks[i] = DECAYS[sizeof(Wide)].lowest
            sums[i] = 0
        for row in range(rows):
            for i in range(min(width, length * inner - row * pitch)):
                peaks[i] = max(peaks[i], x[start + row * pitch + i])
        if inner == 1:
            join_columns(peaks, width, False)
        for row in range(rows):
            for i in range(min(width, length * inner - row * pitch)):
                sums[i] += f64(decay(x[start + row * pitch + i] - peaks[i]))
        if inner == 1:
            join_columns(sums, width, True)
        shares = private(Wide, HOST_RUN)
        for i in range(width):
            shares[i] = 1 / Wide(sums[i])
        for row in range(rows):
            at = start + row * pitch
            for i in range(min(width, length * inner - row * pitch)):
                out[at + i] = decay(x[at + i] - peaks[i]) * shares[i]


@helper
def join_columns(columns: Array[float], width: i32, adds: bool) -> None:
    """Gives each of them the sum, or the greatest, of all."""
    left = width
    while left > 1:
        half = left // 2
        left -= half
        for i in range(half):
            columns[i] = (
                columns[i] + columns[left + i] if adds else max(columns[i], columns[left + i])
            )
    whole = columns[0]
    for i in range(width):
        columns[i] = whole
