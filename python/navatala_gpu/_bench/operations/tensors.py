"""Permutations, reductions, elementwise operations and contractions."""

import itertools
import math
import random
import string
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import tensor
from ..checks import close_to, equal_to, probe_vector, tolerance, windows
from ..data import integers, output, uniform
from ..entry import FLOATS, NEAR_OUR_CUDA, Case, Problem, Target, numpy_and_cupy, operation

_ELEMENTS = 1 << 26, 1 << 23
_PERMUTING = Target("median_share_of_copy", 0.8), Target("share_of_copy", 0.5), NEAR_OUR_CUDA
_REDUCING = Target("share_of_copy", 0.85), NEAR_OUR_CUDA


def _sampled_indices(shape: tuple[int, ...]) -> tuple[Any, ...]:
    places = np.concatenate([np.arange(w.start, w.stop) for w in windows(math.prod(shape))])
    return np.unravel_index(places, shape)


def _random_permutations() -> Iterator[Case]:
    """Five of each rank. Only random() gives the same numbers in every version of Python."""
    draw = random.Random(2026).random
    for rank in range(3, 7):
        orders = sorted(list(itertools.permutations(range(rank)))[1:], key=lambda _: draw())
        for axes in orders[:5]:
            label = "{n} " + "".join(string.ascii_lowercase[axis] for axis in axes)
            options = {"axes": axes, "weights": [0.2 + draw() for _ in axes]}
            tiny = 5000 if axes is orders[0] else ()
            yield Case(*_ELEMENTS, tiny, label, targets=_PERMUTING, options=options)


@operation(*_random_permutations(), dtypes=FLOATS)
def permute(n: int, dtype: str, axes: tuple[int, ...], weights: list[float]) -> Problem:
    """Puts the axes abc... of about n elements, with random extents, in another order"""
    shape: list[int] = []
    for i, weight in enumerate(weights):
        shape.append(max(int((n // math.prod(shape)) ** (weight / sum(weights[i:]))), 1))
    a = uniform(dtype, n)[: math.prod(shape)].reshape(shape)
    moved = a.transpose(axes)

    def by_copying(xp: Any, a: Any, out: Any) -> Any:
        xp.copyto(out, a.transpose(axes))
        return out

    return Problem(
        (a, output(dtype, *moved.shape)),
        lambda a, out: tensor.permute(a, axes, out=out),
        equal_to(moved[_sampled_indices(moved.shape)]),
        peers={
            **numpy_and_cupy(by_copying),
            "PyTorch": lambda _, a, out: out.copy_(a.permute(axes)),
        },
        bytes_moved=2 * a.nbytes,
        sampled=True,
    )


def _reducing(
    name: str, shape: tuple[int, ...], *axes: int, op: str = "sum", dtype: str = "float32"
) -> Case:
    """In the shape, 0 stands for the extent that makes up n elements."""
    label = f"{op} {name} of {'x'.join(str(extent or 'm') for extent in shape)}, {{n}}"
    options = {"shape": shape, "axes": axes, "op": op}
    return Case(1 << 27, 1 << 23, 20_001 if 64 in shape else (), label, dtype, _REDUCING, options)


@operation(
    _reducing("inner", (0, 8192), 1),
    _reducing("outer", (0, 8192), 0),
    _reducing("inner", (0, 4097), 1),
    _reducing("outer", (0, 4097), 0),
    _reducing("inner", (0, 64), 1),
    _reducing("outer", (0, 64), 0),
    _reducing("inner", (64, 0), 1),
    _reducing("outer", (64, 0), 0),
    _reducing("middle", (0, 256, 512), 1),
    _reducing("both ends", (0, 256, 196), 0, 2),
    _reducing("inner", (0, 8192), 1, op="max"),
    _reducing("outer", (0, 8192), 0, dtype="float64"),
)
def reduction(
    n: int, dtype: str, shape: tuple[int, ...], axes: tuple[int, ...], op: str
) -> Problem:
    """Reduces some axes of a row-major tensor of about n elements"""
    extents = [extent or max(n // math.prod(filter(None, shape)), 1) for extent in shape]
    # Small whole numbers add up exactly in any order, so a single lost term shows.
    a = integers(dtype, math.prod(extents), -8, 9).reshape(extents)
    a.flat[2 * a.size // 3] = 9
    expected = getattr(a, op)(axes)
    return Problem(
        (a,),
        lambda a: tensor.reduce(a, op, axes),
        equal_to(expected),
        peers={
            **numpy_and_cupy(lambda _, a: getattr(a, op)(axes)),
            "PyTorch": lambda _, a: a.sum(axes) if op == "sum" else a.amax(axes),
        },
        bytes_moved=a.nbytes + expected.nbytes,
    )


@operation(
    Case(8192, 2048, 67, "a + b {n}x{n}", targets=[NEAR_OUR_CUDA], options={"turned": False}),
    Case(8192, 2048, 67, "a + b.T {n}x{n}", targets=[NEAR_OUR_CUDA], options={"turned": True}),
)
def elementwise(n: int, dtype: str, turned: bool) -> Problem:
    """The sum of two matrices with a side of n"""
    a, b = uniform(dtype, n, n), uniform(dtype, n, n, seed=1)
    i, j = _sampled_indices((n, n))
    modes = "ij,ji->ij" if turned else "ij,ij->ij"

    def add(xp: Any, a: Any, b: Any, out: Any) -> Any:
        return xp.add(a, b.T if turned else b, out=out)

    return Problem(
        (a, b, output(dtype, n, n)),
        lambda a, b, out: tensor.elementwise("add", a, b, modes=modes, out=out),
        equal_to(a[i, j] + (b[j, i] if turned else b[i, j])),
        peers={**numpy_and_cupy(add), "PyTorch": add},
        bytes_moved=3 * a.nbytes,
        sampled=True,
    )


def _contracting(
    subscripts: str, large: int, moderate: int, tiny: int = 0, dtype: str = "float32", **fixed: int
) -> Case:
    label = " ".join([subscripts, "{n}", *(f"{mode}={extent}" for mode, extent in fixed.items())])
    options = {"subscripts": subscripts, "fixed": fixed}
    return Case(large, moderate, tiny or (), label, dtype, [Target("mean_speedup", 1.0)], options)


@operation(
    # Matrices, and the products of attention in two layouts.
    _contracting("ik,kj->ij", 4096, 1024),
    _contracting("bik,bkj->bij", 512, 128, b=64),
    _contracting("bhqd,bhkd->bhqk", 512, 128, b=8, h=16, d=64),
    _contracting("bqhd,bkhd->bhqk", 512, 128, b=8, h=16, d=64),
    _contracting("bhqk,bkhd->bqhd", 512, 128, b=8, h=16, d=64),
    # Quantum chemistry.
    _contracting("abcd,cdef->abef", 60, 28),
    _contracting("aebf,dfce->abcd", 60, 28, 7),
    _contracting("aebf,fdec->abcd", 48, 24, dtype="float64"),
    _contracting("pqrs,qj->pjrs", 80, 40, dtype="float64"),
    _contracting("dbea,ec->abcd", 72, 40),
    _contracting("dega,gfbc->abcdef", 18, 12),
    # Tensor decompositions and networks.
    _contracting("bda,dc->abc", 312, 160, c=24),
    _contracting("adec,ebd->abc", 72, 40),
    _contracting("acd,dbc->ab", 312, 128),
    _contracting("ijk,jr,kr->ir", 320, 128, 9, r=32),
    _contracting("asb,ac,csd->bd", 1024, 256, s=4),
    # Finite and spectral elements, a trace, and one that is too small to fill a GPU.
    _contracting("eij,ejk->eik", 4, 4, e=1 << 19),
    _contracting("eijk,jl->eilk", 8, 6, e=1 << 15),
    _contracting("ij,ji->", 4096, 2048, 65),
    _contracting("ijk,kjl->il", 32, 32),
    dtypes=FLOATS,
)
def contraction(n: int, dtype: str, subscripts: str, fixed: dict[str, int]) -> Problem:
    """An einsum whose modes have the extent n, but for those that are listed"""
    spellings, _, kept = subscripts.partition("->")
    extents = {mode: fixed.get(mode, n) for mode in spellings.replace(",", "")}
    operands = [
        uniform(dtype, *map(extents.__getitem__, modes), seed=seed)
        for seed, modes in enumerate(spellings.split(","))
    ]
    # As in Freivalds' check, each mode of the result but its first is weighted and summed.
    probes = [probe_vector(extents[mode]) for mode in kept[1:]]
    probed = ",".join([spellings, *kept[1:]]) + "->" + kept[:1]
    wide = [operand.astype(np.float64) for operand in operands]
    terms = math.prod(extent for mode, extent in extents.items() if mode != kept[:1])
    close = close_to(
        np.einsum(probed, *wide, *probes, optimize=("greedy", 1 << 27)),
        math.sqrt(terms / 12 ** len(wide)),
    )

    def error(result: Any) -> float:
        for probe in reversed(probes):
            result = np.einsum("...i,i->...", result, probe, dtype="f8")
        return close(result)

    return Problem(
        operands,
        lambda *operands: tensor.einsum(subscripts, *operands),
        error,
        tolerance(dtype, math.prod(extents[mode] for mode in extents if mode not in kept)),
        {
            "NumPy": lambda _, *operands: np.einsum(subscripts, *operands, optimize=True),
            "PyTorch": lambda torch, *operands: torch.einsum(subscripts, *operands),
        },
        # With more operands, the count depends on their order.
        flops=2 * math.prod(extents.values()) if len(operands) == 2 else 0,
        route=lambda: None,
    )
