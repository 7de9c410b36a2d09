"""A model that lives on the host, and so can be pickled, and what it keeps on a device."""

import warnings
from collections.abc import Callable
from typing import Any

from ..errors import InvalidArgumentError, NotFoundError, UnsupportedBackendError
from ..runtime import Device
from ..runtime.device import resolve_device
from ._inputs import on_host

FORMAT_VERSION = 1


class Portable:
    backend: Device | str

    def _cached(self, name: str, key: object, make: Callable[[], Any]) -> Any:
        """What is made from the fitted state for one device, and kept while the key is the same."""
        known = self._resident.get(name)
        if known is None or known[0] != key:
            known = self._resident[name] = key, make()
        return known[1]

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: on_host(value) for name, value in vars(self).items() if name != "_resident"}
        if isinstance(self.backend, Device):
            kept["backend"] = str(self.backend)
        return {"format_version": FORMAT_VERSION, "attributes": kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.get("format_version") != FORMAT_VERSION:
            raise InvalidArgumentError(
                f"this {type(self).__name__} was saved in format {state.get('format_version')!r}, "
                f"but this release reads format {FORMAT_VERSION}; upgrade navatala-gpu"
            )
        self.__dict__.update(state["attributes"])
        if not hasattr(self, "n_features_in_"):
            return
        self._resident: dict[str, tuple[object, Any]] = {}
        try:
            if self.backend != "auto":
                resolve_device(self.backend)
        except (NotFoundError, UnsupportedBackendError):
            warnings.warn(
                f"this {type(self).__name__} was saved with backend={self.backend!r}, "
                "which is not on this machine; it now has backend='auto'",
                stacklevel=2,
            )
            self.backend = "auto"
