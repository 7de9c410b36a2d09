"""A result beside what it should be, and how far apart they may lie."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
# Half a unit in the last place of 1, and half the least step between two numbers.
_HALF_ROUNDING = {"float16": (2.0**-11, 2.0**-25), "bfloat16": (2.0**-8, 2.0**-126)}
HALVES = tuple(_HALF_ROUNDING)


def epsilon(dtype: str) -> float:
    """Of the type in which the arithmetic is done. Integers have none."""
    if dtype in HALVES:
        return epsilon("float32")
    return float(np.finfo(dtype).eps) if dtype.startswith("float") else 0.0


@dataclass(frozen=True)
class Tolerance:
    """So many epsilons of rounding, and what the method itself leaves, such as by stopping."""

    epsilons: int = 0
    method: float = 0.0

    def of(self, dtype: str) -> float:
        return self.epsilons * epsilon(dtype) + self.method


EXACT = Tolerance()
FEW_ROUNDINGS = Tolerance(4)


def summing(terms: int, amplified: int = 1) -> Tolerance:
    """For a sum in any order, whose roundings add up like a random walk, and a few more."""
    return Tolerance(amplified * (FEW_ROUNDINGS.epsilons + math.ceil(math.sqrt(terms))))


@dataclass(frozen=True)
class Comparison:
    """`measure` takes a result, so that a test can show it a wrong one."""

    label: str
    found: Array
    measure: Callable[[Array], float]
    # Whether it only tests a property, which one slightly wrong element may leave true.
    is_property: bool = False

    @property
    def error(self) -> float:
        error = self.measure(self.found)
        return math.inf if math.isnan(error) else error


def close(label: str, found: Any, expected: Any, scale: Any = None, stored: str = "") -> Comparison:
    """The worst difference, over `scale` or else over the largest expected element.

    A result that is `stored` in 16 bits is first allowed that one rounding.
    """
    expected = np.asarray(expected, np.float64)
    scale = np.abs(expected).max() if scale is None else scale
    relative, least = _HALF_ROUNDING.get(stored, (0, 0))

    def measure(actual: Array) -> float:
        if actual.shape != expected.shape:
            return math.inf
        excess = np.maximum(np.abs(actual - expected) - relative * np.abs(expected) - least, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.max(np.where(excess == 0, 0, excess / scale)))

    return Comparison(label, np.asarray(found), measure)


def same(label: str, found: Any, expected: Any) -> Comparison:
    def measure(actual: Array) -> float:
        return 0.0 if np.array_equal(actual, expected, equal_nan=True) else math.inf

    return Comparison(label, np.asarray(found), measure)


def satisfies(label: str, found: Any, condition: Callable[[Array], object]) -> Comparison:
    def measure(actual: Array) -> float:
        return 0.0 if np.isfinite(actual).all() and condition(actual) else math.inf

    return Comparison(label, np.asarray(found), measure, is_property=True)
