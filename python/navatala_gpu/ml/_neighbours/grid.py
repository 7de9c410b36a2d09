"""The grid of kernels/ml/grid.py, which serves DBSCAN for one radius."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ... import _primitives
from ...runtime import Tensor
from .._arrays import CONSTANTS, counting, download, empty, launch, rows, take
from .index import Index, Visit
from .space import Space
from .tree import boxes_of

# Cells are this much smaller than they could be, for the rounding of a point's cell.
_MARGIN = 1.05
_MOST_CELLS = {"float32": 2**17, "float64": 2 ** CONSTANTS["grid_bits"] - 16}


@dataclass(frozen=True)
class Cells:
    origin: Tensor
    # Cells in a unit of length, and in the radius.
    density: float
    reach: int

    @classmethod
    def covering(cls, points: Tensor, space: Space, bound: float) -> Cells | None:
        """None if the points have too many features, or would take too many cells."""
        count, features = points.shape
        radius = bound if space.absolute else math.sqrt(bound)
        if features > 3 or radius < 1e-15:
            return None
        extent = empty(points, 2 * features)
        for axis in range(features):
            launch("find_extent", features, axis, count, points, extent)
        low, high = download(extent).reshape(2, features)
        per_radius = _MARGIN * (features if space.absolute else math.sqrt(features))
        if (high - low).max() * per_radius / radius > _MOST_CELLS[points.dtype]:
            return None
        return cls(rows(extent, 0, features), per_radius / radius, math.ceil(per_radius))


class Grid(Index):
    """It takes only the tasks that weigh, link and find the least, for queries in its cells."""

    def __init__(self, points: Tensor, space: Space, cells: Cells) -> None:
        super().__init__(points, space)
        self._cells = cells
        keys = empty(points, self.count, "int64")
        launch("find_cells", self.features, cells.density, cells.reach, cells.origin, points, keys)
        self._keys, self._order = _primitives.sort_pairs(keys, counting(points, self.count))
        self._sorted = take(points, self._order)
        self._boxes = boxes_of(self._sorted, CONSTANTS["grid_run"])

    def visit(self, queries: Tensor, visit: Visit) -> None:
        is_own, cells = queries is self.points, self._cells
        asked = (self._sorted, self._order) if is_own else (queries, empty(self._order, 0))
        sizes = len(queries), self.features, int(self.space.absolute)
        limits = cells.density, cells.reach, visit.bound, visit.enough
        grid = self._sorted, self._order, self._keys, self._boxes
        arrays = cells.origin, *asked, *grid, *visit.arrays(queries)
        launch("search_grid", visit.task, *sizes, *limits, *arrays)
