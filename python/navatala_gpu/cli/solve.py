"""``navatala solve``: solves a system from Matrix Market files."""

import argparse
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from .. import sparse
from ..errors import InvalidShapeError
from ..sparse._placement import choose_device, sparse_if_dense
from ..sparse.solvers import SolveResult, failure_of, run_solver
from ._convergence_plot import check_plot, write_plot
from ._outputs import check_outputs

_LINES_SECONDS = 5.0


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


@contextmanager
def _progress(rtol: float) -> Iterator[Callable[[int, float], None]]:
    """A bar of the digits gained, or with no terminal, a line every few seconds."""
    console = Console(stderr=True)
    columns = BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    last_line = time.monotonic()

    def digits(residual: float) -> float:
        return -math.log10(min(1.0, max(residual, 1e-16)))

    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("setting up", total=digits(rtol) or 1)

        def show(iteration: int, residual: float) -> None:
            nonlocal last_line
            words = f"iteration {iteration}, residual {residual:.1e}"
            bar.update(task, completed=digits(residual), description=words)
            if not console.is_terminal and time.monotonic() - last_line > _LINES_SECONDS:
                last_line = time.monotonic()
                console.print(words)

        yield show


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
    with _progress(rtol) as show:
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
