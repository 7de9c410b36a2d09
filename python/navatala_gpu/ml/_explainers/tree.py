"""The TreeExplainer."""

from typing import Any

import numpy as np

from ...errors import InvalidShapeError
from ...runtime import Device
from ...sparse._placement import choose_device, dtype_of
from .._arrays import placed, reshaped
from .._inputs import Samples, is_foreign, magnitude_of
from .._saved import Saved
from .base import Explainer
from .paths import Paths
from .sources import Nodes, Source, source_of


class TreeExplainer(Explainer):
    """Exact Shapley values for trees, forests and gradient boosting, ours or scikit-learn's.

    A feature that is left out follows the training weight down both sides of its splits.
    `expected_value` has the mean of each output, to which a sample's values add its prediction.
    """

    def __init__(self, model: Any, *, backend: Device | str = "auto") -> None:
        source, names = source_of(model), getattr(model, "feature_names_in_", None)
        super().__init__(model.n_features_in_, None if names is None else list(names), backend)
        # As plain dictionaries, so that a pickle names no private class.
        self._nodes = vars(source.nodes)
        self._source = {name: value for name, value in vars(source).items() if name != "nodes"}
        self.expected_value = self._paths().expected.copy()

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        Source.check_saved(saved)

    def _described(self) -> Source:
        return Source(Nodes(**self._nodes), **self._source)

    def _paths(self) -> Paths:
        paths: Paths = self._cached(
            "paths", None, lambda: Paths(self._described(), self.n_features_in_)
        )
        return paths

    def shap_values(self, X: Any) -> Any:
        """Samples by features, and by classes or outputs where the model has those."""
        matrix, is_single = self._matrix(X)
        source, outputs = self._described(), len(self._paths().expected)
        if (size := len(matrix) * self.n_features_in_ * outputs) >= 2**31:
            raise InvalidShapeError(f"{size} values are more than an array holds; pass X in parts")
        dtype = "float32" if source.rounds_to_float32 else dtype_of(matrix)
        if isinstance(matrix, np.ndarray):
            with np.errstate(over="ignore"):
                matrix = matrix.astype(dtype, copy=False)
        x = placed(matrix, choose_device(self.backend, dtype, [matrix]), dtype)
        magnitude = magnitude_of(x, self, takes_nan=source.takes_nan)
        shape = (
            (self.n_features_in_, outputs)
            if source.has_shares or outputs > 1
            else (self.n_features_in_,)
        )
        values = self._paths().explain(x, shape)
        values = reshaped(values, *shape) if is_single else values
        return Samples(x, magnitude, X if is_foreign(X) else None).result(values)
