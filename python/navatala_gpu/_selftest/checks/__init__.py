"""Importing a module enters its checks. They run in this order, from the simplest."""

# ruff: noqa: I001
from ..entry import CHECKS
from . import runtime, user_kernels, primitives, dense, tensors, ordering, sparse, solvers
from . import finite_volumes, flows, dataframes, graphs, metrics
from . import neighbours, linear_models, trees, svms, embeddings, time_series, explainers

# Last, since starting MPI changes the process.
from . import ranks

__all__ = [
    "CHECKS", "dataframes", "dense", "embeddings", "explainers", "finite_volumes", "flows",
    "graphs", "linear_models", "metrics", "neighbours", "ordering", "primitives", "ranks",
    "runtime", "solvers", "sparse", "svms", "tensors", "time_series", "trees", "user_kernels",
]  # fmt: skip
