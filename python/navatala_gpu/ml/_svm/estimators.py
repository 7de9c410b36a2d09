"""The SVC and SVR estimators."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted

from ...errors import InvalidArgumentError
from ...runtime import Device, Tensor
from .._arrays import Host, empty, launch, map_columns, maps_of, packed, take, upload, widest_real
from .._base import Classifier, Estimator, Regressor, best_classes
from .._inputs import Samples, checked_weights, class_weights, encoded
from .._linear.design import affine
from .._moments import moments_of
from .._rules import CLASS_WEIGHT, FLAG, POSITIVE, SEED, VERBOSE, Rule, one_of, real, whole
from .._saved import REAL, Saved
from .decision import Decider, pairs_of
from .similarity import Similarity
from .solver import Part, Settings, Solution, Solver

_RULES = {
    "C": real(0, ends="(]"),
    "kernel": one_of("linear", "poly", "rbf", "sigmoid"),
    "degree": whole(0),
    "gamma": one_of("scale", "auto") | real(0),
    "coef0": real(-np.inf, ends="()"),
    "shrinking": FLAG,
    "tol": POSITIVE,
    "cache_size": POSITIVE,
    "verbose": VERBOSE,
    "max_iter": whole(-1),
}
_SIMILARITY = {name: _RULES[name] for name in ("kernel", "degree")} | {
    "gamma": real(0),
    "coef0": _RULES["coef0"],
}
# For C=inf, so that a pair along which the objective is straight still takes a finite step.
_LARGEST_BOUND = 1e30
Problems = Sequence[Sequence[Part]]


@dataclass(frozen=True)
class _Outcome:
    x: Tensor
    solutions: list[Solution]
    function: Similarity
    # The intercepts refer to it.
    origin: Host
    # Of a decision value.
    rounding: float
    status: int = 0


def _rounding_of(by_group: Sequence[Host], problem: Sequence[Part], solution: Solution) -> float:
    """Those of a decision's terms add up like a random walk."""
    parts = zip(problem, solution.betas, strict=True)
    return math.hypot(*(np.linalg.norm(by_group[part.group] * betas) for part, betas in parts))


class Machine(Estimator):
    def _function(self, samples: Samples) -> Similarity:
        if self.kernel == "linear":
            return Similarity("linear", 1, 1.0, 0.0)
        gamma, features = self.gamma, samples.x.shape[1]
        if gamma == "auto":
            gamma = 1 / features
        elif gamma == "scale":
            moments, unit = moments_of(samples.x, samples.magnitude), samples.magnitude or 1
            variance = np.mean((moments.deviations / unit) ** 2) + np.var(moments.means / unit)
            gamma = 1 / (features * float(variance)) / unit / unit if variance else 1.0
            if not 0 < gamma < np.inf:
                raise InvalidArgumentError("gamma='scale' is out of range on this data; scale X")
        return Similarity(str(self.kernel), int(self.degree), float(gamma), float(self.coef0))

    def _bounds(self, weights: Host) -> Host:
        bounds: Host = np.minimum(min(self.C, _LARGEST_BOUND) * weights, _LARGEST_BOUND)
        return bounds

    def _attempt(
        self, samples: Samples, groups: Sequence[Host], problems: Problems, margin: float
    ) -> _Outcome:
        x, function = samples.x, self._function(samples)
        origin, magnitude = np.zeros(x.shape[1]), samples.magnitude
        if self.kernel == "linear":
            # The coefficients sum to zero, so only the intercept depends on the origin.
            origin = moments_of(x, magnitude).means.astype(x.dtype).astype(np.float64)
            x = map_columns(x, maps_of(x, x.shape[1], shift=origin))
        suited, (x,) = function.suited(magnitude, x)
        most_steps = None if self.max_iter < 0 else int(self.max_iter)
        settings = Settings(margin, float(self.tol), most_steps, self.cache_size * 2.0**20)
        with self._progress(len(problems)) as show:

            def watch(done: int, gap: float) -> None:
                show(done, f"{done} of {len(problems)} solved, gap {gap:.2e}")

            solutions = list(Solver(x, groups, suited, settings).solve(problems, watch))
        roundings = suited.roundings(x)
        by_group = [roundings[rows] for rows in groups]
        rounding = max(map(partial(_rounding_of, by_group), problems, solutions))
        return _Outcome(samples.x, solutions, function, origin, rounding)

    def _solved(
        self, samples: Samples, groups: Sequence[Host], problems: Problems, margin: float
    ) -> _Outcome:
        """Again in float64, if float32 turns out too coarse for the tolerance."""
        allowed = self.tol * max(float(np.std(problems[0][0].targets)), 1)
        outcome, widest = self._attempt(samples, groups, problems, margin), widest_real(samples.x)
        if outcome.rounding > allowed and samples.x.dtype != widest:
            wider = replace(samples, x=packed(samples.x, widest))
            outcome = self._attempt(wider, groups, problems, margin)
        if steps := [one.steps for one in outcome.solutions if not one.is_converged]:
            words = f"terminated early, after {max(steps)} steps (max_iter={self.max_iter})"
        elif outcome.rounding > allowed:
            words = f"lost to rounding in {widest} about {outcome.rounding:.1e} of a decision"
        else:
            return outcome
        advice = "scale the data, lower C, or raise tol" + " or max_iter" * bool(steps)
        warnings.warn(f"Solver {words}; {advice}", ConvergenceWarning, stacklevel=3)
        return replace(outcome, status=1)

    def _keep(
        self,
        X: Any,
        groups: Sequence[Host],
        coefficients: Sequence[Host],
        intercepts: Host,
        solved: _Outcome,
        **attributes: object,
    ) -> None:
        """`coefficients` has, for each group, a row for each of its rivals."""
        x, function, origin = solved.x, solved.function, solved.origin
        is_used = [block.any(axis=0) for block in coefficients]
        blocks = [block[:, used] for block, used in zip(coefficients, is_used, strict=True)]
        support = np.concatenate([rows[used] for rows, used in zip(groups, is_used, strict=True)])
        vectors = take(x, upload(x, support, "int32")).to_numpy()
        counts = np.array([block.shape[1] for block in blocks], np.int32)
        normals = None
        if function.kernel == "linear":
            moved = np.split(vectors - origin, np.cumsum(counts)[:-1])
            sums = [block @ points for block, points in zip(blocks, moved, strict=True)]
            pairs = pairs_of(len(groups))
            normals = (
                np.array([sums[a][b - 1] + sums[b][a] for a, b in pairs]) if pairs else sums[0]
            )
            intercepts = intercepts - normals @ origin
        self._fitted_to(
            X,
            support_=support.astype(np.int32),
            support_vectors_=vectors,
            n_support_=counts,
            dual_coef_=np.hstack(blocks),
            intercept_=intercepts,
            fit_status_=solved.status,
            shape_fit_=tuple(x.shape),
            _normals=normals,
            _similarity=(function.kernel, function.degree, function.gamma, function.offset),
            **attributes,
        )

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.record("_similarity", _SIMILARITY)
        count = len(saved.finite("support_vectors_", "vectors", "features", may_be_empty=True))
        sizes = saved.indices("n_support_", count + 1, "classes")
        saved.require("n_support_", sizes.sum() == count, "count the support vectors")
        rivals, pairs = max(len(sizes) - 1, 1), max(math.comb(len(sizes), 2), 1)
        saved.array("dual_coef_", REAL, rivals, "vectors", may_be_empty=True)
        saved.array("intercept_", REAL, pairs)
        if saved["_normals"] is not None:
            saved.array("_normals", REAL, pairs, "features")

    @property
    def coef_(self) -> Host:
        """The normal of each separating plane."""
        check_is_fitted(self)
        if self._normals is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        normals: Host = self._normals.view()
        normals.flags.writeable = False
        return normals

    def _decisions(self, X: Any) -> tuple[Samples, Tensor]:
        check_is_fitted(self)
        asked = self._queries(X, self.support_vectors_.dtype)
        x, normals = asked.x, self._normals
        if normals is not None:
            matrix = normals[0] if len(normals) == 1 else normals.T
            return asked, affine(packed(x, widest_real(x)), matrix, self.intercept_)
        fitted = self.support_vectors_, self.n_support_, self.dual_coef_, self.intercept_
        decider = self._cached("decider", (x.device, x.dtype), lambda: Decider(x, *fitted))
        return asked, decider.decide(x, asked.magnitude, Similarity(*self._similarity))


class SVC(Classifier, Machine):
    """Support vector classification, with a machine for each pair of classes."""

    _rules: ClassVar[dict[str, Rule]] = _RULES | {
        "probability": Rule(
            "False; CalibratedClassifierCV gives probabilities", one_of("deprecated", False).accepts
        ),
        "class_weight": CLASS_WEIGHT,
        "decision_function_shape": one_of("ovr", "ovo"),
        "break_ties": FLAG,
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> SVC:
        """Finds `support_vectors_` and `dual_coef_`. A weight multiplies its sample's `C`."""
        samples, y = self._training_set(X, y)
        classes, labels = encoded(y)
        if len(classes) < 2:
            raise InvalidArgumentError(
                "The number of classes has to be greater than one; got 1 class"
            )
        sizes = np.bincount(labels)
        of_classes = class_weights(self.class_weight, classes, sizes)
        given = checked_weights(sample_weight, len(y))
        weights = of_classes[labels] * (1 if given is None else given)
        if not (weights.min() >= 0 and np.isfinite(weights).all()):
            raise InvalidArgumentError("class_weight must be finite and not negative")
        is_present = np.bincount(labels, weights) > 0
        if is_present.sum() < 2:
            raise InvalidArgumentError(
                f"class {classes[~is_present][0]} has no sample of positive weight, which leaves "
                "fewer than two classes"
            )
        groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
        bounds = [self._bounds(weights[rows]) for rows in groups]
        firsts = [Part(group, 1.0, 0.0, bound) for group, bound in enumerate(bounds)]
        seconds = [Part(group, -1.0, -bound, 0.0) for group, bound in enumerate(bounds)]
        pairs = np.array(pairs_of(len(classes)))
        is_contested = is_present[pairs].all(axis=1)
        contested = pairs[is_contested].tolist()
        solved = self._solved(samples, groups, [(firsts[a], seconds[b]) for a, b in contested], 0.0)
        # A decision is for a pair's first class, but with only two, for the second.
        sign = -1 if len(classes) == 2 else 1
        coefficients = [np.zeros((len(classes) - 1, size)) for size in sizes]
        for (a, b), solution in zip(contested, solved.solutions, strict=True):
            coefficients[a][b - 1], coefficients[b][a] = (sign * part for part in solution.betas)
        # A class with no weight loses to every other.
        intercepts, steps = is_present[pairs] @ [1.0, -1.0], np.zeros(len(pairs), np.int32)
        intercepts[is_contested] = [sign * solution.intercept for solution in solved.solutions]
        steps[is_contested] = [solution.steps for solution in solved.solutions]
        described = {"classes_": classes, "class_weight_": of_classes, "n_iter_": steps}
        self._keep(X, groups, coefficients, intercepts, solved, **described)
        return self

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.require(
            "classes_", len(saved.array("classes_", None, "classes")) > 1, "hold two or more"
        )

    def _votes(self, decisions: Tensor, breaks_ties: bool) -> Tensor:
        if len(self.classes_) == 2:
            return decisions
        scores = empty(decisions, (len(decisions), len(self.classes_)))
        launch("count_votes", len(self.classes_), int(breaks_ties), decisions, scores)
        return scores

    def decision_function(self, X: Any) -> Any:
        """A score for each class or each pair of them, or for two classes, the second's lead."""
        asked, decisions = self._decisions(X)
        is_paired = self.decision_function_shape == "ovo"
        return asked.result(decisions if is_paired else self._votes(decisions, True))

    def predict(self, X: Any) -> Any:
        """The class that wins the vote of the pairs' machines."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InvalidArgumentError(
                "break_ties must be False when decision_function_shape is 'ovo'"
            )
        asked, decisions = self._decisions(X)
        return asked.result(best_classes(self._votes(decisions, self.break_ties), self.classes_))


class SVR(Regressor, Machine):
    """Support vector regression, in which an error within `epsilon` costs nothing."""

    _rules: ClassVar[dict[str, Rule]] = _RULES | {"epsilon": real(0)}

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> SVR:
        """Finds `support_vectors_` and `dual_coef_`. A weight multiplies its sample's `C`."""
        samples, y = self._training_set(X, y, y_numeric=True)
        targets, weights = y.astype(np.float64), checked_weights(sample_weight, len(y))
        assert_all_finite(targets, input_name="y")
        bounds = self._bounds(np.ones(len(y)) if weights is None else weights)
        groups, level = [np.arange(len(y))], float(np.median(targets))
        problem = [Part(0, targets - level, -bounds, bounds)]
        solved = self._solved(samples, groups, [problem], float(self.epsilon))
        [solution] = solved.solutions
        fitted = [solution.betas[0][None]], np.array([solution.intercept + level])
        self._keep(X, groups, *fitted, solved, n_iter_=solution.steps)
        return self

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.array("n_support_", None, 1)

    def predict(self, X: Any) -> Any:
        """The fitted function at each sample."""
        asked, decisions = self._decisions(X)
        return asked.result(decisions)
