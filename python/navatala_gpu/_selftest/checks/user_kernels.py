"""Kernels as a user writes them, which are translated and compiled here."""

import math
from collections.abc import Callable

import numpy as np

from ...lang import (
    Array,
    T,
    atomic_add,
    atomic_max,
    barrier,
    f32,
    f64,
    group_max,
    group_prefix_sum,
    groups,
    i32,
    kernel,
    local_id,
    parallel,
    shared,
)
from ..comparisons import EXACT, Tolerance, summing
from ..entry import REALS, Comparisons, check
from ..trial import Trial, optional

_LENGTH = 10_007
_GROUP = 128


@kernel(T=(f32, f64))
def _scale_and_sum(a: T, x: Array[T], y: Array[T], result: Array[T]) -> None:
    total = T(0)
    for i in parallel(len(x)):
        y[i] = a * x[i]
        total += x[i]
    result[0] = total


@kernel
def _cooperate(x: Array[i32], mirrored: Array[i32], sums: Array[i32], totals: Array[i32]) -> None:
    for row in groups(len(x) // _GROUP, size=_GROUP):
        held = shared(i32, _GROUP)
        i = row * _GROUP + local_id()
        held[local_id()] = x[i]
        barrier()
        mirrored[i] = held[_GROUP - 1 - local_id()] + group_max(x[i])
        sums[i] = group_prefix_sum(x[i])
        atomic_add(totals, 0, x[i] // 7)
        atomic_max(totals, 1, x[i])


@kernel(T=(f32, f64))
def _functions(x: Array[T], out: Array[T]) -> None:
    for i in parallel(len(x)):
        out[8 * i] = 1 / x[i]
        out[8 * i + 1] = math.sqrt(x[i])
        out[8 * i + 2] = math.exp(x[i])
        out[8 * i + 3] = math.log(x[i])
        out[8 * i + 4] = math.sin(x[i])
        out[8 * i + 5] = math.cos(x[i])
        out[8 * i + 6] = math.tanh(x[i])
        out[8 * i + 7] = math.pow(x[i], 2.5)


def _launch(function: Callable[..., None], *arguments: object) -> None:
    with optional("needs a C++ compiler"):
        function(*arguments)


@check("lang.kernel", summing(_LENGTH), "map", REALS)
def map_loop(trial: Trial) -> Comparisons:
    x, y, result = trial.reals(_LENGTH), trial.poisoned(_LENGTH), trial.poisoned(1)
    _launch(_scale_and_sum, -2.0, trial.put(x), y, result)
    yield trial.same("the elements", y, -2 * x)
    yield trial.close("the reduction", result, [math.fsum(x)], np.abs(x).sum())


@check("lang.kernel", EXACT, "groups", ["int32"])
def group_loop(trial: Trial) -> Comparisons:
    x = trial.random.integers(-9999, 9999, (37, _GROUP))
    mirrored, sums, totals = trial.poisoned(*x.shape), trial.poisoned(*x.shape), trial.put([0, 0])
    _launch(_cooperate, trial.put(x), mirrored, sums, totals)
    yield trial.same("shared memory", mirrored, x[:, ::-1] + x.max(axis=1, keepdims=True))
    yield trial.same("prefix sums", sums, x.cumsum(axis=1) - x)
    yield trial.same("atomics", totals, [(x // 7).sum(), x.max()])


# OpenCL, whose promises are the weakest, allows pow 16 units in the last place.
@check("lang.kernel", Tolerance(16), "functions", REALS)
def functions(trial: Trial) -> Comparisons:
    x, out = trial.rounded(trial.random.uniform(0.01, 30, 1031)), trial.poisoned(1031, 8)
    _launch(_functions, trial.put(x), out)
    found = out.to_numpy()
    references = np.reciprocal, np.sqrt, np.exp, np.log, np.sin, np.cos, np.tanh
    expected = {function.__name__: function(x) for function in references} | {"pow": x**2.5}
    for column, (name, values) in enumerate(expected.items()):
        yield trial.close(name, found[:, column], values, np.abs(values))
