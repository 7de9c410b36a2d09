"""The singular values and right singular vectors of a centred matrix."""

from collections.abc import Callable

import numpy as np

from ... import linalg
from ...runtime import Tensor
from .._arrays import Host, download, flattened, upload
from .._moments import Moments
from .design import Design, product
from .lapack import eigh, qr
from .least_squares import is_wide
from .normal import TRUSTED, Normal, singular_rows

# Takes all of the singular values, and says how many vectors are wanted.
Chooser = Callable[[Host], int]


def _spectrum(
    normal: Normal, lengths: Host | float, dtype: str, choose: Chooser
) -> tuple[Host, Host]:
    """Of Z with those lengths restored. The Gram matrix does, unless a wanted value is small."""
    gram = normal.gram * np.outer(lengths, lengths)

    def is_trusted(values: Host) -> bool:
        return bool(values[max(choose(values), 1) - 1] * TRUSTED[dtype] ** 0.5 >= values[0])

    # The values lie further apart than the columns' lengths, which may so spare an eigenproblem.
    if is_trusted(np.sqrt(np.sort(gram.diagonal())[::-1])):
        squares, vectors = eigh(gram)
        if is_trusted(values := np.sqrt(squares[::-1].clip(0))):
            return values, vectors.T[::-1][: choose(values)]
    values, vectors = singular_rows(normal.reduced()[0] * lengths)
    return values, vectors[: choose(values)]


def _centred(x: Tensor, moments: Moments) -> tuple[Tensor, float]:
    """X less its means, in one unit for all columns, and that unit."""
    design = Design(x, moments, moments.deviations.max() * len(x) ** 0.5)
    return design.whole(), 1 / design.scales[0]


def _orthonormal(axes: Host, values: Host, dtype: str) -> Host:
    """An axis with a small value has rounding from the others in it, and one with none is free."""
    is_free = values <= values[0] * np.finfo(dtype).eps * axes.shape[1] ** 0.5
    axes[is_free] = np.random.default_rng(0).standard_normal((is_free.sum(), axes.shape[1]))
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    strong = int((values * TRUSTED[dtype] ** 0.5 > values[0]).sum())
    for _ in range(2 if strong < len(axes) else 0):
        weak = axes[strong:] - axes[strong:] @ axes[:strong].T @ axes[:strong]
        axes[strong:] = qr(weak.T)[0].T
    return axes


def exact_axes(x: Tensor, moments: Moments, choose: Chooser) -> tuple[Host, Host]:
    """All of the values, and the chosen vectors."""
    count, features = x.shape
    if not is_wide(count, features):
        design = Design(x, moments, moments.deviations * count**0.5)
        unit = 1 / design.scales.min()
        values, axes = _spectrum(
            Normal(design.blocks, x),
            1 / design.scales / unit,
            x.dtype,
            lambda values: choose(values[:count] * unit),
        )
        return values[:count] * unit, axes
    centred, unit = _centred(x, moments)
    normal = Normal(lambda: [centred.T], x)
    values, mixes = _spectrum(normal, 1.0, x.dtype, lambda values: choose(values * unit))
    axes = download(product(upload(x, mixes), centred))
    return values * unit, _orthonormal(axes, values[: len(axes)], x.dtype) if len(axes) else axes


def randomised_axes(
    x: Tensor, moments: Moments, k: int, extra: int, powers: int, random: np.random.RandomState
) -> tuple[Host, Host]:
    """The first k of both, by subspace iteration (Halko, Martinsson and Tropp, 2011).

    One more value is the length of all that they leave.
    """
    centred, unit = _centred(x, moments)
    basis = random.normal(size=(x.shape[1], min(k + extra, *x.shape)))
    for _ in range(powers + 1):
        powered = download(product(centred.T, product(centred, upload(x, basis))))
        basis = qr(powered)[0]
    projected = product(centred, upload(x, basis))
    values, turns = singular_rows(Normal(lambda: [projected], x).reduced()[0])
    axes = turns[:k] @ basis.T
    # Measured, since the whole less the part would cancel.
    product(product(centred, upload(x, axes.T)), upload(x, -axes), centred, 1)
    return np.append(values[:k], float(linalg.nrm2(flattened(centred)))) * unit, axes
