"""The parallel building blocks of the other operations."""

import math
from typing import Any

import numpy as np

from ... import _primitives
from ..checks import equal_to, holds, sample
from ..data import in_parts, integers, output, permutation, uniform
from ..entry import Call, Case, Prepared, Problem, numpy_and_cupy, operation

_SIZES = 1 << 26, 1 << 23, 20_001
_BINS = 256


@operation(
    Case(*_SIZES, "sum {n}", options={"op": "sum"}), Case(*_SIZES, "max {n}", options={"op": "max"})
)
def reduce(n: int, dtype: str, op: _primitives.Reduction) -> Problem:
    """The sum or the largest of n elements"""
    # Small whole numbers add up exactly in any order, so a single lost term shows.
    x = integers(dtype, n, -8, 9)
    x[2 * n // 3] = 9

    def by_method(_: Any, x: Any) -> Any:
        return getattr(x, op)()

    return Problem(
        (x,),
        lambda x: _primitives.reduce(x, op),
        equal_to(by_method(np, x)),
        peers={**numpy_and_cupy(by_method), "PyTorch": by_method},
        bytes_moved=x.nbytes,
    )


@operation(Case(*_SIZES))
def segmented_reduce(n: int, dtype: str) -> Problem:
    """The sums of n elements, in segments of 1 to 127"""
    x, ends = integers(dtype, n, -8, 9), integers("int64", n // 32 + 1, 1, 128).cumsum()
    offsets = np.concatenate([[0], ends[ends < n], [n]]).astype(np.int32)
    return Problem(
        (x, offsets),
        lambda x, offsets: _primitives.segmented_reduce(x, offsets, "sum"),
        equal_to(np.add.reduceat(x, offsets[:-1])),
        peers={
            "NumPy": lambda _, x, offsets: np.add.reduceat(x, offsets[:-1]),
            "PyTorch": lambda torch, x, offsets: torch.segment_reduce(
                x, "sum", offsets=offsets, unsafe=True
            ),
        },
        bytes_moved=x.nbytes + offsets.size * (4 + x.itemsize),
    )


@operation(Case(1 << 25, 1 << 22, 20_001))
def compact(n: int, dtype: str) -> Problem:
    """Keeps a random half of n elements"""
    x, flags = uniform(dtype, n), integers("int32", n, 0, 2)
    expected = np.concatenate(in_parts(n, lambda part: x[part].compress(flags[part])))

    def error(result: Any) -> float:
        kept = result[0][: int(result[1])] if isinstance(result, tuple) else result
        return holds(np.array_equal(kept, expected))

    def by_mask(_: Any, x: Any, flags: Any) -> Call:
        mask = flags != 0
        return (lambda: x.compress(mask)) if isinstance(x, np.ndarray) else (lambda: x[mask])

    return Problem(
        (x, flags),
        _primitives.compact,
        error,
        peers={**numpy_and_cupy(Prepared(by_mask)), "PyTorch": Prepared(by_mask)},
        bytes_moved=x.nbytes + flags.nbytes + expected.nbytes,
    )


@operation(Case(1 << 26, 1 << 22, 20_001))
def histogram(n: int, dtype: str) -> Problem:
    """Counts n elements between 257 edges"""
    x, edges = uniform(dtype, n), np.linspace(-0.5, 0.5, _BINS + 1, dtype=dtype)
    return Problem(
        (x, edges),
        _primitives.histogram,
        equal_to(sum(in_parts(n, lambda part: np.histogram(x[part], edges)[0]))),
        peers=numpy_and_cupy(lambda xp, x, edges: xp.histogram(x, edges)[0]),
        bytes_moved=x.nbytes,
    )


@operation(Case(*_SIZES, dtype="int32"), dtypes=["int32"])
def bincount(n: int, dtype: str) -> Problem:
    """Counts n integers below 256"""
    x = integers(dtype, n, 0, _BINS)

    def count(xp: Any, x: Any) -> Any:
        return xp.bincount(x, minlength=_BINS)

    return Problem(
        (x,),
        lambda x: _primitives.bincount(x, _BINS),
        equal_to(sum(in_parts(n, lambda part: count(np, x[part])))),
        peers={**numpy_and_cupy(count), "PyTorch": count},
        bytes_moved=x.nbytes,
    )


@operation(
    Case(1 << 26, 1 << 22, 20_001),
    Case(1 << 20, 1 << 17, 301, "{n} rows of 64", options={"row": (64,)}),
)
def gather(n: int, dtype: str, row: tuple[int, ...] = ()) -> Problem:
    """Takes n elements or rows from random places"""
    source, indices = uniform(dtype, n, *row), integers("int32", n, 0, n)
    taken = in_parts(n, lambda part: source.take(indices[part], 0), math.prod(row))
    return Problem(
        (source, indices),
        _primitives.gather,
        equal_to(sample(np.concatenate(taken))),
        peers={
            **numpy_and_cupy(lambda _, source, indices: source.take(indices, 0)),
            "PyTorch": lambda _, source, indices: source.index_select(0, indices),
        },
        bytes_moved=2 * source.nbytes + indices.nbytes,
        sampled=True,
    )


@operation(Case(1 << 26, 1 << 22, 20_001))
def scatter(n: int, dtype: str) -> Problem:
    """Puts n elements in scattered places"""
    values, indices, expected = uniform(dtype, n), permutation(n), np.empty(n, dtype)
    in_parts(n, lambda part: expected.put(indices[part], values[part]))

    def assign(_: Any, values: Any, indices: Any, target: Any) -> Any:
        target[indices] = values
        return target

    return Problem(
        (values, indices, output(dtype, n)),
        _primitives.scatter,
        equal_to(sample(expected)),
        peers={**numpy_and_cupy(assign), "PyTorch": assign},
        bytes_moved=2 * values.nbytes + indices.nbytes,
        sampled=True,
    )


@operation(
    Case(*_SIZES, "uniform {n}", options={"kind": "uniform"}),
    Case(*_SIZES, "normal {n}", options={"kind": "normal"}),
)
def random(n: int, dtype: str, kind: _primitives.Distribution) -> Problem:
    """Draws n random numbers"""
    is_normal = kind == "normal"
    mean, deviation, kurtosis = (0.0, 1.0, 3.0) if is_normal else (0.5, 12**-0.5, 1.8)

    def standard_errors(drawn: Any) -> float:
        """How far off the mean, the variance and the correlation of neighbours are."""
        z = (drawn.astype(np.float64) - mean) / deviation
        sums = z.sum(), (z * z - 1).sum() / math.sqrt(kurtosis - 1), (z[1:] * z[:-1]).sum()
        return float(np.abs(sums).max() / math.sqrt(z.size))

    def by_generator(xp: Any, out: Any) -> Call:
        generator = xp.random.default_rng(0)
        draw = generator.standard_normal if is_normal else generator.random
        return lambda: draw(n, dtype=dtype)

    return Problem(
        (output(dtype, n),),
        lambda out: _primitives.random(out, kind, 0),
        lambda drawn: holds(standard_errors(drawn) < 6),
        peers={
            **numpy_and_cupy(Prepared(by_generator)),
            "PyTorch": lambda _, out: out.normal_() if is_normal else out.uniform_(),
        },
        bytes_moved=n * np.dtype(dtype).itemsize,
        sampled=True,
    )
