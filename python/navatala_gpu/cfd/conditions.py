"""Fluids, and what holds on a patch."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Fluid:
    """`viscosity` is the dynamic one: 1e-3 Pa s for water."""

    density: float
    viscosity: float


@dataclass(frozen=True)
class Wall:
    """No slip. It may slide along itself."""

    velocity: Any = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Slip:
    """A wall with no friction, or a plane of symmetry."""


@dataclass(frozen=True)
class Inlet:
    """A given velocity and liquid fraction: one for the patch, or one for each of its faces."""

    velocity: Any
    alpha: Any = 1.0


@dataclass(frozen=True)
class Open:
    """Open to still surroundings. Fluid may leave or enter.

    pressure: at the highest open face. Below it, the weight of the gas (or the one fluid) is added.
    alpha: of what enters. With None, it is that of the cell that it enters.
    level: if given, the pressure holds at this height instead, and the weight that is added is that
        of whatever fluid is at the face, as with OpenFOAM's p_rgh. Heights run against gravity.
    total: whether fluid that enters pays for its speed out of the pressure.
    """

    pressure: float = 0.0
    alpha: float | None = 0.0
    level: float | None = None
    total: bool = True


@dataclass(frozen=True)
class NormalGradient:
    """For an operator's `boundary`: the field's derivative along the outward normal."""

    value: Any = 0.0


Boundary = Wall | Slip | Inlet | Open
