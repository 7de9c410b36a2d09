"""Renders the measured traffic of an iteration, and the model of weak scaling that follows from it.

    python tools/scaling.py benchmarks/scaling.json docs/SCALING.md

It fills what lies between ``<!-- NAME -->`` and ``<!-- end -->``. The page explains the model.
"""

import json
import math
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from markup import filled, table
from navatala_gpu._files import write_atomically

Record = dict[str, Any]
_METHODS = {"jacobi": "Jacobi", "amg": "AMG"}
_GPUS = 1, 8, 64, 512, 1024
# Assumed, in seconds and bytes a second.
_LATENCY, _EACH_MESSAGE, _NETWORK, _BUS, _SMALL_VISIT = 2e-6, 1e-6, 25e9, 25e9, 50e-6
# As runtime/src/ops/amg has them.
_LEAST_ROWS, _MOST_VISITS, _LAST_LEVEL = 8192, 16, 100


def level_rows(total: float, like: list[int]) -> list[float]:
    """The first four steps coarsen as in a measured hierarchy, and the rest as the fourth."""
    ratios, rows = [fine / coarse for fine, coarse in pairwise(like[:5])], [total]
    while rows[-1] > _LAST_LEVEL:
        rows.append(rows[-1] / ratios[min(len(rows), len(ratios)) - 1])
    return rows


def _visits(depth: int) -> int:
    return int(min(2**depth, _MOST_VISITS))


def exchanges_of(rows: list[float]) -> int:
    """Of an iteration with a W cycle: its own product, six in a visit, and one between two."""
    shared = [depth for depth, count in enumerate(rows) if count >= 2 * _LEAST_ROWS]
    return 1 + sum(
        6 * _visits(d) + (_visits(d) // 2 if 2**d <= _MOST_VISITS else 0) for d in shared
    )


def _modelled(data: Record, method: str, gpus: int) -> tuple[float, float, float, float]:
    """The exchanges, messages, bytes and seconds of an iteration."""
    side, alone = data["overhead"]["side"], data["overhead"]["alone"][method]["seconds"]
    if gpus == 1:
        return 0, 0, 0, alone
    beside = data["overhead"]["shared"][method]
    corner, inner = data["traffic"]
    run = corner if gpus <= corner["ranks"] else inner
    measured, reductions = run[method], run[method]["reductions"]
    exchanges, small_visits = measured["exchanges"], 0
    if method == "amg":
        rows, own = (level_rows(count * side**3, corner["rows"]) for count in (gpus, 1))
        exchanges = exchanges_of(rows)
        small_visits = sum(map(_visits, range(len(own), len(rows))))
    messages = exchanges * measured["messages"] / measured["exchanges"]
    sent = measured["bytes"] * (side / run["side"]) ** 2
    wait = (beside["seconds"] - alone) / (beside["exchanges"] + reductions + 1)
    seconds = (
        alone
        + wait * (exchanges + reductions + 1)
        + _LATENCY * (exchanges + 2 * reductions * math.log2(gpus))
        + _EACH_MESSAGE * messages
        + sent * (1 / _NETWORK + 2 / _BUS)
        + _SMALL_VISIT * small_visits
    )
    return exchanges, messages, sent, seconds


def _traffic(data: Record) -> Iterator[list[object]]:
    for run in data["traffic"]:
        for method, name in _METHODS.items():
            counts = (
                f"{run[method][key]:,.0f}"
                for key in ("exchanges", "messages", "bytes", "reductions")
            )
            yield [run["ranks"], f"{run['side']}³", name, *counts]


def _levels(data: Record) -> Iterator[list[object]]:
    for run in ({"ranks": 1, **data["overhead"], **data["overhead"]["alone"]}, *data["traffic"]):
        holders = ", ".join(map(str, run["holders"]))
        yield [run["ranks"], f"{run['side']}³", f"{run['rows'][0]:,}", holders, run["iterations"]]


def _overhead(data: Record) -> Iterator[list[object]]:
    for method, name in _METHODS.items():
        runs = (data["overhead"][kind][method] for kind in ("alone", "shared"))
        yield [name, *(f"{1e3 * run['seconds']:.2f} ms" for run in runs)]


def _model(data: Record) -> Iterator[list[object]]:
    for method, name in _METHODS.items():
        for gpus in _GPUS:
            exchanges, messages, sent, seconds = _modelled(data, method, gpus)
            efficiency = _modelled(data, method, 1)[-1] / seconds
            counts = f"{gpus:,}", f"{exchanges:.0f}", f"{messages:,.0f}", f"{sent / 1e6:.1f}"
            yield [name, *counts, f"{1e3 * seconds:.2f} ms", f"{efficiency:.0%}"]


def render(page: str, data: Record) -> str:
    size, counts = ["Ranks", "Rows a rank"], ["Exchanges", "Messages"]
    tables = {
        "traffic": table([*size, "CG with", *counts, "Bytes", "All-reduces"], _traffic(data)),
        "levels": table([*size, "Rows", "Ranks on each level", "Iterations"], _levels(data)),
        "overhead": table(["CG with", "Alone", "As a rank"], _overhead(data)),
        "model": table(
            ["CG with", "GPUs", *counts, "MB", "Modelled time", "Modelled efficiency"], _model(data)
        ),
    }
    return filled(page, tables)


if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    rendered = render(target.read_text(encoding="utf-8"), json.loads(source.read_bytes()))
    write_atomically(target, rendered.encode())
