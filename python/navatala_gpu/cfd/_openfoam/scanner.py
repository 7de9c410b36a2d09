"""The words of an OpenFOAM file, and its long lists of numbers."""

import gzip
import io
import re
import zlib
from pathlib import Path
from typing import NoReturn

import numpy as np

from ..._files import EXPANDS_TOO_FAR, expands_too_far, os_errors_for
from ...errors import InvalidArgumentError, NotFoundError

# A group that repeats takes memory for each turn, so none here repeats without a bound.
_STRING = rb'"[^"\\]*(?:\\.[^"\\]*){0,4096}"'
_WORD = rb'(?:[^\s{}()\[\];"/]+|/(?![/*])){1,4096}'
_COMMENT = rb"//[^\n]*|/\*.*?\*/"
_GAP = re.compile(rb"(?:\s+|" + _COMMENT + rb"){1,4096}", re.DOTALL)
_TOKEN = re.compile(
    rb"#\{.*?#\}|\$\{[^{}]*\}|" + _STRING + rb"|[{}()\[\];]|(?!#\{)" + _WORD, re.DOTALL
)
_BARE_END = re.compile(rb"\s*\)")
# Or a comment, which may hide a bracket or stand between two.
_LIST_END = {False: re.compile(rb"[)/]"), True: re.compile(rb"\)\s*[)/]|/")}
_SPACE = re.compile(rb"\s|\Z")
_CHUNK_BYTES = 1 << 22
# Stands for an opening bracket among a list's integers.
_BRACKET = -(2**62)


def find_file(path: Path) -> Path | None:
    """That file, or its gzipped form."""
    with os_errors_for(path):
        return next((p for p in (path, path.with_name(f"{path.name}.gz")) if p.is_file()), None)


def shown(token: str) -> str:
    return repr(token[:40]) if token else "the end of the file"


def _unpacked(path: Path, data: bytes, room: int) -> bytes:
    packed, parts = io.BytesIO(data), []
    try:
        with gzip.GzipFile(fileobj=packed) as stream:
            while part := stream.read(_CHUNK_BYTES):
                parts.append(part)
                if expands_too_far(packed.tell(), stream.tell() - room):
                    raise InvalidArgumentError(f"{path} {EXPANDS_TOO_FAR}")
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidArgumentError(f"{path} is truncated or damaged: {error}") from None
    return b"".join(parts)


class Scanner:
    def __init__(self, path: Path, room: int = 0) -> None:
        """`room` is how many bytes of one repeated value a gzipped file may rightly hold."""
        found = find_file(path)
        if found is None:
            raise NotFoundError(f"{path} is missing")
        self.path, self._place = found, 0
        # The types of a binary file's labels and scalars.
        self.binary: dict[str, np.dtype] | None = None
        with os_errors_for(found):
            data = found.read_bytes()
        data = _unpacked(found, data, room) if data.startswith(b"\x1f\x8b") else data
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise InvalidArgumentError(f"{found} is in UTF-16; save it as UTF-8")
        self._data = data.removeprefix(b"\xef\xbb\xbf")

    def __len__(self) -> int:
        return len(self._data)

    def fail(self, problem: str) -> NoReturn:
        line = self._data.count(b"\n", 0, self._place) + 1
        raise InvalidArgumentError(f"{self.path}:{line}: {problem}")

    def peek(self) -> str:
        """The next token, or nothing at the end."""
        while gap := _GAP.match(self._data, self._place):
            self._place = gap.end()
        found = _TOKEN.match(self._data, self._place)
        if found is None and self._place < len(self._data):
            self.fail("a comment or a string is never closed")
        return found[0].decode(errors="surrogateescape") if found else ""

    def take(self) -> str:
        token = self.peek()
        self._place += len(token.encode(errors="surrogateescape"))
        return token

    def expect(self, wanted: str) -> None:
        if (token := self.take()) != wanted:
            self.fail(f"expected {wanted!r}, but found {shown(token)}")

    def _count(self) -> int | None:
        if self.peek() == "(" and self.binary is None:
            return None
        token = self.take()
        if not re.fullmatch("[0-9]{1,18}", token):
            self.fail(f"expected the length of a list, but found {shown(token)}")
        return int(token)

    def _body(self, count: int | None, is_nested: bool) -> bytes:
        """The text up to the bracket that closes a list."""
        self.expect("(")
        data, place, parts = self._data, self._place, []
        # Whether the list is between two entries, where any closing bracket is its own.
        is_between = True
        while True:
            end = _BARE_END.match(data, place) if is_between else None
            if (end := end or _LIST_END[is_nested].search(data, place)) is None:
                self.fail(
                    f"the file is truncated: it ends inside a list of {count or 'some'} entries"
                )
            parts.append(data[place : end.end() - 1])
            if end[0].endswith(b")"):
                self._skipped = end.end() - self._place
                return b" ".join(parts)
            if (comment := _GAP.match(data, end.end() - 1)) is None:
                self._place = end.end()
                self.fail("this list has a stray '/', or a comment that is never closed")
            is_between = end[0].startswith(b")") or (is_between and not parts[-1].strip())
            place = comment.end()

    def _numbers(self, body: bytes, kind: str) -> np.ndarray:
        dtype = np.int64 if kind == "label" else np.float64
        parts, start = [np.empty(0, dtype)], 0
        while start < len(body):
            gap = _SPACE.search(body, min(start + _CHUNK_BYTES, len(body)))
            end = gap.end() if gap else len(body)
            try:
                parts.append(np.array(body[start:end].split(), dtype))
            except (ValueError, OverflowError) as error:
                self.fail(f"this list has an entry that is not a {kind}: {str(error)[:100]}")
            start = end
        return np.concatenate(parts)

    def _end_list(self, count: int | None, found: int) -> None:
        if count not in (None, found):
            self.fail(f"this list declares {count} entries, but has {found}")
        self._place += self._skipped

    def _raw(self, count: int, dtype: np.dtype, width: int) -> np.ndarray:
        if count == 0 and self.peek() != "(":
            return np.empty(0, dtype)
        self.expect("(")
        start, end = self._place, self._place + count * width * dtype.itemsize
        if end >= len(self._data):
            self.fail(f"the file is truncated, or too short for the {count} entries it declares")
        if self._data[end : end + 1] != b")":
            self.fail(f"this list declares {count} entries, but does not end after them")
        self._place = end + 1
        return np.frombuffer(self._data, dtype, count * width, start)

    def list_of(self, kind: str, width: int = 1) -> np.ndarray:
        """Of "label" or "scalar", as (n,) or (n, width). A repeated entry takes no memory."""
        count, row = self._count(), (width,) * (width > 1)
        if count is not None and self.peek() == "{":
            self.take()
            tokens = [self.take() for _ in range(width + 2 * (width > 1))]
            entry = self._numbers(" ".join(tokens).strip("()").encode(errors="replace"), kind)
            self.expect("}")
            if entry.size != width or count >= 2**31:
                self.fail(f"this list cannot be {count} entries of {' '.join(tokens)}")
            return np.broadcast_to(entry, (count, *row))
        if self.binary is not None:
            return self._raw(count or 0, self.binary[kind], width).reshape(-1, *row)
        body = self._body(count, width > 1)
        found = body.count(b"(") if width > 1 else None
        values = self._numbers(
            body.translate(bytes.maketrans(b"()", b"  ")) if found else body, kind
        )
        if found is not None and len(values) != found * width:
            self.fail(f"this list's {found} vectors have {len(values)} numbers, not {width} each")
        self._end_list(count, len(values) // width)
        return values.reshape(-1, *row)

    def faces(self) -> tuple[np.ndarray, np.ndarray]:
        """A list of lists such as 4(0 1 2 3), as offsets and points."""
        count = self._count()
        body = self._body(count, True)
        values = self._numbers(body.replace(b"(", b" %d " % _BRACKET).replace(b")", b" "), "label")
        brackets = np.flatnonzero(values == _BRACKET)
        if len(values) > 0 and brackets[:1].tolist() != [1]:
            self.fail("a face must look like 4(0 1 2 3)")
        sizes = np.diff(brackets, append=len(values) + 1) - 2
        if (wrong := np.flatnonzero(sizes != values[brackets - 1])).size:
            face = wrong[0]
            self.fail(
                f"face {face} declares {values[brackets[face] - 1]} points, but has {sizes[face]}"
            )
        self._end_list(count, len(brackets))
        points = np.delete(values, np.concatenate([brackets, brackets - 1]))
        return np.concatenate([[0], np.cumsum(sizes)]), points
