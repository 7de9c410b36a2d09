"""Linear algebra, solvers, CFD and machine learning on any device, from kernels written once.

Everything loads on first use, so importing the package starts no driver.
"""

import importlib
from typing import TYPE_CHECKING, Any

from . import errors
from .errors import *  # noqa: F403

if TYPE_CHECKING:
    from . import cfd as cfd
    from . import dataframe as dataframe
    from . import distributed as distributed
    from . import graph as graph
    from . import kernels as kernels
    from . import lang as lang
    from . import linalg as linalg
    from . import ml as ml
    from . import runtime as runtime
    from . import sparse as sparse
    from . import tensor as tensor
    from .runtime import *  # noqa: F403

__version__ = "0.3.0"
__abi_version__ = 6
__navatala_ffi_abi_version__ = __abi_version__

_MODULES = (
    "cfd",
    "dataframe",
    "distributed",
    "graph",
    "kernels",
    "lang",
    "linalg",
    "ml",
    "runtime",
    "sparse",
    "tensor",
)
_RUNTIME_NAMES = (
    "Buffer",
    "DLPackAdapter",
    "Device",
    "Event",
    "Graph",
    "Queue",
    "Tensor",
    "asarray",
    "can_zero_copy_dlpack",
    "devices",
    "dlpack_backend_device_type",
    "dlpack_device_to_backend",
    "get_capabilities",
    "supports",
)

if not TYPE_CHECKING:
    __all__ = [*_MODULES, *_RUNTIME_NAMES, *errors.__all__]

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return importlib.import_module(f".{name}", __name__)
        if name in _RUNTIME_NAMES:
            globals()[name] = getattr(importlib.import_module(".runtime", __name__), name)
            return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted([*__all__, "__abi_version__", "__version__"])
