"""Lasso and ElasticNet: Gram matrices from the device, and coordinate descent on those."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, metadata_routing

from ... import linalg
from ...errors import InvalidArgumentError
from ...runtime import Device, Tensor
from .._arrays import Host, flattened, launch, packed, rows
from .._rules import FLAG, FRACTION, SEED, Rule, one_of, real, whole
from .design import Design
from .normal import Normal
from .problem import LinearRegressor, Problem, first_coefficients

# With more features, only a working set of them has its Gram matrix formed.
_FEW_FEATURES = 256
_FIRST_SET = 64
# Steps between two chances for Ctrl-C.
_STEPS_AT_ONCE = 2**29


@dataclass(frozen=True)
class Outcome:
    epochs: int
    gap: float
    is_converged: bool


@dataclass(frozen=True)
class Descent:
    """Minimises |y - X w|^2 / 2 + l1 |w| + l2 |w|^2 / 2, and stops as scikit-learn does."""

    l1: float
    l2: float
    positive: bool
    epochs: int
    tolerance: float
    random: np.random.RandomState | None

    def on_gram(self, gram: Host, products: Host, squares: float, w: Host) -> Outcome:
        """Improves w in place. Each step needs the one before, so it runs on the CPU."""
        if not (np.isfinite(gram.diagonal()).all() and math.isfinite(squares)):
            raise InvalidArgumentError("the squares of X or of y overflow float64; scale them down")
        products, pulls, outcome = np.ascontiguousarray(products), products - gram @ w, np.zeros(3)
        done = 0
        while done < self.epochs and not outcome[2]:
            epochs = min(self.epochs - done, max(_STEPS_AT_ONCE // gram.size, 1))
            seed = -1 if self.random is None else self.random.randint(2**30)
            options = self.l1, self.l2, int(self.positive), seed, epochs, self.tolerance, squares
            launch("descend_coordinates", *options, gram, products, w, pulls, outcome)
            done += int(outcome[0])
        return Outcome(done, float(outcome[1]), bool(outcome[2]))

    def on_working_set(self, design: Design, y: Tensor, y_scale: float, w: Host) -> Outcome:
        """The set grows by the features that would move, until none would.

        Each round may take all of the epochs, and the outcome has the most that one took.
        """
        chosen, outcome, epochs = np.flatnonzero(w), None, 0
        squares = float(linalg.dot(y, y)) / y_scale**2
        while True:
            pulls = design.pulls(y, w * y_scale / design.scales) / design.scales / y_scale
            excess = (pulls if self.positive else abs(pulls)) - self.l1
            excess[chosen] = 0
            if outcome is not None and excess.max() <= 0:
                return replace(outcome, epochs=epochs)
            strongest = np.argsort(-excess)[: max(len(chosen), _FIRST_SET)]
            chosen = np.union1d(chosen, strongest[excess[strongest] > 0] if outcome else strongest)
            normal = Normal(partial(design.blocks, chosen), design.x, y)
            scales, part = design.scales[chosen], w[chosen]
            gram, products = normal.gram / scales / scales[:, None], normal.cross[:, 0] / scales
            outcome = self.on_gram(gram, products / y_scale, squares, part)
            epochs = max(epochs, outcome.epochs)
            w[chosen] = part


def _descend(problem: Problem, descent: Descent, coefficients: Host) -> list[Outcome]:
    """Improves the coefficients, which have a row for each target."""
    design, y_scales = problem.design, problem.targets.scales
    if design.x.shape[1] > _FEW_FEATURES:
        flat = flattened(packed(problem.y.T)) if problem.y.ndim == 2 else problem.y
        count = len(design.x)
        return [
            descent.on_working_set(design, rows(flat, i * count, (i + 1) * count), y_scales[i], w)
            for i, w in enumerate(coefficients)
        ]
    normal = Normal(design.blocks, design.x, problem.y)
    gram = normal.gram / design.scales / design.scales[:, None]
    products = normal.cross.T / design.scales / y_scales[:, None]
    squares = problem.targets.moments.deviations**2 * problem.total
    return list(map(partial(descent.on_gram, gram), products, squares, coefficients))


class ElasticNet(LinearRegressor):
    """Least squares with L1 and L2 penalties, by coordinate descent."""

    __metadata_request__fit: ClassVar[dict[str, str]] = {"check_input": metadata_routing.UNUSED}
    _rules: ClassVar[dict[str, Rule]] = {
        "alpha": real(0),
        "l1_ratio": FRACTION,
        "fit_intercept": FLAG,
        "precompute": FLAG,
        "max_iter": whole(1),
        "copy_X": FLAG,
        "tol": real(0),
        "warm_start": FLAG,
        "positive": FLAG,
        "random_state": SEED,
        "selection": one_of("cyclic", "random"),
    }

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: bool = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True
    ) -> ElasticNet:
        """Finds `coef_` and `intercept_`. The input is checked whatever `check_input` says."""
        problem, y = self._problem(X, y, sample_weight)
        strength = self.alpha * problem.total
        random = check_random_state(self.random_state) if self.selection == "random" else None
        penalties = strength * self.l1_ratio, strength * (1 - self.l1_ratio)
        descent = Descent(*penalties, self.positive, self.max_iter, self.tol, random)
        coefficients = first_coefficients(self, y.size // len(y), problem.design.x.shape[1])
        if self.positive:
            coefficients = coefficients.clip(0)
        outcomes = _descend(problem, descent, coefficients)
        gaps = np.array([outcome.gap / problem.total for outcome in outcomes])
        epochs = [outcome.epochs for outcome in outcomes]
        if not all(outcome.is_converged for outcome in outcomes):
            warnings.warn(
                f"Objective did not converge in max_iter={self.max_iter} iterations: the duality "
                f"gap is {gaps.max():.3e}. Raise max_iter or alpha, or scale the features.",
                ConvergenceWarning,
                stacklevel=2,
            )
        is_flat = len(outcomes) == 1
        self._fitted_to(
            X,
            **self._line(problem, coefficients.T, is_flat=is_flat, is_single=y.ndim == 1),
            n_iter_=epochs[0] if is_flat else epochs,
            dual_gap_=gaps[0] if is_flat else gaps,
        )
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a SciPy CSR matrix."""
        return scipy.sparse.csr_matrix(np.atleast_2d(self.coef_))


class Lasso(ElasticNet):
    """Least squares with an L1 penalty, by coordinate descent."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: bool = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        backend: Device | str = "auto",
    ) -> None:
        self._store({**locals(), "l1_ratio": 1.0})
