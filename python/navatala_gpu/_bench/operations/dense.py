"""BLAS levels 2 and 3."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import scipy.linalg

from ... import linalg
from ..checks import close_to, probe_vector, product_of, tolerance, wide_product, windows
from ..data import output, uniform
from ..entry import (
    FLOATS,
    NEAR_COPY,
    NEAR_CUDA,
    Case,
    Function,
    Problem,
    Sizes,
    Target,
    Written,
    cpu_speedup,
    numpy_and_cupy,
    operation,
)

# In a shape, None stands for the size.
_Shape = tuple[int | None, ...]


def _extents(shape: _Shape, n: int) -> list[int]:
    return [extent or n for extent in shape]


def _label(shape: _Shape) -> str:
    return "x".join(str(extent or "{n}") for extent in shape)


def _gemv_cases(
    shape: _Shape, large: int, moderate: Sizes, tiny: Sizes, targets: Sequence[Target] = ()
) -> Iterator[Case]:
    for transposed in (False, True):
        label = _label(shape) + " transposed" * transposed
        options = {"shape": shape, "transposed": transposed}
        yield Case(large, moderate, tiny, label, targets=targets, options=options)


@operation(
    *_gemv_cases((None, None), 16384, 4096, 257, targets=NEAR_COPY),
    *_gemv_cases((None, None), 10001, (), ()),
    *_gemv_cases((None, 32), 1 << 22, 1 << 19, 2049, targets=NEAR_COPY),
    *_gemv_cases((32, None), 1 << 22, 1 << 19, 2049, targets=NEAR_COPY),
)
def gemv(n: int, dtype: str, shape: _Shape, transposed: bool) -> Problem:
    """A row-major matrix with a side of n, or its transpose, times a vector"""
    a = uniform(dtype, *_extents(shape, n))

    def view(a: Any) -> Any:
        return a.T if transposed else a

    rows, columns = view(a).shape
    x = uniform(dtype, columns, seed=1)
    return Problem(
        (a, x, output(dtype, rows)),
        lambda a, x, y: linalg.gemv(view(a), x, y),
        close_to(wide_product(view(a), x), math.sqrt(columns) / 12),
        tolerance(dtype, columns),
        {
            "NumPy": lambda _, a, x, y: np.matmul(view(a), x, out=y),
            "CuPy": lambda _, a, x, y: view(a).dot(x, out=y),
            "PyTorch": lambda torch, a, x, y: torch.mv(view(a), x, out=y),
        },
        bytes_moved=a.nbytes + (rows + columns) * a.itemsize,
    )


@operation(Case(8192, 4096, 257, "{n}x{n}"))
def ger(n: int, dtype: str) -> Problem:
    """a += alpha x y^T, with a side of n"""
    a, x, y = uniform(dtype, n, n), uniform(dtype, n, seed=1), uniform(dtype, n, seed=2)
    i, j = np.divmod(np.concatenate([np.arange(w.start, w.stop) for w in windows(a.size)]), n)
    blas = scipy.linalg.get_blas_funcs("ger", dtype=dtype)

    def by_cublas(cupy: Any, x: Any, y: Any, a: Any) -> Any:
        cupy.cublas.ger(0.5, y, x, a.T)
        return a

    return Problem(
        (x, y, Written(a)),
        lambda x, y, a: linalg.ger(x, y, a, 0.5),
        close_to(a[i, j] + 0.5 * x[i].astype(np.float64) * y[j]),
        tolerance(dtype),
        {
            "SciPy": lambda _, x, y, a: blas(0.5, y, x, a=a.T, overwrite_a=True).T,
            "CuPy": by_cublas,
            "PyTorch": lambda _, x, y, a: a.addr_(x, y, alpha=0.5),
        },
        bytes_moved=2 * a.nbytes,
        sampled=True,
    )


_MATMUL: dict[str, Function] = {
    **numpy_and_cupy(lambda xp, a, b, c: xp.matmul(a, b, out=c)),
    "PyTorch": lambda torch, a, b, c: (torch.mm if a.ndim == 2 else torch.bmm)(a, b, out=c),
}
_LEVEL = Target("speedup", 0.95), NEAR_CUDA
_CLOSER = Target("speedup", 0.97), NEAR_CUDA


def _shaped(shape: _Shape, large: int, moderate: int, tiny: int) -> Case:
    label = "batched " * (len(shape) == 4) + _label(shape)
    return Case(large, moderate, tiny, label, targets=_LEVEL, options={"shape": shape})


def _portable(large: Sizes, moderate: Sizes, *targets: Target, dtype: str = "float32") -> Case:
    return Case(large, moderate, (), "portable {n}^3", dtype, targets, {"impl": "portable"})


def _native(large: Sizes, *targets: Target, dtype: str = "float16") -> Case:
    return Case(large, (), (), "native {n}^3", dtype, targets, {"impl": "native"})


@operation(
    Case((64, 128, 256, 512, 1000, 1024, 2048), (8, 64, 256), (8, 129), "{n}^3", targets=_LEVEL),
    Case((4096, 4097), (1023, 2048), (), "{n}^3", targets=[*_CLOSER, cpu_speedup(0.9)]),
    Case(8192, label="{n}^3", targets=_LEVEL),
    Case(4096, (1023, 2048), 65, "{n}^3", "float64", [*_CLOSER, cpu_speedup(0.9)]),
    Case(4096, 256, 65, "{n}^3", "float16", _LEVEL),
    _shaped((None, 32, 32, 32), 16384, 1024, 5),
    _shaped((None, 16, 64), 1 << 20, 1 << 17, 1025),
    _shaped((64, 64, None), 1 << 20, 1 << 16, 1025),
    _portable((64, 1000), 1023),
    _portable(
        4096, (), Target("speedup", 0.8, ("cuda", "opencl")), Target("speedup", 0.7, ("vulkan",))
    ),
    _portable(4097, (), Target("speedup", 0.65, ("cuda", "opencl"))),
    _portable(4096, 1023, dtype="float64"),
    _native(4096, Target("speedup", 0.45), Target("speedup", 0.3, ("vulkan",))),
    _native((1000, 4097)),
    _native((1000, 4096, 4097), dtype="float64"),
    dtypes=FLOATS,
)
def gemm(
    n: int,
    dtype: str,
    shape: _Shape = (None,) * 3,
    impl: Literal["auto", "native", "portable"] = "auto",
) -> Problem:
    """The matrix product, also called matmul, of shape [batch x] m x n x k"""
    *batch, rows, columns, depth = _extents(shape, n)
    a, b = uniform(dtype, *batch, rows, depth), uniform(dtype, *batch, depth, columns, seed=1)
    return Problem(
        (a, b, output(dtype, *batch, rows, columns)),
        lambda a, b, c: linalg.gemm(a, b, c, impl=impl),
        product_of(a, b),
        tolerance(dtype, depth),
        _MATMUL,
        flops=2 * a.size * columns,
        route=linalg.last_gemm_impl,
    )


@operation(Case(4096, 1024, 129, "{n}^3"))
def syrk(n: int, dtype: str) -> Problem:
    """Both triangles of a @ a.T, with a side of n"""
    a = uniform(dtype, n, n)
    return Problem(
        (a, output(dtype, n, n)),
        linalg.syrk,
        product_of(a, a.T),
        # The terms on the diagonal are all positive, so their roundings are larger.
        4 * tolerance(dtype, n),
        {
            **numpy_and_cupy(lambda xp, a, c: xp.matmul(a, a.T, out=c)),
            "PyTorch": lambda torch, a, c: torch.mm(a, a.T, out=c),
        },
        flops=n * n * (n + 1),
        route=linalg.last_gemm_impl,
    )


@operation(Case(4096, 1024, 129, "{n}^3"))
def trsm(n: int, dtype: str) -> Problem:
    """A lower triangular solve, with n unknowns and n right-hand sides"""
    a = np.tril(uniform(dtype, n, n) / math.sqrt(n))
    np.fill_diagonal(a, 1.5 + uniform(dtype, n, seed=2))
    b, v = uniform(dtype, n, n, seed=1), probe_vector(n)
    close = close_to(wide_product(b, v))

    def by_cupy(_: Any, a: Any, b: Any, x: Any) -> Any:
        from cupyx.scipy.linalg import solve_triangular  # noqa: PLC0415 (it may not be installed)

        return solve_triangular(a, b, lower=True)

    return Problem(
        (a, b, output(dtype, n, n)),
        lambda a, b, x: linalg.trsm(a, b, x, lower=True),
        lambda x: close(wide_product(a, wide_product(x, v))),
        tolerance(dtype, n),
        {
            "SciPy": lambda _, a, b, x: scipy.linalg.solve_triangular(
                a, b, lower=True, check_finite=False
            ),
            "CuPy": by_cupy,
            "PyTorch": lambda torch, a, b, x: torch.linalg.solve_triangular(a, b, upper=False),
        },
        flops=n**3,
        route=linalg.last_gemm_impl,
    )
