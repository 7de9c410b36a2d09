"""Validity masks of n rows, a word at a time. Spare high bits are ignored, and written as 0."""

from navatala_gpu.lang import Array, helper, i32, kernel, parallel, u32, unrolled

from ..validity import WORD, bits_from, rows_below


@helper
def count_bits(bits: u32) -> u32:
    pairs = bits - (bits >> 1 & 0x55555555)
    nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333)
    return ((nibbles + (nibbles >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24


@kernel
def count_present(n: i32, valid: Array[u32], result: Array[u32]) -> None:
    """How many rows are present."""
    total = u32(0)
    for word in parallel(len(valid)):
        total += count_bits(valid[word] & rows_below(n, word))
    result[0] = total


@kernel
def find_first_null(n: i32, valid: Array[u32], result: Array[i32]) -> None:
    """The first row that is null, or n."""
    first = n
    for word in parallel(len(valid)):
        bits = valid[word]
        leading = i32(count_bits(bits & ~(bits + 1)))
        first = min(first, word * WORD + leading if leading < WORD else n)
    result[0] = first


@kernel
def mark_first_rows(n: i32, limit: Array[i32], out: Array[u32]) -> None:
    """A mask in which the first n rows are present, or the first limit[0] if there is one."""
    rows = limit[0] if len(limit) > 0 else n
    for word in parallel(len(out)):
        out[word] = rows_below(rows, word)


@kernel
def combine_masks(n: i32, is_union: i32, a: Array[u32], b: Array[u32], out: Array[u32]) -> None:
    """The rows that are present in either mask, or in both."""
    for word in parallel(len(out)):
        left = a[word]
        right = b[word]
        out[word] = (left | right if is_union != 0 else left & right) & rows_below(n, word)


@helper
def as_bytes(bits: u32) -> u32:
    """The four lowest bits, each in a byte."""
    return (bits & 15) * 0x00204081 & 0x01010101


@kernel(by_words=(False, True))
def spread_mask(
    first_row: i32, flip: u32, valid: Array[u32], quads: Array[u32], *, by_words: bool
) -> None:
    """A byte of 0 or 1 for each row from a word's first. Each element of `quads` has four."""
    run = WORD // 4 if by_words else 1
    for piece in parallel(len(quads) // run, cost=len(quads)):
        bits = bits_from(valid, first_row + 4 * run * piece) ^ flip
        for j in unrolled(run):
            quads[piece * run + j] = as_bytes(bits >> u32(4 * j))
