"""Every metric as one of two sums over differences, which cannot overflow."""

from __future__ import annotations

from dataclasses import dataclass

from ...runtime import Tensor
from .._arrays import empty, launch, safe_scale, scaled
from .._rules import one_of

_METRICS = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "cosine": "cosine",
}
METRIC = one_of("minkowski", *_METRICS)
# As in kernels/neighbourhoods.py.
FARTHEST = {"float32": 1e38, "float64": 1e308}


def metric_of(owner: object, metric: str, p: float | None) -> str:
    """ "euclidean", "manhattan" or "cosine"."""
    if metric != "minkowski":
        return _METRICS[metric]
    one_of(1, 2, None).check(owner, "p", p)
    return "manhattan" if p == 1 else "euclidean"


@dataclass(frozen=True)
class Space:
    """A cosine distance is half the squared distance between rows of length one."""

    metric: str
    dtype: str
    scale: float

    @classmethod
    def of(cls, metric: str, dtype: str, magnitude: float) -> Space:
        return cls(metric, dtype, 1.0 if metric == "cosine" else safe_scale(magnitude, dtype))

    @property
    def absolute(self) -> bool:
        return self.metric == "manhattan"

    @property
    def reporting(self) -> tuple[int, float]:
        """Whether a sum's root is taken, and then its factor, to give a distance."""
        return int(self.metric == "euclidean"), 0.5 if self.metric == "cosine" else 1 / self.scale

    def bound(self, radius: float) -> float:
        """The sum at that distance."""
        takes_root, factor = self.reporting
        length = float(radius) / factor
        return min(length * length if takes_root else length, FARTHEST[self.dtype])

    def embedded(self, x: Tensor, *, as_queries: bool = False) -> Tensor:
        """As in scikit-learn, a query of zeros is at cosine distance one from all, zeros too."""
        if self.metric != "cosine":
            return scaled(x, self.scale)
        count, features = x.shape
        out = empty(x, (count, features + 2))
        launch("normalise_rows", features, int(as_queries), x, out, count)
        return out
