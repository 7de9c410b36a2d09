"""Checks the attributes that a pickle restores. Kernels trust their shapes and their indices."""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from ..errors import InvalidArgumentError
from ._arrays import Host
from ._rules import Rule, whole

REAL = "float32", "float64"
INDEX = "int32", "int64"
# A number, or a name that must stand for one number throughout.
Extent = int | str


class Saved:
    def __init__(self, owner: str, attributes: Mapping[str, Any]) -> None:
        self._owner, self._attributes = owner, attributes
        self._extents: dict[str, int] = {}

    def _refuse(self, name: str, problem: str) -> NoReturn:
        raise InvalidArgumentError(f"this saved {self._owner} is damaged: {name} {problem}")

    def __contains__(self, name: str) -> bool:
        return name in self._attributes

    def __getitem__(self, name: str) -> Any:
        if name not in self._attributes:
            self._refuse(name, "is missing")
        return self._attributes[name]

    def require(self, name: str, holds: object, wanted: str) -> None:
        if not holds:
            self._refuse(name, f"must {wanted}")

    def value(self, name: str, rule: Rule) -> Any:
        self.require(name, rule.accepts(self[name]), f"be {rule.words}")
        return self[name]

    def count(self, name: str, extent: str, least: int = 1) -> int:
        """An integer that gives one of the extents."""
        given = int(self.value(name, whole(least)))
        self.require(name, not isinstance(self[name], bool), "be a number")
        known = self._extents.setdefault(extent, given)
        self.require(name, given == known, f"be {known}, the number of {extent}")
        return given

    def rank(self, name: str) -> int:
        return int(getattr(self[name], "ndim", 0))

    def array(
        self, name: str, dtypes: tuple[str, ...] | None, *shape: Extent, may_be_empty: bool = False
    ) -> Host:
        given = self[name]
        is_array = isinstance(given, np.ndarray) and (dtypes is None or given.dtype in dtypes)
        self.require(name, is_array, f"be an array of {' or '.join(dtypes or ['labels'])}")
        wanted = tuple(
            self._extents.setdefault(extent, found) if isinstance(extent, str) else extent
            for extent, found in zip(shape, given.shape + (0,) * len(shape), strict=False)
        )
        self.require(name, given.ndim == len(shape), f"have rank {len(shape)}")
        self.require(name, given.shape == wanted, f"have shape {wanted}, not {given.shape}")
        self.require(name, given.size or may_be_empty, "not be empty")
        return np.asarray(given)

    def finite(self, name: str, *shape: Extent, may_be_empty: bool = False) -> Host:
        given = self.array(name, REAL, *shape, may_be_empty=may_be_empty)
        self.require(name, np.isfinite(given).all(), "be finite")
        return given

    def indices(self, name: str, stop: int, *shape: Extent, may_be_empty: bool = False) -> Host:
        given = self.array(name, INDEX, *shape, may_be_empty=may_be_empty)
        self.require(name, ((given >= 0) & (given < stop)).all(), f"be from 0 to {stop - 1}")
        return given

    def offsets(self, name: str, total: int, extent: Extent) -> Host:
        given = self.indices(name, total + 1, extent)
        is_whole = given[0] == 0 and given[-1] == total and (np.diff(given) >= 0).all()
        self.require(name, is_whole, f"rise from 0 to {total}")
        return given

    def part(self, name: str, fields: object) -> "Saved":
        """Of what an attribute holds, with the same extents."""
        if not isinstance(fields, Mapping):
            self._refuse(name, "has the wrong form")
        inner = Saved(self._owner, fields)
        inner._extents = self._extents
        return inner

    def record(self, name: str, rules: Mapping[str, Rule]) -> None:
        """A tuple with a value for each rule."""
        given = self[name]
        is_whole = isinstance(given, tuple) and len(given) == len(rules)
        self.require(name, is_whole, f"hold {', '.join(rules)}")
        for (field, rule), value in zip(rules.items(), given, strict=True):
            self.require(f"the {field} in {name}", rule.accepts(value), f"be {rule.words}")

    def forest(self, name: str, forks: Host, children: Host, count: int) -> None:
        """`children` has a row for the left ones and one for the right. So no path is a loop."""
        is_ahead = ((children > forks) & (children < count)).all()
        is_forest = is_ahead and np.bincount(children.ravel()).max(initial=0) <= 1
        self.require(name, is_forest, "lead from each fork to two later nodes of its own")
