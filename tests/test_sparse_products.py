"""SpMV with alpha and beta, SpMM and SpGEMM, against SciPy."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import navatala_gpu as ng
from matrices import (
    STRUCTURES,
    assert_canonical_equal,
    canonical,
    pattern_of,
    placed,
    structure,
    with_lengths,
)
from navatala_gpu import sparse
from support import LAYOUTS, laid_out, on, skip_on_software


def check_product(random, device, source, matrix, width, layouts, alpha, beta):
    x, y = (random.integers(-4, 5, (n, *width)).astype(source.dtype) for n in source.shape[::-1])
    given = x if alpha else x * np.nan, y if beta else y * np.nan
    arrays = [laid_out(v, device, layout) for v, layout in zip(given, layouts, strict=True)]
    sparse.matmul(matrix, arrays[0].tensor, arrays[1].tensor, alpha, beta)
    np.testing.assert_array_equal(arrays[1].read(), alpha * (source @ x) + beta * y)


@pytest.mark.parametrize("name", STRUCTURES)
def test_dense_products(device, dtype, random, name):
    source = structure(random, name, dtype)
    matrix = placed(source, device)
    for width in [(), (1,), (3,), (4,)]:
        check_product(random, device, source, matrix, width, ["rows", "rows"], 1.0, 0.0)
        check_product(random, device, source, matrix, width, ["scattered", "backwards"], -2.0, 0.5)


@given(
    lengths=st.lists(st.sampled_from([0, 1, 7, 15, 56, 57, 300, 896]), max_size=12),
    width=st.sampled_from([(), (0,), (2,), (8,), (47,)]),
    layouts=st.tuples(*[st.sampled_from(LAYOUTS)] * 2),
    alpha=st.sampled_from([1.0, 0.0, 3.0]),
    beta=st.sampled_from([0.0, 1.0, -0.5]),
    index=st.sampled_from(["int32", "uint32", "int64"]),
)
def test_any_dense_product(device, random, lengths, width, layouts, alpha, beta, index):
    source = with_lengths(random, lengths, 50, "float32")
    indices = (on(device, array, index) for array in (source.indptr, source.indices))
    matrix = sparse.CSRMatrix(*indices, on(device, source.data), shape=source.shape)
    check_product(random, device, source, matrix, width, layouts, alpha, beta)


def test_an_infinity_stays_in_its_row(device, random):
    source = with_lengths(random, [3, 2000, 5, 0, 100], 9, "float32")
    source.data[:] = 1
    source.data[2002] = np.inf
    matrix, expected = placed(source, device), [3, np.inf, 5, 0, 100]
    assert (matrix @ on(device, np.ones(9, "f"))).to_numpy().tolist() == expected
    assert (matrix @ on(device, np.ones((9, 2), "f"))).to_numpy().T.tolist() == [expected] * 2


def test_long_rows_in_a_graph(device, random):
    source = structure(random, "rows across tiles", "float32")
    matrix, x = placed(source, device), on(device, np.ones(source.shape[1], "f"))
    with device.create_queue().capture() as graph:
        recorded = matrix @ x
    np.testing.assert_array_equal(matrix @ x, source.sum(1))
    graph.launch()
    np.testing.assert_array_equal(recorded, source.sum(1))


def check_spgemm(device, a, b):
    product = placed(a, device) @ placed(b, device)
    assert product.device == device
    assert_canonical_equal(product, a @ b, pattern_of(a) @ pattern_of(b))
    return product


@pytest.mark.parametrize("name", STRUCTURES)
def test_spgemm(device, dtype, random, name):
    a = structure(random, name, dtype)
    b = with_lengths(random, random.integers(0, 6, a.shape[1]), 5003, dtype)
    product = check_spgemm(device, a, b)
    np.testing.assert_array_equal(product @ on(device, np.ones(5003), dtype), (a @ b).sum(1))


def test_spgemm_at_the_limits_of_each_method(device, random):
    """A row of A sums rows of B that share no column, so the length of its product is known."""
    lengths = [64, 65, 383, 384, 1535, 1536, 1537, 0, *[1] * 1025]
    offsets = np.r_[0, np.cumsum(lengths)]
    columns = random.permutation(300_000)[: offsets[-1]]
    b = scipy.sparse.csr_array(
        (np.float32(columns % 5 + 1), columns, offsets), (len(lengths), 300_000)
    )
    picks = [[row, *extra] for row in range(8) for extra in ([], [8])]
    picks += [range(8, 8 + count) for count in (8, 9, 256, 257, 1024, 1025)]
    a = np.zeros((len(picks), len(lengths)), np.float32)
    for row, picked in zip(a, picks, strict=True):
        row[list(picked)] = 2
    check_spgemm(device, scipy.sparse.csr_array(a), b)


def test_spgemm_in_several_batches(device, random):
    skip_on_software(device)
    a = canonical(with_lengths(random, random.integers(30, 50, 90), 60, "float32"))
    check_spgemm(device, a, with_lengths(random, [2000] * 60, 3000, "float32"))


def test_spgemm_of_very_wide_matrices(device, random):
    a = with_lengths(random, [2, 0, 30], 20, "float32")
    source = with_lengths(random, [5] * 20, 2_000_000_000, "float32")
    product = (placed(a, device) @ placed(source, device)).to_scipy()
    used, numbers = np.unique(source.indices, return_inverse=True)
    narrow = scipy.sparse.csr_array((source.data, numbers, source.indptr))
    found = scipy.sparse.csr_array(
        (product.data, used.searchsorted(product.indices), product.indptr), (3, used.size)
    )
    np.testing.assert_array_equal(found.toarray(), (a @ narrow).toarray())


def test_spgemm_gives_the_same_bits_each_time(device, random):
    a = structure(random, "medium rows", "float32")[:, :150]
    a.data = random.standard_normal(a.nnz, np.float32)
    matrix = placed(a, device)
    assert len({(matrix @ matrix).values.to_numpy().tobytes() for _ in range(3)}) == 1
    np.testing.assert_allclose((matrix @ matrix).to_scipy().toarray(), (a @ a).toarray(), atol=1e-4)


@pytest.mark.edge_case("Overflowing product")
def test_an_overflowing_product_is_refused(device):
    column = scipy.sparse.csr_array(np.ones((50_000, 1), np.float32))
    with pytest.raises(ng.NavatalaError, match="at least 2500000000 entries"):
        placed(column, device) @ placed(column.T, device)


def test_host_matrices_are_copied_in_and_out(device, random):
    a = with_lengths(random, [3, 90, 0, 2], 4, "float32")
    product = sparse.matmul(a, a, alpha=2, backend=device.backend)
    assert product.device == "cpu"
    np.testing.assert_array_equal(product.to_scipy().toarray(), 2 * (a @ a).toarray())
    matrix, x = sparse.CSRMatrix.from_scipy(a), np.ones(4, np.float32)
    for backend in (device.backend, "cpu", device.backend):
        np.testing.assert_array_equal(matrix.matvec(x, backend=backend), a @ x)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: a @ a, ng.InvalidShapeError, r"b must have 3 rows to match a of shape \(2, 3\)"),
        (lambda a: a @ np.ones((2, 2)), ng.InvalidShapeError, r"x must have shape \(3, 2\)"),
        (lambda a: a @ np.ones((3, 2, 2)), ng.InvalidShapeError, "x must have rank 1 or 2"),
        (lambda a: a @ scipy.sparse.eye(3, dtype="f"), ng.InvalidDTypeError, "b must be float64"),
        (lambda a: sparse.matmul(a, a.T, beta=1), ng.InvalidArgumentError, "takes no y or beta"),
        (lambda a: sparse.matmul(np.eye(2), a), ng.InvalidDTypeError, "a must be a CSRMatrix or"),
        (lambda a: a.matvec(np.ones(3), beta=1), ng.InvalidArgumentError, "there is no y"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(sparse.asmatrix(scipy.sparse.eye_array(2, 3)))


def test_spgemm_of_long_rows_gives_the_same_bits_each_time(device, random):
    a, b = with_lengths(random, [60] * 40, 200, "f"), with_lengths(random, [100] * 200, 2500, "f")
    a.data = random.standard_normal(a.nnz, np.float32)
    left, right = placed(a, device), placed(b, device)
    assert len({(left @ right).values.to_numpy().tobytes() for _ in range(3)}) == 1


def test_spgemm_with_long_sums(device):
    row = scipy.sparse.csr_array(np.full((1, 1_000_000), 0.1, np.float32))
    product = placed(row, device) @ placed(row.T, device)
    assert product.values.item() == pytest.approx(1e4, rel=1e-5)


def test_spgemm_with_many_products_in_a_short_row(device):
    a, b = (scipy.sparse.csr_array(np.ones(shape, np.float32)) for shape in [(1, 900), (900, 1500)])
    check_spgemm(device, a, b)
