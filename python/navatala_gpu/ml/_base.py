"""What every estimator shares: its checks, its device and its progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted, validate_data

from .._progress import progress_display
from .._ranks import ALONE, Ranks
from ..errors import InvalidDTypeError
from ..runtime import Tensor
from ..sparse._placement import choose_device, dtype_of
from ._arrays import Host, empty, launch, placed
from ._inputs import REALS, Samples, as_reals, is_foreign, magnitude_of, on_host, stand_in
from ._portable import Portable
from ._rules import BACKEND, Rule
from ._saved import Saved

# Takes how much is done, and words.
Progress = Callable[[float, str], None]
# What validate_data takes for no y.
NO_TARGET = "no_validation"


class Estimator(Portable, BaseEstimator):
    """Fitted attributes are host arrays. A large private one may be a Tensor until pickled."""

    _rules: ClassVar[dict[str, Rule]]

    @property
    def _ranks(self) -> Ranks:
        return ALONE

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keeps a constructor's `locals()` untouched, as scikit-learn requires."""
        for name in (*self._rules, "backend"):
            if name in arguments:
                setattr(self, name, arguments[name])

    def _check_parameters(self) -> None:
        for name, rule in {**self._rules, "backend": BACKEND}.items():
            rule.check(self, name, getattr(self, name))

    def _check_saved(self, saved: Saved) -> None:
        """The parameters' values are judged when they are used."""
        super()._check_saved(saved)
        for name in self._rules:
            saved.require(name, name in saved, "be there")
        if "feature_names_in_" in saved:
            saved.array("feature_names_in_", None, "features")

    def _training_set(
        self, X: Any, y: Any = NO_TARGET, *, least: int = 1, **y_checks: bool
    ) -> tuple[Samples, Any]:
        """Checks the parameters and the data. y comes back on the host.

        It leaves the estimator as it was. `_fitted_to` records the features, once all is well.
        """
        self._check_parameters()
        if scipy.sparse.issparse(y):
            raise InvalidDTypeError("y must be dense; pass y.toarray()")
        y = on_host(y)
        return self._scratch()._validated(
            X, y, True, "float32", ensure_min_samples=least, **y_checks
        )

    def _scratch(self) -> "Estimator":
        """A twin, on which validate_data may record the features."""
        scratch = object.__new__(type(self))
        scratch.__dict__.update(self.__dict__)
        return scratch

    def _fitted_to(self, X: Any, **attributes: object) -> None:
        if is_foreign(X) or type(X) is np.ndarray:
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            validate_data(self, X, skip_check_array=True)
        self.__dict__.update(attributes, _resident={})

    def _queries(self, X: Any, dtype: Any = "float32") -> Samples:
        """In their own real type, or in `dtype` if that is wider."""
        check_is_fitted(self)
        self._check_parameters()
        return self._validated(X, NO_TARGET, False, str(dtype))[0]

    def _is_plain(self, X: Any, y: Any, reset: bool, least: Any) -> bool:
        """Whether validate_data would pass both as they are. It costs more than a small job."""
        if not (type(X) is np.ndarray and X.ndim == 2 and X.dtype in REALS):
            return False
        if len(X) < least or X.size == 0:
            return False
        if not reset:
            return not hasattr(self, "feature_names_in_") and X.shape[1] == self.n_features_in_
        if type(y) is np.ndarray and y.shape == X.shape[:1] and y.flags.c_contiguous:
            return y.dtype.kind in "iuf" and bool(np.isfinite(y).all())
        return isinstance(y, str) and y == NO_TARGET

    def _validated(
        self, X: Any, y: Any, reset: bool, narrowest: str, **checks: object
    ) -> tuple[Samples, Any]:
        foreign = X = as_reals(X) if is_foreign(X) else X
        has_y = not (y is None or (isinstance(y, str) and y == NO_TARGET))
        host = stand_in(X) if is_foreign(X) else X
        if not self._is_plain(host, y, reset, checks.get("ensure_min_samples", 1)):
            checks |= {"dtype": REALS, "ensure_all_finite": False}
            checked = validate_data(self, host, y, reset, **checks)
            host, y = checked if has_y else (checked, None)
        if not is_foreign(X):
            X, foreign = host, None
        dtype = np.promote_types(dtype_of(X), narrowest).name
        x = placed(X, choose_device(self.backend, dtype, [X], self._ranks), dtype)
        return Samples(x, magnitude_of(x, self), foreign), y if has_y else None

    @contextmanager
    def _progress(self, total: float) -> Iterator[Progress]:
        """With `verbose`, a display on stderr, which leaves its last words there."""
        if not (self.verbose and self._ranks.is_root):
            yield lambda _done, _words: None
            return
        last = ""
        with progress_display(total) as display:

            def show(done: float, words: str) -> None:
                nonlocal last
                last = f"{type(self).__name__}: {words}"
                display(done, last)

            yield show
        print(last, file=sys.stderr)


def best_classes(scores: Tensor, classes: Host) -> Host:
    """Of each row's first greatest score. A single score for two classes is the second's lead."""
    if len(classes) == 1:
        return classes.repeat(len(scores))
    best = empty(scores, len(scores), "int32")
    launch("best_columns", scores.size // len(scores), scores, best)
    return classes.take(best.to_numpy())


class Classifier(ClassifierMixin, Estimator):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean accuracy."""
        predicted = on_host(self.predict(X))
        return float(accuracy_score(on_host(y), predicted, sample_weight=on_host(sample_weight)))


class Regressor(RegressorMixin, Estimator):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination."""
        predicted = on_host(self.predict(X))
        return float(r2_score(on_host(y), predicted, sample_weight=on_host(sample_weight)))


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = list(REALS)
        return tags
