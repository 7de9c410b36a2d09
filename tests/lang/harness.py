"""Runs a kernel that is not part of the corpus."""

import ctypes
import operator
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import navatala_gpu as ng
from navatala_gpu._native import core
from navatala_gpu.lang.translation import Translation
from support import Guarded

HOST_FLAGS = ["-O3", "-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math"]
OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "ceil_div": lambda a, b: -(-a // b),
    "//": operator.floordiv,
    "min": min,
    "max": max,
}


def evaluate(formula, values):
    if isinstance(formula, list):
        return OPERATIONS[formula[0]](*(evaluate(part, values) for part in formula[1:]))
    return values[formula] if isinstance(formula, str) else formula


def translate(kernel, name=None):
    (instance,) = (i for i in kernel.instances if name in (None, i.name))
    return Translation(instance)


def compile_for_host(sources, entries):
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")
        command = [
            os.environ.get("CXX", "c++"),
            "-std=c++20",
            *HOST_FLAGS,
            "-shared",
            "-fPIC",
            "-xc++",
        ]
        subprocess.run(
            [*command, "-", "-o", library], input="".join(sources), text=True, check=True
        )
        loaded = ctypes.CDLL(str(library))
    return [ctypes.cast(loaded[entry], ctypes.c_void_p).value for entry in entries]


@cache
def load(kernel, name, backend):
    translation = translate(kernel, name)
    described, code = translation.describe(), translation.sources(backend)
    if backend == "cpu":
        code = compile_for_host(code, described["entries"])
    return described, core.LooseKernel(described, code)


def run(kernel, device: ng.Device, *arguments, instance=None):
    """Launches the kernel on copies of the NumPy arguments, and then updates those in place."""
    described, loaded = load(kernel, instance, device.backend)
    values = dict(zip((a["name"] for a in described["arguments"]), arguments, strict=False))
    arrays = {name: v for name, v in values.items() if isinstance(v, np.ndarray)}
    values |= {f"len({name})": len(array) for name, array in arrays.items()}
    placed = {name: Guarded(array, device) for name, array in arrays.items()}
    passed = []
    for argument in described["arguments"]:
        name, dtype = argument["name"], argument["dtype"]
        assert name not in arrays or arrays[name].dtype == dtype
        passed.append(
            placed[name].tensor if name in placed else np.array(values[name], dtype).tobytes()
        )
    loaded.launch(passed, evaluate(described["count"], values), evaluate(described["cost"], values))
    for name, array in arrays.items():
        array[:] = placed[name].read()
