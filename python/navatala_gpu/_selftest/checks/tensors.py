"""Contractions, moves, reductions and the layers of a network, against NumPy in float64."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view

from ... import tensor
from ..._native import core
from ..comparisons import EXACT, FEW_ROUNDINGS, Array, Tolerance, summing
from ..entry import Comparisons, check, check_routes
from ..trial import Trial

_LONG = 5003
_KEYS, _HEAD = 263, 24


@contextmanager
def _forced(route: str) -> Iterator[None]:
    core.force_route(route, -1, -1)
    try:
        yield
    finally:
        core.force_route("auto", -1, -1)


def _contracted(subscripts: str, *operands: Array) -> tuple[Array, Array]:
    """The result, and the sums of its terms' sizes."""
    sizes = np.einsum(subscripts, *map(np.abs, operands), optimize=True)
    return np.einsum(subscripts, *operands, optimize=True), sizes


@check("tensor.einsum", summing(19 * 23))
def einsum(trial: Trial) -> Comparisons:
    expressions: dict[str, list[tuple[int, ...]]] = {
        "bmk,bkn->bmn": [(3, 67, 37), (3, 37, 45)],
        "ij,jk,kl->li": [(33, 19), (19, 23), (23, 41)],
        "iij,j->i": [(35, 35, 19), (19,)],
    }
    for subscripts, shapes in expressions.items():
        operands = [trial.reals(*shape) for shape in shapes]
        found = tensor.einsum(subscripts, *map(trial.put, operands))
        yield trial.close(subscripts, found, *_contracted(subscripts, *operands))


@check_routes("tensor.contract", summing(5 * 7), ["folded", "tiled", "matrices"])
def contract(trial: Trial, route: str) -> Comparisons:
    a, b, c = trial.reals(13, 5, 11, 7), trial.reals(7, 15, 5, 9), trial.reals(15, 11, 13, 9)
    with _forced(route):
        found = tensor.contract(
            trial.put(a), "akbl", trial.put(b), "lckd", "cbad", trial.put(c), 0.75, -1.25
        )
    product, sizes = _contracted("akbl,lckd->cbad", a, b)
    yield trial.close("scattered modes", found, 0.75 * product - 1.25 * c, sizes + np.abs(c))


@check("tensor.permute", EXACT)
def permute(trial: Trial) -> Comparisons:
    for shape, axes in (
        ((67, 131), (1, 0)),
        ((5, 33, 7, 19), (2, 0, 3, 1)),
        ((9, 7, 70), (1, 0, 2)),
    ):
        a = trial.numbers(*shape)
        yield trial.same(f"to {axes}", tensor.permute(trial.put(a), axes), a.transpose(axes))


@check("tensor.reduce", summing(_LONG))
def reduce(trial: Trial) -> Comparisons:
    for shape, axes in (((3, _LONG), (1,)), ((_LONG, 5), (0,)), ((19, 70, 9), (0, 2))):
        a = trial.reals(*shape)
        placed = trial.put(a)
        sums = tensor.reduce(placed, "sum", axes)
        yield trial.close(f"sum of {shape}", sums, a.sum(axes), np.abs(a).sum(axes))
        yield trial.same(f"max of {shape}", tensor.reduce(placed, "max", axes), a.max(axes))
    yield trial.same("min", tensor.reduce(placed, "min", 1), a.min(1))
    yield trial.close("product", tensor.reduce(placed, "product", 2), a.prod(2), np.abs(a.prod(2)))


@check("tensor.elementwise", FEW_ROUNDINGS)
def elementwise(trial: Trial) -> Comparisons:
    a, b, c = trial.reals(67, 131), trial.reals(131), trial.reals(131, 67)
    placed = trial.put(a), trial.put(b), trial.put(c)
    found = tensor.elementwise(("div", "sub"), *placed, modes="ij,j,ji->ij", scales=(2, 1, 0.5))
    yield trial.close("div, then sub", found, 2 * a / b - c.T / 2, np.abs(2 * a / b) + np.abs(c.T))
    yield trial.same("max", tensor.elementwise("max", *placed[:2]), np.maximum(a, b))


@check("tensor.conv2d", summing(6 * 3 * 3))
def conv2d(trial: Trial) -> Comparisons:
    for stride, padding, dilation, groups in ((1, 1, 1, 1), (2, 0, 2, 2)):
        x, w, bias = trial.reals(2, 6, 19, 23), trial.reals(18, 6 // groups, 3, 3), trial.reals(18)
        placed = trial.put(x), trial.put(w), trial.put(bias)
        found = tensor.conv2d(*placed, stride, padding, dilation, groups)
        padded = np.pad(x, [(0, 0)] * 2 + [(padding, padding)] * 2)
        windows = sliding_window_view(padded, (2 * dilation + 1,) * 2, (2, 3))
        windows = windows[:, :, ::stride, ::stride, ::dilation, ::dilation]
        parts = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
        sums, sizes = np.concatenate([_contracted("nchwij,fcij->nfhw", *p) for p in parts], 2)
        offsets = bias[:, None, None]
        yield trial.close(f"stride {stride}", found, sums + offsets, sizes + np.abs(offsets))


# Each exponential is off by its own 4 units, and by the rounding of an argument of up to 12.
@check("tensor.softmax", Tolerance(2 * 16 + summing(_LONG).epsilons))
def softmax(trial: Trial) -> Comparisons:
    for shape, axis in (((131, 37), 1), ((3, _LONG), 1), ((67, 45), 0)):
        # A plain exponential of these would overflow in float32.
        x = trial.rounded(4 * trial.reals(*shape) + 100)
        expected = scipy.special.softmax(x, axis)
        yield trial.close(f"{shape}", tensor.softmax(trial.put(x), axis), expected, expected)


# An error in a score is a relative one in its weight. A score's terms add up to 2.25 sqrt(_HEAD).
_SCORE_EPSILONS = summing(_HEAD, amplified=math.ceil(2.25 * math.sqrt(_HEAD))).epsilons


@check("tensor.attention", Tolerance(_SCORE_EPSILONS + summing(_KEYS).epsilons))
def attention(trial: Trial) -> Comparisons:
    for is_causal in (False, True):
        q, (k, v) = trial.reals(2, 131, _HEAD), trial.reals(2, 1, _KEYS, _HEAD)
        scores = q @ k.mT / math.sqrt(_HEAD)
        is_seen = np.tri(131, _KEYS, 0 if is_causal else _KEYS, bool)
        weights = scipy.special.softmax(np.where(is_seen, scores, -np.inf), -1)
        found = tensor.attention(trial.put(q), trial.put(k), trial.put(v), is_causal)
        yield trial.close("causal" if is_causal else "full", found, weights @ v, weights @ abs(v))
