"""CuPy and PyTorch arrays on a GPU: no copies, and order between their streams and ours."""

import os

import numpy as np
import pytest
import scipy.sparse

import navatala_gpu as ng
from navatala_gpu import linalg, sparse, tensor
from support import on

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
N = 1 << 24


class Cupy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        self.array, self.to_numpy = self.module.asarray, self.module.asnumpy

    def side_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def matrix(self, source):
        """With its values."""
        kind = getattr(pytest.importorskip("cupyx.scipy.sparse"), f"{source.format}_matrix")
        made = kind(source)
        return made, made.data


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")

    def array(self, values):
        return self.module.as_tensor(values, device="cuda")

    def to_numpy(self, array):
        return array.cpu().numpy()

    def side_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())

    def matrix(self, source):
        values = self.array(source.data)
        if source.format == "coo":
            indices = self.array(np.stack(source.coords))
            return self.module.sparse_coo_tensor(indices, values, source.shape), values
        indices = (self.array(a.astype(np.int64)) for a in (source.indptr, source.indices))
        make = getattr(self.module, f"sparse_{source.format}_tensor")
        return make(*indices, values, source.shape), values


@pytest.fixture(params=[Cupy, Torch])
def library(request, cuda):
    return request.param()


@pytest.fixture(params=["default queue", "own queue"])
def queue(request, cuda):
    return cuda.create_queue() if request.param == "own queue" else None


def keep_busy(cuda, queue):
    """Queues work that takes far longer than a call."""
    a = on(cuda, np.ones((4096, 4096), np.float32))
    for _ in range(8):
        linalg.gemm(a, a, queue=queue, impl="portable")


def test_results_are_the_callers_kind(library):
    values = np.arange(12.0).reshape(3, 4)
    a = library.array(values)
    product, length = linalg.gemm(a, a.T), linalg.nrm2(a[:, 1])
    assert type(product) is type(length) is type(a)
    np.testing.assert_array_equal(library.to_numpy(product), values @ values.T)
    assert float(length) == pytest.approx(np.linalg.norm(values[:, 1]))
    linalg.axpy(a[:, 0], a[:, 2])
    assert library.to_numpy(a)[:, 2].tolist() == [2, 10, 18]


def test_memory_is_shared_both_ways(library):
    theirs = library.array(np.zeros(3))
    ours = ng.asarray(theirs, "cuda")
    again = library.module.from_dlpack(ours)
    again += 2
    assert library.to_numpy(theirs).tolist() == ours.to_numpy().tolist() == [2, 2, 2]


def test_a_graph_is_ordered_with_their_stream(library, cuda):
    x, y = (library.array(np.zeros(N, np.float32)) for _ in range(2))
    queue = cuda.create_queue()
    with queue.capture() as graph:
        for _ in range(200):
            linalg.axpy(x, y)
    cuda.sync()
    with library.side_stream():
        for _ in range(300):
            x += 1
        graph.launch()
        assert (library.to_numpy(y) == 300 * 200).all()


@pytest.mark.edge_case("Stream order")
def test_we_wait_for_their_stream(library, queue):
    with library.side_stream():
        x, a = library.array(np.zeros(N)), library.array(np.ones((4096, 4096)))
        linalg.dot(x, x, queue=queue, sync=True)
        for _ in range(8):
            a @ a
        x += 7
        assert float(linalg.dot(x, x, queue=queue)) == 49 * N


@pytest.mark.edge_case("Stream order")
def test_their_stream_waits_for_us(cuda, library, queue):
    with library.side_stream():
        x, y = library.array(np.ones(N)), library.array(np.zeros(N))
        linalg.axpy(x, y, 1, queue=queue, sync=True)
        keep_busy(cuda, queue)
        linalg.axpy(x, y, 6, queue=queue)
        x *= 0
        np.testing.assert_array_equal(library.to_numpy(y), 7)


@pytest.mark.edge_case("Stream order")
def test_an_export_waits_for_our_queue(cuda, library, queue):
    x, y = on(cuda, np.ones(N)), on(cuda, np.zeros(N))
    linalg.axpy(x, y, 1, sync=True)
    keep_busy(cuda, queue)
    linalg.axpy(x, y, 6, queue=queue)
    with library.side_stream():
        np.testing.assert_array_equal(library.to_numpy(library.module.from_dlpack(y)), 7)


def test_a_deleted_producer_outlives_queued_work(cuda, library):
    queue, y = cuda.create_queue(), on(cuda, np.zeros(N))
    x = ng.asarray(library.array(np.full(N, 7.0)))
    zeros = library.array(np.zeros(N))
    keep_busy(cuda, queue)
    linalg.axpy(x, y, queue=queue)
    del x
    reusers = [zeros + 0 for _ in range(3)]
    np.testing.assert_array_equal(y, 7)
    assert len(reusers) == 3


def test_exported_memory_is_not_reused_under_their_work(cuda, library):
    with library.side_stream():
        a = library.array(np.ones((4096, 4096)))
        theirs = library.module.from_dlpack(on(cuda, np.full(N, 7.0)))
        for _ in range(8):
            a @ a
        copied = theirs + 0
        del theirs
        on(cuda, np.zeros(N))
        np.testing.assert_array_equal(library.to_numpy(copied), 7)


def test_sparse_arrays_go_straight_in(library):
    arrays = [library.array(np.array(a)) for a in ([0, 3, 5], [1, 0, 0, 1, 0], [1.0, 2, 2, 3, 1])]
    product = ng.sparse.CSRMatrix(*arrays, shape=(2, 2)) @ library.array(np.array([1.0, 2.0]))
    assert library.to_numpy(product).tolist() == [6, 7]


def test_cupy_negative_strides(cuda):
    x = Cupy().module.arange(4.0)[::-1]
    assert ng.asarray(x).to_numpy().tolist() == [3, 2, 1, 0]


def test_torch_on_the_host():
    torch = pytest.importorskip("torch")
    product = linalg.gemm(torch.eye(2), torch.ones(2, 3))
    assert type(product) is torch.Tensor
    assert product.tolist() == [[1, 1, 1]] * 2
    with pytest.raises(ng.InvalidArgumentError, match=r"x cannot be shared .* gradient"):
        linalg.nrm2(torch.ones(2, requires_grad=True))
    with pytest.raises(ng.InvalidArgumentError, match="lazily negated"):
        linalg.nrm2(torch.ones(2, dtype=torch.complex64).conj().imag)


def test_torch_pinned_memory_is_a_host_array(cuda):
    torch = pytest.importorskip("torch")
    y = linalg.axpy(torch.ones(2).pin_memory(), torch.ones(2).pin_memory(), backend="cuda")
    assert y.tolist() == [2, 2]


def test_jax_arrays_are_inputs_only(cuda):
    jax = pytest.importorskip("jax")
    x = jax.numpy.array([3.0, 4.0])
    length = linalg.nrm2(x)
    assert isinstance(length, jax.Array)
    assert float(length) == 5
    with pytest.raises(PermissionError):
        linalg.axpy(x, x)


@pytest.mark.parametrize("kind", ["csr", "csc", "coo"])
def test_sparse_matrices(library, random, kind, tmp_path):
    dense = random.integers(-1, 2, (70, 200)).astype(np.float64)
    theirs, values = library.matrix(scipy.sparse.csr_array(dense).asformat(kind))
    x = library.array(dense.T.copy())
    product = sparse.matmul(theirs, x)
    assert type(product) is type(x)
    np.testing.assert_array_equal(library.to_numpy(product), dense @ dense.T)
    ours = sparse.asmatrix(theirs, copy=False)
    assert ours.device == "cuda"
    np.testing.assert_array_equal((ours.T @ theirs).to_scipy().toarray(), dense.T @ dense)
    np.testing.assert_array_equal((ours + theirs).to_scipy().toarray(), 2 * dense)
    sparse.write_matrix_market(tmp_path / "a.mtx", theirs)
    np.testing.assert_array_equal(
        sparse.read_matrix_market(tmp_path / "a.mtx").to_scipy().toarray(), dense
    )
    linalg.scal(ours.values, 0, sync=True)
    is_shared = not library.to_numpy(values).any()
    assert is_shared == (kind == "csr")


def test_results_of_other_types(library, random):
    host = random.integers(-99, 99, (3, 5000), np.int32)
    x, half = library.array(host), library.array(host.astype(np.float16))
    results = tensor.argsort(x), tensor.cumsum(x, 1), linalg.gemm(half, half.T)
    expected = np.argsort(host, kind="stable"), np.cumsum(host, 1), np.float32(host @ host.T)
    for result, values in zip(results, expected, strict=True):
        assert type(result) is type(x)
        np.testing.assert_allclose(library.to_numpy(result), values, 1e-5, strict=True)
