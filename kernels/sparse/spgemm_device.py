"""C = A B on a GPU, for rows that are sorted and hold no column twice.

A row of C is tried by one thread that merges rows of B, and then by a small and a large group with
a hash table. A `count` kernel stores the row's length, or appends the row to `left_over`, whose
first element counts the others. If no row of C is long, the least table fills in the small's place.
"""

from navatala_gpu.lang import (
    Array,
    T,
    atomic_add,
    atomic_compare_exchange,
    barrier,
    ceil_div,
    f32,
    f64,
    group_max,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    private,
    shared,
    u32,
    unrolled,
)

from ..common import NONE, bitonic_pair
from ..row_products import TABLES, Table, sum_row

MERGING_GROUP = 128
WAYS = 8
MERGED_LENGTH = 64
RUN = 8
EXPORTS = {
    "merged_ways": WAYS,
    "merged_length": MERGED_LENGTH,
    "table_lengths": [table.c_length for table in TABLES.values()],
}
# The threads that share a row of B while its columns are collected.
TEAM = 8
# A row that gives a thread more products than this is too much for one group.
MOST_PRODUCTS = 1024


@helper
def leave_over(row: i32, left_over: Array[i32]) -> None:
    left_over[1 + atomic_add(left_over, 0, 1)] = row


@helper
def open_ways(
    row: i32,
    a_offsets: Array[i32],
    a_columns: Array[i32],
    b_offsets: Array[i32],
    at: Array[i32],
    ends: Array[i32],
) -> bool:
    """Finds the rows of B to merge, and says whether they are few and short enough."""
    first = a_offsets[row]
    length = a_offsets[row + 1] - first
    longest = 0
    for way in unrolled(WAYS):
        at[way] = 0
        ends[way] = 0
        if way < length <= WAYS:
            at[way] = b_offsets[a_columns[first + way]]
            ends[way] = b_offsets[a_columns[first + way] + 1]
        longest = max(longest, ends[way] - at[way])
    return length <= WAYS and longest <= MERGED_LENGTH


@helper
def head_of(way: i32, at: Array[i32], ends: Array[i32], b_columns: Array[i32]) -> i32:
    return b_columns[at[way]] if at[way] < ends[way] else NONE


@helper
def least_of(heads: Array[i32]) -> i32:
    least = NONE
    for way in unrolled(WAYS):
        least = min(least, heads[way])
    return least


@kernel(on="device")
def count_merged(
    a_offsets: Array[i32],
    a_columns: Array[i32],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    counts: Array[i32],
    left_over: Array[i32],
) -> None:
    """The lengths of the rows that one thread can merge."""
    for group in groups(ceil_div(len(counts), MERGING_GROUP), size=MERGING_GROUP):
        row = group * MERGING_GROUP + local_id()
        at = private(i32, WAYS)
        ends = private(i32, WAYS)
        if row < len(counts):
            count = 0
            if open_ways(row, a_offsets, a_columns, b_offsets, at, ends):
                heads = private(i32, WAYS)
                for way in unrolled(WAYS):
                    heads[way] = head_of(way, at, ends, b_columns)
                column = least_of(heads)
                while column != NONE:
                    for way in unrolled(WAYS):
                        if heads[way] == column:
                            at[way] += 1
                            heads[way] = head_of(way, at, ends, b_columns)
                    column = least_of(heads)
                    count += 1
            else:
                leave_over(row, left_over)
            counts[row] = count


@kernel(on="device", T=(f32, f64))
def fill_merged(
    a_offsets: Array[i32],
    a_columns: Array[i32],
    a_values: Array[T],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    b_values: Array[T],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
) -> None:
    """The entries of those rows. They pass through shared memory, to be written in runs."""
    for group in groups(ceil_div(len(offsets) - 1, MERGING_GROUP), size=MERGING_GROUP):
        # A spare slot puts the threads' runs in different banks.
        staged_columns = shared(i32, MERGING_GROUP, RUN + 1)
        staged_values = shared(T, MERGING_GROUP, RUN + 1)
        starts = shared(i32, MERGING_GROUP)
        row = group * MERGING_GROUP + local_id()
        at = private(i32, WAYS)
        ends = private(i32, WAYS)
        heads = private(i32, WAYS, fill=NONE)
        factors = private(T, WAYS, fill=0)
        length = 0
        if row < len(offsets) - 1 and open_ways(row, a_offsets, a_columns, b_offsets, at, ends):
            for way in unrolled(WAYS):
                heads[way] = head_of(way, at, ends, b_columns)
                factors[way] = a_values[a_offsets[row] + way] if heads[way] != NONE else 0
            length = offsets[row + 1] - offsets[row]
            starts[local_id()] = offsets[row]
        for done in range(0, group_max(length), RUN):
            for slot in range(RUN):
                column = least_of(heads)
                total = T(0)
                for way in unrolled(WAYS):
                    if heads[way] == column and column != NONE:
                        total += factors[way] * b_values[at[way]]
                        at[way] += 1
                        heads[way] = head_of(way, at, ends, b_columns)
                staged_columns[local_id(), slot] = column
                staged_values[local_id(), slot] = total
            barrier()
            for owner in range(local_id() // RUN, MERGING_GROUP, MERGING_GROUP // RUN):
                if staged_columns[owner, local_id() % RUN] != NONE:
                    entry = starts[owner] + done + local_id() % RUN
                    columns[entry] = staged_columns[owner, local_id() % RUN]
                    values[entry] = staged_values[owner, local_id() % RUN]
            barrier()


@helper
def collect_columns(
    first: i32,
    end: i32,
    a_columns: Array[i32],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    slots: Array[i32],
    found: Array[i32] | None,
    table: Table,
) -> i32:
    """Returns how many columns these entries of A lead to, or some number above the limit."""
    tally = shared(i32, 1)
    for slot in range(local_id(), len(slots), table.threads):
        slots[slot] = NONE
    if local_id() == 0:
        tally[0] = 0
    barrier()
    is_full = end - first > table.a_length
    products = 0
    a = first + local_id() // TEAM
    while a < end and not is_full:
        b = b_offsets[a_columns[a]]
        b_end = b_offsets[a_columns[a] + 1]
        products += ceil_div(b_end - b, TEAM)
        is_full = b_end - b > table.c_length or products > MOST_PRODUCTS
        b += local_id() % TEAM
        while b < b_end and not is_full:
            column = b_columns[b]
            probe = i32((u32(column) * 0x9E3779B1) >> (32 - table.slot_bits))
            seen = atomic_compare_exchange(slots, probe, NONE, column)
            while seen != NONE and seen != column:
                probe = (probe + 1) % len(slots)
                seen = atomic_compare_exchange(slots, probe, NONE, column)
            if seen == NONE:
                place = atomic_add(tally, 0, 1)
                is_full = place >= table.c_length
                if found is not None:
                    found[place] = column
            b += TEAM
        a += table.threads // TEAM
    if is_full:
        atomic_add(tally, 0, table.c_length + 1)
    barrier()
    return tally[0]


@kernel(on="device", table={name: TABLES[name] for name in ("small", "large")})
def count_hashed(
    a_offsets: Array[i32],
    a_columns: Array[i32],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    counts: Array[i32],
    rows: Array[i32],
    left_over: Array[i32],
    *,
    table: Table,
) -> None:
    """The lengths of those of `rows` that fit the table. The others are struck out with NONE."""
    for group in groups(len(rows), size=table.threads):
        slots = shared(i32, 1 << table.slot_bits)
        row = rows[group]
        count = collect_columns(
            a_offsets[row], a_offsets[row + 1], a_columns, b_offsets, b_columns, slots, None, table
        )
        if local_id() == 0:
            if count <= table.c_length:
                counts[row] = count
            else:
                rows[group] = NONE
                leave_over(row, left_over)


@helper
def sort_columns(found: Array[i32], count: i32, threads: int) -> None:
    padded = 1
    while padded < count:
        padded *= 2
    for slot in range(count + local_id(), padded, threads):
        found[slot] = NONE
    barrier()
    length = 2
    while length <= padded:
        distance = length // 2
        while distance > 0:
            for pair in range(local_id(), padded // 2, threads):
                low = bitonic_pair(pair, distance)
                left = found[low]
                right = found[low + distance]
                if (left > right) == (low & length == 0):
                    found[low] = right
                    found[low + distance] = left
            barrier()
            distance //= 2
        length *= 2


@kernel(on="device", T=(f32, f64), table=TABLES)
def fill_hashed(
    a_offsets: Array[i32],
    a_columns: Array[i32],
    a_values: Array[T],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    b_values: Array[T],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    rows: Array[i32],
    *,
    table: Table,
) -> None:
    """The entries of those rows."""
    for group in groups(len(rows), size=table.threads):
        slots = shared(i32, 1 << table.slot_bits)
        found = shared(i32, table.padded_length)
        row = rows[group]
        first = a_offsets[row] if row != NONE else 0
        end = a_offsets[row + 1] if row != NONE else 0
        start = offsets[row] if row != NONE else 0
        count = collect_columns(first, end, a_columns, b_offsets, b_columns, slots, found, table)
        sort_columns(found, count, table.threads)
        for slot in range(local_id(), count, table.threads):
            columns[start + slot] = found[slot]
        sum_row(
            first,
            end,
            a_columns,
            a_values,
            b_offsets,
            b_columns,
            b_values,
            found,
            count,
            values[start:],
            slots,
            table,
        )
