"""Map kernels mean on every backend what they mean in Python."""

import itertools
import math

import numpy as np
import pytest

from navatala_gpu import lang
from navatala_gpu.lang import (
    Array,
    Index,
    T,
    f32,
    f64,
    helper,
    i32,
    i64,
    kernel,
    parallel,
    u32,
    u64,
)

from .harness import run


@kernel(Index=(i32, i64))
def divide(a: Array[Index], b: Array[Index], out: Array[Index]):
    for i in parallel(len(a)):
        row = out[8 * i :]
        row[0] = a[i] // b[i]
        row[1] = a[i] % b[i]
        row[2] = a[i] // 8
        row[3] = a[i] % 8
        row[4] = a[i] // -3
        row[5] = a[i] % 7
        row[6] = a[i] - (b[i] - (a[i] >> 1)) * -abs(b[i])
        row[7] = ~a[i] & b[i] | min(a[i], b[i], 5) ^ max(a[i], 1)


@pytest.mark.parametrize("bits", [32, 64])
def test_integer_arithmetic(device, bits):
    pairs = list(itertools.product(range(-20, 21), [-7, -4, -1, 1, 3, 8]))
    a, b = (np.array(column, f"int{bits}") for column in zip(*pairs, strict=True))
    out = np.zeros(8 * len(a), a.dtype)
    run(divide, device, a, b, out)
    assert out.reshape(-1, 8).tolist() == [
        [a // b, a % b, a // 8, a % 8, a // -3, a % 7, a - (b - (a >> 1)) * -abs(b),
         ~a & b | min(a, b, 5) ^ max(a, 1)]
        for a, b in pairs
    ]  # fmt: skip


@kernel
def limits(x: Array[u32], wide: Array[u64], signed: Array[i64], real: Array[f64]):
    for _ in parallel(1):
        x[0] = x[0] * 0x9E3779B9 + 0xFFFFFFFF
        x[1] = x[1] // 3
        wide[0] = u64(x[1]) << 33 | 0xF000000000000000
        signed[0] = -(2**63)
        signed[1] = i64(i32(-(2**31))) + i64(real[0])
        real[0] = real[1] * 0.1
        real[1] = -math.inf


def test_literals_take_the_other_type(device):
    x, wide = np.array([7, 2**32 - 1], np.uint32), np.zeros(1, np.uint64)
    signed, real = np.zeros(2, np.int64), np.array([-2.7, 3.0])
    run(limits, device, x, wide, signed, real)
    third = (2**32 - 1) // 3
    assert x.tolist() == [(7 * 0x9E3779B9 - 1) % 2**32, third]
    assert wide.tolist() == [third << 33 | 0xF000000000000000]
    assert signed.tolist() == [-(2**63), -(2**31) - 2]
    assert real.tolist() == [3.0 * 0.1, -math.inf]


@kernel(T=(f32, f64))
def functions(x: Array[T], out: Array[T]):
    for i in parallel(len(x)):
        v = x[i]
        out[4 * i] = math.sqrt(v) + math.exp(v) + math.log(v + 1)
        out[4 * i + 1] = 3 + math.sin(v) * math.cos(v) / (2 + math.tanh(v))
        out[4 * i + 2] = lang.fma(v, math.pow(v, 1.5), math.pi)
        out[4 * i + 3] = T(math.isnan(v - v) or math.isinf(1 / v)) + max(v, math.nan)


def test_mathematical_functions(device, dtype):
    x, out = np.linspace(0, 3, 50, dtype=dtype), np.zeros(200, dtype)
    run(functions, device, x, out)
    v = x.astype(float)
    expected = [
        np.sqrt(v) + np.exp(v) + np.log(v + 1),
        3 + np.sin(v) * np.cos(v) / (2 + np.tanh(v)),
        v**2.5 + np.pi,
        (v == 0) + v,
    ]
    np.testing.assert_allclose(out.reshape(-1, 4).T, expected, rtol=8 * np.finfo(dtype).eps)


def collatz_steps(n: i32) -> i32:
    if n < 1:
        return -1
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
        if steps == 100:
            break
    if 10 < steps <= 20:
        if steps == 15:
            return 0
        steps = -steps
    return steps


def triangle(n: i32) -> i32:
    total = 0
    for k in range(n, 0, -2):
        n -= 1
        if k % 3 == 0:
            continue
        total += k
    limit = 3
    for k in range(limit):
        limit += k
    return total + limit + n


collatz_helper, triangle_helper = helper(collatz_steps), helper(triangle)


@kernel
def control_flow(input: Array[i32], __half: Array[i32]):
    for i in parallel(len(input)):
        if input[i] == 7:
            continue
        größe = 0  # noqa: PLC2401
        while triangle_helper(größe) < input[i]:
            größe += 1  # noqa: PLC2401
        __half[i] = collatz_helper(input[i]) + 1000 * größe


def test_control_flow_helpers_and_awkward_names(device):
    values, out = np.arange(-3, 1100, dtype=np.int32), np.zeros(1103, np.int32)
    run(control_flow, device, values, out)
    sizes = [next(s for s in itertools.count() if triangle(s) >= v) for v in values.tolist()]
    expected = [collatz_steps(v) + 1000 * s for v, s in zip(values.tolist(), sizes, strict=True)]
    expected[10] = 0
    assert out.tolist() == expected


@helper
def bump(cell: Array[i32]) -> i32:
    cell[0] += 1
    return cell[0]


@kernel
def ordering(cell: Array[i32], out: Array[i32]):
    for _ in parallel(1):
        out[0] = cell[0] * 10 + bump(cell)
        out[1] = i32(cell[0] > 5 and bump(cell) > 0)
        out[2] = bump(cell) if cell[0] == 1 else -bump(cell)
        out[3] = i32(1 < bump(cell) < cell[0] + 1 < bump(cell) + 1)
        out[bump(cell)] = cell[0]
        cell[0] += bump(cell)


def test_side_effects_happen_in_pythons_order(device):
    cell, out = np.zeros(1, np.int32), np.zeros(6, np.int32)
    run(ordering, device, cell, out)
    assert (out.tolist(), cell.tolist()) == ([1, 0, 2, 1, 0, 4], [11])


@kernel
def statistics(stop: Array[i32], x: Array[f32], doubled: Array[f32], out: Array[f32]):
    if stop[0] != 0:
        return
    total = f32(100)
    least = f32(5)
    most = f32(-math.inf)
    positive = 0
    for i in parallel(len(x)):
        doubled[i] = 2 * x[i]
        total += x[i]
        least = min(least, x[i])
        most = max(most, x[i])
        if x[i] <= 0:
            continue
        positive += 1
    out[0] = total
    out[1] = least
    out[2] = most
    out[3] = f32(positive)
    stop[0] = 1


@pytest.mark.parametrize("n", [0, 1, 33, 1025, 300_001])
def test_fused_reductions(device, random, n):
    x = random.integers(-9, 10, n).astype(np.float32)
    stop, doubled, out = np.zeros(1, np.int32), np.zeros_like(x), np.zeros(4, np.float32)
    expected = [100 + x.sum(), x.min(initial=5), x.max(initial=-np.inf), (x > 0).sum()]
    for factor in (1, 3):  # The second launch finds the stop flag set, and does nothing.
        run(statistics, device, stop, factor * x, doubled, out)
        assert out.tolist() == expected
        np.testing.assert_array_equal(doubled, 2 * x)


@kernel
def tally(
    keys: Array[i32],
    counts: Array[i32],
    weights: Array[f32],
    tickets: Array[i32],
    cells: Array[i32],
):
    for i in parallel(len(keys)):
        key = keys[i]
        tickets[i] = lang.atomic_add(counts, key, 1)
        lang.atomic_add(weights, key, 0.5)
        lang.atomic_min(cells, 0, key - 3)
        lang.atomic_max(cells, 1, key)
        lang.atomic_or(cells, 2, 1 << key)
        lang.atomic_and(cells, 3, ~(1 << key))
        lang.atomic_add(cells, 5, lang.atomic_exchange(cells, 4, 1))
        if lang.atomic_compare_exchange(cells, 6, 0, i + 1) == 0:
            lang.atomic_add(cells, 7, 1)


def test_atomics(device, random):
    keys = random.integers(0, 9, 70_001, np.int32)
    counts, weights, tickets = np.zeros(9, np.int32), np.zeros(9, np.float32), np.zeros_like(keys)
    cells = np.array([0, 0, 0, -1, 0, 0, 0, 0], np.int32)
    run(tally, device, keys, counts, weights, tickets, cells)
    assert counts.tolist() == (2 * weights).tolist() == np.bincount(keys).tolist()
    assert sorted(tickets[keys == 4]) == list(range(counts[4]))
    assert np.delete(cells, 6).tolist() == [-3, 8, 511, ~511, 1, len(keys) - 1, 1]


@helper
def power_of_two(bits):
    return 1 << bits


@helper
def guarded(v, table, bias=None):
    if v < 0:
        return 0
    big = 1 << 20
    half = 0.5
    row = table[1:]
    if v > 2:  # noqa: SIM102
        if v > 4:
            return v / f32(big * big)
    staged = lang.private(f32, power_of_two(1), fill=half)
    if bias is not None:
        staged[1] += bias[0]
    return v * staged[1] + row[0]


@kernel
def constants(x: Array[f32], table: Array[f32], out: Array[f32]):
    pairs = len(x) // 2
    total = f32(power_of_two(20) * power_of_two(20)) / 2**40
    for j in range(2):
        v = table[j]
        total += v
    for i in parallel(2 * pairs):
        v = x[i]
        total += guarded(v, table)
        out[i] = guarded(v, table, table)
    out[len(x)] = total + f32(len(table[pairs:]))


def test_constants_and_views_survive_early_returns(device):
    x, out = np.array([-1, 1, 3, 8, 2, 0, 99], np.float32), np.zeros(8, np.float32)
    run(constants, device, x, np.array([10, 100], np.float32), out)
    assert out.tolist() == [0, 110.5, 131.5, 8 / 2**40, 121, 100, 0, 111 + 403]


@kernel
def near_the_limit(n: i32, k: Array[i32]):
    for _ in parallel(1):
        lang.copy_aligned(k[k[0] :], lang.private(i32, 8, fill=4), 8)
        k[8] = lang.ceil_div(n, 1000)


def test_intrinsics_read_their_arguments_once_and_do_not_overflow(device):
    k = np.zeros(12, np.int32)
    run(near_the_limit, device, 2**31 - 2, k)
    assert k.tolist() == [4] * 8 + [2147484, 0, 0, 0]
