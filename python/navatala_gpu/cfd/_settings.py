"""A flow's constants as plain data. The extension reads it, and checkpoints store it as JSON."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import InvalidShapeError
from ._arguments import expect, real, reals, vector, vectors
from .conditions import Boundary, Fluid, Inlet, Open, Slip, Wall

Settings = dict[str, Any]


def _optional(given: object, name: str) -> float | None:
    return None if given is None else real(given, name)


def _fluid(fluid: Fluid, name: str) -> Settings:
    expect(fluid, Fluid, name, "a Fluid")
    return {
        "density": real(fluid.density, f"the density of the {name}"),
        "viscosity": real(fluid.viscosity, f"the viscosity of the {name}"),
    }


def _boundary(patch: str, given: Boundary) -> Settings:
    expect(patch, str, "the name of a patch", "a str")
    expect(given, Boundary, f"the boundary of '{patch}'", "Wall(), Slip(), Inlet() or Open()")
    velocity, alpha = f"the velocity of '{patch}'", f"the alpha of '{patch}'"
    match given:
        case Wall():
            return {"kind": "Wall", "velocity": vector(given.velocity, velocity)}
        case Slip():
            return {"kind": "Slip"}
        case Inlet():
            fractions = np.atleast_1d(reals(given.alpha, alpha))
            if fractions.ndim > 1:
                raise InvalidShapeError(f"{alpha} must have rank 1, got shape {fractions.shape}")
            speeds = vectors(given.velocity, velocity)
            return {"kind": "Inlet", "velocity": speeds.tolist(), "alpha": fractions.tolist()}
        case Open():
            expect(given.total, bool | np.bool_, "total", "True or False")
            return {
                "kind": "Open",
                "pressure": real(given.pressure, f"the pressure of '{patch}'"),
                "alpha": _optional(given.alpha, alpha),
                "level": _optional(given.level, f"the level of '{patch}'"),
                "total": bool(given.total),
            }


def settings_of(
    liquid: Fluid,
    gas: Fluid | None,
    gravity: object,
    surface_tension: float,
    boundaries: Mapping[str, Boundary],
    courant: float,
    max_time_step: float | None,
) -> Settings:
    expect(boundaries, Mapping, "boundaries", "a dict of patches' names")
    longest = _optional(max_time_step, "max_time_step")
    return {
        "liquid": _fluid(liquid, "liquid"),
        "gas": None if gas is None else _fluid(gas, "gas"),
        "gravity": vector(gravity, "gravity"),
        "surface_tension": real(surface_tension, "surface_tension"),
        "boundaries": {patch: _boundary(patch, given) for patch, given in boundaries.items()},
        "courant": real(courant, "courant"),
        "max_time_step": None if longest == np.inf else longest,
    }


def checked_settings(stored: Settings) -> Settings:
    """Settings from a file pass the same checks as a caller's."""
    kinds = {kind.__name__: kind for kind in (Wall, Slip, Inlet, Open)}
    boundaries = {
        patch: kinds[given["kind"]](**{key: given[key] for key in given if key != "kind"})
        for patch, given in stored["boundaries"].items()
    }
    fluids = {name: stored[name] and Fluid(**stored[name]) for name in ("liquid", "gas")}
    return settings_of(**{**stored, **fluids, "boundaries": boundaries})
