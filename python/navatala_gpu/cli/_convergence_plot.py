"""A picture of how the residual fell."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._files import open_atomically, os_errors_for
from ..errors import InvalidArgumentError, NotFoundError
from ..sparse.solvers import Convergence

_SUFFIXES = (".png", ".svg", ".pdf")
_MOST_LABELS = 10
_MOST_MARKERS = 60


def check_plot(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InvalidArgumentError(f"--plot takes a {', '.join(_SUFFIXES)} file, got {path}")
    if importlib.util.find_spec("matplotlib") is None:
        raise NotFoundError("--plot needs matplotlib: run 'pip install matplotlib'")


def write_plot(path: Path, title: str, columns: Sequence[Convergence], rtol: float) -> None:
    from matplotlib.figure import Figure  # noqa: PLC0415 (it is optional)
    from matplotlib.ticker import MaxNLocator  # noqa: PLC0415

    figure = Figure(figsize=(7, 4.2), dpi=150, layout="constrained")
    axes = figure.subplots()
    axes.set(yscale="log", xlabel="iteration", ylabel="|b - Ax| / |b|")
    axes.set_title(title, parse_math=False)
    for number, column in enumerate(columns):
        label = f"column {number + 1}" if 1 < len(columns) <= _MOST_LABELS else None
        marker = "." if column.iterations <= _MOST_MARKERS else ""
        axes.plot(np.ma.masked_equal(column.history, 0), marker=marker, label=label)
    ends = [column.iterations for column in columns], [c.residual or np.nan for c in columns]
    axes.plot(*ends, "kx", label="true residual of x")
    axes.axhline(rtol or np.nan, color="grey", linestyle="--", label="tolerance")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.legend()
    with os_errors_for(path), open_atomically(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower())
