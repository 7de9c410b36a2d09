"""C = A B on the CPU by Gustavson's method, for rows that are sorted and hold no column twice.

The workers take blocks of rows in turn. Each has its own `cols` marks, which start at -1 and then
hold the last row that had that column. Sums are in float64, since one may have any length.
"""

from navatala_gpu.lang import (
    Array,
    T,
    bit_cast,
    ceil_div,
    f32,
    f64,
    helper,
    i32,
    i64,
    kernel,
    parallel,
    private,
    u64,
)

BLOCK = 64
# Work enough that each worker gets a thread.
COST = 1 << 20
RANKED_LENGTH = 64
RANK_LANES = 32
EXPORTS = {"product_block": BLOCK, "rank_lanes": RANK_LANES}


@kernel(on="host")
def count_product_host(
    first_row: i32,
    end_row: i32,
    workers: i32,
    cols: i32,
    a_offsets: Array[i32],
    a_columns: Array[i32],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    all_marks: Array[i32],
    counts: Array[i32],
) -> None:
    """The length of each row of C."""
    for worker in parallel(workers, cost=workers * COST):
        marks = all_marks[worker * cols :]
        for turn in range(ceil_div(end_row - first_row, workers * BLOCK)):
            block = first_row + (turn * workers + worker) * BLOCK
            for row in range(block, min(block + BLOCK, end_row)):
                count = 0
                for a in range(a_offsets[row], a_offsets[row + 1]):
                    first = b_offsets[a_columns[a]]
                    end = b_offsets[a_columns[a] + 1]
                    if a_offsets[row + 1] - a_offsets[row] == 1:
                        count = end - first
                    else:
                        for b in range(first, end):
                            if marks[b_columns[b]] != row:
                                marks[b_columns[b]] = row
                                count += 1
                counts[row] = count


@helper
def rank_sort(columns: Array[i32], found: Array[i32], count: i32) -> None:
    """Each goes after as many as are below it. That is quadratic, but vectors do it, unbranched."""
    for first in range(0, count, RANK_LANES):
        ranks = private(i32, RANK_LANES, fill=0)
        for other in range(count):
            for lane in range(RANK_LANES):
                ranks[lane] += i32(found[other] < found[first + lane])
        for lane in range(min(RANK_LANES, count - first)):
            columns[ranks[lane]] = found[first + lane]


@helper
def take_lowest_bit(words: Array[u64], at: i32) -> i32:
    """Clears it, and returns its number among all of the bits of `words`."""
    word = words[at]
    words[at] = word & (word - 1)
    exponent = bit_cast(f32(i64(word & ~(word - 1))), i32) >> 23 & 0xFF
    return 64 * at + exponent - 127


@helper
def bitmap_sort(
    columns: Array[i32], found: Array[i32], count: i32, cols: i32, bits: Array[u64]
) -> None:
    """Sets a bit for each column, one for each word of those, and one for each word of those."""
    middle = bits[cols // 64 + 1 :]
    top = bits[cols // 64 + cols // 64**2 + 2 :]
    least = cols
    for i in range(count):
        column = found[i]
        least = min(least, column)
        bits[column // 64] |= u64(1) << u64(column % 64)
        middle[column // 64**2] |= u64(1) << u64(column // 64 % 64)
        top[column // 64**3] |= u64(1) << u64(column // 64**2 % 64)
    written = 0
    top_word = least // 64**3
    while written < count:
        while top[top_word] != 0:
            middle_word = take_lowest_bit(top, top_word)
            while middle[middle_word] != 0:
                word = take_lowest_bit(middle, middle_word)
                while bits[word] != 0:
                    columns[written] = take_lowest_bit(bits, word)
                    written += 1
        top_word += 1


@kernel(on="host", T=(f32, f64))
def fill_product_host(
    first_row: i32,
    end_row: i32,
    workers: i32,
    cols: i32,
    a_offsets: Array[i32],
    a_columns: Array[i32],
    a_values: Array[T],
    b_offsets: Array[i32],
    b_columns: Array[i32],
    b_values: Array[T],
    all_marks: Array[i32],
    all_found: Array[i32],
    all_sums: Array[f64],
    all_bits: Array[u64],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
) -> None:
    """The entries of C. The bits start at zero.

    The bits are shared equally among the workers, and so is `all_found`, which has room for the
    longest row and RANK_LANES more.
    """
    for worker in parallel(workers, cost=workers * COST):
        marks = all_marks[worker * cols :]
        sums = all_sums[worker * cols :]
        found = all_found[worker * (len(all_found) // workers) :]
        bits = all_bits[worker * (len(all_bits) // workers) :]
        for turn in range(ceil_div(end_row - first_row, workers * BLOCK)):
            block = first_row + (turn * workers + worker) * BLOCK
            for row in range(block, min(block + BLOCK, end_row)):
                count = 0
                for a in range(a_offsets[row], a_offsets[row + 1]):
                    factor = f64(a_values[a])
                    for b in range(b_offsets[a_columns[a]], b_offsets[a_columns[a] + 1]):
                        column = b_columns[b]
                        if marks[column] == row:
                            sums[column] += factor * f64(b_values[b])
                        else:
                            marks[column] = row
                            sums[column] = factor * f64(b_values[b])
                            found[count] = column
                            count += 1
                if count <= RANKED_LENGTH:
                    rank_sort(columns[offsets[row] :], found, count)
                else:
                    bitmap_sort(columns[offsets[row] :], found, count, cols, bits)
                for entry in range(offsets[row], offsets[row + 1]):
                    values[entry] = T(sums[columns[entry]])
