"""The penalised logistic loss of standardised samples, with its gradient and Hessian."""

import math

import numpy as np

from ... import linalg
from ...runtime import Tensor
from .._arrays import Host, download, empty, full, is_host, launch, reshaped, rows, spans, upload
from .._inputs import Samples
from .._moments import moments_of
from .design import Design, block_rows, product
from .newton import dot

_LARGEST_HESSIAN = 2048


def line_count(classes: int) -> int:
    """Two classes need only the second's lead."""
    return 1 if classes == 2 else classes


def probabilities_of(scores: Tensor, *, takes_log: bool = False) -> Tensor:
    """A vector of scores is the second class's lead."""
    columns = scores.size // len(scores)
    out = empty(scores, (len(scores), max(columns, 2)))
    launch("class_probabilities", len(scores), columns, int(takes_log), scores, out)
    return out


class LogisticLoss:
    """The mean loss + strength |coefficients|^2 / 2.

    A point has a row of Z's weights for each score. No sample's weight is above one.
    """

    def __init__(
        self,
        samples: Samples,
        labels: Host,
        classes: int,
        weights: Host | None,
        strength: float,
        has_intercept: bool,
    ) -> None:
        x = samples.x
        moments = moments_of(x, samples.magnitude, weights)
        self.moments = moments = moments if has_intercept else moments.about_zero()
        # Each coefficient then starts with a curvature of about a quarter, its penalty included.
        self._design = Design(x, moments, np.hypot(moments.deviations, 2 * math.sqrt(strength)))
        self._z = self._design.whole(with_ones=has_intercept)
        self._labels = upload(x, labels, "int32")
        self._weights = full(x, len(x), 1) if weights is None else upload(x, weights)
        self._total = float(len(x) if weights is None else weights.sum())
        self._features, self._width = x.shape[1], self._z.shape[1]
        self._columns = line_count(classes)
        self._penalties = np.zeros(self._width)
        self._penalties[: self._features] = (math.sqrt(strength) * self._design.scales) ** 2
        self.eps = float(np.finfo(x.dtype).eps)
        size = self._columns * self._width
        evaluation = 40 * self._z.size * (1 + self._columns / 8) + 2e7
        cost = (len(x) + size / 3) * size * size / evaluation
        self.period = max(cost, 2) if size <= _LARGEST_HESSIAN else math.inf

    def point_of(self, coefficients: Host, intercepts: Host) -> Host:
        leads = intercepts + coefficients @ self.moments.means
        point = np.column_stack([coefficients / self._design.scales, leads])[:, : self._width]
        return self._centred(point).ravel()

    def line_of(self, point: Host) -> tuple[Host, Host]:
        """The coefficients and intercepts for X."""
        matrix = self._centred(point.reshape(self._columns, -1))
        coefficients = matrix[:, : self._features] * self._design.scales
        leads = matrix[:, self._features :].sum(axis=1)
        return coefficients, leads - coefficients @ self.moments.means

    def _centred(self, matrix: Host) -> Host:
        """Adding one row to all changes no probability."""
        return np.asarray(matrix - matrix.mean(axis=0)) if self._columns > 1 else matrix

    def _scores(self, point: Host) -> Tensor:
        matrix = point.reshape(self._columns, -1).T if self._columns > 1 else point
        return product(self._z, upload(self._z, matrix))

    def evaluate(self, point: Host) -> tuple[float, Host]:
        scores = self._scores(point)
        slopes, loss = empty(scores, scores.shape), empty(scores, 1)
        launch("logistic_loss", self._columns, scores, self._labels, self._weights, slopes, loss)
        gradient = download(product(self._z.T, slopes)).T / self._total
        pull = (point.reshape(self._columns, -1) * self._penalties).ravel()
        return float(loss) / self._total + dot(pull, point) / 2, gradient.ravel() + pull

    def hessian(self, point: Host) -> Host:
        z, columns, width = self._z, self._columns, self._width
        size = columns * width
        probabilities = probabilities_of(self._scores(point))
        height = min(block_rows(z, size), len(z))
        room, gram = empty(z, height * size), np.zeros((size, size))
        for start, stop in spans(len(z), height):
            block = reshaped(room, stop - start, size)
            arrays = (rows(array, start, stop) for array in (z, probabilities, self._weights))
            runs = 1 if is_host(z) else width
            launch("spread_by_class", stop - start, columns, width, runs, *arrays, block)
            gram += linalg.syrk(block.T).to_numpy()
        gram /= self._total
        if columns > 1:
            # p (1 - p) is summed from the other classes' p, so that nothing cancels.
            blocks, own = gram.reshape(columns, width, columns, width), np.arange(columns)
            blocks[own, :, own] = 0
            diagonal = blocks.sum(axis=2)
            blocks *= -1
            blocks[own, :, own] = diagonal
            # The direction that changes no probability would make it singular.
            blocks += (diagonal.mean(axis=0) / columns)[None, :, None, :]
        gram[np.diag_indices(size)] += np.tile(self._penalties, columns)
        return gram
