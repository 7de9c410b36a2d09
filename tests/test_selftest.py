"""navatala selftest: its checks, what it does when they go wrong, and its page."""

import json
import signal
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import conformance
import navatala_gpu as ng
from navatala_gpu import _primitives
from navatala_gpu._bench.results import to_json
from navatala_gpu._selftest import plan, report, supervisor, worker
from navatala_gpu._selftest.comparisons import close, epsilon
from navatala_gpu.cli import main
from navatala_gpu.runtime.capabilities import manifest
from support import absent_backend

ROOT = Path(__file__).parents[1]
JOBS = plan.jobs([])
CPU = ng.Device("cpu")


def selftest(folder, *arguments):
    status = main(["selftest", *arguments, "--json", str(folder / "out.json")])
    return status, report.load(folder / "out.json")


def statuses(found):
    return [row.status for row in found.rows]


@pytest.fixture
def sabotage(tmp_path, monkeypatch):
    """Has each worker run some code first."""

    def install(code):
        prelude = "import os, sys, time\nimport navatala_gpu as ng\n"
        start = "\nfrom navatala_gpu._selftest.worker import _main\n_main()\n"
        (tmp_path / "sabotaged.py").write_text(prelude + textwrap.dedent(code) + start)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(worker, "__name__", "sabotaged")

    return install


def test_every_operation_has_a_check_in_every_dtype():
    listed = {
        (name, dtype)
        for name, described in manifest()["operations"].items()
        for dtypes in described["backends"].values()
        for dtype in dtypes
    }
    assert listed - {(job.check.operation, job.dtype) for job in JOBS} == set()
    assert len({(job.check.name, job.dtype) for job in JOBS}) == len(JOBS)


def test_every_primitive_has_a_check():
    functions = {
        f"primitives.{name}"
        for name, member in vars(_primitives).items()
        if getattr(member, "__module__", "") == _primitives.__name__ and name[0] != "_"
    }
    assert functions == {job.check.operation for job in plan.jobs(["primitives"])}


def spoiled(comparison, random):
    """Wrong results: one element is off by 1, or by a tenth of the largest."""
    found = comparison.found
    if comparison.is_property:
        yield random.permutation(found) if found.size > 8 else 0 * found
        return
    finite = np.flatnonzero(np.isfinite(found))
    place = np.unravel_index(random.choice(finite), found.shape)
    if found.dtype.kind == "f":
        largest = np.abs(found.flat[finite]).max()
        # What should be zero has no size of its own.
        values = [np.nan, found[place] + (largest if largest > 1e-6 else 1) / 10]
    else:
        values = [found[place] ^ 1]
    for value in values:
        wrong = found.copy()
        wrong[place] = value
        yield wrong


@pytest.mark.parametrize("operation", dict.fromkeys(job.check.operation for job in JOBS))
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_each_comparison_passes_and_notices_a_wrong_result(operation, random, monkeypatch):
    # Starting MPI would change this process for the tests that follow.
    monkeypatch.setattr("navatala_gpu._ranks.Ranks.of", lambda comm: ng._ranks.ALONE)
    monkeypatch.setattr("navatala_gpu._selftest.checks.ranks.world", lambda: None)
    for job in plan.jobs([operation]):
        if job.check.route == "native":
            continue  # The CPU has none. The other routes share its function.
        comparisons = worker.comparisons_of(job, CPU)
        assert worker.judge(job, CPU, comparisons).status == "passed", job
        for comparison in comparisons:
            for wrong in spoiled(comparison, random):
                row = worker.judge(job, CPU, [replace(comparison, found=wrong)])
                assert (row.status, row.note) == ("wrong", comparison.label), job


def test_one_lost_term_is_noticed(monkeypatch):
    asum = ng.linalg.asum
    monkeypatch.setattr(ng.linalg, "asum", lambda x, result: asum(x.to_numpy()[1:]))
    assert {worker.run(job, CPU).status for job in plan.jobs(["asum"])} == {"wrong"}


def test_a_preconditioner_that_does_nothing_is_noticed(monkeypatch):
    solve = ng.sparse.solve
    monkeypatch.setattr(ng.sparse, "solve", lambda *a, **k: solve(*a, **k | {"precond": None}))
    with pytest.warns(ng.ConvergenceWarning):
        rows = [worker.run(job, CPU) for job in plan.jobs(["solve", "amg"])]
    assert {row.check for row in rows if row.status != "wrong"} == {"sparse.solve fgmres"}


def test_a_half_is_allowed_one_rounding_and_no_more():
    exact = np.array([1 + 0.75 * 2.0**-10])
    assert close("rounded", exact.astype("float16"), exact, stored="float16").error == 0
    assert close("cut", np.ones(1, "float16"), exact, stored="float16").error > 999 * epsilon(
        "float16"
    )


def test_the_command_writes_a_report(device, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["selftest", "nrm2", "runtime.graphs", "--backend", device.backend]) == 0
    assert "The report is in navatala-selftest.json" in capsys.readouterr().out
    [path] = tmp_path.iterdir()
    found = report.load(path)
    assert json.loads(path.read_text())["format_version"] == 1
    assert ([d.name for d in found.devices], found.interrupted) == ([device.name], False)
    passed = [row for row in found.rows if row.status == "passed"]
    assert len(passed) == 2 + device._handle.has_f64
    assert all(row.error <= row.tolerance for row in passed)


def test_a_bad_row_costs_only_itself(sabotage, tmp_path, capsys):
    sabotage("""
        def refuse(*arguments):
            raise ng.UnsupportedBackendError("this kernel needs more")

        ng.linalg.scal = lambda x, alpha: x
        ng.linalg.dot = refuse
        nrm2 = ng.linalg.nrm2
        ng.linalg.nrm2 = lambda x, out: os.abort() if x.dtype == "float32" else nrm2(x, out)
    """)
    status, found = selftest(tmp_path, "scal", "dot", "nrm2", "--backend", "cpu")
    assert (status, statuses(found)) == (1, ["wrong"] * 2 + ["failed"] * 3 + ["passed"])
    assert found.rows[0].error > found.rows[0].tolerance
    assert "Abort" in found.rows[4].note
    assert capsys.readouterr().err == "navatala: 5 of 6 checks did not pass\n"


def test_a_device_that_keeps_hanging_is_given_up(tmp_path, monkeypatch):
    hanging = "import time\nprint('{\"ready\": true}', flush=True)\ntime.sleep(600)"
    (tmp_path / "hanging.py").write_text(hanging)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(worker, "__name__", "hanging")
    monkeypatch.setattr(supervisor, "_MOST_HANGS", 1)
    status, found = selftest(tmp_path, "dot", "--backend", "cpu", "--timeout", "1.5")
    assert (status, statuses(found)) == (1, ["failed", "not run"])
    assert "no answer in 1.5 s" in found.rows[0].note


def test_a_device_that_does_not_start_fails_every_row(sabotage, tmp_path):
    sabotage("sys.exit('no driver in /opt/some/where')")
    status, found = selftest(tmp_path, "dot", "--backend", "cpu")
    assert (status, statuses(found)) == (1, ["failed"] * 2)
    assert found.rows[1].note.endswith("exit status 1: no driver in where")


def test_what_is_missing_is_not_run_and_not_passed(sabotage, tmp_path, capsys):
    sabotage("sys.modules['sklearn'] = sys.modules['mpi4py'] = None")
    status, found = selftest(tmp_path, "ml", "distributed", "--backend", "cpu")
    missing = [row for row in found.rows if row.check.split(".")[1][0].isupper()]
    assert all(row.status == "not run" and "pip install" in row.note for row in missing)
    assert status == (2 if missing == found.rows else 0)
    assert "not run: MPI needs mpi4py" in capsys.readouterr().out


def test_float64_is_not_run_where_the_device_lacks_it(monkeypatch):
    monkeypatch.setattr(ng.Device, "_open", lambda _: type("Narrow", (), {"has_f64": False}))
    row = worker.run(plan.jobs(["dot"])[1], CPU)
    assert (row.dtype, row.status, row.note) == ("float64", "not run", "cpu has no float64")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_what_was_checked(stop, sabotage, tmp_path, capsys):
    sabotage(f"""
        def interrupt(*arguments):
            time.sleep(0.5)
            os.kill(os.getppid(), {int(stop)})
            time.sleep(600)

        ng.linalg.asum = interrupt
    """)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        status, found = selftest(tmp_path, "dot", "asum", "--backend", "cpu")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (status, found.interrupted, statuses(found)) == (130, True, ["passed"] * 2)
    assert "The report is in" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gemn"], "did you mean gem"),
        (["--backend", absent_backend()], "backend is not available"),
        (["--backend", "cpu,"], "--backend takes"),
        (["--timeout", "nan"], "--timeout takes"),
        (["--json", "no/such/folder.json"], "cannot write"),
    ],
)
def test_bad_usage_is_refused_before_any_check(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["selftest", *arguments]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert list(tmp_path.iterdir()) == []


def test_the_page_shows_failures_and_gaps(tmp_path):
    found = report.load(ROOT / "benchmarks/conformance/cpu.json")
    changes = {
        ("tensor.softmax", "float16"): {"status": "wrong"},
        ("tensor.attention", "float64"): {"status": "not run", "note": "a | b"},
    }
    found.rows = [replace(row, **changes.get((row.check, row.dtype), {})) for row in found.rows]
    (tmp_path / "card.json").write_text(to_json(found))
    page = conformance.render("<!-- conformance -->\nstale\n<!-- end of conformance -->", tmp_path)
    last_cells = {
        line.split("|")[1].strip(): line.split("|")[-2]
        for line in page.split("\n")
        if line.startswith("|")
    }
    assert last_cells["`tensor.softmax`"] == " **1 wrong** "
    assert last_cells["`tensor.attention`"].endswith("ε † ")
    assert "1 not run: a \\| b" in page
    assert "stale" not in page


def test_the_page_is_current():
    page = (ROOT / "docs/NUMERICAL_CONFORMANCE.md").read_text(encoding="utf-8")
    assert conformance.render(page, ROOT / "benchmarks/conformance") == page, "run `make docs`"
