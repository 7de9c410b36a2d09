"""Times the public Python calls beside their peers. The GPU cases need CuPy and PyTorch."""

import argparse
import importlib
import itertools
import re
import statistics
import subprocess
import sys
import tracemalloc
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.markup import escape
from rich.table import Table

import navatala_gpu as ng
import runtime_cases
from comparison import Case, measure
from navatala_gpu.cli import write_json

_IMPORT = """
import time, numpy
start = time.perf_counter()
from navatala_gpu import linalg, sparse
print(time.perf_counter() - start)
"""


def import_seconds() -> float:
    command = [sys.executable, "-c", _IMPORT]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(7))


def temporary_bytes(case: Case) -> int:
    """What one call takes from our allocator, from NumPy and from Python."""
    case.device.sync()
    case.device.empty_cache()
    tracemalloc.start()
    case.call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak + case.device.memory_usage().cached


def _time(seconds: float) -> str:
    return f"{1e6 * seconds:.1f} us" if seconds < 1e-4 else f"{1e3 * seconds:.3f} ms"


def _table(rows: list[dict[str, Any]]) -> Table:
    heads = "case", "backend", "ran", "time", "spread", "first", "rate", "of copy", "of CUDA"
    table = Table(*heads, "best peer", "speedup", "target", "temporary", box=None)
    for row in rows:
        target, share = row["target"], row["share_of_copy"]
        table.add_row(
            escape(row["case"]),
            row["backend"],
            row["impl"],
            _time(row["seconds"]),
            f"{row['spread']:.1%}",
            _time(row["first_call_seconds"]),
            f"{row['rate']:,.1f} {row['unit']}",
            f"{share:.1%}" if share else "",
            f"{row['share_of_cuda']:.1%}" if row["share_of_cuda"] else "",
            f"{row['best_peer']} {_time(row['peer_seconds'][row['best_peer']])}",
            f"{row['speedup']:.3f}",
            f"{target} {'met' if row['speedup'] >= target else 'MISSED'}" if target else "",
            f"{row['temporary_bytes'] / 1024:.0f} KiB",
        )
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="+", choices=["cpu", "cuda", "opencl", "vulkan"])
    parser.add_argument("--only", default="", metavar="REGEX", help="cases whose name matches")
    parser.add_argument("--json", type=Path, metavar="FILE")
    args = parser.parse_args()
    if "cpu" in args.backends and len(args.backends) > 1:
        parser.error("cpu has other peers, so run it apart")
    try:
        devices = [ng.Device(name) for name in args.backends]
        suite = importlib.import_module("cpu_cases" if devices == ["cpu"] else "gpu_cases")
    except (ng.NavatalaError, ImportError) as error:
        parser.error(str(error))
    ceiling = suite.copy_bandwidth()
    cases = itertools.chain(
        runtime_cases.cases(devices), suite.cases() if devices == ["cpu"] else suite.cases(devices)
    )
    rows = [
        {**measure(case, ceiling), "temporary_bytes": temporary_bytes(case)}
        for case in cases
        if re.search(args.only, case.name)
    ]
    on_cuda = {row["case"]: row["seconds"] for row in rows if row["backend"] == "cuda"}
    for row in rows:
        row["share_of_cuda"] = on_cuda[row["case"]] / row["seconds"] if on_cuda else None
    result = {
        "version": ng.__version__,
        "devices": {str(device): device.name for device in devices},
        "copy_gigabytes_per_second": ceiling,
        "import_seconds": import_seconds(),
        "first_result": {str(device): runtime_cases.first_result(device) for device in devices},
    }
    console = Console(width=200, highlight=False)
    console.print(_table(rows), result)
    if args.json:
        write_json(args.json, {**result, "cases": rows})


if __name__ == "__main__":
    main()
