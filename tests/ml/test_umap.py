import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

from navatala_gpu import ml
from navatala_gpu.ml._umap.layout import curve_of
from support import skip_on_software

from .support import METRICS, blobs, bundled, distances

# scikit-learn's measure, with 5 neighbours, of umap-learn 0.6.1's default embedding: the mean of
# the seeds 0, 1 and 2. That of 0.5.9 is 0.9872.
UMAP_LEARN_ON_DIGITS = 0.9892
# The same measure from the plane to the data, which falls when a cluster is torn apart.
UMAP_LEARNS_CONTINUITY = 0.9912


def test_digits_are_as_trustworthy_as_umap_learns(device):
    X = bundled("digits")[0].astype("float32")
    embedding = ml.UMAP(random_state=0, backend=device).fit_transform(X)
    assert (embedding.shape, embedding.dtype) == ((1797, 2), np.float32)
    assert trustworthiness(X, embedding) >= UMAP_LEARN_ON_DIGITS - 0.01
    assert trustworthiness(embedding, X) >= UMAP_LEARNS_CONTINUITY - 0.004


def test_new_digits_land_among_their_kind(device):
    skip_on_software(device)
    X, y = bundled("digits")
    model = ml.UMAP(n_epochs=150, random_state=0, backend=device).fit(X[::2])
    vote = KNeighborsClassifier().fit(model.embedding_, y[::2])
    assert vote.score(model.transform(X[1::2]), y[1::2]) > 0.95


def fuzzy_union(table, k, mix):
    """From the paper's definitions, for points with no twins."""
    directed = np.zeros_like(table)
    for row, order in zip(range(len(table)), np.argsort(table)[:, 1:k], strict=True):
        gaps = table[row, order] - table[row, order[0]]
        width = scipy.optimize.brentq(lambda s, g=gaps: np.exp(-g / s).sum() - np.log2(k), 1e-9, 99)
        directed[row, order] = np.exp(-gaps / width)
    both = directed * directed.T
    return mix * (directed + directed.T - both) + (1 - mix) * both


@pytest.mark.parametrize(("metric", "mix"), list(zip(METRICS, [1, 0.3, 0], strict=True)))
def test_the_fuzzy_graph(device, dtype, random, metric, mix):
    X = random.normal(size=(70, 4)).astype(dtype)
    options = {"metric": metric, "set_op_mix_ratio": mix, "n_epochs": 0, "init": "random"}
    graph = ml.UMAP(8, **options, backend=device).fit(X).graph_
    assert scipy.sparse.issparse(graph)
    assert (graph != graph.T).nnz == 0
    expected = fuzzy_union(distances(X, X, metric), 8, mix)
    np.testing.assert_allclose(graph.toarray(), expected, atol=1e-4)


def test_the_curve_is_the_published_one():
    assert curve_of(1.0, 0.1) == pytest.approx((1.577, 0.895), abs=1e-3)
    assert curve_of(1.0, 0.001) == pytest.approx((1.929, 0.7915), abs=1e-3)


def test_the_start_is_the_graphs_first_eigenvectors(device, random):
    X = (random.uniform(size=(400, 2)) * [1.6, 1]).astype("float32")
    model = ml.UMAP(n_epochs=0, random_state=0, backend=device).fit(X)
    graph = model.graph_.toarray().astype(float)
    vectors = scipy.linalg.eigh(graph, np.diag(graph.sum(axis=1)))[1]
    for axis in range(2):
        assert abs(np.corrcoef(model.embedding_[:, axis], vectors[:, -2 - axis])[0, 1]) > 0.999


@pytest.mark.parametrize(
    "options",
    [{}, {"n_neighbors": 5}, {"n_components": 3, "init": "pca"}, {"n_components": 1}],
)
@pytest.mark.edge_case("Batch dependence")
def test_three_distant_blobs_stay_apart(device, options):
    X, y = blobs(45, 6, np.eye(3, 6) * 100)
    embedding = ml.UMAP(**options, n_epochs=100, random_state=0, backend=device).fit_transform(
        X.astype("float32")
    )
    table = distances(embedding, embedding, "euclidean")
    is_same = y[:, None] == y
    assert np.median(table[is_same]) < table[~is_same].min()


@pytest.mark.edge_case("Batch dependence")
def test_a_new_points_place_does_not_depend_on_its_batch(device, dtype):
    X = blobs(120, 5)[0].astype(dtype)
    model = ml.UMAP(n_epochs=30, random_state=0, backend=device).fit(X[:80])
    placed = model.transform(X[80:])
    np.testing.assert_array_equal(model.transform(X[80:82]), placed[:2])
    np.testing.assert_array_equal(model.transform(X[:79:-1]), placed[::-1])
    np.testing.assert_array_equal(model.transform(X[:80]), model.embedding_)


def test_labels_draw_their_classes_together(device, random):
    X, y = random.normal(size=(150, 3)).astype("float32"), random.integers(-1, 2, 150)
    embedding = ml.UMAP(
        n_epochs=100, target_weight=0.9, random_state=0, backend=device
    ).fit_transform(X, y)
    known = embedding[y >= 0], y[y >= 0]
    assert KNeighborsClassifier().fit(*known).score(*known) > 0.9


def test_tiny_and_repeated_data_stays_finite(device):
    model = ml.UMAP(n_epochs=5, backend=device)
    for X in (np.eye(2), np.eye(3), np.zeros((9, 2))):
        with pytest.warns(UserWarning, match="n_neighbors"):
            assert np.isfinite(model.fit_transform(X.astype("float32"))).all()
        assert np.isfinite(model.transform(X.astype("float32") + 1)).all()


def test_the_example_ends_in_a_picture(tmp_path, monkeypatch, capsys):
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(Path(__file__).parents[2] / "examples" / "umap_digits.py")
    assert (tmp_path / "umap_digits.png").read_bytes().startswith(b"\x89PNG")
    assert "the trustworthiness is 0.9" in capsys.readouterr().out
