"""Loads the corpus and describes it."""

import hashlib
import importlib
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from navatala_gpu import lang
from navatala_gpu.lang import KernelError
from navatala_gpu.lang.definition import Kernel
from navatala_gpu.lang.dialects import DIALECTS
from navatala_gpu.lang.translation import Translation

from . import native

FORMAT_VERSION = 1
Manifest = dict[str, Any]
Translated = tuple[dict[str, Any], dict[str, str]]


def load(corpus: Path, path: Path) -> ModuleType:
    """The files of the corpus import one another, as the package that their folder is."""
    if str(corpus.parent) not in sys.path:
        sys.path.insert(0, str(corpus.parent))
    return importlib.import_module(".".join(path.relative_to(corpus.parent).with_suffix("").parts))


def kernel_files(corpus: Path) -> list[Path]:
    return sorted(corpus.glob("*/*.py"))


def _exported_constants(corpus: Path) -> dict[str, dict[str, Any]]:
    """By domain, what its files list in EXPORTS: figures that their callers must agree with."""
    constants: dict[str, dict[str, Any]] = {}
    for path in kernel_files(corpus):
        exports = getattr(load(corpus, path), "EXPORTS", {})
        constants.setdefault(path.parent.name, {}).update(exports)
    return constants


def _translate_file(corpus: Path, path: Path) -> Translated:
    kernels: dict[str, Any] = {}
    sources: dict[str, str] = {}
    domain = path.parent.name
    for kernel in vars(load(corpus, path)).values():
        for instance in kernel.instances if isinstance(kernel, Kernel) else ():
            translation = Translation(instance)
            described = {"domain": domain, **translation.describe(), "sources": {}}
            for backend in described["backends"]:
                extension = DIALECTS[backend].extension
                paths = [f"{backend}/{domain}/{e}.{extension}" for e in described["entries"]]
                described["sources"][backend] = paths
                sources.update(zip(paths, translation.sources(backend), strict=True))
            kernels[f"{domain}.{instance.name}"] = described
    return kernels, sources


def _translate_cached(corpus: Path, cache: Path, path: Path) -> Translated:
    """A file with kernels may import only those at the top of the corpus."""
    if path.parent.name == native.DOMAIN:
        return native.describe_native(path.parent, load(corpus, path).NATIVE)
    inputs = [path, Path(__file__), *corpus.glob("*.py"), *Path(lang.__file__).parent.rglob("*.py")]
    key = hashlib.sha256(b"".join(source.read_bytes() for source in sorted(inputs))).hexdigest()
    entry = cache / f"{path.parent.name}.{path.stem}.json"
    try:
        known, kernels, sources = json.loads(entry.read_bytes())
    except (OSError, ValueError):
        known = None
    if known != key:
        kernels, sources = _translate_file(corpus, path)
        entry.write_text(json.dumps([key, kernels, sources]), encoding="utf-8")
    return kernels, sources


def _describe_operation(
    kernels: dict[str, Any], dtypes: list[str], names: list[str]
) -> dict[str, Any]:
    backends: set[str] = set()
    for name in names:
        instances = [k for k in kernels.values() if f"{k['domain']}.{k['kernel']}" == name]
        if not instances:
            raise KernelError(None, f"operations.py names {name}, which is not in the corpus")
        backends.update(*(instance["backends"] for instance in instances))
    offered = {
        backend: sorted(d for d in dtypes if d != "float64" or DIALECTS[backend].has_f64)
        for backend in sorted(backends)
    }
    return {"kernels": names, "backends": offered}


def translate_corpus(corpus: Path, cache: Path) -> tuple[Manifest, dict[str, str]]:
    """The manifest, and the text of each source file that it names."""
    kernels: dict[str, Any] = {}
    sources: dict[str, str] = {}
    cache.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        files = list(pool.map(partial(_translate_cached, corpus, cache), kernel_files(corpus)))
    entries: set[str] = set()
    for described, texts in files:
        for name, kernel in described.items():
            if entries.intersection(kernel["entries"]):
                raise KernelError(None, f"{name} has the name of another kernel")
            entries.update(kernel["entries"])
        kernels |= described
        sources |= texts
    declared = load(corpus, corpus / "operations.py").OPERATIONS
    operations = {name: _describe_operation(kernels, *entry) for name, entry in declared.items()}
    digest = hashlib.sha256(json.dumps([kernels, operations, sources]).encode()).hexdigest()
    manifest = {
        "format_version": FORMAT_VERSION,
        "id": digest[:16],
        "backends": list(DIALECTS),
        "operations": operations,
        "constants": _exported_constants(corpus),
        "kernels": kernels,
    }
    return manifest, sources
