"""Every operation that is measured. Importing a module here enters its operations, in order."""

from ..entry import OPERATIONS

# isort: off
from . import vectors, dense, ordering, primitives, columns, tensors, networks  # noqa: F401
from . import sparse, solvers, ranks, flows  # noqa: F401
from . import neighbours, linear_models, trees, svms, time_series, explainers
from . import launches  # noqa: F401

_ESTIMATORS = neighbours, linear_models, trees, svms, time_series, explainers
MACHINE_LEARNING = [
    name
    for name, operation in OPERATIONS.items()
    if operation.build.__module__ in {module.__name__ for module in _ESTIMATORS}
]

__all__ = ["MACHINE_LEARNING", "OPERATIONS"]
