"""The benchmark's operations: their inputs are right, and their checks notice a wrong result."""

import textwrap

import numpy as np
import pytest
import scipy.sparse

import navatala_gpu as ng
from bench_support import job_of, measured, tiny_jobs
from navatala_gpu._bench import checks, data, matrices, poisson
from navatala_gpu._bench.entry import (
    OPERATIONS,
    Problem,
)
from navatala_gpu._bench.libraries import Ours
from support import skip_if_too_large


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_is_right_and_is_timed(name, device):
    skip_if_too_large(device, range(70_001))
    if name in ("first_call", "import", "distributed") and device != "cpu":
        pytest.skip("it starts processes, and is the same on every backend")
    rows = [measured(job, device) for job in tiny_jobs(name)]
    assert rows
    for row in rows:
        if row.dtype == "float64" and not device._handle.has_f64:
            assert row.status == "unsupported"
        else:
            assert (row.status, row.peer_failures) == ("ok", {}), row.note
            assert row.seconds > 0


FLOWS = "dam_break", "dam_break_3d"


@pytest.mark.parametrize("name", FLOWS)
def test_a_wrong_flow_is_caught_and_not_timed(name, monkeypatch):
    def alpha(self):
        return self._flow.alpha() * (self.mesh.cell_centres[:, 0] < 0.15)

    monkeypatch.setattr(ng.cfd.VofSolver, "alpha", property(alpha))
    row = measured(tiny_jobs(name)[0], ng.Device("cpu"))
    assert (row.status, row.seconds) == ("wrong", None)


def test_an_embedding_that_mixes_the_clouds_is_caught(random):
    problem = tiny_jobs("umap")[0].build()
    assert problem.error(random.random((701, 2))) > problem.tolerance


def spoil(result):
    first = result[0] if isinstance(result, tuple) else result
    values = first.data if hasattr(first, "nnz") else first
    values.flat[values.size // 3] += 1


@pytest.mark.parametrize(
    "name",
    sorted(OPERATIONS.keys() - {"first_call", "import", "random", "umap", "distributed", *FLOWS}),
)
def test_one_wrong_element_is_caught_and_not_timed(name, monkeypatch):
    fetch = Ours.fetch

    def fetch_spoiled(self, result, sampled):
        monkeypatch.setattr(Ours, "fetch", fetch)
        fetched = fetch(self, result, sampled)
        spoil(fetched)
        return fetched

    monkeypatch.setattr(Ours, "fetch", fetch_spoiled)
    row = measured(tiny_jobs(name)[0], ng.Device("cpu"))
    assert (row.status, row.seconds) == ("wrong", None)


def test_one_wrong_element_on_another_rank_is_caught_and_not_timed(tmp_path, monkeypatch):
    spoiler = """
        import os
        from navatala_gpu import Tensor

        to_numpy = Tensor.to_numpy

        def spoiled(self):
            values = to_numpy(self)
            values[7] += 1
            return values

        if "1" in (os.environ.get("PMI_RANK"), os.environ.get("OMPI_COMM_WORLD_RANK")):
            Tensor.to_numpy = spoiled
    """
    (tmp_path / "sitecustomize.py").write_text(textwrap.dedent(spoiler))
    monkeypatch.syspath_prepend(tmp_path)
    row = measured(tiny_jobs("distributed")[0], ng.Device("cpu"))
    assert (row.status, row.seconds) == ("wrong", None)


def test_an_output_that_is_not_written_is_caught(device):
    problem = Problem([data.output("float32", 9)], lambda out: out, checks.close_to(np.zeros(9)), 1)
    assert measured(job_of(problem), device).status == "wrong"


def test_a_sort_must_be_stable_and_a_permutation():
    x = np.array([5, 3, 5])
    orders = [1, 0, 2], [1, 2, 0], [1, 0, 0], [1, 0, 3], [1, -1, 0]
    assert [checks.sorts_stably(x, np.array(o)) == 0 for o in orders] == [True] + [False] * 4


def test_a_sample_of_a_large_array_has_both_ends(device):
    values, library = np.arange(5_000_001, dtype=np.int32), Ours(device)
    skip_if_too_large(device, values)
    sample = library.fetch(library.put(values), sampled=True)
    np.testing.assert_array_equal(sample, checks.sample(values))
    assert (sample[0], sample[-1], sample.size < values.size) == (0, values[-1], True)


@pytest.mark.parametrize("rows", [1, 2, 1001])
@pytest.mark.parametrize("structure", matrices.STRUCTURES)
def test_matrices_are_canonical(structure, rows):
    matrix = matrices.matrix(structure, rows, "float32")
    matrix.check_format(full_check=True)
    assert matrix.has_canonical_format


@pytest.mark.parametrize("side", [1, 2, 7])
def test_poisson_is_the_dirichlet_laplacian_in_either_order(side, random, monkeypatch):
    monkeypatch.setattr(data, "_PART", 100)
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    expected = scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line).toarray()
    ordered, shuffled = poisson.poisson.__wrapped__(side), poisson.shuffled_poisson(side)
    rows, x = shuffled.row_of, random.random(side**3)
    np.testing.assert_array_equal(ordered.matrix.toarray(), expected)
    np.testing.assert_array_equal(shuffled.matrix.toarray()[np.ix_(rows, rows)], expected)
    np.testing.assert_array_equal(shuffled.b[rows], ordered.b)
    for system in (ordered, shuffled):
        residual = np.linalg.norm(system.b - system.matrix @ x) / np.linalg.norm(system.b)
        assert system.residual(x) == pytest.approx(residual)
        assert system.matrix.has_canonical_format


def test_an_update_that_does_nothing_is_caught(monkeypatch):
    monkeypatch.setattr(ng.sparse.AMG, "update", lambda *_: None)
    row = measured(tiny_jobs("amg_update")[0], ng.Device("cpu"))
    assert (row.status, "new values" in row.note) == ("failed", True)
