"""Least squares, with a ridge or without, whatever the rank and the scales of the columns."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.optimize

from .._arrays import Host, download, upload
from .design import Design, product
from .normal import Normal, singular_rows, trusted_cholesky
from .problem import Problem

# Up to this many features, the columns' Gram matrix is used however few the rows are.
_FEW_FEATURES = 128


@dataclass(frozen=True)
class Solution:
    """Where the coefficients are not unique, they are the shortest."""

    coefficients: Host
    # Of the centred X, if they were found.
    rank: int | None = None
    singular_values: Host | None = None


def is_wide(count: int, features: int) -> bool:
    return features > max(count, _FEW_FEATURES)


def _without_noise(design: Design, r: Host, c: Host) -> tuple[Host, Host, Host]:
    """R and C less the directions that rounding alone could have made, and those directions.

    Each column is judged by its own noise, so a small one is kept beside a large one.
    """
    features, eps = r.shape[1], float(np.finfo(design.x.dtype).eps)
    noise = design.rounding + 4 * eps * features**0.5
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


def _by_cholesky(gram: Host, cross: Host, ridges: Host, shape: Host, dtype: str) -> Host | None:
    """Each target's solution with its ridge times `shape` on the diagonal, if all are trusted."""
    solution = np.empty(cross.shape)
    for ridge in np.unique(ridges):
        upper = trusted_cholesky(gram + np.diag(ridge * shape), dtype)
        if upper is None:
            return None
        solution[:, ridges == ridge] = scipy.linalg.cho_solve(
            (upper, False), cross[:, ridges == ridge]
        )
    return solution


def _tall(problem: Problem, ridges: Host, cut: float, is_careful: bool) -> Solution:
    design = problem.design
    normal = Normal(design.blocks, design.x, problem.y)
    if ridges.all() and not is_careful:
        quick = _by_cholesky(normal.gram, normal.cross, ridges, design.scales**2, design.x.dtype)
        if quick is not None:
            return Solution(problem.unscaled(quick))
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
    mix, rank, singular_values = None, None, None
    if ridges.all() and not is_careful:
        mix = _by_cholesky(normal.gram, y, ridges, np.ones(len(x)), x.dtype)
    if mix is None:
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
