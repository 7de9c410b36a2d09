"""A matrix with its columns centred and scaled, which is formed a block of rows at a time."""

from collections.abc import Iterator

import numpy as np

from ... import linalg
from ...runtime import Tensor
from .._arrays import (
    Host,
    download,
    empty,
    flattened,
    full,
    is_host,
    map_columns,
    maps_of,
    rows,
    spans,
    upload,
)
from .._moments import Moments

_HOST_BLOCK = 2**21
_DEVICE_BLOCK = 2**26
_LEAST_ROWS = 512


def product(a: Tensor, b: Tensor, out: Tensor | None = None, beta: float = 0) -> Tensor:
    """a @ b + beta out, where b is a matrix or a vector."""
    made: Tensor = (linalg.gemv if b.ndim == 1 else linalg.gemm)(a, b, out, beta=beta)
    return made


def affine(x: Tensor, matrix: Host, offsets: Host) -> Tensor:
    """x @ matrix + offsets, where the matrix may be a vector."""
    if matrix.ndim == 1:
        out = full(x, len(x), offsets.item())
    else:
        out = map_columns(empty(x, (len(x), 0)), maps_of(x, matrix.shape[1], offset=offsets))
    return product(x, upload(x, matrix), out, 1)


def block_rows(x: Tensor, columns: int) -> int:
    return max((_HOST_BLOCK if is_host(x) else _DEVICE_BLOCK) // columns, _LEAST_ROWS)


class Design:
    """Z = (X - means) / units, with each row times its factor."""

    def __init__(
        self, x: Tensor, moments: Moments, units: Host | float, factors: Tensor | None = None
    ) -> None:
        self.x = x
        self.moments = moments
        self._factors = factors
        wanted = np.broadcast_to(units, x.shape[1])
        tiny = float(np.finfo(x.dtype).tiny)
        # As the kernel will have them.
        scales = np.clip(1 / np.where(wanted > 0, np.maximum(wanted, tiny), 1), tiny, None)
        self.scales: Host = scales.astype(x.dtype).astype(np.float64)
        self._maps = np.stack([moments.pivots, self.scales, -moments.leads * self.scales])

    def whole(self, *, with_ones: bool = False) -> Tensor:
        maps = np.hstack([self._maps, [[0], [0], [1]]]) if with_ones else self._maps
        return map_columns(self.x, upload(self.x, maps), self._factors)

    def blocks(self, columns: Host | None = None) -> Iterator[Tensor]:
        """Of all columns, or of those listed. Each block overwrites the one before."""
        x = self.x
        maps = upload(x, self._maps if columns is None else self._maps[:, columns])
        sources = None if columns is None else upload(x, columns, "int32")
        height = min(block_rows(x, maps.shape[1]), len(x))
        room = empty(x, (height, maps.shape[1]))
        for start, stop in spans(len(x), height):
            factors = None if self._factors is None else rows(self._factors, start, stop)
            out = rows(room, 0, stop - start)
            yield map_columns(rows(x, start, stop), maps, factors, sources, out)

    def times(self, matrix: Host) -> Tensor:
        """Z @ matrix."""
        right = upload(self.x, matrix)
        out, start = empty(self.x, (len(self.x), *matrix.shape[1:])), 0
        for block in self.blocks():
            product(block, right, rows(out, start, start + len(block)))
            start += len(block)
        return out

    def pulls(self, y: Tensor, b: Host) -> Host:
        """Z'(y - Z b)."""
        pulls, minus_b = np.zeros(b.shape), upload(y, -b)
        flat_y, start = flattened(y), 0
        for block in self.blocks():
            residual = product(block, minus_b)
            stop = start + residual.size
            linalg.axpy(rows(flat_y, start, stop), flattened(residual))
            pulls += download(product(block.T, residual))
            start = stop
        return pulls

    @property
    def rounding(self) -> Host:
        """Of each column, relative to its spread: the noise that X's own last bits put in it."""
        spread = np.where(self.moments.deviations > 0, self.moments.deviations, np.inf)
        return float(np.finfo(self.x.dtype).eps) * abs(self.moments.means) / spread / 2
