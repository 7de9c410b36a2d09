"""Reads our trees and scikit-learn's into one form: nodes that know their parents."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from ...errors import InvalidArgumentError, InvalidDTypeError
from .._arrays import Host
from .._rules import FLAG, NUMBER
from .._saved import INDEX, REAL, Saved
from .._trees.model import TreeModel


@dataclass(frozen=True)
class Nodes:
    """Of one tree or several. A leaf's left child is not positive, and a value has its outputs."""

    lefts: Host
    rights: Host
    features: Host
    thresholds: Host
    sends_nan_left: Host
    covers: Host
    values: Host

    @classmethod
    def joined(cls, trees: Sequence[Nodes]) -> Nodes:
        sizes = [len(tree.lefts) for tree in trees]
        firsts = np.repeat(np.cumsum([0, *sizes[:-1]]), sizes)
        lefts, rights, *rest = map(
            np.concatenate, zip(*(vars(t).values() for t in trees), strict=True)
        )
        return cls(np.where(lefts > 0, lefts + firsts, 0), rights + firsts, *rest)


@dataclass(frozen=True)
class Source:
    """A model whose output is `offset` plus `factor` times the sum of its leaves' values."""

    nodes: Nodes
    factor: float
    offset: Host | float = 0.0
    # Whether the outputs sum to one.
    has_shares: bool = False
    rounds_to_float32: bool = False
    takes_nan: bool = False

    @classmethod
    def check_saved(cls, saved: Saved) -> None:
        nodes, source = (saved.part(name, saved[name]) for name in ("_nodes", "_source"))
        sizes = len(saved["_nodes"]), len(saved["_source"]) + 1
        saved.require("_source", sizes == (len(fields(Nodes)), len(fields(cls))), "be whole")
        lefts, rights, features = (
            nodes.array(name, INDEX, "nodes") for name in ("lefts", "rights", "features")
        )
        forks = np.flatnonzero(lefts > 0)
        nodes.forest("_nodes", forks, np.stack([lefts[forks], rights[forks]]), len(lefts))
        is_known = (features[forks] >= 0) & (features[forks] < saved["n_features_in_"])
        nodes.require("features", is_known.all(), "be the model's")
        nodes.array("thresholds", REAL, "nodes")
        nodes.array("sends_nan_left", ("bool",), "nodes")
        nodes.array("covers", (*REAL, *INDEX, "uint32"), "nodes")
        nodes.array("values", REAL, "nodes", "outputs")
        source.value("factor", NUMBER)
        if not NUMBER.accepts(source["offset"]):
            source.array("offset", REAL, "outputs")
        for name in ("has_shares", "rounds_to_float32", "takes_nan"):
            source.value(name, FLAG)


def _ours(model: TreeModel) -> Source:
    trees = model._host_trees()
    features, steps = trees.links.T
    lefts = np.where(steps > 0, np.arange(len(steps)) + steps, 0)
    rest = trees.thresholds, np.zeros(len(steps), bool), trees.masses, trees.values
    return Source(Nodes(lefts, lefts + 1, features, *rest), 1 / len(trees), 0, is_classifier(model))


def _spread(values: Host, output: int, outputs: int) -> Host:
    """Of a tree that adds to only one output."""
    return np.outer(values, np.arange(outputs) == output)


def _nodes_of(tree: Any, values: Host) -> Nodes:
    splits = tree.children_left, tree.children_right, tree.feature, tree.threshold
    return Nodes(*splits, tree.missing_go_to_left != 0, tree.weighted_n_node_samples, values)


def _averaged(model: Any, members: Sequence[Any]) -> Source:
    if is_classifier(model) and model.n_outputs_ > 1:
        raise InvalidArgumentError("TreeExplainer does not support a classifier of several outputs")
    trees = [_nodes_of(m.tree_, m.tree_.value.reshape(m.tree_.node_count, -1)) for m in members]
    takes_nan = get_tags(model).input_tags.allow_nan
    return Source(Nodes.joined(trees), 1 / len(trees), 0, is_classifier(model), True, takes_nan)


def _boosted(model: Any) -> Source:
    strategy = getattr(model.init_, "strategy", model.init_)
    if not type(model.init_).__name__.startswith(("Dummy", "str")) or strategy == "stratified":
        raise InvalidArgumentError("TreeExplainer needs gradient boosting whose init is a constant")
    stages, probe = model.estimators_, np.zeros((1, model.n_features_in_), np.float32)
    trees = [
        _nodes_of(member.tree_, _spread(member.tree_.value, output, stages.shape[1]))
        for (_, output), member in np.ndenumerate(stages)
    ]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        whole = (model.decision_function if is_classifier(model) else model.predict)(probe)
    added = np.sum([[member.tree_.predict(probe).item() for member in s] for s in stages], axis=0)
    offset = whole.ravel() - model.learning_rate * added
    return Source(Nodes.joined(trees), model.learning_rate, offset, rounds_to_float32=True)


def _histogram_boosted(model: Any) -> Source:
    if model.is_categorical_ is not None and model.is_categorical_.any():
        raise InvalidArgumentError("TreeExplainer does not support categorical features")
    trees = []
    # scikit-learn has no public way to these trees.
    for stage in model._predictors:
        for output, member in enumerate(stage):
            nodes = member.nodes
            lefts, rights = (nodes[side].astype(np.int64) for side in ("left", "right"))
            tests = nodes["feature_idx"], nodes["num_threshold"], nodes["missing_go_to_left"] != 0
            values = _spread(nodes["value"], output, len(stage))
            trees.append(Nodes(lefts, rights, *tests, nodes["count"], values))
    return Source(Nodes.joined(trees), 1, model._baseline_prediction.ravel(), takes_nan=True)


def source_of(model: Any) -> Source:
    if isinstance(model, TreeModel):
        return _ours(model)
    # By name, since importing scikit-learn's ensembles would slow every import of this module.
    kinds = {c.__name__ for c in type(model).__mro__ if c.__module__.startswith("sklearn.")}
    readers = {
        "BaseDecisionTree": lambda model: _averaged(model, [model]),
        "ForestClassifier": lambda model: _averaged(model, model.estimators_),
        "ForestRegressor": lambda model: _averaged(model, model.estimators_),
        "BaseGradientBoosting": _boosted,
        "BaseHistGradientBoosting": _histogram_boosted,
    }
    for kind in kinds & readers.keys():
        check_is_fitted(model)
        return readers[kind](model)
    raise InvalidDTypeError(
        f"TreeExplainer takes a tree, a forest or gradient boosting, not {type(model).__name__}; "
        "KernelExplainer takes any model"
    )
