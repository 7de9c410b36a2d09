"""Counter-based random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011).

Block i of four words has the counter (i, 0, stream) and the key `seed`, low words first.
"""

import math
from typing import Any

from navatala_gpu.lang import (
    Array,
    T,
    ceil_div,
    copy_aligned,
    f32,
    f64,
    helper,
    i32,
    kernel,
    parallel,
    private,
    sizeof,
    u32,
    u64,
    unrolled,
)

ROUNDS = 10
MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
KEY_STEPS = (0x9E3779B9, 0xBB67AE85)


@helper
def philox(words: Array[u32], block: i32, seed: u64, stream: u64) -> None:
    words[0] = u32(block)
    words[1] = 0
    words[2] = u32(stream)
    words[3] = u32(stream >> 32)
    for step in unrolled(ROUNDS):
        first = u64(words[0]) * MULTIPLIERS[0]
        second = u64(words[2]) * MULTIPLIERS[1]
        words[0] = u32(second >> 32) ^ words[1] ^ (u32(seed) + u32(step) * KEY_STEPS[0])
        words[1] = u32(second)
        words[2] = u32(first >> 32) ^ words[3] ^ (u32(seed >> 32) + u32(step) * KEY_STEPS[1])
        words[3] = u32(first)


@helper
def fraction(words: Array[u32], number: i32) -> T:
    """In [0, 1), from the top bits of one word or of two."""
    if sizeof(T) == 4:
        return T(words[number] >> 8) * 2.0**-24
    return T((u64(words[2 * number + 1]) << 32 | u64(words[2 * number])) >> 11) * 2.0**-53


@helper
def store_block(out: Array[Any], first: i32, values: Array[Any], is_aligned: i32) -> None:
    if is_aligned != 0 and first + len(values) <= len(out):
        copy_aligned(out[first:], values, len(values))
    else:
        for j in unrolled(len(values)):
            if first + j < len(out):
                out[first + j] = values[j]


@kernel
def random_bits(seed: u64, stream: u64, is_aligned: i32, out: Array[u32]) -> None:
    """The words of the generator."""
    for block in parallel(ceil_div(len(out), 4), cost=8 * len(out)):
        words = private(u32, 4)
        philox(words, block, seed, stream)
        store_block(out, 4 * block, words, is_aligned)


@kernel(T=(f32, f64), normal=(False, True))
def random_reals(seed: u64, stream: u64, is_aligned: i32, out: Array[T], *, normal: bool) -> None:
    """Uniform in [0, 1), or standard normal by the Box-Muller transform."""
    count = 16 // sizeof(T)
    for block in parallel(ceil_div(len(out), count), cost=8 * len(out)):
        words = private(u32, 4)
        philox(words, block, seed, stream)
        values = private(T, count)
        for j in unrolled(count):
            values[j] = fraction(words, j)
        if normal:
            for pair in unrolled(count // 2):
                radius = math.sqrt(-2 * math.log(1 - values[2 * pair]))
                angle = math.tau * values[2 * pair + 1]
                values[2 * pair] = radius * math.cos(angle)
                values[2 * pair + 1] = radius * math.sin(angle)
        store_block(out, count * block, values, is_aligned)
