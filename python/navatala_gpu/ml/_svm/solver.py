"""Solves batches of dual problems in rounds. kernels/dual_problems.py states them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from ...errors import InvalidArgumentError
from ...runtime import Tensor
from .._arrays import (
    CONSTANTS,
    Host,
    ceil_div,
    download,
    empty,
    full,
    is_host,
    launch,
    upload,
    variant,
    widest_real,
)
from .._neighbours.brute import panel_width
from .similarity import Similarity, gathered

_HOST_SLOTS = 512
_STEPS_PER_SLOT = 20
# With no max_iter: libsvm's own limit on steps, and a like one on rounds.
_LEAST_STEP_LIMIT, _STEPS_PER_VARIABLE = 10**7, 100
_LEAST_ROUND_LIMIT, _ROUNDS_PER_SET = 20_000, 200
# Rounds between two looks at a GPU's progress.
_UNWATCHED_ROUNDS = 4
# Of a batch's variables, and of the entries of its tables and of its working points.
_BATCH_ENTRIES = 2**26
_BATCH_VARIABLES = 2**23


@dataclass(frozen=True)
class Part:
    """The variables that a problem has for one group of samples."""

    group: int
    targets: Host | float
    lows: Host | float
    highs: Host | float


@dataclass(frozen=True)
class Solution:
    # For each of the problem's parts.
    betas: list[Host]
    intercept: float
    steps: int
    is_converged: bool


@dataclass(frozen=True)
class Settings:
    margin: float
    tolerance: float
    most_steps: int | None
    cache_bytes: float


class Solver:
    """For problems over groups of the rows of x. Each group is padded to whole panels."""

    def __init__(
        self, x: Tensor, groups: Sequence[Host], similarity: Similarity, settings: Settings
    ) -> None:
        self._x, self._similarity, self._settings = x, similarity, settings
        self._width = panel_width(x)
        self._sizes = [len(group) for group in groups]
        padding = [np.full(-len(group) % self._width, -1) for group in groups]
        self._rows = [np.concatenate(both) for both in zip(groups, padding, strict=True)]
        ends = np.cumsum([len(rows) // self._width for rows in self._rows])
        self._panels = np.split(np.arange(ends[-1]), ends[:-1])
        self._points = gathered(x, upload(x, np.concatenate(self._rows), "int32"), self._width)

    def _slots(self, size: int) -> int:
        run, most = CONSTANTS["host_slot_run"], CONSTANTS["most_slots"]
        if size <= most:
            return int(ceil_div(size, run) * run)
        return _HOST_SLOTS if is_host(self._x) else int(most)

    def _size(self, problem: Sequence[Part]) -> int:
        return sum(len(self._rows[part.group]) for part in problem)

    def solve(
        self, problems: Sequence[Sequence[Part]], watch: Callable[[int, float], None]
    ) -> Iterator[Solution]:
        """`watch` is told how many are solved, and the widest gap of those in hand."""
        size = max(map(self._size, problems))
        slots = self._slots(size)
        entries = slots * max(slots, self._x.shape[1])
        most = max(min(_BATCH_ENTRIES // entries, _BATCH_VARIABLES // size), 1)
        for first in range(0, len(problems), most):

            def watch_batch(solved: int, gap: float, before: int = first) -> None:
                watch(before + solved, gap)

            yield from self._solve_batch(problems[first : first + most], watch_batch)

    def _solve_batch(
        self, problems: Sequence[Sequence[Part]], watch: Callable[[int, float], None]
    ) -> Iterator[Solution]:
        parts = [part for problem in problems for part in problem]
        firsts = np.cumsum([0, *(len(self._rows[part.group]) for part in parts)])
        spans = [slice(f, f + self._sizes[p.group]) for f, p in zip(firsts, parts, strict=False)]
        given = np.zeros((3, firsts[-1]))
        for span, part in zip(spans, parts, strict=True):
            given[0, span], given[1, span], given[2, span] = part.lows, part.highs, -part.targets
        betas, progress = self._rounds(problems, given, watch)
        if not (np.isfinite(progress).all() and np.isfinite(betas).all()):
            raise InvalidArgumentError("the coefficients overflowed; scale the data, or lower C")
        solved = (betas[span] for span in spans)
        for problem, (gap, middle, steps) in zip(problems, progress.tolist(), strict=True):
            is_converged = gap < self._settings.tolerance
            yield Solution([next(solved) for _ in problem], -middle, int(steps), is_converged)

    def _rounds(
        self, problems: Sequence[Sequence[Part]], given: Host, watch: Callable[[int, float], None]
    ) -> tuple[Host, Host]:
        """The variables, and each problem's progress."""
        x, similarity, settings = self._x, self._similarity, self._settings
        sizes = np.array([self._size(problem) for problem in problems])
        groups = [part.group for problem in problems for part in problem]
        size, variables, features = int(sizes.max()), int(sizes.sum()), x.shape[1]
        slots, batch = self._slots(size), len(problems)
        starts = upload(x, [0, *np.cumsum(sizes)], "int32")
        owners_of_panels = np.arange(batch).repeat(sizes // self._width)
        point_panels = np.concatenate([self._panels[group] for group in groups])
        panels = upload(starts, np.column_stack([owners_of_panels, point_panels]))
        rows = upload(starts, np.concatenate([self._rows[group] for group in groups]))
        lows, highs, gradient = (upload(x, line, widest_real(x)) for line in given)
        betas = full(lows, variables, 0)
        earlier, progress = empty(lows, (batch, 3)), full(lows, (batch, 3), 0)

        # A problem that fits its working set is solved before a row could be used again.
        entries = min(settings.cache_bytes / np.dtype(x.dtype).itemsize, 2**31 - 1)
        capacity = 0 if size <= slots else min(int(entries // variables), size)
        cache, row_of = empty(x, capacity * variables), full(starts, variables, -1)
        directory = row_of, empty(starts, batch * capacity), full(starts, batch * capacity, -1)
        working, nothing = full(starts, batch * slots, -1), empty(starts, 0)
        table, chosen = empty(x, (batch * slots, slots)), empty(x, (batch * slots, features))
        entering, changes, amounts = (empty(lows, batch * slots) for _ in range(3))
        counts, listed, places = (empty(starts, batch * n) for n in (2, slots, slots))

        most_steps = settings.most_steps
        if most_steps is None:
            most_steps = max(_LEAST_STEP_LIMIT, _STEPS_PER_VARIABLE * size)
        most_rounds = _LEAST_ROUND_LIMIT + _ROUNDS_PER_SET * size // slots
        buckets, on_cpu = slots // CONSTANTS["bucket_slots"], is_host(x)
        widths = (CONSTANTS["host_slot_run"], 1) if on_cpu else (self._width, self._width)
        function, product = similarity.arguments(), similarity.is_product
        limits = slots, _STEPS_PER_SLOT * slots, most_steps, settings.margin, settings.tolerance
        fixed = starts, working, table, lows, highs, gradient, entering
        steps_before = np.full(batch, -1.0)
        for clock in count():
            earlier, progress = progress, earlier
            state = *fixed, earlier, betas, changes, progress
            choice = buckets, settings.margin, starts, lows, highs, betas, gradient, working
            launch(variant("choose_working_set", x), *choice, entering)
            launch("gather_panels", features, widths[0], slots, nothing, working, rows, x, chosen)
            if on_cpu:
                launch(
                    "optimise_host", *limits, *state, features, *function, chosen, product=product
                )
            else:
                similarity.compare(batch, features, chosen, chosen, table)
                launch("optimise_device", *limits, *state)
            if on_cpu or size <= slots or clock % _UNWATCHED_ROUNDS == 0:
                told = download(progress).copy()
                gaps, steps = told[:, 0], told[:, 2]
                watch(int(np.count_nonzero(gaps < settings.tolerance)), float(gaps.max()))
                is_moving = (gaps >= settings.tolerance) & (steps > steps_before)
                if not is_moving.any() or clock >= most_rounds:
                    break
                steps_before = steps
            moves = counts, listed, amounts, places
            launch(
                "list_moves", slots, capacity, clock, starts, working, changes, *directory, *moves
            )
            launch("gather_panels", features, widths[1], slots, counts, listed, rows, x, chosen)
            sources = panels, starts, self._points, chosen, counts, amounts, places, cache
            arguments = slots, features, *function, *sources, gradient
            launch(variant("move_gradient", x), *arguments, product=product)
        return download(betas), told
