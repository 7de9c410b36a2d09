"""The values of C = A B where its pattern is known. All rows are sorted, with no column twice."""

from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    ceil_div,
    f32,
    f64,
    group_max,
    groups,
    i32,
    kernel,
    local_id,
    parallel,
    shared,
)

from ..common import lower_bound

GROUP = 128
# The entries of C that a group can hold.
CAPACITY = 1536
# The threads that share a row.
LANES = {"one": 1, "some": 8, "many": 32}
EXPORTS = {"refill_group": GROUP, "refill_capacity": CAPACITY, "refill_lanes": list(LANES.values())}
# Work enough that each worker gets a thread.
COST = 1 << 20


@kernel(on="device", T=(f32, f64), lanes=LANES)
def refill_device(
    a_offsets: Array[i32],
    a_columns: Array[i32],
    a_values: Array[T],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    b_values: Array[T],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    blocks: i32,
    height: i32,
    *,
    lanes: int,
) -> None:
    """A group sums `height` rows. The rows of B are added in turn, so no threads share a sum."""
    rows = len(offsets) - 1
    for group in groups(blocks, size=GROUP):
        found = shared(i32, CAPACITY)
        sums = shared(T, CAPACITY)
        end_row = min((group + 1) * height, rows)
        base = offsets[group * height]
        size = offsets[end_row] - base
        row = group * height + local_id() // lanes
        start = offsets[min(row, end_row)] - base
        length = offsets[min(row + 1, end_row)] - base - start
        first = a_offsets[min(row, end_row)]
        count = a_offsets[min(row + 1, end_row)] - first
        for slot in range(local_id(), size, GROUP):
            found[slot] = columns[base + slot]
            sums[slot] = 0
        barrier()
        if lanes == 1:
            for a in range(first, first + count):
                factor = a_values[a]
                for b in range(b_offsets[a_columns[a]], b_offsets[a_columns[a] + 1]):
                    place = start + lower_bound(found[start:], length, b_columns[b])
                    sums[place] += factor * b_values[b]
            barrier()
        else:
            begins = shared(i32, GROUP)
            ends = shared(i32, GROUP)
            factors = shared(T, GROUP)
            lane = local_id() % lanes
            longest = group_max(count)
            for batch in range(0, longest, lanes):
                begins[local_id()] = 0
                ends[local_id()] = 0
                if batch + lane < count:
                    begins[local_id()] = b_offsets[a_columns[first + batch + lane]]
                    ends[local_id()] = b_offsets[a_columns[first + batch + lane] + 1]
                    factors[local_id()] = a_values[first + batch + lane]
                barrier()
                for turn in range(min(lanes, longest - batch)):
                    source = local_id() - lane + turn
                    for b in range(begins[source] + lane, ends[source], lanes):
                        place = start + lower_bound(found[start:], length, b_columns[b])
                        sums[place] += factors[source] * b_values[b]
                    barrier()
        for slot in range(local_id(), size, GROUP):
            values[base + slot] = sums[slot]


@kernel(on="host", T=(f32, f64))
def refill_host(
    a_offsets: Array[i32],
    a_columns: Array[i32],
    a_values: Array[T],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    b_values: Array[T],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    workers: i32,
    all_sums: Array[f64],
) -> None:
    """Each worker sums its share of the rows in a dense row of its own, which starts at zero."""
    rows = len(offsets) - 1
    for worker in parallel(workers, cost=workers * COST):
        sums = all_sums[worker * (len(all_sums) // workers) :]
        first = min(worker * ceil_div(rows, workers), rows)
        for row in range(first, min(first + ceil_div(rows, workers), rows)):
            for a in range(a_offsets[row], a_offsets[row + 1]):
                factor = f64(a_values[a])
                for b in range(b_offsets[a_columns[a]], b_offsets[a_columns[a] + 1]):
                    sums[b_columns[b]] += factor * f64(b_values[b])
            for entry in range(offsets[row], offsets[row + 1]):
                values[entry] = T(sums[columns[entry]])
                sums[columns[entry]] = 0
