"""Gather, scatter and compaction of columns. Only the size of an element matters.

Each row of the result fetches its source, so the writes are in order and each word of the mask has
one writer. In a scatter or a compaction the sources first claim their rows. A claim is the source's
row plus 1, with its validity in the top bit, and 0 stands for none.
"""

from navatala_gpu.lang import (
    Array,
    atomic_max,
    barrier,
    ceil_div,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    parallel,
    private,
    shared,
    u32,
    u64,
    unrolled,
)

from ..common import NONE, Key
from ..validity import WORD, bits_from, is_set

GROUP = 256
ITEMS = 4


@helper
def claim_of(valid: Array[u32], row: i32) -> u32:
    return u32(row + 1) | bits_from(valid, row) << 31


@kernel
def claim_targets(valid: Array[u32], indices: Array[u32], claims: Array[u32]) -> None:
    """For each target, the last source that goes there. One that is present beats a null."""
    for i in parallel(len(indices)):
        target = indices[i]
        if target < u32(len(claims)):
            atomic_max(claims, i32(target), claim_of(valid, i))


@kernel
def claim_places(
    valid: Array[u32],
    mask: Array[u32],
    places: Array[u32],
    claims: Array[u32],
    findings: Array[u32],
) -> None:
    """Each selected row claims its place. Finds the first fault or NONE, and how many there are."""
    fault = NONE
    kept = u32(0)
    for i in parallel(len(mask)):
        selected = mask[i]
        place = places[i]
        expected = places[i - 1] + mask[i - 1] if i > 0 else 0
        fault = min(fault, i if selected > 1 or place != expected else NONE)
        kept += selected
        if selected != 0 and place < u32(len(claims)):
            claims[i32(place)] = claim_of(valid, i)
    findings[0] = u32(fault)
    findings[1] = kept


@helper
def source_of(pick: u32, claimed: bool) -> u32:
    """Beyond every row if there is none."""
    return (pick & NONE) - 1 if claimed else pick


@helper
def bit_of(pick: u32, valid: Array[u32], claimed: bool) -> u32:
    """Of a source that there is."""
    return pick >> 31 if claimed else bits_from(valid, i32(pick)) & 1


@kernel(on="device", Key=(u32, u64), claimed=(False, True))
def fetch_rows_device(
    data: Array[Key],
    valid: Array[u32],
    picks: Array[u32],
    out: Array[Key],
    out_valid: Array[u32],
    *,
    claimed: bool,
) -> None:
    """Fetches by indices, or by claims, which leave the other rows and clear no bit."""
    for tile in groups(ceil_div(len(out), GROUP * ITEMS), size=GROUP):
        flags = shared(u32, GROUP)
        picked = private(u32, ITEMS)
        values = private(Key, ITEMS)
        first = tile * GROUP * ITEMS + local_id()
        for j in unrolled(ITEMS):
            picked[j] = 0 if claimed else NONE
            if first + j * GROUP < len(out):
                picked[j] = picks[first + j * GROUP]
        mine = u32(0)
        for j in unrolled(ITEMS):
            source = source_of(picked[j], claimed)
            values[j] = 0
            if source < u32(len(data)):
                values[j] = data[i32(source)]
                mine |= bit_of(picked[j], valid, claimed) << u32(j)
        for j in unrolled(ITEMS):
            if picked[j] != 0 if claimed else first + j * GROUP < len(out):
                out[first + j * GROUP] = values[j] if claimed or is_set(mine, j) else 0
        flags[local_id()] = mine
        barrier()
        word = tile * (GROUP * ITEMS // WORD) + local_id()
        if local_id() < GROUP * ITEMS // WORD and word < len(out_valid):
            item = u32(local_id() * WORD // GROUP)
            bits = out_valid[word] if claimed else u32(0)
            for step in range(WORD):
                # Each thread starts in another bank.
                place = (step + local_id()) & (WORD - 1)
                bits |= (flags[local_id() * WORD % GROUP + place] >> item & 1) << u32(place)
            out_valid[word] = bits


@kernel(on="host", Key=(u32, u64), claimed=(False, True))
def fetch_rows_host(
    data: Array[Key],
    valid: Array[u32],
    picks: Array[u32],
    out: Array[Key],
    out_valid: Array[u32],
    *,
    claimed: bool,
) -> None:
    """fetch_rows_device, a word to a thread."""
    for word in parallel(len(out_valid), cost=2 * len(out)):
        bits = out_valid[word] if claimed else u32(0)
        for row in range(word * WORD, min(word * WORD + WORD, len(out))):
            pick = picks[row]
            source = source_of(pick, claimed)
            if source < u32(len(data)):
                bit = bit_of(pick, valid, claimed)
                bits |= bit << u32(row & 31)
                # A product, since a branch on the bit would wait for the mask's cache line.
                out[row] = data[i32(source)] * Key(1 if claimed else bit)
            elif not claimed:
                out[row] = 0
        out_valid[word] = bits
