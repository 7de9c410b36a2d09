"""Triangular solves. Entries in the other triangle are ignored.

A GPU solves level by level, where a row's level is one more than the highest that it depends on.
The levels are found by Kahn's method: `order` is the queue, and `waiting` counts what each row
still lacks. No group waits on another, so a wide level is a launch, and one group runs through a
chain of narrow ones.
"""

from navatala_gpu.lang import (
    Array,
    T,
    atomic_add,
    barrier,
    ceil_div,
    f32,
    f64,
    group_sum,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    parallel,
    private,
    shared,
)

from ..common import quotient

GROUP = 256
# The threads that share a row.
LANES = {"one": 1, "many": 32, "all": GROUP}
EXPORTS = {"level_group": GROUP, "level_lanes": list(LANES.values())}
# A row is summed in runs of this many terms, so that a long one loses little to rounding.
RUN = 1024
HOST_STRIP = 8
# The state of the search: where the newest level begins and ends in the queue, how many levels
# there are, and how long the queue is.
BEGIN, END, LEVELS, QUEUED = range(4)


@helper
def precedes(column: i32, row: i32, is_lower: i32) -> bool:
    return column < row if is_lower != 0 else column > row


@kernel(on="device")
def count_waiting(
    is_lower: i32, rows: Array[i32], columns: Array[i32], waiting: Array[i32]
) -> None:
    """How many entries of each row must be solved before it."""
    for entry in parallel(len(rows)):
        if precedes(columns[entry], rows[entry], is_lower):
            atomic_add(waiting, rows[entry], 1)


@kernel(on="device")
def queue_first_level(waiting: Array[i32], order: Array[i32], state: Array[i32]) -> None:
    """Queues the rows that wait for none."""
    for row in parallel(len(waiting)):
        if waiting[row] == 0:
            order[atomic_add(state, QUEUED, 1)] = row


@helper
def release(
    first: i32,
    end: i32,
    threads: i32,
    thread: i32,
    lanes: i32,
    is_lower: i32,
    user_offsets: Array[i32],
    users: Array[i32],
    waiting: Array[i32],
    order: Array[i32],
    state: Array[i32],
) -> None:
    """Queues the rows that waited only for this part of the queue. `lanes` threads share a row."""
    slot = first + quotient(thread, lanes)
    while slot < end:
        row = order[slot]
        entry = user_offsets[row] + (thread & (lanes - 1))
        while entry < user_offsets[row + 1]:
            user = users[entry]
            if precedes(row, user, is_lower) and atomic_add(waiting, user, -1) == 1:
                order[atomic_add(state, QUEUED, 1)] = user
            entry += lanes
        slot += quotient(threads, lanes)


@kernel(on="device")
def release_level(
    count: i32,
    lanes: i32,
    is_lower: i32,
    user_offsets: Array[i32],
    users: Array[i32],
    waiting: Array[i32],
    order: Array[i32],
    state: Array[i32],
) -> None:
    """Releases the newest level with `count` groups. `users` is the pattern, transposed."""
    for group in groups(count, size=GROUP):
        release(
            state[BEGIN], state[END], count * GROUP, group * GROUP + local_id(), lanes, is_lower,
            user_offsets, users, waiting, order, state,
        )  # fmt: skip


@kernel(on="device")
def close_levels(
    chain: i32,
    lanes: i32,
    is_lower: i32,
    user_offsets: Array[i32],
    users: Array[i32],
    waiting: Array[i32],
    order: Array[i32],
    state: Array[i32],
    level_starts: Array[i32],
) -> None:
    """Makes a level of what was queued, and up to `chain` in all for as long as they are narrow."""
    for _ in groups(1, size=GROUP):
        bounds = shared(i32, 2)
        for turn in range(chain):
            if local_id() == 0:
                bounds[0] = state[END]
                bounds[1] = atomic_add(state, QUEUED, 0)
                state[BEGIN] = bounds[0]
                state[END] = bounds[1]
                state[LEVELS] += i32(bounds[1] > bounds[0])
                level_starts[state[LEVELS]] = bounds[1]
            barrier()
            first = bounds[0]
            end = bounds[1]
            if end == first or end - first > quotient(GROUP, lanes) or turn == chain - 1:
                break
            release(
                first, end, GROUP, local_id(), lanes, is_lower,
                user_offsets, users, waiting, order, state,
            )  # fmt: skip
            barrier()


@kernel(on="device", T=(f32, f64), lanes=LANES)
def solve_levels(
    first_level: i32,
    end_level: i32,
    blocks: i32,
    width: i32,
    is_lower: i32,
    level_starts: Array[i32],
    order: Array[i32],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    pivots: Array[T],
    x: Array[T],
    *,
    lanes: int,
) -> None:
    """Solves levels in place, with `blocks` groups for each column of a row-major x.

    Several levels need a single block. Empty `pivots` stand for ones.
    """
    for group in groups(blocks * width, size=GROUP):
        block = quotient(group, width)
        column = x[group - block * width :]
        for level in range(first_level, end_level):
            slot = level_starts[level] + block * (GROUP // lanes) + local_id() // lanes
            row = order[slot] if slot < level_starts[level + 1] else -1
            part = T(0)
            if row >= 0:
                first = offsets[row] + local_id() % lanes
                length = offsets[row + 1] - first
                for run in range(ceil_div(max(length, 0), RUN * lanes)):
                    start = first + run * RUN * lanes
                    total = T(0)
                    for entry in range(
                        start, start + min(length - run * RUN * lanes, RUN * lanes), lanes
                    ):
                        if precedes(columns[entry], row, is_lower):
                            total += values[entry] * column[columns[entry] * width]
                    part += total
            known = group_sum(part, lanes)
            if row >= 0 and local_id() % lanes == 0:
                rest = column[row * width] - known
                column[row * width] = rest / pivots[row] if len(pivots) > 0 else rest
            barrier()


@helper
def substitute(
    width: i32,
    is_lower: i32,
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    pivots: Array[T],
    x: Array[T],
    lanes: int,
) -> None:
    rows = len(offsets) - 1
    for step in range(rows):
        row = step if is_lower != 0 else rows - 1 - step
        rest = private(T, lanes)
        for lane in range(lanes):
            rest[lane] = x[row * width + lane]
        for first in range(offsets[row], offsets[row + 1], RUN):
            known = private(T, lanes, fill=0)
            for entry in range(first, min(first + RUN, offsets[row + 1])):
                if precedes(columns[entry], row, is_lower):
                    for lane in range(lanes):
                        known[lane] += values[entry] * x[columns[entry] * width + lane]
            for lane in range(lanes):
                rest[lane] -= known[lane]
        for lane in range(lanes):
            x[row * width + lane] = rest[lane] / pivots[row] if len(pivots) > 0 else rest[lane]


@kernel(on="host", T=(f32, f64))
def solve_rows(
    width: i32,
    is_lower: i32,
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    pivots: Array[T],
    x: Array[T],
) -> None:
    """Solves in place, a strip of a row-major x to a thread."""
    for strip in parallel(ceil_div(width, HOST_STRIP), cost=width * (len(offsets) + len(values))):
        first = strip * HOST_STRIP
        if first + HOST_STRIP <= width:
            substitute(width, is_lower, offsets, columns, values, pivots, x[first:], HOST_STRIP)
        else:
            for column in range(first, width):
                substitute(width, is_lower, offsets, columns, values, pivots, x[column:], 1)
