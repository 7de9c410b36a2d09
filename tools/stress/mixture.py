"""Small calls of many kinds and sizes, some of which fail."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

import navatala_gpu as ng
from navatala_gpu import cfd, linalg, ml, sparse, tensor

from .workloads import Site, column, labelled

_LONGEST = 20_000
_ESTIMATORS: dict[str, dict[str, Any]] = {
    "KMeans": {"n_clusters": 3},
    "DBSCAN": {},
    "PCA": {},
    "Ridge": {},
    "Lasso": {},
    "LogisticRegression": {},
    "KNeighborsClassifier": {},
    "SVC": {},
    "RandomForestRegressor": {"n_estimators": 2, "max_depth": 3},
    "UMAP": {"n_epochs": 3, "init": "random"},
}


def _refused(call: Callable[[], object]) -> None:
    with suppress(ng.NavatalaError):
        call()
        raise AssertionError("a bad call was not refused")


class Mixture:
    """Each call takes a size from 1 to 20,000."""

    def __init__(self, site: Site) -> None:
        self._site, self._device = site, site.device
        self._values = np.random.default_rng(0).random(_LONGEST, np.float32)
        self._queue = site.device.create_queue()

    def weighted_calls(self) -> dict[Callable[[int], object], float]:
        """The dear ones are rare, so that each kind takes a like time."""
        cheap = self.vectors, self.host_arrays, self.export, self.bad_arguments, self.on_a_new_queue
        middling = self.product, self.tensors, self.sort, self.graph, self.abandoned_graph
        sparse_calls = self.sparse_products, self.bad_matrix
        dear = self.solve, self.failed_solve, self.files, self.flow, self.forecast
        fits = [partial(self.fit, name) for name in _ESTIMATORS]
        shares = (cheap, 400), (middling, 150), (sparse_calls, 20), (dear, 2), (fits, 0.5)
        return {call: weight for calls, weight in shares for call in calls}

    def _vector(self, n: int) -> ng.Tensor:
        return ng.Tensor.from_numpy(self._values[:n], device=self._device)

    def _square(self, n: int) -> ng.Tensor:
        side = 1 + n % 40
        return ng.asarray(self._values[: side * side].reshape(side, side), self._device)

    def _matrix(self, n: int) -> sparse.CSRMatrix:
        shape = (2 + n % 400,) * 2
        line = scipy.sparse.diags_array([-1, 2.5, -1], offsets=[-1, 0, 1], shape=shape, dtype="f")
        return sparse.asmatrix(line, self._device)

    def vectors(self, n: int) -> float:
        x = self._vector(n)
        return float(linalg.nrm2(linalg.axpy(x, x, queue=self._queue)))

    def host_arrays(self, n: int) -> object:
        return linalg.dot(self._values[:n], self._values[-n:][::-1], backend=str(self._device))

    def export(self, n: int) -> object:
        ng.asarray(self._values[:n]).to_dlpack()
        return np.from_dlpack(self._vector(n), device="cpu", copy=True)

    def bad_arguments(self, n: int) -> None:
        x = self._vector(n)
        _refused(partial(linalg.dot, x, self._values[: n - 1]))
        _refused(partial(tensor.einsum, "ij->k", x))
        _refused(partial(ng.Buffer.empty, 2**50, device=self._device))

    def on_a_new_queue(self, n: int) -> None:
        queue, event = self._device.create_queue(), self._device.create_event()
        linalg.scal(self._vector(n), 2, queue=queue)
        event.record(queue)
        event.wait(self._queue)

    def product(self, n: int) -> object:
        square = self._square(n)
        return linalg.gemm(square, square.T)

    def tensors(self, n: int) -> object:
        """Ever new shapes, so that plans are made and dropped."""
        shape = 1 + n % 7, 1 + n % 11, 1 + n % 13
        block = ng.asarray(self._values[: np.prod(shape)].reshape(shape), self._device)
        return tensor.einsum("ijk->kj", block)

    def sort(self, n: int) -> object:
        return tensor.cumsum(tensor.sort(self._vector(1 + n % 500)))

    def graph(self, n: int) -> None:
        x = self._vector(n)
        with self._queue.capture() as graph:
            linalg.dot(x, x, queue=self._queue)
        graph.launch()

    def abandoned_graph(self, n: int) -> None:
        def wait_in_a_capture(x: ng.Tensor) -> None:
            with self._queue.capture():
                linalg.dot(x, x, queue=self._queue, sync=True)

        _refused(partial(wait_in_a_capture, self._vector(n)))

    def sparse_products(self, n: int) -> object:
        matrix = self._matrix(n)
        return (matrix @ matrix.T) @ self._vector(matrix.shape[0])

    def bad_matrix(self, n: int) -> None:
        arrays = [0, n], np.arange(n), self._values[:n]
        _refused(
            lambda: sparse.CSRMatrix.from_numpy(*arrays, shape=(1, n - 1), device=self._device)
        )

    def solve(self, n: int) -> object:
        matrix = self._matrix(n)
        method, precond = ("cg", "gmres", "idr")[n % 3], ("jacobi", "amg")[n % 2]
        b = self._vector(matrix.shape[0])
        return sparse.solve(matrix, b, method=method, precond=precond, rtol=1e-3)

    def failed_solve(self, n: int) -> None:
        matrix = self._matrix(n)
        b = self._vector(matrix.shape[0])
        sparse.solve(matrix, b, precond=None, maxiter=1)
        _refused(lambda: sparse.solve(matrix, b, callback=lambda *_: linalg.dot(b, b, b)))

    def files(self, n: int) -> object:
        sparse.write_matrix_market(self._site.folder / "a.mtx", self._matrix(n))
        return sparse.read_matrix_market(self._site.folder / "a.mtx")

    def flow(self, n: int) -> float:
        return column(cfd.Mesh.box((4 + n % 3, 4)), self._device).step()

    def forecast(self, n: int) -> object:
        model = ml.ARIMA((1, 0, 0), max_iter=2, backend=self._device)
        return model.fit(self._values[: 20 + n % 30]).forecast(2)

    def fit(self, name: str, n: int) -> object:
        X, y = labelled(30 + n % 40, 3)
        model = getattr(ml, name)(**_ESTIMATORS[name], backend=self._device).fit(X, y)
        return getattr(pickle.loads(pickle.dumps(model)), "predict", len)(X)
