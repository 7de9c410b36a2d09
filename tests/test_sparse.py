"""CSR matrices and SpMV against SciPy."""

import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import navatala_gpu as ng
from navatala_gpu.sparse import CSRMatrix, csr_spmv
from support import Guarded, assert_close, on

PUBLISHED = [
    "1138_bus", "add32", "ani5_crop", "bcsstk18", "e05r0000", "e05r0000_rhs1", "gr_30_30",
    "jagmesh7", "jpwh_991", "orsirr_1", "plsk1919", "s3rmt3m3", "sherman5",
]  # fmt: skip
ROW_LENGTHS = {
    "no rows": lambda random: [],
    "no entries": lambda random: [0] * 300,
    "one entry": lambda random: [1],
    "stencil": lambda random: [7] * 40_001,
    "ragged": lambda random: random.integers(0, 30, 257),
    "mostly empty": lambda random: 5 * (random.random(3000) < 0.01),
    "one long row": lambda random: [2] * 300 + [9001] + [2] * 300,
    "one huge row": lambda random: [2] * 300 + [0, 70_001] + [2] * 2000,
    "huge rows": lambda random: [40_000, 3, 0, 33_000, 7, 1, 200, 5, 50_001],
    "long rows": lambda random: random.integers(0, 700, 101),
    "power law": lambda random: np.minimum(random.zipf(1.7, 5000), 3000),
}


def random_matrix(random, lengths, dtype, cols=1009):
    """Rows are unsorted, and long ones repeat columns."""
    offsets = np.cumsum([0, *lengths])
    values = random.standard_normal(offsets[-1]).astype(dtype)
    return sp.csr_array(
        (values, random.integers(0, cols, offsets[-1]), offsets), (len(lengths), cols)
    )


def check_product(actual, matrix, x):
    wide = sp.csr_array(
        (matrix.data.astype(np.longdouble), matrix.indices, matrix.indptr), matrix.shape
    )
    sizes = sp.csr_array((abs(wide.data), matrix.indices, matrix.indptr), matrix.shape)
    assert_close(actual, wide @ x, sizes @ abs(x))


@pytest.mark.parametrize("structure", ROW_LENGTHS)
@pytest.mark.parametrize(
    ("index", "steps"), [("int32", (1, 1)), ("uint32", (-2, 3)), ("int64", (1, 1))]
)
@pytest.mark.edge_case("Output read at beta = 0")
def test_spmv(device, dtype, random, structure, index, steps):
    matrix = random_matrix(random, ROW_LENGTHS[structure](random), dtype)
    x = random.standard_normal(matrix.shape[1]).astype(dtype)
    arrays = [matrix.indptr.astype(index), matrix.indices.astype(index), matrix.data]
    dx = Guarded(x, device, steps[:1], shift=1)
    dy = Guarded(np.full(matrix.shape[0], np.nan, dtype), device, steps[1:])
    placed = [Guarded(array, device, shift=1).tensor for array in arrays]
    assert csr_spmv(*placed, dx.tensor, dy.tensor, *matrix.shape, matrix.nnz) is dy.tensor
    check_product(dy.read(), matrix, x)


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_matrices(device, dtype, random, name):
    folder = os.environ.get("NAVATALA_TEST_DATA")
    if not folder:
        pytest.skip("NAVATALA_TEST_DATA is not set")
    path = Path(folder, "matrices", f"{name}.mtx.gz")
    matrix = sp.csr_array(scipy.io.mmread(path, spmatrix=False), dtype=dtype)
    x = random.standard_normal(matrix.shape[1]).astype(dtype)
    check_product(CSRMatrix.from_scipy(matrix, device) @ on(device, x), matrix, x)


def test_strided_arrays_and_mixed_index_widths(device, random):
    matrix = random_matrix(random, random.integers(0, 9, 500), np.float64)
    x = random.standard_normal(matrix.shape[1])
    arrays = [matrix.indptr.astype("int64"), matrix.indices.astype("int32"), matrix.data]
    placed = [Guarded(array, device, [-2]).tensor for array in arrays]
    check_product(CSRMatrix(*placed, shape=matrix.shape) @ on(device, x), matrix, x)


@pytest.mark.edge_case("Unsorted, duplicated")
def test_unsorted_and_repeated_entries(device):
    matrix = CSRMatrix.from_numpy(
        [0, 3, 5], [1, 0, 0, 1, 0], [1, 2, 2, 3, 1], shape=(2, 2), device=device
    )
    assert (matrix @ on(device, [1, 2], np.float32)).to_numpy().tolist() == [6, 7]
    assert matrix.to_scipy().diagonal().tolist() == [4, 3]


def test_an_infinity_reaches_only_the_rows_that_use_it(device):
    matrix = CSRMatrix.from_scipy(sp.eye(3), device)
    assert (matrix @ on(device, [1, 2, np.inf])).to_numpy().tolist() == [1, 2, np.inf]


@pytest.mark.parametrize("rows", [1, 400_000])
@pytest.mark.edge_case("Long sums")
def test_long_sums(device, rows):
    n = 20_000_000
    offsets = np.r_[0, np.full(rows, n)]
    matrix = CSRMatrix.from_numpy(
        offsets, np.zeros(n, np.int32), np.ones(n, np.float32), shape=(rows, 1), device=device
    )
    assert (matrix @ on(device, [1], np.float32)).to_numpy()[0] == 2e7
    assert (matrix @ on(device, [0.1], np.float32)).to_numpy()[0] == pytest.approx(2e6, rel=5e-4)


@pytest.mark.parametrize(
    ("offsets", "columns", "index", "message"),
    [
        ([0, 2, 3], [0, -1, 1], "int32", r"col_indices\[1\] is -1"),
        ([0, 2, 3], [0, 1, 2], "uint32", r"col_indices\[2\] is 2, outside a matrix of 2"),
        ([0, 2, 3], [2**32 - 1, 1, 5], "uint32", r"col_indices\[0\] is 4294967295"),
        ([0, 2, 3], [0, 2**32 + 1, 1], "int64", r"col_indices\[1\] is 4294967297"),
        ([0, 2, 3], [0, -(2**63), 1], "int64", r"col_indices\[1\] is -9223372036854775808"),
        ([0, 4, 3], [0, 1, 1], "int32", r"row_offsets\[2\] is 3, after 4"),
        ([0, -1, 3], [0, 1, 1], "int32", r"row_offsets\[1\] is -1"),
        ([1, 2, 3], [0, 1, 1], "int32", r"row_offsets\[0\] is 1"),
        ([0, 1, 2], [0, 1, 1], "int32", r"nnz = 3, but row_offsets\[2\] is 2"),
        ([0, 2, 2**32 + 3], [0, 1, 1], "int64", r"row_offsets\[2\] is 4294967299"),
        ([0, 3], [0, 1, 1], "int32", r"row_offsets must have rows \+ 1 = 3 entries, got 2"),
        ([0, 2, 3], [0, 1], "int32", "col_indices must have nnz = 3 entries, got 2"),
    ],
)
@pytest.mark.edge_case("Bad indices")
def test_bad_indices_are_named(device, offsets, columns, index, message):
    host = [np.array(offsets, index), np.array(columns, index), np.ones(3)]
    arrays = [on(device, array) for array in host]
    y = on(device, [7.0, 7.0])
    for attempt in (
        lambda: csr_spmv(*arrays, on(device, [1.0, 1.0]), y, 2, 2, 3),
        lambda: CSRMatrix(*arrays, shape=(2, 2)),
        lambda: CSRMatrix.from_numpy(*host, shape=(2, 2), device=device),
    ):
        with pytest.raises(ng.InvalidArgumentError, match=message):
            attempt()
    assert y.to_numpy().tolist() == [7, 7]


def test_indices_are_checked_again_once_they_may_have_changed(device):
    offsets, columns = on(device, [0, 1], np.int32), on(device, [0], np.int32)
    values, x = on(device, [2], np.float32), on(device, [3], np.float32)
    for _ in range(2):
        assert float(csr_spmv(offsets, columns, values, x, None, 1, 1, 1)) == 6
    with pytest.raises(ng.InvalidArgumentError, match="matrix of 0 columns"):
        csr_spmv(offsets, columns, values, x, None, 1, 0, 1)
    ng.linalg.axpy(x, ng.Tensor(columns, shape=1, dtype="float32"))
    with pytest.raises(ng.InvalidArgumentError, match="col_indices"):
        csr_spmv(offsets, columns, values, x, None, 1, 1, 1)


def test_indices_that_numpy_can_write_are_always_checked():
    offsets, columns = on("cpu", [0, 1], np.int32), on("cpu", [0], np.int32)
    for shared in (False, True):
        writable = np.asarray(columns) if shared else None
        csr_spmv(offsets, columns, np.ones(1), np.ones(1), None, 1, 1, 1)
    writable[0] = 9
    with pytest.raises(ng.InvalidArgumentError, match=r"col_indices\[0\] is 9"):
        csr_spmv(offsets, columns, np.ones(1), np.ones(1), None, 1, 1, 1)


def test_vectors_are_checked(device):
    matrix = CSRMatrix.from_scipy(sp.eye(3, 4), device)
    with pytest.raises(ng.InvalidShapeError, match=r"x must have shape \(4,\)"):
        matrix @ on(device, np.ones(3))
    with pytest.raises(ng.InvalidShapeError, match=r"y must have shape \(3,\)"):
        matrix.matvec(on(device, np.ones(4)), on(device, np.ones(4)))
    with pytest.raises(ng.InvalidDTypeError, match="x must be float64 to match the matrix"):
        matrix @ on(device, np.ones(4), np.float32)
    x = on(device, np.ones(3))
    with pytest.raises(ng.InvalidArgumentError, match="y overlaps x"):
        CSRMatrix.from_scipy(sp.eye(3), device).matvec(x, x)


def test_attributes(device):
    matrix = CSRMatrix.from_numpy([0, 1, 1], [2], [1.5], shape=(2, 3), device=device)
    assert (matrix.shape, matrix.rows, matrix.cols, matrix.nnz) == ((2, 3), 2, 3, 1)
    assert (matrix.dtype, matrix.backend, matrix.device) == ("float32", device.backend, device)
    assert (matrix.row_offsets.dtype, matrix.col_indices.dtype) == ("uint32", "uint32")
    assert matrix.to("cpu").to_scipy().toarray().tolist() == [[0, 0, 1.5], [0, 0, 0]]
    exact = CSRMatrix.from_numpy([0, 1], [0], [0.1], shape=(1, 1), device=device, dtype="float64")
    assert float(exact.values) == 0.1


@pytest.mark.parametrize(
    "kind", [sp.csr_matrix, sp.csc_array, sp.coo_array, sp.lil_matrix, sp.bsr_array]
)
def test_from_scipy_takes_any_format(kind):
    product = CSRMatrix.from_scipy(kind(np.array([[1, 2, 0], [0, 0, 3]]))) @ np.array([1.0, 2, 3])
    assert isinstance(product, np.ndarray)
    assert product.tolist() == [5, 9]


@pytest.mark.parametrize("index", ["int32", "int64"])
@pytest.mark.parametrize("values", ["float64", "int64"])
def test_scipy_may_go_on_changing_its_matrix(index, values):
    source = sp.csr_array(np.array([[1, 2], [3, 4]], values))
    source.indptr, source.indices = np.array([0, 2, 4], index), np.array([1, 0, 1, 0], index)
    matrix = CSRMatrix.from_scipy(source)
    source.has_sorted_indices = False
    source.sort_indices()
    source.indices += 10**9
    assert (matrix @ np.array([1.0, 10.0])).tolist() == [12, 34]
    assert not np.asarray(matrix.col_indices).flags.writeable


@pytest.mark.parametrize(("offsets", "expected"), [("int32", 8), ("int64", 2)])
def test_the_constructor_shares_all_arrays_or_none(offsets, expected):
    values = np.array([2.0])
    matrix = CSRMatrix(np.array([0, 1], offsets), np.zeros(1, np.int32), values, shape=(1, 1))
    values *= 4
    assert (matrix @ np.ones(1)).tolist() == [expected]


def test_a_host_matrix_runs_on_a_named_backend(device):
    product = CSRMatrix.from_scipy(2 * sp.eye(3)).matvec(np.arange(3.0), backend=device.backend)
    assert product.tolist() == [0, 2, 4]


def test_what_is_not_a_real_matrix_is_refused():
    with pytest.raises(ng.InvalidDTypeError, match="complex128"):
        CSRMatrix.from_scipy(sp.eye(2) * 1j)
    with pytest.raises(ng.InvalidDTypeError, match=r"sparse matrix of SciPy, .* got ndarray"):
        CSRMatrix.from_scipy(np.eye(2))
    with pytest.raises(ng.InvalidDTypeError, match="masked"):
        CSRMatrix.from_numpy([0, 1], [0], np.ma.masked_all(1), shape=(1, 1))
    with pytest.raises(ng.InvalidDTypeError, match="col_indices must hold integers"):
        CSRMatrix.from_numpy([0, 1], [0.5], [1], shape=(1, 1))
    with pytest.raises(ng.InvalidArgumentError, match="cols must not be negative"):
        CSRMatrix.from_numpy([0], [], [], shape=(0, -1))
    with pytest.raises(ng.InvalidShapeError, match="rows, cols"):
        CSRMatrix.from_numpy([0], [], [], shape=(0,))
