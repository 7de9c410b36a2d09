"""Machine learning on any device, with scikit-learn's names, parameters and fitted attributes.

Each estimator also takes `backend`. docs/ML.md says where they differ from scikit-learn's.
"""

import importlib.util
from typing import Any

from ..runtime.capabilities import bindings_of, module_supports

if importlib.util.find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "navatala_gpu.ml needs scikit-learn: pip install 'navatala-gpu[ml]'", name="sklearn"
    )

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
    "list_bindings",
    "supports",
]


def list_bindings() -> tuple[str, ...]:
    """The names of this module's estimators."""
    return bindings_of("ml")


def supports(
    operation: str, *, backend: str | None = None, dtype: Any = None, available: bool = False
) -> bool:
    """navatala_gpu.supports, for this module's estimators."""
    return module_supports("ml", operation, backend=backend, dtype=dtype, available=available)


# A pickle names its class by this, so the private modules are free to move.
for _name in list_bindings():
    globals()[_name].__module__ = __name__
