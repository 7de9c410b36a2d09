"""What `runtime` offers when the extension does not load: a report of why."""

from collections.abc import Callable, Sequence
from typing import Any

from .. import __abi_version__, __version__
from ..errors import MissingExtensionError
from ..lang.dialects import DIALECTS

_NOT_FOUND = 11


def stand_ins(error: MissingExtensionError, names: Sequence[str]) -> dict[str, Callable[..., Any]]:
    """Two functions that still answer, and a ``__getattr__`` that raises for the other `names`."""

    def absent_backend() -> dict[str, Any]:
        return {
            **dict.fromkeys(["compiled", "available", "initialized", "selected"], False),
            "device_name": None,
            "probe_error_code": _NOT_FOUND,
            "probe_error": str(error),
            "memory": {
                "supported": False,
                "free_bytes": 0,
                "total_bytes": 0,
                "error_code": _NOT_FOUND,
            },
        }

    def get_capabilities() -> dict[str, Any]:
        """Nothing can run, and "extension_error" says why."""
        return {
            "extension_loaded": False,
            "extension_error": str(error),
            "runtime_mode": "unavailable",
            "release_version": __version__,
            "abi_version": __abi_version__,
            "ffi_abi_version": __abi_version__,
            "manifest_id": None,
            "live_dlpack_exports": 0,
            "backends": {name: absent_backend() for name in DIALECTS},
            "linked_operation_support": {},
            "operations": {},
        }

    def supports(operation: str, **options: object) -> bool:
        """False, since every operation is in the extension."""
        return False

    def refuse(name: str) -> Any:
        if name in names:
            raise MissingExtensionError(str(error)) from error.__cause__
        raise AttributeError(f"module {__package__!r} has no attribute {name!r}")

    return {"get_capabilities": get_capabilities, "supports": supports, "__getattr__": refuse}
