"""Calling a kernel of one's own: its arguments, its errors, the debug mode and the disk cache."""

import gc
import linecache
import math
import runpy
import weakref

import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu import lang
from navatala_gpu.lang import Array, KernelError, T, f32, f64, i32, i64, kernel, parallel, u32, u64
from support import SIZES, Guarded, on, run_python

from .harness import run


@lang.kernel
def saxpy(a: lang.f32, x: lang.Array[lang.f32], y: lang.Array[lang.f32]) -> None:
    for i in lang.parallel(len(y)):
        y[i] += a * x[i]


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize("n", SIZES)
def test_saxpy(device, n):
    x, y = np.arange(n, dtype=np.float32), ones(n)
    run(saxpy, device, 2.0, x, y)
    np.testing.assert_array_equal(y, 2 * x + 1)


def test_host_arrays_go_in_and_out(device):
    y = ones(2, 3)
    saxpy(2, np.arange(12, dtype=np.float32)[::-2], y, backend=device.backend)
    saxpy(y=y, x=ones(6), a=np.float32(1), queue=device.create_queue(), sync=True)
    assert y.tolist() == [[24, 20, 16], [12, 8, 4]]
    with pytest.raises(TypeError, match="unexpected keyword argument 'device'"):
        saxpy(1, ones(6), y, device=device)


def test_a_strided_input_on_the_device(device):
    y = on(device, ones(3))
    saxpy(1, Guarded(np.float32([1, 2, 3]), device, [-3]).tensor, y)
    assert y.to_numpy().tolist() == [2, 3, 4]


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((1, ones(4)), TypeError, r"saxpy\(\): missing a required argument: 'y'"),
        ((1, ones(4), ones(4), 5), TypeError, "too many"),
        (("1", ones(4), ones(4)), ng.InvalidDTypeError, "a must be a real number, got str"),
        ((1, [1.0], ones(1)), ng.InvalidDTypeError, "x must be a Tensor or an array"),
        ((1, np.ones(4), ones(4)), ng.InvalidDTypeError, "x must be float32, got float64"),
        ((1, ones(3), ones(4)), ng.InvalidShapeError, "x has 3 elements, but saxpy would index 4"),
        ((1, ones(4), ones(8)[::2]), ng.NonContiguousError, "y is written by the kernel"),
        ((1, ones(2, 2).T, ones(4)), ng.NonContiguousError, "x has several axes"),
        ((1, ones(4), read_only(ones(4))), PermissionError, "y is an output"),
        ((1, *[ones(4)] * 2), ng.InvalidArgumentError, "y overlaps x"),
    ],
)
def test_a_bad_call_names_the_cause_and_writes_nothing(device, arguments, error, message):
    with pytest.raises(error, match=message):
        saxpy(*arguments, backend=device)
    assert all((a == 1).all() for a in arguments if isinstance(a, np.ndarray))


@kernel
def store_integers(a: i32, b: u64, c: u32, d: i64, out: Array[u64]):
    for _ in parallel(1):
        out[0] = u64(i64(a))
        out[1] = b
        out[2] = u64(c)
        out[3] = u64(d)


def test_integers_keep_their_whole_range(device):
    out, extremes = np.zeros(4, np.uint64), [-(2**31), 2**64 - 1, 2**32 - 1, -(2**63)]
    run(store_integers, device, *extremes, out)
    assert out.tolist() == [value % 2**64 for value in extremes]
    for bad in ([2**31, 0, 0, 0], [0, 2**64, 0, 0], [0, 0, -1, 0], [0, 0, 0, 2**63]):
        with pytest.raises(ng.InvalidArgumentError, match="must fit in"):
            run(store_integers, device, *bad, out)
    with pytest.raises(ng.InvalidDTypeError, match="a must be an integer, got float"):
        run(store_integers, device, 1.5, 0, 0, 0, out)


WEIGHTS = (np.float32(0.5), 2, -1.25)


@kernel(T=(f32, f64), power={"square": 2, "root": 0.5}, clipped=(False, True))
def shape(x: Array[T], limit: T = 20, *, power, clipped=False):
    for i in parallel(len(x)):
        value = x[i] ** power + T(math.floor(x[i] / 3)) + (0.5 if x[i] > 5 else 0)
        for weight in WEIGHTS:
            value += weight
        x[i] = min(value, limit) if clipped else value


def test_types_follow_the_arrays_and_constants_are_named(device, dtype):
    x, y = np.array([4, 9], dtype), np.array([4, 9], dtype)
    run(shape, device, x, power="square", clipped=True)
    run(shape, device, y, power=0.5)
    np.testing.assert_allclose([x, y], [[18.25, 20], [4.25, 7.75]], rtol=1e-6)
    with pytest.raises(ng.InvalidArgumentError, match=r"power must be one of 2, 0\.5, got 3"):
        run(shape, device, x, power=3)
    with pytest.raises(ng.InvalidDTypeError, match="x must be float32 or float64, got int32"):
        run(shape, device, x.astype(np.int32), power=2)


@kernel
def many(
    a: Array[f32], b: Array[f32], c: Array[f32], d: Array[f32], e: Array[f32], f: Array[f32],
    p: i32, g: Array[f32], h: Array[f32], j: Array[f32], k: Array[f32], m: Array[f32], q: f32,
    n: Array[f32], r: i64, s: Array[f32], t: Array[f32], out: Array[f32],
):  # fmt: skip
    for i in parallel(len(out)):
        first = a[i] + b[i] + c[i] + d[i] + e[i] + f[i] + g[i] + h[i]
        out[i] += first + j[i] + k[i] + m[i] + n[i] + s[i] + t[i] + f32(p) * q + f32(r)


def test_more_arguments_than_vulkan_can_push(device):
    arrays, out = [on(device, ones(5) * 2**bit) for bit in range(14)], on(device, 0 * ones(5))
    for p in (3, 4):
        many(*arrays[:6], p, *arrays[6:11], 0.5, arrays[11], 10**5, *arrays[12:], out)
    np.testing.assert_array_equal(out.to_numpy(), 2 * (2**14 - 1 + 10**5) + 3.5)


@kernel
def number_groups(out: Array[i32]):
    for group in lang.groups(len(out), size=2):
        if lang.local_id() == 1:
            out[group] = group


def test_more_groups_than_one_vulkan_dispatch_takes(device):
    out = np.zeros(2 * 65_535 + 7, np.int32)
    run(number_groups, device, out)
    np.testing.assert_array_equal(out, np.arange(len(out)))


def test_a_count_that_overflows():
    @kernel
    def square(n: i64, out: Array[i32]):
        for _ in parallel(n * n):
            lang.atomic_add(out, 0, 1)

    for n in (2**16, 2**32):
        with pytest.raises(ng.InvalidShapeError, match=r"the limit is|overflows"):
            square(n, np.zeros(1, np.int32))


def gather(index: Array[i32], x: Array[f32], out: Array[f32], divisor: i32):
    for group in lang.groups(1, size=4):
        staged = lang.shared(f32, 4)
        i = group + lang.local_id()
        staged[i] = x[index[i]] if index[i] != 99 else 0
        lang.barrier()
        out[i] = staged[3 // divisor - i]


@pytest.mark.parametrize(
    ("index", "length", "divisor", "line", "reason"),
    [
        (3, 4, 1, 4, "index 3 is outside x, of 3 elements"),
        (-(2**30), 4, 1, 4, "index -1073741824 is outside x"),
        (0, 3, 1, 6, "index 3 is outside out, of 3 elements"),
        (0, 4, 2, 6, "index -[12] is outside staged, of 4 elements"),
        (0, 4, 0, 6, "integer division by zero"),
    ],
)
def test_the_debug_mode_names_the_line(device, index, length, divisor, line, reason):
    checked, x, out = kernel(debug=True)(gather), np.float32([5, 6, 7]), ones(4)
    target = Guarded(ones(length), device)
    with pytest.raises(KernelError, match=f"test_calls.py:{checked.where.line + line}: {reason}"):
        checked(np.int32([0, 1, index, 2]), x, target.tensor, divisor, backend=device)
    target.read()
    run(checked, device, np.int32([0, 1, 99, 2]), x, out, 1)
    assert out.tolist() == [7, 0, 6, 5]


@kernel(debug=True)
def mistakes(which: i32, far: i64, x: Array[f32]):
    for i in parallel(1):
        tile = lang.private(f32, 3, 3, fill=0)
        j = i
        while which == 0 and x[j] < 5:
            j += 1
        if which == 1:
            x[far] = 7
        if which == 2:
            x[0] = 7 + tile[0, i + 3]
        if which == 3:
            x[2:][i - 1] = 7
        if which == 4:
            x[0] = f32(far >> far)


@pytest.mark.parametrize(
    ("which", "reason"),
    [
        (0, "index 3 is outside x, of 3"),
        (1, "index 4294967297 is outside x"),
        (2, "index 3 is outside axis 1 of tile, of 3"),
        (3, "index -1 is outside a view of x, of 1"),
        (4, "a shift by 4294967297 is outside 64 bits"),
    ],
)
def test_the_debug_mode_sees_what_a_flat_index_hides(device, which, reason):
    x = on(device, ones(3))
    with pytest.raises(KernelError, match=reason):
        mistakes(which, 2**32 + 1, x)
    assert x.to_numpy().tolist() == [1, 1, 1]


def test_a_kernel_follows_the_names_that_it_uses(device):
    step, settings, x = 1, {"gain": np.float32(10)}, ones(1)

    @kernel
    def advance(x: Array[f32]):
        for i in parallel(len(x)):
            x[i] += step * settings["gain"]

    run(advance, device, x)
    step = 2
    run(advance, device, x)
    settings["gain"] = 100
    run(advance, device, x)
    assert x[0] == 231
    gone = weakref.ref(advance)
    del advance
    gc.collect()
    assert gone() is None


@kernel
def stencil(n: i32, x: Array[f32], out: Array[f32], wide: Array[i64]):
    for i in parallel(n**2):
        sign = f32(0.5 * (2.0 if x[i] > 2 else -2.0 if x[i] < 2 else 0.0))
        for offset, weight in ((0, 1), (1, -3.0)):
            for _ in range(len(WEIGHTS)):
                for _ in (1, 2):
                    out[i] += sign * weight * x[i + offset] * WEIGHTS[0]
        out[i] += f32(2**24) + f32(1) - f32(2**24)
        wide[i] = i64(math.floor(x[i] * 2**33)) + i64((100_000 if i == 0 else 0) * 100_000)


def test_constants_keep_their_meaning(device):
    x, out, wide = np.float32([1, 2, 3, 4, 5]), 0 * ones(4), np.zeros(4, np.int64)
    run(stencil, device, 2, x, out, wide)
    assert out.tolist() == [15, 0, -27, -33]
    assert wide.tolist() == [2**33 + 10**10, 2**34, 3 * 2**33, 2**35]


FACTORY = """\
from __future__ import annotations
from navatala_gpu.lang import *
real = f32
def make(real):
    @kernel
    def store(value: real, out: Array[f64]):
        for i in parallel(1):
            out[i] = f64(value)
    return store
"""


def test_postponed_annotations_see_the_enclosing_function(tmp_path):
    path, out = tmp_path / "factory.py", np.zeros(1)
    path.write_text(FACTORY)
    runpy.run_path(str(path))["make"](f64)(0.1, out)
    assert out[0] == 0.1


def test_the_debug_mode_from_the_environment(monkeypatch):
    monkeypatch.setenv("NAVATALA_GPU_DEBUG_KERNELS", "1")
    with pytest.raises(KernelError, match="index 3 is outside x"):
        kernel(saxpy.function)(1, ones(3), ones(4))


def test_a_division_with_no_value_does_not_end_the_process():
    @kernel
    def divide(a: Array[i32], b: Array[i32]):
        for i in parallel(len(a)):
            a[i] = a[i] // b[i] + a[i] % b[i]

    a = np.int32([1, -(2**31), 7])
    divide(a, np.int32([0, -1, 2]))
    assert a[2] == 4


@pytest.mark.parametrize(
    ("backend", "word"),
    {"cpu": "static void", "cuda": "__global__", "hip": "__global__", "metal": "kernel void",
     "opencl": "__kernel", "vulkan": "#version"}.items(),
)  # fmt: skip
def test_source_needs_no_device(backend, word):
    assert word in saxpy.source(backend)
    assert "double" not in shape.source(backend, T=f32)


def test_source_says_what_is_missing():
    assert "k_shape_f32" in shape.source("metal")
    with pytest.raises(ng.UnsupportedBackendError, match="needs float64, which metal lacks"):
        shape.source("metal", T=f64)
    with pytest.raises(ng.InvalidArgumentError, match="backend must be one of"):
        saxpy.source("glide")


CELL = """\
from navatala_gpu.lang import *
@kernel
def fill(x: Array[f32]):
    for i in parallel(len(x)):
        x[i] = {}
"""


def test_a_notebook_cell_can_be_run_again(device):
    names, x = {}, ones(2)
    for value in (3, 4):
        # As IPython keeps the source of a cell.
        cell, name = CELL.format(value), f"<cell {value}>"
        linecache.cache[name] = len(cell), None, cell.splitlines(keepends=True), name
        exec(compile(cell, name, "exec"), names)
        run(names["fill"], device, x)
        assert x.tolist() == [value] * 2
    exec(compile(cell, "<gone>", "exec"), names)
    with pytest.raises(KernelError, match="define it in a file or a notebook"):
        names["fill"](x)


def test_a_kernel_is_what_its_file_said_when_it_ran(tmp_path):
    path, x = tmp_path / "edited.py", ones(1)
    path.write_text(CELL.format(3))
    fill = runpy.run_path(str(path))["fill"]
    path.write_text(CELL.format(40))
    fill(x)
    assert x[0] == 3


def fill_in_a_new_process(tmp_path, backend, **environment):
    path = tmp_path / "script.py"
    path.write_text(CELL.format(3))
    code = f"""
        import runpy
        x = np.zeros(1, np.float32)
        try:
            runpy.run_path("{path}")["fill"](x, backend="{backend}")
            print(x[0], "compiled" if ng._core.programs_stored() else "cached")
        except ng.NavatalaError as error:
            print(error)
    """
    return run_python(code, NAVATALA_GPU_CACHE_DIR=tmp_path / "cache", **environment)


def test_a_second_process_compiles_nothing(device, tmp_path):
    if device == "metal":
        pytest.skip("Metal's cache is the system's")
    outcomes = [fill_in_a_new_process(tmp_path, device) for _ in range(2)]
    assert outcomes == ["3.0 compiled", "3.0 cached"]


def test_the_cpu_without_a_compiler(tmp_path):
    def attempt(**environment):
        return fill_in_a_new_process(tmp_path, "cpu", **environment)

    assert "needs a C++ compiler for this kernel, and there is none" in attempt(PATH="", CXX="")
    assert "CXX names 'no-such-c++'" in attempt(CXX="no-such-c++")
    assert "cannot compile the kernel" in attempt(CXX="false")
    assert attempt() == "3.0 compiled"
    assert attempt(PATH="", CXX="") == "3.0 cached"
