"""The estimators that go by distances: nearest neighbours, k-means, DBSCAN and UMAP."""

import importlib
import math
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import scipy.spatial
import scipy.special

from ...runtime import Device, asarray
from ..checks import close_to, holds, tolerance
from ..data import in_parts, uniform
from ..entry import Call, Case, Prepared, Problem, Target, operation
from ..estimators import FIT_NEAR_CUDA, NEAR_SCIKIT_LEARN, ours, require_scikit_learn
from ..points import blobs, squared_distances

_NEAREST = 10
_CHECKED_QUERIES = 32
_TORCH_DISTANCES = 2**30
_ITERATIONS = 20
_CLOUDS = 16
_MIN_SAMPLES = 10


def _on_h100(seconds: float) -> tuple[Target, Target]:
    return Target("seconds", seconds, card="H100"), FIT_NEAR_CUDA


def _case(features: int, *targets: Target, dtype: str = "float32", **sizes: Any) -> Case:
    label = f"{{n}} x {features}"
    return Case(**sizes, label=label, dtype=dtype, targets=targets, options={"features": features})


def _on_cpu(features: int, n: int, tiny: Any = ()) -> tuple[Case, Case]:
    return (
        _case(features, NEAR_SCIKIT_LEARN, moderate=n, tiny=tiny),
        _case(features, NEAR_SCIKIT_LEARN, dtype="float64", moderate=n),
    )


def _torch_nearest(torch: Any, x: Any, queries: Any) -> Any:
    chunks = queries.split(max(_TORCH_DISTANCES // len(x), 1))
    found = [torch.cdist(chunk, x).topk(min(_NEAREST, len(x)), largest=False) for chunk in chunks]
    return tuple(torch.cat(parts) for parts in zip(*found, strict=True))


@operation(
    _case(64, *_on_h100(0.072), large=10**6),
    _case(3, large=10**7),
    *_on_cpu(64, 200_000, 301),
    *_on_cpu(3, 500_000),
)
def knn(n: int, dtype: str, features: int) -> Problem:
    """NearestNeighbors, fitted to n points, finds the 10 nearest to each of n / 100 queries"""
    x, queries = uniform(dtype, n, features), uniform(dtype, n // 100 + 1, features, seed=1)
    queries, k = queries[: max(n // 100, 1)], min(_NEAREST, n)
    some = queries[:_CHECKED_QUERIES]

    def least(part: slice) -> Any:
        return np.sort(scipy.spatial.distance.cdist(some, x[part]))[:, :k]

    is_least = close_to(np.sort(np.hstack(in_parts(n, least, features)))[:, :k])

    def error(found: tuple[Any, Any]) -> float:
        distances, indices = found
        true = np.linalg.norm(x[indices] - queries[:, None].astype(np.float64), axis=2)
        are_distinct = holds(np.diff(np.sort(indices)).all())
        return close_to(true)(distances) + is_least(distances[: len(some)]) + are_distinct

    def search(make: Any, x: Any, queries: Any) -> Any:
        return make("NearestNeighbors", n_neighbors=k, n_jobs=-1).fit(x).kneighbors(queries)

    peers = {"scikit-learn": search, **({"PyTorch": _torch_nearest} if features > 3 else {})}
    return Problem((x, queries), ours(search), error, tolerance(dtype), peers)


def _lloyd(x: Any, centres: Any) -> tuple[Any, Any, float]:
    """The next centres, their points' numbers, and the inertia about these centres."""

    def sums(part: slice) -> tuple[Any, Any, float]:
        squares = squared_distances(x[part], centres)
        labels = squares.argmin(axis=1)
        members = scipy.sparse.eye_array(len(centres), format="csr")[labels].T
        return members @ x[part], members.sum(axis=1), squares.min(axis=1).sum()

    totals, counts, inertia = map(sum, zip(*in_parts(len(x), sums, len(centres)), strict=True))
    return totals / np.maximum(counts, 1)[:, None], counts, float(inertia)


def _torch_step(torch: Any, x: Any, centres: Any) -> Any:
    labels = torch.addmm(centres.square().sum(1), x, centres.T, alpha=-2).argmin(1)
    counts = torch.bincount(labels, minlength=len(centres))
    return torch.zeros_like(centres).index_add_(0, labels, x) / counts[:, None]


def _clusters(n: int) -> int:
    return min(256, math.isqrt(n))


@operation(_case(64, *_on_h100(0.002), large=10**6), _case(64, moderate=200_000, tiny=301))
def kmeans_step(n: int, dtype: str, features: int) -> Problem:
    """One of KMeans' iterations on n points, with up to 256 clusters"""
    require_scikit_learn()
    x = uniform(dtype, n, features)
    centres = x[: _clusters(n)] / 4
    expected, counts, _ = _lloyd(x, centres)

    def prepare(device: Device, x: Any, centres: Any) -> Call:
        lloyd = importlib.import_module("navatala_gpu.ml._clustering.lloyd")
        step = partial(lloyd.Points(asarray(x, device)).step, asarray(centres, device))
        return lambda: step()[2]

    # A point that is as near to two centres as rounding can tell may go to either.
    error = close_to(expected, np.maximum(4e3 / counts, 1)[:, None] if n > 10**4 else 1)
    return Problem((x, centres), Prepared(prepare), error, 1e-3, {"PyTorch": _torch_step})


@operation(_case(64, FIT_NEAR_CUDA, large=10**6), *_on_cpu(64, 100_000, 301))
def kmeans(n: int, dtype: str, features: int) -> Problem:
    """KMeans.fit to n points: k-means++ for up to 256 clusters, and up to 20 iterations"""
    x = uniform(dtype, n, features)

    def fit(make: Any, x: Any) -> Any:
        options = {"max_iter": _ITERATIONS, "tol": 0, "random_state": 0}
        model = make("KMeans", n_clusters=_clusters(n), **options).fit(x)
        return model.cluster_centers_, np.array(model.inertia_)

    def error(found: tuple[Any, Any]) -> float:
        """Of the inertia that is claimed, and what one more iteration would gain."""
        moved, counts, inertia = _lloyd(x, found[0])
        gain = counts @ np.square(moved - found[0]).sum(axis=1)
        return float((abs(found[1] - inertia) + gain) / (inertia or 1))

    return Problem((x,), ours(fit), error, 1e-3, {"scikit-learn": fit})


def _radius(n: int, features: int) -> float:
    """At which a cloud's middle is dense and its rim is not, so all three kinds of point occur."""
    share = min(8 * _MIN_SAMPLES * _CLOUDS / n, 0.5)
    return math.sqrt(2 * scipy.special.chdtri(features, 1 - share))


def _obeys_dbscan(x: Any, clouds: Any, eps: float, labels: Any, cores: Any) -> bool:
    """Its definition, for a sample of the points, and no cluster spans two clouds."""
    is_core = np.zeros(len(x), bool)
    is_core[cores] = True
    # The points are in no order, so the first are a sample.
    count = min(len(x), 2**28 // len(x) + 8, 1024)

    def near(part: slice) -> Any:
        squares = squared_distances(x[:count], x[part])
        asked, found = np.nonzero(squares <= eps**2 * (1 + 1e-4))
        return np.stack([asked, found + part.start, squares[asked, found] <= eps**2 * (1 - 1e-4)])

    asked, found, is_sure = np.hstack(in_parts(len(x), near, count))

    def tally(weights: Any) -> Any:
        return np.bincount(asked, weights, count)

    core, label, agrees = is_core[:count], labels[:count], labels[found] == labels[asked]
    is_kind = np.where(core, tally(None) >= _MIN_SAMPLES, tally(is_sure) < _MIN_SAMPLES)
    is_parted = (core | (label < 0)) & (tally(is_sure * is_core[found] * ~agrees) > 0)
    is_held = (label < 0) | (tally(is_core[found] & agrees) > 0)
    homes = np.zeros(labels.max() + 1, clouds.dtype)
    homes[labels[cores]] = clouds[cores]
    is_apart = (homes[labels[cores]] == clouds[cores]).all()
    return bool((is_kind & ~is_parted & is_held).all() and is_apart)


@operation(
    _case(128, *_on_h100(0.6), large=200_000),
    _case(2, *_on_h100(2.0), large=10**7),
    *_on_cpu(128, 20_000, 301),
    *_on_cpu(2, 200_000, 301),
)
def dbscan(n: int, dtype: str, features: int) -> Problem:
    """DBSCAN.fit to n points on the host, in 16 clouds"""
    (x, clouds), eps = blobs(dtype, n, features, _CLOUDS), _radius(n, features)

    def fit(make: Any) -> Any:
        model = make("DBSCAN", eps=eps, min_samples=_MIN_SAMPLES, n_jobs=-1).fit(x)
        return model.labels_, model.core_sample_indices_

    def error(found: tuple[Any, Any]) -> float:
        return holds(_obeys_dbscan(x, clouds, eps, *found))

    return Problem((), ours(fit), error, peers={"scikit-learn": fit})


@operation(_case(128, *_on_h100(1.5), large=200_000), _case(128, moderate=20_000, tiny=701))
def umap(n: int, dtype: str, features: int) -> Problem:
    """UMAP.fit_transform, with its defaults, of n points on the host, in 16 clouds"""
    x, clouds = blobs(dtype, n, features, _CLOUDS)

    def embed(make: Any) -> Any:
        return make("UMAP").fit_transform(x)

    def error(places: Any) -> float:
        """The share of the points whose nearest in the plane is of another cloud."""
        if not np.isfinite(places).all():
            return math.inf
        nearest = scipy.spatial.KDTree(places).query(places[:5000], [2])[1][:, 0]
        return float(np.mean(clouds[nearest] != clouds[:5000]))

    return Problem((), ours(embed), error, 0.01, {"umap-learn": embed})
