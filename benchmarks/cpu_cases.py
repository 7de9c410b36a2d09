"""The cpu backend on NumPy arrays, beside NumPy and SciPy."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

import numpy as np
from scipy.linalg import get_blas_funcs

import navatala_gpu as ng
from comparison import Case, banded, poisson, relative_error, spmv_gigabytes, tolerance
from navatala_gpu import linalg
from timing import Contender, race

CPU = ng.Device("cpu")
_random = np.random.default_rng(0)


def _uniform(dtype: str, *shape: int) -> Any:
    return _random.random(shape).astype(dtype)


def copy_bandwidth() -> float:
    """With every core copying a part."""
    x, y = _uniform("float32", 2, 1 << 25)
    cores = os.cpu_count() or 1
    parts = np.array_split(y, cores), np.array_split(x, cores)
    with ThreadPoolExecutor(cores) as pool:
        copy = Contender(lambda: list(pool.map(np.copyto, *parts)))
        timing = race({"copy": copy}, on_host=True)["copy"]
    return float(2e-9 * x.nbytes / timing.median)


def _vector_cases(n: int, label: str, dtype: str, target: float | None) -> Iterator[Case]:
    x, y = _uniform(dtype, n), _uniform(dtype, n)
    wide, gigabytes = x.astype(np.float64), 1e-9 * x.nbytes
    blas = dict(zip("adn", get_blas_funcs(["axpy", "dot", "nrm2"], [x]), strict=True))
    after_axpy, limit = y + 0.5 * wide, tolerance(dtype)
    yield Case(
        f"axpy {label} {dtype}", CPU, lambda: linalg.axpy(x, y, 0.5),
        lambda: relative_error(y, after_axpy), limit,
        {"SciPy": Contender(lambda: blas["a"](x, y, n, 0.5))}, 3 * gigabytes, "GB/s", target,
    )  # fmt: skip
    yield Case(
        f"dot {label} {dtype}", CPU, lambda: linalg.dot(x, y),
        lambda: relative_error(linalg.dot(x, y), (wide * y).sum()), limit,
        {"SciPy": Contender(lambda: blas["d"](x, y))}, 2 * gigabytes, "GB/s",
    )  # fmt: skip
    yield Case(
        f"nrm2 {label} {dtype}", CPU, lambda: linalg.nrm2(x),
        lambda: relative_error(linalg.nrm2(x), np.sqrt((wide * wide).sum())), limit,
        {"SciPy": Contender(lambda: blas["n"](x))}, gigabytes, "GB/s",
    )  # fmt: skip


def _spmv_case(label: str, source: Any, target: float | None, *, raw: bool = False) -> Case:
    matrix, dtype = ng.sparse.CSRMatrix.from_scipy(source), source.dtype.name
    x, y = _uniform(dtype, matrix.cols), _uniform(dtype, matrix.rows)
    arrays = source.indptr, source.indices, source.data

    def call() -> object:
        if raw:
            return ng.sparse.csr_spmv(*arrays, x, y, matrix.rows, matrix.cols, matrix.nnz)
        return matrix.matvec(x, y)

    return Case(
        f"{'csr_spmv' if raw else 'matvec'} {label} {dtype}", CPU, call,
        lambda: relative_error(y, source @ x.astype(np.float64)), tolerance(dtype),
        {"SciPy": Contender(lambda: source @ x)}, spmv_gigabytes(source), "GB/s", target,
    )  # fmt: skip


def _gemm_case(n: int, dtype: str, impl: Literal["auto", "portable"], target: float | None) -> Case:
    a, b, c = _uniform(dtype, 3, n, n) - 0.5
    return Case(
        f"gemm {impl} {n}^3 {dtype}", CPU, lambda: linalg.gemm(a, b, c, impl=impl),
        lambda: relative_error(c, a.astype(np.float64) @ b), tolerance(dtype),
        {"NumPy": Contender(lambda: np.matmul(a, b, out=c))}, 2e-9 * n**3, "GFLOP/s", target,
    )  # fmt: skip


def cases() -> Iterator[Case]:
    yield from _vector_cases(16, "16", "float32", None)
    for dtype in ("float32", "float64"):
        yield from _vector_cases(1 << 24, "2^24", dtype, 1.0)
    yield _spmv_case("Poisson 128^3", poisson(128, "float64"), 1.3)
    yield _spmv_case("Poisson 128^3", poisson(128, "float64"), 1.3, raw=True)
    yield _spmv_case("Poisson 128^3", poisson(128, "float32"), 1.3)
    yield _spmv_case("100 a row", banded(100_000, 100, "float64"), 1.3)
    yield _gemm_case(8, "float32", "auto", None)
    yield _gemm_case(64, "float32", "auto", None)
    for dtype in ("float32", "float64"):
        for n in (1023, 2048):
            yield _gemm_case(n, dtype, "auto", 0.9)
        yield _gemm_case(1023, dtype, "portable", None)
