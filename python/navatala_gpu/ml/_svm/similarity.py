"""A kernel function, for points that have been scaled so that their squares cannot overflow."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InvalidArgumentError
from ...runtime import Tensor
from .._arrays import CONSTANTS, empty, is_host, launch, safe_scale, scaled

# Of the largest number. A pair's curvature adds four similarities.
_ROOM = 2.0**-3


@dataclass(frozen=True)
class Similarity:
    kernel: str
    degree: int
    gamma: float
    offset: float

    @property
    def is_product(self) -> bool:
        return self.kernel != "rbf"

    def arguments(self) -> tuple[int, int, float, float]:
        return CONSTANTS[f"{self.kernel}_similarity"], self.degree, self.gamma, self.offset

    def _reach(self, points: list[Tensor]) -> float:
        """The greatest argument of a function of products, between the first set and the last."""
        lengths = [_longest(x) for x in points]
        return self.gamma * lengths[0] * lengths[-1] + abs(self.offset)

    def rounding(self, x: Tensor) -> float:
        """About the most by which a similarity of two of its rows is off."""
        power = self.degree if self.kernel == "poly" else 1
        size = power * self._reach([x]) ** power if self.is_product else 1
        return size * float(np.finfo(x.dtype).eps)

    def suited(self, magnitude: float, *sets: Tensor) -> tuple[Similarity, list[Tensor]]:
        """The same function of the scaled sets, and those. It refuses values that overflow."""
        dtype = sets[0].dtype
        scale, largest = safe_scale(magnitude, dtype), float(np.finfo(dtype).max)
        points = [scaled(x, scale) for x in sets]
        same = replace(self, gamma=self.gamma / scale / scale)
        if self.kernel in ("linear", "poly"):
            reach, power = same._reach(points), self.degree if self.kernel == "poly" else 1
            if reach > 1 and power * math.log(reach) > math.log(largest * _ROOM):
                raise InvalidArgumentError(
                    f"the {self.kernel} kernel overflows {dtype} on this data, where it reaches "
                    f"1e{power * math.log10(reach):.0f}; scale X"
                    + (", or lower gamma or degree" if self.kernel == "poly" else "")
                )
        return replace(self, gamma=min(same.gamma, largest)), points

    def compare(
        self, problems: int, features: int, points: Tensor, others: Tensor, table: Tensor
    ) -> None:
        """`table` has a row for each of a problem's others, as long as its panels of points."""
        lines, height = table.shape
        arguments = height, lines // problems, features, *self.arguments(), points, others
        if is_host(points):
            launch("compare_host", *arguments, table, product=self.is_product)
        else:
            launch("compare_device", problems, *arguments, table, product=self.is_product)


def _longest(x: Tensor) -> float:
    found = empty(x, 1)
    launch("find_longest_row", *x.shape, x, found)
    return math.sqrt(float(found))


def gathered(x: Tensor, rows: Tensor, width: int) -> Tensor:
    """Those rows, which fill whole panels. The result is shaped as if they were plain rows."""
    panels, nothing = empty(x, (len(rows), x.shape[1])), empty(rows, 0)
    launch("gather_panels", x.shape[1], width, len(rows), nothing, rows, nothing, x, panels)
    return panels
