"""A group sums one row of C = A B, whose columns it knows. Rows are canonical."""

from dataclasses import dataclass

from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    group_max,
    helper,
    i32,
    local_id,
    private,
    shared,
    unrolled,
)

from .common import lower_bound

# The loads that a thread has in flight.
AHEAD = 4


@dataclass(frozen=True)
class Table:
    threads: int
    slot_bits: int
    # The longest rows of A and of C that may fill it. Each thread may add one more to a full one.
    a_length: int
    c_length: int

    @property
    def padded_length(self) -> int:
        return 1 << (self.c_length - 1).bit_length()


# NVIDIA's Vulkan driver seems to fit fewer groups than CUDA into a unit's shared memory, so the
# least table matters most there.
TABLES = {
    "least": Table(threads=32, slot_bits=8, a_length=256, c_length=128),
    "small": Table(threads=32, slot_bits=9, a_length=256, c_length=384),
    "large": Table(threads=256, slot_bits=11, a_length=1024, c_length=1536),
}


@helper
def sum_row(
    first: i32,
    end: i32,
    a_columns: Array[i32],
    a_values: Array[T],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    b_values: Array[T],
    found: Array[i32],
    count: i32,
    result: Array[T],
    spare: Array[i32],
    table: Table,
) -> None:
    """Teams fetch several rows of B at once. They add them in turn, so no threads share a sum.

    `spare` is shared, with two elements for each thread.
    """
    threads = table.threads
    sums = shared(T, table.c_length)
    begins = spare[0:]
    ends = spare[threads:]
    factors = shared(T, threads)
    for slot in range(local_id(), count, threads):
        sums[slot] = 0
    for batch in range(first, end, threads):
        turns = min(threads, end - batch)
        length = 0
        if local_id() < turns:
            begins[local_id()] = b_offsets[a_columns[batch + local_id()]]
            ends[local_id()] = b_offsets[a_columns[batch + local_id()] + 1]
            factors[local_id()] = a_values[batch + local_id()]
            length = ends[local_id()] - begins[local_id()]
        longest = group_max(length)
        barrier()
        lane_bits = 0
        while 1 << lane_bits < min(longest, threads):
            lane_bits += 1
        teams = threads >> lane_bits
        team = local_id() >> lane_bits
        lane = local_id() - (team << lane_bits)
        step = 0
        while step < turns:
            places = private(i32, AHEAD, fill=-1)
            products = private(T, AHEAD, fill=0)
            for j in unrolled(AHEAD):
                own = step + j * teams + team
                if own < turns and begins[own] + lane < ends[own]:
                    places[j] = b_columns[begins[own] + lane]
                    products[j] = b_values[begins[own] + lane]
            for j in unrolled(AHEAD):
                if places[j] >= 0:
                    places[j] = lower_bound(found, count, places[j])
                    products[j] *= factors[step + j * teams + team]
            for turn in range(min(teams * AHEAD, turns - step)):
                for j in unrolled(AHEAD):
                    if turn == j * teams + team and places[j] >= 0:
                        sums[places[j]] += products[j]
                barrier()
            step += teams * AHEAD
        for turn in range(turns if longest > threads else 0):
            for b in range(begins[turn] + threads + local_id(), ends[turn], threads):
                sums[lower_bound(found, count, b_columns[b])] += factors[turn] * b_values[b]
            barrier()
    for slot in range(local_id(), count, threads):
        result[slot] = sums[slot]
