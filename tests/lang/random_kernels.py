"""Writes random kernels, and runs them as plain Python.

Every value stays a small integer, or a small multiple of 1/8, so that each backend must give the
very same bits whether or not it fuses a product with a sum.
"""

import math
from itertools import accumulate

import numpy as np

GROUP = 16
ELEMENTS = 5 * GROUP
SIGNATURE = "n: i32, a: Array[i32], x: Array[f32], k: Array[i32], y: Array[f32], sums: Array[i32]"
COLLECTIVES = {"group_sum": sum, "group_min": min, "group_max": max}


class Writer:
    """`together(...)` marks where a group's threads meet. It is `yield` in plain Python."""

    def __init__(self, random, is_group):
        self.random, self.is_group = random, is_group
        self.counters = 0

    def pick(self, *forms, **parts):
        """One of the forms, with each of its fields written afresh."""

        class Fresh(dict):
            def __missing__(self, name):
                return parts[name]()

        return self.random.choice(forms).format_map(Fresh())

    def integer(self, depth=2):
        if depth == 0 or self.random.random() < 0.15:
            return self.random.choice(["i", "n", "p", "q", "a[i]", "t[0]", "t[i % 3]"])
        return self.pick(
            "({i} + {i})", "({i} - {c})", "({i} % 61 * ({i} % -59))", "({i} // {c})", "({i} % {c})",
            "({i} // ({i} | 1))", "({i} % ({i} | 1))", "({i} & {i})", "({i} ^ {i})", "(~{i})",
            "({i} >> ({i} & 3))", "(({i} % 50) << 2)", "abs({i})", "min({i}, {i})", "(-{i})",
            "max({i}, {c}, {i})", "({i} if {b} else {i})", "i32({f})", "math.floor({f})",
            "math.ceil({f})", f"a[{{i}} % {ELEMENTS}]", "({i} % 9) ** 3", "i32({b})",
            "i32(i64({i}) * 4294967311 // 8589934592)", "i32(u32(abs({i})) // 3)", "clip({i}, {i})",
            "({i} + (2 if {b} else -3))",
            i=lambda: self.integer(depth - 1),
            f=lambda: self.real(depth - 1),
            b=lambda: self.condition(depth - 1),
            c=lambda: self.random.choice([1, 2, 3, 7, 8, 64, -1, -4, -5]),
        )  # fmt: skip

    def real(self, depth=2):
        if depth == 0 or self.random.random() < 0.15:
            return self.random.choice(["u", "v", "x[i]"])
        return self.pick(
            "({f} + {f})", "({f} - 0.375)", "({f} * f32({i} % 5) - {f})", "(f32({i} % 99) / 8)",
            "({f} * 3 / f32(3 + 0 * {i}))", "abs({f})", "min({f}, {f})", "max({f}, -2.5)", "(-{f})",
            "({f} if {b} else {f})", "({f} + (0.5 if {b} else -1.25))",
            "math.sqrt(f32({i} % 40) ** 2)",
            i=lambda: self.integer(depth - 1),
            f=lambda: self.real(depth - 1),
            b=lambda: self.condition(depth - 1),
        )  # fmt: skip

    def condition(self, depth=1):
        joined = ["({b} and {b})", "({b} or {b})", "(not {b})"] if depth else []
        return self.pick(
            "({i} < {i})", "({i} == {i})", "({f} >= {f})", "({f} != {f})", "({i} <= {i} < {i})",
            *joined,
            i=lambda: self.integer(depth),
            f=lambda: self.real(depth),
            b=lambda: self.condition(depth - 1),
        )  # fmt: skip

    def statement(self, depth, in_step, in_loop):
        """`in_step` says that every thread of the group gets here."""
        forms = ["p = {i} % 201 - 100", "q += {i} % 7", "t[{i} % 3] = {i} % 100"]
        forms += ["u = max(min({f}, 50), -50)", "v = max(min(v + {f}, 50), -50)"]
        if depth:
            forms += ["if {b}:\n{apart}", "if {b}:\n{apart}\nelif {b}:\n{apart}\nelse:\n{apart}"]
            forms += [
                "for {j} in range({i} % 5, -1, -2):\n{loop}",
                "for {j} in unrolled(2):\n{loop}",
            ]
            forms += ["while p % 8 > 1 and {b}:\n    p -= 1\n    q = (q + {i}) % 90"]
        if in_loop:
            forms += ["if {b}:\n    break", "if {b}:\n    continue"]
        if in_step and self.is_group:
            forms += ["p = together({reduce}({i} % 20, {width}))"] * 2
            forms += [
                "s[local_id()] = {i} % 100\ntogether(barrier())\n"
                f"q = s[{{i}} % {GROUP}]\ntogether(barrier())"
            ] * 2
            if depth:
                forms += ["for {j} in range(g % 3):\n{together}", "if g > n % 4:\n{together}"] * 2
        return self.pick(
            *forms,
            i=self.integer,
            f=self.real,
            b=self.condition,
            j=self.counter,
            apart=lambda: self.block(2, depth - 1, False, in_loop),
            loop=lambda: self.block(2, depth - 1, False, True),
            together=lambda: self.block(2, depth - 1, True, False),
            reduce=lambda: self.random.choice([*COLLECTIVES, "group_prefix_sum"]),
            width=lambda: self.random.choice([2, 4, GROUP]),
        )

    def counter(self):
        self.counters += 1
        return f"j{self.counters}"

    def block(self, length, *context):
        lines = "\n".join(self.statement(*context) for _ in range(length)).splitlines()
        return "\n".join("    " + line for line in lines)

    def body(self):
        """What one iteration of the kernel's loop does."""
        start = f"    i = g * {GROUP} + local_id()\n    s = shared(i32, {GROUP})\n" * self.is_group
        return (
            f"{start}    t = private(i32, 3, fill=1)\n"
            "    p = a[i]\n    q = i\n    u = x[i]\n    v = f32(1)\n"
            f"{self.block(7, 2, True, False)}\n"
            "    k[i] = p * 1000 + q + t[1]\n    y[i] = u + 128 * v\n"
            "    atomic_add(sums, 1 + p % 3, q)\n"
        )


CLIP = """\
def clip(value, limit):
    if value > abs(limit):
        return abs(limit)
    return value
"""


def indented(text):
    return "".join("    " + line for line in text.splitlines(keepends=True))


def kernel_source(body, is_group):
    if is_group:
        loop = f"for g in groups(len(a) // {GROUP}, size={GROUP}):\n{body.replace('together', '')}"
    else:
        loop = f"total = 0\nfor i in parallel(len(a)):\n{body}    total += q\nsums[0] = total\n"
    head = f"import math\nfrom navatala_gpu.lang import *\n@helper\n{CLIP}"
    return f"{head}@kernel\ndef subject({SIGNATURE}):\n{indented(loop)}"


def _answers(requests):
    """What each thread of a group gets when they all meet."""
    name, _, width = requests[0]
    if name == "barrier":
        return [None] * GROUP
    answers = []
    for first in range(0, GROUP, width):
        values = [value for _, value, _ in requests[first : first + width]]
        if name in COLLECTIVES:
            answers += [COLLECTIVES[name](values)] * width
        else:
            answers += accumulate(values[:-1], initial=0)
    return answers


def run_as_python(body, is_group, n, a, x):
    """Python's own ints and floats throughout. Each thread of a group is a generator."""
    k, y, sums = [0] * ELEMENTS, [0.0] * ELEMENTS, [0] * 4

    def atomic_add(array, index, value):
        array[index] += value

    names = dict.fromkeys(["i32", "i64", "u32"], int) | {
        "f32": float, "math": math, "unrolled": range, "atomic_add": atomic_add,
        "private": lambda _, length, fill: [fill] * length, "barrier": lambda: ("barrier", 0, 0),
        "n": n, "a": a.tolist(), "x": x.tolist(), "k": k, "y": y, "sums": sums,
    }  # fmt: skip
    for name in [*COLLECTIVES, "group_prefix_sum"]:
        names[name] = lambda value, width, name=name: (name, value, width)
    text = body.replace("together(", "(yield ")
    exec(f"{CLIP}def thread(i, g, local_id, shared):\n{text}    yield 'end', q, 0\n", names)
    for g in range(ELEMENTS // GROUP):
        memory = [None] * GROUP
        threads = [
            names["thread"](g * GROUP + lane, g, lambda lane=lane: lane, lambda *_, s=memory: s)
            for lane in range(GROUP)
        ]
        requests = [next(thread) for thread in threads]
        while requests[0][0] != "end":
            requests = [t.send(v) for t, v in zip(threads, _answers(requests), strict=True)]
        sums[0] += 0 if is_group else sum(q for _, q, _ in requests)
    return np.array(k), np.array(y), np.array(sums)
