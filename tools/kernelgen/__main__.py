"""Translate the corpus: python -m kernelgen CORPUS OUTPUT --cache DIR"""

import argparse
import json
import sys
from pathlib import Path

from navatala_gpu.lang import KernelError

from .corpus import translate_corpus
from .embedding import render_host_kernels, render_manifest_table
from .stubs import render_stubs


def _write_tree(root: Path, files: dict[str, str]) -> None:
    """Leaves unchanged files alone, so that the compiler redoes only what changed."""
    for stale in [path for path in root.rglob("*") if path.is_file()]:
        if stale.relative_to(root).as_posix() not in files:
            stale.unlink()
    for name, text in files.items():
        path = root / name
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="kernelgen", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="keeps each file's translation")
    args = parser.parse_args()
    corpus = args.corpus.resolve()
    has_files = any(path.is_file() for path in args.output.rglob("*"))
    if has_files and not (args.output / "manifest.json").exists():
        sys.exit(f"error: {args.output} holds files that this program did not write")
    try:
        manifest, sources = translate_corpus(corpus, args.cache)
    except KernelError as error:
        sys.exit(f"error: {error}")
    _write_tree(
        args.output,
        {
            "manifest.json": json.dumps(manifest, indent=1) + "\n",
            "manifest.cpp": render_manifest_table(manifest, sources),
            **render_host_kernels(manifest, sources),
            **render_stubs(manifest),
        },
    )


if __name__ == "__main__":
    main()
