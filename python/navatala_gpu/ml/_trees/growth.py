"""Grows many trees at once, a level at a time. kernels/tree_growth.py has the layout."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ... import _primitives
from ...errors import InvalidArgumentError
from ...runtime import Tensor
from .._arrays import (
    CONSTANTS,
    Host,
    ceil_div,
    copied,
    empty,
    full,
    is_host,
    launch,
    rows,
    safe_scale,
    spans,
    upload,
    variant,
    widest_real,
)
from .ensemble import Ensemble, starts_of
from .sampling import Bootstrap, ranks_of

# Of all the trees that grow together. On the CPU their arrays should stay near the cache.
_HOST_POSITIONS = 2**18
_DEVICE_POSITIONS = 2**26
# Enough to fill a device.
_HOST_SEARCHERS_PER_UNIT = 8
_DEVICE_SEARCHERS_PER_UNIT = 2048
_ANY_SIZE = 2**31 - 1


@dataclass(frozen=True)
class Task:
    """`y` is the labels, or a column for each output. `tried` counts a node's features."""

    x: Tensor
    y: Host
    channels: int
    weights: Host | None
    criterion: str
    tried: int
    depth: int
    least_split: int
    least_leaf: int
    least_fraction: float
    least_decrease: float


@dataclass(frozen=True)
class _Level:
    nodes: Tensor
    values: Tensor
    summaries: Tensor
    splits: Tensor
    first_children: Tensor
    thresholds: Tensor
    # Where each tree's nodes end.
    ends: Host


class Grower:
    def __init__(self, task: Task) -> None:
        self.task, x, real = task, task.x, widest_real(task.x)
        self._criterion = CONSTANTS[f"{task.criterion}_criterion"]
        self._ranks = ranks_of(x)
        has_labels = task.y.ndim == 1
        self.labels = upload(x, task.y if has_labels else (), "int32")
        scale = 1.0 if has_labels else safe_scale(float(abs(task.y).max()), real)
        self._targets = upload(x, () if has_labels else task.y * scale, real)
        heaviest = 1 if task.weights is None else 2.0 ** (math.frexp(task.weights.max())[1] - 1)
        self._weights = upload(x, () if task.weights is None else task.weights / heaviest, real)
        impurity_scale = scale if task.criterion == "poisson" else scale * scale
        with np.errstate(over="ignore", divide="ignore"):
            units = np.reciprocal([scale, 1 / heaviest, impurity_scale]).astype(real)
        self._units = upload(x, units, real)
        decrease = task.least_decrease and task.least_decrease * impurity_scale
        least_size = max(task.least_split, 2 * task.least_leaf)
        self._limits = upload(x, [least_size, task.least_fraction, decrease], real)
        self._planes = 2 if has_labels else 1 + task.channels
        self._largest = _ANY_SIZE if is_host(x) else CONSTANTS["small_node"]
        per_unit = _HOST_SEARCHERS_PER_UNIT if is_host(x) else _DEVICE_SEARCHERS_PER_UNIT
        self._searchers = per_unit * x.device._open().compute_units
        if len(x) * self._planes > _ANY_SIZE:
            raise InvalidArgumentError(f"{len(x)} samples of these targets are too many for a tree")

    def batches(self, trees: int, bootstrap: Bootstrap | None) -> list[tuple[int, int]]:
        x = self.task.x
        units = x.device._open().compute_units
        room = _HOST_POSITIONS * units if is_host(x) else _DEVICE_POSITIONS
        each = max(len(x) * self._planes // 2, bootstrap.draws if bootstrap else 0)
        # A level is shared out by nodes, so each core needs a root.
        most = max(room // each, min(units, _ANY_SIZE // (3 * each)) if is_host(x) else 0, 1)
        return list(spans(trees, ceil_div(trees, ceil_div(trees, most))))

    def grow(
        self, seeds: Host, bootstrap: Bootstrap | None, watch: Callable[[int], None]
    ) -> Ensemble:
        """A tree for each seed. `watch` is told how many are done."""
        grown = []
        for first, last in self.batches(len(seeds), bootstrap):
            grown.append(self._levels(upload(self.task.x, seeds[first:last], "int32"), bootstrap))
            watch(last)
        return self._assembled(grown)

    def _planted(self, seeds: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The roots, and each position's sample and its repeats."""
        x = self.task.x
        positions = empty(x, len(drawn) + 1, "int32")
        launch("flag_members", len(x), drawn, self._weights, positions)
        _primitives.exclusive_scan(positions, out=positions)
        count = int(rows(positions, len(drawn), len(drawn) + 1))
        members, repeats = empty(drawn, count), empty(drawn, count)
        roots = empty(drawn, (len(seeds), CONSTANTS["node_fields"]))
        launch("plant_trees", len(x), seeds, drawn, positions, members, repeats, roots)
        return roots, members, repeats

    def _for_each_node(self, verb: str, large: Tensor, count: int, *arguments: object) -> None:
        if len(large):
            launch(f"{verb}_large_nodes", large, *arguments)
        if len(large) < count:
            launch(f"{verb}_nodes", self._largest, *arguments)

    def _candidates(self, large: Tensor, shares: int, nodes: Tensor, *state: Tensor) -> Tensor:
        """`state` is the nodes' least weights, the ranks, the members and their quanta."""
        task, x = self.task, self.task.x
        found = empty(nodes, (len(nodes) * shares, CONSTANTS["candidate_fields"]))
        sizes = self._criterion, task.channels, len(x)
        given = shares, task.least_leaf, nodes, *state, found
        if len(large):
            launch("search_large_nodes", large, *sizes, task.tried, *given)
        if len(large) < len(nodes):
            launch(variant("search_nodes", x), *sizes, task.tried, *given)
        if len(x) > CONSTANTS["tree_bins"] and is_host(x):
            launch("sharpen_nodes", *sizes, *given)
        elif len(x) > CONSTANTS["tree_bins"] and len(large):
            found = copied(found)
            launch("sharpen_large_nodes", large, *sizes, *given, found)
        return found

    def _levels(self, seeds: Tensor, bootstrap: Bootstrap | None) -> list[_Level]:
        task, x, trees = self.task, self.task.x, len(seeds)
        drawn, class_weights = (
            bootstrap.drawn(x, seeds, self.labels, task.channels)
            if bootstrap
            else (full(x, trees * len(x), 1, "int32"), np.zeros(0))
        )
        nodes, *held = self._planted(seeds, drawn)
        del drawn
        positions = len(held[0])
        spare = [empty(nodes, positions), empty(nodes, positions)]
        quanta = empty(nodes, (self._planes, positions))
        weighing = self._weights, self.labels, upload(self._units, class_weights), self._targets
        tree_masses = empty(self._units, trees)
        room = empty(nodes, positions // self._largest + 1)
        large = upload(nodes, () if is_host(x) else self._large_roots(nodes))
        levels: list[_Level] = []
        ends = np.arange(1, trees + 1)
        while count := len(nodes):
            if count * task.channels > _ANY_SIZE:
                raise _too_large(count, task.channels)
            described = empty(tree_masses, (count, task.channels)), empty(tree_masses, (count, 2))
            least_weights, least_gains = empty(nodes, count), empty(nodes, count, "float32")
            kind = self._criterion, task.channels
            given = *kind, len(levels), self._limits, nodes, *held, *weighing, tree_masses
            needs = least_weights, least_gains, quanta
            self._for_each_node("describe", large, count, *given, *described, *needs)
            if len(levels) == task.depth:
                unsplit = empty(nodes, 0), empty(nodes, 0), empty(x, 0)
                return [*levels, _Level(nodes, *described, *unsplit, ends)]

            shares = min(ceil_div(self._searchers, count), task.tried)
            state = least_weights, self._ranks, held[0], quanta
            candidates = self._candidates(large, shares, nodes, *state)

            splits, children = empty(nodes, (count, 2)), empty(nodes, count + 1)
            thresholds = empty(x, count)
            choice = len(x), shares, nodes, least_gains, candidates, x, self._ranks
            made = splits, thresholds, children
            self._for_each_node("divide", large, count, *choice, *held, *spare, *made)
            _primitives.exclusive_scan(children, out=children)
            levels.append(_Level(nodes, *described, splits, children, thresholds, ends))

            following = empty(nodes, (2 * count, CONSTANTS["node_fields"]))
            tally = full(nodes, 1 + trees, 0)
            launch("open_children", self._largest, nodes, splits, children, following, room, tally)
            told = tally.to_numpy()
            ends = np.maximum.accumulate(told[1:])
            nodes, large = rows(following, 0, ends.item(-1)), rows(room, 0, told.item(0))
            held, spare = spare, held
        return levels

    def _large_roots(self, roots: Tensor) -> Host:
        return np.flatnonzero(roots.to_numpy()[:, CONSTANTS["node_size"]] > self._largest)

    def _assembled(self, grown: list[list[_Level]]) -> Ensemble:
        x, channels, reals = self.task.x, self.task.channels, self._units
        ends = [np.array([level.ends for level in levels], np.int64) for levels in grown]
        counts = [np.diff(batch, axis=1, prepend=0) for batch in ends]
        starts = starts_of(np.concatenate([batch.sum(axis=0) for batch in counts]))
        total = int(starts[-1])
        if total * max(channels, 2) > _ANY_SIZE:
            raise _too_large(total, channels)
        trees = Ensemble(
            starts,
            links=empty(x, (total, 2), "int32"),
            thresholds=empty(x, total),
            values=empty(reals, (total, channels)),
            sizes=empty(x, total, "int32"),
            masses=empty(reals, total),
            impurities=empty(reals, total),
        )
        first = 0
        for levels, batch_ends, batch_counts in zip(grown, ends, counts, strict=True):
            width = batch_counts.shape[1]
            moves = starts[first : first + width] + batch_counts.cumsum(axis=0) - batch_ends
            shifts, first = upload(x, moves, "int32"), first + width
            for depth, level in enumerate(levels):
                where = depth, width, shifts, self._units, level.nodes
                split = level.splits, level.first_children, level.thresholds
                described = level.values, level.summaries
                launch("place_level", *where, *split, *described, *trees.of_nodes())
            levels.clear()
        return trees


def _too_large(nodes: int, channels: int) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"the trees have {nodes} nodes of {channels} values, which is more than an array holds; "
        "set max_depth or min_samples_leaf"
    )
