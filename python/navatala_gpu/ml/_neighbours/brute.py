"""The search that meets every pair, for points of many features."""

from collections.abc import Iterator

import numpy as np

from ...runtime import Tensor
from .._arrays import CONSTANTS, ceil_div, empty, is_host, launch, rows, variant
from .index import Index, Visit, Watcher, paced
from .space import Space

# Differences in one launch, which then takes about a third of a second.
_GPU_TERMS_PER_UNIT = 3e10
_CPU_TERMS_PER_UNIT = 4e9
# A software device is this many times slower than the CPU backend.
_SOFTWARE_SLOWNESS = 100
_HEAP_ENTRIES = 2**26
# Old releases of lavapipe end a thread's loops after 65,535 iterations.
_SOFTWARE_ITERATIONS = 30_000


def panel_width(x: Tensor) -> int:
    item_size = np.dtype(x.dtype).itemsize
    return int(
        CONSTANTS["host_panel_bytes"] // item_size if is_host(x) else CONSTANTS["device_panel"]
    )


def panels_of(x: Tensor) -> Tensor:
    """As kernels/distances.py has them, a panel to a row."""
    (count, features), width = x.shape, panel_width(x)
    panels = empty(x, (ceil_div(count, width), features * width))
    launch("pack_panels", count, len(panels) * width, features, width, x, panels)
    return panels


def counterpart(x: Tensor) -> Tensor:
    """What meets panels: other panels on a GPU, and plain rows on the CPU."""
    return x if is_host(x) else panels_of(x)


class Brute(Index):
    meets_every_pair = True

    def __init__(self, points: Tensor, space: Space) -> None:
        super().__init__(points, space)
        self._panels = panels_of(points)
        device = points.device
        self._is_software = not device.is_gpu and not is_host(points)
        self._units = device._open().compute_units
        self._group = CONSTANTS["host_queries" if is_host(points) else "device_panel"]
        self._slots = self._units * (2 if device.is_gpu and points.dtype == "float32" else 1)

    def _batch(self, queries: int, k: int) -> int:
        """The most queries in a launch. The launches are of one size."""
        terms = _GPU_TERMS_PER_UNIT if self.points.device.is_gpu else _CPU_TERMS_PER_UNIT
        terms /= _SOFTWARE_SLOWNESS if self._is_software else 1
        most = min(terms * self._units / (self.count * (self.features + 4)), _HEAP_ENTRIES / k)
        groups = ceil_div(queries, self._group)
        launches = ceil_div(groups, max(int(most) // self._group, 1))
        return int(ceil_div(groups, launches) * self._group)

    def splits(self, queries: int, k: int = 1) -> int:
        """The number that wastes least, of the last wave of groups and on filling more heaps."""
        batch, panels = self._batch(queries, k), len(self._panels)
        width = panel_width(self.points)
        most = min(panels, 2 * self._slots, _HEAP_ENTRIES // (min(batch, queries) * k))
        choices = np.arange(1, max(most, 1) + 1)
        waves = -(-(batch // self._group * choices) // self._slots)
        filling = 1 + 2560 * k / (width * (self.features + 4))
        best = int(choices[np.argmin(waves * (-(-panels // choices) + filling))])
        if self._is_software:
            span = max(_SOFTWARE_ITERATIONS // (2 * self.features + 3 * width), 1)
            return max(best, ceil_div(panels, span))
        return best

    def visit(self, queries: Tensor, visit: Visit) -> None:
        arrays = visit.arrays(queries)
        for start, stop in paced(queries, len(queries), self._batch(len(queries), 1)):
            sizes = stop - start, start, self.count, self.features, visit.splits
            both = counterpart(rows(queries, start, stop)), self._panels
            arguments = visit.task, *sizes, visit.bound, *both, *arrays
            launch(variant("within", queries), *arguments, absolute=self.space.absolute)

    def heaps(
        self, queries: Tensor, k: int, watch: Watcher | None
    ) -> Iterator[tuple[int, int, int, Tensor, Tensor]]:
        splits = self.splits(len(queries), k)
        for start, stop in paced(queries, len(queries), self._batch(len(queries), k), watch):
            entries = (stop - start) * splits * k
            heaps = empty(queries, entries), empty(queries, entries, "int32")
            both = counterpart(rows(queries, start, stop)), self._panels
            arguments = stop - start, self.count, self.features, splits, k, *both, *heaps
            launch(variant("nearest", queries), *arguments, absolute=self.space.absolute)
            yield start, stop, splits, *heaps
