"""The words in which a check is entered."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from .comparisons import Comparison, Tolerance
from .trial import Trial

Comparisons = Iterator[Comparison]
REALS = ("float32", "float64")
NUMBERS = (*REALS, "int32", "uint32", "int64", "uint64")
_Compare = TypeVar("_Compare", bound=Callable[..., Comparisons])


@dataclass(frozen=True)
class Check:
    operation: str
    # Tells the checks of one operation apart.
    route: str
    tolerance: Tolerance
    # With none, those that the manifest lists for the operation.
    dtypes: Sequence[str]
    compare: Callable[[Trial], Comparisons]

    @property
    def name(self) -> str:
        return f"{self.operation} {self.route}".strip()


CHECKS: list[Check] = []


def check(
    operation: str,
    tolerance: Tolerance,
    route: str = "",
    dtypes: Sequence[str] = (),
    **options: Any,
) -> Callable[[_Compare], _Compare]:
    """Enters ``function(trial, **options)``, which yields comparisons."""

    def register(compare: _Compare) -> _Compare:
        CHECKS.append(Check(operation, route, tolerance, dtypes, partial(compare, **options)))
        return compare

    return register


def check_routes(
    operation: str, tolerance: Tolerance, routes: Sequence[str], dtypes: Sequence[str] = ()
) -> Callable[[_Compare], _Compare]:
    """Enters ``function(trial, route)`` for each route."""

    def register(compare: _Compare) -> _Compare:
        for route in routes:
            CHECKS.append(Check(operation, route, tolerance, dtypes, partial(compare, route=route)))
        return compare

    return register
