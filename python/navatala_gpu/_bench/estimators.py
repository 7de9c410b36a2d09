"""One estimator of ours and of its peers, under one name."""

import importlib
import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

from ..errors import UnsupportedBackendError
from ..runtime import Device
from .entry import Prepared, Target, cpu_speedup, share_of_cuda

# Takes a function that makes an estimator from its name and parameters, and then the arguments.
Use = Callable[..., Any]
NEAR_SCIKIT_LEARN = cpu_speedup(0.5, "scikit-learn")
FIT_NEAR_CUDA = share_of_cuda(1 / 1.4)
WITHIN_HALF_AGAIN = share_of_cuda(1 / 1.5)


def require_scikit_learn() -> None:
    if importlib.util.find_spec("sklearn") is None:
        raise UnsupportedBackendError("it needs scikit-learn: pip install scikit-learn")


def maker(device: Device) -> Callable[..., Any]:
    ml = importlib.import_module("navatala_gpu.ml")
    return lambda name, **parameters: getattr(ml, name)(**parameters, backend=device)


def ours_prepared(prepare: Use) -> Prepared:
    """For a use that does its untimed work, and then gives the call."""
    require_scikit_learn()
    return Prepared(lambda device, *arguments: prepare(maker(device), *arguments))


def ours(use: Use) -> Prepared:
    return ours_prepared(lambda *arguments: partial(use, *arguments))


def times_the_host(speedup: float) -> Target:
    return Target("speedup", speedup, peer="scikit-learn on the host")
