"""Square sparse matrices of several structures, with sorted rows and no repeated entries."""

import itertools
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import scipy.sparse

from .data import in_parts, uniform

# The length of each row, and the columns of all.
_Pattern = tuple[Any, Any]


def cube_side(rows: int) -> int:
    return max(round(float(rows ** (1 / 3))), 1)


def _joined(parts: list[_Pattern]) -> _Pattern:
    lengths, columns = zip(*parts, strict=True)
    return np.concatenate(lengths), np.concatenate(columns)


def _stencil(rows: int, reach: int) -> _Pattern:
    """On a cube. A neighbour differs in at most `reach` coordinates."""
    side = cube_side(rows)
    moves = np.array(
        [m for m in itertools.product((-1, 0, 1), repeat=3) if 3 - m.count(0) <= reach]
    )
    strides = side**2, side, 1
    steps = (moves @ strides).astype(np.int32)
    landings = np.arange(side)[:, None, None] + moves
    stays_inside = (landings >= 0) & (landings < side)

    def part(span: slice) -> _Pattern:
        index = np.arange(span.start, span.stop, dtype=np.int32)
        x, y, z = (stays_inside[:, :, axis][index // strides[axis] % side] for axis in range(3))
        present = x & y & z
        return present.sum(1), (index[:, None] + steps)[present]

    return _joined(in_parts(side**3, part, len(steps)))


def _scattered(lengths: Any, band: int | None = None) -> _Pattern:
    """Each entry falls at random in its own share of the band, or else of the whole row."""
    rows = len(lengths)
    width = min(band or rows, rows)
    lengths = np.minimum(lengths, width).astype(np.int32)

    def part(span: slice) -> _Pattern:
        counts, random = lengths[span], np.random.default_rng(span.start)
        first = np.clip(np.arange(span.start, span.stop) - width // 2, 0, rows - width)
        place = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        share = np.repeat(width // counts, counts)
        within = (random.random(place.size) * share).astype(np.int32)
        return counts, (np.repeat(first, counts) + place * share + within).astype(np.int32)

    return _joined(in_parts(rows, part, int(lengths.mean())))


def _few_huge_rows(rows: int) -> _Pattern:
    lengths = np.full(rows, 4)
    lengths[rows // 16 :: max(rows // 8, 1)] = max(rows // 4, 1)
    return _scattered(lengths, max(rows // 2, 1))


def _power_law(rows: int) -> _Pattern:
    """About eight entries a row, with an infinite variance."""
    return _scattered(3 * (1 + np.random.default_rng(0).pareto(1.5, rows)))


STRUCTURES: dict[str, Callable[[int], _Pattern]] = {
    "7-point": partial(_stencil, reach=1),
    "27-point": partial(_stencil, reach=3),
    "banded": lambda rows: _scattered(np.full(rows, 27), 108),
    "long rows": lambda rows: _scattered(np.full(rows, 200), 800),
    "few huge rows": _few_huge_rows,
    "power law": _power_law,
    "random columns": lambda rows: _scattered(np.full(rows, 16)),
}


@lru_cache(maxsize=1)
def _indices(structure: str, rows: int) -> tuple[Any, Any]:
    if rows >= 2**31:
        raise OverflowError(f"{rows} rows need more than 32-bit indices")
    lengths, columns = STRUCTURES[structure](rows)
    if columns.size >= 2**31:
        raise OverflowError(f"{columns.size} entries need more than 32-bit indices")
    return columns, np.concatenate([[0], lengths.cumsum()]).astype(np.int32)


def matrix(structure: str, rows: int, dtype: str) -> Any:
    """With random values, since constant ones would hide a value that is taken from elsewhere."""
    columns, offsets = _indices(structure, rows)
    shape = (len(offsets) - 1,) * 2
    return scipy.sparse.csr_array((uniform(dtype, columns.size, seed=7), columns, offsets), shape)


def csr_bytes(a: Any) -> int:
    return int(a.data.nbytes + a.indices.nbytes + a.indptr.nbytes)
