"""Machine learning on any device, with scikit-learn's names, parameters and fitted attributes.

Each estimator also takes `backend`. docs/ML.md says where they differ from scikit-learn's. The
estimators need scikit-learn, and the metrics do not.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

from ..runtime.capabilities import bindings_of, module_supports
from ._metrics import (
    explained_variance_score,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
)

__all__ = [
    "ARIMA",
    "DBSCAN",
    "PCA",
    "SVC",
    "SVR",
    "UMAP",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ElasticNet",
    "KMeans",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KernelExplainer",
    "Lasso",
    "LinearRegression",
    "LogisticRegression",
    "NearestNeighbors",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Ridge",
    "TreeExplainer",
    "explained_variance_score",
    "list_bindings",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_squared_error",
    "r2_score",
    "root_mean_squared_error",
    "supports",
]

_ESTIMATORS = tuple(name for name in __all__ if name[0].isupper())
_HAS_SCIKIT_LEARN = importlib.util.find_spec("sklearn") is not None


def list_bindings() -> tuple[str, ...]:
    """The names of this module's metrics, and of its estimators if scikit-learn is installed."""
    return tuple(name for name in bindings_of("ml") if name in __all__)


def supports(
    operation: str, *, backend: str | None = None, dtype: Any = None, available: bool = False
) -> bool:
    """navatala_gpu.supports, for this module's estimators and metrics."""
    return module_supports("ml", operation, backend=backend, dtype=dtype, available=available)


def _require_scikit_learn(name: str) -> None:
    if not _HAS_SCIKIT_LEARN:
        raise ModuleNotFoundError(
            f"{name} needs scikit-learn: pip install scikit-learn", name="sklearn"
        )


if TYPE_CHECKING or _HAS_SCIKIT_LEARN:
    from ._arima.estimator import ARIMA
    from ._clustering.dbscan import DBSCAN
    from ._clustering.kmeans import KMeans
    from ._explainers.kernel import KernelExplainer
    from ._explainers.tree import TreeExplainer
    from ._linear.lasso import ElasticNet, Lasso
    from ._linear.logistic import LogisticRegression
    from ._linear.pca import PCA
    from ._linear.regression import LinearRegression, Ridge
    from ._neighbours.estimators import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
    from ._svm.estimators import SVC, SVR
    from ._trees.forest import RandomForestClassifier, RandomForestRegressor
    from ._trees.single import DecisionTreeClassifier, DecisionTreeRegressor
    from ._umap.estimator import UMAP

    # A pickle names its class by this, so the private modules are free to move.
    for _name in _ESTIMATORS:
        globals()[_name].__module__ = __name__
else:
    __all__ = [name for name in __all__ if name not in _ESTIMATORS]

    def __getattr__(name: str) -> Any:
        if name in _ESTIMATORS:
            _require_scikit_learn(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
