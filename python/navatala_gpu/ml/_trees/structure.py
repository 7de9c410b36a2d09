"""One tree's arrays, under the names that scikit-learn's `tree_` gives them."""

import numpy as np

from .ensemble import Ensemble

_NO_CHILD, _UNDEFINED = -1, -2


class Structure:
    """Nodes are numbered level by level. A sample goes left if it is not above the threshold."""

    def __init__(self, tree: Ensemble, features: int, has_classes: bool) -> None:
        count, channels = tree.values.shape
        steps = tree.links[:, 1]
        is_split = steps > 0
        self.node_count = count
        self.n_leaves = count - int(is_split.sum())
        self.max_depth = sum(1 for _ in tree.levels()) - 1
        self.n_features = features
        self.n_outputs = 1 if has_classes else channels
        self.max_n_classes = channels // self.n_outputs
        self.n_classes = np.full(self.n_outputs, self.max_n_classes)
        self.children_left = np.where(is_split, np.arange(count) + steps, _NO_CHILD)
        self.children_right = np.where(is_split, self.children_left + 1, _NO_CHILD)
        self.feature = np.where(is_split, tree.links[:, 0], _UNDEFINED).astype(np.int64)
        self.threshold = np.where(is_split, tree.thresholds, _UNDEFINED).astype(np.float64)
        self.value = tree.values.astype(np.float64).reshape(count, self.n_outputs, -1)
        self.impurity = tree.impurities.astype(np.float64)
        self.n_node_samples = tree.sizes.astype(np.int64)
        self.weighted_n_node_samples = tree.masses.astype(np.float64)
        # They are copies, so a change would not reach the model.
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False
