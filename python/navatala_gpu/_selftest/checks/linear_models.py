"""Linear models and PCA, against scikit-learn's converged fits in float64."""

from typing import Any

import numpy as np

from ..comparisons import Tolerance, summing
from ..entry import Comparisons, check
from ..trial import Trial, scikit_learn

_SAMPLES, _FEATURES = 1031, 19
# The Gram matrix of so many independent normal samples has a condition number below 2.
_SOLVED = summing(_SAMPLES, amplified=2)
_DESCENT: dict[str, Any] = {"alpha": 0.3, "tol": 1e-15, "max_iter": 200}


@check("ml.ElasticNet", _SOLVED, name="ElasticNet", **_DESCENT)
@check("ml.Lasso", _SOLVED, name="Lasso", **_DESCENT)
@check("ml.Ridge", _SOLVED, name="Ridge", alpha=300.0)
@check("ml.LinearRegression", _SOLVED, name="LinearRegression")
def regression(trial: Trial, name: str, **options: Any) -> Comparisons:
    x = trial.normal(_SAMPLES, _FEATURES)
    y = trial.rounded(x @ np.linspace(-1, 1, _FEATURES) + 2 + trial.normal(_SAMPLES))
    ours = trial.estimator(name, **options).fit(trial.typed(x), trial.typed(y))
    theirs = scikit_learn(f"linear_model.{name}")(**options).fit(x, y)
    yield trial.close("the coefficients", ours.coef_, theirs.coef_)
    yield trial.close("the predictions", ours.predict(trial.typed(x)), theirs.predict(x))


# Its default tol bounds the coefficients' relative error.
@check("ml.LogisticRegression", Tolerance(_SOLVED.epsilons, 1e-4))
def logistic(trial: Trial) -> Comparisons:
    x = trial.normal(_SAMPLES, _FEATURES)
    for classes in (2, 3):
        y = (x[:, :classes] + trial.random.gumbel(size=(_SAMPLES, classes))).argmax(axis=1)
        ours = trial.estimator("LogisticRegression").fit(trial.typed(x), y)
        theirs = scikit_learn("linear_model.LogisticRegression")(solver="newton-cg", tol=1e-10)
        theirs.fit(x, y)
        yield trial.close(f"coefficients of {classes} classes", ours.coef_, theirs.coef_)
        found = ours.predict_proba(trial.typed(x))
        yield trial.close(f"probabilities of {classes} classes", found, theirs.predict_proba(x))


# An axis turns by the covariance's error over the gap, which is a sixth of the largest variance.
@check("ml.PCA", summing(_SAMPLES, amplified=6))
def pca(trial: Trial) -> Comparisons:
    spreads = np.sqrt(np.maximum(1 - np.arange(_FEATURES) / 3, 0.01))
    rotation = np.linalg.qr(trial.normal(_FEATURES, _FEATURES))[0]
    x = trial.rounded(trial.normal(_SAMPLES, _FEATURES) * spreads @ rotation + 1)
    ours = trial.estimator("PCA", n_components=3).fit(trial.typed(x))
    theirs = scikit_learn("decomposition.PCA")(3, svd_solver="full").fit(x)
    yield trial.close("the variances", ours.explained_variance_, theirs.explained_variance_)
    yield trial.close("the axes", ours.components_, theirs.components_, 1)
    yield trial.close("the scores", ours.transform(trial.typed(x)), theirs.transform(x))
