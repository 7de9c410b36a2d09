"""Describes the kernels that are written by hand, as the translated ones are described.

A file in kernels/native/ says in NATIVE what its kernel takes, and which instances it has. An
instance's source is <backend>/<kernel>.<extension>, after macros for its choices: ENTRY, each
figure, each constant in capitals, and for a type T that may be float32, T_IS_FLOAT32.
"""

from pathlib import Path
from typing import Any

from navatala_gpu.lang.catalogue import short_types
from navatala_gpu.lang.dialects import DIALECTS
from navatala_gpu.lang.dialects.printer import identifier

DOMAIN = "native"


def _name(kernel: str, instance: dict[str, Any]) -> str:
    types = short_types(list(instance["dtypes"].values())).split()
    return "_".join([kernel, *types, *(name for name, on in instance["constants"].items() if on)])


def _macros(native: dict[str, Any], instance: dict[str, Any]) -> dict[str, object]:
    types = {
        f"{variable}_is_{dtype}".upper(): int(instance["dtypes"][variable] == dtype)
        for other in native["instances"]
        for variable, dtype in other["dtypes"].items()
    }
    constants = {name.upper(): int(on) for name, on in instance["constants"].items()}
    return {**native["figures"], **types, **constants}


def _source(path: Path, name: str, macros: dict[str, object]) -> str:
    text = path.read_text(encoding="utf-8")
    banner = f"// {name}: generated from {path.name}, which is written by hand.\n"
    defined = "".join(f"#define {macro} {value}\n" for macro, value in macros.items())
    if text.startswith("#version"):
        version, _, rest = text.partition("\n")
        return f"{banner}{version}\n{defined}{rest}"
    # So that several instances can be compiled as one program, as translated ones can.
    undefined = "".join(f"#undef {macro}\n" for macro in macros)
    return f"{banner}{defined}namespace {name} {{\n{text}}}\n{undefined}"


def describe_native(folder: Path, native: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The manifest's entry for each instance, and the text of each source file that they name."""
    kernels, sources = {}, {}
    for instance in native["instances"]:
        name = _name(native["kernel"], instance)
        entry, paths = identifier("k", name), {}
        macros = {"ENTRY": entry, **_macros(native, instance)}
        for backend in instance["backends"]:
            extension = DIALECTS[backend].extension
            path = f"{backend}/{DOMAIN}/{entry}.{extension}"
            paths[backend] = [path]
            sources[path] = _source(
                folder / backend / f"{native['kernel']}.{extension}", name, macros
            )
        copied = ("kernel", "summary", "count", "group_size", "shared_bytes", "requires")
        kernels[f"{DOMAIN}.{name}"] = {
            "domain": DOMAIN,
            **{key: native[key] for key in copied},
            **instance,
            "kind": "group",
            "entries": [entry],
            "arguments": [
                {"name": argument, "dtype": instance["dtypes"].get(dtype, dtype), "access": access}
                for argument, dtype, access in native["arguments"]
            ],
            "reductions": [],
            "cost": native["count"],
            "items_per_group": 1,
            "resident_groups": 0,
            "sources": paths,
        }
    return kernels, sources
