"""A kernel function, for points that have been scaled so that their squares cannot overflow."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InvalidArgumentError
from ...runtime import Tensor
from .._arrays import CONSTANTS, Host, download, empty, is_host, launch, safe_scale, scaled
from .._inputs import magnitude_of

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

    @property
    def _power(self) -> int:
        return self.degree if self.kernel == "poly" else 1

    def roundings(self, x: Tensor) -> Host:
        """For each row, about the most by which its similarity to another is off."""
        unit = float(np.finfo(x.dtype).eps)
        if not self.is_product:
            return np.full(len(x), unit)
        # By Cauchy and Schwarz, the product of two of these bounds a similarity.
        roots = (self.gamma * download(_squared_lengths(x)) + abs(self.offset)) ** (self._power / 2)
        errors: Host = unit * self._power * roots.max() * roots
        return errors

    def suited(self, magnitude: float, *sets: Tensor) -> tuple[Similarity, list[Tensor]]:
        """The same function of the scaled sets, and those. It refuses values that overflow."""
        dtype = sets[0].dtype
        scale, largest = safe_scale(magnitude, dtype), float(np.finfo(dtype).max)
        points = [scaled(x, scale) for x in sets]
        gamma = self.gamma / scale / scale
        if self.kernel in ("linear", "poly"):
            lengths = [math.sqrt(magnitude_of(_squared_lengths(x), self)) for x in points]
            reach, power = gamma * lengths[0] * lengths[-1] + abs(self.offset), self._power
            if reach > 1 and power * math.log(reach) > math.log(largest * _ROOM):
                raise InvalidArgumentError(
                    f"the {self.kernel} kernel overflows {dtype} on this data, where it reaches "
                    f"1e{power * math.log10(reach):.0f}; scale X"
                    + (", or lower gamma or degree" if self.kernel == "poly" else "")
                )
        return replace(self, gamma=min(gamma, largest)), points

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


def _squared_lengths(x: Tensor) -> Tensor:
    found = empty(x, len(x))
    launch("square_rows", x.shape[1], x, found)
    return found


def gathered(x: Tensor, rows: Tensor, width: int) -> Tensor:
    """Those rows, which fill whole panels. The result is shaped as if they were plain rows."""
    panels, nothing = empty(x, (len(rows), x.shape[1])), empty(rows, 0)
    launch("gather_panels", x.shape[1], width, len(rows), nothing, rows, nothing, x, panels)
    return panels
