"""How each array library, ours included, takes inputs from the host and gives results back."""

import importlib
import importlib.metadata
import importlib.util
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from .._native import core
from ..runtime import Device, Tensor
from ..sparse import CSRMatrix
from .checks import windows
from .entry import Call, Written
from .results import cause_of

# The modules that hold each one's estimators.
ESTIMATOR_PEERS = {
    "scikit-learn": [
        f"sklearn.{name}"
        for name in (
            "cluster",
            "decomposition",
            "ensemble",
            "linear_model",
            "neighbors",
            "svm",
            "tree",
        )
    ],
    "shap": ["shap"],
    "statsmodels": ["statsmodels.tsa.arima.model"],
    "umap-learn": ["umap"],
}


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


class _Host(Library):
    def __init__(self, module: Any) -> None:
        self.module = module

    def _upload(self, array: Any) -> Any:
        return array

    def _upload_csr(self, matrix: Any) -> Any:
        return matrix

    def _download(self, result: Any) -> Any:
        # SciPy is not charged for sorting the rows of a product.
        return result.sorted_indices() if scipy.sparse.issparse(result) else np.asarray(result)

    def wait(self) -> None:
        pass

    release = wait


class _Estimators:
    """Makes a package's estimators by name. The packages are slow to import, so that waits."""

    def __init__(self, package: str) -> None:
        self.__version__ = importlib.metadata.version(package)
        self._homes = ESTIMATOR_PEERS[package]

    def __call__(self, name: str, **parameters: Any) -> Any:
        modules = map(importlib.import_module, self._homes)
        return next(getattr(home, name) for home in modules if hasattr(home, name))(**parameters)


class _CuPy(Library):
    def __init__(self, ordinal: int) -> None:
        self.module = importlib.import_module("cupy")
        self.module.cuda.Device(ordinal).use()
        importlib.import_module("cupy.cublas")

    def _upload(self, array: Any) -> Any:
        # cupy.asarray would first pin a copy of the whole array.
        placed = self.module.empty(array.shape, array.dtype)
        placed.set(array)
        return placed

    def _upload_csr(self, matrix: Any) -> Any:
        arrays = tuple(map(self._upload, (matrix.data, matrix.indices, matrix.indptr)))
        placed = importlib.import_module("cupyx.scipy.sparse").csr_matrix(arrays, matrix.shape)
        placed.has_canonical_format = True
        return placed

    def _download(self, result: Any) -> Any:
        return result.get()

    def wait(self) -> None:
        self.module.cuda.runtime.deviceSynchronize()

    def release(self) -> None:
        self.module.get_default_memory_pool().free_all_blocks()


class _PyTorch(Library):
    def __init__(self, ordinal: int | None) -> None:
        self.module = torch = importlib.import_module("torch")
        self._on_gpu = ordinal is not None
        self._device = torch.device("cuda", ordinal) if self._on_gpu else torch.device("cpu")
        torch.set_float32_matmul_precision("highest")
        torch.backends.cudnn.allow_tf32 = False
        # It then times its algorithms for each new convolution, and keeps the fastest.
        torch.backends.cudnn.benchmark = True
        if self._on_gpu:
            torch.cuda.set_device(ordinal)
        self.wait()

    def _upload(self, array: Any) -> Any:
        return self.module.from_numpy(array).to(self._device, copy=True)

    def _upload_csr(self, matrix: Any) -> Any:
        arrays = map(self._upload, (matrix.indptr, matrix.indices, matrix.data))
        return self.module.sparse_csr_tensor(*arrays, size=matrix.shape, device=self._device)

    def _download(self, result: Any) -> Any:
        if result.layout != self.module.sparse_csr:
            return result.cpu().numpy()
        arrays = result.values(), result.col_indices(), result.crow_indices()
        matrix = scipy.sparse.csr_array(tuple(map(self._download, arrays)), tuple(result.shape))
        matrix.sort_indices()
        return matrix

    def wait(self) -> None:
        if self._on_gpu:
            self.module.cuda.synchronize()

    def release(self) -> None:
        if self._on_gpu:
            self.module.cuda.empty_cache()


class Peers:
    """The installed libraries on the GPU with this ordinal or, if none runs there, on the host."""

    def __init__(self, ordinal: int | None) -> None:
        self.libraries: dict[str, Library] = {}
        # The version of each library, or why it cannot be used.
        self.versions: dict[str, str] = {}
        if ordinal is not None:
            self._try("CuPy", "cupy", _CuPy, ordinal)
            self._try("PyTorch", "torch", _PyTorch, ordinal)
        self.on_host = not self.libraries
        if self.on_host:
            self._try("NumPy", "numpy", _Host, np)
            self._try("SciPy", "scipy", _Host, scipy)
            self._try("PyTorch", "torch", _PyTorch, None)
            self._try("PyAMG", "pyamg", lambda name: _Host(importlib.import_module(name)), "pyamg")
        # These run on the host, whatever the device.
        for name, homes in ESTIMATOR_PEERS.items():
            package = homes[0].partition(".")[0]
            self._try(name, package, lambda name: _Host(_Estimators(name)), name)

    def _try(self, name: str, package: str, kind: Any, where: object) -> None:
        if importlib.util.find_spec(package) is None:
            return
        try:
            library = kind(where)
            self.versions[name] = str(library.module.__version__)
            self.libraries[name] = library
        except Exception as error:
            self.versions[name] = f"unusable ({cause_of(error)})"
