"""What the translator refuses, and what it says of a kernel. No device is needed."""

import runpy
import textwrap

import pytest

from navatala_gpu.lang import Array, KernelError, T, f32, f64, i32, kernel, parallel

from .harness import translate

HEADER = """\
import math
from navatala_gpu.lang import *
TABLE = (1, 2)
@helper
def endless(v):
    return endless(v)  # in helper
@helper
def partial(v):
    if v > 0:
        return v
@kernel
def subject(n: i32, a: f32, x: Array[f32], k: Array[i32], d: Array[f64]):
"""
MAP = "for i in parallel(n):\n    "
GROUP = "for g in groups(n, size=64):\n    "

# The faulty line of each case is marked with "#!".
REFUSED = {
    "use '//'": MAP + "k[i] = n / 2  #!",
    "takes integers, got f32": MAP + "x[i] = a % 2  #!",
    r"expected f32, got f64; convert it with f32\(": MAP + "x[i] = d[i]  #!",
    "expected f32, got i32": MAP + "x[i] = a * n  #!",
    "expected i32, got 0.5": MAP + "k[i] = n * 0.5  #!",
    "does not fit in i32": MAP + "k[i] = 2**31  #!",
    "does not fit in f32": MAP + "x[i] = 1e39  #!",
    "too small for f32": MAP + "x[i] = 1e-60  #!",
    "give 0.0 a precision": MAP + "s = 0.0  #!\n    s += a",
    "write a comparison": MAP + "if n:  #!\n        x[i] = 0",
    "negative indices": MAP + "x[-1] = 0  #!",
    "must be an integer, got f32": MAP + "x[a] = 0  #!",
    "outside an axis of 4": MAP + "p = private(f32, 4)\n    p[4] = 0  #!",
    "exponent must be a constant": MAP + "k[i] = n**i  #!",
    "give 1.0 a precision": MAP + "s = 1.0 if a > 0 else 0.0  #!",
    "name the size": MAP + "x[i] = float(n)  #!",
    "from math, ceil, cos": MAP + "x[i] = math.erf(a)  #!",
    "of one size, got f32, i64": MAP + "k[i] = i32(bit_cast(a, i64))  #!",
    "unrolled, so it cannot break": MAP + "for c in TABLE:  #!\n        break",
    "or a tuple of constants": MAP + "for v in x:  #!\n        pass",
    "division by zero": MAP + "k[i] = n // 0  #!",
    "cannot shift i32 by 32": MAP + "k[i] = n << 32  #!",
    "'v' may have no value": MAP + "if n > 0:\n        v = a\n    x[i] = v  #!",
    "'j' may have no value": MAP + "for j in range(n):\n        pass\n    k[i] = j  #!",
    "'nowhere' is not defined": MAP + "x[i] = nowhere  #!",
    "'print' is not a kernel function": MAP + "print(i)  #!",
    "not part of the kernel language": MAP + "x[i] = [a][0]  #!",
    "form of statement": MAP + "assert n > 0  #!",
    "one name or one array element": MAP + "u, v = a  #!",
    "holds only constants": MAP + "for v in (a, 1):  #!\n        pass",
    "cannot unpack 1 into 2": MAP + "for u, v in TABLE:  #!\n        pass",
    "divides by a positive number": MAP + "k[i] = ceil_div(n, 0)  #!",
    "can be unrolled": MAP + "for j in unrolled(70000):  #!\n        pass",
    "step of a range": MAP + "for j in range(0, 9, n):  #!\n        pass",
    "calls itself": MAP + "x[i] = endless(a)",
    "value on every path": MAP + "x[i] = partial(a)  #!",
    "only once": MAP + "v = x[1:]  #!\n    v = x[2:]",
    "'break' cannot be used": MAP + "break  #!",
    "cannot return from inside a loop": MAP + "return  #!",
    "needs a group": MAP + "barrier()  #!",
    "not available for f64": MAP + "atomic_add(d, 0, 1)  #!",
    "one parallel.. loop": MAP + "for j in parallel(n):  #!\n        pass",
    "the host sizes this loop": "for i in parallel(k[0]):  #!\n    pass",
    "use integer parameters": "for i in parallel(i32(f32(n) * 0.5)):  #!\n    pass",
    "count back from len": MAP + "x[-n] = 0  #!",
    "may hold 1536 bytes a thread": MAP + "p = private(f32, 4096)  #!",
    "may only reduce it": "s = f32(0)\n" + MAP + "s += a\n    x[i] = s  #!",
    "passes between iterations": "s = f32(1)\n" + MAP + "s *= a  #!",
    "in one way": "s = f32(1)\n" + MAP + "s += a\n    s = max(s, a)  #!",
    "cannot be written before": "x[0] = 1  #!\n" + MAP + "pass",
    "the loop cannot write it": "first = x[0]\n" + MAP + "x[i] /= first  #!",
    "from group to group": "s = 0\n" + GROUP + "s += 1  #!",
    "nothing can follow": GROUP + "pass\nx[0] = 1  #!",
    "a power of two": GROUP + "x[g] = group_sum(a, 24)  #!",
    "multiple of 4": GROUP + "copy_aligned(x, private(f32, 4), 2)  #!",
    "every thread": GROUP + "if local_id() < 3:\n        barrier()  #!",
    "must reach": GROUP + "for j in range(k[local_id()]):\n        barrier()  #!",
    "this line together": GROUP
    + "for j in range(n):\n        x[g] = group_sum(a)  #!\n"
    + "        if local_id() == j:\n            break",
    "may differ": GROUP
    + "v = 0\n    while v < n:\n        barrier()  #!\n"
    + "        if local_id() == 0:\n            v += 1",
    "between threads": GROUP + "if group_sum(a, 32) > 0:\n        barrier()  #!",
}


@pytest.mark.parametrize("reason", REFUSED)
def test_refusals_give_file_line_and_reason(tmp_path, reason):
    source = HEADER + textwrap.indent(REFUSED[reason], "    ")
    path = tmp_path / "faulty.py"
    path.write_text(source)
    marker = "#!" if "#!" in source else "# in helper"
    line = source[: source.index(marker)].count("\n") + 1
    with pytest.raises(KernelError, match=reason) as raised:
        translate(runpy.run_path(str(path))["subject"])
    assert str(raised.value).startswith(f"{path}:{line}: ")


def test_a_bad_signature_is_refused():
    def untyped(x):
        pass

    def generic(x: Array[T]):
        pass

    def loopless(x: Array[f32]):
        pass

    for function, reason in [
        (untyped, "needs a type"),
        (generic, "T stands for"),
        (loopless, "loop"),
    ]:
        with pytest.raises(KernelError, match=reason):
            translate(kernel(function))


@kernel(T=(f32, f64), negated=(False, True))
def scaled_sum(n: i32, x: Array[T], y: Array[T], out: Array[T], *, negated: bool):
    total = T(0)
    for i in parallel(min(n, len(x))):
        y[i] *= -x[i] if negated else x[i]
        total += y[i]
    out[0] = total


def test_the_description_of_a_kernel():
    described = translate(scaled_sum, "scaled_sum_f64_negated").describe()
    assert [(a["name"], a["dtype"], a["access"]) for a in described["arguments"]] == [
        ("n", "int32", "value"),
        ("x", "float64", "read"),
        ("y", "float64", "read_write"),
        ("out", "float64", "write"),
        ("len(x)", "int32", "value"),
    ]
    assert described["count"] == ["min", "n", "len(x)"]
    assert (described["reductions"], described["requires"]) == (["float64"], ["f64"])
    assert described["constants"] == {"negated": True}


@pytest.mark.parametrize("backend", ["cpu", "cuda", "hip", "metal", "opencl", "vulkan"])
def test_generated_code_points_to_python_and_keeps_to_float32(backend):
    source = "".join(translate(scaled_sum, "scaled_sum_f32").sources(backend))
    assert f"// test_translator.py:{scaled_sum.where.line + 4}" in source
    assert "double" not in source


@kernel
def window(x: Array[f32], out: Array[f32]):
    for i in parallel(len(out)):
        w = x[i:]
        out[i] = max(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11])
        out[i] += f32(((((i * 5 % 7 + 1) // 3 * i % 11 + 2) % 13 * i) % 17 + 3) % 19)


def test_nested_maxima_and_remainders_give_short_code():
    assert len(translate(window).sources("cuda")[0]) < 8000


@kernel
def row_sums(offsets: Array[i32], x: Array[f32], out: Array[f32]):
    for row in parallel(len(out)):
        for entry in range(offsets[row], offsets[row + 1]):
            out[row] += x[entry]


def test_a_thread_takes_one_iteration_if_that_loops_over_data():
    long, short = (translate(each).describe()["items_per_group"] for each in (row_sums, window))
    assert short == 4 * long
