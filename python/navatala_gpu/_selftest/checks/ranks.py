"""The distributed operations on one rank of MPI. That sends no message."""

from typing import Any

import numpy as np

from ... import distributed, sparse
from ..._bench.estimators import require_scikit_learn
from ..._ranks import world
from ..entry import Comparisons, check
from ..trial import Trial, optional
from .neighbours import CENTRED, clusters_by
from .solvers import CONVERGED, diffusion


def _one_rank() -> Any:
    with optional("MPI needs"):
        return world()


@check("distributed.Matrix", CONVERGED)
def matrix(trial: Trial) -> Comparisons:
    system = diffusion(trial)
    a = distributed.Matrix(system.matrix.astype(trial.dtype), _one_rank(), device=trial.device)
    x = trial.reals(len(system.b))
    sizes = abs(system.matrix) @ np.abs(x)
    yield trial.close("a product", a @ trial.put(x), system.matrix @ x, sizes)
    result = sparse.solve(a, trial.put(system.b), rtol=system.rtol, maxiter=system.halvings)
    yield system.solved_by("the residual", result.x)


@check("distributed.KMeans", CENTRED)
def kmeans(trial: Trial) -> Comparisons:
    with optional():
        require_scikit_learn()
    yield from clusters_by(trial, distributed.KMeans(backend=trial.device, comm=_one_rank()))
