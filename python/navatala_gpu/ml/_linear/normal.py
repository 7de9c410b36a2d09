"""Reduces a tall least-squares problem to a square one, by matrix products alone.

The normal equations square the condition number, so they are trusted only while it is small.
Otherwise they whiten the matrix, whose second Gram matrix then has what the first had lost.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from ... import linalg
from ...runtime import Tensor
from .._arrays import Host, download, rows, upload
from .design import product
from .lapack import cholesky, eigh, svd

# The condition numbers of a Gram matrix that leave about 4 and 10 digits.
TRUSTED = {"float32": 200.0, "float64": 1e5}


def _unit_diagonal(gram: Host) -> tuple[Host, Host]:
    """With the lengths of the columns, or one for a column of zeros."""
    diagonal = gram.diagonal()
    lengths = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    return gram / lengths / lengths[:, None], lengths


@dataclass(frozen=True)
class Cholesky:
    """A Gram matrix's upper factor, with estimates for its form with a unit diagonal."""

    upper: Host
    condition: float
    least_value: float

    @classmethod
    def of(cls, gram: Host) -> Cholesky:
        unit, lengths = _unit_diagonal(gram)
        norm = abs(unit).sum(axis=0).max()
        upper, failure = cholesky(unit)
        inverse = 0 if failure else scipy.linalg.lapack.dpocon(upper, norm)[0]
        return cls(upper * lengths, 1 / max(inverse, 1e-300), inverse * norm)

    def solve(self, right: Host) -> Host:
        return np.asarray(scipy.linalg.lapack.dpotrs(self.upper, right)[0])


class Normal:
    """Z'Z and Z'Y, for a Z that comes in blocks of rows."""

    def __init__(
        self, blocks: Callable[[], Iterable[Tensor]], model: Tensor, y: Tensor | None = None
    ) -> None:
        self._blocks, self._model, self._y = blocks, model, y
        self.gram, self.cross = self._products(blocks())

    def _products(self, blocks: Iterable[Tensor]) -> tuple[Host, Host]:
        gram = cross = np.zeros(())
        start = 0
        for block in blocks:
            gram = gram + linalg.syrk(block.T).to_numpy()
            if self._y is not None:
                cross = cross + download(product(block.T, rows(self._y, start, start + len(block))))
            start += len(block)
        return gram, np.zeros((len(gram), 0)) if self._y is None else cross.reshape(len(gram), -1)

    def reduced(self, *, is_careful: bool = False) -> tuple[Host, Host]:
        """R and C, such that |Z b - Y| and |R b - C| have the same least b, and R'R is Z'Z."""
        dtype, is_zero = self._model.dtype, self.gram.diagonal() == 0
        if not is_careful:
            # A constant feature gets a row of its own, which is then left out.
            factor = Cholesky.of(self.gram + np.diag(is_zero))
            if factor.condition <= TRUSTED[dtype]:
                c = scipy.linalg.solve_triangular(factor.upper, self.cross, trans="T")
                return (factor.upper * ~is_zero)[~is_zero], c[~is_zero]
        eps = float(np.finfo(dtype).eps)
        unit, lengths = _unit_diagonal(self.gram)
        values, vectors = eigh(unit)
        roots = np.sqrt(np.maximum(values, eps * max(values[-1], 1)))
        whitening = upload(self._model, vectors / roots / lengths[:, None])
        gram, cross = self._products(product(block, whitening) for block in self._blocks())
        second, second_lengths = _unit_diagonal(gram)
        values, turns = eigh(second)
        is_kept = values > eps * max(values[-1], 1)
        turns, sizes = turns[:, is_kept].T, np.sqrt(values[is_kept])[:, None]
        r = (sizes * turns * (second_lengths * roots)) @ (vectors.T * lengths)
        r[:, is_zero] = 0
        return r, turns / second_lengths @ cross / sizes


def singular_rows(r: Host) -> tuple[Host, Host]:
    """All of the singular values, with zeros for the rows that R lacks, and the right vectors."""
    square = np.zeros((r.shape[1], r.shape[1]))
    square[: len(r)] = r
    _, values, vectors = svd(square)
    return values, vectors
