"""Sparse matrices of awkward structure. Their values are small whole numbers, so sums are exact."""

import numpy as np
import scipy.sparse

from navatala_gpu.sparse import CSRMatrix
from support import skip_if_too_large


def with_lengths(random, lengths, cols, dtype):
    """Rows are unsorted, and repeat columns."""
    offsets = np.r_[0, np.cumsum(lengths)].astype(np.int32)
    columns = random.integers(0, max(cols, 1), offsets[-1], np.int32)
    values = random.choice(np.array([-3, -2, -1, 1, 2, 3], dtype), offsets[-1])
    return scipy.sparse.csr_array((values, columns, offsets), shape=(len(lengths), cols))


STRUCTURES = {
    "no rows": lambda random: ([], 5),
    "no columns": lambda random: ([0, 0], 0),
    "no entries": lambda random: ([0] * 300, 7),
    "short rows": lambda random: (random.integers(0, 8, 1001), 777),
    "medium rows": lambda random: (random.integers(20, 45, 150), 300),
    "power law": lambda random: (np.minimum(random.zipf(1.7, 400) - 1, 1500), 2500),
    "rows across tiles": lambda random: ([895, 0, 896, 1, 897, *[0] * 1900, 4000, 0], 3000),
    "a huge row": lambda random: ([3, 250_000, 0, *random.integers(0, 5, 300)], 70_000),
}


def structure(random, name, dtype):
    return with_lengths(random, *STRUCTURES[name](random), dtype)


def placed(matrix, device):
    skip_if_too_large(device, matrix.data)
    return CSRMatrix.from_scipy(matrix, device)


def canonical(matrix):
    copy = scipy.sparse.csr_array(matrix, copy=True)
    copy.sum_duplicates()
    return copy


def pattern_of(matrix):
    return scipy.sparse.csr_array(
        (np.ones(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape
    )


def assert_canonical_equal(result, values, pattern):
    """SciPy drops the entries that cancel, so the pattern is given apart."""
    found, pattern = result.to_scipy(), canonical(pattern)
    assert (found.shape, found.dtype) == (values.shape, values.dtype)
    np.testing.assert_array_equal(found.indptr, pattern.indptr)
    np.testing.assert_array_equal(found.indices, pattern.indices)
    assert (found != values).nnz == 0
