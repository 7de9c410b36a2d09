"""navatala bench: its options, its failures and its exit status."""

import signal
import subprocess
import sys

import pytest

from bench_support import kernel_file
from navatala_gpu._bench import plan, results
from navatala_gpu.cli import main
from support import absent_backend, run_python


def bench(folder, *arguments):
    status = main(["bench", *map(str, arguments), "--json", str(folder / "out.json")])
    return status, results.load(folder / "out.json")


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


def test_the_package_does_not_import_the_benchmark():
    code = """
        import sys
        from navatala_gpu import cli, linalg, sparse
        print([name for name in sys.modules if "bench" in name])
    """
    assert run_python(code) == "[]"
