"""navatala bench: its cases, its checks, its files and its failures."""

import csv
import io
import json
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import navatala_gpu as ng
import perfpage
from navatala_gpu._bench import checks, data, machine, matrices, plan, poisson, results
from navatala_gpu._bench.entry import (
    NEAR_CUDA,
    OPERATIONS,
    Case,
    Operation,
    Prepared,
    Problem,
    Target,
)
from navatala_gpu._bench.libraries import Ours, Peers
from navatala_gpu._bench.measure import Station, measure
from navatala_gpu._bench.results import DeviceRecord, Results, Row, Verdict
from navatala_gpu._bench.timing import Pace
from navatala_gpu.cli import main
from support import absent_backend, run_python, skip_if_too_large

HASTE = Pace(turns=1, turn=0, batch=0)
HOSTILE = '=1+1</title><script>alert("x")</script> [bold]&amp;[/red] | \x1b[2J'
KERNELS = """
    import numpy as np
    from navatala_gpu.lang import *

    @kernel
    def double(x: Array[f32], y: Array[f32]) -> None:
        for i in parallel(len(y)):
            y[i] = 2 * x[i]

    @kernel
    def shifted(x: Array[f32], y: Array[f32]) -> None:
        for i in parallel(len(y)):
            y[i] = x[i + 1]
"""


def measured(job, device):
    station = Station(device, machine.describe(device, None))
    [row] = measure(job, [station], Peers(None), HASTE)
    return row


def job_of(problem, *targets):
    return plan.Job(Operation("made_up", "", lambda *_: problem, (), ()), Case(targets=targets), 1)


def tiny_jobs(name):
    return plan.jobs(plan.Selection([name]), "tiny")


def bench(folder, *arguments):
    status = main(["bench", *map(str, arguments), "--json", str(folder / "out.json")])
    return status, results.load(folder / "out.json")


def kernel_file(folder, extra=""):
    path = folder / "mine.py"
    path.write_text(textwrap.dedent(KERNELS) + textwrap.dedent(extra))
    return path


def saved(folder, text="card"):
    rows = [
        Row(text, f"{text} {i}", 8, "float32", text, seconds=1e-3, speedup=speedup, averaged=True)
        for i, speedup in enumerate((0.5, 8.0))
    ]
    for row in rows:
        row.note, row.peer_seconds = text, {text: 1e-3 * row.speedup}
        row.targets = [Verdict("speedup", 0.75, row.speedup), Verdict("mean_speedup", 1.0)]
    device = DeviceRecord(text, "cuda", text, text, text, peers={text: text})
    path = folder / "card.json"
    path.write_text(results.to_json(Results(text, text, text, text, text, [device], rows)))
    return path


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_is_right_and_is_timed(name, device):
    skip_if_too_large(device, range(70_001))
    if name in ("first_call", "import", "distributed") and device != "cpu":
        pytest.skip("it starts processes, and is the same on every backend")
    rows = [measured(job, device) for job in tiny_jobs(name)]
    assert rows
    for row in rows:
        if row.dtype == "float64" and not device._handle.has_f64:
            assert row.status == "unsupported"
        else:
            assert (row.status, row.peer_failures) == ("ok", {}), row.note
            assert row.seconds > 0


FLOWS = "dam_break", "dam_break_3d"


@pytest.mark.parametrize("name", FLOWS)
def test_a_wrong_flow_is_caught_and_not_timed(name, monkeypatch):
    def alpha(self):
        return self._flow.alpha() * (self.mesh.cell_centres[:, 0] < 0.15)

    monkeypatch.setattr(ng.cfd.VofSolver, "alpha", property(alpha))
    row = measured(tiny_jobs(name)[0], ng.Device("cpu"))
    assert (row.status, row.seconds) == ("wrong", None)


def test_an_embedding_that_mixes_the_clouds_is_caught(random):
    problem = tiny_jobs("umap")[0].build()
    assert problem.error(random.random((701, 2))) > problem.tolerance


def spoil(result):
    first = result[0] if isinstance(result, tuple) else result
    values = first.data if hasattr(first, "nnz") else first
    values.flat[values.size // 3] += 1


@pytest.mark.parametrize(
    "name",
    sorted(OPERATIONS.keys() - {"first_call", "import", "random", "umap", "distributed", *FLOWS}),
)
def test_one_wrong_element_is_caught_and_not_timed(name, monkeypatch):
    fetch = Ours.fetch

    def fetch_spoiled(self, result, sampled):
        monkeypatch.setattr(Ours, "fetch", fetch)
        fetched = fetch(self, result, sampled)
        spoil(fetched)
        return fetched

    monkeypatch.setattr(Ours, "fetch", fetch_spoiled)
    row = measured(tiny_jobs(name)[0], ng.Device("cpu"))
    assert (row.status, row.seconds) == ("wrong", None)


def test_one_wrong_element_on_another_rank_is_caught_and_not_timed(tmp_path, monkeypatch):
    spoiler = """
        import os
        from navatala_gpu import Tensor

        to_numpy = Tensor.to_numpy

        def spoiled(self):
            values = to_numpy(self)
            values[7] += 1
            return values

        if "1" in (os.environ.get("PMI_RANK"), os.environ.get("OMPI_COMM_WORLD_RANK")):
            Tensor.to_numpy = spoiled
    """
    (tmp_path / "sitecustomize.py").write_text(textwrap.dedent(spoiler))
    monkeypatch.syspath_prepend(tmp_path)
    row = measured(tiny_jobs("distributed")[0], ng.Device("cpu"))
    assert (row.status, row.seconds) == ("wrong", None)


def test_an_output_that_is_not_written_is_caught(device):
    problem = Problem([data.output("float32", 9)], lambda out: out, checks.close_to(np.zeros(9)), 1)
    assert measured(job_of(problem), device).status == "wrong"


def test_a_sort_must_be_stable_and_a_permutation():
    x = np.array([5, 3, 5])
    orders = [1, 0, 2], [1, 2, 0], [1, 0, 0], [1, 0, 3], [1, -1, 0]
    assert [checks.sorts_stably(x, np.array(o)) == 0 for o in orders] == [True] + [False] * 4


def test_a_sample_of_a_large_array_has_both_ends(device):
    values, library = np.arange(5_000_001, dtype=np.int32), Ours(device)
    skip_if_too_large(device, values)
    sample = library.fetch(library.put(values), sampled=True)
    np.testing.assert_array_equal(sample, checks.sample(values))
    assert (sample[0], sample[-1], sample.size < values.size) == (0, values[-1], True)


@pytest.mark.parametrize("rows", [1, 2, 1001])
@pytest.mark.parametrize("structure", matrices.STRUCTURES)
def test_matrices_are_canonical(structure, rows):
    matrix = matrices.matrix(structure, rows, "float32")
    matrix.check_format(full_check=True)
    assert matrix.has_canonical_format


@pytest.mark.parametrize("side", [1, 2, 7])
def test_poisson_is_the_dirichlet_laplacian_in_either_order(side, random, monkeypatch):
    monkeypatch.setattr(data, "_PART", 100)
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    expected = scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line).toarray()
    ordered, shuffled = poisson.poisson.__wrapped__(side), poisson.shuffled_poisson(side)
    rows, x = shuffled.row_of, random.random(side**3)
    np.testing.assert_array_equal(ordered.matrix.toarray(), expected)
    np.testing.assert_array_equal(shuffled.matrix.toarray()[np.ix_(rows, rows)], expected)
    np.testing.assert_array_equal(shuffled.b[rows], ordered.b)
    for system in (ordered, shuffled):
        residual = np.linalg.norm(system.b - system.matrix @ x) / np.linalg.norm(system.b)
        assert system.residual(x) == pytest.approx(residual)
        assert system.matrix.has_canonical_format


def test_an_update_that_does_nothing_is_caught(monkeypatch):
    monkeypatch.setattr(ng.sparse.AMG, "update", lambda *_: None)
    row = measured(tiny_jobs("amg_update")[0], ng.Device("cpu"))
    assert (row.status, "new values" in row.note) == ("failed", True)


def test_a_slow_solver_runs_once_and_is_timed_by_its_own_iterations():
    calls = []

    def slow(_):
        calls.append(time.sleep(0.05))
        return 1e-8, 1000

    peers = {"SciPy": slow, "SciPy loose": lambda _: (1e-6, 1)}
    problem = Problem([], lambda: (0.0, 7), lambda solution: solution[0], 1e-8, peers)
    job = job_of(replace(problem, is_solver=True, per_iteration=True))
    station = Station(ng.Device("cpu"), machine.describe(ng.Device("cpu"), None))
    [row] = measure(job, [station], Peers(None), replace(HASTE, patience=0.04))
    assert (len(calls), row.iterations, row.peer_iterations) == (1, 7, {"SciPy": 1000})
    assert 5e-5 <= row.peer_seconds["SciPy"] < 0.04
    assert list(row.peer_failures) == ["SciPy loose"]


def test_a_solvers_peak_counts_its_arguments_and_what_it_gave_back(device):
    def solver(b):
        ng.Tensor.empty(3 * b.size, device=device)
        time.sleep(0.05)
        device.empty_cache()
        return 0.0, 1

    b = np.zeros(1 << 16, np.float32)
    problem = Problem([b], solver, lambda _: 0, is_solver=True, memory_unit=b.nbytes)
    assert measured(job_of(problem), device).memory_ratio == pytest.approx(4)


@pytest.mark.parametrize("card", ["NVIDIA H100 80GB HBM3", "NVIDIA H200"])
def test_figures_from_an_h100_are_shown_only_on_one(card, monkeypatch):
    monkeypatch.setattr(machine, "_LARGE_MEMORY", 0)
    [job] = plan.jobs(plan.Selection(["sparse.solve"], only="solve Poisson 128"), "large")
    small = replace(job, size=8).build()
    problem = replace(small, arguments=[], ours=lambda: (0, 1), error=lambda _: 0)
    job = replace(job, operation=job_of(problem).operation)
    gpu = type("Gpu", (ng.Device,), {"backend": "cuda", "is_gpu": True, "name": card})("cpu")
    row = measured(job, gpu)
    timed = [verdict.met for verdict in row.targets if verdict.metric == "seconds"]
    assert timed == [True] * ("H100" in card)
    assert ("not measured in this run" in (row.comparison or "")) == ("H100" in card)
    assert row.peer_seconds == {}


def raising(error):
    def call(*_):
        raise error

    return call


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (ng.OutOfMemoryError("no room"), "out of memory"),
        (ng.UnsupportedBackendError("no float64"), "unsupported"),
        (OSError("cannot open /home/someone/kernel.so"), "failed"),
    ],
)
def test_a_failure_is_recorded_in_its_row(error, status):
    row = measured(job_of(Problem([], raising(error), float)), ng.Device("cpu"))
    assert (row.status, row.seconds) == (status, None)
    assert str(error).replace("/home/someone/", "") in row.note


def test_a_broken_or_wrong_peer_costs_only_itself():
    peers = {"NumPy": lambda _: 1, "NumPy wrong": lambda _: 2, "SciPy": raising(ValueError("no"))}
    job = job_of(
        Problem([], lambda: 1, checks.equal_to(1), peers=peers),
        Target("speedup", 0, ("cpu",)),
        Target("speedup", 0, ("cpu",), "SciPy"),
        Target("speedup", 0, ("cuda",)),
    )
    row = measured(job, ng.Device("cpu"))
    assert (row.status, list(row.peer_seconds)) == ("ok", ["NumPy"])
    assert list(row.peer_failures) == ["NumPy wrong", "SciPy"]
    assert [verdict.met for verdict in row.targets] == [True, None]


@pytest.mark.parametrize("peers_on_host", [False, True])
def test_a_gpu_is_compared_with_cuda_and_never_judged_by_the_host(peers_on_host, monkeypatch):
    monkeypatch.setattr(machine, "_LARGE_MEMORY", 0)
    stations, peers = [], Peers(None)
    peers.on_host = peers_on_host
    for backend in ("cuda", "vulkan"):
        gpu = type("Gpu", (ng.Device,), {"backend": backend, "is_gpu": True})("cpu")
        stations.append(Station(gpu, machine.describe(gpu, None)))
    problem = Problem([], lambda: 1, checks.equal_to(1), peers={"NumPy": lambda _: 1})
    job = job_of(problem, Target("speedup", 1), NEAR_CUDA)
    cuda, vulkan = measure(job, stations, peers, HASTE)
    assert list(cuda.peer_seconds) == ["NumPy on the host" if peers_on_host else "NumPy"]
    assert cuda.peer_seconds == vulkan.peer_seconds
    assert [verdict.value for verdict in cuda.targets] == [cuda.speedup] * (not peers_on_host)
    assert [verdict.value for verdict in vulkan.targets] == [cuda.seconds / vulkan.seconds]


def test_sizes_and_dtypes_choose_cases_and_drop_their_targets():
    selection = plan.Selection(["matmul"], [4096, 100], ["float64"], r"^gemm \d+\^3")
    chosen = {job.name: bool(job.case.targets) for job in plan.jobs(selection, "large")}
    assert chosen == {"gemm 4096^3 f64": True, "gemm 100^3 f64": False}


def test_thread_counts_reach_the_backend(tmp_path, capsys):
    status, found = bench(tmp_path, "nrm2", "--size", "2^7", "--dtype", "f32", "--threads", "1,3")
    assert status == 0
    assert [(d.threads, f"{d.threads} thread" in d.driver) for d in found.devices] == [
        (1, True),
        (3, True),
    ]
    assert all(device.copy_gigabytes_per_second > 0 for device in found.devices)
    assert capsys.readouterr().out.count("nrm2 128 f32 on cpu") == 2


def test_a_users_kernel_needs_no_boilerplate(tmp_path, device):
    path = kernel_file(tmp_path)
    right, overrun = (measured(job, device) for job in tiny_jobs(str(path)))
    checked = (None, results.INDICES_ONLY) if device == "cpu" else ("the cpu backend", None)
    assert (right.status, right.checked_against, right.note) == ("ok", *checked)
    assert right.rate * right.seconds == pytest.approx(8e-9 * right.size)
    assert (overrun.status, "define inputs_shifted(n)" in overrun.note) == ("failed", True)


def test_each_call_of_an_in_place_kernel_gets_the_checked_input(tmp_path, device):
    extra = """
        @kernel
        def grow(y: Array[f32]) -> None:
            for i in parallel(len(y)):
                y[i] += 1

        def reference_grow(y):
            assert y.max() <= 1.5
            y += 1
    """
    [job] = tiny_jobs(f"{kernel_file(tmp_path, extra)}:grow")
    problem, seen = job.build(), []

    def watched(device, y):
        call = problem.ours.make(device, y)
        return lambda: (seen.append(float(np.asarray(y)[0])), call())[1]

    station = Station(device, machine.describe(device, None))
    watched_job = job_of(replace(problem, ours=Prepared(watched)))
    [row] = measure(watched_job, [station], Peers(None), Pace(turns=2, turn=0, batch=1))
    assert (row.status, row.peer_failures, len(row.peer_seconds)) == ("ok", {}, 1)
    assert (len(seen) > 3, len(set(seen))) == (True, 1)
    assert not tiny_jobs("user_saxpy")[0].build().arguments[1].restored


def test_files_of_one_name_both_run(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    names = [f"{kernel_file(tmp_path / folder)}:double" for folder in "aba"]
    chosen = [job.operation.name for job in plan.jobs(plan.Selection(names), "tiny")]
    assert chosen == ["a/mine.py:double", "b/mine.py:double"]


def test_each_output_has_the_tolerance_of_its_own_type(tmp_path):
    extra = """
        @kernel
        def mixed(a: f32, x: Array[f64], single: Array[f32], wide: Array[f64]) -> None:
            for i in parallel(len(x)):
                single[i] = a
                wide[i] = x[i]
    """
    [job] = tiny_jobs(f"{kernel_file(tmp_path, extra)}:mixed")
    problem = job.build()
    x = problem.arguments[1]
    single, nudge = np.full(x.size, 0.75, np.float32), 1.00005
    assert problem.error((single * nudge, x)) <= problem.tolerance
    assert problem.error((single, x * nudge)) > problem.tolerance


def test_hooks_do_not_spare_the_indices_and_their_errors_have_a_line(tmp_path):
    hooks = """
        def inputs_double(n):
            return 1 / 0

        def inputs_shifted(n):
            return np.ones(n), np.ones(n)

        def reference(x, y):
            return x
    """
    path = kernel_file(tmp_path, hooks)
    broken, overrun = (measured(job, ng.Device("cpu")) for job in tiny_jobs(str(path)))
    line = path.read_text().splitlines().index("    return 1 / 0") + 1
    assert f"mine.py:{line}: inputs_double() raised ZeroDivisionError" in broken.note
    assert (overrun.status, "index" in overrun.note) == ("failed", True)


@pytest.mark.parametrize(
    ("name", "size", "first"),
    [
        ("linalg.gemm", 2**20, "gemm (2^20)^3 f32"),
        ("GEMM", 8, "gemm 8^3 f32"),
        ("add", 8, "sparse_add 7-point 2^3 f64"),
        ("sparse.matmul", 8, "spmv 7-point 2^3 f64"),
        ("tensor.topk", 17, "topk 17 of 17 f32"),
    ],
)
def test_names_of_operations_and_cases(name, size, first):
    assert plan.jobs(plan.Selection([name], [size]), "tiny")[0].name == first


def test_a_wrong_kernel_and_a_crash_fail_the_run_but_keep_the_rest(tmp_path, capsys):
    hooks = """
        import os

        def reference_double(x, y):
            return 3 * x

        def inputs_shifted(n):
            if n == 7:
                os._exit(9)
            return np.arange(n + 1), np.zeros(n)

        def reference_shifted(x, y):
            y[:] = x[1:]
    """
    status, found = bench(
        tmp_path,
        kernel_file(tmp_path, hooks),
        "--size",
        "7,8",
        "--only",
        "shifted|8",
        "--backend",
        "cpu",
    )
    assert (status, [row.status for row in found.rows]) == (1, ["wrong", "failed", "ok"])
    assert found.rows[-1].checked_against == "reference_shifted()"
    assert "wrong: 'mine.py:double 8 f32'" in capsys.readouterr().err
    assert str(tmp_path) not in (tmp_path / "out.json").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_an_interrupt_keeps_what_was_measured(tmp_path):
    hook = """
        import time

        def inputs_shifted(n):
            time.sleep(600)
    """
    arguments = kernel_file(tmp_path, hook), "--size", "8", "--backend", "cpu", "--json", "out.json"
    command = [sys.executable, "-m", "navatala_gpu", "bench", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as process:
        next(line for line in process.stdout if "double" in line)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 130
    found = results.load(tmp_path / "out.json")
    assert (found.interrupted, [row.status for row in found.rows]) == (True, ["ok"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gemmm"], "did you mean gemm?"),
        (["absent.py"], "there is no file"),
        (["mine.py:triple"], "only double, shifted"),
        (["--size", "0"], "--size takes"),
        (["--size", "1,000"], "--size takes"),
        (["--threads", "two"], "--threads takes"),
        (["--dtype", "complex64"], "--dtype takes"),
        (["--only", "("], "not a regular expression"),
        (["--only", "nothing"], "no case is left"),
        (["--backend", absent_backend()], "not available"),
        (["--csv", "no/such/folder.csv"], "cannot write"),
        (["--report", "."], "is a folder"),
        (["--json", "a", "--csv", "a"], "named twice"),
        (["mine.py:double", "--json", "./mine.py"], "is an input"),
        (["--from", "mine.py", "--csv", "mine.py"], "is an input"),
        (["--json", "-"], "name a file"),
        (["axpy", "sort", "--dtype", "i32"], "no case of axpy, which has float32, float64"),
        (["mine.py", "--dtype", "f64"], "no case of mine.py, which has float32"),
        (["--from", "mine.py"], "is not from"),
        (["--from", "a.json", "axpy"], "measures nothing"),
    ],
)
def test_bad_usage_is_refused_before_measuring(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(kernel_file(tmp_path).parent)
    assert main(["bench", *arguments]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n"), cause in printed.err) == ("", 1, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file.update(format_version=2), "format_version is 2"),
        (lambda file: file.pop("rows"), "rows is missing"),
        (lambda file: file["rows"][1].update(seconds="1 ms"), r"rows\[1\].seconds cannot be"),
        (lambda file: file["devices"].clear(), "does not describe"),
    ],
)
def test_a_damaged_file_is_refused(change, cause, tmp_path):
    path = saved(tmp_path)
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))
    with pytest.raises(ng.InvalidArgumentError, match=cause):
        results.load(path)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, [name for name, _ in attrs]))

    def handle_data(self, data):
        self.texts.append(data)


def test_text_stays_text_in_the_report(tmp_path):
    pages = []
    for text in ("card", HOSTILE):
        main(["bench", "--from", str(saved(tmp_path, text)), "--report", str(tmp_path / "r.html")])
        pages.append(Page((tmp_path / "r.html").read_text(encoding="utf-8")))
    assert pages[0].tags == pages[1].tags
    assert HOSTILE in pages[1].texts
    assert not {"script", "link", "img"} & {tag for tag, _ in pages[0].tags}


@pytest.mark.parametrize("text", [HOSTILE, "+1", "-1", "@SUM(A1)", "\t=1", "\r\n=1"])
def test_text_stays_text_in_the_csv(text, tmp_path):
    assert main(["bench", "--from", str(saved(tmp_path, text)), "--csv", str(tmp_path / "r")]) == 0
    first, _ = csv.DictReader(io.StringIO((tmp_path / "r").read_text()))
    names = "case", "device_name", "driver", "compiler", "commit", "best_peer", "remarks"
    assert {first[name][0] for name in names} == {"'"}
    assert float(first["speedup"]) == 0.5


@pytest.mark.parametrize("is_terminal", [False, True])
def test_text_stays_text_in_the_terminal(is_terminal, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("rich.console.Console.is_terminal", is_terminal)
    monkeypatch.setenv("COLUMNS", "2000")
    assert main(["bench", "--from", str(saved(tmp_path, HOSTILE))]) == 0
    printed = capsys.readouterr().out
    assert HOSTILE.replace("\x1b", "\\x1b") + " 1" in printed
    assert "\x1b[2J" not in printed


def test_a_mean_is_not_judged_without_all_of_its_cases(tmp_path):
    rows = results.load(saved(tmp_path)).rows
    [whole], [partial] = results.means(rows), results.means([*rows, replace(rows[0], speedup=None)])
    assert (whole.value, whole.verdict.met, partial.verdict.met) == (pytest.approx(2), True, None)


def test_shares_of_copy_are_judged_by_their_median(tmp_path):
    saved_results = results.load(saved(tmp_path))
    target = Verdict("median_share_of_copy", 0.8)
    saved_results.rows = [
        replace(saved_results.rows[0], case=str(share), share_of_copy=share, targets=[target])
        for share in (0.1, 0.9, 0.85)
    ]
    (tmp_path / "card.json").write_text(results.to_json(saved_results))
    rendered = perfpage.render("<!-- results: card -->\n<!-- end of results -->", tmp_path)
    assert "| card, median of 3 | **85% of copy**, met |" in rendered


def test_the_performance_page_is_rendered_between_its_markers(tmp_path):
    saved(tmp_path)
    page = "Before\n<!-- results: card -->\nstale\n<!-- end of results -->\nAfter\n"
    rendered = perfpage.render(page, tmp_path)
    assert "| card 0 | 1.00 ms, **0.50x**, **missed** 0.75x | card 500 us | 0.75x |" in rendered
    assert "| card, geometric mean of 2 | **2.00x**, met |" in rendered
    assert ("stale" in rendered, rendered[:6], rendered[-6:]) == (False, "Before", "After\n")
    assert perfpage.render(rendered, tmp_path) == rendered


def test_the_performance_page_is_current():
    root = Path(__file__).parents[1]
    page = (root / "docs/PERFORMANCE.md").read_text(encoding="utf-8")
    assert perfpage.render(page, root / "benchmarks/results") == page, "run `make docs`"


def test_the_package_does_not_import_the_benchmark():
    code = """
        import sys
        from navatala_gpu import cli, linalg, sparse
        print([name for name in sys.modules if "bench" in name])
    """
    assert run_python(code) == "[]"
