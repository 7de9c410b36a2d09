"""The first k keys of each row of n, by radix selection.

Digit by digit from the top, `limits` closes in on each row's k-th key. Then the keys below it are
written out, and the earliest of those that equal it.
"""

from navatala_gpu.lang import (
    Array,
    atomic_add,
    barrier,
    group_prefix_sum,
    group_sum,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    private,
    shared,
    sizeof,
    u32,
    u64,
    unrolled,
)

from ..common import Key, quotient
from ..keys import DIGIT_BITS, DIGITS, digit_of, ordinal

GROUP = DIGITS
ITEMS = 16
TILE = GROUP * ITEMS
EXPORTS = {"select_tile": TILE}
# The two counts of a tile share a word.
BELOW, EQUAL = 1, 1 << 16


@helper
def is_top(shift: i32) -> bool:
    return shift == 8 * sizeof(Key) - DIGIT_BITS


@helper
def load_ordinals(
    numbers: Array[Key], row: Array[Key], n: i32, first: i32, step: int, is_float: i32, flip: Key
) -> None:
    for j in unrolled(ITEMS):
        numbers[j] = row[min(first + j * step, n - 1)]
    for j in unrolled(ITEMS):
        numbers[j] = ordinal(numbers[j], is_float, flip)


@helper
def tally_of(number: Key, limit: Key, is_present: bool) -> i32:
    return 0 if number > limit or not is_present else BELOW if number < limit else EQUAL


@kernel(Key=(u32, u64))
def count_candidates(
    n: i32,
    tiles: i32,
    shift: i32,
    is_float: i32,
    flip: Key,
    keys: Array[Key],
    limits: Array[Key],
    table: Array[i32],
) -> None:
    """Adds to a (row, digit) table the keys whose higher digits are those of the limit."""
    for piece in groups(len(limits) * tiles, size=GROUP):
        counts = shared(i32, DIGITS)
        row = quotient(piece, tiles)
        first = (piece - row * tiles) * TILE + local_id()
        numbers = private(Key, ITEMS)
        load_ordinals(numbers, keys[row * n :], n, first, GROUP, is_float, flip)
        limit = Key(0) if is_top(shift) else limits[row]
        counts[local_id()] = 0
        barrier()
        for j in unrolled(ITEMS):
            if first + j * GROUP < n and (numbers[j] ^ limit) >> Key(shift) < DIGITS:
                atomic_add(counts, digit_of(numbers[j], shift), 1)
        barrier()
        if counts[local_id()] > 0:
            atomic_add(table, row * DIGITS + local_id(), counts[local_id()])


@kernel(Key=(u32, u64))
def pick_digit(
    k: i32, shift: i32, table: Array[i32], limits: Array[Key], missing: Array[i32]
) -> None:
    """Gives each limit its next digit, and clears the table. `missing` is k less those below."""
    for row in groups(len(limits), size=GROUP):
        wanted = k if is_top(shift) else missing[row]
        count = table[row * DIGITS + local_id()]
        table[row * DIGITS + local_id()] = 0
        before = group_prefix_sum(count)
        if before < wanted <= before + count:
            limits[row] = (0 if is_top(shift) else limits[row]) | Key(local_id()) << Key(shift)
            missing[row] = wanted - before


@kernel(Key=(u32, u64))
def count_chosen(
    n: i32,
    tiles: i32,
    is_float: i32,
    flip: Key,
    keys: Array[Key],
    limits: Array[Key],
    table: Array[i32],
) -> None:
    """A (row, 2, tile) table of the keys that are below the limit, and of those that equal it."""
    for piece in groups(len(limits) * tiles, size=GROUP):
        row = quotient(piece, tiles)
        first = (piece - row * tiles) * TILE + local_id()
        numbers = private(Key, ITEMS)
        load_ordinals(numbers, keys[row * n :], n, first, GROUP, is_float, flip)
        tally = 0
        for j in unrolled(ITEMS):
            tally += tally_of(numbers[j], limits[row], first + j * GROUP < n)
        total = group_sum(tally)
        if local_id() == 0:
            table[piece + row * tiles] = total % EQUAL
            table[piece + (row + 1) * tiles] = total // EQUAL


@kernel(Key=(u32, u64))
def write_chosen(
    n: i32,
    k: i32,
    tiles: i32,
    is_float: i32,
    flip: Key,
    keys: Array[Key],
    limits: Array[Key],
    starts: Array[i32],
    chosen: Array[Key],
    positions: Array[i32],
) -> None:
    """Writes the chosen keys, and equal ones in their order. `starts` is that table, scanned."""
    for piece in groups(len(limits) * tiles, size=GROUP):
        row = quotient(piece, tiles)
        first = (piece - row * tiles) * TILE + local_id() * ITEMS
        slot = piece + row * tiles
        below_start = starts[slot] - starts[2 * row * tiles]
        equal_start = starts[slot + tiles] - starts[2 * row * tiles]
        has_equals = starts[slot + tiles + 1] > starts[slot + tiles] and equal_start < k
        tallies = private(i32, ITEMS, fill=0)
        tally = 0
        if has_equals or starts[slot + 1] > starts[slot]:
            numbers = private(Key, ITEMS)
            load_ordinals(numbers, keys[row * n :], n, first, 1, is_float, flip)
            for j in unrolled(ITEMS):
                tallies[j] = tally_of(numbers[j], limits[row], first + j < n)
                tally += tallies[j]
        before = group_prefix_sum(tally)
        for j in unrolled(ITEMS):
            is_below = tallies[j] == BELOW
            rank = below_start + before % EQUAL if is_below else equal_start + before // EQUAL
            if tallies[j] != 0 and rank < k:
                chosen[row * k + rank] = keys[row * n + first + j]
                positions[row * k + rank] = first + j
            before += tallies[j]
