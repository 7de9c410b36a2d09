"""The fields that an estimator restores from a pickle."""

import copy
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from navatala_gpu import ml
from stress.workloads import labelled

from .mutations import spoilt_value
from .reader import Reader

_X, _Y = labelled(40, 3)
_VARIANTS: dict[str, list[dict[str, Any]]] = {
    "KMeans": [{"n_clusters": 3}],
    "PCA": [{"n_components": 2, "whiten": True}],
    "KNeighborsClassifier": [{}, {"algorithm": "kd_tree", "weights": "distance"}],
    "SVC": [{}, {"kernel": "linear"}, {"kernel": "poly"}],
    "SVR": [{}, {"kernel": "linear"}],
    "RandomForestClassifier": [{"n_estimators": 3}],
    "RandomForestRegressor": [{"n_estimators": 3}],
    "UMAP": [{"n_epochs": 3}],
}
_ASKING = [
    "predict",
    "predict_proba",
    "transform",
    "score_samples",
    "kneighbors",
    "radius_neighbors",
    "kneighbors_graph",
    "apply",
    "decision_path",
    "shap_values",
]
_SHOWING = ["feature_importances_", "tree_", "estimators_", "graph_", "coef_"]
# These set how long a sound model works, and so may make it work for days.
_EFFORTS = "n_epochs", "negative_sample_rate"


def _sums(rows: np.ndarray) -> Any:
    return rows.sum(axis=1)


def _models() -> list[Any]:
    models = []
    for name in ml.__all__:
        if name[0].isupper() and name != "ARIMA" and "Explainer" not in name:
            for options in _VARIANTS.get(name, [{}]):
                model = getattr(ml, name)(**options, backend="cpu")
                seed = {"random_state": 0} if "random_state" in model.get_params() else {}
                models.append(model.set_params(**seed).fit(_X, _Y))
    forest = next(model for model in models if isinstance(model, ml.RandomForestClassifier))
    return [
        *models,
        ml.KNeighborsClassifier(backend="cpu").fit(_X, np.c_[_Y, _Y > 0]),
        ml.Ridge(backend="cpu").fit(_X, _X),
        ml.ARIMA((1, 1, 1), (1, 0, 0, 4), backend="cpu").fit(_X),
        ml.ARIMA((1, 0, 0), backend="cpu").fit(_X[:, 0]),
        ml.TreeExplainer(forest, backend="cpu"),
        ml.KernelExplainer(_sums, _X[:4], random_state=0, backend="cpu"),
    ]


def _use(model: Any) -> None:
    # Nothing in a tree contradicts a huge number of features.
    if model.n_features_in_ > 1000:
        return
    queries = np.resize(_X, (5, model.n_features_in_))
    for method in _ASKING:
        if hasattr(type(model), method):
            getattr(model, method)(queries)
    for name in _SHOWING:
        getattr(model, name, None)
    if isinstance(model, ml.ARIMA):
        model.forecast_interval(3)
    if hasattr(model, "apply"):
        ml.TreeExplainer(model, backend="cpu").shap_values(queries)


class Estimators(Reader):
    def __init__(self, folder: Path, backend: str) -> None:
        super().__init__(folder, backend)
        self._samples = [(type(model), model.__getstate__()) for model in _models()]

    def attempt(self, random: Random) -> None:
        kind, state = copy.deepcopy(random.choice(self._samples))
        if random.random() < 0.03:
            state = spoilt_value(state, random)
        else:
            # Parameters are many, and have rules of their own, so most changes are to the rest.
            held, is_any = state["attributes"], random.random() < 0.15
            names = [n for n in held if is_any or "_" in (n[0], n[-1]) or n == "expected_value"]
            chosen = {name: held.pop(name) for name in names if name not in _EFFORTS}
            spoilt = spoilt_value(chosen, random)
            held |= spoilt if isinstance(spoilt, dict) else {}
        model: Any = object.__new__(kind)
        model.__setstate__(state)
        if any(name.endswith("_") for name in vars(model)):
            _use(model)
