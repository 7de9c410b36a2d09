"""What the linear regressors share: their weighted, standardised problem, and their predictions."""

import math
from contextlib import nullcontext
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import MultiOutputMixin
from sklearn.utils.validation import check_is_fitted

from ...errors import InvalidShapeError
from .._arrays import Host, copied, placed, reshaped, upload
from .._base import Regressor
from .._inputs import Samples, as_reals, checked_weights, is_foreign, magnitude_of, stand_in
from .._moments import moments_of
from .._rules import NUMBER
from .._saved import REAL, Saved
from .design import Design, affine


class Problem:
    """The least |Z b - Y|, where every column of Z and of Y has length one or zero.

    The weights are divided by the greatest, which is `weight_unit`, and then sum to `total`.
    """

    def __init__(self, owner: Any, samples: Samples, y: Any, sample_weight: Any) -> None:
        x = samples.x
        weights = checked_weights(sample_weight, len(x))
        self.weight_unit = 1.0 if weights is None else float(weights.max())
        weights = None if weights is None else weights / self.weight_unit
        self.total = float(len(x) if weights is None else weights.sum())
        self.is_centred = bool(owner.fit_intercept)
        self.factors = None if weights is None else upload(x, np.sqrt(weights))

        def standardised(matrix: Samples) -> Design:
            moments = moments_of(matrix.x, matrix.magnitude, weights)
            moments = moments if owner.fit_intercept else moments.about_zero()
            return Design(matrix.x, moments, moments.deviations * self.total**0.5, self.factors)

        self.design = standardised(samples)
        if is_foreign(y):
            given = reshaped(copied(placed(y, x.device, x.dtype)), len(x), math.prod(y.shape[1:]))
        else:
            given = upload(x, y.reshape(len(x), -1))
        self.targets = standardised(Samples(given, magnitude_of(given, owner, "y")))
        whole = self.targets.whole()
        self.y = reshaped(whole, len(x)) if whole.shape[1] == 1 else whole

    def unscaled(self, solution: Host) -> Host:
        """Coefficients for X and y, from those for Z and Y. Both have a column for each target."""
        return np.asarray(solution * self.design.scales[:, None] / self.targets.scales)

    def intercepts(self, coefficients: Host) -> Host:
        return np.asarray(self.targets.moments.means - self.design.moments.means @ coefficients)


def first_coefficients(owner: Any, targets: int, features: int) -> Host:
    """Zeros, or for a warm start, a copy of the last fit's."""
    if not (owner.warm_start and hasattr(owner, "coef_")):
        return np.zeros((targets, features))
    last = np.array(owner.coef_, np.float64, ndmin=2, order="C")
    if last.shape != (targets, features):
        raise InvalidShapeError(
            f"warm_start has coefficients of shape {last.shape}, but needs {(targets, features)}"
        )
    return last


class LinearRegressor(MultiOutputMixin, Regressor):
    def _problem(self, X: Any, y: Any, sample_weight: Any) -> tuple[Problem, Host]:
        """With y as it was checked. Of one on a device, that is only a stand-in for its shape."""
        y = as_reals(y) if is_foreign(y) else y
        stays = is_foreign(y)
        # Problem checks the values, where they are.
        with config_context(assume_finite=True) if stays else nullcontext():
            samples, checked = self._training_set(
                X, stand_in(y) if stays else y, multi_output=True, y_numeric=True
            )
        return Problem(self, samples, y if stays else checked, sample_weight), checked

    def _line(
        self, problem: Problem, coefficients: Host, *, is_flat: bool, is_single: bool
    ) -> dict[str, Any]:
        """coef_ and intercept_, which may be a vector and a number for one target."""
        dtype = problem.design.x.dtype
        intercepts = problem.intercepts(coefficients).astype(dtype)
        rows = np.ascontiguousarray(coefficients.T, dtype)
        intercept = intercepts[0] if is_single else intercepts
        return {
            "coef_": rows[0] if is_flat else rows,
            "intercept_": intercept if self.fit_intercept else 0.0,
        }

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        targets = ("targets",) * (saved.rank("coef_") > 1)
        saved.array("coef_", REAL, *targets, "features")
        if not NUMBER.accepts(saved["intercept_"]):
            saved.array("intercept_", REAL, *(targets or (1,)))

    def predict(self, X: Any) -> Any:
        """``X @ coef_.T + intercept_``."""
        check_is_fitted(self)
        asked = self._queries(X, self.coef_.dtype)
        return asked.result(affine(asked.x, self.coef_.T, np.asarray(self.intercept_)))
