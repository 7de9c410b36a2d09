"""The other libraries that are timed beside ours, and which of them are installed."""

import importlib
import importlib.metadata
import importlib.util
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from .libraries import Library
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
