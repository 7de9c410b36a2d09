"""Loads the corpus and describes it."""

import hashlib
import json
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from navatala_gpu.lang import KernelError
from navatala_gpu.lang.definition import Kernel
from navatala_gpu.lang.dialects import DIALECTS
from navatala_gpu.lang.translation import Translation

FORMAT_VERSION = 1
Manifest = dict[str, Any]


def _kernels(corpus: Path) -> Iterator[tuple[str, Kernel]]:
    for path in sorted(corpus.glob("*/*.py")):
        for value in runpy.run_path(str(path)).values():
            if isinstance(value, Kernel):
                yield path.parent.name, value


def _describe_operation(names: list[str], kernels: dict[str, Any]) -> dict[str, Any]:
    dtypes: dict[str, set[str]] = {}
    for name in names:
        instances = [k for k in kernels.values() if f"{k['domain']}.{k['kernel']}" == name]
        if not instances:
            raise KernelError(None, f"operations.py names {name}, which is not in the corpus")
        for instance in instances:
            for backend in instance["backends"]:
                dtypes.setdefault(backend, set()).add(instance["dtypes"]["T"])
    return {"kernels": names, "backends": {b: sorted(d) for b, d in sorted(dtypes.items())}}


def translate_corpus(corpus: Path) -> tuple[Manifest, dict[str, str]]:
    """The manifest, and the text of each source file that it names."""
    kernels: dict[str, Any] = {}
    sources: dict[str, str] = {}
    entries: set[str] = set()
    for domain, kernel in _kernels(corpus):
        for instance in kernel.instances:
            translation = Translation(instance)
            described = {"domain": domain, **translation.describe(), "sources": {}}
            if entries.intersection(described["entries"]):
                raise KernelError(kernel.where, f"there is another kernel {instance.name}")
            entries.update(described["entries"])
            for backend in described["backends"]:
                extension = DIALECTS[backend].extension
                paths = [f"{backend}/{domain}/{e}.{extension}" for e in described["entries"]]
                described["sources"][backend] = paths
                sources.update(zip(paths, translation.sources(backend), strict=True))
            kernels[f"{domain}.{instance.name}"] = described
    declared = runpy.run_path(str(corpus / "operations.py"))["OPERATIONS"]
    operations = {name: _describe_operation(used, kernels) for name, used in declared.items()}
    digest = hashlib.sha256(json.dumps([kernels, operations, sources]).encode()).hexdigest()
    manifest = {
        "format_version": FORMAT_VERSION,
        "id": digest[:16],
        "backends": list(DIALECTS),
        "operations": operations,
        "kernels": kernels,
    }
    return manifest, sources
