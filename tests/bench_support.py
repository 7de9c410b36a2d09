"""Jobs for the benchmark's tests."""

import textwrap

from navatala_gpu._bench import machine, plan
from navatala_gpu._bench.entry import (
    Case,
    Operation,
)
from navatala_gpu._bench.measure import Station, measure
from navatala_gpu._bench.peers import Peers
from navatala_gpu._bench.timing import Pace

HASTE = Pace(turns=1, turn=0, batch=0)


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


def kernel_file(folder, extra=""):
    path = folder / "mine.py"
    path.write_text(textwrap.dedent(KERNELS) + textwrap.dedent(extra))
    return path
