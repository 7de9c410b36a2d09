"""Least squares, with a ridge or without, whatever the rank and the scales of the columns."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from ...runtime import Tensor
from .._arrays import Host, download, upload
from .design import Design, product
from .lapack import lstsq, nnls, qr, qr_multiply, svd
from .normal import TRUSTED, Cholesky, Normal, singular_rows
from .problem import Problem

# Up to this many features, the columns' Gram matrix is used however few the rows are.
_FEW_FEATURES = 128
# Up to these condition numbers, a step of refinement gains two digits or more.
_REFINABLE = {"float32": 3e4, "float64": 1e9}
_REFINEMENTS = 2
# The rows' Gram matrix cannot be scaled by column. Past this ratio of one column's spread to the
# usual one, the columns' is used if it is affordable.
_UNEVEN = {"float32": 1e5, "float64": 1e12}
_AFFORDABLE_FEATURES = 2048
_ROW_REFINEMENTS = 6

Solve = Callable[[Host], Host]


@dataclass(frozen=True)
class Solution:
    """Where the coefficients are not unique, they are the shortest."""

    coefficients: Host
    # Of the centred X, if they were found.
    rank: int | None = None
    singular_values: Host | None = None


def is_wide(count: int, features: int) -> bool:
    return features > max(count, _FEW_FEATURES)


def _noise(design: Design, ridges: Host) -> Host:
    """Of each column: from the products, and unless a penalty tames it, from its own last bits."""
    products = 4 * float(np.finfo(design.x.dtype).eps) * design.x.shape[1] ** 0.5
    return np.asarray(design.rounding * (not ridges.all()) + products)


def _without_noise(design: Design, ridges: Host, r: Host, c: Host) -> tuple[Host, Host, Host]:
    """R and C less the directions that rounding alone could have made, and those directions.

    Each column is judged by its own noise, so a small one is kept beside a large one.
    """
    features, eps, noise = r.shape[1], float(np.finfo(design.x.dtype).eps), _noise(design, ridges)
    if len(r) == 0:
        return r, c, np.eye(features)
    left, values, right = svd(r / noise)
    rank = int((values > 1).sum())
    null = right[rank:].T
    if 0 < rank < features:
        # Undoing the columns' scales would magnify what rounding leaves of an unrelated column.
        null[np.linalg.norm(null, axis=1) < min(1 / values[rank - 1], eps**0.5)] = 0
    kept = values[:rank, None] * right[:rank] * noise
    return kept, left[:, :rank].T @ c, null / noise[:, None]


def _qr_solution(a: Host, b: Host) -> Host:
    """For independent columns. Unlike an SVD, it does not mind their scales."""
    projected, upper = qr_multiply(a, b.T)
    return np.asarray(scipy.linalg.solve_triangular(upper, projected.T))


def _shortened(design: Design, solution: Host, null: Host) -> Host:
    """Moved along the null directions, to where its coefficients for X are shortest."""
    if null.size == 0 or solution.size == 0:
        return solution
    scales = design.scales[:, None] / design.scales.max()
    # From the largest scale, and without the unrelated columns, whose size would blur the rest.
    order = np.argsort(-design.scales)
    order = order[null[order].any(axis=1)]
    moves = _qr_solution((null * scales)[order], (solution * scales)[order])
    return np.asarray(solution - null @ moves)


def _ridged(r: Host, c: Host, penalties: Host) -> tuple[Host, Host]:
    """The problem with a row for each coefficient's penalty."""
    return np.vstack([np.diag(penalties), r]), np.vstack(
        [np.zeros((len(penalties), c.shape[1])), c]
    )


def _reduced_solution(design: Design, r: Host, c: Host, null: Host, ridge: float) -> Host:
    if len(r) == 0:
        return np.zeros((len(null), c.shape[1]))
    if ridge == 0:
        basis, upper = qr(r.T)
        return _shortened(design, basis @ scipy.linalg.solve_triangular(upper, c, trans="T"), null)
    a, b = _ridged(r, c, ridge**0.5 * design.scales)
    if null.size == 0:
        return _qr_solution(a, b)
    # A large column's penalty is too weak to hold it against rounding, so only shortest ones vie.
    is_tied = null.any(axis=1)
    unit = np.eye(len(null))
    across = unit[:, is_tied] @ qr(null[is_tied], "full")[0][:, null.shape[1] :]
    basis = np.hstack([unit[:, ~is_tied], _shortened(design, across, null)])
    return np.asarray(basis @ _qr_solution(a @ basis, b))


def _by_cholesky(
    gram: Host, ridges: Host, shape: Host, dtype: str
) -> tuple[Solve, int, Cholesky] | None:
    """With each target's ridge times `shape` on the diagonal, unless that is too inexact.

    Gives the solver, how often its solution must be refined, and the worst of its factors.
    """
    factors = {ridge: Cholesky.of(gram + np.diag(ridge * shape)) for ridge in np.unique(ridges)}
    worst = max(factors.values(), key=lambda factor: factor.condition)
    if worst.condition > _REFINABLE[dtype]:
        return None

    def solve(right: Host) -> Host:
        solution = np.empty(right.shape)
        for ridge, factor in factors.items():
            solution[:, ridges == ridge] = factor.solve(right[:, ridges == ridge])
        return solution

    return solve, 0 if worst.condition <= TRUSTED[dtype] else _REFINEMENTS, worst


def _tall(problem: Problem, ridges: Host, cut: float, is_careful: bool) -> Solution:
    design, y, shape = problem.design, problem.y, problem.design.scales**2
    normal = Normal(design.blocks, design.x, y)
    system = normal.gram, ridges, shape, design.x.dtype
    if cut == 0 and not is_careful and (quick := _by_cholesky(*system)):
        solve, refinements, factor = quick
        b = solve(normal.cross)
        for _ in range(refinements):
            # From the data, without the rounding of the Gram matrix.
            pulls = design.pulls(y, b.reshape(len(b), *y.shape[1:])).reshape(b.shape)
            b += solve(pulls - shape[:, None] * b * ridges)
        if ridges.all():
            return Solution(problem.unscaled(b))
        if factor.least_value**0.5 > 10 * _noise(design, ridges).max():
            values = svd(factor.upper / design.scales, compute_uv=False)
            return Solution(problem.unscaled(b), len(values), values)
    whole, whole_c = normal.reduced(is_careful=is_careful)
    singular_values = svd(whole / design.scales, compute_uv=False) if len(whole) else np.zeros(1)
    r, c, null = _without_noise(design, ridges, whole, whole_c)
    if cut > 0 and len(r):
        found, _, rank, _ = lstsq(r / design.scales, c, cut)
        return Solution(found / problem.targets.scales, min(rank, len(r)), singular_values)
    solution = np.empty(normal.cross.shape)
    for ridge in np.unique(ridges):
        is_mine = ridges == ridge
        solution[:, is_mine] = _reduced_solution(design, r, c[:, is_mine], null, ridge)
    return Solution(problem.unscaled(solution), len(r), singular_values)


def _mixed_rows(a: Tensor, y: Host, ridges: Host, solve: Solve, refinements: int) -> Host:
    """A'mix, where (A A' + ridge) mix = y. That product cancels, so it is what gets refined."""
    mix = solve(y)
    solution = download(product(a.T, upload(a, mix)))
    for _ in range(refinements):
        change = solve(y - download(product(a, upload(a, solution))) - mix * ridges)
        mix += change
        solution += download(product(a.T, upload(a, change)))
    return solution


def _wide(problem: Problem, ridges: Host, cut: float, is_careful: bool) -> Solution:
    """The coefficients are a mix of the rows, so only the rows' Gram matrix is formed."""
    x, moments = problem.design.x, problem.design.moments
    design = Design(x, moments, moments.deviations.max() * problem.total**0.5, problem.factors)
    a, scale = design.whole(), design.scales[0]
    normal, y = Normal(lambda: [a.T], x), download(problem.y).reshape(len(x), -1)
    ridges, gram, unit = ridges * scale * scale, normal.gram, scale / problem.targets.scales
    if problem.is_centred:
        # Centred rows sum to nothing. That direction is filled in, since y has no part in it.
        roots = np.ones(len(x)) if problem.factors is None else download(problem.factors)
        gram = gram + np.outer(roots, roots) * (np.trace(gram) / len(x) / problem.total)
    system = gram, ridges, np.ones(len(x)), x.dtype
    if ridges.all() and not is_careful and (quick := _by_cholesky(*system)):
        return Solution(_mixed_rows(a, y, ridges, *quick[:2]) * unit)
    values, vectors = singular_rows(normal.reduced(is_careful=is_careful)[0])
    # The last bits of a few distant columns can add only as few directions.
    usual_mean = np.median(abs(moments.means) * (moments.deviations > 0)) * scale
    rounding = 0 if ridges.all() else usual_mean * (x.shape[1] ** 0.5 + problem.total**0.5) / 2
    noise = np.finfo(x.dtype).eps * (values[0] * x.shape[1] ** 0.5 + rounding)
    rank = int((values > max(noise, cut * values[0])).sum())

    def solve(right: Host) -> Host:
        kept = vectors[:rank]
        return np.asarray(kept.T @ (kept @ right / (values[:rank, None] ** 2 + ridges)))

    is_trusted = rank == 0 or values[0] <= values[rank - 1] * TRUSTED[x.dtype] ** 0.5
    solution = _mixed_rows(a, y, ridges, solve, 0 if is_trusted else _ROW_REFINEMENTS)
    return Solution(solution * unit, rank, values / scale)


def _goes_by_rows(design: Design) -> bool:
    spreads = design.moments.deviations[design.moments.deviations > 0]
    if not is_wide(*design.x.shape):
        return False
    if len(spreads) == 0 or spreads.max() <= _UNEVEN[design.x.dtype] * np.median(spreads):
        return True
    if design.x.shape[1] <= _AFFORDABLE_FEATURES:
        return False
    warnings.warn(
        f"a feature's spread is {spreads.max() / np.median(spreads):.0e} times the usual one, so "
        f"in {design.x.dtype} the fit may lose the others; scale the features",
        scipy.linalg.LinAlgWarning,
        stacklevel=4,
    )
    return True


def least_squares(
    problem: Problem, alphas: Host, *, cut: float = 0, is_careful: bool = False
) -> Solution:
    """With a ridge for each target. Singular values below `cut` times the greatest are zero."""
    solve = _wide if _goes_by_rows(problem.design) else _tall
    return solve(problem, alphas / problem.weight_unit, cut, is_careful)


def nonnegative_least_squares(problem: Problem, alphas: Host) -> Host:
    design = problem.design
    r, c, _ = _without_noise(design, alphas, *Normal(design.blocks, design.x, problem.y).reduced())
    solution = np.empty((r.shape[1], len(alphas)))
    for target, ridge in enumerate(alphas / problem.weight_unit):
        a, b = _ridged(r, c[:, [target]], ridge**0.5 * design.scales)
        solution[:, target] = nnls(a, b[:, 0])
    return problem.unscaled(solution)
