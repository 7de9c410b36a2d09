"""Chooses the roots of a graph, by rounds in which local maxima of fixed keys win.

The graph is the pattern of the strong connections, with the diagonal. It need not be symmetric.
Each round reads only what the last one wrote, so the choice is the same at each run.
An array may go on past the nodes, with their ghosts.
"""

from navatala_gpu.lang import Array, atomic_add, atomic_max, i32, kernel, parallel, u32

from ..common import NONE, global_name, scrambled

# The keys of nodes that are settled. All others lie between them.
OUT = 0
ROOT = 0xFFFFFFFF
INFLUENCE_BITS = 7


@kernel
def count_influence(columns: Array[i32], influence: Array[i32]) -> None:
    """How many nodes depend on each."""
    for entry in parallel(len(columns)):
        atomic_add(influence, columns[entry], 1)


@kernel
def seed_keys(
    first: u32, offsets: Array[i32], influence: Array[i32], earlier: Array[u32], keys: Array[u32]
) -> None:
    """Keys by influence, or if that is empty, unique ones. Earlier roots, if any, alone compete."""
    for node in parallel(len(offsets) - 1):
        key = scrambled(global_name(node, first))
        if len(influence) > 0:
            rank = u32(min(influence[node], (1 << INFLUENCE_BITS) - 1))
            key = rank << (31 - INFLUENCE_BITS) | key >> INFLUENCE_BITS
        competes = offsets[node + 1] - offsets[node] > 1
        if len(earlier) > 0:
            competes = earlier[node] == ROOT
        keys[node] = key + 1 if competes else OUT


@kernel
def spread_keys(
    offsets: Array[i32], columns: Array[i32], keys: Array[u32], nearby: Array[u32]
) -> None:
    """The greatest key within one step of each node. Once that is settled, it stays."""
    for node in parallel(len(offsets) - 1, cost=len(keys) + len(columns)):
        if OUT < nearby[node] < ROOT:
            greatest = u32(OUT)
            for entry in range(offsets[node], offsets[node + 1]):
                greatest = max(greatest, keys[columns[entry]])
            nearby[node] = greatest


@kernel
def elect_distant(
    offsets: Array[i32], columns: Array[i32], nearby: Array[u32], keys: Array[u32]
) -> None:
    """A node is out if a root is within two steps, and a root if no greater key is."""
    for node in parallel(len(offsets) - 1, cost=len(keys) + len(columns)):
        key = keys[node]
        if OUT < key < ROOT:
            greatest = nearby[node]
            if greatest != ROOT:
                for entry in range(offsets[node], offsets[node + 1]):
                    greatest = max(greatest, nearby[columns[entry]])
            if greatest == key:
                keys[node] = ROOT
            elif greatest == ROOT:
                keys[node] = OUT


@kernel
def contest(
    turn: i32,
    earlier_ghosts: i32,
    offsets: Array[i32],
    columns: Array[i32],
    keys: Array[u32],
    beaten: Array[i32],
) -> None:
    """Of two open nodes, one of which depends on the other, marks the lesser with the turn.

    A tie goes to the later in the global order, in which the first few ghosts precede every node.
    """
    for node in parallel(len(offsets) - 1, cost=len(keys) + len(columns)):
        key = keys[node]
        if OUT < key < ROOT:
            for entry in range(offsets[node], offsets[node + 1]):
                other = columns[entry]
                if other != node and OUT < keys[other] < ROOT:
                    is_later = node > other or 0 <= other - (len(offsets) - 1) < earlier_ghosts
                    wins = key > keys[other] or (key == keys[other] and is_later)
                    atomic_max(beaten, other if wins else node, turn)


@kernel
def elect_adjacent(
    turn: i32,
    offsets: Array[i32],
    columns: Array[i32],
    beaten: Array[i32],
    keys: Array[u32],
    next_keys: Array[u32],
) -> None:
    """PMIS: an unbeaten node is a root, and one that depends on it is out."""
    for node in parallel(len(offsets) - 1, cost=len(keys) + len(columns)):
        key = keys[node]
        if OUT < key < ROOT and beaten[node] != turn:
            key = ROOT
        if OUT < key < ROOT:
            for entry in range(offsets[node], offsets[node + 1]):
                if keys[columns[entry]] != OUT and beaten[columns[entry]] != turn:
                    key = OUT
        next_keys[node] = key


@kernel
def tally_keys(keys: Array[u32], is_root: Array[i32], found: Array[i32]) -> None:
    """Flags the roots, and counts the open nodes and the roots."""
    open_nodes = 0
    roots = 0
    for node in parallel(len(keys)):
        open_nodes += i32(OUT < keys[node] < ROOT)
        roots += i32(keys[node] == ROOT)
        is_root[node] = i32(keys[node] == ROOT)
    found[0] = open_nodes
    found[1] = roots


@kernel
def keep_root_numbers(keys: Array[u32], numbers: Array[i32]) -> None:
    """Every node but a root gets NONE."""
    for node in parallel(len(keys)):
        numbers[node] = numbers[node] if keys[node] == ROOT else NONE
