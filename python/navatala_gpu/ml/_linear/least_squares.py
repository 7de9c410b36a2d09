"""Least squares, with a ridge or without, whatever the rank and the scales of the columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.optimize

from .._arrays import Host, download, upload
from .design import Design, product
from .normal import TRUSTED, Cholesky, Normal, singular_rows
from .problem import Problem

# Up to this many features, the columns' Gram matrix is used however few the rows are.
_FEW_FEATURES = 128
# Up to these condition numbers, a step of refinement gains two digits or more.
_REFINABLE = {"float32": 3e4, "float64": 1e9}
_REFINEMENTS = 2


@dataclass(frozen=True)
class Solution:
    """Where the coefficients are not unique, they are the shortest."""

    coefficients: Host
    # Of the centred X, if they were found.
    rank: int | None = None
    singular_values: Host | None = None


def is_wide(count: int, features: int) -> bool:
    return features > max(count, _FEW_FEATURES)


def _noise(design: Design) -> Host:
    """Of each column, from its own last bits and from the products."""
    products = 4 * float(np.finfo(design.x.dtype).eps) * design.x.shape[1] ** 0.5
    return np.asarray(design.rounding + products)


def _without_noise(design: Design, r: Host, c: Host) -> tuple[Host, Host, Host]:
    """R and C less the directions that rounding alone could have made, and those directions.

    Each column is judged by its own noise, so a small one is kept beside a large one.
    """
    features, eps, noise = r.shape[1], float(np.finfo(design.x.dtype).eps), _noise(design)
    if len(r) == 0:
        return r, c, np.eye(features)
    left, values, right = scipy.linalg.svd(r / noise)
    rank = int((values > 1).sum())
    null = right[rank:].T
    if 0 < rank < features:
        # Undoing the columns' scales would magnify what rounding leaves of an unrelated column.
        null[np.linalg.norm(null, axis=1) < min(1 / values[rank - 1], eps**0.5)] = 0
    kept = values[:rank, None] * right[:rank] * noise
    return kept, left[:, :rank].T @ c, null / noise[:, None]


def _qr_solution(a: Host, b: Host) -> Host:
    """For independent columns. Unlike an SVD, it does not mind their scales."""
    projected, upper = scipy.linalg.qr_multiply(a, b.T, mode="right")
    return np.asarray(scipy.linalg.solve_triangular(upper, projected.T))


def _shortest(design: Design, r: Host, c: Host, null: Host) -> Host:
    """The solution of R b = C whose coefficients for X are shortest."""
    if len(r) == 0:
        return np.zeros((len(null), c.shape[1]))
    basis, upper = scipy.linalg.qr(r.T, mode="economic")
    solution: Host = basis @ scipy.linalg.solve_triangular(upper, c, trans="T")
    if null.size:
        scales = design.scales[:, None] / design.scales.max()
        # From the largest scale, and without the unrelated columns, whose size would blur the rest.
        order = np.argsort(-design.scales)
        order = order[null[order].any(axis=1)]
        solution -= null @ _qr_solution((null * scales)[order], (solution * scales)[order])
    return solution


def _ridged(r: Host, c: Host, penalties: Host) -> tuple[Host, Host]:
    """The problem with a row for each coefficient's penalty."""
    return np.vstack([np.diag(penalties), r]), np.vstack(
        [np.zeros((len(penalties), c.shape[1])), c]
    )


def _by_cholesky(
    gram: Host, right: Host, ridges: Host, shape: Host, dtype: str, residual: Callable[[Host], Host]
) -> tuple[Host, Cholesky] | None:
    """Solves with each target's ridge times `shape` on the diagonal, unless that is too inexact.

    `residual` gives right - gram @ b from the data, without the rounding of the Gram matrix.
    """
    factors = {ridge: Cholesky.of(gram + np.diag(ridge * shape)) for ridge in np.unique(ridges)}
    worst = max(factors.values(), key=lambda factor: factor.condition)
    if worst.condition > _REFINABLE[dtype]:
        return None
    solution = np.zeros(right.shape)
    for step in range(1 if worst.condition <= TRUSTED[dtype] else 1 + _REFINEMENTS):
        left = residual(solution) - shape[:, None] * solution * ridges if step else right
        for ridge, factor in factors.items():
            solution[:, ridges == ridge] += factor.solve(left[:, ridges == ridge])
    return solution, worst


def _tall(problem: Problem, ridges: Host, cut: float, is_careful: bool) -> Solution:
    design, y = problem.design, problem.y
    normal = Normal(design.blocks, design.x, y)

    def residual(b: Host) -> Host:
        return design.pulls(y, b.reshape(len(b), *y.shape[1:])).reshape(b.shape)

    system = normal.gram, normal.cross, ridges, design.scales**2, design.x.dtype, residual
    if cut == 0 and not is_careful and (quick := _by_cholesky(*system)):
        coefficients, factor = problem.unscaled(quick[0]), quick[1]
        if ridges.all():
            return Solution(coefficients)
        if factor.least_value**0.5 > 10 * _noise(design).max():
            values = scipy.linalg.svdvals(factor.upper / design.scales, check_finite=False)
            return Solution(coefficients, len(values), values)
    whole, whole_c = normal.reduced(is_careful=is_careful)
    singular_values = scipy.linalg.svdvals(whole / design.scales) if len(whole) else np.zeros(1)
    r, c, null = _without_noise(design, whole, whole_c)
    if cut > 0 and len(r):
        found, _, rank, _ = scipy.linalg.lstsq(r / design.scales, c, cond=cut)
        return Solution(found / problem.targets.scales, min(rank, len(r)), singular_values)
    solution = np.empty(normal.cross.shape)
    for ridge in np.unique(ridges):
        mine = c[:, ridges == ridge]
        if ridge == 0:
            solution[:, ridges == ridge] = _shortest(design, r, mine, null)
        else:
            solution[:, ridges == ridge] = _qr_solution(
                *_ridged(r, mine, ridge**0.5 * design.scales)
            )
    return Solution(problem.unscaled(solution), len(r), singular_values)


def _wide(problem: Problem, ridges: Host, cut: float, is_careful: bool) -> Solution:
    """The coefficients are a mix of the rows, so only the rows' Gram matrix is formed."""
    x, moments = problem.design.x, problem.design.moments
    design = Design(x, moments, moments.deviations.max() * problem.total**0.5, problem.factors)
    a, scale = design.whole(), design.scales[0]
    normal, y = Normal(lambda: [a.T], x), download(problem.y).reshape(len(x), -1)
    ridges = ridges * scale * scale

    def residual(mix: Host) -> Host:
        return y - download(product(a, product(a.T, upload(x, mix))))

    gram, rank, singular_values = normal.gram, None, None
    if problem.is_centred:
        # Centred rows sum to nothing. That direction is filled in, since y has no part in it.
        roots = np.ones(len(x)) if problem.factors is None else download(problem.factors)
        gram = gram + np.outer(roots, roots) * (np.trace(gram) / len(x) / problem.total)
    system = gram, y, ridges, np.ones(len(x)), x.dtype, residual
    quick = _by_cholesky(*system) if ridges.all() and not is_careful else None
    if quick:
        mix = quick[0]
    else:
        values, vectors = singular_rows(normal.reduced(is_careful=is_careful)[0])
        means = abs(moments.means) * scale
        rounding = (np.linalg.norm(means) + means.max() * problem.total**0.5) / 2
        noise = np.finfo(x.dtype).eps * (values[0] * x.shape[1] ** 0.5 + rounding)
        rank, singular_values = int((values > max(noise, cut * values[0])).sum()), values / scale
        mix = vectors[:rank].T @ (vectors[:rank] @ y / (values[:rank, None] ** 2 + ridges))
    solution = download(product(a.T, upload(x, mix)))
    return Solution(solution * scale / problem.targets.scales, rank, singular_values)


def least_squares(
    problem: Problem, alphas: Host, *, cut: float = 0, is_careful: bool = False
) -> Solution:
    """With a ridge for each target. Singular values below `cut` times the greatest are zero."""
    solve = _wide if is_wide(*problem.design.x.shape) else _tall
    return solve(problem, alphas / problem.weight_unit, cut, is_careful)


def nonnegative_least_squares(problem: Problem, alphas: Host) -> Host:
    design = problem.design
    r, c, _ = _without_noise(design, *Normal(design.blocks, design.x, problem.y).reduced())
    solution = np.empty((r.shape[1], len(alphas)))
    for target, ridge in enumerate(alphas / problem.weight_unit):
        a, b = _ridged(r, c[:, [target]], ridge**0.5 * design.scales)
        solution[:, target] = scipy.optimize.nnls(a, b[:, 0], maxiter=30 * len(a))[0]
    return problem.unscaled(solution)
