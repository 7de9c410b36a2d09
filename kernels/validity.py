"""Validity masks. Row i is bit i % 32 of word i // 32, and 1 means that it is present."""

from navatala_gpu.lang import Array, helper, i32, u32

WORD = 32


@helper
def bits_from(valid: Array[u32], row: i32) -> u32:
    """The row's bit in the lowest place, and above it those of the rest of its word."""
    return valid[row >> 5] >> u32(row & 31)


@helper
def is_set(bits: u32, place: i32) -> bool:
    return bits >> u32(place) & 1 != 0


@helper
def is_present(valid: Array[u32], row: i32) -> bool:
    return bits_from(valid, row) & 1 != 0


@helper
def rows_below(count: i32, word: i32) -> u32:
    """The bits of a word that belong to the first `count` rows."""
    rows = count - word * WORD
    return 0xFFFFFFFF if rows >= WORD else (u32(1) << u32(max(rows, 0) & 31)) - 1
