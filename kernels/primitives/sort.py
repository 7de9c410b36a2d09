"""Stable sorts of each row of n keys, with a payload if one is wanted.

A radix pass counts the digits of each tile into a (row, digit, tile) table, scans the table, and
moves each key to its place. Short rows are sorted whole, by a bitonic network.
"""

from navatala_gpu.lang import (
    Array,
    Index,
    atomic_add,
    barrier,
    group_prefix_sum,
    groups,
    helper,
    i32,
    i64,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    sizeof,
    u32,
    u64,
    unrolled,
)

from ..common import Key, bitonic_pair, quotient
from ..keys import DIGIT_BITS, DIGITS, digit_of, ordinal

# A thread for each digit.
GROUP = DIGITS
# By the size of a key. Odd, so that the threads' runs start in different banks.
ITEMS = {4: 13, 8: 9}
HOST_TILE = 1 << 16
SLOTS = 2048
EXPORTS = {
    "digit_bits": DIGIT_BITS,
    "sort_tiles_by_size": [GROUP * ITEMS[4], GROUP * ITEMS[8]],
    "host_sort_tile": HOST_TILE,
    "sort_slots": SLOTS,
}
# The payloads, as ops/sort.cpp numbers them. A position is the key's place in its row.
NOTHING, POSITIONS, VALUES = range(3)
# A thread counts sixteen half-digits in eight words. A ninth, which stays zero, makes the rows that
# are scanned odd in length, and gets the grand total.
COUNTER_WORDS = 9


@helper
def table_slot(piece: i32, tiles: i32, digit: i32) -> i32:
    return piece + (quotient(piece, tiles) * (DIGITS - 1) + digit) * tiles


@kernel(on="device", Key=(u32, u64))
def count_digits(
    rows: i32,
    n: i32,
    tiles: i32,
    shift: i32,
    is_float: i32,
    flip: Key,
    keys: Array[Key],
    table: Array[i32],
) -> None:
    """How many keys of each tile have each digit."""
    items = ITEMS[sizeof(Key)]
    for piece in groups(rows * tiles, size=GROUP):
        counts = shared(i32, DIGITS)
        row = quotient(piece, tiles)
        first = (piece - row * tiles) * GROUP * items + local_id()
        loaded = private(Key, items)
        for j in unrolled(items):
            loaded[j] = keys[row * n + min(first + j * GROUP, n - 1)]
        counts[local_id()] = 0
        barrier()
        for j in unrolled(items):
            if first + j * GROUP < n:
                atomic_add(counts, digit_of(ordinal(loaded[j], is_float, flip), shift), 1)
        barrier()
        table[table_slot(piece, tiles, local_id())] = counts[local_id()]


@helper
def sort_by_half_digit(marks: Array[i32], work: Array[i32], shift: int) -> None:
    """Each thread has consecutive marks. Leaves them all in `work`, in order by four bits."""
    ranks = private(i32, len(marks))
    for word in unrolled(COUNTER_WORDS):
        work[word * GROUP + local_id()] = 0
    for j in unrolled(len(marks)):
        counter = (marks[j] >> shift & 7) * GROUP + local_id()
        half = marks[j] >> (shift - 1) & 16
        ranks[j] = work[counter]
        work[counter] = ranks[j] + (1 << half)
    barrier()
    total = 0
    for word in unrolled(COUNTER_WORDS):
        total += work[local_id() * COUNTER_WORDS + word]
    running = group_prefix_sum(total)
    for word in unrolled(COUNTER_WORDS):
        count = work[local_id() * COUNTER_WORDS + word]
        work[local_id() * COUNTER_WORDS + word] = running
        running += count
    barrier()
    # Those counted in upper halves come after all that were counted in lower ones.
    lower_total = (work[(COUNTER_WORDS - 1) * GROUP] & 0xFFFF) << 16
    for j in unrolled(len(marks)):
        before = ranks[j] + work[(marks[j] >> shift & 7) * GROUP + local_id()] + lower_total
        ranks[j] = before >> (marks[j] >> (shift - 1) & 16) & 0xFFFF
    barrier()
    for j in unrolled(len(marks)):
        work[ranks[j]] = marks[j]
    barrier()


@kernel(on="device", Key=(u32, u64), Index=(i32, i64))
def move_by_digit(
    rows: i32,
    n: i32,
    tiles: i32,
    shift: i32,
    starts: Array[i32],
    is_float: i32,
    flip: Key,
    payload: i32,
    keys: Array[Key],
    values: Array[i32],
    moved_keys: Array[Key],
    moved_values: Array[Index],
) -> None:
    """A radix pass. A tile is sorted in shared memory first, so that it is written in runs.

    `starts` is the scanned table, and one more. An empty `moved_keys` is not written.
    """
    items = ITEMS[sizeof(Key)]
    tile = GROUP * items
    for piece in groups(rows * tiles, size=GROUP, resident=3):
        staged = shared(Key, tile)
        work = shared(i32, tile)
        shifts = shared(i32, DIGITS)
        row = quotient(piece, tiles)
        first = (piece - row * tiles) * tile
        size = min(n - first, tile)
        loaded = private(Key, items)
        carried = private(i32, items)
        for j in unrolled(items):
            origin = first + min(j * GROUP + local_id(), size - 1)
            loaded[j] = keys[row * n + origin]
            carried[j] = values[row * n + origin] if payload == VALUES else origin
        slot = table_slot(piece, tiles, local_id())
        start = starts[slot]
        count = starts[slot + 1] - start
        for j in unrolled(items):
            staged[j * GROUP + local_id()] = loaded[j]
        shifts[local_id()] = start - group_prefix_sum(count)

        # A mark is a digit, above the place in the tile of the key that has it.
        marks = private(i32, items)
        for j in unrolled(items):
            place = local_id() * items + j
            digit = digit_of(ordinal(staged[place], is_float, flip), shift)
            marks[j] = (digit if place < size else DIGITS - 1) << 16 | place
        sort_by_half_digit(marks, work, 16)
        for j in unrolled(items):
            marks[j] = work[local_id() * items + j]
        barrier()
        sort_by_half_digit(marks, work, 20)

        for j in unrolled(items):
            rank = j * GROUP + local_id()
            marks[j] = work[rank]
            if rank < size and len(moved_keys) > 0:
                moved_keys[shifts[marks[j] >> 16] + rank] = staged[marks[j] & 0xFFFF]
        for j in unrolled(items):
            work[j * GROUP + local_id()] = carried[j]
        barrier()
        for j in unrolled(items):
            if j * GROUP + local_id() < size and payload != NOTHING:
                target = shifts[marks[j] >> 16] + j * GROUP + local_id()
                moved_values[target] = Index(work[marks[j] & 0xFFFF])


@kernel(on="host", Key=(u32, u64))
def count_digits_host(
    rows: i32,
    n: i32,
    tiles: i32,
    shift: i32,
    is_float: i32,
    flip: Key,
    keys: Array[Key],
    table: Array[i32],
) -> None:
    """count_digits, a tile to a thread."""
    for piece in parallel(rows * tiles, cost=2 * len(keys)):
        counts = private(i32, DIGITS, fill=0)
        first = piece % tiles * HOST_TILE
        row = keys[piece // tiles * n :]
        for i in range(first, first + min(HOST_TILE, n - first)):
            counts[digit_of(ordinal(row[i], is_float, flip), shift)] += 1
        slot = table_slot(piece, tiles, 0)
        for digit in range(DIGITS):
            table[slot + digit * tiles] = counts[digit]


@kernel(on="host", Key=(u32, u64), Index=(i32, i64))
def move_by_digit_host(
    rows: i32,
    n: i32,
    tiles: i32,
    shift: i32,
    starts: Array[i32],
    is_float: i32,
    flip: Key,
    payload: i32,
    keys: Array[Key],
    values: Array[i32],
    moved_keys: Array[Key],
    moved_values: Array[Index],
) -> None:
    """move_by_digit, a tile to a thread."""
    for piece in parallel(rows * tiles, cost=4 * len(keys)):
        targets = private(i32, DIGITS)
        slot = table_slot(piece, tiles, 0)
        for each in range(DIGITS):
            targets[each] = starts[slot + each * tiles]
        first = piece % tiles * HOST_TILE
        row_start = piece // tiles * n
        for i in range(first, first + min(HOST_TILE, n - first)):
            key = keys[row_start + i]
            digit = digit_of(ordinal(key, is_float, flip), shift)
            target = targets[digit]
            targets[digit] = target + 1
            if len(moved_keys) > 0:
                moved_keys[target] = key
            if payload != NOTHING:
                moved_values[target] = Index(values[row_start + i] if payload == VALUES else i)


@kernel(Key=(u32, u64), Index=(i32, i64))
def sort_short_rows(
    count: i32,
    rows: i32,
    n: i32,
    stages: i32,
    kept: i32,
    is_float: i32,
    flip: Key,
    payload: i32,
    keys: Array[Key],
    values: Array[i32],
    moved_keys: Array[Key],
    moved_values: Array[Index],
) -> None:
    """Each of `count` groups sorts the rows, padded to 2^stages, that fill its slots.

    The first `kept` of each row are written.
    """
    for group in groups(count, size=GROUP):
        numbers = shared(Key, SLOTS)
        places = shared(i32, SLOTS)
        first_row = group * (SLOTS >> stages)
        used = min(SLOTS >> stages, rows - first_row) << stages
        for slot in range(local_id(), used, GROUP):
            place = slot & ((1 << stages) - 1)
            key = keys[(first_row + (slot >> stages)) * n + min(place, n - 1)]
            numbers[slot] = ordinal(key, is_float, flip) if place < n else ~Key(0)
            places[slot] = place
        barrier()
        for stage in range(1, stages + 1):
            for level in range(stage - 1, -1, -1):
                for pair in range(local_id(), used // 2, GROUP):
                    low = bitonic_pair(pair, 1 << level)
                    high = low + (1 << level)
                    a = numbers[low]
                    b = numbers[high]
                    a_place = places[low]
                    b_place = places[high]
                    falls = stage < stages and low >> stage & 1 == 1
                    if (a > b or (a == b and a_place > b_place)) != falls:
                        numbers[low] = b
                        numbers[high] = a
                        places[low] = b_place
                        places[high] = a_place
                barrier()
        for slot in range(local_id(), used, GROUP):
            row = first_row + (slot >> stages)
            rank = slot & ((1 << stages) - 1)
            if rank < kept:
                origin = row * n + places[slot]
                if len(moved_keys) > 0:
                    moved_keys[row * kept + rank] = keys[origin]
                if payload != NOTHING:
                    carried = values[origin] if payload == VALUES else places[slot]
                    moved_values[row * kept + rank] = Index(carried)
