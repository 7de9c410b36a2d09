import os
import subprocess
import sys
from pathlib import Path

from navatala_gpu._bench.launcher import mpi_tool

ROOT = Path(__file__).parents[2]


def tool(name):
    found = mpi_tool(name)
    assert found, f"{name} is missing: pip install mpich"
    return found


def launch(ranks, *command, **environment):
    """The status and both outputs. A deadlock ends in TimeoutExpired."""
    with subprocess.Popen(
        [tool("mpiexec"), "-n", str(ranks), *map(str, command)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment,
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            printed, complained = process.communicate(timeout=500)
        finally:
            # Unlike a kill, it lets mpiexec end the ranks.
            process.terminate()
    return process.returncode, printed, complained
