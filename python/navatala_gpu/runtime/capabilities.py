"""What this build can do, by its manifest, and what this host can run."""

import json
from functools import cache
from typing import Any

from .._native import core
from ..errors import NotFoundError
from ._arguments import backend_name, dtype_name

_NOT_FOUND = 11
_NOT_IMPLEMENTED = 5
_VENDOR_NOTES = dict.fromkeys(
    ["linalg.gemm", "linalg.syrk", "linalg.trsm"],
    "the GEMM of cuBLAS, rocBLAS or the CPU's BLAS where present and faster",
)
_SYNC_NOTES = {
    "sparse.csr_spmv": "waits while it checks indices that it has not checked before",
    "sparse.matmul": "waits for the size of a sparse result",
    "sparse.add": "waits for the size of its result",
    "sparse.solve_triangular": "waits while it checks the diagonal",
    "dataframe.compact_by_mask": "waits while it checks the mask and its sums",
    "dataframe.compact_by_mask_i32": "waits while it checks the mask and its sums",
    "graph.out_degree": "waits while it checks the offsets",
    "graph.in_degree": "waits while it checks the offsets",
}


@cache
def manifest() -> dict[str, Any]:
    loaded: dict[str, Any] = json.loads(core.manifest_json())
    return loaded


def usable_devices(backend: str) -> list[core.Device]:
    """None in a forked child, if its parent had started the backend."""
    return [device for device in core.probe(backend)[0] if device.is_usable]


def bindings_of(module: str) -> tuple[str, ...]:
    qualified = (name.partition(".") for name in manifest()["operations"])
    return tuple(name for owner, _, name in qualified if owner == module)


def _runnable(backend: str, dtypes: list[str]) -> list[str]:
    found = usable_devices(backend)
    return [d for d in dtypes if any(device.has_f64 or d != "float64" for device in found)]


def supports(
    operation: str, *, backend: str | None = None, dtype: Any = None, available: bool = False
) -> bool:
    """Whether an operation is written for a backend and dtype. Name it as "linalg.axpy" or "axpy".

    The answer comes from the manifest and loads no driver. With `available`, the operation must
    also be able to run on this host.
    """
    wanted = backend_name("auto" if backend is None else backend)
    offers = [
        (candidate, [d for d in dtypes if dtype is None or d == dtype_name(dtype)])
        for name, described in manifest()["operations"].items()
        if operation in (name, name.partition(".")[2])
        for candidate, dtypes in described["backends"].items()
        if wanted in ("auto", candidate)
    ]
    return any(_runnable(name, dtypes) if available else dtypes for name, dtypes in offers)


def module_supports(module: str, operation: str, **options: Any) -> bool:
    return supports(f"{module}.{operation.removeprefix(f'{module}.')}", **options)


def _describe_backend(name: str, selected: str | None) -> dict[str, Any]:
    found = usable_devices(name)
    problem = None if found else core.probe(name)[1] or "it was started before this process forked"
    initialized = any(device.is_started for device in found)
    free = found[0].free_memory() if found else None
    return {
        "compiled": core.is_compiled(name),
        "available": bool(found),
        "initialized": initialized,
        "selected": name == selected,
        "device_name": found[0].name if found else None,
        "probe_error_code": 0 if found else _NOT_FOUND,
        "probe_error": problem,
        "memory": {
            "supported": free is not None,
            "free_bytes": free or 0,
            "total_bytes": found[0].memory_bytes if found else 0,
            "error_code": 0 if free is not None else _NOT_IMPLEMENTED if found else _NOT_FOUND,
        },
    }


def _describe_operation(name: str, described: dict[str, Any]) -> dict[str, Any]:
    declared = {backend: list(dtypes) for backend, dtypes in described["backends"].items()}
    usable = {b: found for b, dtypes in declared.items() if (found := _runnable(b, dtypes))}
    return {
        "maturity": "stable",
        "target": {"kind": "kernel", "name": described["kernels"][0]},
        "implementation": {
            "kind": "portable_kernel",
            "notes": _VENDOR_NOTES.get(name, ""),
            "vendorBacked": name in _VENDOR_NOTES,
        },
        "syncPolicy": {
            "insertsHostSync": name in _SYNC_NOTES,
            "notes": _SYNC_NOTES.get(name, ""),
            "userVisible": name in _SYNC_NOTES,
        },
        "available": bool(usable),
        "backends": usable,
        "declared_backends": declared,
    }


def get_capabilities() -> dict[str, Any]:
    """Versions, backends and operations, as plain data. It loads every driver that is there.

    It also answers if the extension did not load, and "extension_error" then says why.
    """
    try:
        selected: str | None = core.find_device("auto", 0).backend
    except NotFoundError:
        selected = None
    operations = {n: _describe_operation(n, d) for n, d in manifest()["operations"].items()}
    return {
        "extension_loaded": True,
        "runtime_mode": "real",
        "release_version": core.VERSION,
        "abi_version": core.ABI_VERSION,
        "ffi_abi_version": core.ABI_VERSION,
        "manifest_id": manifest()["id"],
        "live_dlpack_exports": core.live_exports(),
        "backends": {name: _describe_backend(name, selected) for name in core.BACKENDS},
        "linked_operation_support": {n: d["declared_backends"] for n, d in operations.items()},
        "operations": operations,
    }
