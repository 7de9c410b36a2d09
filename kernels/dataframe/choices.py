"""Fills columns, and picks among them by their masks. Only the size of an element matters.

With `by_words` a thread takes the rows of one word of the masks, which a CPU can vectorise.
"""

from navatala_gpu.lang import Array, ceil_div, helper, i32, kernel, parallel, u32, u64

from ..common import Key
from ..validity import WORD, bits_from, is_set


@helper
def run_length(run: i32, left: i32) -> i32:
    return min(run, left) if run > 1 else 1


@kernel(Key=(u32, u64))
def fill_sequence(start: Key, step: Key, out: Array[Key]) -> None:
    """out[i] = start + i * step."""
    for i in parallel(len(out)):
        out[i] = start + Key(i) * step


@kernel(Key=(u32, u64), by_words=(False, True))
def replace_nulls(
    filler: Key, data: Array[Key], valid: Array[u32], out: Array[Key], *, by_words: bool
) -> None:
    """The rows that are present, and `filler` for the others."""
    run = WORD if by_words else 1
    for piece in parallel(ceil_div(len(out), run), cost=len(out)):
        first = piece * run
        bits = bits_from(valid, first)
        for j in range(run_length(run, len(out) - first)):
            value = data[first + j]
            out[first + j] = value if is_set(bits, j) else filler


@kernel(Key=(u32, u64), by_words=(False, True))
def first_present(
    a: Array[Key],
    a_valid: Array[u32],
    b: Array[Key],
    b_valid: Array[u32],
    out: Array[Key],
    *,
    by_words: bool,
) -> None:
    """Each row of a if it is present, else of b if that is, else 0."""
    run = WORD if by_words else 1
    for piece in parallel(ceil_div(len(out), run), cost=2 * len(out)):
        first = piece * run
        in_a = bits_from(a_valid, first)
        in_b = bits_from(b_valid, first)
        for j in range(run_length(run, len(out) - first)):
            of_a = a[first + j]
            of_b = b[first + j]
            second = of_b if is_set(in_b, j) else 0
            out[first + j] = of_a if is_set(in_a, j) else second


@kernel(Key=(u32, u64), by_words=(False, True))
def copy_present(
    source: Array[Key], valid: Array[u32], target: Array[Key], *, by_words: bool
) -> None:
    """Copies the rows that are present, and leaves the others."""
    run = WORD if by_words else 1
    for piece in parallel(ceil_div(len(target), run), cost=2 * len(target)):
        first = piece * run
        bits = bits_from(valid, first)
        for j in range(run_length(run, len(target) - first)):
            new = source[first + j]
            old = target[first + j]
            target[first + j] = new if is_set(bits, j) else old
