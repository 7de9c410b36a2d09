"""Finite volumes on polyhedral meshes: operators, and a solver for flows of one fluid or two.

An operator's field has a row for each cell: (n_cells,), or (n_cells, k) for k components. Arrays
and devices are treated as in `linalg`. `boundary` gives, by patch, a value or a NormalGradient: one
for the patch, or a row for each of its faces. On a patch that is not named, the field is
extrapolated.
"""

from typing import Any

from ..runtime.capabilities import bindings_of, module_supports
from .conditions import Fluid, Inlet, NormalGradient, Open, Slip, Wall
from .mesh import Mesh
from .operators import advect, convection, divergence, flux, gradient, interpolate, laplacian
from .solver import VofSolver

__all__ = [
    "Fluid",
    "Inlet",
    "Mesh",
    "NormalGradient",
    "Open",
    "Slip",
    "VofSolver",
    "Wall",
    "advect",
    "convection",
    "divergence",
    "flux",
    "gradient",
    "interpolate",
    "laplacian",
    "list_bindings",
    "supports",
]


def list_bindings() -> tuple[str, ...]:
    """The names of this module's operations."""
    return bindings_of("cfd")


def supports(
    operation: str, *, backend: str | None = None, dtype: Any = None, available: bool = False
) -> bool:
    """navatala_gpu.supports, for this module's operations."""
    return module_supports("cfd", operation, backend=backend, dtype=dtype, available=available)
