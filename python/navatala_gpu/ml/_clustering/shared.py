"""KMeans on rows that are shared among MPI ranks."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import clone

from ..._ranks import ALONE, Ranks, digest_of
from ...errors import InvalidArgumentError
from ...runtime import Device, Tensor
from .._arrays import Host
from .._inputs import Samples
from . import kmeans
from .lloyd import Points
from .shared_points import SharedPoints


class KMeans(kmeans.KMeans):
    """`ml.KMeans`, where each rank gives `fit` its own rows of X, of which there may be none.

    comm: an mpi4py communicator, by default COMM_WORLD. It is not pickled.

    Every rank gets the same centres and inertia, and the labels of its own rows. The seed is rank
    0's, and draws as it would from all the rows in order. A function for `init` is called on
    rank 0, with its rows. Only fitting concerns other ranks.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        backend: Device | str = "auto",
        comm: Any = None,
    ) -> None:
        self._store(locals())
        self.comm = comm

    @property
    def _ranks(self) -> Ranks:
        return Ranks.known(self.comm) or ALONE

    def _validated(
        self, X: Any, y: Any, reset: bool, narrowest: str, **checks: object
    ) -> tuple[Samples, Any]:
        return super()._validated(X, y, reset, narrowest, **checks | {"ensure_min_samples": 0})

    def _fit(self, X: Any, sample_weight: Any) -> Samples:
        with (ranks := Ranks.of(self.comm)).together("fit"):
            # A rank with no rows may well give an array that has no names.
            names = [str(name) for name in getattr(X, "columns", ())]
            if (first := ranks.broadcast(next(filter(None, ranks.gather(names)), []))) != (
                names or first
            ):
                raise InvalidArgumentError(
                    f"the columns of X are {names}, but another rank's are {first}"
                )
            return super()._fit(X, sample_weight)

    def _agree(self, x: Tensor, fixed: Host) -> None:
        init = self.init if isinstance(self.init, str) else digest_of(fixed)
        names = "n_clusters", "n_init", "max_iter", "tol"
        self._ranks.check_same(
            {name: getattr(self, name) for name in names}
            | {"init": init, "the number of features": x.shape[1], "the dtype of X": x.dtype}
        )

    def _generator(self) -> np.random.RandomState:
        """Another rank's own generator, which may be NumPy's global one, is left alone."""
        own = super()._generator()
        return self._ranks.broadcast(own)

    def _training_points(self, x: Tensor, weights: Host | None) -> Points:
        return SharedPoints(x, weights, self._ranks) if self._ranks.size > 1 else Points(x, weights)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state["attributes"]["comm"] = None
        return state

    def __sklearn_clone__(self) -> KMeans:
        """A communicator cannot be copied."""
        given = self.get_params(deep=False)
        copies = {name: clone(value, safe=False) for name, value in given.items() if name != "comm"}
        return type(self)(**copies, comm=self.comm)


KMeans.__module__ = "navatala_gpu.distributed"
