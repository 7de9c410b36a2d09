"""Sparse matrices. The size is the number of rows, and a stencil takes the nearest cube."""

from typing import Any

import numpy as np
import scipy.sparse

from ... import sparse
from ...runtime import Device
from ..checks import LONG_SUM, acts_like, close_to, equal_to, probe_vector, tolerance, wide_product
from ..cusparse import SPMV_PEERS
from ..data import output, permutation, uniform
from ..entry import (
    NEAR_CUDA,
    Call,
    Case,
    Function,
    Prepared,
    Problem,
    Sizes,
    Target,
    cpu_speedup,
    operation,
    scipy_and_cupy,
)
from ..matrices import csr_bytes, matrix

_BESIDE_CUSPARSE = Target("mean_speedup", 1.0), Target("speedup", 0.75), NEAR_CUDA
_SPMM_COLUMNS = 16


def _case(
    structure: str,
    large: Sizes,
    moderate: Sizes,
    tiny: Sizes,
    *targets: Target,
    dtype: str = "float64",
) -> Case:
    label = structure + (" {side}^3" if structure.endswith("point") else " {n}")
    return Case(large, moderate, tiny, label, dtype, targets, {"structure": structure})


def _product_with_vector(a: Any, ours: Function) -> Problem:
    dtype, lengths = a.dtype.name, np.diff(a.indptr)
    x = uniform(dtype, a.shape[1], seed=1)
    return Problem(
        (a, x, output(dtype, a.shape[0])),
        ours,
        close_to(a @ x.astype(np.float64), np.sqrt(lengths) / 12),
        tolerance(dtype, lengths.max()),
        {
            "SciPy": lambda _, a, x, y: a @ x,
            **SPMV_PEERS,
            "PyTorch": lambda torch, a, x, y: torch.mv(a, x),
        },
        bytes_moved=csr_bytes(a) + 2 * x.nbytes,
    )


@operation(
    _case(
        "7-point",
        256**3,
        128**3,
        16**3,
        *_BESIDE_CUSPARSE,
        Target("speedup", 1.2, ("cuda", "opencl")),
        cpu_speedup(1.3),
    ),
    _case("7-point", 256**3, 128**3, 16**3, cpu_speedup(1.3), dtype="float32"),
    _case("27-point", 128**3, 64**3, 10**3, *_BESIDE_CUSPARSE),
    _case("banded", 1 << 21, 1 << 18, 1001, *_BESIDE_CUSPARSE),
    _case("long rows", 1 << 18, 50_000, 301, *_BESIDE_CUSPARSE, cpu_speedup(1.3)),
    _case("few huge rows", 1 << 22, 1 << 20, 5001, *_BESIDE_CUSPARSE),
    _case("power law", 1 << 22, 1 << 19, 3001, *_BESIDE_CUSPARSE),
    _case("random columns", 1 << 21, 1 << 18, 1001, *_BESIDE_CUSPARSE),
)
def spmv(n: int, dtype: str, structure: str) -> Problem:
    """CSRMatrix.matvec, with n rows"""
    return _product_with_vector(matrix(structure, n, dtype), lambda a, x, y: a.matvec(x, y))


@operation(_case("7-point", 128**3, 128**3, 16**3, cpu_speedup(1.3)))
def csr_spmv(n: int, dtype: str, structure: str) -> Problem:
    """SpMV from bare arrays, whose indices are checked at each call, with n rows"""
    source = matrix(structure, n, dtype)

    def from_arrays(device: Device, a: sparse.CSRMatrix, x: Any, y: Any) -> Call:
        arrays: tuple[Any, Any, Any] = a.row_offsets, a.col_indices, a.values
        if device == "cpu":
            arrays = source.indptr, source.indices, source.data
        sizes = a.rows, a.cols, a.nnz
        return lambda: sparse.csr_spmv(*arrays, x, y, *sizes)

    return _product_with_vector(source, Prepared(from_arrays))


@operation(_case("7-point", 100**3, 64**3, 10**3, cpu_speedup(1.0, "SciPy")))
def spmm(n: int, dtype: str, structure: str) -> Problem:
    """A matrix of n rows times 16 dense columns"""
    a = matrix(structure, n, dtype)
    x, v = uniform(dtype, a.shape[1], _SPMM_COLUMNS, seed=1), probe_vector(_SPMM_COLUMNS)
    close = close_to(a @ wide_product(x, v))

    def by_columns(cupy: Any, a: Any, x: Any, out: Any) -> Call:
        columns = cupy.asfortranarray(x)  # It would otherwise make this copy at each call.
        return lambda: a @ columns

    return Problem(
        (a, x, output(dtype, *x.shape)),
        sparse.matmul,
        lambda y: close(wide_product(y, v)),
        tolerance(dtype),
        {
            "SciPy": lambda _, a, x, out: a @ x,
            "CuPy": Prepared(by_columns),
            "PyTorch": lambda _, a, x, out: a @ x,
        },
        bytes_moved=csr_bytes(a) + 2 * x.nbytes,
    )


_OVER_SCIPY = cpu_speedup(1.0, "SciPy")


@operation(
    _case(
        "7-point",
        128**3,
        64**3,
        10**3,
        Target("speedup", 1.0),
        Target("memory_ratio", 2.0, ("cpu", "cuda", "opencl", "vulkan")),
        NEAR_CUDA,
        _OVER_SCIPY,
    ),
    _case("27-point", 56**3, 28**3, 6**3, _OVER_SCIPY),
    _case("power law", 1 << 18, 1 << 15, 501, _OVER_SCIPY),
)
def spgemm(n: int, dtype: str, structure: str) -> Problem:
    """The sparse product A @ A, with n rows"""
    a = matrix(structure, n, dtype)

    def square(_: Any, a: Any) -> Any:
        return a @ a

    return Problem(
        (a,),
        lambda a: a @ a,
        acts_like(lambda v: a @ (a @ v), a.shape[1]),
        tolerance(dtype, LONG_SUM),
        {**scipy_and_cupy(square), "PyTorch": square},
        flops=2 * int(np.diff(a.indptr)[a.indices].sum(dtype=np.int64)),
    )


_MEDIUM = _case("7-point", 100**3, 64**3, 10**3)


@operation(_MEDIUM)
def sparse_transpose(n: int, dtype: str, structure: str) -> Problem:
    """A.T in compressed rows, with n rows"""
    a = matrix(structure, n, dtype)
    return Problem(
        (a,),
        lambda a: a.T,
        acts_like(lambda v: a.T @ v, a.shape[0]),
        tolerance(dtype),
        scipy_and_cupy(lambda _, a: a.T.tocsr()),
        bytes_moved=2 * csr_bytes(a),
    )


@operation(_MEDIUM)
def sparse_add(n: int, dtype: str, structure: str) -> Problem:
    """The sum of a stencil and a matrix with rows of a power law, with n rows"""
    a = matrix(structure, n, dtype)
    b = matrix("power law", a.shape[0], dtype)
    return Problem(
        (a, b),
        sparse.add,
        acts_like(lambda v: a @ v + b @ v, a.shape[1]),
        tolerance(dtype, LONG_SUM),
        {**scipy_and_cupy(lambda _, a, b: a + b), "PyTorch": lambda _, a, b: a + b},
        bytes_moved=2 * (csr_bytes(a) + csr_bytes(b)),
    )


@operation(_MEDIUM)
def sparse_diagonal(n: int, dtype: str, structure: str) -> Problem:
    """A.diagonal(), with n rows"""
    a = matrix(structure, n, dtype)
    return Problem(
        (a,),
        lambda a: a.diagonal(),
        equal_to(a.diagonal()),
        peers=scipy_and_cupy(lambda _, a: a.diagonal()),
    )


@operation(_MEDIUM)
def from_coo(n: int, dtype: str, structure: str) -> Problem:
    """A matrix of n rows from its entries, which are out of order"""
    a = matrix(structure, n, dtype)
    entries, order = a.tocoo(), permutation(a.nnz)

    def by_cupy(_: Any, i: Any, j: Any, values: Any) -> Any:
        from cupyx.scipy.sparse import coo_matrix  # noqa: PLC0415 (it may not be installed)

        return coo_matrix((values, (i, j)), a.shape).tocsr()

    return Problem(
        (entries.row[order], entries.col[order], entries.data[order]),
        lambda i, j, values: sparse.CSRMatrix.from_coo(i, j, values, shape=a.shape),
        acts_like(lambda v: a @ v, a.shape[1]),
        tolerance(dtype),
        {
            "SciPy": lambda _, i, j, values: scipy.sparse.csr_array((values, (i, j)), a.shape),
            "CuPy": by_cupy,
        },
    )


@operation(_MEDIUM)
def solve_triangular(n: int, dtype: str, structure: str) -> Problem:
    """A solve with the lower triangle of a stencil of n rows"""
    below = scipy.sparse.tril(matrix(structure, n, dtype), -1)
    diagonal = scipy.sparse.diags_array(2.5 + uniform(dtype, below.shape[0], seed=2))
    a, b = scipy.sparse.csr_array(below + diagonal), uniform(dtype, below.shape[0], seed=1)
    close = close_to(b)

    def by_cupy(_: Any, a: Any, b: Any, x: Any) -> Any:
        from cupyx.scipy.sparse import linalg  # noqa: PLC0415 (it may not be installed)

        return linalg.spsolve_triangular(a, b)

    return Problem(
        (a, b, output(dtype, len(b))),
        lambda a, b, x: sparse.solve_triangular(a, b, x, lower=True),
        lambda x: close(a @ x.astype(np.float64)),
        tolerance(dtype),
        {
            "SciPy": lambda scipy, a, b, x: scipy.sparse.linalg.spsolve_triangular(a, b),
            # Our analysis is kept in the matrix.
            "CuPy (analyses at each call)": by_cupy,
        },
        bytes_moved=csr_bytes(a) + 2 * b.nbytes,
    )
