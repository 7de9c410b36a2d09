"""Every operation that is measured. Importing a module here enters its operations, in order."""

from ..entry import OPERATIONS

# isort: off
from . import vectors, dense, ordering, primitives, sparse, solvers, flows  # noqa: F401
from . import neighbours, linear_models, launches  # noqa: F401

__all__ = ["OPERATIONS"]
