"""Runs the cases of on_ranks/ under mpiexec, and the C ABI's."""

import json
import os
import re
import subprocess
import sys

import pytest

import navatala_gpu as ng
import scaling

from .launch import ROOT, launch, tool

FILES = [f"tests/mpi/on_ranks/{name}.py" for name in ("solvers", "failures", "flows", "clusters")]
# Ranks share the cores of a small machine, so all the cases run on three, and those that concern
# the count on the others.
OF_EACH_COUNT = (
    "products or published or (hierarchy and plain) or halo or memory or any_step or dam_break"
    " or empty_clusters"
)
# A software device compiles each kernel in each rank. These reach all that ranks add.
ON_SOFTWARE = "(products and 301 and gaps and float64) or (steps_are and oblique)"


def run_cases(count, backend, selection=""):
    pytest_on_rank = sys.executable, "-m", "pytest", "-s", "-p", "mpi.on_ranks.world"
    plain = "-p", "no:cacheprovider", "-p", "no:hypothesispytest", "-p", "no:xdist"
    status, printed, complained = launch(
        count, *pytest_on_rank, *plain, "-k", selection, *FILES, NAVATALA_TEST_BACKENDS=backend
    )
    assert status == 0, complained + printed
    assert len(re.findall(r"\d+ passed", printed)) == count, printed


@pytest.mark.parametrize("count", [3, 1, 2, 4])
def test_cases(device, count):
    is_software = device != "cpu" and not device.is_gpu
    if is_software and count != 3:
        pytest.skip("three ranks stand for the rest on a software device")
    is_asked = os.environ.get("NAVATALA_TEST_RANKS") == "all"
    selection = ON_SOFTWARE if is_software else "" if count == 3 or is_asked else OF_EACH_COUNT
    run_cases(count, device.backend, selection)


def test_eight_ranks_take_the_iterations_of_one():
    # A GPU's ranks would pool the second level of so small a system.
    example = sys.executable, "examples/distributed_solve.py", 48
    status, printed, complained = launch(8, *example, GPU_RUNTIME_BACKEND="cpu")
    assert status == 0, complained
    _, alone, _ = launch(1, *example, GPU_RUNTIME_BACKEND="cpu")
    counts = [
        int(re.search(r"converged .* after (\d+) iterations", text)[1]) for text in (printed, alone)
    ]
    assert counts[0] <= 1.25 * counts[1]
    ranks_by_level = [int(count) for count in re.findall(r"^ +\d .*\.\d +(\d)", printed, re.M)]
    assert (ranks_by_level[:2], ranks_by_level[-1]) == ([8, 8], 1)


def test_the_scaling_page_is_current_and_its_model_gives_the_measured_exchanges():
    data = json.loads((ROOT / "benchmarks/scaling.json").read_text())
    page = (ROOT / "docs/SCALING.md").read_text(encoding="utf-8")
    assert scaling.render(page, data) == page, "run `make docs`"
    for run in data["traffic"]:
        assert scaling.exchanges_of(run["rows"]) == run["amg"]["exchanges"]


def test_the_c_abi(tmp_path):
    library = ROOT / "build/python/runtime"
    if not library.is_dir():
        pytest.skip("needs the C library that `make install` builds")
    options = "-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/runtime/include"
    linking = f"-L{library}", f"-Wl,-rpath,{library}", "-lgpu_runtime", "-lm"
    source, program = ROOT / "tests/native/c_distributed_test.c", tmp_path / "program"
    subprocess.run([tool("mpicc"), *options, source, "-o", program, *linking], check=True)
    backend = "auto" if ng.Device().is_gpu else "cpu"
    for count in (1, 3):
        status, printed, complained = launch(count, program, GPU_RUNTIME_BACKEND=backend)
        assert (status, printed, complained) == (0, "", "")
