"""Renders the docs that follow from the manifest: python -m kernelgen.pages MANIFEST DOCS"""

import json
import sys
from pathlib import Path

from markup import table
from navatala_gpu.lang.catalogue import short_types, summarise

from .corpus import Manifest

_NOTICE = "<!-- Rendered from the kernel manifest by `make docs`. Do not edit. -->"


def _index(manifest: Manifest) -> str:
    rows = [
        [f"`{name}`", k["kind"], short_types(k["dtypes"]), ", ".join(k["constants"]), k["summary"]]
        for name, k in summarise(manifest).items()
    ]
    return (
        f"# Kernel index\n\n{_NOTICE}\n\n"
        "A kernel has an instance for each choice of its types and constants. Its source is in\n"
        "`kernels/`, and `navatala kernels show NAME --backend B` prints its translation.\n"
        "Those in `native` are written by hand for each backend.\n\n"
        + table(["Kernel", "Kind", "Types", "Constants", "What it does"], rows)
    )


def _coverage(manifest: Manifest) -> str:
    backends = manifest["backends"]
    operations = [
        [f"`{name}`", *(short_types(operation["backends"].get(b, [])) for b in backends)]
        for name, operation in manifest["operations"].items()
    ]
    kernels = [
        [f"`{name}`", len(kernel["instances"]), *(kernel["backends"].get(b, "") for b in backends)]
        for name, kernel in summarise(manifest).items()
    ]
    return (
        f"# Backend coverage\n\n{_NOTICE}\n\n"
        "This is what is written for each backend. [BACKENDS.md](BACKENDS.md) says what has run\n"
        "on hardware.\n\n## Types of each operation\n\n"
        + table(["Operation", *backends], operations)
        + "\n## Instances of each kernel\n\n"
        "Metal has no float64. Some operations use one kernel on the CPU and another on GPUs.\n\n"
        + table(["Kernel", "all", *backends], kernels)
    )


def render_pages(manifest: Manifest) -> dict[str, str]:
    return {"KERNEL_INDEX.md": _index(manifest), "BACKEND_COVERAGE.md": _coverage(manifest)}


if __name__ == "__main__":
    for page, text in render_pages(json.loads(Path(sys.argv[1]).read_bytes())).items():
        Path(sys.argv[2], page).write_text(text, encoding="utf-8")
