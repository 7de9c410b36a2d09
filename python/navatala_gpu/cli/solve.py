"""``navatala solve``: solves a system from Matrix Market files."""

import argparse
import itertools
import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import sparse
from .._progress import progress_display
from .._ranks import Ranks
from ..distributed import Matrix
from ..errors import InvalidShapeError
from ..sparse._placement import choose_device, sparse_if_dense
from ..sparse.solvers import SolveResult, failure_of, run_solver
from ._convergence_plot import check_plot, write_plot
from ._outputs import check_outputs, where


def _read_system(args: argparse.Namespace) -> tuple[Any, Any]:
    matrix = sparse_if_dense(sparse.read_matrix_market(args.matrix), "A").to_scipy()
    if matrix.shape[0] != matrix.shape[1]:
        raise InvalidShapeError(f"{args.matrix} must be square, got {matrix.shape}")
    b = matrix @ np.ones(matrix.shape[1]) if args.b is None else sparse.read_matrix_market(args.b)
    if b.shape[0] != matrix.shape[0]:
        raise InvalidShapeError(
            f"{args.b} must have {matrix.shape[0]} rows to match the matrix, got {b.shape[0]}"
        )
    if isinstance(b, sparse.CSRMatrix):
        b = b.to_scipy().toarray()
    # What overflows is infinite, and the solver says where.
    with np.errstate(over="ignore"):
        return matrix.astype(args.dtype, copy=False), b.astype(args.dtype, copy=False)


def _digits(residual: float) -> float:
    return -math.log10(min(1.0, max(residual, 1e-16)))


def _described(result: SolveResult) -> list[dict[str, Any]]:
    return [
        {**vars(column), "converged": column.converged, "history": column.history.tolist()}
        for column in result.columns
    ]


def _runs_of_rows(matrix: Any, b: Any, count: int) -> Iterator[tuple[Any, Any]]:
    """Of about equal work."""
    work = matrix.indptr + np.arange(matrix.shape[0] + 1)
    bounds = np.searchsorted(work, np.linspace(0, work[-1], count + 1))
    return ((matrix[start:end], b[start:end]) for start, end in itertools.pairwise(bounds))


def _own_system(args: argparse.Namespace, ranks: Ranks) -> tuple[Any, Any]:
    """Rank 0 reads it."""
    shares: Iterator[tuple[Any, Any]] = iter(())
    if ranks.is_root:
        matrix, b = _read_system(args)
        source = "b = A @ ones" if args.b is None else f"b from {args.b}"
        print(
            f"{args.matrix}: {matrix.shape[0]:,} rows, {matrix.nnz:,} entries; {source}", flush=True
        )
        if ranks.size == 1:
            return matrix, b
        shares = _runs_of_rows(matrix, b, ranks.size)
    rows, own_b = ranks.scatter(shares)
    return Matrix(rows), own_b


def run(args: argparse.Namespace, ranks: Ranks) -> dict[str, Any]:
    if ranks.is_root:
        check_outputs(
            [args.output, args.plot, args.json], list(filter(None, [args.matrix, args.b]))
        )
        if args.plot:
            check_plot(args.plot)
    device = choose_device(args.backend, args.dtype, [], ranks)
    rtol = args.rtol if args.rtol is not None else 1e-8 if args.dtype == "float64" else 1e-5
    matrix, b = _own_system(args, ranks)

    start = time.perf_counter()
    with progress_display(_digits(rtol)) as display:

        def show(iteration: int, residual: float) -> None:
            display(_digits(residual), f"iteration {iteration}, residual {residual:.1e}")

        result = run_solver(
            matrix, b, None, args.precond, device,
            method=args.method, rtol=rtol, maxiter=args.maxiter, on_progress=show,
        )  # fmt: skip
    seconds = time.perf_counter() - start
    if result.converged:
        print(result.message)
    print(f"{seconds:.3g} s in {args.dtype} on {where(device, ranks)}, with any compiling")

    if args.output and (pieces := ranks.gather(result.x)):
        sparse.write_matrix_market(
            args.output, np.concatenate(pieces), comment=failure_of(result) or result.message
        )
    if args.plot and ranks.is_root:
        title = f"{args.matrix.name}: {result.method}, {result.precond or 'no preconditioner'}"
        write_plot(args.plot, title, result.columns, rtol)
    return {
        "device": str(device),
        "ranks": ranks.size,
        "dtype": args.dtype,
        "rows": matrix.shape[0],
        "nnz": matrix.nnz,
        "rtol": rtol,
        "seconds": seconds,
        "converged": result.converged,
        "iterations": result.iterations,
        "residual": result.residual,
        "columns": _described(result),
        "failure": failure_of(result),
    }
