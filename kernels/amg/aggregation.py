"""Grows aggregates round their roots, and makes prolongators of them.

A node's owner is the number of its aggregate, or NONE. Near-null vectors are the columns of a
row-major array.
"""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel, u32

from ..common import NONE, entry_at, global_name, scrambled


@kernel(T=(f32, f64))
def join_neighbours(
    by_strength: i32,
    first_node: u32,
    first_owner: u32,
    own_owners: i32,
    ghost_owners: Array[i32],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    owners: Array[i32],
    next_owners: Array[i32],
) -> None:
    """A node with no owner takes its strongest neighbour's.

    Without `by_strength` nodes with the same neighbours agree, as the unknowns of one point should.
    Draws go by global names, of which `ghost_owners` has those of other ranks' aggregates.
    """
    for node in parallel(len(offsets) - 1, cost=len(owners) + len(columns)):
        chosen = owners[node]
        if chosen == NONE:
            greatest = T(-1)
            luck = u32(0)
            for entry in range(offsets[node], offsets[node + 1]):
                owner = owners[columns[entry]]
                if owner != NONE:
                    strength = abs(values[entry]) if by_strength != 0 else 0
                    name = global_name(owner, first_owner)
                    if owner >= own_owners:
                        name = ghost_owners[owner - own_owners]
                    salt = global_name(node, first_node) if by_strength != 0 else 0
                    drawn = scrambled(name ^ salt)
                    if strength > greatest or (strength == greatest and drawn > luck):
                        greatest = strength
                        luck = drawn
                        chosen = owner
        next_owners[node] = chosen


@kernel
def find_owners(member_offsets: Array[i32], members: Array[i32], owners: Array[i32]) -> None:
    """Each member's owner is the aggregate that lists it."""
    for aggregate in parallel(len(member_offsets) - 1, cost=len(members)):
        for place in range(member_offsets[aggregate], member_offsets[aggregate + 1]):
            owners[members[place]] = aggregate


@kernel
def count_tentative(owners: Array[i32], ranks: Array[i32], counts: Array[i32]) -> None:
    """A row has an entry for each unknown of its aggregate. Empty `ranks` stand for ones."""
    for node in parallel(len(owners)):
        count = i32(owners[node] != NONE)
        if count > 0 and len(ranks) > 0:
            count = ranks[owners[node]]
        counts[node] = count


@kernel(T=(f32, f64))
def fill_tentative(
    width: i32,
    owners: Array[i32],
    starts: Array[i32],
    basis: Array[T],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
) -> None:
    """Its entries are those of the basis, from the aggregate's start, or with no basis, ones."""
    for node in parallel(len(owners), cost=len(owners) + len(values)):
        first = offsets[node]
        for entry in range(first, offsets[node + 1]):
            if len(basis) > 0:
                columns[entry] = starts[owners[node]] + entry - first
                values[entry] = basis[node * width + entry - first]
            else:
                columns[entry] = owners[node]
                values[entry] = 1


@helper
def overlap(members: Array[i32], count: i32, width: i32, basis: Array[T], a: i32, b: i32) -> T:
    total = T(0)
    for member in range(count):
        total += basis[members[member] * width + a] * basis[members[member] * width + b]
    return total


@kernel(T=(f32, f64))
def orthonormalise(
    width: i32,
    rounding: T,
    member_offsets: Array[i32],
    all_members: Array[i32],
    basis: Array[T],
    factors: Array[T],
    ranks: Array[i32],
) -> None:
    """Gram-Schmidt on each aggregate's rows, in place. Columns that add nothing are passed over.

    `factors` starts at zero, and has a square for each aggregate.
    """
    for aggregate in parallel(len(member_offsets) - 1, cost=4 * width * len(basis)):
        members = all_members[member_offsets[aggregate] :]
        count = member_offsets[aggregate + 1] - member_offsets[aggregate]
        square = factors[aggregate * width * width :]
        rank = 0
        for column in range(width):
            before = overlap(members, count, width, basis, column, column)
            for turn in range(2 * rank):
                earlier = turn % rank
                share = overlap(members, count, width, basis, earlier, column)
                square[earlier * width + column] += share
                for member in range(count):
                    at = members[member] * width
                    basis[at + column] -= share * basis[at + earlier]
            after = overlap(members, count, width, basis, column, column)
            if after > rounding * before:
                norm = math.sqrt(after)
                square[rank * width + column] = norm
                for member in range(count):
                    at = members[member] * width
                    basis[at + rank] = basis[at + column] / norm
                rank += 1
        ranks[aggregate] = rank


@kernel(T=(f32, f64))
def pack_factors(width: i32, starts: Array[i32], factors: Array[T], packed: Array[T]) -> None:
    """The rows of the squares that are in use, which are the next level's near-null vectors."""
    for aggregate in parallel(len(starts) - 1, cost=len(factors)):
        first = starts[aggregate] * width
        for i in range(first, starts[aggregate + 1] * width):
            packed[i] = factors[aggregate * width * width + i - first]


@kernel(T=(f32, f64))
def smooth_prolongator(
    gain: T,
    longest: i32,
    weights: Array[T],
    tentative_offsets: Array[i32],
    tentative_columns: Array[i32],
    tentative_values: Array[T],
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
) -> None:
    """Turns A T into T - gain weights A T, or in a row of more than `longest` entries, into T."""
    for row in parallel(len(weights), cost=len(weights) + 2 * len(values)):
        weight = gain * weights[row] if offsets[row + 1] - offsets[row] <= longest else 0
        for entry in range(offsets[row], offsets[row + 1]):
            column = columns[entry]
            start = entry_at(tentative_offsets, tentative_columns, tentative_values, row, column)
            values[entry] = start - weight * values[entry]
