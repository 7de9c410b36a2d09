"""The k-d tree of kernels/ml/tree.py."""

from ... import tensor
from ...runtime import Tensor
from .._arrays import ceil_div, counting, empty, launch, reshaped, rows, take
from .index import Visit, Watcher, WholeIndex, paced
from .space import Space

_QUERIES_PER_UNIT = 2**13


def _halved(points: Tensor, order: Tensor, nodes: int) -> Tensor:
    """`order`, with each node's points sorted along its widest axis."""
    size = len(order) // nodes
    axes, keys = empty(points, nodes, "int32"), empty(points, len(order))
    launch("choose_axes", *points.shape, size, points, order, axes)
    launch("take_coordinates", *points.shape, size, points, order, axes, keys)
    reordered = empty(order, len(order))
    launch("reorder_nodes", size, tensor.argsort(reshaped(keys, nodes, size)), order, reordered)
    return reordered


def _depth(count: int, leaf_size: int) -> int:
    return (ceil_div(count, leaf_size) - 1).bit_length()


def boxes_of(points: Tensor, size: int) -> Tensor:
    """Of the nodes of a tree whose leaves are runs of that many points."""
    depth = _depth(len(points), size)
    boxes = empty(points, (2 << depth, 2 * points.shape[1]))
    for level in range(depth, -1, -1):
        launch("fit_boxes", 1 << level, 1 << depth, *points.shape, size, points, boxes)
    return boxes


class Tree(WholeIndex):
    def __init__(self, points: Tensor, space: Space, leaf_size: int) -> None:
        super().__init__(points, space)
        depth = _depth(self.count, int(leaf_size))
        self._leaves = 1 << depth
        self._size = ceil_div(self.count, self._leaves)
        order = counting(points, self._leaves * self._size)
        for level in range(depth):
            order = _halved(points, order, 1 << level)
        self._order = rows(order, 0, self.count)
        self._sorted = take(points, self._order)
        self._boxes = boxes_of(self._sorted, self._size)

    def visit(
        self, queries: Tensor, visit: Visit, k: int = 0, watch: Watcher | None = None
    ) -> None:
        # In the tree's order, neighbouring threads walk the same nodes.
        is_own = queries is self.points
        asked = (self._sorted, self._order) if is_own else (queries, empty(self._order, 0))
        tree = self._leaves, self._size, self.features, int(self.space.absolute)
        arrays = *asked, self._sorted, self._order, self._boxes, *visit.arrays(queries)
        batch = _QUERIES_PER_UNIT * queries.device._open().compute_units
        for start, stop in paced(queries, len(queries), batch, watch):
            limits = k, visit.bound, visit.enough
            launch("search_tree", visit.task, stop - start, start, *tree, *limits, *arrays)
