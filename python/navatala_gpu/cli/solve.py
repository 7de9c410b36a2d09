"""``navatala solve``: solves a system from Matrix Market files."""

import argparse
import math
import time
from typing import Any

import numpy as np

from .. import sparse
from .._progress import progress_display
from ..errors import InvalidShapeError
from ..sparse._placement import choose_device, sparse_if_dense
from ..sparse.solvers import SolveResult, failure_of, run_solver
from ._convergence_plot import check_plot, write_plot
from ._outputs import check_outputs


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


def run(args: argparse.Namespace) -> dict[str, Any]:
    check_outputs([args.output, args.plot, args.json], list(filter(None, [args.matrix, args.b])))
    if args.plot:
        check_plot(args.plot)
    device = choose_device(args.backend, args.dtype, [])
    rtol = args.rtol if args.rtol is not None else 1e-8 if args.dtype == "float64" else 1e-5
    matrix, b = _read_system(args)
    source = "b = A @ ones" if args.b is None else f"b from {args.b}"
    print(f"{args.matrix}: {matrix.shape[0]:,} rows, {matrix.nnz:,} entries; {source}", flush=True)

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
    print(f"{seconds:.3g} s in {args.dtype} on {device} ({device.name}), with any compiling")

    if args.output:
        sparse.write_matrix_market(
            args.output, result.x, comment=failure_of(result) or result.message
        )
    if args.plot:
        title = f"{args.matrix.name}: {result.method}, {result.precond or 'no preconditioner'}"
        write_plot(args.plot, title, result.columns, rtol)
    return {
        "device": str(device),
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
