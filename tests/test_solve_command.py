"""navatala solve."""

import importlib.util
import json

import matplotlib.image
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import problems
from navatala_gpu.cli import main

MATRIX = problems.poisson(13, 11)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scipy.io.mmwrite("A.mtx", MATRIX, symmetry="symmetric")
    return tmp_path


def test_a_solve_writes_its_files(device, folder, capsys):
    files = ["-o", "x.mtx", "--plot", "r.png", "--json", "r.json"]
    assert main(["solve", "A.mtx", "--backend", device.backend, *files]) == 0
    assert "cg with amg converged" in capsys.readouterr().out
    np.testing.assert_allclose(scipy.io.mmread("x.mtx"), np.ones((143, 1)), rtol=1e-6)
    assert matplotlib.image.imread("r.png").std() > 0
    report = json.loads((folder / "r.json").read_text())
    assert (report["format_version"], report["converged"], report["rows"]) == (1, True, 143)
    assert len(report["columns"][0]["history"]) == report["iterations"] + 1


@pytest.mark.parametrize("form", [np.asarray, sp.coo_array])
def test_columns_and_choices(form, random, capsys):
    b = random.random((143, 3)) * [1, 0, 1]
    scipy.io.mmwrite("b.mtx", form(b))
    scipy.io.mmwrite("A.mtx", form(MATRIX.toarray()))
    choices = ["--method", "idr", "--precond", "none", "--dtype", "float32", "--backend", "cpu"]
    assert main(["solve", "A.mtx", "b.mtx", *choices, "-o", "x.mtx.gz", "--plot", "r.svg"]) == 0
    assert "idr with no preconditioner" in capsys.readouterr().out
    assert problems.residual(MATRIX, scipy.io.mmread("x.mtx.gz"), b) < 1.1e-5


def test_a_failed_solve_shows_progress_and_keeps_its_best(folder, capsys, monkeypatch):
    monkeypatch.setattr("navatala_gpu._progress._LINES_SECONDS", -1)
    assert main(["solve", "A.mtx", "--precond", "jacobi", "--maxiter", "3", "-o", "x.mtx"]) == 1
    *progress, cause = capsys.readouterr().err.splitlines()
    assert [line.split(",")[0] for line in progress] == [f"iteration {i}" for i in (1, 2, 3)]
    assert "the limit of 3 iterations" in cause
    assert "the limit of 3 iterations" in (folder / "x.mtx").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["none.mtx"], "none.mtx"),
        (["wide.mtx"], "wide.mtx must be square, got (2, 3)"),
        (["A.mtx", "wide.mtx"], "wide.mtx must have 143 rows"),
        (["A.mtx", "nan.mtx"], "is NaN"),
        (["A.mtx", "-o", "A.mtx"], "would be overwritten"),
        (["A.mtx", "-o", "x.png", "--plot", "x.png"], "named twice"),
        (["A.mtx", "-o", "no/x.mtx"], "cannot write"),
        (["A.mtx", "--plot", "r.txt"], "--plot takes"),
        (["A.mtx", "--rtol", "nan"], "rtol must be finite"),
        (["A.mtx", "--backend", "tpu"], "got 'tpu'"),
    ],
)
def test_bad_input_is_one_line(arguments, cause, folder, capsys):
    scipy.io.mmwrite("wide.mtx", np.ones((2, 3)))
    scipy.io.mmwrite("nan.mtx", np.full((143, 1), np.nan))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(["solve", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_plot_needs_matplotlib(monkeypatch, capsys):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert main(["solve", "A.mtx", "--plot", "r.png"]) == 2
    assert "pip install matplotlib" in capsys.readouterr().err
