"""Support vector machines, against libsvm's converged ones."""

import numpy as np

from ..comparisons import Tolerance
from ..entry import Comparisons, check
from ..trial import Trial, scikit_learn

# The margin is 1, and the default tol of 0.001 is on the optimality conditions, not the values.
_STOPPED = Tolerance(method=0.01)


@check("ml.SVC", _STOPPED)
def classifier(trial: Trial) -> Comparisons:
    """The first has more samples than a working set, and the second has three machines."""
    for kernel, count, edges in (("rbf", 1100, [0]), ("poly", 259, [-0.5, 0.5])):
        x = trial.normal(count, 5)
        y = np.digitize(x[:, 0] + np.sin(x[:, 1]) + trial.normal(count) / 4, edges)
        options = {"kernel": kernel, "degree": 2, "coef0": 1, "decision_function_shape": "ovo"}
        ours = trial.estimator("SVC", **options).fit(trial.typed(x), y)
        theirs = scikit_learn("svm.SVC")(**options, tol=1e-7).fit(x, y)
        found, expected = ours.decision_function(trial.typed(x)), theirs.decision_function(x)
        yield trial.close(f"the {kernel} kernel", found, expected, np.maximum(np.abs(expected), 1))


@check("ml.SVR", _STOPPED)
def regressor(trial: Trial) -> Comparisons:
    x = trial.normal(531, 5)
    y = trial.rounded(x[:, 0] + np.sin(x[:, 1]) + trial.normal(531) / 16)
    ours = trial.estimator("SVR").fit(trial.typed(x), trial.typed(y))
    theirs = scikit_learn("svm.SVR")(tol=1e-7).fit(x, y)
    yield trial.close("the predictions", ours.predict(trial.typed(x)), theirs.predict(x), 1)
