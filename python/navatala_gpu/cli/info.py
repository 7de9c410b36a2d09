"""``navatala info``: devices, what is missing, and how to get it."""

import argparse
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from .. import __abi_version__, __version__
from .._native import core
from ..errors import NotFoundError
from ..runtime import Device, devices


def _describe(device: Device) -> dict[str, Any]:
    native = device._open()
    library, problem = core.gemm_library(native)
    return {
        "device": native.label,
        "backend": device.backend,
        "ordinal": device.ordinal,
        "name": device.name,
        "is_gpu": device.is_gpu,
        "driver": native.driver,
        "compiler": native.compiler,
        "memory_bytes": native.memory_bytes,
        "float64": native.has_f64,
        "vendor_gemm": library,
        "vendor_gemm_problem": problem or None,
    }


def _cmake_dir() -> str:
    folder = Path(core.__file__).parent / "lib" / "cmake" / "navatala_gpu"
    if not folder.is_dir():
        raise NotFoundError("this build has no C library: NAVATALA_GPU_BUILD_RUNTIME was off")
    return str(folder)


def run(args: argparse.Namespace) -> dict[str, Any]:
    if args.cmake_dir:
        print(_cmake_dir())
        return {"cmake_dir": _cmake_dir()}
    found = [_describe(device) for device in devices()]
    missing = {name: problem for name in core.BACKENDS if (problem := core.probe(name)[1])}
    cache = core.program_cache_directory()

    console = Console(markup=False, highlight=False)
    console.print(f"navatala_gpu {__version__}, C ABI {__abi_version__}")
    table = Table("device", "name", "driver", "compiler", "memory", "float64", "vendor GEMM")
    for device in found:
        table.add_row(
            device["device"],
            device["name"],
            device["driver"],
            device["compiler"],
            f"{device['memory_bytes'] / 2**30:.1f} GiB",
            "yes" if device["float64"] else "no",
            device["vendor_gemm"] or device["vendor_gemm_problem"],
        )
    console.print(table)
    for name, problem in missing.items():
        console.print(f"{name}: {problem}")
    console.print(f"Compiled kernels are kept in {cache}" if cache else "No kernel cache: set HOME")
    try:
        auto: str | None = Device()._open().label
        console.print(f"auto runs on {auto}")
    except NotFoundError as error:
        auto = None
        console.print(f"auto has no device: {error}")
    return {
        "version": __version__,
        "abi_version": __abi_version__,
        "auto": auto,
        "devices": found,
        "missing": missing,
        "cache_directory": cache,
    }
