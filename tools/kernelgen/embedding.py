"""Renders the manifest and the sources as the C++ that embeds them in the library."""

import json
from typing import Any

from .corpus import Manifest

_BACKENDS_BY_NUMBER = ("cuda", "hip", "metal", "opencl", "vulkan", "cpu")
_LINE_DIGITS = 4
BANNER = "// Generated from the kernel manifest. Do not edit.\n"


def _string(text: str) -> str:
    return f'R"text({text})text"'


class _Lines:
    """Each distinct line once, as core/source_lines.hpp describes."""

    def __init__(self) -> None:
        self.places: dict[str, str] = {}
        self._size = 0

    def _place(self, line: str) -> str:
        if line not in self.places:
            if self._size >= 64**_LINE_DIGITS:
                raise OverflowError("the sources have outgrown line_digits")
            digits = (self._size // 64**power % 64 for power in reversed(range(_LINE_DIGITS)))
            self.places[line] = "".join(chr(ord("0") + digit) for digit in digits)
            self._size += len(line.encode()) + 1
        return self.places[line]

    def pack(self, source: str) -> str:
        return "".join(map(self._place, source.removesuffix("\n").split("\n")))


def _row(name: str, kernel: dict[str, Any], sources: dict[str, str]) -> str:
    stages = []
    for position, entry in enumerate(kernel["entries"]):
        texts = {b: _string(sources[paths[position]]) for b, paths in kernel["sources"].items()}
        listed = ", ".join(texts.get(backend, "nullptr") for backend in _BACKENDS_BY_NUMBER)
        stages.append(f'{{.entry = "{entry}", .sources = {{{listed}}}}}')
    return (
        f'    {{.name = "{name}",\n'
        f"     .is_built_in = true,\n"
        f"     .is_map = {json.dumps(kernel['kind'] == 'map')},\n"
        f"     .needs_f64 = {json.dumps('f64' in kernel['requires'])},\n"
        f"     .group_size = {kernel['group_size']},\n"
        f"     .items_per_group = {kernel['items_per_group']},\n"
        f"     .resident_groups = {kernel['resident_groups']},\n"
        f"     .shared_bytes = {kernel['shared_bytes']},\n"
        f"     .reductions = {len(kernel['reductions'])},\n"
        f"     .stages = {{{{{', '.join(stages)}}}}}}},\n"
    )


def render_manifest_table(manifest: Manifest, sources: dict[str, str]) -> str:
    lines = _Lines()
    packed = {path: lines.pack(source) for path, source in sources.items()}
    rows = "".join(_row(name, kernel, packed) for name, kernel in manifest["kernels"].items())
    text = "".join(f"{line}\n" for line in lines.places)
    return (
        f'{BANNER}#include "core/manifest.hpp"\n#include "core/source_lines.hpp"\n\n'
        "namespace navatala::rt {\n\n"
        f"static_assert(line_digits == {_LINE_DIGITS});\n"
        f"static constexpr char lines[] = {_string(text)};\n"
        "std::string_view source_lines() { return {lines, sizeof lines - 1}; }\n\n"
        f"const char* manifest_json() {{ return {_string(json.dumps(manifest))}; }}\n\n"
        f"static constexpr KernelInfo table[] = {{\n{rows}}};\n\n"
        "std::span<const KernelInfo> manifest_kernels() { return table; }\n\n"
        "}  // namespace navatala::rt\n"
    )


def render_host_kernels(manifest: Manifest, sources: dict[str, str]) -> dict[str, str]:
    """A file for each domain, and an index. Each is compiled once for each instruction set."""
    domains: dict[str, list[dict[str, Any]]] = {}
    for kernel in manifest["kernels"].values():
        if "cpu" in kernel["backends"]:
            domains.setdefault(kernel["domain"], []).append(kernel)
    head = f'{BANNER}#include "core/manifest.hpp"\n\n'
    files, declarations = {}, ""
    for domain, kernels in domains.items():
        texts = "".join(sources[path] for k in kernels for path in k["sources"]["cpu"])
        rows = "".join(f'    {{"{entry}", {entry}}},\n' for k in kernels for entry in k["entries"])
        table = f"extern const navatala::rt::HostKernel {domain}[]"
        declarations += f"{table};\n"
        files[f"host/{domain}.cpp"] = (
            f"{head}#define NAVATALA_ENTRY static\n{texts}\n"
            f"namespace NAVATALA_ISA {{\n{table} = {{\n{rows}    {{}}}};\n}}\n"
        )
    files["host/index.cpp"] = (
        f"{head}namespace NAVATALA_ISA {{\n{declarations}"
        f"extern const navatala::rt::HostKernel* const tables[] = {{{', '.join(domains)}}};\n}}\n"
    )
    return files
