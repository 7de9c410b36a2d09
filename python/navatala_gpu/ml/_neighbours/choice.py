"""Which search suits a set of points."""

from ...runtime import Tensor
from .._rules import one_of
from .brute import Brute
from .index import Index
from .screened import Screened, screening_pays
from .space import Space
from .tree import Tree

ALGORITHM = one_of("auto", "brute", "kd_tree")


def index_of(points: Tensor, space: Space, algorithm: str = "auto", leaf_size: int = 30) -> Index:
    """A tree prunes little until it has many more leaves than a box has corners."""
    count, features = points.shape
    per_corner = 2048 if points.device.is_gpu else 64
    pays = features <= 15 and count >= per_corner << features
    if algorithm == "kd_tree" or (algorithm == "auto" and pays):
        return Tree(points, space, leaf_size)
    return Screened(points, space) if screening_pays(points, space) else Brute(points, space)
