"""The TreeExplainer."""

from typing import Any

import numpy as np

from ...errors import InvalidShapeError
from ...runtime import Device
from ...sparse._placement import choose_device, dtype_of
from .._arrays import placed, reshaped
from .._inputs import Samples, is_foreign, magnitude_of
from .base import Explainer
from .paths import Paths
from .sources import source_of


class TreeExplainer(Explainer):
    """Exact Shapley values for trees, forests and gradient boosting, ours or scikit-learn's.

    A feature that is left out follows the training weight down both sides of its splits.
    `expected_value` has the mean of each output, to which a sample's values add its prediction.
    """

    def __init__(self, model: Any, *, backend: Device | str = "auto") -> None:
        source, names = source_of(model), getattr(model, "feature_names_in_", None)
        super().__init__(model.n_features_in_, None if names is None else list(names), backend)
        self._model, self._paths = model, Paths(source, self._features)
        self._rounds, self._takes_nan = source.rounds_to_float32, source.takes_nan
        self._has_outputs = source.has_shares or len(self._paths.expected) > 1
        self.expected_value = self._paths.expected

    def shap_values(self, X: Any) -> Any:
        """Samples by features, and by classes or outputs where the model has those."""
        matrix, is_single = self._matrix(X)
        if (size := len(matrix) * self._features * len(self.expected_value)) >= 2**31:
            raise InvalidShapeError(f"{size} values are more than an array holds; pass X in parts")
        dtype = "float32" if self._rounds else dtype_of(matrix)
        if isinstance(matrix, np.ndarray):
            with np.errstate(over="ignore"):
                matrix = matrix.astype(dtype, copy=False)
        x = placed(matrix, choose_device(self.backend, dtype, [matrix]), dtype)
        magnitude = magnitude_of(x, self._model, takes_nan=self._takes_nan)
        shape = (self._features, len(self.expected_value))[: 1 + self._has_outputs]
        values = self._paths.explain(x, shape)
        values = reshaped(values, *shape) if is_single else values
        return Samples(x, magnitude, X if is_foreign(X) else None).result(values)

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeExplainer, (self._model,), {"backend": str(self.backend)}
