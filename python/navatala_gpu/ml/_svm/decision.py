"""The decision values of fitted machines, a block of samples at a time."""

from itertools import combinations

import numpy as np

from ...runtime import Tensor
from .._arrays import (
    Host,
    ceil_div,
    empty,
    is_host,
    launch,
    placed,
    placed_widest,
    rows,
    side_of,
    upload,
)
from .._neighbours.brute import panel_width, panels_of
from .._neighbours.index import paced
from .similarity import Similarity

# Support vectors whose terms one thread adds.
_RUN = 128
_HOST_TABLE = 2**20
_DEVICE_TABLE = 2**26


def pairs_of(classes: int) -> list[tuple[int, int]]:
    return list(combinations(range(classes), 2))


class Decider:
    """Takes libsvm's layout: vectors class by class, and a row of coefficients for each rival."""

    def __init__(
        self, model: Tensor, vectors: Host, counts: Host, coefficients: Host, intercepts: Host
    ) -> None:
        self._vectors = placed(vectors, model.device, model.dtype)
        self._magnitude = float(abs(vectors).max(initial=0))
        self._coefficients = placed_widest(coefficients, model)
        self._intercepts = placed_widest(intercepts, model)
        sizes = [*counts, 0] if len(counts) == 1 else counts
        ends = np.cumsum(sizes)
        runs = [np.arange(end - size, end, _RUN) for size, end in zip(sizes, ends, strict=True)]
        self._runs = upload(model, np.concatenate([*runs, ends[-1:]]), "int32")
        self._first_runs = upload(self._runs, np.cumsum([0, *map(len, runs)]))
        self._pairs = upload(self._runs, pairs_of(len(sizes)))

    def decide(self, x: Tensor, magnitude: float, similarity: Similarity) -> Tensor:
        """A column for each pair of classes, or a vector if there is one pair."""
        magnitude = max(magnitude, self._magnitude)
        similarity, (x, vectors) = similarity.suited(magnitude, x, self._vectors)
        pairs, rivals, width = len(self._intercepts), len(self._coefficients), panel_width(x)
        decisions = empty(self._intercepts, len(x) if pairs == 1 else (len(x), pairs))
        lines, on_cpu = (len(self._runs) - 1) * rivals, is_host(x)
        others = vectors if on_cpu else panels_of(vectors)
        room = (_HOST_TABLE if on_cpu else _DEVICE_TABLE) // max(len(vectors), lines, 1)
        for start, stop in paced(x, len(x), max(room // width, 1) * width):
            height = ceil_div(stop - start, width) * width
            table, parts = empty(x, (len(vectors), height)), empty(decisions, (lines, height))
            similarity.compare(1, x.shape[1], panels_of(rows(x, start, stop)), others, table)
            weighed = height, rivals, self._runs, self._coefficients, table, parts
            launch("weigh_runs", *weighed, width=side_of(x))
            layout = self._pairs, self._first_runs, self._intercepts
            launch("add_runs", height, rivals, *layout, parts, rows(decisions, start, stop))
        return decisions
