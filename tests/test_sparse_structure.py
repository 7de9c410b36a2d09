"""Transpose, add, diagonal, COO, triangular solves and SciPy's matrices."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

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
from navatala_gpu.sparse import CSRMatrix
from support import assert_close, laid_out, on


@pytest.mark.parametrize("name", STRUCTURES)
def test_structure(device, dtype, random, name):
    a = structure(random, name, dtype)
    b = canonical(with_lengths(random, random.permutation(np.diff(a.indptr)), a.shape[1], dtype))
    left, right = placed(a, device), placed(b, device)
    for source, matrix in [(a, left), (b, right)]:
        np.testing.assert_array_equal(matrix.diagonal(), source.diagonal())
        found, expected = matrix.T.to_scipy(), source.T.tocsr()
        assert found.shape == expected.shape
        for part in ("indptr", "indices", "data"):
            np.testing.assert_array_equal(getattr(found, part), getattr(expected, part))
    both = pattern_of(a) + pattern_of(b)
    assert_canonical_equal(sparse.add(left, right, 2, -3), 2 * a - 3 * b, both)
    assert_canonical_equal(right - right, b - b, b)

    listed, order = a.tocoo(), random.permutation(a.nnz)
    indices = on(device, listed.row[order], "int64"), on(device, listed.col[order], "uint32")
    made = CSRMatrix.from_coo(*indices, on(device, listed.data[order]), shape=a.shape)
    assert_canonical_equal(made, a, pattern_of(a))


@pytest.mark.edge_case("Unsorted, duplicated")
def test_unsorted_and_repeated_entries(device):
    arrays = [0, 3, 5], [1, 0, 0, 1, 0], [1, 2, 2, 3, 1]
    a = CSRMatrix.from_numpy(*arrays, shape=(2, 2), device=device)
    assert a.diagonal().to_numpy().tolist() == [4, 3]
    assert (a @ a).to_scipy().toarray().tolist() == [[17, 7], [7, 10]]
    assert (a + a.T).to_scipy().toarray().tolist() == [[8, 2], [2, 6]]
    b = on(device, np.float32([4, 7]))
    assert sparse.solve_triangular(a, b, lower=True).to_numpy().tolist() == [1, 2]


def test_coo_from_lists_and_with_wide_keys(device):
    values, big = np.float32([1, 2, 4]), 2_000_000_000
    made = CSRMatrix.from_coo(
        [9, 0, 9], [big - 1, 5, big - 1], values, shape=(10, big), device=device
    )
    found = made.to_scipy()
    assert made.device == device
    assert (found.indices.tolist(), found.data.tolist()) == ([5, big - 1], [2, 5])
    assert CSRMatrix.from_coo([], [], [], shape=(2, 2)).dtype == "float64"


@pytest.mark.parametrize(
    ("rows", "cols", "message"),
    [
        ([0, 2], [0, 0], r"row_indices\[1\] is 2, outside a matrix of 2 rows"),
        ([0, 0], [-1, 0], r"col_indices\[0\] is -1, outside a matrix of 3 columns"),
        ([0, 0], [0, 2**32 + 1], r"col_indices\[1\] is 4294967297"),
        ([0], [0, 0], r"row_indices must have shape \(2,\) to match values"),
    ],
)
def test_bad_coordinates_are_named(device, rows, cols, message):
    with pytest.raises(ValueError, match=message):
        CSRMatrix.from_coo(rows, cols, np.ones(2, "f"), shape=(2, 3), device=device)


def grid(side):
    line = scipy.sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(side, side))
    return scipy.sparse.kronsum(line, line)


def arrow(n):
    edge = scipy.sparse.coo_array((np.ones(2 * n), (np.r_[:n, :n], np.repeat([0, n - 1], n))))
    return edge + edge.T


GRAPHS = {
    "diagonal": lambda random: scipy.sparse.csr_array((700, 700)),
    "chain": lambda random: scipy.sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(600, 600)),
    "grid": lambda random: grid(30),
    "wide levels": lambda random: with_lengths(random, [3] * 3000, 3000, float),
    "arrow": lambda random: arrow(1100),
    "dense": lambda random: scipy.sparse.csr_array(random.uniform(-1, 1, (90, 90))),
}


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("name", GRAPHS)
def test_solve_triangular(device, dtype, random, name, lower):
    graph = scipy.sparse.csr_array(GRAPHS[name](random))
    n = graph.shape[0]
    scaled = scipy.sparse.diags_array(0.9 / (1 + abs(graph).sum(1))) @ graph
    a = scipy.sparse.csr_array(
        scaled + scipy.sparse.diags_array(random.uniform(2, 3, n)), dtype=dtype
    )
    matrix = placed(a, device)
    triangle = (scipy.sparse.tril if lower else scipy.sparse.triu)(a.astype(float), format="csr")
    for shape, unit, layout in [((n,), False, "rows"), ((n, 9), True, "columns")]:
        b = random.standard_normal(shape).astype(dtype)
        expected = scipy.sparse.linalg.spsolve_triangular(
            triangle, b.astype(float), lower, unit_diagonal=unit
        )
        x = laid_out(b, device, layout)
        made = sparse.solve_triangular(matrix, x.tensor, lower=lower, unit_diagonal=unit)
        assert_close(made, expected, abs(expected).max(), 16)
        sparse.solve_triangular(matrix, x.tensor, x.tensor, lower=lower, unit_diagonal=unit)
        np.testing.assert_array_equal(x.read(), made)


def test_a_zero_on_the_diagonal_is_named(device):
    matrix = placed(scipy.sparse.csr_array(np.float32([[2, 0, 1], [0, 2, 1], [1, 1, 0]])), device)
    b = on(device, np.float32([3, 3, 2]))
    with pytest.raises(ng.InvalidArgumentError, match="diagonal is zero in row 2"):
        sparse.solve_triangular(matrix, b, b, lower=True)
    assert b.to_numpy().tolist() == [3, 3, 2]


def test_a_solve_in_a_graph_sees_new_values(accelerator):
    matrix = placed(scipy.sparse.csr_array(np.float32([[2, 0], [1, 4]])), accelerator)
    b, queue = on(accelerator, np.float32([2, 9])), accelerator.create_queue()
    with pytest.raises(ng.RuntimeFailureError, match="for the first time"), queue.capture():
        sparse.solve_triangular(matrix, b, lower=True)
    sparse.solve_triangular(matrix, b, lower=True)
    with queue.capture() as graph:
        x = sparse.solve_triangular(matrix, b, lower=True)
    ng.linalg.scal(matrix.values, 2)
    graph.launch()
    assert x.to_numpy().tolist() == [0.5, 1]


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "dia", "lil", "bsr"])
def test_any_format_of_scipy(device, random, kind):
    dense = random.integers(-1, 2, (5, 4)).astype(np.float32)
    source = scipy.sparse.csr_array(dense).asformat(kind)
    matrix = sparse.asmatrix(source, device)
    assert matrix.device == device
    np.testing.assert_array_equal(matrix.to_scipy().toarray(), dense)
    np.testing.assert_array_equal(sparse.matmul(source, dense.T.copy()), dense @ dense.T)


@pytest.mark.parametrize("index", ["int32", "int64"])
def test_scipy_is_shared_unless_it_would_reorder_itself(index):
    def scipy_matrix(columns):
        matrix = scipy.sparse.csr_array(([1.0, 2.0], columns, [0, 2]))
        matrix.indptr, matrix.indices = matrix.indptr.astype(index), matrix.indices.astype(index)
        return matrix

    tidy, untidy = scipy_matrix([0, 1]), scipy_matrix([1, 1])
    shared, copied = (sparse.asmatrix(matrix, copy=False) for matrix in (tidy, untidy))
    assert np.shares_memory(np.asarray(shared.values), tidy.data)
    assert np.shares_memory(np.asarray(shared.col_indices), tidy.indices)
    untidy.sum_duplicates()
    assert (copied @ np.array([1.0, 10])).tolist() == [30]


def test_other_types_of_scipy():
    assert sparse.asmatrix(scipy.sparse.eye_array(2, dtype=int, format="coo")).dtype == "float64"
    with pytest.raises(ng.InvalidDTypeError, match="real numbers, got complex128"):
        sparse.asmatrix(scipy.sparse.eye_array(2, dtype=complex))
    with pytest.raises(ng.InvalidShapeError, match=r"b must have shape \(2, 2\) to match a"):
        sparse.add(scipy.sparse.eye_array(2), scipy.sparse.eye_array(3))


def test_a_copy_is_safe_from_its_source():
    source = scipy.sparse.csr_array([[2.0, 0, 1], [1, 3, 0], [0, 4, 5]])
    matrix = sparse.asmatrix(source)
    source.data[1] = 0
    source.eliminate_zeros()
    assert (matrix.T @ np.ones(3)).tolist() == [3, 7, 6]


def test_malformed_matrices_of_scipy_are_refused():
    from_one = scipy.sparse.csc_array(([1.0, 2, 3], [1, 2, 3], [0, 1, 2, 3]), shape=(3, 3))
    listed, blocks = (scipy.sparse.eye_array(4, format=kind) for kind in ("coo", "bsr"))
    listed.row[1] = blocks.indptr[1] = 10**9
    for matrix, message in [(from_one, "CSC.* is 3"), (listed, "is 1000000000"), (blocks, "BSR")]:
        with pytest.raises(ng.InvalidArgumentError, match=message):
            CSRMatrix.from_scipy(matrix)


def test_operators(random):
    dense = random.integers(-1, 2, (2, 3, 3)).astype(float)
    theirs, ours = (
        scipy.sparse.csr_array(dense[0]),
        sparse.asmatrix(scipy.sparse.coo_array(dense[1])),
    )
    results = theirs @ ours, theirs + ours, theirs - ours, np.float32(2) * ours, -ours, ours
    expected = (
        dense[0] @ dense[1],
        sum(dense),
        dense[0] - dense[1],
        2 * dense[1],
        -dense[1],
        dense[1],
    )
    np.testing.assert_array_equal([result.to_scipy().toarray() for result in results], expected)


def test_a_long_row_of_a_triangle(device):
    """A running float32 sum would be 1% off. The row is unsorted, and a graph holds the solve."""
    n = 1_000_001 if device.is_gpu or device == "cpu" else 70_001
    if device.name == "stand-in":
        n = 270_001  # Each of the row's 256 threads still sums more than one run.
    columns, values = np.r_[: n - 1, n - 1 : -1 : -1], np.full(2 * n - 1, 0.1, np.float32)
    matrix = placed(scipy.sparse.csr_array((values, columns, np.r_[:n, 2 * n - 1])), device)
    b = on(device, np.r_[np.full(n - 1, 0.1), 0], np.float32)
    sparse.solve_triangular(matrix, b, lower=True)
    with device.create_queue().capture() as graph:
        x = sparse.solve_triangular(matrix, b, lower=True)
    graph.launch()
    assert x.to_numpy()[-1] == pytest.approx(1 - n, rel=1e-4)
