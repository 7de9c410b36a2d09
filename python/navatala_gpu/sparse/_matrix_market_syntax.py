"""What the lines of a Matrix Market file may say.

SciPy's parser takes the longest prefix of a number, ignores the rest of the line, and crashes on
some bytes. So it is given only text that `checked_entries` has passed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# For rows, columns and stored entries alike.
SIZE_LIMIT = 2**31 - 2**16 - 1
# An empty row costs memory but no text, so a tiny file could otherwise claim gigabytes.
EMPTY_ROW_LIMIT = 2**26

_INDEX = rb"\+?\d+"
_REAL = rb"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eEdD][+-]?\d+)?|(?i:inf|infinity|nan))"
_VALUE_OF_FIELD = {
    "real": _REAL,
    "double": _REAL,
    "integer": rb"[+-]?\d+",
    "unsigned-integer": _INDEX,
}
_BANNER_CHOICES = {
    "object": ("matrix",),
    "format": ("coordinate", "array"),
    "field": (*_VALUE_OF_FIELD, "pattern"),
    "symmetry": ("general", "symmetric", "skew-symmetric", "hermitian"),
}
_FORTRAN_EXPONENTS = bytes.maketrans(b"dD", b"ee")

Bits = NDArray[np.uint64]


class ContentError(Exception):
    """A cause, to which the reader adds the file and the line."""


@dataclass(frozen=True)
class Banner:
    is_dense: bool
    field: str
    symmetry: str

    @property
    def is_mirrored(self) -> bool:
        return self.symmetry != "general"

    @property
    def is_skew(self) -> bool:
        return self.symmetry == "skew-symmetric"

    @property
    def columns(self) -> dict[str, bytes]:
        """The name and the pattern of each number in an entry."""
        indices = {} if self.is_dense else {"row": _INDEX, "column": _INDEX}
        if self.field == "pattern":
            return indices
        return {**indices, "value": _VALUE_OF_FIELD[self.field]}


def _quoted(text: bytes) -> str:
    shown = text.strip(b" \t\n").decode(errors="replace")
    return ascii(shown[:60]) + "..." * (len(shown) > 60)


def _words(line: bytes) -> list[bytes]:
    """Those before any comment."""
    return re.findall(rb"[^ \t\n]+", re.split(rb"(?<![^ \t])%", line, maxsplit=1)[0])


def parse_banner(line: bytes) -> Banner:
    words = line.decode(errors="replace").lower().split()
    if not words or words[0] not in ("%%matrixmarket", "%matrixmarket"):
        raise ContentError(
            "expected a banner such as '%%MatrixMarket matrix coordinate real general', "
            f"got {_quoted(line)}"
        )
    if len(words) != 5:
        raise ContentError(
            f"the banner must have four words, '{' '.join(_BANNER_CHOICES)}', "
            f"but has {len(words) - 1}: {_quoted(' '.join(words[1:]).encode())}"
        )
    _, _, layout, field, symmetry = words
    if field == "complex":
        raise ContentError("the matrix is complex, and only real matrices are supported")
    for word, (name, choices) in zip(words[1:], _BANNER_CHOICES.items(), strict=True):
        if word not in choices:
            raise ContentError(
                f"the banner's {name} must be {' or '.join(choices)}, got {_quoted(word.encode())}"
            )
    banner = Banner(layout == "array", field, symmetry)
    if field == "pattern" and (banner.is_dense or banner.is_skew):
        raise ContentError("a pattern has no values, so it cannot be an array or skew-symmetric")
    return banner


def check_size(count: int, what: str) -> None:
    if count > SIZE_LIMIT:
        raise ContentError(f"{count:,} {what} are over the limit of {SIZE_LIMIT:,}")


def check_empty_rows(rows: int, entries: int, is_mirrored: bool = False) -> None:
    if rows - entries * (2 if is_mirrored else 1) > EMPTY_ROW_LIMIT:
        raise ContentError(
            f"{rows:,} rows with {entries:,} entries are over the limit of "
            f"{EMPTY_ROW_LIMIT:,} empty rows"
        )


def parse_sizes(line: bytes, banner: Banner) -> tuple[tuple[int, int], int]:
    """The shape, and how many entries follow."""
    names = ["rows", "columns"] if banner.is_dense else ["rows", "columns", "entries"]
    words = _words(line)
    if len(words) != len(names) or not all(re.fullmatch(rb"\+?\d{1,100}", word) for word in words):
        raise ContentError(f"expected the sizes '{' '.join(names)}', got {_quoted(line)}")
    sizes = [int(word) for word in words]
    for size, name in zip(sizes, names, strict=True):
        check_size(size, name)
    rows, cols = sizes[:2]
    if banner.is_mirrored and rows != cols:
        raise ContentError(f"a {banner.symmetry} matrix must be square, not {rows} x {cols}")
    if banner.is_dense:
        check_size(rows * cols, "entries")
        triangle = rows * (rows - 1 if banner.is_skew else rows + 1) // 2
        return (rows, cols), triangle if banner.is_mirrored else rows * cols
    entries = sizes[2]
    if banner.is_mirrored:
        check_size(2 * entries - rows, "or more entries, with the other triangle,")
    check_empty_rows(rows, entries, banner.is_mirrored)
    return (rows, cols), entries


def checked_entries(lines: bytes, banner: Banner) -> tuple[bytes, int]:
    """Whole lines, respelled so that SciPy reads them rightly, and how many entries they hold."""
    counts = [count_plain_entries(piece, banner) for piece in _cache_sized_pieces(lines)]
    if None not in counts:
        return lines, sum(filter(None, counts))
    if b"%" in lines:
        lines = re.sub(rb"%(?<![^ \t\n]%).*", b"", lines)
    entry = rb"[ \t]+".join(banner.columns.values())
    if bad := re.search(rb"\n(?![ \t]*(?:%b[ \t]*)?\n)(.+)" % entry, b"\n" + lines):
        raise ContentError(_syntax_fault(bad[1], banner))
    return lines.translate(_FORTRAN_EXPONENTS, b"+"), len(first_characters(lines))


def _cache_sized_pieces(lines: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(lines):
        end = lines.find(b"\n", start + 2**19) + 1 or len(lines)
        yield lines[start:end]
        start = end


def first_characters(lines: bytes) -> NDArray[np.uint8]:
    """Of each line that is not blank, after its indentation."""
    codes = np.frombuffer(b"\n" + lines.translate(None, b" \t"), np.uint8)
    is_newline = codes == ord("\n")
    is_first: NDArray[np.bool_] = is_newline[:-1] & ~is_newline[1:]
    return codes[1:][is_first]


def _syntax_fault(line: bytes, banner: Banner) -> str:
    words, columns = _words(line), banner.columns
    if b"\0" in line:
        return "a NUL byte, so the file is damaged or is not text"
    if len(words) != len(columns):
        cause = f"expected '{' '.join(columns)}', got {_quoted(line)}"
        if len(words) == len(columns) + 1 and not banner.is_dense:
            cause += f"; the banner says that the field is {banner.field}"
        return cause
    name, word = next(
        (name, word)
        for (name, pattern), word in zip(columns.items(), words, strict=True)
        if not re.fullmatch(pattern, word)
    )
    if name != "value":
        return f"the {name} must be a whole number from 1, got {_quoted(word)}"
    if columns[name] != _REAL:
        return f"the banner says that the field is {banner.field}, but the value is {_quoted(word)}"
    advice = "; write a decimal point, and no commas" if b"," in word else ""
    return f"the value {_quoted(word)} is not a number{advice}"


def _add(left: Bits, right: Bits) -> Bits:
    """As two long integers, except that a carry through a whole word is lost."""
    total = left + right
    total[1:] += total[:-1] < left[:-1]
    return total


def _skip_one(cursors: Bits, kind: Bits) -> Bits:
    return _add(cursors, cursors & kind)


def _skip_all(cursors: Bits, kind: Bits) -> Bits:
    return _add(cursors, kind) & ~kind


def count_plain_entries(lines: bytes, banner: Banner) -> int | None:
    """How many entries there are, or None unless each line is blank or a plain decimal entry.

    A regular expression takes several times as long as the parsing, so this matches all lines at
    once, with a bit for each character. Every line has a cursor bit. Adding a mask carries it past
    a run of that mask's characters, and `&` drops it on a mismatch. All must reach their newlines.
    """
    codes = np.frombuffer(lines + bytes(64 - len(lines) % 64), np.uint8)

    def bits(mask: NDArray[np.bool_]) -> Bits:
        return np.packbits(mask, bitorder="little").view("<u8")

    def any_of(characters: bytes) -> Bits:
        found = np.zeros(codes.size // 64, np.uint64)
        for character in characters:
            if character in lines:
                found |= bits(codes == character)
        return found

    digit = bits(codes >= ord("0")) & bits(codes <= ord("9"))
    newline, blank, minus = any_of(b"\n"), any_of(b" \t"), any_of(b"-")
    cursors: Bits = newline << np.uint64(1)
    cursors[1:] |= newline[:-1] >> 63
    cursors[0] |= 1
    cursors = _skip_all(cursors, blank)
    blank_lines = cursors & newline
    for position, pattern in enumerate(banner.columns.values()):
        if position:
            cursors = _skip_all(cursors & blank, blank)
        if pattern != _INDEX:
            cursors = _skip_one(cursors, minus)
        if pattern != _REAL:
            cursors = _skip_all(cursors & digit, digit)
            continue
        point, letter = any_of(b"."), any_of(b"eE")
        whole = _skip_one(_skip_all(cursors & digit, digit), point)
        fraction = _skip_one(cursors & point, point) & digit
        cursors = _skip_all(whole | fraction, digit)
        exponent = _skip_one(_skip_one(cursors & letter, letter), minus | any_of(b"+"))
        cursors = (cursors & ~letter) | _skip_all(exponent & digit, digit)
    entries = _skip_all(cursors, blank) & newline
    if not np.array_equal(entries | blank_lines, newline):
        return None
    return int(np.bitwise_count(entries).sum())
