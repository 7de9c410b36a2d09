"""contract and einsum against numpy.einsum in float64. Every route gets the same cases."""

import math
import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import navatala_gpu as ng
from navatala_gpu import tensor
from support import on, skip_on_software, view, within_reach

from .support import Placed, assert_near, each_float, fetched, forced, seeds

ROUTES = ["auto", "folded", "tiled", "matrices"]
EXTENTS = [1, 2, 2, 3, 3, 4, 5, 8, 9, 17]
# Larger than a tile. The extents are those of the letters in alphabetical order.
LARGE = [
    ("ik,kj->ij", (131, 257, 70)),
    ("ki,jk->ji", (132, 136, 129)),
    ("bik,bkj->bij", (3, 70, 140, 33)),
    ("ikb,kjb->ijb", (3, 40, 50, 60)),
    ("aebf,dfce->abcd", (9, 10, 11, 12, 13, 6)),
    ("dega,gfbc->abcdef", (5, 4, 6, 7, 3, 4, 19)),
    ("abk,kc->acb", (7, 44, 150, 35)),
    ("ik,jk->ij", (5, 7, 40_001)),
    ("ij,ji->", (300, 301)),
    ("ij,j->i", (1000, 132)),
    ("bik,bkj->bij", (5000, 3, 3, 3)),
]


def shape_of(modes, extents):
    return tuple(extents[mode] for mode in modes)


def random_extents(random, letters, most):
    extents = {letter: int(random.choice(EXTENTS)) for letter in letters}
    while math.prod(extents.values()) > most:
        extents[max(extents, key=extents.get)] //= 2
    return extents


def shuffled(random, letters):
    return "".join(random.permutation(list(letters)))


def check_contraction(random, device, kind, subscripts, extents, alpha=1.0, beta=0.0, plain=False):
    modes = subscripts.replace("->", ",").split(",")
    layout = None if plain else random
    a, b, c = (
        Placed(random.standard_normal(shape_of(m, extents)), kind, device, layout) for m in modes
    )
    expected = alpha * np.einsum(subscripts, a.values, b.values, optimize=True) + beta * c.values
    sizes = abs(alpha) * np.einsum(subscripts, abs(a.values), abs(b.values), optimize=True)
    is_in_place = beta != 0 and random.integers(2)
    out = c if is_in_place else Placed(np.full(c.values.shape, np.nan), kind, device, layout)
    added = c.tensor if beta != 0 else None
    tensor.contract(
        a.tensor, modes[0], b.tensor, modes[1], modes[2], added, alpha, beta, out=out.tensor
    )
    terms = math.prod(n for mode, n in extents.items() if mode not in modes[2])
    assert_near(out.read(), expected, sizes + abs(beta * c.values), kind, terms)
    if not is_in_place:
        np.testing.assert_array_equal(c.read(), c.values)


@each_float
@pytest.mark.parametrize("route", ROUTES)
@given(random=seeds, counts=st.lists(st.sampled_from([1, 2, 0]), min_size=4, max_size=4))
def test_any_modes_in_any_layout(device, kind, route, random, counts):
    letters = iter(string.ascii_lowercase)
    batch, rows, cols, depth = ("".join(next(letters) for _ in range(n)) for n in counts)
    alone = ["".join(next(letters) for _ in range(random.integers(6) // 5)) for _ in "ab"]
    a, b = batch + rows + depth + alone[0], batch + cols + depth + alone[1]
    subscripts = "{},{}->{}".format(*(shuffled(random, m) for m in (a, b, batch + rows + cols)))
    extents = random_extents(random, sorted({*a, *b}), 2000)
    alpha, beta = random.choice([1, 1, -0.5]), random.choice([0, 0, 1, 0.25])
    # One tile, since each of the others would have to be compiled.
    with forced(route, tile=1):
        check_contraction(random, device, kind, subscripts, extents, alpha, beta)


@pytest.mark.parametrize("route", ROUTES)
def test_products_of_many_tiles(device, dtype, route, random):
    for subscripts, sizes in LARGE:
        if within_reach(device, [sizes]):
            extents = dict(zip(sorted(set(subscripts) - set(",->")), sizes, strict=True))
            with forced(route, tile=-1 if device.is_gpu else 1):
                check_contraction(random, device, dtype.name, subscripts, extents, plain=True)
                check_contraction(random, device, dtype.name, subscripts, extents, 2, -1)


@pytest.mark.parametrize("tile", range(6))
def test_each_tile_of_our_kernel(device, dtype, tile, random):
    every = ["ik,kj->ij", "ki,jk->ij", "ik,jk->ij", "ki,kj->ij"]
    for subscripts in every if device.is_gpu or device == "cpu" else every[tile % 4 :][:1]:
        for n, parts in ((132, 1), (131, 1), (132, 3)):
            extents = {"i": 133 if device.is_gpu else 35, "j": n, "k": 37}
            with forced("tiled", tile, parts):
                check_contraction(random, device, dtype.name, subscripts, extents, 1, 0.5, True)


@pytest.mark.parametrize("route", ROUTES)
def test_what_is_scaled_by_zero_is_not_read(device, route):
    ones, nans = on(device, np.ones((5, 5), "f")), on(device, np.full((5, 5), np.nan, "f"))
    with forced(route, tile=1):
        np.testing.assert_array_equal(
            tensor.contract(ones, "ik", ones, "kj", "ij", nans, beta=0), 5
        )
        np.testing.assert_array_equal(tensor.contract(nans, "ik", nans, "kj", "ij", ones, 0, 3), 3)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("kind", ["float32", "float16"])
def test_operands_that_repeat_or_overlap(device, kind, route, random):
    values = random.integers(-4, 5, 200).astype(kind)
    memory = on(device, values)
    layouts = [(0, 7, 1), (3, 0, 1), (3, 1, 0), (1, 1, 1), (0, 0, 0), (2, -1, 3)]
    for left in layouts:
        for right in layouts:
            a, b = (view(memory, 20, (4, 6, 6), strides) for strides in (left, right))
            with forced(route, tile=1):
                result = tensor.einsum("bik,bkj->bij", a, b)
            np.testing.assert_array_equal(result, a.to_numpy() @ b.to_numpy())


@pytest.mark.parametrize("route", ROUTES)
def test_long_sums_of_products_do_not_stall(device, route):
    skip_on_software(device)
    ones = on(device, np.ones((2, 20_000_000), "f"))
    with forced(route):
        np.testing.assert_array_equal(tensor.einsum("ik,jk", ones, ones), 2e7)


def test_windows_need_no_memory_of_their_own():
    cpu = ng.Device("cpu")
    cpu.empty_cache()
    before = cpu.memory_usage()
    windows = sliding_window_view(np.ones(21_999, "d"), 2000)
    assert tensor.einsum("ij,ij->", windows, windows) == 4e7
    after = cpu.memory_usage()
    assert after.in_use + after.cached - before.in_use - before.cached < 2**22


def test_float32_products_keep_every_bit(device):
    """TF32 has ten bits after the point."""
    size = 1024 if device.is_gpu else 16
    values = np.full((size, size), 1 + 2.0**-20, "f")
    for route in ROUTES:
        with forced(route, tile=1):
            result = tensor.einsum("ik,kj", on(device, values), on(device, np.eye(size), "f"))
        np.testing.assert_array_equal(result, values)


def test_modes_may_be_integers_and_c_is_added(device):
    a, b = (
        np.arange(1.0, 5, dtype="f").reshape(2, 1, 2),
        np.arange(5.0, 9, dtype="f").reshape(2, 2, 1),
    )
    result = tensor.einsum("bmk,bkn->bmn", on(device, a), on(device, b))
    np.testing.assert_array_equal(result, [[[17]], [[53]]])
    again = tensor.contract(
        on(device, a), (7, 0, -1), on(device, b), [7, -1, "n"], (7, 0, "n"), result
    )
    np.testing.assert_array_equal(again, [[[34]], [[106]]])


@each_float
@given(random=seeds, count=st.sampled_from([2, 3, 1, 4, 6]))
def test_einsum_is_numpys(device, kind, random, count):
    """With traces, ellipses, extents of 1 that stretch, and outputs that are left unsaid."""
    extents = random_extents(random, "abcXYZ", 300)
    broadcast = [int(n) for n in random.integers(1, 4, random.integers(3))]
    spellings, inputs = [], []
    for _ in range(count):
        letters = list(random.choice(list(extents), random.integers(4)))
        stretched = {letter for letter in letters if random.integers(8) == 0}
        parts = [(letter, [1 if letter in stretched else extents[letter]]) for letter in letters]
        if broadcast and random.integers(3):
            axes = [n if random.integers(4) else 1 for n in broadcast[random.integers(2) :]]
            parts.insert(random.integers(len(parts) + 1), ("...", axes))
        spellings.append("".join(letter for letter, _ in parts))
        shape = [n for _, axes in parts for n in axes]
        inputs.append(Placed(random.uniform(-1, 1, shape), kind, device, random))
    subscripts = ",".join(spellings)
    if random.integers(4):
        kept = [letter for letter in extents if letter in subscripts and random.integers(2)]
        subscripts += "->" + shuffled(random, [*kept, "..."])
    values = [placed.values for placed in inputs]
    with forced(tile=1):
        result = tensor.einsum(subscripts, *(placed.tensor for placed in inputs))
    sizes = count * np.einsum(subscripts, *map(np.abs, values))
    assert_near(fetched(result, kind), np.einsum(subscripts, *values), sizes, kind, 300)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ii", [(5, 5)]),
        ("ii->i", [(5, 5)]),
        (" j i ", [(2, 3)]),
        ("...ii->...", [(2, 3, 4, 4)]),
        (",->", [(), ()]),
        ("i,j", [(3,), (4,)]),
        ("ik,kj", [(3, 0), (0, 4)]),
        ("ik,kj", [(0, 2), (2, 4)]),
        ("ik,kj", [(3, 1), (0, 4)]),
        ("ik,kl,lj", [(3, 2), (2, 0), (0, 4)]),
        ("abcdefgh,hgfeijkl", [(2,) * 8, (2,) * 8]),
    ],
)
def test_particular_expressions(device, subscripts, shapes, random):
    values = [random.integers(-4, 5, shape).astype("f") for shape in shapes]
    with forced(tile=1):
        result = tensor.einsum(subscripts, *(on(device, v) for v in values))
    np.testing.assert_array_equal(result.to_numpy(), np.einsum(subscripts, *values), strict=True)


def test_the_form_with_lists(random):
    a, b = random.standard_normal((2, 3, 4)), random.standard_normal((4, 5))
    for arguments in [(a, [0, 30, 2], b, [2, 1]), (a, [..., 2], b, [2, 1], [1, ...])]:
        np.testing.assert_allclose(tensor.einsum(*arguments), np.einsum(*arguments))


@pytest.mark.parametrize("count", [5, 10, 24])
def test_a_bad_order_is_not_taken(count, random):
    """Any two of the vectors have an outer product that is too large to be made."""
    vectors = [random.integers(-1, 2, 50_000).astype("d") for _ in range(count)]
    letters = string.ascii_letters[: count // 2]
    spellings = [*letters, *letters, *letters[: count % 2]]
    expected = math.prod(
        np.prod([v for v, s in zip(vectors, spellings, strict=True) if s == letter], axis=0).sum()
        for letter in letters
    )
    assert expected != 0
    np.testing.assert_allclose(tensor.einsum(",".join(spellings) + "->", *vectors), expected)


def test_a_long_chain_of_matrices(random):
    matrices = [random.standard_normal((3 + i % 4, 3 + (i + 1) % 4)) for i in range(20)]
    order, letters = random.permutation(20), string.ascii_letters
    subscripts = ",".join(letters[i : i + 2] for i in order)
    result = tensor.einsum(subscripts, *(matrices[i] for i in order))
    np.testing.assert_allclose(result, np.linalg.multi_dot(matrices), rtol=1e-9)
