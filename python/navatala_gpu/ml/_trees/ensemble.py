"""Finished trees as a few flat arrays, and the way of samples through them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ...errors import InvalidArgumentError
from ...runtime import Tensor
from .._arrays import Host, empty, is_host, launch, placed, placed_widest, rows, spans, upload
from .._inputs import on_host
from .._saved import INDEX, REAL, Saved

_HOST_LEAVES = 2**21
_DEVICE_LEAVES = 2**24


@dataclass(frozen=True)
class Ensemble:
    """Tree after tree, and in a tree level after level. All but `starts` may be on a device.

    kernels/ml/tree_inference.py describes `links`. A value is a node's mean of each output, or
    its share of each class. Its size counts distinct samples, and its mass is their weight.
    """

    starts: Host
    links: Any
    thresholds: Any
    values: Any
    sizes: Any
    masses: Any
    impurities: Any

    @classmethod
    def of(cls, model: object) -> Ensemble:
        return cls(*(getattr(model, f"_{field.name}") for field in fields(cls)))

    @staticmethod
    def check_saved(saved: Saved) -> None:
        features, steps = saved.array("_links", ("int32",), "nodes", 2).T
        count, forks = len(steps), np.flatnonzero(steps)
        is_known = (features >= 0) & (features < saved["n_features_in_"])
        saved.require("_links", is_known.all(), "name the model's features")
        children = forks + steps[forks] + np.array([[0], [1]])
        saved.forest("_links", forks, children, count)
        starts = saved.offsets("_starts", count, "starts")
        roots = np.flatnonzero(np.bincount(children.ravel(), minlength=count) == 0)
        trees = np.searchsorted(starts, [forks, children[1]], "right")
        is_parted = np.array_equal(roots, starts[:-1]) and np.array_equal(*trees)
        saved.require("_starts", is_parted, "be the roots of the trees")
        thresholds = saved.array("_thresholds", REAL, "nodes")
        saved.require("_thresholds", np.isposinf(thresholds[steps == 0]).all(), "end at each leaf")
        saved.array("_values", REAL, "nodes", "channels")
        saved.array("_sizes", INDEX, "nodes")
        for name in ("_masses", "_impurities"):
            saved.array(name, REAL, "nodes")

    def attributes(self) -> dict[str, Any]:
        """As an estimator holds them."""
        return {f"_{name}": array for name, array in vars(self).items()}

    @classmethod
    def joined(cls, parts: Sequence[Ensemble]) -> Ensemble:
        sizes = np.concatenate([np.diff(part.starts) for part in parts])
        arrays = zip(*(part.on_host().of_nodes() for part in parts), strict=True)
        return cls(starts_of(sizes), *map(np.concatenate, arrays))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def of_nodes(self) -> list[Any]:
        return list(vars(self).values())[1:]

    def on_host(self) -> Ensemble:
        return Ensemble(self.starts, *map(on_host, self.of_nodes()))

    def tree(self, index: int) -> Ensemble:
        """Views of arrays that are on the host."""
        start, stop = self.starts[index : index + 2]
        return Ensemble(starts_of([stop - start]), *(a[start:stop] for a in self.of_nodes()))

    def beside(self, x: Tensor) -> Ensemble:
        """With what a prediction reads on x's device."""
        return replace(
            self,
            links=placed(self.links, x.device),
            thresholds=placed(self.thresholds, x.device, x.dtype),
            values=placed_widest(self.values, x),
        )

    def leaves(self, x: Tensor, first: int = 0, last: int | None = None) -> Tensor:
        """A row for each of those trees."""
        roots = upload(x, self.starts[:-1][first:last], "int32")
        found = empty(x, (len(roots), len(x)), "int32")
        launch("find_leaves", *x.shape, roots, self.links, self.thresholds, x, found)
        return found

    def leaves_in_parts(self, x: Tensor) -> Iterator[tuple[int, int, Tensor]]:
        most = max((_HOST_LEAVES if is_host(x) else _DEVICE_LEAVES) // len(self), 1)
        for start, stop in spans(len(x), most):
            yield start, stop, self.leaves(rows(x, start, stop))

    def mean_values(self, x: Tensor, *, is_flat: bool = False) -> Tensor:
        channels = self.values.shape[1]
        means = empty(self.values, len(x) if is_flat else (len(x), channels))
        for start, stop, leaves in self.leaves_in_parts(x):
            sizes, out = (stop - start, channels, len(self)), rows(means, start, stop)
            nothing = empty(x, 0, "int32"), empty(x, 0, "int32")
            launch("add_leaves", *sizes, leaves, nothing[0], self.values, out, nothing[1])
        return means

    def forks(self) -> tuple[Host, Host]:
        """The nodes that are split, and their left children."""
        nodes = np.flatnonzero(self.links[:, 1])
        return nodes, nodes + self.links[nodes, 1]

    def levels(self) -> Iterator[Host]:
        """The nodes at each depth."""
        nodes = self.starts[:-1]
        while len(nodes):
            yield nodes
            steps = self.links[nodes, 1]
            lefts = (nodes + steps)[steps > 0]
            nodes = np.stack([lefts, lefts + 1], axis=1).ravel()

    def parents(self) -> Host:
        """-1 for a root."""
        nodes, lefts = self.forks()
        parents = np.full(len(self.links), -1)
        parents[lefts] = parents[lefts + 1] = nodes
        return parents

    def losses(self) -> Host:
        """Each node's impurity times its mass."""
        with np.errstate(over="ignore", invalid="ignore"):
            losses: Host = self.masses.astype(np.float64) * self.impurities
        if not np.isfinite(losses).all() or (self.links.any() and not losses.any()):
            raise InvalidArgumentError(
                f"the impurities are beyond the range of {self.impurities.dtype}; "
                "scale y or the weights"
            )
        return losses

    def decreases(self) -> Host:
        """Of each node's loss, by its split."""
        nodes, lefts = self.forks()
        losses = self.losses()
        decreases = np.zeros(len(losses))
        decreases[nodes] = np.maximum(losses[nodes] - losses[lefts] - losses[lefts + 1], 0)
        return decreases

    def importances(self, features: int) -> Host:
        """Each tree that decreases the impurity has an equal say."""
        decreases = self.decreases()
        totals = np.add.reduceat(decreases, self.starts[:-1])
        shares = decreases / np.where(totals > 0, totals, 1).repeat(np.diff(self.starts))
        summed: Host = np.bincount(self.links[:, 0], shares, features)
        return summed / (summed.sum() or 1)


def starts_of(sizes: Any) -> Host:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
