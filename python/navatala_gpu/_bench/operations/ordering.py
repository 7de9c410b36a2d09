"""Sorting, selection and running sums."""

from typing import Any

import numpy as np

from ... import _primitives, tensor
from ..checks import equal_to, holds, sorts_stably, windows
from ..data import integers, keys, output, uniform
from ..entry import NEAR_CUDA, REALS, Case, Problem, Target, numpy_and_cupy, operation

_KEY_TYPES = ("int32", "int64", *REALS)


def _sorted_with_order(xp: Any, x: Any) -> tuple[Any, Any]:
    order = xp.argsort(x, kind="stable")
    return x[order], order


@operation(
    Case(
        1 << 26,
        1 << 20,
        20_001,
        "with indices {n}",
        "int32",
        [Target("speedup", 1 / 1.5, peer="PyTorch"), NEAR_CUDA],
        {"indices": True},
    ),
    Case(1 << 24, 1 << 22, 20_001),
    dtypes=_KEY_TYPES,
)
def sort(n: int, dtype: str, indices: bool = False) -> Problem:
    """A stable sort of n keys"""
    x = keys(dtype, n)
    if not indices:
        return Problem(
            (x,),
            tensor.sort,
            equal_to(np.sort(x)),
            peers={
                **numpy_and_cupy(lambda xp, x: xp.sort(x)),
                "PyTorch": lambda torch, x: torch.sort(x).values,
            },
        )
    return Problem(
        (x,),
        lambda x: tensor.sort(x, return_indices=True),
        lambda result: sorts_stably(x, result[1], result[0]),
        peers={
            **numpy_and_cupy(_sorted_with_order),
            "PyTorch": lambda torch, x: tuple(torch.sort(x, stable=True)),
        },
    )


@operation(Case(1 << 24, 1 << 20, 20_001), dtypes=_KEY_TYPES)
def argsort(n: int, dtype: str) -> Problem:
    """The stable order of n keys"""
    x = keys(dtype, n)
    return Problem(
        (x,),
        tensor.argsort,
        lambda order: sorts_stably(x, order),
        peers={
            **numpy_and_cupy(lambda xp, x: xp.argsort(x, kind="stable")),
            "PyTorch": lambda torch, x: torch.argsort(x, stable=True),
        },
    )


@operation(Case(1 << 24, 1 << 20, 20_001, dtype="int32"), dtypes=_KEY_TYPES)
def sort_pairs(n: int, dtype: str) -> Problem:
    """A stable sort of n keys, each with an int32 value"""
    x = keys(dtype, n)

    def by_order(xp: Any, x: Any, values: Any) -> tuple[Any, Any]:
        ordered, order = _sorted_with_order(xp, x)
        return ordered, values[order]

    def by_torch(torch: Any, x: Any, values: Any) -> tuple[Any, Any]:
        ordered, order = torch.sort(x, stable=True)
        return ordered, values[order]

    return Problem(
        (x, np.arange(n, dtype=np.int32)[::-1].copy()),
        _primitives.sort_pairs,
        lambda result: sorts_stably(x, n - 1 - result[1], result[0]),
        peers={**numpy_and_cupy(by_order), "PyTorch": by_torch},
    )


@operation(
    Case(1 << 24, 1 << 22, 20_001, "{most} of {n}", options={"rows": 1, "most": 100}),
    Case(16384, 4096, 129, "{most} of {n} in 1024 rows", options={"rows": 1024, "most": 10}),
)
def topk(n: int, dtype: str, rows: int, most: int) -> Problem:
    """The largest few of n, in each row"""
    x, k = uniform(dtype, rows, n), min(most, n)

    def by_partition(xp: Any, x: Any) -> tuple[Any, Any]:
        chosen = xp.argpartition(x, n - k, axis=1)[:, n - k :]
        order = xp.argsort(-xp.take_along_axis(x, chosen, 1), axis=1)
        chosen = xp.take_along_axis(chosen, order, 1)
        return xp.take_along_axis(x, chosen, 1), chosen

    expected = np.sort(np.partition(x, n - k)[:, n - k :])[:, ::-1]

    def error(result: tuple[Any, Any]) -> float:
        values, chosen = result
        return holds(
            np.array_equal(values, expected)
            and np.array_equal(np.take_along_axis(x, chosen, 1), expected)
            and np.diff(np.sort(chosen)).all()
        )

    return Problem(
        (x,),
        lambda x: tensor.topk(x, k),
        error,
        peers={"NumPy": by_partition, "PyTorch": lambda torch, x: tuple(torch.topk(x, k))},
        bytes_moved=x.nbytes,
    )


@operation(Case(1 << 28, 1 << 24, 70_001, targets=[Target("share_of_copy", 0.65), NEAR_CUDA]))
def cumsum(n: int, dtype: str) -> Problem:
    """The running sums of n elements"""
    # Small whole numbers add up exactly in any order, so a single lost term shows.
    x = integers(dtype, n, -8, 9)
    expected, total, position = [], 0.0, 0
    for window in windows(n):
        total += float(x[position : window.start].sum())
        expected.append(total + np.cumsum(x[window], dtype=np.float64))
        total, position = expected[-1][-1], window.stop
    return Problem(
        (x, output(dtype, n)),
        lambda x, out: tensor.cumsum(x, out=out),
        equal_to(np.concatenate(expected)),
        peers={
            **numpy_and_cupy(lambda xp, x, out: xp.cumsum(x, out=out)),
            "PyTorch": lambda torch, x, out: torch.cumsum(x, 0, out=out),
        },
        bytes_moved=2 * x.nbytes,
        sampled=True,
    )
