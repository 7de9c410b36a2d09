"""Group kernels: shared memory, barriers and collectives."""

import numpy as np
import pytest

from navatala_gpu import lang
from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    f32,
    f64,
    groups,
    i32,
    i64,
    kernel,
    local_id,
    shared,
)

from .harness import run

WIDTHS = {f"w{width}": width for width in (1, 8, 32, 64, 128)}


@kernel(width=WIDTHS)
def collectives(x: Array[i64], out: Array[i64], *, width: int):
    for group in groups(lang.ceil_div(len(x), 128), size=128):
        i = group * 128 + local_id()
        out[4 * i] = lang.group_sum(x[i], width)
        out[4 * i + 1] = lang.group_min(x[i], width)
        out[4 * i + 2] = lang.group_max(x[i], width) - lang.group_max(x[i])
        out[4 * i + 3] = lang.group_prefix_sum(x[i], width)


@pytest.mark.parametrize("width", WIDTHS.values())
def test_collectives(device, random, width):
    x, out = random.integers(-(2**40), 2**40, 384), np.zeros(4 * 384, np.int64)
    run(collectives, device, x, out, width=width)
    segments = x.reshape(-1, width)
    expected = [
        segments.sum(1).repeat(width),
        segments.min(1).repeat(width),
        segments.max(1).repeat(width) - x.reshape(-1, 128).max(1).repeat(128),
        (segments.cumsum(1) - segments).ravel(),
    ]
    np.testing.assert_array_equal(out.reshape(-1, 4).T, expected)


@kernel
def segment_sums(x: Array[f32]):
    for _ in groups(1, size=64):
        x[local_id()] = lang.group_sum(x[local_id()], 16)


def test_a_collective_sums_in_one_order_everywhere(device, random):
    x = random.standard_normal(64, np.float32)
    tree = x.reshape(4, 16).copy()
    for half in (8, 4, 2, 1):
        tree = tree[:, :half] + tree[:, half:]
    run(segment_sums, device, x)
    np.testing.assert_array_equal(x, tree.repeat(16))


@kernel(T=(f32, f64))
def transpose_tiles(x: Array[T], out: Array[T]):
    for group in groups(lang.ceil_div(len(x), 64), size=16):
        tile = shared(T, 8, 8)
        mine = lang.private(T, 4)
        first = 4 * local_id()
        lang.copy_aligned(tile[first // 8, first % 8 :], x[64 * group + first :], 4)
        barrier()
        for j in lang.unrolled(4):
            mine[j] = tile[(first + j) % 8, first // 8]
        barrier()
        lang.copy_aligned(out[64 * group + first :], mine, 4)


def test_shared_memory_and_vector_copies(device, dtype):
    x, out = np.arange(320, dtype=dtype), np.zeros(320, dtype)
    run(transpose_tiles, device, x, out)
    np.testing.assert_array_equal(out.reshape(5, 8, 8), x.reshape(5, 8, 8).transpose(0, 2, 1))


@kernel
def odd_even_sort(skip: i32, x: Array[i32], rounds: Array[i32]):
    if skip != 0:
        return
    for group in groups(len(rounds), size=32):
        values = shared(i32, 32)
        me = local_id()
        values[me] = x[32 * group + me]
        barrier()
        turn = 0
        while True:
            turn += 1
            if turn % 3 == 0:
                continue
            if lang.group_max(i32(me < 31 and values[me] > values[min(me + 1, 31)])) == 0:
                break
            if me % 2 == turn % 3 - 1 and me < 31:
                low = min(values[me], values[me + 1])
                values[me + 1] = max(values[me], values[me + 1])
                values[me] = low
            barrier()
        x[32 * group + me] = values[me]
        if me == 0:
            rounds[group] = turn


def test_barriers_in_loops_that_the_data_steer(device, random):
    x, rounds = random.integers(0, 99, 96, np.int32), np.zeros(3, np.int32)
    x[32:64].sort()
    expected = np.sort(x.reshape(3, 32)).ravel()
    run(odd_even_sort, device, 1, x, rounds)
    assert rounds.tolist() == [0, 0, 0]
    run(odd_even_sort, device, 0, x, rounds)
    np.testing.assert_array_equal(x, expected)
    assert rounds[1] == 1 < rounds[0]


@kernel
def histogram(keys: Array[i32], counts: Array[f32], places: Array[i32]):
    for group in groups(lang.ceil_div(len(keys), 96), size=96):
        bins = shared(f32, 8)
        taken = shared(i32, 1)
        if local_id() < len(bins):
            bins[local_id()] = 0
        if local_id() == 0:
            taken[0] = 0
        barrier()
        i = 96 * group + local_id()
        place = lang.atomic_add(taken, 0, 1)
        if i < len(keys):
            lang.atomic_add(bins, keys[i], 1)
        barrier()
        places[i] = place
        if local_id() < len(bins):
            lang.atomic_add(counts, local_id(), bins[local_id()])


def test_atomics_in_shared_memory(device, random):
    keys = random.integers(0, 8, 1000, np.int32)
    counts, places = np.zeros(8, np.float32), np.zeros(11 * 96, np.int32)
    run(histogram, device, keys, counts, places)
    assert counts.tolist() == np.bincount(keys).tolist()
    np.testing.assert_array_equal(np.sort(places.reshape(11, 96)), np.tile(np.arange(96), (11, 1)))


@kernel
def extremes(x: Array[f32]):
    for _ in groups(1, size=32):
        v = x[local_id()]
        x[local_id()] = 10 * lang.group_max(v, 8) + lang.group_min(v, 8)


def test_a_nan_hides_no_other_value(device):
    x = np.tile(np.array([np.nan, np.nan, 3, 9, 2, 1, 2, 2], np.float32), 4)
    run(extremes, device, x)
    np.testing.assert_array_equal(x, 91)


@kernel
def reverse_in_place(x: Array[i32]):
    for group in groups(len(x) // 64, size=64):
        mine = x[group * 64 + local_id()]
        barrier()
        x[group * 64 + 63 - local_id()] = mine


def test_a_barrier_orders_accesses_to_arguments(device):
    x = np.arange(192, dtype=np.int32)
    run(reverse_in_place, device, x)
    np.testing.assert_array_equal(x, np.arange(192).reshape(3, 64)[:, ::-1].ravel())
    assert "CLK_GLOBAL_MEM_FENCE" in reverse_in_place.source("opencl")
    assert "CLK_GLOBAL_MEM_FENCE" not in transpose_tiles.source("opencl")
