"""Folds an array, or the products of two, along a walk: a line of it for each output.

`modes` lists the kept modes, with their steps in the output, a and b. A walk has a constant step,
or follows a table of its offsets in a and then in b. It is cut into parts, and each part's outputs
lie after those of the part before.
"""

import math
from typing import Any

from navatala_gpu.lang import (
    Array,
    barrier,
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
    shared,
    sizeof,
    unrolled,
)

from ..common import Source, Wide, only, quotient
from ..modes import (
    FLOATS,
    GROUP,
    HOST_RUN,
    MODE_WORDS,
    PRODUCT,
    add_offsets,
    applied,
    computed_in_wide,
    lane_of,
    line_in_group,
    lines_per_group,
    load_run,
    merge_runs,
    read_starts,
)
from ..segments import MAX, MIN, SUM

REDUCTIONS = (SUM, MIN, MAX, PRODUCT)
STEPS, VECTORS, TABLE = range(3)
# Lanes are joined in two rounds, of at most this many each.
JOINED = 16
EXPORTS = {"tensor_group": GROUP}


@helper
def identity_of(operation: i32) -> Wide:
    if operation == SUM:
        return Wide(0)
    return Wide(1 if operation == PRODUCT else math.inf if operation == MIN else -math.inf)


@helper
def folded(start: Wide, values: Array[Wide], operation: i32, paired: bool) -> Wide:
    """In pairs, which is more accurate and has the shorter chain."""
    total = start
    for known in (SUM,) if paired else REDUCTIONS:
        if paired or operation == known:
            for half in (8, 4, 2, 1):
                if half < len(values):
                    for j in unrolled(half):
                        values[j] = applied(known, values[j], values[j + half])
            total = applied(known, total, values[0])
    return total


@helper
def load_terms(
    values: Array[Wide],
    source: Array[Any],
    start: i32,
    step: i32,
    table: Array[i32],
    first: i32,
    lanes: i32,
    end: i32,
    walk: int,
) -> None:
    """Terms past the end repeat the last, so that all loads are in flight at once."""
    width = 16 // sizeof(Wide) if walk == VECTORS else 1
    for j in unrolled(len(values) // width):
        term = min(first + j * lanes * width, end - width)
        if walk == VECTORS:
            copy_aligned(values[j * width :], source[start + term :], width)
        else:
            values[j] = source[start + (table[term] if walk == TABLE else term * step)]


@helper
def joined(partial: Array[Wide], step: i32, count: i32, operation: i32, paired: bool) -> Wide:
    """Of `count` values, `step` apart, from this thread's own."""
    identity = identity_of(operation)
    values = private(Wide, JOINED)
    for j in unrolled(JOINED):
        values[j] = partial[local_id() + j * step] if j < count else identity
    return folded(identity, values, operation, paired)


@only(lambda choice: choice["walk"] != VECTORS or choice["Source"] == choice["Wide"])
@computed_in_wide("Source")
@kernel(
    on="device",
    Source=FLOATS,
    Wide=(f32, f64),
    walk={"steps": STEPS, "vectors": VECTORS, "table": TABLE},
    paired=(False, True),
)
def fold_device(
    operation: i32,
    blocks: i32,
    parts: i32,
    outputs: i32,
    length: i32,
    part_length: i32,
    fast: i32,
    lanes: i32,
    a_step: i32,
    b_step: i32,
    modes: Array[i32],
    table: Array[i32],
    alpha: Wide,
    beta: Wide,
    a: Array[Source],
    b: Array[Source],
    out: Array[Wide],
    mode_words: i32,
    *,
    walk: int,
    paired: bool,
) -> None:
    """out = alpha (the fold of a, or the sum of a b) + beta out.

    After its `mode_words`, `modes` has where each array starts.
    """
    width = 16 // sizeof(Wide) if walk == VECTORS else 1
    loads = 4 if walk == VECTORS else 8
    for group in groups(blocks * parts, size=GROUP):
        part = quotient(group, blocks)
        lane = lane_of(fast, lanes)
        line = line_in_group(fast, lanes)
        lines = lines_per_group(fast, lanes)
        output = (group - part * blocks) * lines + line
        is_mine = line < lines and output < outputs
        at = private(i32, 3 if paired else 2)
        read_starts(at, modes, mode_words)
        identity = identity_of(operation)
        total = identity
        if is_mine:
            add_offsets(at, modes, 0, mode_words, output)
            first = part * part_length + lane * width
            end = part * part_length + min(part_length, length - part * part_length)
            while first < end:
                values = private(Wide, loads * width)
                load_terms(values, a, at[1], a_step, table, first, lanes, end, walk)
                if paired:
                    others = private(Wide, loads * width)
                    load_terms(others, b, at[2], b_step, table[length:], first, lanes, end, walk)
                    for j in unrolled(len(values)):
                        values[j] *= others[j]
                for j in unrolled(len(values)):
                    values[j] = values[j] if first + j // width * lanes * width < end else identity
                total = folded(total, values, operation, paired)
                first += loads * lanes * width
        partial = shared(Wide, GROUP)
        # PoCL 3.1 miscompiles these barriers if they are skipped for few lanes.
        partial[local_id()] = total
        barrier()
        if is_mine and lanes > JOINED and lane < JOINED:
            count = ceil_div(lanes - lane, JOINED)
            partial[local_id()] = joined(partial, JOINED * fast, count, operation, paired)
        barrier()
        if is_mine and lane == 0:
            if lanes > 1:
                total = joined(partial, fast, min(lanes, JOINED), operation, paired)
            written = at[0] + part * outputs
            out[written] = alpha * total if beta == 0 else alpha * total + beta * out[written]


@helper
def load_along(
    run: Array[Wide],
    source: Array[Any],
    step: i32,
    table: Array[i32],
    skipped: i32,
    first: i32,
    count: i32,
) -> None:
    """A stretch of one line."""
    if len(table) == 0:
        load_run(run, source[first * step :], step, count)
    else:
        for i in range(count):
            run[i] = source[table[skipped + first + i]]


@computed_in_wide("Source")
@kernel(on="host", Source=FLOATS, Wide=(f32, f64))
def fold_host(
    operation: i32,
    jobs: i32,
    blocks: i32,
    outputs: i32,
    length: i32,
    part_length: i32,
    fast: i32,
    a_step: i32,
    b_step: i32,
    modes: Array[i32],
    table: Array[i32],
    alpha: Wide,
    beta: Wide,
    a: Array[Source],
    b: Array[Source],
    out: Array[Wide],
    mode_words: i32,
) -> None:
    """out = alpha (the fold of a, or the sum of a b) + beta out.

    A job takes a part of one line, or of `fast` lines that are neighbours in the first mode.
    """
    for job in parallel(jobs, cost=jobs * fast * (part_length + 16)):
        part = quotient(job, blocks)
        block = job - part * blocks
        begin = part * part_length
        end = begin + min(part_length, length - begin)
        totals = private(Wide, HOST_RUN)
        values = private(Wide, HOST_RUN)
        others = private(Wide, HOST_RUN)
        at = private(i32, 3)
        read_starts(at, modes, mode_words)
        lines = 1
        if fast > 1:
            # The other modes turn first, since they may be short and share cache lines.
            rows = quotient(outputs, modes[0])
            skipped = quotient(block, rows) * fast
            row = block - quotient(block, rows) * rows
            lines = min(fast, modes[0] - skipped)
            block = row * modes[0] + skipped
        add_offsets(at, modes, 0, mode_words, block)
        held = lines if fast > 1 else max(min(HOST_RUN, end - begin), 1)
        identity = identity_of(operation)
        for i in range(held):
            totals[i] = identity
        term = begin
        while term < end:
            count = lines if fast > 1 else min(HOST_RUN, end - term)
            if fast > 1:
                offset = table[term] if len(table) > 0 else term * a_step
                load_run(values, a[at[1] + offset :], modes[2], count)
            else:
                load_along(values, a[at[1] :], a_step, table, 0, term, count)
            if len(b) > 0:
                if fast > 1:
                    offset = table[length + term] if len(table) > 0 else term * b_step
                    load_run(others, b[at[2] + offset :], modes[3], count)
                else:
                    load_along(others, b[at[2] :], b_step, table, length, term, count)
                for i in range(count):
                    values[i] *= others[i]
            merge_runs(totals, values, count, operation, REDUCTIONS)
            term += 1 if fast > 1 else count
        while held > lines:
            half = held // 2
            held -= half
            merge_runs(totals, totals[held:], half, operation, REDUCTIONS)
        step = modes[1] if mode_words >= MODE_WORDS else 0
        for i in range(lines):
            written = at[0] + part * outputs + i * step
            value = alpha * totals[i]
            out[written] = value if beta == 0 else value + beta * out[written]
