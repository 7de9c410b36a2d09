"""Reads and writes Matrix Market files, a block at a time. SciPy converts the numbers."""

# ruff: noqa: PLC0415 (SciPy is slow to import)

import gzip
import io
import os
import re
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files import EXPANDS_TOO_FAR, expands_too_far, open_atomically, os_errors_for
from .._interruptible import interruptibly
from ..errors import InvalidArgumentError, InvalidDTypeError, InvalidShapeError
from ..runtime import asarray
from ._foreign import is_scipy
from ._matrix_market_syntax import (
    ContentError,
    check_empty_rows,
    check_size,
    checked_entries,
    first_characters,
    parse_banner,
    parse_sizes,
)
from .matrix import CSRMatrix, asmatrix, is_sparse

_BLOCK_CHARACTERS = 2**22
_BLOCK_ENTRIES = 2**17
# These bound the work on a gzip stream that expands without giving entries.
_LINE_LIMIT = 2**20
_HEADER_LINE_LIMIT = 2**18
_PADDING_LIMIT = 2**24
_PADDING_PER_ENTRY = 1024
_SHORTEST_ENTRY = len("1 1\n")
# However it is split into lines or escaped, such a comment is within the limits above.
_COMMENT_LIMIT = 2**17
# From this many entries, their conversion takes a tenth of a second.
_MANY_ENTRIES = 2**22
_EXACT_INTEGER_LIMIT = 2**53
_PACKED_SIGNATURES = {
    "a tar archive": rb"(?s).{257}ustar(?:  )?\x00",
    "a zip archive": rb"PK\x03\x04",
    "compressed with bzip2": rb"BZh[1-9]",
    "compressed with xz": rb"\xfd7zXZ\x00",
}


def read_matrix_market(path: str | os.PathLike[str]) -> CSRMatrix | NDArray[np.float64]:
    """The matrix in a Matrix Market file, plain or gzipped, in float64.

    A coordinate file gives a CSRMatrix on the CPU, with symmetry expanded, rows sorted, duplicates
    summed and explicit zeros kept. An array file gives a NumPy array of rank 2. An integer
    beyond 2**53 is rounded to the nearest float64.

    Rows, columns and stored entries must each be below 2**31 - 2**16, and a coordinate file may
    have at most 2**26 more rows than entries. A file that is larger, complex or malformed raises
    InvalidArgumentError, which names the line.
    """
    source = _as_path(path)
    with os_errors_for(source), source.open("rb") as file:
        try:
            with _decoded(source, file, packed := _Counted(file)) as text:
                return _Reader(source, text, packed).read()
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InvalidArgumentError(f"{source}: the gzip data is damaged: {error}") from None


def write_matrix_market(
    path: str | os.PathLike[str], matrix: object, *, comment: str | None = None
) -> None:
    """Writes a sparse matrix, or a dense array of rank 1 or 2, so that it reads back exactly.

    A vector becomes one column. The file is gzipped if `path` ends in .gz, and appears whole or
    not at all. The limits of `read_matrix_market` apply, so a sparse matrix may have at most 2**26
    more rows than entries.
    """
    target = _as_path(path)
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


def _as_path(path: object) -> Path:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InvalidDTypeError(f"path must be a string or a Path, got {type(path).__name__}")
    return Path(os.fsdecode(path))


class _Counted:
    """Counts the bytes that gzip takes, since a pipe cannot tell its place."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file, self.seek, self.count = file, file.seek, 0

    def read(self, size: int) -> bytes:
        self.count += len(data := self._file.read(size))
        return data


def _decoded(path: Path, file: io.BufferedReader, packed: _Counted) -> io.TextIOWrapper:
    is_gzip = file.peek(2).startswith(b"\x1f\x8b")
    stream = gzip.GzipFile(None, "rb", fileobj=packed) if is_gzip else file
    start = stream.peek(512)
    for kind, signature in _PACKED_SIGNATURES.items():
        if re.match(signature, start):
            raise InvalidArgumentError(f"{path} is {kind}; unpack it first, and read the .mtx file")
    is_utf16 = start.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    # Comments come in any encoding, and a replaced character in an entry is refused later.
    return io.TextIOWrapper(stream, "utf-16" if is_utf16 else "utf-8-sig", errors="replace")


class _Reader:
    """Memory follows the entries that have come, never the number that was declared."""

    def __init__(self, path: Path, text: io.TextIOWrapper, packed: _Counted) -> None:
        self._path, self._text, self._packed = path, text, packed
        self._line = 0
        self._characters = 0
        self._count = 0
        self._rows: list[NDArray[np.int32]] = []
        self._cols: list[NDArray[np.int32]] = []
        self._values: list[NDArray[np.float64]] = []
        self._has_lower = self._has_upper = False

    def read(self) -> CSRMatrix | NDArray[np.float64]:
        try:
            self._read_header()
            size_line = self._line
            while lines := self._next_lines(_BLOCK_CHARACTERS):
                self._take_or_find_fault(lines)
                self._check_padding()
                self._check_expansion()
            self._line = size_line
            if self._count < self._declared:
                raise ContentError(
                    f"{self._declared:,} entries are declared, "
                    f"but the file ends after {self._count:,}"
                )
            return self._dense() if self._banner.is_dense else self._sparse()
        except ContentError as cause:
            raise InvalidArgumentError(f"{self._path}, line {self._line}: {cause}") from None

    def _next_lines(self, characters: int) -> bytes:
        """That many characters and the rest of their last line, with its newline."""
        start, rest = self._text.read(characters), self._text.readline(_LINE_LIMIT)
        self._characters += len(start) + len(rest)
        if len(rest) == _LINE_LIMIT:
            self._line += start.count("\n") + 1
            raise ContentError(f"the line is too long, at {_LINE_LIMIT:,} characters or more")
        lines = (start + rest).encode()
        return lines + b"\n" if lines and not lines.endswith(b"\n") else lines

    def _check_padding(self) -> None:
        if self._characters > _PADDING_LIMIT + _PADDING_PER_ENTRY * self._count:
            raise ContentError(
                f"too much padding: {self._characters:,} characters hold {self._count:,} entries"
            )

    def _check_expansion(self) -> None:
        """An array may well be all zeros, but only a bomb repeats its coordinates over and over."""
        is_suspect = self._packed.count and not self._banner.is_dense
        if is_suspect and expands_too_far(self._packed.count, _SHORTEST_ENTRY * self._count):
            raise ContentError(f"the gzip data {EXPANDS_TOO_FAR}")

    def _header_line(self, name: str, skipped: tuple[bytes, ...]) -> bytes:
        while True:
            line = self._next_lines(0)
            self._line += 1
            if not line:
                raise ContentError(f"the file ends before its {name}")
            if line.strip() and not line.lstrip().startswith(skipped):
                return line
            self._check_padding()
            if self._line > _HEADER_LINE_LIMIT:
                raise ContentError(f"too much padding: no {name} has come yet")

    def _read_header(self) -> None:
        self._banner = parse_banner(self._header_line("banner", ()))
        sizes = self._header_line("sizes", (b"%",))
        self._shape, self._declared = parse_sizes(sizes, self._banner)

    def _take_or_find_fault(self, lines: bytes) -> None:
        """Halves a faulty block until one line is left, so no check need know about lines."""
        try:
            self._take(lines)
        except ContentError:
            middle = lines.rfind(b"\n", 0, len(lines) // 2) + 1 or lines.find(b"\n") + 1
            if middle == len(lines):
                self._line += 1
                raise
        else:
            self._line += int(np.count_nonzero(np.frombuffer(lines, np.uint8) == ord("\n")))
            return
        self._take_or_find_fault(lines[:middle])
        self._take_or_find_fault(lines[middle:])

    def _take(self, lines: bytes) -> None:
        """Keeps all the entries of `lines`, or changes nothing."""
        lines, count = checked_entries(lines, self._banner)
        if not count:
            return
        if self._count + count > self._declared:
            raise ContentError(f"there are more entries than the {self._declared:,} declared")
        if self._banner.is_dense:
            values = _parse_array(lines, count)
            _check_overflow(values, lines)
        else:
            block = _parse_coordinates(lines, count, self._shape, self._banner.field)
            values = block.data
            _check_overflow(values, lines)
            if self._banner.is_mirrored:
                self._note_triangle(block)
            self._rows.append(block.row)
            self._cols.append(block.col)
        self._values.append(values)
        self._count += count

    def _note_triangle(self, block: Any) -> None:
        if self._banner.is_skew and block.data[block.row == block.col].any():
            raise ContentError("the diagonal of a skew-symmetric matrix must be zero")
        has_lower = self._has_lower or bool((block.row > block.col).any())
        has_upper = self._has_upper or bool((block.row < block.col).any())
        if has_lower and has_upper:
            raise ContentError(
                f"a {self._banner.symmetry} file holds one triangle, but this entry is in the "
                "other; if the file holds the whole matrix, its banner should say general"
            )
        self._has_lower, self._has_upper = has_lower, has_upper

    def _dense(self) -> NDArray[np.float64]:
        values = _drain(self._values, np.float64)
        if not self._banner.is_mirrored:
            return np.ascontiguousarray(values.reshape(self._shape, order="F"))
        # The lower triangle by columns is the upper one by rows.
        upper = ~np.tri(self._shape[0], k=0 if self._banner.is_skew else -1, dtype=bool)
        array = np.zeros(self._shape)
        array[upper] = -values if self._banner.is_skew else values
        array.T[upper] = values
        return array

    def _sparse(self) -> CSRMatrix:
        from scipy.sparse import coo_array

        if self._banner.is_mirrored:
            self._mirror()
        indices = _drain(self._rows, np.int32), _drain(self._cols, np.int32)
        coo = coo_array((_drain(self._values, np.float64), indices), shape=self._shape)
        csr = interruptibly(coo.tocsr) if self._count >= _MANY_ENTRIES else coo.tocsr()
        return CSRMatrix(csr.indptr, csr.indices, csr.data, shape=self._shape)

    def _mirror(self) -> None:
        for rows, cols, values in list(zip(self._rows, self._cols, self._values, strict=True)):
            off_diagonal = rows != cols
            self._rows.append(cols[off_diagonal])
            self._cols.append(rows[off_diagonal])
            mirrored = values[off_diagonal]
            self._values.append(-mirrored if self._banner.is_skew else mirrored)
        check_size(sum(map(len, self._values)), "entries, with the other triangle,")


def _drain(blocks: list[Any], dtype: type[np.generic]) -> NDArray[Any]:
    """Joins the blocks and frees them."""
    joined = np.concatenate([np.empty(0, dtype), *blocks])
    blocks.clear()
    return joined


def _parse(description: str, lines: bytes) -> Any:
    """SciPy gets a header that is true of the block, and no stream that could fail under it."""
    from scipy.io import mmread

    header = f"%%MatrixMarket matrix {description}\n".encode()
    return mmread(io.BytesIO(header + lines), spmatrix=False)


def _parse_array(lines: bytes, count: int) -> NDArray[np.float64]:
    values: NDArray[np.float64] = _parse(f"array real general\n{count} 1", lines).ravel()
    if not values.all():
        # SciPy adds each value to a zero, which loses the sign of -0.
        values[(values == 0) & (first_characters(lines) == ord("-"))] = -0.0
    return values


def _parse_coordinates(lines: bytes, count: int, shape: tuple[int, int], field: str) -> Any:
    rows, cols = shape
    field = "pattern" if field == "pattern" else "real"
    try:
        return _parse(f"coordinate {field} general\n{rows} {cols} {count}", lines)
    except (ValueError, OverflowError):
        row, col = (index[:30].decode() for index in lines.split(maxsplit=2)[:2])
        raise ContentError(
            f"entry ({row}, {col}) is outside the {rows} x {cols} matrix, whose indices start at 1"
        ) from None


def _check_overflow(values: NDArray[np.float64], lines: bytes) -> None:
    infinities = np.count_nonzero(np.isinf(values))
    if infinities and infinities > lines.lower().count(b"inf"):
        raise ContentError("the value is too large for float64")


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
