"""Contractions, permutations, reductions, convolution and attention, and sorts along an axis.

Arrays and devices are treated as in `linalg`, and any strides will do. The arithmetic takes
float16, bfloat16, float32 and float64, and sums the first two in float32.

The sorts and `cumsum` take floats and integers of 32 and 64 bits. The order is NumPy's: a NaN is
above every number, the two zeros are equal, and equal elements stay in their order, in a descending
sort too.
"""

import string
from collections.abc import Iterable, Sequence, Sized
from numbers import Integral
from typing import Any

from ._native import core
from .errors import InvalidArgumentError, InvalidDTypeError
from .runtime import Queue
from .runtime._arguments import dtype_name
from .runtime.capabilities import bindings_of, module_supports

__all__ = [
    "argsort",
    "attention",
    "contract",
    "conv2d",
    "cumsum",
    "einsum",
    "elementwise",
    "list_bindings",
    "permute",
    "reduce",
    "softmax",
    "sort",
    "supports",
    "topk",
]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def einsum(
    subscripts: object,
    *operands: object,
    out: object = None,
    backend: str = "auto",
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """As numpy.einsum. Operands are contracted in pairs, and up to 10 in the cheapest order."""
    if not isinstance(subscripts, str):
        subscripts, operands = _from_sublists((subscripts, *operands))
    return core.einsum(subscripts, operands, out, backend, queue, sync)


def _from_sublists(arguments: tuple[object, ...]) -> tuple[str, tuple[object, ...]]:
    """For NumPy's other form, in which a list of integers follows each operand."""
    if len(arguments) < 2:
        raise InvalidDTypeError(f"subscripts must be a string, got {type(arguments[0]).__name__}")
    subscripts = ",".join(map(_spelled, arguments[1::2]))
    if len(arguments) % 2 == 0:
        return subscripts, arguments[::2]
    return f"{subscripts}->{_spelled(arguments[-1])}", arguments[:-1:2]


def _spelled(sublist: object) -> str:
    if not isinstance(sublist, list | tuple):
        raise InvalidDTypeError(
            "einsum takes a string of subscripts first, or a list of modes after each operand; "
            f"got {type(sublist).__name__} for such a list"
        )
    for mode in sublist:
        if mode is not ... and not (isinstance(mode, Integral) and 0 <= int(mode) < len(_LETTERS)):
            raise InvalidArgumentError(f"a mode must be ... or from 0 to 51, got {mode!r}")
    return "".join("..." if mode is ... else _LETTERS[mode] for mode in sublist)


def contract(
    a: object,
    a_modes: Sequence[str | int],
    b: object,
    b_modes: Sequence[str | int],
    modes: Sequence[str | int],
    c: object = None,
    alpha: float = 1.0,
    beta: float | None = None,
    backend: str = "auto",
    *,
    out: object = None,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """alpha a b + beta c, summed over the modes of a and b that are not among `modes`.

    A mode is a letter or an integer, and has one extent wherever it appears. c has the result's
    modes, and changes only if it is also `out`. beta is 1 with a c, and c is not read if it is 0.
    """
    if beta is None:
        beta = 0.0 if c is None else 1.0
    return core.contract(a, a_modes, b, b_modes, modes, c, alpha, beta, out, backend, queue, sync)


def permute(
    a: object,
    axes: Iterable[int] | None = None,
    backend: str = "auto",
    *,
    alpha: float = 1.0,
    dtype: Any = None,
    out: object = None,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """A copy of alpha * numpy.transpose(a, axes), as the float type of `dtype` or of `out`.

    If it neither scales nor converts, it also takes integers of 32 and 64 bits.
    """
    name = None if dtype is None else dtype_name(dtype)
    return core.permute(a, axes, alpha, name, out, backend, queue, sync)


def reduce(
    a: object,
    op: str = "sum",
    axes: int | Iterable[int] | None = None,
    backend: str = "auto",
    *,
    keepdims: bool = False,
    out: object = None,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The "sum", "product", "min" or "max" over `axes`, or with none, over all. A NaN wins."""
    return core.reduce_axes(a, op, axes, keepdims, out, backend, queue, sync)


def elementwise(
    op: str | tuple[str, str],
    a: object,
    b: object,
    c: object = None,
    backend: str = "auto",
    *,
    modes: str | None = None,
    scales: Sequence[float] | None = None,
    out: object = None,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """op(a, b), or with c and a pair of operations, op[1](op[0](a, b), c).

    An operation is "add", "sub", "mul", "div", "min" or "max". Each input is first multiplied by
    its entry in `scales`. They broadcast as in NumPy, or as `modes` such as "ij,j->ji" says. `out`
    may be an input that has its modes.
    """
    operands = (a, b) if c is None else (a, b, c)
    steps = tuple(op) if isinstance(op, tuple | list) else (op,) * (len(operands) - 1)
    if len(steps) != len(operands) - 1:
        raise InvalidArgumentError(
            f"{len(operands)} inputs need {len(operands) - 1} in op, got {len(steps)}"
        )
    if scales is not None and (not isinstance(scales, Sized) or len(scales) != len(operands)):
        raise InvalidArgumentError(f"scales must have a number for each input, got {scales!r}")
    factors = (1.0,) * len(operands) if scales is None else tuple(scales)
    if modes is None:
        modes = "...,..." if c is None else "...,...,..."
    elif isinstance(modes, str) and "->" not in modes:
        raise InvalidArgumentError(f"modes must name the output's too, after '->', got {modes!r}")
    return core.elementwise(
        steps[0], steps[-1], operands, modes, factors, out, backend, queue, sync
    )


def conv2d(
    x: object,
    w: object,
    bias: object = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | str = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """As torch.nn.functional.conv2d, which does not flip the filters.

    x is (batch, channels, height, width), and w is (filters, channels / groups, height, width).
    The padding is zeros: a number, a pair, "same" or "valid".
    """
    return core.conv2d(x, w, bias, stride, padding, dilation, groups, backend, queue, sync)


def softmax(
    x: object,
    axis: int = -1,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """exp(x) / sum(exp(x)) along `axis`, without overflow."""
    return core.softmax(x, axis, backend, queue, sync)


def attention(
    q: object,
    k: object,
    v: object,
    causal: bool = False,
    scale: float | None = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """softmax(scale q k') v, without storing the scores. The scale is 1 / sqrt(head size).

    Each is (..., heads, length, head size), and the leading axes broadcast. k and v may have one
    head for each group of q's. If it is causal, query i sees the keys up to i.
    """
    return core.attention(q, k, v, causal, scale, backend, queue, sync)


def sort(
    x: object,
    axis: int = -1,
    descending: bool = False,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
    return_indices: bool = False,
) -> Any:
    """A sorted copy of x. With `return_indices`, also what `argsort` gives, for the cost of one."""
    both = core.sort(x, axis, descending, True, bool(return_indices), backend, queue, sync)
    return both if return_indices else both[0]


def argsort(
    x: object,
    axis: int = -1,
    descending: bool = False,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The int64 indices along `axis` that sort x."""
    return core.sort(x, axis, descending, False, True, backend, queue, sync)[1]


def topk(
    x: object,
    k: int,
    axis: int = -1,
    largest: bool = True,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> tuple[Any, Any]:
    """The k largest or smallest elements along `axis`, the best first, and their int64 indices."""
    return core.top_k(x, k, axis, largest, backend, queue, sync)


def cumsum(
    x: object,
    axis: int | None = None,
    out: object = None,
    backend: str = "auto",
    *,
    queue: Queue | None = None,
    sync: bool = False,
) -> Any:
    """The running sums along `axis`, or with none, over all of x as a vector.

    As in NumPy, integers are summed in 64 bits, unless `out` has their own type. `out` may be x.
    """
    return core.scan(x, axis, out, False, backend, queue, sync)


def list_bindings() -> tuple[str, ...]:
    """The names of this module's operations."""
    return bindings_of("tensor")


def supports(
    operation: str, *, backend: str | None = None, dtype: Any = None, available: bool = False
) -> bool:
    """navatala_gpu.supports, for this module's operations."""
    return module_supports("tensor", operation, backend=backend, dtype=dtype, available=available)
