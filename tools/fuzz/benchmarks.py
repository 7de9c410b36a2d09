"""The results that `navatala bench --from` reads."""

import dataclasses
import io
import json
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from random import Random
from typing import Any, get_args

from navatala_gpu import InvalidArgumentError
from navatala_gpu._bench import results
from navatala_gpu.cli import main

from .mutations import spoilt_bytes, spoilt_value
from .reader import Reader


def _row(operation: str, size: int, device: str, metric: results.Metric) -> results.Row:
    """With every figure."""
    figures: dict[str, Any] = {
        field.name: 2
        for field in dataclasses.fields(results.Row)
        if field.type in (int | None, float | None)
    }
    words: dict[str, Any] = {"unit": "GB/s", "route": "portable", "checked_against": "NumPy"}
    row = results.Row(operation, f"{operation} {size}", size, "float32", device, **figures, **words)
    row.peer_seconds, row.peer_iterations, row.peer_failures = {"A": 1.0}, {"A": 3}, {"B": "no"}
    row.averaged, row.targets = True, [results.Verdict(metric, 1.0, 2.0, "A")]
    return row


class Benchmarks(Reader):
    def __init__(self, folder: Path, backend: str) -> None:
        super().__init__(folder, backend)
        labels = "cpu", "cuda:0"
        devices = [
            results.DeviceRecord(d, d[:4], "a", "b", "c", 2, 9.0, {"A": "1"}) for d in labels
        ]
        self._samples = []
        for metric in get_args(results.Metric):
            rows = [_row("axpy", size, label, metric) for size in (8, 64) for label in labels]
            rows.append(results.Row("dot", "dot 8", 8, "float32", "cpu", "unsupported", "why"))
            found = results.Results("1", "c", "gcc", "Linux", "2026-01-01", devices, rows)
            self._samples.append(results.to_json(found).encode())

    def attempt(self, random: Random) -> None:
        content = random.choice(self._samples)
        if random.random() < 0.25:
            content = spoilt_bytes(content, random, [b"[", b"{", b"null", b"NaN", b"wrong"])
        else:
            saved = json.loads(content)
            for _ in range(random.choice([1, 1, 2])):
                part = random.choice(["rows", "rows", "devices", None])
                saved |= {part: spoilt_value(saved[part], random)} if part else {}
            content = json.dumps(saved if part else spoilt_value(saved, random)).encode()
        (self.folder / "saved").write_bytes(content)
        files = [f"--{flag}={self.folder / flag}" for flag in ("json", "csv", "report")]
        # As strict as a terminal about what it can encode.
        shown = io.TextIOWrapper(io.BytesIO(), "utf-8")
        with redirect_stdout(shown), redirect_stderr(errors := io.StringIO()):
            status = main(["bench", "--from", str(self.folder / "saved"), *files])
        if status == 2:
            raise InvalidArgumentError(errors.getvalue())
        assert status == 0 or " on " in errors.getvalue(), errors.getvalue()
        assert (self.folder / "report").read_text().rstrip().endswith("</html>")
