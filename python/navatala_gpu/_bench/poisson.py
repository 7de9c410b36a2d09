"""The 7-point Dirichlet Laplacian on a cube, with a right-hand side and a check of a solution."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.sparse

from .data import in_parts, uniform

# The relative residual that every solve is to reach.
RTOL = 1e-8


@dataclass(frozen=True)
class Poisson:
    side: int
    matrix: Any
    b: Any
    # The row of each point of the cube, unless they are in order.
    row_of: Any = None

    def residual(self, x: Any) -> float:
        """|b - A x| / |b| by the stencil itself, so that it does not trust the matrix either."""
        if x.shape != self.b.shape:
            return math.inf
        side, plane = self.side, self.side**2

        def planes(vector: Any, start: int, stop: int) -> Any:
            points = slice(max(start, 0) * plane, stop * plane)
            return vector[points if self.row_of is None else self.row_of[points]].reshape(
                -1, side, side
            )

        def squares(part: slice) -> tuple[float, float]:
            ends = int(part.start == 0), int(part.stop == side)
            u = np.pad(planes(x, part.start - 1, part.stop + 1), (ends, (1, 1), (1, 1)))
            b = planes(self.b, part.start, part.stop)
            r = b - 6 * u[1:-1, 1:-1, 1:-1]
            for shift in (slice(None, -2), slice(2, None)):
                r += u[shift, 1:-1, 1:-1] + u[1:-1, shift, 1:-1] + u[1:-1, 1:-1, shift]
            return float(np.square(r).sum()), float(np.square(b).sum())

        of_r, of_b = np.sum(in_parts(side, squares, plane), axis=0)
        return math.sqrt(of_r / of_b)


def _matrix(side: int, point_of: Any = None, row_of: Any = None) -> Any:
    """With sorted rows. Each core writes its own, straight into place."""
    rows, strides = side**3, (side**2, side, 1)
    if 7 * rows >= 2**31:
        raise OverflowError(f"{rows} rows need more than 32-bit indices")
    steps = np.array([*(-stride for stride in strides), 0, *strides[::-1]], np.int32)

    def points_of(part: slice) -> Any:
        in_order = point_of is None
        return np.arange(part.start, part.stop, dtype=np.int32) if in_order else point_of[part]

    def neighbours_of(points: Any) -> Any:
        at = [points // stride % side for stride in strides]
        return np.stack([*(c > 0 for c in at), points >= 0, *(c < side - 1 for c in at[::-1])], 1)

    lengths = in_parts(rows, lambda part: neighbours_of(points_of(part)).sum(1, np.int32), 7)
    offsets = np.concatenate([np.zeros(1, np.int32), *lengths]).cumsum(dtype=np.int32)
    columns, values = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])

    def fill(part: slice) -> None:
        points = points_of(part)
        present, table = neighbours_of(points), points[:, None] + steps
        if row_of is not None:
            table = np.sort(np.where(present, row_of.take(table, mode="clip"), rows))
            present = table < rows
        entries = slice(offsets[part.start], offsets[part.stop])
        columns[entries] = table[present]
        is_diagonal = table == np.arange(part.start, part.stop, dtype=np.int32)[:, None]
        values[entries] = np.where(is_diagonal[present], 6.0, -1.0)

    in_parts(rows, fill, 7)
    return scipy.sparse.csr_array((values, columns, offsets), (rows, rows))


def _right_hand_side(side: int) -> Any:
    return uniform("float64", side**3) + 0.5


@lru_cache(maxsize=3)
def poisson(side: int) -> Poisson:
    """b is uniform in [0, 1). Several operations share the arrays, so do not write to them."""
    return Poisson(side, _matrix(side), _right_hand_side(side))


def shuffled_poisson(side: int) -> Poisson:
    """The same system, with its rows and columns in one random order."""
    # Not data.permutation, whose constant stride would leave a stencil.
    point_of = np.random.default_rng(0).permutation(side**3).astype(np.int32)
    row_of, b, ordered = np.empty_like(point_of), np.empty(side**3), _right_hand_side(side)

    def move(part: slice) -> None:
        row_of[point_of[part]] = np.arange(part.start, part.stop, dtype=np.int32)
        b[part] = ordered[point_of[part]]

    in_parts(side**3, move)
    return Poisson(side, _matrix(side, point_of, row_of), b, row_of)
