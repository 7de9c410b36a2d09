"""The benchmark of a user's own kernels."""

from dataclasses import replace

import numpy as np
import pytest

import navatala_gpu as ng
from bench_support import job_of, kernel_file, measured, tiny_jobs
from navatala_gpu._bench import machine, plan, results
from navatala_gpu._bench.entry import (
    Prepared,
)
from navatala_gpu._bench.measure import Station, measure
from navatala_gpu._bench.peers import Peers
from navatala_gpu._bench.timing import Pace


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
