"""`navatala solve` and `navatala cfd run` under mpiexec, and the package with no MPI."""

import json
import signal
import sys

import numpy as np
import scipy.io

import problems
from cfd.support import edit, fields
from navatala_gpu import cfd
from navatala_gpu._bench.dam_case import tank, write_case
from navatala_gpu.cli import main
from support import run_python

from .launch import launch

NAVATALA = sys.executable, "-m", "navatala_gpu"


def test_solve_speaks_once_and_writes_the_whole_solution(tmp_path, random):
    matrix, b = problems.convection(41, 10), random.random((1681, 2))
    scipy.io.mmwrite(tmp_path / "A.mtx", matrix)
    scipy.io.mmwrite(tmp_path / "b.mtx", b)
    files = tmp_path / "A.mtx", tmp_path / "b.mtx", "-o", tmp_path / "x.mtx"
    status, printed, complained = launch(
        4, *NAVATALA, "solve", *files, "--json", tmp_path / "r.json"
    )
    assert (status, complained, printed.count("converged")) == (0, "", 1)
    assert problems.residual(matrix, scipy.io.mmread(tmp_path / "x.mtx"), b) <= 1e-8
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["ranks"], report["rows"], report["nnz"]) == (4, 1681, matrix.nnz)

    matrix[1680, 1680] = np.nan
    scipy.io.mmwrite(tmp_path / "A.mtx", matrix)
    status, _, complained = launch(2, *NAVATALA, "solve", *files)
    assert (status, complained.count("navatala:")) == (2, 1)
    assert "rank 1: the matrix's entry (1680, 1680) is NaN" in complained


def test_a_case_runs_and_resumes_on_other_ranks(tmp_path):
    case = tmp_path / "case"
    write_case(case, tank(0.5))
    edit(case / "system/controlDict", "writeInterval 0.3", "writeInterval 0.1")
    run = "cfd", "run", str(case), "--backend", "cpu"
    assert main([*run, "-o", str(tmp_path / "alone"), "--json", str(tmp_path / "alone.json")]) == 0
    status, printed, complained = launch(4, *NAVATALA, *run, "--until", 0.2)
    assert (status, complained, printed.count("on 4 ranks")) == (0, "", 1)
    reports = "--json", tmp_path / "shared.json", "--plot", tmp_path / "end.png"
    assert launch(3, *NAVATALA, *run, "--resume", *reports)[0] == 0
    assert (tmp_path / "end.png").read_bytes().startswith(b"\x89PNG")
    assert [len(list(case.glob(f"navatala/flow_000{i}/*.vtu"))) for i in range(4)] == [4, 4, 3, 3]
    ends = (
        cfd.VofSolver.load(folder / "checkpoint.npz")
        for folder in (case / "navatala", tmp_path / "alone")
    )
    assert np.abs(np.subtract(*map(fields, ends)))[:, 0].max() < 1e-3
    shared, alone = (
        json.loads((tmp_path / f"{name}.json").read_text())["frames"][-1]
        for name in ("shared", "alone")
    )
    for name, value in alone.items():
        np.testing.assert_allclose(shared[name], value, rtol=1e-3, atol=1e-9)


def test_ctrl_c_saves_on_every_rank(tmp_path):
    """The signal goes to one rank alone."""
    write_case(tmp_path, tank(0.5))
    code = f"""
import os, sys
from navatala_gpu import cfd, cli
step = cfd.VofSolver._step_towards
def interrupted(self, until):
    if self.steps == 3 and self._ranks.rank == 1:
        os.kill(os.getpid(), {signal.SIGINT.value})
    return step(self, until)
cfd.VofSolver._step_towards = interrupted
sys.exit(cli.main(sys.argv[1:]))
"""
    status, printed, _ = launch(2, sys.executable, "-c", code, "cfd", "run", tmp_path)
    assert (status, printed.count("go on with --resume")) == (130, 1)
    assert cfd.VofSolver.load(tmp_path / "navatala/checkpoint.npz").steps == 4


def test_all_else_works_with_no_mpi():
    printed = run_python(
        """
        import os, sys
        sys.modules["mpi4py"] = None
        import numpy as np
        import navatala_gpu as ng
        from navatala_gpu.cli import main

        assert ng.sparse.solve(np.eye(3), np.ones(3), backend="cpu").converged
        ng.cfd.VofSolver(ng.cfd.Mesh.box((2, 2)), ng.cfd.Fluid(1, 1), backend="cpu").step()
        try:
            ng.distributed.Matrix(np.eye(3))
        except ng.NotFoundError as error:
            print(error)
        os.environ["PMI_SIZE"] = "2"
        sys.stderr = sys.stdout
        assert main(["solve", "A.mtx"]) == 2
        os.environ["NAVATALA_GPU_USE_MPI"] = "0"
        assert main(["solve", "A.mtx"]) == 2
        """
    )
    assert printed.count("pip install mpi4py") == 2
    assert "A.mtx" in printed.splitlines()[-1]
