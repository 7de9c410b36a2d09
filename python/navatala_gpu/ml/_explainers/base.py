"""What the explainers share: their samples on the way in, and shap's shapes on the way out."""

import importlib
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ...errors import InvalidArgumentError, InvalidShapeError
from ...runtime import Device
from .._inputs import checked_reals, on_host
from .._portable import Portable
from .._rules import BACKEND, NONE, NUMBER, instance
from .._saved import REAL, Saved


def as_matrix(X: Any, name: str = "X") -> tuple[Any, bool]:
    """A NumPy or foreign matrix of reals, and whether it came as one sample. NaN may be in it."""
    matrix = checked_reals(X, name)
    if len(matrix.shape) == 2:
        return matrix, False
    return (matrix if hasattr(matrix, "reshape") else on_host(matrix)).reshape(1, -1), True


def names_in(X: Any) -> list[Any] | None:
    """Of a frame's columns, or of one of its rows."""
    if hasattr(X, "columns"):
        return list(X.columns)
    is_named_row = hasattr(X, "iloc") and all(isinstance(name, str) for name in X.index)
    return list(X.index) if is_named_row else None


class Explainer(Portable, ABC):
    expected_value: Any

    def __init__(self, features: int, names: list[Any] | None, backend: Device | str) -> None:
        BACKEND.check(self, "backend", backend)
        self.n_features_in_, self._names, self.backend = features, names, backend
        self._resident = {}

    @abstractmethod
    def shap_values(self, X: Any) -> Any: ...

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.value("_names", NONE | instance(list, "a list"))
        if not NUMBER.accepts(saved["expected_value"]):
            saved.array("expected_value", REAL, "outputs")

    def _matrix(self, X: Any) -> tuple[Any, bool]:
        matrix, is_single = as_matrix(X)
        if matrix.shape[1] != self.n_features_in_:
            raise InvalidShapeError(
                f"X has {matrix.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        if self._names and names_in(X) not in (None, self._names):
            raise InvalidArgumentError(f"the columns of X must be {self._names}, in that order")
        return matrix, is_single

    def __call__(self, X: Any, **options: Any) -> Any:
        """The values as a shap.Explanation, for shap's plots. `options` go to shap_values."""
        try:
            shap = importlib.import_module("shap")
        except ModuleNotFoundError as error:
            words = "an Explanation needs the shap package: pip install shap, or call shap_values"
            raise ModuleNotFoundError(words, name="shap") from error
        values, data = on_host(self.shap_values(X, **options)), np.asarray(on_host(X))
        base = np.squeeze(self.expected_value)
        bases = np.broadcast_to(base, (*data.shape[:-1], *base.shape)).copy()[()]
        return shap.Explanation(values, bases, data, feature_names=names_in(X) or self._names)
