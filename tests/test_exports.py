"""What an installed package carries for C and C++, and the symbols that its libraries export.

A name in tests/exports/ is a promise to programs that are already linked: add, and never remove.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from navatala_gpu._native import core
from navatala_gpu.cli import main

ROOT = Path(__file__).parents[1]
PREFIX = Path(core.__file__).parent
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads ELF files")


def exported(library):
    command = ["nm", "--dynamic", "--defined-only", "--format=posix", library]
    rows = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    # A version has a symbol of its own.
    return {name for name, kind, *_ in rows if kind != "A"}


def promised(name):
    return set((ROOT / "tests/exports" / f"{name}.txt").read_text().splitlines())


def test_the_cmake_package_and_every_public_header(capsys):
    assert main(["info", "--cmake-dir"]) == 0
    assert Path(capsys.readouterr().out.strip(), "navatala_gpuConfig.cmake").is_file()
    headers = {path.name for path in ROOT.glob("*/include/navatala/*")}
    assert {path.name for path in (PREFIX / "include/navatala").iterdir()} == headers


@on_linux
def test_the_extension_exports_only_its_entry():
    assert exported(core.__file__) == {"PyInit__core"}


@on_linux
def test_the_c_library_exports_what_its_headers_declare():
    text = "".join(path.read_text() for path in (PREFIX / "include/navatala").glob("*.h"))
    declared = set(re.findall(r"^NAVATALA_API [^(]*?(\w+)\(", text, re.MULTILINE))
    assert declared == promised("gpu_runtime")
    versioned = {f"{name}@@GPU_RUNTIME_0.1" for name in declared}
    assert exported(PREFIX / "lib/libgpu_runtime.so") == versioned


@on_linux
def test_the_orchestrator_exports_only_its_two_classes():
    symbols = exported(PREFIX / "lib/libnavatala_orchestrator.so")
    signatures = subprocess.check_output(["c++filt"], input="\n".join(symbols), text=True)
    # Parameters are spelt differently on each platform.
    names = {re.split(r"[(\[]", line)[0] for line in signatures.splitlines()}
    assert names == promised("orchestrator")
