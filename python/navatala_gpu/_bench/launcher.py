"""For starting processes that import what this one does, by themselves or as MPI ranks."""

import os
import shutil
import sys
from pathlib import Path

_THREAD_VARIABLES = (
    "NAVATALA_GPU_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def environment(threads: int | None) -> dict[str, str]:
    limits = dict.fromkeys(_THREAD_VARIABLES, str(threads)) if threads else {}
    # It must import what this process does, and not a stray numpy.py from the current folder.
    imports = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}
    return os.environ | limits | imports


def mpi_tool(name: str) -> str | None:
    """The one beside this Python, where PyPI's mpich puts it, or else the system's."""
    folders = str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)
    return shutil.which(name, path=os.pathsep.join(folders))
