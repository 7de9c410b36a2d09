"""A graph's spectral embedding, by filtered subspace iteration on all its components at once."""

import math

import numpy as np

from ... import _primitives
from ...runtime import Tensor
from ...sparse import CSRMatrix
from .._arrays import Host, counting, download, empty, full, launch, map_columns, maps_of, upload
from .._clustering.lloyd import cluster_means
from .._linear.pca import PCA
from .._neighbours.components import components_of
from .._neighbours.estimators import NearestNeighbors
from .fuzzy import Graph

_SPARE_VECTORS = 5
_PIECE = 128
_ROUNDS = 12
_MOST_STEPS = 100
# A round magnifies no vector by more, so that float32 keeps the block's others apart.
_GAIN = 50.0
_SETTLED = 0.01


class _Subspace:
    """A block of vectors. Its first is constant, which every component's walk leaves as it is."""

    def __init__(self, graph: Graph, components: Tensor, labels: Host, width: int) -> None:
        self._matrix = CSRMatrix(*graph.parts, shape=(graph.nodes, graph.nodes))
        self._components, self._width = components, width
        self._degrees = empty(graph.weights, graph.nodes)
        launch("sum_edges", graph.offsets, graph.weights, self._degrees)
        starts = np.concatenate([[0], np.cumsum(np.bincount(labels))])
        bounds = np.union1d(starts, np.arange(0, graph.nodes, _PIECE))
        self._first_pieces = np.searchsorted(bounds, starts[:-1])
        self._bounds = upload(components, bounds)
        self._order = _primitives.sort_pairs(components, counting(components, graph.nodes))[1]

    def mixed(self, block: Tensor, mixes: Host) -> Tensor:
        out = empty(block, (len(block), mixes.shape[2]))
        sizes = block.shape[1], mixes.shape[2]
        launch("mix_by_component", *sizes, self._components, upload(block, mixes), block, out)
        return out

    def started(self, seed: int) -> Tensor:
        noise = empty(self._degrees, (len(self._degrees), self._width))
        _primitives.random(noise, "normal", seed)
        return self._led_by_ones(noise)

    def _led_by_ones(self, block: Tensor) -> Tensor:
        is_first = np.arange(self._width) == 0
        return map_columns(block, maps_of(block, self._width, scale=~is_first, offset=is_first))

    def ritz(self, block: Tensor) -> tuple[Tensor, Host]:
        """The best vectors in the block's span, and their falling values.

        A component with too few nodes for a vector has zeros there, and a value of -2.
        """
        width = self._width
        sums = empty(block, (len(self._bounds) - 1, width, width, 2))
        arrays = self._bounds, self._order, self._degrees, block, self._matrix @ block, sums
        launch("multiply_pieces", width, *arrays)
        mass, stiffness = np.moveaxis(np.add.reduceat(download(sums), self._first_pieces), 3, 0)
        volumes = np.where(mass[:, :1, :1] > 0, mass[:, :1, :1], 1)
        means = mass[:, :1, 1:] / volumes
        constant = means.mT * means
        sizes, turns = np.linalg.eigh(mass[:, 1:, 1:] / volumes - constant)
        is_real = sizes > 1e-6 * (np.trace(mass, axis1=1, axis2=2)[:, None] / volumes[:, 0])
        basis = turns * (is_real / np.sqrt(np.where(is_real, sizes, 1)))[:, None]
        walk = basis.mT @ (stiffness[:, 1:, 1:] / volumes - constant) @ basis
        values, vectors = np.linalg.eigh(walk - 2 * np.eye(width - 1) * ~is_real[:, None])
        mixes = np.zeros((len(mass), width + 1, width))
        mixes[:, 1:-1, 1:] = basis @ vectors[:, :, ::-1]
        mixes[:, -1:, 1:], mixes[:, -1, 0] = -means @ mixes[:, 1:-1, 1:], 1
        return self.mixed(block, mixes), values[:, ::-1]

    def filtered(self, block: Tensor, values: Host) -> Tensor:
        """Damps what lies below each component's least value, unless the block spans it all."""
        cuts = values[:, -1].clip(-0.5, 1 - 1e-5)
        steps = math.acosh(_GAIN) / np.arccosh((3 - cuts) / (1 + cuts))
        steps = np.where(values[:, -1] > -1.5, steps.clip(1, _MOST_STEPS), 0).astype(np.int32)
        fixed = self._components, upload(self._components, steps), upload(block, cuts)
        previous = empty(block, block.shape)
        for step in range(steps.max()):
            arrays = *fixed, self._degrees, self._matrix @ block, block, previous
            launch("filter_block", self._width, step, *arrays)
            block, previous = previous, block
        # The filter has magnified the constant too.
        return self._led_by_ones(block)


def _eigenvectors(graph: Graph, components: Tensor, labels: Host, dims: int, seed: int) -> Host:
    subspace = _Subspace(graph, components, labels, 1 + dims + _SPARE_VECTORS)
    block, values = subspace.ritz(subspace.started(seed))
    for _ in range(_ROUNDS):
        before = values[:, :dims]
        block, values = subspace.ritz(subspace.filtered(block, values))
        if (values[:, :dims] - before <= _SETTLED * (1 - before) + 1e-6).all():
            break
    return block.to_numpy()[:, 1 : 1 + dims]


def principal_places(x: Tensor, dims: int, random: np.random.RandomState) -> Host:
    """The rows' first principal components, and zeros where they have too few."""
    found = min(dims, *x.shape)
    places = PCA(found, random_state=random, backend=x.device).fit_transform(x).to_numpy()
    return np.pad(places / (abs(places).max() or 1), ((0, 0), (0, dims - found)))


def spectral_places(graph: Graph, points: Tensor, dims: int, random: np.random.RandomState) -> Host:
    """Each component's embedding, about a centre that follows its points' mean."""
    parents = counting(points, graph.nodes)
    launch("link_edges", *graph.parts, parents)
    components = components_of(parents)
    labels = components.to_numpy()
    places = _eigenvectors(graph, components, labels, dims, int(random.randint(2**31)))
    sizes = np.bincount(labels)
    if len(sizes) == 1:
        return places
    origins = full(points, (len(sizes), points.shape[1]), 0)
    means = cluster_means(points, full(points, len(points), 1), components, origins)[0]
    centres = principal_places(means, dims, random)
    gaps = NearestNeighbors(n_neighbors=1, backend=points.device).fit(centres).kneighbors()[0]
    radii = np.maximum(gaps[:, 0] / 2, (sizes / graph.nodes) ** 2)
    extents = np.full(len(sizes), 1e-6, places.dtype)
    np.maximum.at(extents, labels, abs(places).max(axis=1))
    return np.asarray(centres[labels] + places * (radii / extents)[labels, None])
