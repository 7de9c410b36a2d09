"""The KernelExplainer."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special
from sklearn.utils import check_random_state

from ...errors import InvalidArgumentError, InvalidShapeError
from ...runtime import Device, Tensor, asarray
from ...sparse._placement import choose_device, dtype_of
from .._arrays import Host, download, empty, launch, placed, placed_widest, rows, spans, upload
from .._inputs import Samples, as_reals, checked_weights, is_foreign, on_host
from .._linear.design import product
from .._rules import FUNCTION, NONE, SEED, instance, one_of, whole
from .._saved import REAL, Saved
from .base import Explainer, as_matrix, names_in
from .coalitions import design

# Of the samples in one call of the model, and of the worths that are solved together.
_BLENDED = 2**23
_WORTHS = 2**22
_USUAL_COALITIONS = 2048
_LINK = one_of("identity", "logit")


class KernelExplainer(Explainer):
    """Shapley values of any function of samples, by a weighted regression over coalitions.

    A feature that is left out takes its value from each row of `data` in turn. `model` is given
    arrays of that kind. With `link="logit"` the values are in log-odds.
    """

    def __init__(
        self,
        model: Callable[[Any], Any],
        data: Any,
        *,
        link: str = "identity",
        random_state: Any = None,
        backend: Device | str = "auto",
    ) -> None:
        FUNCTION.check(self, "model", model)
        _LINK.check(self, "link", link)
        SEED.check(self, "random_state", random_state)
        # What shap.kmeans gives.
        is_summary = hasattr(data, "groups") and hasattr(data, "weights")
        given = data.data if is_summary else data
        background = as_matrix(given, "data")[0]
        names = names_in(given)
        if is_summary and list(data.group_names) != [str(i) for i in range(background.shape[1])]:
            names = list(data.group_names)
        super().__init__(background.shape[1], names, backend)
        self._model, self._link, self._random_state = model, link, random_state
        self._background = np.array(on_host(background), order="C")
        self._frame = type(given) if hasattr(given, "columns") else None
        self._foreign = given if is_foreign(given) else None
        weights = checked_weights(
            data.weights if is_summary else 1, len(background), name="weights"
        )
        assert weights is not None
        self._weights = weights / weights.sum()
        answers = np.asarray(on_host(self._asked(self._beside(self._background))), np.float64)
        self.expected_value = self._linked(self._weights @ answers)

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.value("_model", FUNCTION)
        saved.value("_link", _LINK)
        seed = saved.value("_random_state", SEED)
        saved.require("_random_state", not isinstance(seed, int) or 0 <= seed < 2**32, "be a seed")
        saved.value("_frame", NONE | FUNCTION)
        saved.value("_foreign", NONE | instance(np.ndarray, "an array"))
        saved.array("_background", REAL, "rows", "features")
        saved.finite("_weights", "rows")

    def _beside(self, samples: Host) -> Tensor:
        """Where the model wants them, unless a backend was named."""
        is_on_host = self._foreign is None or asarray(as_reals(self._foreign)).device == "cpu"
        backend = "cpu" if self.backend == "auto" and is_on_host else self.backend
        others = [] if is_on_host else [self._foreign]
        return placed(samples, choose_device(backend, samples.dtype.name, others))

    def _asked(self, samples: Tensor) -> Any:
        given = Samples(samples, 0, self._foreign).result(samples)
        answers = self._model(self._frame(given, columns=self._names) if self._frame else given)
        answers = as_reals(answers) if is_foreign(answers) else np.asarray(answers)
        if isinstance(answers, np.ndarray) and answers.dtype.kind not in "biuf":
            raise InvalidArgumentError("the model must give numbers, as predict_proba does")
        shape = tuple(answers.shape)
        outputs = np.shape(getattr(self, "expected_value", np.empty(shape[1:2])))
        if shape != (len(samples), *outputs):
            raise InvalidShapeError(f"the model gave shape {shape} for {len(samples)} samples")
        return answers

    def _linked(self, means: Host) -> Any:
        linked = scipy.special.logit(means) if self._link == "logit" else means
        if not np.isfinite(linked).all():
            bounds = ", or a mean outside (0, 1), which has no logit" * (self._link == "logit")
            raise InvalidArgumentError(f"the model gave NaN or infinity{bounds}")
        return linked

    def _gains(self, x: Tensor, places: Host, flags: Host) -> Host:
        """Over the expected value, by samples, outputs and coalitions."""
        background, weights = upload(x, self._background), placed_widest(self._weights, x)
        outputs, pairs = np.size(self.expected_value), len(x) * len(flags)
        chosen = upload(x, flags, "int32"), upload(x, places, "int32")
        means = empty(weights, (pairs, outputs))
        for start, stop in spans(pairs, max(_BLENDED // background.size, 1)):
            blended = empty(x, ((stop - start) * len(background), self.n_features_in_))
            sources = self.n_features_in_, len(flags), start, *chosen, x, background
            launch("blend_samples", *sources, blended, len(blended))
            answers = placed_widest(self._asked(blended), x)
            launch("average_answers", outputs, weights, answers, rows(means, start, stop))
        gains: Host = self._linked(download(means)) - self.expected_value
        return gains.reshape(len(x), len(flags), outputs).swapaxes(1, 2)

    def shap_values(self, X: Any, nsamples: int | str = "auto") -> Any:
        """Samples by features, and by outputs where the model has those.

        `nsamples` is the most coalitions to try for a sample. With enough for all, it is exact.
        """
        (one_of("auto") | whole(0)).check(self, "nsamples", nsamples)
        matrix, is_single = self._matrix(X)
        samples = np.asarray(
            on_host(matrix), np.promote_types(dtype_of(matrix), self._background.dtype)
        )
        # A feature that is the same throughout is owed nothing.
        first = self._background[0]
        is_same = _equal(samples, first) & _equal(self._background, first).all(axis=0)
        counts, outputs = self.n_features_in_ - is_same.sum(axis=1), np.size(self.expected_value)
        values, random = np.zeros((*samples.shape, outputs)), check_random_state(self._random_state)
        for players in np.unique(counts[counts > 0]).tolist():
            budget = 2 * players + _USUAL_COALITIONS if nsamples == "auto" else int(nsamples)
            flags, solver = design(players, budget, random)
            alike = np.flatnonzero(counts == players)
            for start, stop in spans(len(alike), max(_WORTHS // (len(flags) * outputs), 1)):
                part = alike[start:stop]
                x, plays = self._beside(samples[part]), ~is_same[part]
                gains = self._gains(x, np.where(plays, plays.cumsum(axis=1) - 1, -1), flags)
                lines = placed_widest(gains.reshape(-1, len(flags)), x)
                solved = download(product(lines, placed_widest(solver, x)))
                solved = solved.reshape(len(part), outputs, players)
                sample, feature = plays.nonzero()
                values[part[sample], feature] = solved.swapaxes(1, 2).reshape(-1, outputs)
        shaped = values.reshape(*samples.shape[is_single:], *np.shape(self.expected_value))
        if not is_foreign(X):
            return shaped
        home = asarray(as_reals(X))
        return Samples(home, 0, X).result(placed_widest(shaped, home))


def _equal(a: Host, b: Host) -> Host:
    same: Host = (a == b) | (np.isnan(a) & np.isnan(b))
    return same
