"""Permutations and elementwise operations, a tile at a time.

A tile is a box of the index space, shaped so that each array has long runs in it. Tiles at an edge
are smaller, and each shape has its own pattern. A job is some tiles of one shape. Its JOB_WORDS are
its pattern's place, the elements in a tile, a run's length, and its first and end tiles. `bases`
has each tile's start in each array, the output first.

On a GPU a pattern has, for each array, the tile's offsets in the order of that array's memory, and
then their slots in shared memory. On the CPU it has the offsets of the output's runs.
"""

from typing import Any

from navatala_gpu.lang import (
    Array,
    barrier,
    bit_cast,
    f32,
    f64,
    groups,
    helper,
    i32,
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

from ..common import Source, Target, Wide, only
from ..modes import (
    DIFFERENCE,
    FLOATS,
    GROUP,
    HOST_RUN,
    PRODUCT,
    QUOTIENT,
    applied,
    computed_in_wide,
    load_run,
    merge_runs,
)
from ..segments import MAX, MIN, SUM

JOB_WORDS = 5
# A GPU's job has a tile of 8-byte elements or two of smaller ones, and moves them at once. With a
# loop over more, Vulkan's barriers would have to wait for the stores.
JOB_BYTES = 8
PERMUTED = 8
COMBINED = 4
OPERATIONS = (SUM, MIN, MAX, PRODUCT, DIFFERENCE, QUOTIENT)
BITS = (u32, u64)
EXPORTS = {
    "permute_tile": PERMUTED * GROUP,
    "elementwise_tile": COMBINED * GROUP,
    "job_bytes": JOB_BYTES,
    "host_run": HOST_RUN,
}

# Between any two float types, or of an element's bits.
permutations = only(
    lambda choice: (
        choice["Source"] == choice["Target"] == choice["Wide"]
        if any(choice[name] in BITS for name in choice)
        else choice["Wide"] == (f64 if f64 in (choice["Source"], choice["Target"]) else f32)
    )
)


@helper
def rounded_to_odd(x: f64) -> f32:
    """On the way to 16 bits, where rounding to the nearest twice would misjudge some ties."""
    near = f32(x)
    bits = bit_cast(near, u32)
    if f64(near) != x and x == x:
        bits = bits - u32(abs(f64(near)) > abs(x)) | 1
    return bit_cast(bits, f32)


@helper
def store(target: Array[Any], at: i32, value: Wide) -> None:
    if sizeof(Target) > 2:
        target[at] = Target(value)
    elif sizeof(Wide) == 8:
        target[at] = rounded_to_odd(value)
    else:
        target[at] = value


@helper
def read_pattern(words: Array[i32], pattern: Array[i32], count: i32) -> None:
    """Elements past the end repeat the last, so that loads need no branch."""
    for j in unrolled(len(words)):
        words[j] = pattern[min(j * GROUP + local_id(), count - 1)]


@permutations
@kernel(on="device", Source=FLOATS + BITS, Target=FLOATS + BITS, Wide=(f32, f64, *BITS))
def permute_device(
    jobs: Array[i32],
    patterns: Array[i32],
    bases: Array[i32],
    alpha: Wide,
    source: Array[Source],
    target: Array[Target],
) -> None:
    """target = alpha source, in another layout or type."""
    together = JOB_BYTES // sizeof(Wide)
    for job in groups(len(jobs) // JOB_WORDS, size=GROUP, resident=4):
        described = jobs[job * JOB_WORDS :]
        pattern = patterns[described[0] :]
        count = described[1]
        first = described[3]
        end = described[4]
        offsets = private(i32, PERMUTED)
        slots = private(i32, PERMUTED)
        values = private(Wide, together, PERMUTED)
        read_pattern(offsets, pattern[2 * count :], count)
        for tile in unrolled(together):
            start = bases[2 * min(first + tile, end - 1) + 1]
            for j in unrolled(PERMUTED):
                values[tile, j] = Wide(source[start + offsets[j]])
        read_pattern(slots, pattern[3 * count :], count)
        tiles = shared(Wide, together, PERMUTED * GROUP * 9 // 8)
        for j in unrolled(PERMUTED):
            if j * GROUP + local_id() < count:
                for tile in unrolled(together):
                    tiles[tile, slots[j]] = values[tile, j]
        read_pattern(offsets, pattern, count)
        read_pattern(slots, pattern[count:], count)
        barrier()
        for tile in unrolled(together):
            if first + tile < end:
                written = bases[2 * (first + tile)]
                for j in unrolled(PERMUTED):
                    value = tiles[tile, slots[j]]
                    if j * GROUP + local_id() < count:
                        store(target, written + offsets[j], value if alpha == 1 else alpha * value)


@permutations
@kernel(on="host", Source=FLOATS + BITS, Target=FLOATS + BITS, Wide=(f32, f64, *BITS))
def permute_host(
    jobs: Array[i32],
    patterns: Array[i32],
    bases: Array[i32],
    size: i32,
    alpha: Wide,
    source: Array[Source],
    source_step: i32,
    target: Array[Target],
    target_step: i32,
) -> None:
    """target = alpha source, in another layout or type."""
    for job in parallel(len(jobs) // JOB_WORDS, cost=size):
        described = jobs[job * JOB_WORDS :]
        pattern = patterns[described[0] :]
        length = described[2]
        runs = described[1] // length
        for tile in range(described[3], described[4]):
            for run in range(runs):
                written = target[bases[2 * tile] + pattern[run] :]
                read = source[bases[2 * tile + 1] + pattern[runs + run] :]
                if source_step == 1 and target_step == 1:
                    move_run(written, 1, read, 1, length, alpha)
                else:
                    move_run(written, target_step, read, source_step, length, alpha)


@helper
def move_run(
    target: Array[Any], target_step: int, source: Array[Any], step: int, length: i32, alpha: Wide
) -> None:
    for i in range(length):
        value = Wide(source[i * step])
        store(target, i * target_step, value if alpha == 1 else alpha * value)


@helper
def load_tiles(
    values: Array[Wide],
    source: Array[Any],
    pattern: Array[i32],
    starts: Array[i32],
    count: i32,
    tiles: int,
) -> None:
    """The source may be the output, so a thread reads only its own elements."""
    offsets = private(i32, COMBINED)
    read_pattern(offsets, pattern, count)
    for j in unrolled(COMBINED):
        if j * GROUP + local_id() < count:
            for tile in unrolled(tiles):
                values[tile * COMBINED + j] = source[starts[tile] + offsets[j]]


@helper
def merge_tile(results: Array[Wide], tile: Array[Wide], slots: Array[i32], operation: i32) -> None:
    for known in OPERATIONS:
        if operation == known:
            for j in unrolled(COMBINED):
                results[j] = applied(known, results[j], tile[slots[j]])


@computed_in_wide("Source")
@kernel(on="device", Source=FLOATS, Wide=(f32, f64), ternary=(False, True))
def elementwise_device(
    jobs: Array[i32],
    patterns: Array[i32],
    bases: Array[i32],
    first: i32,
    second: i32,
    alpha: Wide,
    beta: Wide,
    gamma: Wide,
    a: Array[Source],
    b: Array[Source],
    c: Array[Source],
    out: Array[Source],
    *,
    ternary: bool,
) -> None:
    """out = first(alpha a, beta b), or second(that, gamma c), in any layouts."""
    inputs = 3 if ternary else 2
    together = JOB_BYTES // sizeof(Wide)
    for job in groups(len(jobs) // JOB_WORDS, size=GROUP, resident=7 - inputs):
        described = jobs[job * JOB_WORDS :]
        pattern = patterns[described[0] :]
        count = described[1]
        starts = private(i32, inputs + 1, together)
        for tile in unrolled(together):
            listed = bases[(inputs + 1) * min(described[3] + tile, described[4] - 1) :]
            for array in unrolled(inputs + 1):
                starts[array, tile] = listed[array]
        values = private(Wide, inputs, together * COMBINED, fill=0)
        load_tiles(values[0, 0:], a, pattern[2 * count :], starts[1, 0:], count, together)
        load_tiles(values[1, 0:], b, pattern[4 * count :], starts[2, 0:], count, together)
        if ternary:
            load_tiles(values[2, 0:], c, pattern[6 * count :], starts[3, 0:], count, together)
        tiles = shared(Wide, together, inputs, COMBINED * GROUP * 9 // 8)
        slots = private(i32, COMBINED)
        for array in unrolled(inputs):
            scale = alpha if array == 0 else beta if array == 1 else gamma
            read_pattern(slots, pattern[(2 * array + 3) * count :], count)
            for j in unrolled(COMBINED):
                if j * GROUP + local_id() < count:
                    for tile in unrolled(together):
                        tiles[tile, array, slots[j]] = scale * values[array, tile * COMBINED + j]
        offsets = private(i32, COMBINED)
        read_pattern(offsets, pattern, count)
        read_pattern(slots, pattern[count:], count)
        barrier()
        for tile in unrolled(together):
            results = private(Wide, COMBINED)
            for j in unrolled(COMBINED):
                results[j] = tiles[tile, 0, slots[j]]
            merge_tile(results, tiles[tile, 1, 0:], slots, first)
            if ternary:
                merge_tile(results, tiles[tile, 2, 0:], slots, second)
            for j in unrolled(COMBINED):
                if j * GROUP + local_id() < count and described[3] + tile < described[4]:
                    out[starts[0, tile] + offsets[j]] = results[j]


@helper
def load_scaled(run: Array[Wide], scale: Wide, source: Array[Any], step: i32, count: i32) -> None:
    load_run(run, source, step, count)
    if scale != 1:
        for i in range(count):
            run[i] *= scale


@computed_in_wide("Source")
@kernel(on="host", Source=FLOATS, Wide=(f32, f64))
def elementwise_host(
    jobs: Array[i32],
    patterns: Array[i32],
    bases: Array[i32],
    size: i32,
    inputs: i32,
    first: i32,
    second: i32,
    alpha: Wide,
    beta: Wide,
    gamma: Wide,
    a: Array[Source],
    a_step: i32,
    b: Array[Source],
    b_step: i32,
    c: Array[Source],
    c_step: i32,
    out: Array[Source],
    out_step: i32,
) -> None:
    """out = first(alpha a, beta b), or second(that, gamma c), in any layouts."""
    for job in parallel(len(jobs) // JOB_WORDS, cost=size):
        described = jobs[job * JOB_WORDS :]
        runs = described[1] // described[2]
        results = private(Wide, HOST_RUN)
        other = private(Wide, HOST_RUN)
        for tile in range(described[3], described[4]):
            starts = bases[(inputs + 1) * tile :]
            for run in range(runs):
                offsets = patterns[described[0] + run :]
                for done in range(0, described[2], HOST_RUN):
                    count = min(HOST_RUN, described[2] - done)
                    at = starts[1] + offsets[runs] + done * a_step
                    load_scaled(results, alpha, a[at:], a_step, count)
                    at = starts[2] + offsets[2 * runs] + done * b_step
                    load_scaled(other, beta, b[at:], b_step, count)
                    merge_runs(results, other, count, first, OPERATIONS)
                    if inputs == 3:
                        at = starts[3] + offsets[3 * runs] + done * c_step
                        load_scaled(other, gamma, c[at:], c_step, count)
                        merge_runs(results, other, count, second, OPERATIONS)
                    written = out[starts[0] + offsets[0] + done * out_step :]
                    if out_step == 1:
                        for i in range(count):
                            written[i] = results[i]
                    else:
                        for i in range(count):
                            written[i * out_step] = results[i]
