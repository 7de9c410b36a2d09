"""A model that lives on the host, and so can be pickled, and what it keeps on a device."""

import warnings
from collections.abc import Callable
from typing import Any

from ..errors import InvalidArgumentError, NotFoundError, UnsupportedBackendError
from ..runtime import Device
from ..runtime.device import resolve_device
from ._inputs import on_host
from ._rules import BACKEND
from ._saved import Saved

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

    def _check_saved(self, saved: Saved) -> None:
        """Of a fitted model: all that its methods read."""
        saved.value("backend", BACKEND)
        saved.count("n_features_in_", "features")

    def __setstate__(self, state: dict[str, Any]) -> None:
        name = type(self).__name__
        if not (isinstance(state, dict) and "format_version" in state):
            raise InvalidArgumentError(f"this saved {name} is damaged: it has no format_version")
        if state["format_version"] != FORMAT_VERSION:
            raise InvalidArgumentError(
                f"this {name} was saved in format {state['format_version']!r}, "
                f"but this release reads format {FORMAT_VERSION}; upgrade navatala-gpu"
            )
        saved = Saved(name, state).part("attributes", state.get("attributes"))
        # scikit-learn takes any such name as the sign of a fit.
        is_fitted = any(key.endswith("_") or key == "expected_value" for key in state["attributes"])
        if is_fitted:
            self._check_saved(saved)
        self.__dict__.update(state["attributes"])
        if not is_fitted:
            return
        self._resident: dict[str, tuple[object, Any]] = {}
        try:
            if self.backend != "auto":
                resolve_device(self.backend)
        except (NotFoundError, UnsupportedBackendError):
            warnings.warn(
                f"this {name} was saved with backend={self.backend!r}, "
                "which is not on this machine; it now has backend='auto'",
                stacklevel=2,
            )
            self.backend = "auto"
