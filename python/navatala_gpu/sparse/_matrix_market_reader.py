"""Reads Matrix Market files, a block at a time. SciPy converts the numbers."""

# ruff: noqa: PLC0415 (SciPy is slow to import)

import gzip
import io
import os
import re
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files import EXPANDS_TOO_FAR, as_path, expands_too_far, os_errors_for
from .._interruptible import interruptibly
from ..errors import InvalidArgumentError
from ._matrix_market_syntax import (
    ContentError,
    check_size,
    checked_entries,
    first_characters,
    parse_banner,
    parse_sizes,
)
from .matrix import CSRMatrix

_BLOCK_CHARACTERS = 2**22
# These bound the work on a gzip stream that expands without giving entries.
_LINE_LIMIT = 2**20
_HEADER_LINE_LIMIT = 2**18
_PADDING_LIMIT = 2**24
_PADDING_PER_ENTRY = 1024
_SHORTEST_ENTRY = len("1 1\n")
# From this many entries, their conversion takes a tenth of a second.
_MANY_ENTRIES = 2**22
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
    source = as_path(path)
    with os_errors_for(source), source.open("rb") as file:
        try:
            with _decoded(source, file, packed := _Counted(file)) as text:
                return _Reader(source, text, packed).read()
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InvalidArgumentError(f"{source}: the gzip data is damaged: {error}") from None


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
