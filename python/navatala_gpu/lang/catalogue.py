"""A manifest by kernel, where it is stored by instance. The command and the docs both list this."""

from collections.abc import Sequence
from typing import Any


def short_types(dtypes: Sequence[str]) -> str:
    return " ".join(dtype.replace("float", "f").replace("int", "i") for dtype in dtypes)


def summarise(manifest: dict[str, Any]) -> dict[str, dict[str, Any]]:
    grouped: dict[str, dict[str, Any]] = {}
    for name, described in manifest["kernels"].items():
        grouped.setdefault(f"{described['domain']}.{described['kernel']}", {})[name] = described
    kernels = {}
    for name, instances in grouped.items():
        every, first = instances.values(), next(iter(instances.values()))
        kernels[name] = {
            "kind": first["kind"],
            "summary": first["summary"],
            "instances": list(instances),
            "dtypes": sorted({dtype for i in every for dtype in i["dtypes"].values()}),
            "constants": list(first["constants"]),
            "backends": {
                backend: count
                for backend in manifest["backends"]
                if (count := sum(backend in instance["backends"] for instance in every))
            },
        }
    return kernels
