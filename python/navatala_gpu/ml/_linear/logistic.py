"""The LogisticRegression estimator."""

from __future__ import annotations

import math
import warnings
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ...errors import InvalidArgumentError
from ...runtime import Device, Tensor
from .._arrays import Host
from .._base import Classifier, Progress, best_classes
from .._inputs import Samples, checked_weights, encoded, weighted_by_class
from .._rules import CLASS_WEIGHT, FLAG, JOBS, SEED, VERBOSE, Rule, one_of, real, whole
from .._saved import REAL, Saved
from .design import affine
from .logistic_loss import LogisticLoss, line_count, probabilities_of
from .newton import Minimum, minimise
from .problem import first_coefficients
from .span import Line, Span, span_pays


class LogisticRegression(Classifier):
    """Binary or multinomial logistic regression with an L2 penalty, or with `C=inf`, none.

    `tol` bounds the gradient and the relative error of the coefficients of standardised features.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "penalty": one_of("deprecated", "l2", None),
        "C": real(0, ends="(]"),
        "l1_ratio": one_of(0, None),
        "dual": one_of(False),
        "tol": real(0),
        "fit_intercept": FLAG,
        "intercept_scaling": one_of(1),
        "class_weight": CLASS_WEIGHT,
        "random_state": SEED,
        "solver": one_of("lbfgs"),
        "max_iter": whole(0),
        "verbose": VERBOSE,
        "warm_start": FLAG,
        "n_jobs": JOBS,
    }

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def _descend(self, loss: LogisticLoss, first: Line, classes: int, show: Progress) -> Minimum:
        """The first line is taken only if it suits the data better than zero does."""
        point = loss.point_of(*first)
        is_better = not point.any() or loss.evaluate(point)[0] < math.log(classes)
        return minimise(
            loss,
            point if is_better else np.zeros_like(point),
            self.max_iter,
            self.tol,
            lambda done, gradient: show(done, f"iteration {done}, gradient {gradient:.2e}"),
        )

    def _solve(
        self, samples: Samples, labels: Host, classes: int, weights: Host | None, strength: float
    ) -> tuple[Line, Minimum]:
        task, lines = (labels, classes, weights, strength, self.fit_intercept), line_count(classes)
        line = (
            first_coefficients(self, lines, samples.x.shape[1]),
            np.asarray(getattr(self, "intercept_", 0) if self.warm_start else 0),
        )
        loss, before = LogisticLoss(samples, *task), 0
        with self._progress(self.max_iter) as show:
            if strength and span_pays(samples, lines) and (span := Span.of(samples, loss.moments)):
                within = LogisticLoss(span.samples, *task)
                found = self._descend(within, span.line_within(*line), classes, show)
                line, before = span.line_for_x(*within.line_of(found.point)), found.iterations
                if before == self.max_iter and not found.is_converged:
                    return line, found
            found = self._descend(loss, line, classes, show)
        return loss.line_of(found.point), replace(found, iterations=max(before, found.iterations))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> LogisticRegression:
        """Finds `coef_` and `intercept_`. y must have two classes or more."""
        samples, y = self._training_set(X, y)
        classes, labels = encoded(y)
        if len(classes) < 2:
            raise InvalidArgumentError(
                "This solver needs samples of at least 2 classes in the data, "
                f"but the data contains only one class: {classes[0]!r}"
            )
        weights = checked_weights(sample_weight, len(labels))
        weights = weighted_by_class(self.class_weight, classes, labels, weights)
        total = len(labels) if weights is None else float(weights.sum())
        strength = 1 / ((math.inf if self.penalty is None else self.C) * total)
        weights = None if weights is None else weights / weights.max()
        line, found = self._solve(samples, labels, len(classes), weights, strength)
        if not found.is_converged:
            message = f"lbfgs failed to converge after {found.iterations} iterations"
            warnings.warn(
                f"{message}; raise max_iter, or lower C", ConvergenceWarning, stacklevel=2
            )
        coefficients, intercepts = (a.astype(samples.x.dtype) for a in line)
        self._fitted_to(
            X,
            classes_=classes,
            coef_=coefficients,
            intercept_=intercepts,
            n_iter_=np.array([found.iterations], np.int32),
        )
        return self

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        lines = line_count(len(saved.array("classes_", None, "classes")))
        saved.array("coef_", REAL, lines, "features")
        saved.array("intercept_", REAL, lines)

    def _scores(self, X: Any) -> tuple[Samples, Tensor]:
        check_is_fitted(self)
        asked = self._queries(X, self.coef_.dtype)
        matrix = self.coef_[0] if len(self.coef_) == 1 else self.coef_.T
        return asked, affine(asked.x, matrix, self.intercept_)

    def decision_function(self, X: Any) -> Any:
        """A score for each class, or for two classes, the second's lead."""
        asked, scores = self._scores(X)
        return asked.result(scores)

    def predict(self, X: Any) -> Any:
        """Each sample's likeliest class."""
        asked, scores = self._scores(X)
        return asked.result(best_classes(scores, self.classes_))

    def predict_proba(self, X: Any) -> Any:
        """Each class's probability, in the order of `classes_`."""
        asked, scores = self._scores(X)
        return asked.result(probabilities_of(scores))

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        asked, scores = self._scores(X)
        return asked.result(probabilities_of(scores, takes_log=True))
