"""Subspace iteration on a graph's random walk, for all of its components at once.

A block has a row for each node, and a column for each vector.
"""

from navatala_gpu.lang import Array, f32, i32, kernel, parallel

from ..common import quotient


@kernel
def sum_edges(offsets: Array[i32], weights: Array[f32], degrees: Array[f32]) -> None:
    """Each node's degree."""
    for node in parallel(len(degrees), cost=len(weights)):
        total = f32(0)
        for edge in range(offsets[node], offsets[node + 1]):
            total += weights[edge]
        degrees[node] = total


@kernel
def filter_block(
    width: i32,
    step: i32,
    components: Array[i32],
    steps: Array[i32],
    cuts: Array[f32],
    degrees: Array[f32],
    product: Array[f32],
    current: Array[f32],
    previous: Array[f32],
) -> None:
    """A step of Chebyshev's recurrence, which damps the eigenvalues below a component's cut.

    `product` is the graph times `current`. A component that has had its steps stays as it is.
    """
    for item in parallel(len(current)):
        node = quotient(item, width)
        cut = cuts[components[node]]
        walked = product[item] / degrees[node] if degrees[node] > 0 else 0
        mapped = (2 * walked + (1 - cut) * current[item]) / (1 + cut)
        if step >= steps[components[node]]:
            previous[item] = current[item]
        else:
            previous[item] = mapped if step == 0 else 2 * mapped - previous[item]


@kernel
def multiply_pieces(
    width: i32,
    bounds: Array[i32],
    order: Array[i32],
    degrees: Array[f32],
    block: Array[f32],
    product: Array[f32],
    sums: Array[f32],
) -> None:
    """For each piece of the ordered nodes, block' D block and block' product."""
    square = width * width
    for item in parallel((len(bounds) - 1) * square, cost=len(order) * square):
        piece = quotient(item, square)
        entry = item - piece * square
        mass = f32(0)
        stiffness = f32(0)
        for place in range(bounds[piece], bounds[piece + 1]):
            node = order[place]
            left = block[node * width + entry // width]
            mass += left * degrees[node] * block[node * width + entry % width]
            stiffness += left * product[node * width + entry % width]
        sums[2 * item] = mass
        sums[2 * item + 1] = stiffness


@kernel
def mix_by_component(
    width: i32,
    out_width: i32,
    components: Array[i32],
    mixes: Array[f32],
    block: Array[f32],
    out: Array[f32],
) -> None:
    """Each row of the block, and then a one, times its component's matrix."""
    for item in parallel(len(out), cost=len(out) * width):
        node = quotient(item, out_width)
        mix = mixes[components[node] * (width + 1) * out_width + item - node * out_width :]
        total = mix[width * out_width]
        for column in range(width):
            total += block[node * width + column] * mix[column * out_width]
        out[item] = total
