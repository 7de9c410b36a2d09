"""The steps of a multigrid cycle.

One product, out = keep out + own x + gain weights (b - A x), is a residual, a sweep of Jacobi or
Chebyshev, a restriction or a prolongation. An empty b stands for zeros and empty weights for ones,
and a term whose factor is zero is not read. With ghosts, entries in columns past x are left out.
"""

from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    f32,
    f64,
    groups,
    helper,
    i32,
    kernel,
    local_id,
    parallel,
    shared,
    sizeof,
)

from ..common import interior_end
from ..krylov_state import is_finite
from ..segments import GROUP, STAGING_RESIDENT, stage_products

# How many products a thread stages at a time.
DEPTHS = {"shallow": 4, "deep": 8}
EXPORTS = {"relax_group": GROUP, "relax_depths": list(DEPTHS.values())}


@helper
def other_terms(row: i32, keep: T, own: T, weight: T, x: Array[T], b: Array[T], out: Array[T]) -> T:
    total = weight * b[row] if len(b) > 0 else 0
    if keep != 0:
        total += keep * out[row]
    if own != 0:
        total += own * x[row]
    return total


@kernel(on="host", T=(f32, f64), has_ghosts=(False, True))
def relax_rows(
    keep: T,
    own: T,
    gain: T,
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    weights: Array[T],
    b: Array[T],
    x: Array[T],
    out: Array[T],
    *,
    has_ghosts: bool,
) -> None:
    """One thread sums a row."""
    for row in parallel(len(out), cost=2 * (len(out) + len(values))):
        entry = offsets[row]
        end = interior_end(offsets, columns, row, len(x)) if has_ghosts else offsets[row + 1]
        even = T(0)
        odd = T(0)
        while entry + 1 < end:
            even += values[entry] * x[columns[entry]]
            odd += values[entry + 1] * x[columns[entry + 1]]
            entry += 2
        if entry < end:
            even += values[entry] * x[columns[entry]]
        weight = gain * weights[row] if len(weights) > 0 else gain
        out[row] = other_terms(row, keep, own, weight, x, b, out) - weight * (even + odd)


@kernel(on="device", T=(f32, f64), depth=DEPTHS, has_ghosts=(False, True))
def relax_staged(
    keep: T,
    own: T,
    gain: T,
    offsets: Array[i32],
    columns: Array[i32],
    values: Array[T],
    weights: Array[T],
    b: Array[T],
    x: Array[T],
    out: Array[T],
    blocks: i32,
    height: i32,
    lane_bits: i32,
    *,
    depth: int,
    has_ghosts: bool,
) -> None:
    """A group stages the products of `height` rows, and 2**lane_bits threads sum each."""
    capacity = GROUP * depth
    for group in groups(blocks, size=GROUP, resident=STAGING_RESIDENT[sizeof(T)]):
        products = shared(T, capacity)
        lanes = 1 << lane_bits
        lane = local_id() & (lanes - 1)
        end_row = min((group + 1) * height, len(out))
        row = group * height + (local_id() >> lane_bits)
        row_begin = offsets[min(row, end_row)]
        row_end = offsets[min(row + 1, end_row)]
        end = offsets[end_row]
        writes = row < end_row and lane == 0
        weight = gain
        start = T(0)
        if writes:
            weight = gain * weights[row] if len(weights) > 0 else gain
            start = other_terms(row, keep, own, weight, x, b, out)
        total = T(0)
        for first in range(offsets[group * height], end, capacity):
            stage_products(products, first, end, columns, values, x, 1, has_ghosts)
            barrier()
            slot = max(row_begin - first, 0) + lane
            while slot < min(row_end - first, capacity):
                total += products[slot]
                slot += lanes
            barrier()
        if lanes > 1:
            products[local_id()] = total
            barrier()
            for other in range(1, lanes if writes else 0):
                total += products[local_id() + other]
        if writes:
            out[row] = start - weight * total


@kernel(T=(f64,))
def rescale(divides: i32, norm: Array[T], x: Array[T], y: Array[T]) -> None:
    """y = x over the norm, or times it. A norm of zero, or one that overflowed, counts as one."""
    size = norm[0] if norm[0] > 0 and is_finite(norm[0]) else 1
    for i in parallel(len(y)):
        y[i] = x[i] / size if divides != 0 else x[i] * size


@helper
def first_length(sums: Array[T]) -> T:
    length = sums[1] / sums[0]
    return length if is_finite(length) else 1


@kernel(T=(f32, f64))
def k_cycle_residual(sums: Array[T], b: Array[T], image: Array[T], rest: Array[T]) -> None:
    """What is left of b after the best step along a first correction, which has this image.

    A test vector's products with the image and with b are the first two sums.
    """
    length = first_length(sums)
    for i in parallel(len(rest)):
        rest[i] = b[i] - length * image[i]


@kernel(T=(f32, f64))
def k_cycle_mix(sums: Array[T], second: Array[T], x: Array[T]) -> None:
    """Turns the first correction into the best mix of both (Notay and Vassilevski, 2008).

    The next three sums are a second test vector's products with both images and with the rest.
    """
    overlap = sums[2] / sums[0]
    other_length = sums[4] / (sums[3] - sums[2] * overlap)
    is_sound = is_finite(overlap * other_length)
    length = first_length(sums) - (overlap * other_length if is_sound else 0)
    for i in parallel(len(x)):
        x[i] = length * x[i] + (other_length if is_sound else 0) * second[i]
