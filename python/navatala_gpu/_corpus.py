"""Launches the library's own kernels from Python, as the manifest describes them."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from ._native import core
from .errors import NavatalaInternalError
from .runtime.capabilities import manifest

_Instances = dict[str, dict[str, Any]]


def _declared(described: dict[str, Any]) -> list[dict[str, str]]:
    return [a for a in described["arguments"] if not a["name"].startswith("len(")]


def _load(instances: _Instances, _backend: str, dtypes: Sequence[str]) -> dict[str, Any]:
    for name, described in instances.items():
        declared = _declared(described)
        if [a["dtype"] for a in declared if a["access"] != "value"] != dtypes:
            continue
        names = [a["name"] for a in declared]
        positions = {spelled: i for i, n in enumerate(names) for spelled in (n, f"len({n})")}
        return described | {
            "built_in": name,
            "positions": positions,
            "parameters": [(a["dtype"], "write" in a["access"], False) for a in declared],
            "lengths": [positions[a["name"]] for a in described["arguments"][len(names) :]],
            "is_current": None,
            "report_fault": None,
        }
    raise NavatalaInternalError(f"none of {', '.join(instances)} takes {', '.join(dtypes)}")


def _refuse(*arguments: object) -> None:
    raise NavatalaInternalError(f"a kernel of the corpus was given {len(arguments)} arguments")


@cache
def kernel(name: str, **constants: object) -> Callable[..., None]:
    """Such as "ml.pack_panels". It takes its arguments in order, and runs where its arrays are."""
    instances = {
        instance: described
        for instance, described in manifest()["kernels"].items()
        if f"{described['domain']}.{described['kernel']}" == name
        and described["constants"] == constants
    }
    declared = _declared(next(iter(instances.values())))
    names, is_array = [a["name"] for a in declared], [a["access"] != "value" for a in declared]
    return core.UserKernel(names, is_array, partial(_load, instances), _refuse)


def constants(domain: str) -> dict[str, Any]:
    """What the domain's files list in EXPORTS."""
    exported: dict[str, Any] = manifest()["constants"][domain]
    return exported
