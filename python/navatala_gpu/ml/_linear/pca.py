"""The PCA estimator."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import scipy.linalg
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ...errors import InvalidArgumentError, InvalidShapeError
from ...runtime import Device, Tensor
from .._arrays import Host, full
from .._base import NO_TARGET, Transformer
from .._clustering.lloyd import Points
from .._inputs import Samples, on_host
from .._moments import Moments, moments_of
from .._rules import FLAG, NONE, SEED, Rule, one_of, real, whole
from .._saved import REAL, Saved
from .axes import exact_axes, randomised_axes
from .design import Design, affine
from .lapack import eigh


class PCA(Transformer):
    """Principal components. The exact solvers keep small components accurate beside large ones."""

    _rules: ClassVar[dict[str, Rule]] = {
        "n_components": NONE | whole(0) | real(0, 1, "()"),
        "copy": FLAG,
        "whiten": FLAG,
        "svd_solver": one_of("auto", "full", "covariance_eigh", "randomized"),
        "tol": one_of(0),
        "iterated_power": one_of("auto") | whole(0),
        "n_oversamples": whole(1),
        "power_iteration_normalizer": one_of("auto", "QR"),
        "random_state": SEED,
    }

    def __init__(
        self,
        n_components: float | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        backend: Device | str = "auto",
    ) -> None:
        self._store(locals())

    def _axes(self, x: Tensor, moments: Moments) -> tuple[Host, Host]:
        (count, features), most = x.shape, min(x.shape)
        wanted = most if self.n_components is None else self.n_components
        if wanted > most:
            raise InvalidArgumentError(
                f"n_components={wanted} must be between 0 and min(n_samples, n_features)={most}"
            )
        is_count = isinstance(wanted, Integral)
        is_small = max(x.shape) <= 500 or most <= 256 or (features <= min(1000, count / 10))
        pays = is_count and 1 <= wanted < 0.8 * most and not is_small
        if self.svd_solver == "randomized" or (self.svd_solver == "auto" and pays):
            whole(1).check(self, "n_components, with svd_solver='randomized',", wanted)
            usual = 7 if wanted < 0.1 * most else 4
            powers = usual if self.iterated_power == "auto" else self.iterated_power
            random = check_random_state(self.random_state)
            return randomised_axes(x, moments, int(wanted), self.n_oversamples, powers, random)

        def choose(values: Host) -> int:
            if is_count:
                return int(wanted)
            shares = np.cumsum((values / (values[0] or 1)) ** 2)
            return min(int(np.searchsorted(shares, wanted * shares[-1], "right")) + 1, most)

        return exact_axes(x, moments, choose)

    def _fit(self, X: Any) -> Samples:
        samples, _ = self._training_set(X, least=2)
        x = samples.x
        moments = moments_of(x, samples.magnitude)
        values, axes = self._axes(x, moments)
        k, most = len(axes), min(x.shape)
        signs = np.sign(axes[np.arange(k), abs(axes).argmax(axis=1)])
        length = scipy.linalg.norm(moments.deviations) * len(x) ** 0.5 or 1.0
        ratios, variances = (values / length) ** 2, values**2 / (len(x) - 1)
        arrays = {
            "components_": axes * signs[:, None],
            "explained_variance_": variances[:k],
            "explained_variance_ratio_": ratios[:k],
            "singular_values_": values[:k],
            "mean_": moments.means,
        }
        self._fitted_to(
            X,
            **{name: np.ascontiguousarray(array, x.dtype) for name, array in arrays.items()},
            noise_variance_=float(variances[k:].sum() / (most - k)) if k < most else 0.0,
            n_components_=k,
            n_samples_=len(x),
            _n_features_out=k,
            # mean_ has lost these digits, which count where the spread is far below the mean.
            _mean_error=moments.pivots - moments.means.astype(x.dtype) + moments.leads,
        )
        return samples

    def fit(self, X: Any, y: Any = None) -> PCA:
        """Finds `components_` and the variance that each explains. y is ignored."""
        self._fit(X)
        return self

    def _check_saved(self, saved: Saved) -> None:
        super()._check_saved(saved)
        saved.count("n_components_", "components", 0)
        saved.count("_n_features_out", "components", 0)
        saved.count("n_samples_", "samples", 2)
        saved.value("noise_variance_", real(0, ends="[]"))
        saved.finite("components_", "components", "features", may_be_empty=True)
        for name in ("explained_variance_", "singular_values_"):
            saved.array(name, REAL, "components", may_be_empty=True)
        for name in ("mean_", "_mean_error"):
            saved.finite(name, "features")

    def _spreads(self) -> Host:
        """What whitening divides the components by."""
        if not self.whiten:
            return np.ones(self.n_components_)
        spreads = self.singular_values_.astype(np.float64) / math.sqrt(self.n_samples_ - 1)
        least = np.finfo(self.mean_.dtype).eps * (spreads.max(initial=0) or 1)
        return np.asarray(spreads.clip(least))

    def _centred_times(self, asked: Samples, matrix: Host) -> Tensor:
        moments = Moments(self.mean_.astype(np.float64), self._mean_error, np.ones(len(matrix)))
        return Design(asked.x, moments, 1.0).times(matrix)

    def _projected(self, asked: Samples) -> Any:
        return asked.result(self._centred_times(asked, self.components_.T / self._spreads()))

    def _asked(self, X: Any) -> Samples:
        check_is_fitted(self)
        return self._queries(X, self.mean_.dtype)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fits, and gives the `transform` of X."""
        return self._projected(self._fit(X))

    def transform(self, X: Any) -> Any:
        """Each sample's coordinates along the components."""
        return self._projected(self._asked(X))

    def inverse_transform(self, X: Any) -> Any:
        """The samples that have these coordinates."""
        check_is_fitted(self)
        asked, _ = self._scratch()._validated(X, NO_TARGET, True, self.mean_.dtype.name)
        if asked.x.shape[1] != self.n_components_:
            raise InvalidShapeError(
                f"X has {asked.x.shape[1]} columns, but there are {self.n_components_} components"
            )
        return asked.result(
            affine(asked.x, self.components_ * self._spreads()[:, None], self.mean_)
        )

    def get_covariance(self) -> Host:
        """Of probabilistic PCA: the components' variances, and the noise in other directions."""
        check_is_fitted(self)
        excess = (self.explained_variance_ - self.noise_variance_).clip(0)
        noise = self.noise_variance_ * np.eye(self.n_features_in_, dtype=excess.dtype)
        covariance = np.asarray(self.components_.T * excess @ self.components_ + noise)
        if not np.isfinite(covariance).all():
            raise InvalidArgumentError(f"the covariance overflows {covariance.dtype}; scale X down")
        return covariance

    def get_precision(self) -> Host:
        """The inverse of `get_covariance`."""
        return np.asarray(scipy.linalg.inv(self.get_covariance()))

    def score_samples(self, X: Any) -> Any:
        """Each sample's log-likelihood under probabilistic PCA."""
        asked = self._asked(X)
        variances, axes = eigh(self.get_covariance().astype(np.float64))
        if variances[0] <= 0:
            return asked.result(np.full(len(asked.x), -np.inf, asked.x.dtype))
        whitened = self._centred_times(asked, axes / np.sqrt(variances))
        squares = Points(whitened).assign(full(whitened, (1, len(axes)), 0))[1].to_numpy()
        return asked.result(-(squares + float(np.log(2 * np.pi * variances).sum())) / 2)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood."""
        return float(np.mean(on_host(self.score_samples(X))))
