"""Runs a kernel between guard regions."""

import numpy as np

from navatala_gpu.lang.translation import Translation
from support import Guarded


def translate(kernel, name=None):
    (instance,) = (i for i in kernel.instances if name in (None, i.name))
    return Translation(instance)


def run(kernel, device, *arguments, **constants):
    """Launches the kernel on copies of the NumPy arguments, and then updates those in place."""
    placed = {i: Guarded(v, device) for i, v in enumerate(arguments) if isinstance(v, np.ndarray)}
    kernel(*(placed[i].tensor if i in placed else v for i, v in enumerate(arguments)), **constants)
    for position, guarded in placed.items():
        arguments[position][:] = guarded.read()
