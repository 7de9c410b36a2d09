"""Means and deviations of columns, which lose no digits to a distant origin."""

from dataclasses import dataclass

import numpy as np

from ..runtime import Tensor
from ._arrays import (
    CONSTANTS,
    Host,
    ceil_div,
    empty,
    is_host,
    launch,
    roomy_exponent,
    scale_to,
    take,
    upload,
    variant,
)

_PIVOT_ROWS = 15
_DEVICE_THREADS = 2**18
_DEVICE_BLOCK = 4096
# Of one column's sum. They are added on the host.
_DEVICE_PARTS = 2**14


@dataclass(frozen=True)
class Moments:
    """A pivot is one of a column's own values, from which its other values differ exactly."""

    pivots: Host
    leads: Host
    deviations: Host

    @property
    def means(self) -> Host:
        return self.pivots + self.leads

    def about_zero(self) -> "Moments":
        """With the root mean squares for deviations."""
        zeros = np.zeros_like(self.pivots)
        return Moments(zeros, zeros, np.hypot(self.means, self.deviations))


def moments_of(x: Tensor, magnitude: float, weights: Host | None = None) -> Moments:
    """No weight is above one. A constant column gets a deviation of exactly zero."""
    count, columns = x.shape
    heavy = range(count) if weights is None else np.flatnonzero(weights >= weights.mean() / 2)
    picked = [heavy[len(heavy) * i // _PIVOT_ROWS] for i in range(_PIVOT_ROWS)]
    pivots = np.sort(take(x, upload(x, picked, "int32")).to_numpy(), axis=0)[_PIVOT_ROWS // 2]
    if is_host(x):
        blocks = ceil_div(count, CONSTANTS["host_block"])
    else:
        wanted = min(_DEVICE_THREADS // columns, _DEVICE_PARTS, count // 16)
        blocks = max(wanted, ceil_div(count, _DEVICE_BLOCK))
    scale = scale_to(magnitude, roomy_exponent(x.dtype), x.dtype)
    on_device = upload(x, pivots), empty(x, 0) if weights is None else upload(x, weights)
    parts = empty(x, (blocks, columns)), empty(x, (blocks, columns))
    launch(variant("sum_columns", x), count, blocks, scale, x, *on_device, *parts)
    total = count if weights is None else weights.sum()
    leads, squares = (part.to_numpy().sum(axis=0, dtype=np.float64) / total for part in parts)
    deviations = np.sqrt(np.maximum(squares - leads * leads, 0))
    return Moments(pivots.astype(np.float64), leads / scale, deviations / scale)
