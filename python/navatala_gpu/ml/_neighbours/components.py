"""Numbers the trees of a forest that a search or a graph has linked."""

from ... import _primitives
from ...runtime import Tensor
from .._arrays import empty, launch, take


def components_of(parents: Tensor) -> Tensor:
    """Each node's tree. The trees count from 0, in the order of their first nodes."""
    roots, is_root, ranks = (empty(parents, len(parents)) for _ in range(3))
    launch("find_roots", parents, roots, is_root)
    _primitives.exclusive_scan(is_root, out=ranks)
    return take(ranks, roots)
