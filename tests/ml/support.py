"""Data and references that the estimators' tests share."""

from functools import cache

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import datasets

from navatala_gpu import ml

# Those that follow scikit-learn's conventions.
ESTIMATORS = [
    name
    for name in ml.list_bindings()
    if name[0].isupper() and name != "ARIMA" and "Explainer" not in name
]
METRICS = ["euclidean", "manhattan", "cosine"]


@cache
def bundled(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X.flags.writeable = y.flags.writeable = False
    return X, y


def blobs(count, features, centres=3, spread=1.0, seed=0):
    return datasets.make_blobs(
        count, features, centers=centres, cluster_std=spread, random_state=seed
    )


def distances(queries, points, metric):
    name = "cityblock" if metric == "manhattan" else metric
    return cdist(np.asarray(queries, float), np.asarray(points, float), name)


def small(name, **parameters):
    """An estimator that suits a few dozen points."""
    suited = {
        "KMeans": {"n_clusters": 3, "random_state": 0},
        "DBSCAN": {"eps": 2.0},
        "UMAP": {"n_neighbors": 5, "n_epochs": 12, "random_state": 0},
        "Lasso": {"alpha": 0.01},
        "ElasticNet": {"alpha": 0.01},
        "DecisionTreeClassifier": {"random_state": 0},
        "DecisionTreeRegressor": {"random_state": 0},
        "RandomForestClassifier": {"n_estimators": 2, "random_state": 0},
        "RandomForestRegressor": {"n_estimators": 2, "random_state": 0},
    }
    return getattr(ml, name)(**suited.get(name, {}) | parameters)


def answer(model, X):
    """What a fitted estimator says of X."""
    for method in ("predict_proba", "transform", "predict"):
        if hasattr(model, method):
            return getattr(model, method)(X)
    return model.kneighbors(X)[0] if hasattr(model, "kneighbors") else model.fit_predict(X)


def assert_near(actual, expected, share):
    """Within a share of the largest expected value."""
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=share * np.abs(expected).max())


def by_type(dtype, single, double):
    return single if dtype == "float32" else double


def with_spectrum(random, count, features, values):
    left = np.linalg.qr(np.column_stack([np.ones(count), random.normal(size=(count, len(values)))]))
    right = np.linalg.qr(random.normal(size=(features, len(values))))
    return left[0][:, 1:] * values @ right[0].T
