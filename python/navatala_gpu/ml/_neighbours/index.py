"""What can be asked of a set of points, however it is searched."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf

import numpy as np

from ...errors import InvalidShapeError
from ...runtime import Tensor
from .._arrays import CONSTANTS, Host, counting, empty, launch, rows, spans, upload
from .space import FARTHEST, Space

# Takes the share of the queries that is done.
Watcher = Callable[[float], None]


@dataclass(frozen=True)
class Visit:
    """A task of kernels/neighbourhoods.py. A tally or a mass is one query's, in one split."""

    name: str
    bound: float
    splits: int = 1
    enough: float = inf
    weights: Tensor | None = None
    marks: Tensor | None = None
    tallies: Tensor | None = None
    masses: Tensor | None = None

    @property
    def task(self) -> int:
        return int(CONSTANTS[f"{self.name}_task"])

    def arrays(self, model: Tensor) -> list[Tensor]:
        given = self.weights, self.marks, self.tallies, self.masses
        dtypes = model.dtype, "int32", "int32", model.dtype
        return [empty(model, 0, t) if a is None else a for a, t in zip(given, dtypes, strict=True)]


def paced(
    model: Tensor, count: int, length: int, watch: Watcher | None = None
) -> Iterator[tuple[int, int]]:
    """Spans of queries, with a wait between two, so that Ctrl-C is seen."""
    for start, stop in spans(count, length):
        yield start, stop
        if stop < count:
            model.device.sync()
        if watch:
            watch(stop / count)


class Index:
    """Points and queries are rows, embedded in the space. Of equal distances the first wins."""

    meets_every_pair = False

    def __init__(self, points: Tensor, space: Space) -> None:
        self.points = points
        self.space = space
        self.count, self.features = points.shape

    def splits(self, queries: int, k: int = 1) -> int:
        """Into how many runs the points are cut, to give few queries enough threads."""
        return 1

    def visit(self, queries: Tensor, visit: Visit) -> None:
        raise NotImplementedError

    def heaps(
        self, queries: Tensor, k: int, watch: Watcher | None
    ) -> Iterator[tuple[int, int, int, Tensor, Tensor]]:
        """For each span of the queries: its ends, its splits, and its heaps' sums and points."""
        raise NotImplementedError

    def nearest(
        self, queries: Tensor, k: int, *, are_points: bool = False, watch: Watcher | None = None
    ) -> tuple[Tensor, Tensor]:
        """Distances and int64 numbers. If the queries are the points, each leaves itself out."""
        distances = empty(queries, (len(queries), k))
        numbers = empty(queries, (len(queries), k), "int64")
        k += are_points
        for start, stop, splits, *heaps in self.heaps(queries, k, watch):
            sizes = stop - start, splits, k, start if are_points else -1
            found = (rows(a, start, stop) for a in (distances, numbers))
            launch("sort_heaps", *sizes, *self.space.reporting, *heaps, *found)
        return distances, numbers

    def within(self, queries: Tensor, radius: float) -> tuple[Host, Tensor]:
        """Where each query's list starts, and the lists of the points within the radius."""
        bound, splits = self.space.bound(radius), self.splits(len(queries))
        counts = empty(queries, len(queries) * splits, "int32")
        self.visit(queries, Visit("count", bound, splits, tallies=counts))
        starts = np.concatenate([[0], np.cumsum(counts.to_numpy(), dtype=np.int64)])
        if starts[-1] >= 2**31:
            raise InvalidShapeError(
                f"{starts[-1]:,} pairs are within the radius, but a call can list only 2**31 - 1; "
                "ask for fewer queries at a time"
            )
        listed = empty(queries, int(starts[-1]), "int32")
        places = upload(queries, starts, "int32")
        self.visit(queries, Visit("list", bound, splits, marks=listed, tallies=places))
        return starts[::splits], listed

    def measure(self, queries: Tensor, starts: Host, listed: Tensor) -> Tensor:
        distances = empty(queries, len(listed))
        how = self.features, int(self.space.absolute), *self.space.reporting
        offsets = upload(queries, starts, "int32")
        launch("measure_pairs", *how, queries, self.points, offsets, listed, distances)
        return distances

    def linked(self, bound: float) -> Tensor:
        """A forest with a tree for each set of points that steps within the bound connect."""
        parents = counting(self.points, self.count)
        self.visit(self.points, Visit("link", bound, self.splits(self.count), marks=parents))
        return parents


class WholeIndex(Index):
    """One whose visit finds the nearest points too, in a single heap for each query."""

    def visit(
        self, queries: Tensor, visit: Visit, k: int = 0, watch: Watcher | None = None
    ) -> None:
        raise NotImplementedError

    def least(self, queries: Tensor, k: int, watch: Watcher | None = None) -> tuple[Tensor, Tensor]:
        """The heaps' sums and points."""
        sums, numbers = empty(queries, len(queries) * k), empty(queries, len(queries) * k, "int32")
        visit = Visit("nearest", FARTHEST[queries.dtype], marks=numbers, masses=sums)
        self.visit(queries, visit, k, watch)
        return sums, numbers

    def heaps(
        self, queries: Tensor, k: int, watch: Watcher | None
    ) -> Iterator[tuple[int, int, int, Tensor, Tensor]]:
        yield 0, len(queries), 1, *self.least(queries, k, watch)
