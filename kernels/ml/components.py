"""DBSCAN's core points, and the numbering of a forest's trees by their least members."""

from navatala_gpu.lang import Array, T, f32, f64, i32, kernel, parallel

from ..common import NONE
from ..neighbourhoods import root_of, unite


@kernel(T=(f32, f64))
def add_masses(
    splits: i32,
    enough: T,
    points: Array[i32],
    parts: Array[T],
    masses: Array[T],
    is_core: Array[i32],
    is_sparse: Array[i32],
) -> None:
    """Adds what a search found to the listed points' masses, and judges those."""
    for row in parallel(len(points), cost=len(points) * splits):
        point = points[row]
        mass = masses[point]
        for split in range(splits):
            mass += parts[row * splits + split]
        masses[point] = mass
        is_core[point] = i32(mass >= enough)
        is_sparse[point] = i32(mass < enough)


@kernel
def link_edges(
    offsets: Array[i32], columns: Array[i32], weights: Array[f32], parents: Array[i32]
) -> None:
    """Joins the ends of a symmetric graph's edges."""
    for node in parallel(len(parents), cost=4 * len(columns)):
        root = node
        for edge in range(offsets[node], offsets[node + 1]):
            if columns[edge] < node and weights[edge] > 0:
                root = unite(parents, root, columns[edge])


@kernel
def find_roots(parents: Array[i32], roots: Array[i32], is_root: Array[i32]) -> None:
    """Each node's root."""
    for node in parallel(len(roots), cost=8 * len(roots)):
        root = root_of(parents, node)
        roots[node] = root
        is_root[node] = i32(root == node)


@kernel
def label_points(splits: i32, points: Array[i32], found: Array[i32], labels: Array[i32]) -> None:
    """Gives each listed point the least label that was found for it, or -1."""
    for row in parallel(len(points), cost=len(points) * splits):
        least = NONE
        for split in range(splits):
            least = min(least, found[row * splits + split])
        labels[points[row]] = -1 if least == NONE else least
