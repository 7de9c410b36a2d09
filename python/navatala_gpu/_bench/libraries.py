"""How an array library takes inputs from the host and gives results back, and how ours does."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import scipy.sparse

from .._native import core
from ..runtime import Device, Tensor
from ..sparse import CSRMatrix
from .checks import windows
from .entry import Call, Written


class Library(ABC):
    # What a peer's function gets as its first argument.
    module: Any

    @abstractmethod
    def _upload(self, array: Any) -> Any: ...

    @abstractmethod
    def _upload_csr(self, matrix: Any) -> Any: ...

    @abstractmethod
    def _download(self, result: Any) -> Any:
        """As a NumPy array, or a SciPy one if it is sparse."""

    @abstractmethod
    def wait(self) -> None: ...

    @abstractmethod
    def release(self) -> None:
        """Give back cached memory, since the other libraries share the device."""

    def _window(self, array: Any, window: slice) -> Any:
        return array.reshape(-1)[window]

    def _overwrite(self, target: Any, source: Any) -> None:
        target[...] = source

    def restorer(self, changed: list[tuple[Any, Written]]) -> Call:
        """A call that gives each placed array its initial values again."""
        pairs = [(placed, self._upload(argument.initial)) for placed, argument in changed]

        def restore() -> None:
            for placed, initial in pairs:
                self._overwrite(placed, initial)

        return restore

    def put(self, argument: Any) -> Any:
        if isinstance(argument, Written):
            placed = self._upload(argument.initial)
            return placed.copy() if placed is argument.initial else placed
        if scipy.sparse.issparse(argument):
            return self._upload_csr(argument)
        return self._upload(argument) if isinstance(argument, np.ndarray) else argument

    def fetch(self, result: Any, sampled: bool) -> Any:
        if callable(result):
            result = result()
        if isinstance(result, int):
            return result
        if isinstance(result, tuple):
            return tuple(self.fetch(part, sampled) for part in result)
        if not sampled:
            return self._download(result)
        spans = windows(int(np.prod(result.shape)))
        return np.concatenate([self._download(self._window(result, span)) for span in spans])


class Ours(Library):
    """On the CPU the arguments are NumPy's, as users' are."""

    def __init__(self, device: Device) -> None:
        self.module = self.device = device

    def _upload(self, array: Any) -> Any:
        return array if self.device == "cpu" else Tensor.from_numpy(array, device=self.device)

    def _upload_csr(self, matrix: Any) -> Any:
        return CSRMatrix.from_scipy(matrix, self.device)

    def _download(self, result: Any) -> Any:
        return result.to_scipy() if isinstance(result, CSRMatrix) else np.asarray(result)

    def _window(self, array: Any, window: slice) -> Any:
        if not isinstance(array, Tensor):
            return super()._window(array, window)
        count = window.stop - window.start
        return Tensor._wrap(core.strided_view(array._open(), window.start, [count], [1]))

    def _overwrite(self, target: Any, source: Any) -> None:
        if isinstance(target, Tensor):
            source._open().copy_into(target._open(), None)
        else:
            super()._overwrite(target, source)

    def wait(self) -> None:
        self.device.sync()

    def release(self) -> None:
        self.device.sync()
        self.device.empty_cache()
