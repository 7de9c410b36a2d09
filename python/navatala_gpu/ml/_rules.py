"""The values that a parameter may take. Any other is refused, by name."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..errors import InvalidArgumentError
from ..runtime import Device


@dataclass(frozen=True)
class Rule:
    words: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            f"{self.words}, or {other.words}", lambda v: self.accepts(v) or other.accepts(v)
        )

    def check(self, owner: object, name: str, value: object) -> None:
        if not self.accepts(value):
            raise InvalidArgumentError(
                f"{type(owner).__name__} does not support {name}={value!r}; "
                f"{name} must be {self.words}"
            )


def one_of(*values: object) -> Rule:
    def accepts(value: object) -> bool:
        is_plain = value is None or isinstance(value, str | Real | np.bool_)
        return is_plain and value in values

    return Rule(" or ".join(map(repr, values)), accepts)


def whole(least: int) -> Rule:
    return Rule(
        f"an integer from {least} to 2**31 - 1",
        lambda v: isinstance(v, Integral) and least <= int(v) < 2**31,
    )


def real(low: float, high: float = math.inf, ends: str = "[)") -> Rule:
    def accepts(value: Any) -> bool:
        if not isinstance(value, Real):
            return False
        if isinstance(value, int) and abs(value) > sys.float_info.max:
            return False
        closed = [end for end, mark in zip((low, high), ends, strict=True) if mark in "[]"]
        return low < float(value) < high or value in closed

    return Rule(f"a number in {ends[0]}{low}, {high}{ends[1]}", accepts)


def instance(kind: Any, words: str) -> Rule:
    return Rule(words, lambda value: isinstance(value, kind))


NONE = one_of(None)
FLAG = instance(bool | np.bool_, "True or False")
NUMBER = real(-math.inf, ends="[]") | instance(float | np.floating, "NaN")
POSITIVE = real(0, ends="()")
FRACTION = real(0, 1, "[]")
ARRAY = Rule(
    "an array", lambda value: hasattr(value, "__len__") and not isinstance(value, str | dict)
)
FUNCTION = Rule("a function", callable)
NO_OPTIONS = Rule("None", lambda value: value is None or (isinstance(value, dict) and not value))
SEED = NONE | instance(Integral | np.random.RandomState, "an integer or a RandomState")
CLASS_WEIGHT = one_of(None, "balanced") | instance(dict, "a dict")
VERBOSE = FLAG | whole(0)
BACKEND = instance(str | Device, "a backend's name or a Device")
JOBS = Rule("None or -1, since a whole device does the work", one_of(None, -1).accepts)
