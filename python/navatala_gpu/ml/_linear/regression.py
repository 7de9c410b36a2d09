"""LinearRegression and Ridge."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from ...errors import InvalidArgumentError
from ...runtime import Device
from .._inputs import on_host
from .._rules import ARRAY, FLAG, JOBS, NONE, SEED, Rule, one_of, real
from .least_squares import least_squares, nonnegative_least_squares
from .problem import LinearRegressor

_DEFAULT_TOL = 1e-6
_SHARED_RULES = {"fit_intercept": FLAG, "copy_X": FLAG, "tol": real(0), "positive": FLAG}


class LinearRegression(LinearRegressor):
    """Ordinary least squares. Of dependent columns it gives the shortest solution.

    Up to the default `tol`, only directions that are rounding noise are dropped. A larger one
    drops the singular values below that share of the greatest.
    """

    _rules: ClassVar[dict[str, Rule]] = {**_SHARED_RULES, "n_jobs": JOBS}

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = _DEFAULT_TOL,
        n_jobs: int | None = None,
        positive: bool = False,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> LinearRegression:
        """Finds `coef_` and `intercept_`. y may have a column for each of several targets."""
        problem, y = self._problem(X, y, sample_weight)
        x, no_ridge = problem.design.x, np.zeros(y.size // len(y))
        spectrum: dict[str, Any] = {}
        if self.positive:
            coefficients = nonnegative_least_squares(problem, no_ridge)
        else:
            found = least_squares(problem, no_ridge, cut=self.tol if self.tol > _DEFAULT_TOL else 0)
            coefficients, values = found.coefficients, np.asarray(found.singular_values)
            values = np.pad(values, (0, min(x.shape)))[: min(x.shape)] * problem.weight_unit**0.5
            spectrum = {"rank_": found.rank, "singular_": values.astype(x.dtype)}
        line = self._line(problem, coefficients, is_flat=y.ndim == 1, is_single=y.ndim == 1)
        self._fitted_to(X, **line, **spectrum)
        return self


class Ridge(LinearRegressor):
    """Least squares with an L2 penalty. It is solved directly, so `tol` plays no part."""

    _rules: ClassVar[dict[str, Rule]] = {
        **_SHARED_RULES,
        "alpha": real(0) | ARRAY,
        "max_iter": NONE,
        "solver": one_of("auto", "cholesky", "svd"),
        "random_state": SEED,
    }

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Ridge:
        """Finds `coef_` and `intercept_`. Each column of y may have its own `alpha`."""
        problem, y = self._problem(X, y, sample_weight)
        targets = y.size // len(y)
        alphas = np.asarray(on_host(self.alpha), np.float64).ravel()
        if len(alphas) not in (1, targets) or not (np.isfinite(alphas) & (alphas >= 0)).all():
            raise InvalidArgumentError(
                f"alpha must be one number or one for each of the {targets} targets, "
                f"finite and not negative; got {self.alpha!r}"
            )
        alphas = np.broadcast_to(alphas, targets)
        if self.positive:
            one_of("auto").check(self, "solver, with positive=True,", self.solver)
            coefficients, solver = nonnegative_least_squares(problem, alphas), "nnls"
        else:
            found = least_squares(problem, alphas, is_careful=self.solver == "svd")
            coefficients, solver = found.coefficients, "cholesky" if found.rank is None else "svd"
        line = self._line(problem, coefficients, is_flat=targets == 1, is_single=y.ndim == 1)
        self._fitted_to(X, **line, n_iter_=None, solver_=solver)
        return self
