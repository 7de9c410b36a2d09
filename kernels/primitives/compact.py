"""Keeps the elements whose flag is not zero, in their order."""

from navatala_gpu.lang import (
    Array,
    Index,
    barrier,
    ceil_div,
    group_prefix_sum,
    group_sum,
    groups,
    helper,
    i32,
    i64,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    unrolled,
)

GROUP = 256
# Odd, so that the threads' runs start in different banks.
ITEMS = 15
TILE = GROUP * ITEMS
EXPORTS = {"compact_tile": TILE}


@helper
def load_flags(kept: Array[i32], flags: Array[i32], first: i32) -> None:
    for j in unrolled(ITEMS):
        i = first + j * GROUP
        kept[j] = flags[i] if i < len(flags) else 0
    for j in unrolled(ITEMS):
        kept[j] = i32(kept[j] != 0)


@kernel(on="device")
def count_kept(flags: Array[i32], counts: Array[i32]) -> None:
    """How many flags of each tile are set."""
    for tile in groups(len(counts), size=GROUP):
        kept = private(i32, ITEMS)
        load_flags(kept, flags, tile * TILE + local_id())
        count = 0
        for j in unrolled(ITEMS):
            count += kept[j]
        count = group_sum(count)
        if local_id() == 0:
            counts[tile] = count


@kernel(on="device", Index=(i32, i64))
def write_kept(
    flags: Array[i32], starts: Array[i32], values: Array[Index], out: Array[Index]
) -> None:
    """Writes each tile's share from its start: the values, or positions if there are none."""
    for tile in groups(ceil_div(len(flags), TILE), size=GROUP):
        targets = shared(i32, TILE)
        first = tile * TILE + local_id()
        kept = private(i32, ITEMS)
        load_flags(kept, flags, first)
        loaded = private(Index, ITEMS)
        for j in unrolled(ITEMS):
            i = first + j * GROUP
            loaded[j] = values[i] if i < len(values) else Index(i)
            targets[j * GROUP + local_id()] = kept[j]
        barrier()
        count = 0
        for j in unrolled(ITEMS):
            count += targets[local_id() * ITEMS + j]
        target = starts[tile] + group_prefix_sum(count)
        for j in unrolled(ITEMS):
            is_kept = targets[local_id() * ITEMS + j]
            targets[local_id() * ITEMS + j] = target if is_kept != 0 else -1
            target += is_kept
        barrier()
        for j in unrolled(ITEMS):
            if targets[j * GROUP + local_id()] >= 0:
                out[targets[j * GROUP + local_id()]] = loaded[j]


@kernel(on="host")
def count_kept_host(flags: Array[i32], counts: Array[i32]) -> None:
    """count_kept, a tile to a thread."""
    for tile in parallel(len(counts), cost=len(flags)):
        count = 0
        for i in range(tile * TILE, min(tile * TILE + TILE, len(flags))):
            count += i32(flags[i] != 0)
        counts[tile] = count


@kernel(on="host", Index=(i32, i64))
def write_kept_host(
    flags: Array[i32], starts: Array[i32], values: Array[Index], out: Array[Index]
) -> None:
    """write_kept, a tile to a thread. An element that is not kept is overwritten by the next."""
    for tile in parallel(ceil_div(len(flags), TILE), cost=2 * len(flags)):
        i = tile * TILE
        target = starts[tile]
        while target < starts[tile + 1]:
            out[target] = values[i] if len(values) > 0 else Index(i)
            target += i32(flags[i] != 0)
            i += 1
