"""A kernel as a user writes it. Run as a program, this times its first call on a device."""

import sys
import time

import numpy as np

from .. import lang
from .._native import core
from ..runtime import asarray


@lang.kernel
def saxpy(a: lang.f32, x: lang.Array[lang.f32], y: lang.Array[lang.f32]) -> None:
    for i in lang.parallel(len(y)):
        y[i] += a * x[i]


def _time_first_call(device: str) -> None:
    x, y = (asarray(np.ones(1024, np.float32), device) for _ in range(2))
    start = time.perf_counter()
    saxpy(2.0, x, y, sync=True)
    seconds = time.perf_counter() - start
    if not np.all(y.to_numpy() == 3):
        sys.exit("the result is wrong")
    print(seconds, core.programs_stored())


if __name__ == "__main__":
    _time_first_call(sys.argv[1])
