"""Turns the boundary types of U, p_rgh and alpha into one condition for each patch."""

import re
from typing import NamedTuple

import numpy as np

from ..conditions import Boundary, Inlet, Open, Slip, Wall
from .dictionary import Dictionary
from .patterns import matches

_MIRRORS = ("slip", "symmetry", "symmetryPlane")
_FIXED = ("noSlip", "fixedValue", "uniformFixedValue", "movingWallVelocity")
_FREE = ("pressureInletOutletVelocity", "zeroGradient", "inletOutlet")
_PASSIVE = ("zeroGradient", *_MIRRORS)
# Below this sine, a given velocity runs along its patch.
_TANGENT = 1e-6


class Fields(NamedTuple):
    velocity: Dictionary
    pressure: Dictionary
    alpha: Dictionary


def _entry(field: Dictionary, name: str, patch: Dictionary) -> Dictionary:
    """By the patch's name, else the last of its groups, else the last pattern that matches it."""
    listed = field.section("boundaryField")
    groups = {patch.word("type"), *(patch.words("inGroups") if "inGroups" in patch else ())} - {
        "patch"
    }
    keys = [name] * (name in listed) + [key for key in reversed(listed.entries) if key in groups]
    for key in reversed(listed.entries):
        try:
            if key.startswith('"') and matches(key.strip('"'), name):
                keys.append(key)
        except re.error as error:
            listed.fail(key, f"cannot be used as a pattern: {error}")
    return listed.section(keys[0] if keys else name)


def _uniform(entry: Dictionary, key: str, count: int) -> float:
    values = entry.values(key, count, 1)
    if np.ptp(values) != 0:
        entry.fail(key, "must be uniform on an open patch")
    return float(values[0])


def _open(entries: Fields, count: int, level: float) -> Open:
    velocity, pressure, alpha = entries
    if "tangentialVelocity" in velocity:
        velocity.fail("tangentialVelocity", "is not supported")
    if velocity.word("type") == "inletOutlet" and velocity.values("inletValue", count, 3).any():
        velocity.fail("inletValue", "must be zero")
    is_total = pressure.choice("type", ("totalPressure", "fixedValue")) == "totalPressure"
    keys = {"inletOutlet": "inletValue", "fixedValue": "value", "zeroGradient": None}
    key = keys[alpha.choice("type", tuple(keys))]
    return Open(
        pressure=_uniform(pressure, "p0" if is_total else "value", count),
        alpha=None if key is None else _uniform(alpha, key, count),
        level=level,
        total=is_total,
    )


def _given_velocity(entry: Dictionary, count: int) -> np.ndarray:
    kind = entry.word("type")
    if kind == "uniformFixedValue":
        constant = [
            t for t in entry.tokens("uniformValue") if not isinstance(t, str) or t != "constant"
        ]
        return np.tile(entry.numbers("uniformValue", 3, constant), (count, 1))
    return entry.values("value", count, 3) if kind == "fixedValue" else np.zeros((count, 3))


def boundary_of(
    fields: Fields, name: str, patch: Dictionary, areas: np.ndarray, level: float
) -> Boundary:
    """`areas` are those of the patch's faces."""
    count = len(areas)
    if count == 0 or patch.word("type") in ("empty", *_MIRRORS):
        return Slip()
    entries = Fields(*(_entry(field, name, patch) for field in fields))
    kind = entries.velocity.choice("type", _FIXED + _MIRRORS + _FREE)
    if kind in _FREE:
        return _open(entries, count, level)
    entries.pressure.choice("type", ("fixedFluxPressure", *_PASSIVE))
    given = _given_velocity(entries.velocity, count)
    sizes = np.linalg.norm(given, axis=1) * np.linalg.norm(areas, axis=1)
    if (np.abs(np.sum(given * areas, axis=1)) > _TANGENT * sizes).any():
        keys = {"fixedValue": "value", "inletOutlet": "inletValue"}
        return Inlet(
            given, entries.alpha.values(keys[entries.alpha.choice("type", tuple(keys))], count, 1)
        )
    entries.alpha.choice("type", _PASSIVE)
    if kind in _MIRRORS:
        return Slip()
    if np.ptp(given, axis=0).any():
        entries.velocity.fail("value", "must be uniform on a wall")
    return Wall(given[0])
