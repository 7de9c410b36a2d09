"""Limits that are set on a whole tree. A split does not depend on others, so they can come last."""

import heapq

import numpy as np

from .._arrays import Host
from .ensemble import Ensemble, starts_of


def _with_splits(trees: Ensemble, is_kept: Host) -> Ensemble:
    is_split = is_kept & (trees.links[:, 1] > 0)
    is_reached, parents = np.ones(len(is_split), bool), trees.parents()
    for nodes in list(trees.levels())[1:]:
        is_reached[nodes] = (is_reached[parents[nodes]]) & is_split[parents[nodes]]
    kept, places = np.flatnonzero(is_reached), np.cumsum(is_reached) - 1
    sizes = np.add.reduceat(is_reached, trees.starts[:-1], dtype=np.int64)
    pruned = Ensemble(starts_of(sizes), *(array[kept] for array in trees.of_nodes()))
    pruned.links[:, 1] = places[kept + pruned.links[:, 1]] - places[kept]
    pruned.links[~is_split[kept]] = 0
    pruned.thresholds[~is_split[kept]] = np.inf
    return pruned


def best_first(trees: Ensemble, leaves: int) -> Ensemble:
    """What would have grown by always making the split that helps most."""
    decreases, steps = trees.decreases(), trees.links[:, 1]
    is_kept = np.zeros(len(steps), bool)
    for root in trees.starts[:-1].tolist():
        waiting, budget = [(0.0, root)], leaves - 1
        while waiting and budget:
            node = heapq.heappop(waiting)[1]
            if step := steps.item(node):
                is_kept[node], budget = True, budget - 1
                for child in (node + step, node + step + 1):
                    heapq.heappush(waiting, (-decreases.item(child), child))
    return _with_splits(trees, is_kept)


def cost_complexity(trees: Ensemble, alpha: float) -> Ensemble:
    """The smallest trees that minimise their impurity plus alpha for each leaf."""
    tree_masses = trees.masses[trees.starts[:-1]].repeat(np.diff(trees.starts))
    costs = trees.losses() / tree_masses + alpha
    is_kept = np.zeros(len(costs), bool)
    for level in reversed(list(trees.levels())):
        nodes = level[trees.links[level, 1] > 0]
        lefts = nodes + trees.links[nodes, 1]
        below = costs[lefts] + costs[lefts + 1]
        is_kept[nodes] = below < costs[nodes]
        costs[nodes] = np.minimum(costs[nodes], below)
    return _with_splits(trees, is_kept)
