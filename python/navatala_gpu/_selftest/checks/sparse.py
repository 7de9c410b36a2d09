"""Sparse products, sums and triangles, against SciPy in float64."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from ... import sparse
from ..comparisons import EXACT, FEW_ROUNDINGS, summing
from ..entry import REALS, Comparisons, check, check_routes
from ..trial import Trial

_ROWS, _COLS = 1031, 3001
_LONGEST = 2500


def _matrix(trial: Trial, lengths: Sequence[int], cols: int) -> Any:
    rows = [np.sort(trial.random.choice(cols, length, replace=False)) for length in lengths]
    parts = trial.reals(sum(lengths)), np.concatenate(rows), np.cumsum([0, *lengths])
    return scipy.sparse.csr_array(parts, (len(lengths), cols))


def _uneven(trial: Trial, *long: int, rows: int = _ROWS, cols: int = _COLS) -> Any:
    """Rows of up to 9 entries, some of them empty, and a few long ones."""
    lengths = [*trial.random.integers(0, 10, rows - len(long)), *long]
    return _matrix(trial, list(trial.random.permutation(lengths)), cols)


def _placed(trial: Trial, matrix: Any) -> sparse.CSRMatrix:
    return sparse.asmatrix(matrix.astype(trial.dtype), trial.device)


def _entries(trial: Trial, found: sparse.CSRMatrix, expected: Any, sizes: Any) -> Comparisons:
    """`sizes` has the sums of the terms' sizes, and so an entry wherever the result must."""
    sizes = sizes.tocsr().sorted_indices()
    yield trial.same("the row offsets", found.row_offsets, sizes.indptr)
    yield trial.same("the columns", found.col_indices, sizes.indices)
    yield trial.close("the values", found.values, expected[sizes.tocoo().coords], sizes.data)


@check("sparse.CSRMatrix", EXACT, dtypes=REALS)
def conversions(trial: Trial) -> Comparisons:
    a = _uneven(trial, _LONGEST, 700) + scipy.sparse.eye_array(_ROWS, _COLS)
    a.data = trial.reals(a.nnz)
    yield from _entries(trial, _placed(trial, a).T, a.T.tocsr(), abs(a.T))
    yield trial.same("the diagonal", _placed(trial, a).diagonal(), a.diagonal())
    order, listed = trial.random.permutation(a.nnz), a.tocoo()
    down, across = (trial.put(index[order], "int32") for index in listed.coords)
    found = sparse.CSRMatrix.from_coo(down, across, trial.put(listed.data[order]), shape=a.shape)
    yield from _entries(trial, found, a, abs(a))


# On a GPU the longest row chooses the kernel, and for staged rows its depth.
@check("sparse.csr_spmv", summing(_LONGEST), "long rows", longest=[_LONGEST])
@check("sparse.csr_spmv", summing(48), "short rows", longest=[9, 48])
def spmv(trial: Trial, longest: Sequence[int]) -> Comparisons:
    for length, index in [*((length, "uint32") for length in longest), (longest[0], "int64")]:
        a, x = _uneven(trial, *[length] * (2 if length > 48 else 700)), trial.reals(_COLS)
        arrays = trial.put(a.indptr, index), trial.put(a.indices, index), trial.put(a.data)
        y = sparse.csr_spmv(*arrays, trial.put(x), trial.poisoned(_ROWS), _ROWS, _COLS, a.nnz)
        yield trial.close(f"rows of {length} by {index}", y, a @ x, abs(a) @ np.abs(x))


@check("sparse.matmul", summing(_LONGEST), "dense")
def spmm(trial: Trial) -> Comparisons:
    a = _uneven(trial, _LONGEST)
    for columns in ((), (7,), (36,)):
        x, y = trial.reals(_COLS, *columns), trial.reals(_ROWS, *columns)
        found = sparse.matmul(_placed(trial, a), trial.put(x), trial.put(y), 0.75, -1.25)
        sizes = abs(a) @ np.abs(x) + np.abs(y)
        yield trial.close(f"by {x.shape}", found, 0.75 * (a @ x) - 1.25 * y, sizes)


@check("sparse.matmul", summing(900), "sparse")
def spgemm(trial: Trial) -> Comparisons:
    """Its rows are merged, hashed in each size of table, or sorted."""
    a, b = _uneven(trial, 20, 60, 200, 900, rows=259, cols=_ROWS), _uneven(trial)
    yield from _entries(trial, _placed(trial, a) @ _placed(trial, b), a @ b, abs(a) @ abs(b))


@check("sparse.add", FEW_ROUNDINGS)
def add(trial: Trial) -> Comparisons:
    a, b = _uneven(trial, 100, cols=131), _uneven(trial, 70, cols=131)
    found = sparse.add(_placed(trial, a), _placed(trial, b), 0.75, -1.25)
    yield from _entries(trial, found, 0.75 * a - 1.25 * b, abs(a) + abs(b))


# The diagonal is twice the rest of its row, so with rows scaled the condition number is at most 3.
@check_routes("sparse.solve_triangular", summing(700, amplified=3), ["lower", "upper"])
def solve_triangular(trial: Trial, route: str) -> Comparisons:
    rest = _uneven(trial, 700, rows=_COLS)
    rest = scipy.sparse.tril(rest, -1) + scipy.sparse.triu(rest, 1)
    a = (rest + scipy.sparse.diags_array(np.ceil(2 * abs(rest).sum(axis=1)) + 1)).tocsr()
    is_lower = route == "lower"
    triangle = (scipy.sparse.tril if is_lower else scipy.sparse.triu)(a, format="csr")
    for columns in ((), (9,)):
        b = trial.rounded(triangle @ trial.reals(_COLS, *columns))
        found = sparse.solve_triangular(_placed(trial, a), trial.put(b), lower=is_lower)
        expected = scipy.sparse.linalg.spsolve_triangular(triangle, b, is_lower)
        yield trial.close(f"b of {b.shape}", found, expected)
