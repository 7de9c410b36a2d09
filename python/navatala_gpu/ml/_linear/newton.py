"""L-BFGS for a smooth convex function, which starts afresh from its Hessian now and then."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy.linalg

from .._arrays import Host
from .lapack import cholesky

_MEMORY = 20
_TRIALS = 30
_FLATTER = 0.9
_DECREASE = 1e-4
# The next step can understate the way that is left.
_CAUTION = 0.1


class Objective(Protocol):
    """It is positive, and its variables are scaled so that its curvature is at most about one."""

    eps: float
    # How many evaluations cost as much as the Hessian.
    period: float

    def evaluate(self, point: Host) -> tuple[float, Host]: ...

    def hessian(self, point: Host) -> Host: ...


@dataclass(frozen=True)
class Minimum:
    point: Host
    iterations: int
    is_converged: bool


def dot(a: Host, b: Host) -> float:
    """Without NumPy's BLAS, whose threads would then spin beside those of the next product."""
    return float(np.einsum("i,i", a, b))


class _Curvature:
    """An inverse Hessian, from the latest steps and their changes of gradient."""

    def __init__(self) -> None:
        self._pairs: deque[tuple[Host, Host, float]] = deque(maxlen=_MEMORY)
        self._solve: Callable[[Host], Host] = lambda gradient: gradient
        self._scale = 4.0

    def restart(self, hessian: Host, eps: float) -> None:
        jitter = 4 * eps * hessian.diagonal() + eps * eps
        for _ in range(8):
            upper, failure = cholesky(hessian + np.diag(jitter))
            if not failure:
                self._solve = lambda gradient, u=upper: scipy.linalg.lapack.dpotrs(u, gradient)[0]  # type: ignore[misc]
                self._scale = 1.0
                self._pairs.clear()
                return
            jitter *= 30

    def learn(self, step: Host, change: Host) -> None:
        if (bend := dot(step, change)) > 0:
            self._pairs.append((step, change, bend))
            self._scale = bend / dot(change, self._solve(change))

    def direction(self, gradient: Host) -> Host:
        direction, shares = -gradient, []
        for step, change, bend in reversed(self._pairs):
            shares.append(dot(step, direction) / bend)
            direction -= shares[-1] * change
        direction = self._scale * self._solve(direction)
        for step, change, bend in self._pairs:
            direction += (shares.pop() - dot(change, direction) / bend) * step
        return direction


def _search(
    objective: Objective, point: Host, value: float, slope: float, direction: Host
) -> tuple[Host, float, Host] | None:
    """A step, and the value and gradient there. It goes by slopes, which rounding blurs less."""
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(_TRIALS):
        found, gradient = objective.evaluate(point + length * direction)
        new_slope = dot(gradient, direction)
        is_lower = found <= value + _DECREASE * length * slope + 8 * objective.eps * abs(value)
        if new_slope < _FLATTER * slope:
            low = length
        elif new_slope <= 0 or (new_slope <= -_FLATTER * slope and is_lower):
            return length * direction, found, gradient
        else:
            high = length
        length = 4 * low if high == np.inf else (low * high) ** 0.5 if low else high / 4
    return None


def minimise(
    objective: Objective,
    point: Host,
    most: int,
    tolerance: float,
    watch: Callable[[int, float], None],
) -> Minimum:
    """It stops once the gradient is within tolerance, and so is the next step, beside the point."""
    value, gradient = objective.evaluate(point)
    curvature, age, before = _Curvature(), 0, value
    for iteration in range(most + 1):
        steepest = float(abs(gradient).max())
        watch(iteration, steepest)
        if age >= objective.period:
            curvature.restart(objective.hessian(point), objective.eps)
            age = 0
        direction = curvature.direction(gradient)
        size = float(abs(point).max())
        # A step that took off most of the value saw far more curvature than is left.
        is_settled = abs(direction).max() <= _CAUTION * tolerance * size and 2 * value > before
        # A small gradient is not enough: beside an outlier, the other samples' pull is tiny.
        is_noise = steepest <= objective.eps * min(4 * value * max(size, 1), 1)
        if is_noise or (steepest <= tolerance and (is_settled or value <= tolerance * tolerance)):
            return Minimum(point + direction if is_settled else point, iteration, True)
        if iteration == most:
            break
        found = _search(objective, point, value, dot(gradient, direction), direction)
        if found is None:
            break
        before, (step, value, new_gradient) = value, found
        curvature.learn(step, new_gradient - gradient)
        point, gradient, age = point + step, new_gradient, age + 1
    return Minimum(point, iteration, steepest <= max(tolerance, 100 * objective.eps))
