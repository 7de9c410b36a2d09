"""Each kind of fault that users have met in similar libraries has a test that is marked with it."""

import ast
import os
from pathlib import Path

import pytest

ROWS = [
    # BLAS
    "Output read at beta = 0",
    "Overflow on the way",
    "Long sums",
    "32-bit index",
    "Aliasing",
    "Strides, offsets, sizes",
    "Reduction identity",
    "Batch modes",
    # DLPack
    "Stream order",
    "Read-only",
    "byte_offset, negative strides",
    "Lifetime",
    # CSR
    "Unsorted, duplicated",
    "Bad indices",
    "Overflowing product",
    # Solvers
    "Zero right-hand side",
    "Exact guess",
    "False convergence",
    "Breakdown",
    "Singular",
    "NaN",
    "No coarsening",
    "Zero diagonal",
    "Repeatability",
    "Stale set-up",
    # Matrix Market
    "Symmetry",
    "As people save it",
    "Lies",
    # CFD
    "Force balance",
    "Debris",
    # ML
    "f32 cancellation",
    "Too few points",
    "Large k",
    "Seeds",
    "Portability",
    "No way out",
    "Deep trees",
    "Batch dependence",
    # Runtime
    "Fork",
    "Threads",
    "Cache",
    "Exit",
    "Out of memory",
]


def marked_rows():
    """From the source, so that it does not matter which tests were collected."""
    for path in Path(__file__).parent.rglob("test_*.py"):
        for test in ast.parse(path.read_bytes()).body:
            marks = test.decorator_list if getattr(test, "name", "").startswith("test_") else []
            for mark in marks:
                if isinstance(mark, ast.Call) and ast.unparse(mark.func) == "pytest.mark.edge_case":
                    yield from map(ast.literal_eval, mark.args)


def test_every_row_has_a_test_and_every_mark_a_row():
    assert set(marked_rows()) == set(ROWS)


def test_the_rows_are_those_of_the_page():
    data = os.environ.get("NAVATALA_TEST_DATA")
    if not (data and (page := Path(data).parent / "edge-cases.md").is_file()):
        pytest.skip("the page is not beside NAVATALA_TEST_DATA")
    lines = page.read_text(encoding="utf-8").splitlines()
    firsts = [line.split("|")[1].strip().replace("`", "") for line in lines if line[:2] == "| "]
    assert [first for first in firsts[1:] if not first.startswith("**")] == ROWS
