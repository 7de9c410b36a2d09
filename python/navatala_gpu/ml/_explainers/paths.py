"""The paths to a model's leaves, on a device. kernels/ml/tree_shap.py has the method."""

from functools import cache

import numpy as np
import scipy.special

from ...runtime import Tensor
from .._arrays import (
    CONSTANTS,
    Host,
    ceil_div,
    empty,
    full,
    is_host,
    launch,
    rows,
    side_of,
    spans,
    upload,
    widest_real,
)
from .sources import Source

_HOST_ITEMS_PER_UNIT = 8
_DEVICE_ITEMS_PER_UNIT = 1024
# Of the sums that a launch adds to, and of the tests on the paths that it reads.
_HOST_SUMS, _DEVICE_SUMS = 2**18, 2**27
_HOST_TESTS, _DEVICE_TESTS = 2**18, 2**23
# Old releases of lavapipe end a thread's loops after 65,535 iterations.
_SOFTWARE_TESTS = 10_000


@cache
def _rule(blocks: int) -> Host:
    size = CONSTANTS["rule_block"]
    points, weights = scipy.special.roots_sh_legendre(blocks * size)
    return np.stack([points, weights, weights / (1 - points)]).reshape(3, -1, size).swapaxes(0, 1)


def _not_above(values: Host, dtype: str) -> Host:
    """So that a number of that type is above the result only if it is above the value."""
    with np.errstate(over="ignore"):
        near = values.astype(dtype)
    return np.where(near > values, np.nextafter(near, near.dtype.type(-np.inf)), near)


class Paths:
    """A node's test is the one that leads to it."""

    def __init__(self, source: Source, features: int) -> None:
        nodes = source.nodes
        count, forks = len(nodes.lefts), np.flatnonzero(nodes.lefts > 0)
        self._parents, self._links = np.full(count, -1, np.int32), np.zeros(count, np.int32)
        for is_left, children in ((True, nodes.lefts[forks]), (False, nodes.rights[forks])):
            takes_nan = nodes.sends_nan_left[forks] == is_left
            self._parents[children] = forks
            self._links[children] = 4 * nodes.features[forks] + 2 * takes_nan + is_left
        self._thresholds = nodes.thresholds[self._parents]
        covers = nodes.covers.astype(np.float64)
        self._shares = covers / np.where(covers > 0, covers, 1)[self._parents]
        chances, level, depth = np.ones(count), np.flatnonzero(self._parents < 0), 0
        while len(level := level[nodes.lefts[level] > 0]):
            level, depth = np.concatenate([nodes.lefts[level], nodes.rights[level]]), depth + 1
            chances[level] = chances[self._parents[level]] * self._shares[level]
        self._room = max(min(depth, features), 1)
        self._leaves = np.flatnonzero(nodes.lefts <= 0)
        values = nodes.values[self._leaves].astype(np.float64) * source.factor
        self.expected: Host = chances[self._leaves] @ values + source.offset
        # What the first of several shares is owed follows from the others.
        self._completes = int(source.has_shares and values.shape[1] > 1)
        self._values = values[:, self._completes :]
        self._resident: tuple[object, list[Tensor]] = None, []

    def _beside(self, x: Tensor) -> list[Tensor]:
        if self._resident[0] != (x.device, x.dtype):
            blocks = ceil_div(self._room, 2 * CONSTANTS["rule_block"])
            rules = np.concatenate([_rule(n) for n in range(1, blocks + 1)])
            arrays = [upload(x, a, "int32") for a in (self._leaves, self._parents, self._links)]
            arrays.append(upload(x, _not_above(self._thresholds, x.dtype)))
            arrays += [upload(x, a, widest_real(x)) for a in (self._shares, self._values, rules)]
            self._resident = (x.device, x.dtype), arrays
        return self._resident[1]

    def explain(self, x: Tensor, shape: tuple[int, ...]) -> Tensor:
        """`shape` is that of one sample's values: features by outputs, or the like."""
        leaves, *nodes, values, rules = self._beside(x)
        (count, features), outputs, room = x.shape, values.shape[1], self._room
        on_cpu, units = is_host(x), x.device._open().compute_units
        width = CONSTANTS[f"explained_on_{side_of(x)}"]
        most_sums, most_tests = (
            (_HOST_SUMS * units, _HOST_TESTS) if on_cpu else (_DEVICE_SUMS, _DEVICE_TESTS)
        )
        most_strips = max(most_sums // (features * outputs * width), 1)
        strips = min(ceil_div(count, width), most_strips)
        items = units * (_HOST_ITEMS_PER_UNIT if on_cpu else _DEVICE_ITEMS_PER_UNIT)
        splits = min(ceil_div(items, strips), max(most_strips // strips, 1), len(leaves))
        most_paths = max(most_tests // room, 1)
        if not (on_cpu or x.device.is_gpu):
            each = room * ceil_div(room, 2 * CONSTANTS["rule_block"]) * (5 + outputs)
            most_paths = min(most_paths, splits * max(_SOFTWARE_TESTS // each, 1))
        out = empty(values, (count, *shape))
        for start, stop in spans(count, strips * width):
            height = ceil_div(stop - start, width) * width
            columns = empty(x, (features, height))
            launch("turn_columns", stop - start, features, 0, height, rows(x, start, stop), columns)
            owed = full(values, (splits, outputs * features, height), 0)
            for first, last in spans(len(leaves), most_paths):
                tests = (last - first) * room
                traced = (
                    empty(leaves, last - first),
                    empty(leaves, tests),
                    empty(x, 2 * tests),
                    empty(values, tests),
                )
                launch("trace_paths", room, rows(leaves, first, last), *nodes, *traced)
                sizes, paths = (height, features, outputs, splits, room), rows(values, first, last)
                arrays = rules, *traced, paths, columns, owed
                launch("explain_paths", *sizes, *arrays, width=side_of(x))
                # So that Ctrl-C is seen.
                x.device.sync()
            sizes = stop - start, height, features, outputs, self._completes
            launch("collect_owed", *sizes, owed, rows(out, start, stop))
        return out
