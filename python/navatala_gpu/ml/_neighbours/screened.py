"""The search of kernels/ml/screened.py, which puts the CPU's matrix product to use."""

import numpy as np

from ... import linalg
from ...runtime import Tensor
from .._arrays import ceil_div, empty, is_host, launch, reshaped, rows, spans, upload
from .index import Visit, Watcher, WholeIndex, paced
from .space import Space

_LEAST_FEATURES = 96
_LEAST_POINTS = 48
_PRODUCTS = 2**23
_WIDTH = 4096
# The mean need only be roughly that.
_MEAN_ROWS = 256


def screening_pays(points: Tensor, space: Space) -> bool:
    count, features = points.shape
    is_large = features >= _LEAST_FEATURES and count >= _LEAST_POINTS
    return is_large and is_host(points) and not space.absolute


class Screened(WholeIndex):
    meets_every_pair = True

    def __init__(self, points: Tensor, space: Space) -> None:
        super().__init__(points, space)
        sample = np.asarray(points)[:: ceil_div(self.count, _MEAN_ROWS)]
        mean, self._centred = upload(points, sample.mean(axis=0)), empty(points, points.shape)
        biases, lengths = empty(points, self.count), empty(points, self.count)
        launch("centre_points", points, mean, self._centred, biases, lengths)
        self._parts = points, mean, biases, lengths

    def visit(
        self, queries: Tensor, visit: Visit, k: int = 0, watch: Watcher | None = None
    ) -> None:
        width = min(_WIDTH, self.count)
        height = min(_PRODUCTS // width, len(queries))
        room, arrays = empty(queries, height * width), visit.arrays(queries)
        for start, stop in paced(queries, len(queries), height, watch):
            for first, last in spans(stop if visit.name == "link" else self.count, width):
                products = reshaped(room, stop - start, last - first)
                linalg.gemm(
                    rows(queries, start, stop), rows(self._centred, first, last).T, products
                )
                sizes = stop - start, start, first, last - first, k, visit.bound
                launch(
                    "search_products", visit.task, *sizes, queries, *self._parts, products, *arrays
                )
