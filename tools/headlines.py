"""Renders the README's figures and its chart from benchmarks/results/: python tools/headlines.py"""

import re
from collections.abc import Iterator
from pathlib import Path

from chart import dot_plot
from markup import filled, table
from navatala_gpu._bench import wording
from navatala_gpu._bench.results import Results, Row, load, means
from navatala_gpu._files import write_atomically

_ROOT = Path(__file__).parents[1]
_BACKENDS = {"cuda": "CUDA", "opencl": "OpenCL", "vulkan": "Vulkan"}
# A job, the file that has it, and its case.
_HEADLINES = (
    ("A 3-D dam break of 4.1 million cells", "h100_flows", "dam_break_3d 160^3 f64"),
    ("Multigrid set-up and solve, Poisson 256³", "h100", "solve Poisson 256^3 f64"),
    (
        "A random forest on 10⁶ × 64, from the host",  # noqa: RUF001
        "h100_ml_models",
        "random_forest 1000000 x 64 from the host f32",
    ),
    ("OpenFOAM's dam break, 36,288 cells", "xeon_flows", "dam_break tutorial, 36288 cells f64"),
    ("Multigrid set-up and solve, Poisson 100³", "xeon", "solve Poisson 100^3 f64"),
)
# A label, a file, and an operation that has a mean, or cases: the first that ran on our kernel.
_CHARTED = (
    ("Nearest neighbours, 64 features", "h100_ml", "knn 1000000 x 64 f32"),
    ("SpGEMM, Poisson 128³", "h100", "spgemm 7-point 128^3 f64"),
    ("An iteration of CG, Poisson 256³", "h100", "cg each iteration, Poisson 256^3 f64"),
    ("einsum, mean of {cases}", "h100_tensors", "contraction"),
    ("ResNet-50's convolutions, mean of {cases}", "h100_tensors", "conv2d"),
    ("SpMV, mean of {cases} structures", "h100", "spmv"),
    ("Attention, length 4096, head size 64", "h100_tensors", "attention 4096, head 64 f32"),
    ("Sort with indices, 67 million keys", "h100", "sort with indices 2^26 i32"),
    ("Our own GEMM, 4096³ float32", "h100", "gemm portable 4096^3 f32"),
    ("Our own GEMM, 4096³ float64", "h100", "gemm native 4096^3 f64"),
    ("Our own GEMM, 4096³ float16", "h100", "gemm native 4096^3 f16"),
)


def _row(results: Results, device: str, *cases: str) -> Row:
    for case in cases:
        for row in results.rows:
            if (row.case, row.device, row.status) == (case, device, "ok") and row.route != "vendor":
                return row
    raise LookupError(f"the results have no time of our own for '{cases[0]}' on {device}")


def _beside(row: Row) -> str:
    if row.best_peer:
        return f"{row.best_peer}: {wording.duration(row.peer_seconds[row.best_peer])}"
    quoted = re.match(r"(.+) took (\S+ \w+)", row.comparison or "")
    return f"{quoted[1]}, measured apart: {quoted[2]}" if quoted else ""


def _headlines(folder: Path) -> Iterator[list[str]]:
    for job, file, case in _HEADLINES:
        results = load(folder / f"{file}.json")
        device = next(d for d in results.devices if d.backend in ("cuda", "cpu"))
        row = _row(results, device.label, case)
        if device.backend == "cuda":
            where = f"{device.name.split()[1]}, CUDA"
        else:
            where = f"CPU, {device.driver.rpartition(', ')[2]}"
        ours = wording.duration(row.seconds)
        if row.bytes_per_cell:
            ours += f", {wording.rate(row.rate, row.unit)}"
        yield [job, where, ours, _beside(row)]


def _speedups(results: Results, label: str, *cases: str) -> tuple[str, list[float]]:
    if averages := {m.device: m for m in means(results.rows) if m.operation in cases}:
        return label.format(cases=averages["cuda"].cases), [averages[b].value for b in _BACKENDS]
    rows = [_row(results, backend, *cases) for backend in _BACKENDS]
    speedups = [r.speedup for r in rows if r.speedup and "on the host" not in str(r.best_peer)]
    if len(speedups) < len(rows):
        raise LookupError(f"the results have no peer on the GPU for '{cases[0]}'")
    return label, speedups


def render_files(root: Path) -> dict[str, str]:
    """The text of each file, by its path under `root`."""
    folder = root / "benchmarks/results"
    rows = dict(_speedups(load(folder / f"{file}.json"), name, *c) for name, file, *c in _CHARTED)
    title = "Our speed over that of the faster of CuPy and PyTorch, on an H100"
    figures = table(["Job", "On", "Ours", "Beside it"], _headlines(folder))
    readme = (root / "README.md").read_text(encoding="utf-8")
    return {
        "README.md": filled(readme, {"headlines": figures}),
        "docs/speedups.svg": dot_plot(title, [*_BACKENDS.values()], rows),
    }


if __name__ == "__main__":
    for path, text in render_files(_ROOT).items():
        write_atomically(_ROOT / path, text.encode())
