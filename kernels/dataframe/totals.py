"""Reductions over the rows that are present. With none the result is 0, and so is its mask."""

from navatala_gpu.lang import (
    Array,
    ceil_div,
    f32,
    f64,
    i32,
    i64,
    kernel,
    parallel,
    private,
    sizeof,
    u32,
)

from ..common import NONE, Source, Target, conversions
from ..validity import WORD, bits_from, is_present, is_set, rows_below

TYPES = (f32, f64, i32, i64)
SUMS = conversions((f32, f32), (f64, f64), (i32, i64))
# The words of a mask that a CPU thread takes at a time.
BLOCK = 64


@SUMS
@kernel(on="device", Source=TYPES, Target=TYPES)
def sum_present_device(
    data: Array[Source], valid: Array[u32], result: Array[Target], result_valid: Array[u32]
) -> None:
    """The sum of the rows that are present."""
    total = Target(0)
    seen = u32(0)
    for i in parallel(len(data)):
        value = data[i]
        total += Target(value) if is_present(valid, i) else 0
        seen = max(seen, bits_from(valid, i) & 1)
    result[0] = total
    result_valid[0] = seen


@SUMS
@kernel(on="host", Source=TYPES, Target=TYPES)
def sum_present_host(
    data: Array[Source], valid: Array[u32], result: Array[Target], result_valid: Array[u32]
) -> None:
    """sum_present_device, with a sum for each place in a word."""
    total = Target(0)
    seen = u32(0)
    for block in parallel(ceil_div(len(valid), BLOCK), cost=len(data)):
        sums = private(Target, WORD, fill=0)
        for word in range(block * BLOCK, min(block * BLOCK + BLOCK, len(valid))):
            bits = valid[word] & rows_below(len(data), word)
            seen = max(seen, min(bits, 1))
            for j in range(min(WORD, len(data) - word * WORD)):
                value = data[word * WORD + j]
                if sizeof(Source) == sizeof(Target):
                    sums[j] += Target(value) if is_set(bits, j) else 0
                else:
                    # For integers the compiler would branch, and not vectorise.
                    sums[j] += Target(value * Source(bits >> u32(j) & 1))
        for j in range(WORD):
            total += sums[j]
    result[0] = total
    result_valid[0] = seen


@kernel(by_words=(False, True))
def least_present(
    flip: i32,
    data: Array[i32],
    valid: Array[u32],
    result: Array[i32],
    result_valid: Array[u32],
    *,
    by_words: bool,
) -> None:
    """The least row that is present, or with a `flip` of -1 the greatest."""
    run = WORD if by_words else 1
    least = NONE
    seen = u32(0)
    for piece in parallel(ceil_div(len(data), run), cost=len(data)):
        bits = bits_from(valid, piece * run)
        in_run = NONE
        found = u32(0)
        for j in range(min(run, len(data) - piece * run) if by_words else 1):
            bit = bits >> u32(j) & 1
            keeps = -i32(bit)
            in_run = min(in_run, (data[piece * run + j] ^ flip) & keeps | NONE & ~keeps)
            found |= bit
        least = min(least, in_run)
        seen = max(seen, found)
    result[0] = least ^ flip if seen != 0 else 0
    result_valid[0] = seen
