"""Writes Matrix Market files, a block at a time."""

# ruff: noqa: PLC0415 (SciPy is slow to import)

import gzip
import io
import os
import re
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files import as_path, open_atomically, os_errors_for
from ..errors import InvalidArgumentError, InvalidDTypeError, InvalidShapeError
from ..runtime import asarray
from ._foreign import is_scipy
from ._matrix_market_syntax import (
    ContentError,
    check_empty_rows,
    check_size,
)
from .matrix import asmatrix, is_sparse

_BLOCK_ENTRIES = 2**17
# However it is split into lines or escaped, such a comment is within the reader's limits.
_COMMENT_LIMIT = 2**17
_EXACT_INTEGER_LIMIT = 2**53


def write_matrix_market(
    path: str | os.PathLike[str], matrix: object, *, comment: str | None = None
) -> None:
    """Writes a sparse matrix, or a dense array of rank 1 or 2, so that it reads back exactly.

    A vector becomes one column. The file is gzipped if `path` ends in .gz, and appears whole or
    not at all. The limits of `read_matrix_market` apply, so a sparse matrix may have at most 2**26
    more rows than entries.
    """
    target = as_path(path)
    if not isinstance(comment, str | None):
        raise InvalidDTypeError(f"comment must be a string, got {type(comment).__name__}")
    if comment and len(comment) > _COMMENT_LIMIT:
        raise InvalidArgumentError(f"comment is over the limit of {_COMMENT_LIMIT:,} characters")
    if is_sparse(matrix):
        csr = _canonical_csr(matrix)
        layout, sizes, blocks = "coordinate", (*csr.shape, csr.nnz), _sparse_blocks(csr)
    else:
        array = _host_columns(matrix)
        layout, sizes, blocks = "array", array.shape, _dense_blocks(array)
    header = [
        f"%%MatrixMarket matrix {layout} real general",
        *(f"% {line}" for line in (comment or "").splitlines()),
        " ".join(map(str, sizes)),
    ]
    with (
        os_errors_for(target),
        open_atomically(target) as file,
        # With no name or time in it, equal matrices give equal files.
        gzip.GzipFile("", "wb", 6, file, mtime=0)
        if target.suffix.lower() == ".gz"
        else nullcontext(file) as stream,
    ):
        stream.write("\n".join([*header, ""]).encode(errors="backslashreplace"))
        for block in blocks:
            stream.write(_entry_lines(block))


def _check_writable(
    shape: tuple[int, ...], dtype: np.dtype[Any], sparse_entries: int | None = None
) -> None:
    if len(shape) != 2:
        raise InvalidShapeError(f"matrix must have rank 2, or be a dense vector, got shape {shape}")
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise InvalidDTypeError(f"matrix must hold reals of at most 64 bits, got {dtype}")
    entries = shape[0] * shape[1] if sparse_entries is None else sparse_entries
    try:
        for count, name in zip((*shape, entries), ("rows", "columns", "entries"), strict=True):
            check_size(count, name)
        if sparse_entries is not None:
            check_empty_rows(shape[0], entries)
    except ContentError as cause:
        raise InvalidShapeError(f"matrix is too large: {cause}") from None


def _check_integers(values: NDArray[Any], most: int = _EXACT_INTEGER_LIMIT) -> None:
    if max(int(values.max(initial=0)), -int(values.min(initial=0))) > most:
        raise InvalidArgumentError("matrix holds integers beyond 2**53, which float64 would round")


def _canonical_csr(matrix: Any) -> Any:
    """Duplicates are summed, since other programs disagree on what they mean."""
    if is_scipy(matrix):
        # Before the conversion, which allocates for every row.
        _check_writable(matrix.shape, matrix.dtype, matrix.nnz)
    # SciPy's own conversions trust the indices, and sum integers in their own width.
    csr = asmatrix(matrix).to_scipy()
    csr.sum_duplicates()
    _check_writable(csr.shape, csr.dtype, csr.nnz)
    if is_scipy(matrix) and matrix.dtype.kind in "iu":
        _check_integers((matrix.tocoo() if matrix.format in ("dia", "dok", "lil") else matrix).data)
        if csr.nnz < matrix.nnz:
            # A sum that equals the limit may have been rounded down to it.
            _check_integers(csr.data, _EXACT_INTEGER_LIMIT - 1)
    return csr


def _host_columns(matrix: object) -> NDArray[Any]:
    # asarray refuses a masked array, and says what to pass.
    if isinstance(matrix, np.ndarray) and not isinstance(matrix, np.ma.MaskedArray):
        array = np.asarray(matrix)
    else:
        array = asarray(matrix).to_numpy()
    columns = array[:, None] if array.ndim == 1 else array
    _check_writable(columns.shape, columns.dtype)
    if columns.dtype.kind in "iu":
        _check_integers(columns)
    return columns


def _sparse_blocks(csr: Any) -> Iterator[Any]:
    from scipy.sparse import coo_array

    coo = csr.tocoo(copy=False)
    for start in range(0, coo.nnz, _BLOCK_ENTRIES):
        part = slice(start, start + _BLOCK_ENTRIES)
        values = coo.data[part].astype(np.float64)
        yield coo_array((values, (coo.row[part], coo.col[part])), shape=coo.shape)


def _dense_blocks(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    for start in range(0, array.size, _BLOCK_ENTRIES):
        yield array.T.flat[start : start + _BLOCK_ENTRIES].astype(np.float64)[:, None]


def _entry_lines(block: Any) -> bytes:
    """`block` is float64, since a float32's shortest digits would read back as another number."""
    from scipy.io import mmwrite

    text = io.BytesIO()
    mmwrite(text, block, symmetry="general")
    text.seek(0)
    while text.readline().startswith(b"%"):  # This stops having read the sizes.
        pass
    return _with_signed_nans(text.read(), block if isinstance(block, np.ndarray) else block.data)


def _with_signed_nans(lines: bytes, values: NDArray[np.float64]) -> bytes:
    """SciPy drops the sign, which the NaN of 0 / 0 has on x86."""
    is_negative = np.signbit(values[np.isnan(values)])
    if not is_negative.any():
        return lines
    spellings = (b"-NaN" if negative else b"NaN" for negative in is_negative)
    return re.sub(rb"(?i)-?nan", lambda _: next(spellings), lines)
