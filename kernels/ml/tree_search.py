"""The search for each node's best split.

In a node of more samples than bins, the winning cut is sharpened: it is sought again, in ever
finer bins around it, until they are single ranks.

The features that a node tries are dealt among `shares` searchers. If the first searcher's are all
constant, it goes on through the untried ones for a reserve, which counts if no other has a split.
"""

from navatala_gpu.lang import (
    Array,
    ceil_div,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    parallel,
    private,
    u32,
    u64,
    unrolled,
)

from ..common import NONE, quotient
from ..tree_cuts import BINS, ZOOM, search_bins, search_sorted, search_together
from ..tree_growth import (
    ALL_CONSTANT,
    CANDIDATE_FIELDS,
    FEATURE,
    GAIN,
    IS_LEAF,
    IS_RESERVE,
    KEY,
    NODE_FIELDS,
    SHIFT,
    SIZE,
    SMALL,
    START,
    THREADS,
    beats,
    chosen_split,
    random_bits,
)

SHUFFLES = 6
SORTED, EITHER, TOGETHER = range(3)
EXPORTS = {"tree_bins": BINS}


@helper
def feature_at(turn: i32, features: i32, tried: i32, key: i32) -> i32:
    """A node's own order of the features, by the swap-or-not shuffle and a rotation."""
    if tried == features:
        return turn
    feature = turn
    for shuffle in unrolled(SHUFFLES):
        bits = random_bits(key, shuffle)
        partner = i32((bits >> 32) * u64(features) >> 32) - feature
        partner += features if partner < 0 else 0
        coin = (u32(max(feature, partner)) + u32(bits >> 24)) * (u32(bits) | 1) >> 31
        feature = partner if coin == 1 else feature
    feature -= i32((random_bits(key, SHUFFLES) >> 32) * u64(features) >> 32)
    return feature + features if feature < 0 else feature


@helper
def next_turn(turn: i32, shares: i32, tried: i32) -> i32:
    return turn + shares if turn + shares < tried else max(turn + 1, tried)


@helper
def search(
    method: int,
    node: i32,
    share: i32,
    criterion: i32,
    channels: i32,
    count: i32,
    tried: i32,
    shares: i32,
    least_size: i32,
    nodes: Array[i32],
    least_weights: Array[i32],
    ranks: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    candidates: Array[i32],
) -> None:
    start = nodes[node * NODE_FIELDS + START]
    size = nodes[node * NODE_FIELDS + SIZE]
    key = nodes[node * NODE_FIELDS + KEY]
    features = quotient(len(ranks), count)
    least = private(i32, 2)
    least[0] = least_size
    least[1] = least_weights[node]
    best = private(i32, CANDIDATE_FIELDS, fill=0)
    best[GAIN] = ALL_CONSTANT
    turn = NONE if least_weights[node] == IS_LEAF else share
    has_varied = False
    while turn < tried or (share == 0 and turn < features and not has_varied):
        feature = feature_at(turn, features, tried, key)
        found = private(i32, CANDIDATE_FIELDS, fill=0)
        column = ranks[feature * count :]
        mine = members[start:]
        amounts = quanta[start:]
        plane = len(members)
        if method == TOGETHER:
            varies = search_together(
                criterion, channels, size, plane, least, column, mine, amounts, found, False
            )
        elif method == SORTED or size <= SMALL:
            varies = search_sorted(
                criterion, channels, size, plane, least, column, mine, amounts, found
            )
        else:
            varies = search_bins(
                criterion, channels, size, plane, least, column, mine, amounts, found, False
            )
        has_varied = has_varied or varies
        if varies and beats(found[GAIN], feature, best, key):
            found[FEATURE] = feature
            found[IS_RESERVE] = i32(turn >= tried)
            for field in unrolled(CANDIDATE_FIELDS):
                best[field] = found[field]
        turn = next_turn(turn, shares, tried)
    if method != TOGETHER or local_id() == 0:
        for field in unrolled(CANDIDATE_FIELDS):
            candidates[(node * shares + share) * CANDIDATE_FIELDS + field] = best[field]


@kernel(on="host")
def search_nodes_host(
    criterion: i32,
    channels: i32,
    count: i32,
    tried: i32,
    shares: i32,
    least_size: i32,
    nodes: Array[i32],
    least_weights: Array[i32],
    ranks: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    candidates: Array[i32],
) -> None:
    """Each searcher's best split."""
    for item in parallel(len(least_weights) * shares, cost=8 * len(members) * tried):
        node = quotient(item, shares)
        search(
            EITHER, node, item - node * shares, criterion, channels, count, tried, shares,
            least_size, nodes, least_weights, ranks, members, quanta, candidates,
        )  # fmt: skip


@kernel(on="device")
def search_nodes_device(
    criterion: i32,
    channels: i32,
    count: i32,
    tried: i32,
    shares: i32,
    least_size: i32,
    nodes: Array[i32],
    least_weights: Array[i32],
    ranks: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    candidates: Array[i32],
) -> None:
    """search_nodes_host, for the small nodes."""
    for item in parallel(len(least_weights) * shares):
        node = quotient(item, shares)
        if nodes[node * NODE_FIELDS + SIZE] <= SMALL:
            search(
                SORTED, node, item - node * shares, criterion, channels, count, tried, shares,
                least_size, nodes, least_weights, ranks, members, quanta, candidates,
            )  # fmt: skip


@kernel(on="device")
def search_large_nodes(
    large: Array[i32],
    criterion: i32,
    channels: i32,
    count: i32,
    tried: i32,
    shares: i32,
    least_size: i32,
    nodes: Array[i32],
    least_weights: Array[i32],
    ranks: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    candidates: Array[i32],
) -> None:
    """search_nodes_host, with a group for each searcher of the nodes that are listed."""
    for item in groups(len(large) * shares, size=THREADS):
        entry = quotient(item, shares)
        search(
            TOGETHER, large[entry], item - entry * shares, criterion, channels, count, tried,
            shares, least_size, nodes, least_weights, ranks, members, quanta, candidates,
        )  # fmt: skip


@helper
def sharpen(
    method: int,
    node: i32,
    criterion: i32,
    channels: i32,
    count: i32,
    shares: i32,
    least_size: i32,
    nodes: Array[i32],
    least_weights: Array[i32],
    ranks: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    candidates: Array[i32],
    sharpened: Array[i32],
) -> None:
    start = nodes[node * NODE_FIELDS + START]
    size = nodes[node * NODE_FIELDS + SIZE]
    place = node * shares * CANDIDATE_FIELDS
    place += chosen_split(candidates[place:], shares, nodes[node * NODE_FIELDS + KEY])
    best = candidates[place:]
    least = private(i32, 2)
    least[0] = least_size
    least[1] = least_weights[node]
    found = private(i32, CANDIDATE_FIELDS)
    for field in unrolled(CANDIDATE_FIELDS):
        found[field] = best[field]
    column = ranks[best[FEATURE] * count :]
    mine = members[start:]
    amounts = quanta[start:]
    plane = len(members)
    zooms = ceil_div(best[SHIFT], ZOOM) if best[GAIN] >= 0 else 0
    for _ in range(zooms):
        if method == TOGETHER:
            search_together(
                criterion, channels, size, plane, least, column, mine, amounts, found, True
            )
        else:
            search_bins(criterion, channels, size, plane, least, column, mine, amounts, found, True)
    if zooms > 0 and (method != TOGETHER or local_id() == 0):
        for field in unrolled(CANDIDATE_FIELDS):
            sharpened[place + field] = found[field]


@kernel(on="host")
def sharpen_nodes(
    criterion: i32,
    channels: i32,
    count: i32,
    shares: i32,
    least_size: i32,
    nodes: Array[i32],
    least_weights: Array[i32],
    ranks: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    candidates: Array[i32],
) -> None:
    """Sharpens each node's best candidate. Its old cut is among the new, so it stays the best."""
    for node in parallel(len(least_weights), cost=8 * len(members)):
        if nodes[node * NODE_FIELDS + SIZE] > BINS:
            sharpen(
                EITHER, node, criterion, channels, count, shares, least_size, nodes, least_weights,
                ranks, members, quanta, candidates, candidates,
            )  # fmt: skip


@kernel(on="device")
def sharpen_large_nodes(
    large: Array[i32],
    criterion: i32,
    channels: i32,
    count: i32,
    shares: i32,
    least_size: i32,
    nodes: Array[i32],
    least_weights: Array[i32],
    ranks: Array[i32],
    members: Array[i32],
    quanta: Array[i32],
    candidates: Array[i32],
    sharpened: Array[i32],
) -> None:
    """sharpen_nodes, with a group for each that is listed. To spare fences, it writes to a copy."""
    for entry in groups(len(large), size=THREADS):
        if nodes[large[entry] * NODE_FIELDS + SIZE] > BINS:
            sharpen(
                TOGETHER, large[entry], criterion, channels, count, shares, least_size, nodes,
                least_weights, ranks, members, quanta, candidates, sharpened,
            )  # fmt: skip
