"""How the benchmark times a case beside its peers, and records what goes wrong."""

import time
from dataclasses import replace

import numpy as np
import pytest

import navatala_gpu as ng
from bench_support import HASTE, job_of, measured
from navatala_gpu._bench import checks, machine, plan
from navatala_gpu._bench.entry import (
    NEAR_CUDA,
    Problem,
    Target,
)
from navatala_gpu._bench.measure import Station, measure
from navatala_gpu._bench.peers import Peers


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
