"""OpenFOAM's dictionaries, with their macros and included files."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import numpy as np

from ...errors import InvalidArgumentError
from .scanner import Scanner, find_file, shown

# An entry's tokens. A typed list of numbers is one array.
Tokens = list["str | np.ndarray | Dictionary"]

_LISTS = {
    "List<label>": ("label", 1),
    "List<scalar>": ("scalar", 1),
    "List<vector>": ("scalar", 3),
    "List<symmTensor>": ("scalar", 6),
    "List<tensor>": ("scalar", 9),
}
_DEEPEST = 40
# So that macros or includes which name each other over and over soon come to an end.
_MOST_TOKENS = 1_000_000
_MOST_INCLUDES = 1000
_MOST_REPEATED_BYTES = 2**21


@dataclass
class Dictionary:
    path: Path
    # As in "boundaryField/inlet/".
    prefix: str = ""
    parent: Dictionary | None = None
    entries: dict[str, Tokens | Dictionary] = field(default_factory=dict)

    def fail(self, key: str, problem: str) -> NoReturn:
        raise InvalidArgumentError(f"{self.path}: {self.prefix}{key} {problem}")

    def __contains__(self, key: str) -> bool:
        return key in self.entries

    def section(self, key: str) -> Dictionary:
        found = self.entries.get(key)
        if not isinstance(found, Dictionary):
            self.fail(key, "is missing" if found is None else "must be a dictionary")
        return found

    def tokens(self, key: str) -> Tokens:
        found = self.entries.get(key)
        if not isinstance(found, list):
            self.fail(key, "is missing" if found is None else "must be a value")
        return found

    def words(self, key: str) -> list[str]:
        """Those of a list, or of a value, without brackets."""
        tokens = [token if isinstance(token, str) else "..." for token in self.tokens(key)]
        return [
            token.strip('"')
            for token in tokens[tokens.index("(") if "(" in tokens else 0 :]
            if token not in "()"
        ]

    def word(self, key: str, default: str | None = None) -> str:
        if default is not None and key not in self:
            return default
        words = self.words(key)
        if len(words) != 1:
            self.fail(key, f"must be one word, got {shown(' '.join(words) or ';')}")
        return words[0]

    def choice(self, key: str, supported: tuple[str, ...], default: str | None = None) -> str:
        word = self.word(key, default)
        if word not in supported:
            self.fail(key, f"is {word}, which is not supported; it can be {', '.join(supported)}")
        return word

    def switch(self, key: str, default: bool) -> bool:
        yes, no = ("yes", "on", "true", "1"), ("no", "off", "false", "none", "0")
        return self.choice(key, yes + no, yes[0] if default else no[0]) in yes

    def numbers(self, key: str, width: int, tokens: Tokens | None = None) -> np.ndarray:
        """A number or a vector, after any name and dimensions."""
        given = [
            t if isinstance(t, str) else "..."
            for t in (self.tokens(key) if tokens is None else tokens)
        ]
        words = given[given.index("]") + 1 :] if "]" in given else given
        parts = words[1:-1] if words[:1] == ["("] and width > 1 else words
        try:
            values = np.array([float(part) for part in parts])
        except ValueError:
            values = np.array([math.nan])
        if len(values) != width or not np.isfinite(values).all():
            wanted = "a number" if width == 1 else "a vector"
            self.fail(key, f"must be {wanted}, got {shown(' '.join(given) or ';')}")
        return values

    def number(self, key: str, default: float | None = None) -> float:
        return (
            default if default is not None and key not in self else float(self.numbers(key, 1)[0])
        )

    def check_units(self, key: str, *powers: int) -> None:
        """Of mass, length and time, if the entry gives them as numbers."""
        words = [t for t in self.tokens(key) if isinstance(t, str)] if key in self else []
        given = words[words.index("[") + 1 :][:3] if "[" in words else []
        if given and re.fullmatch("[-0-9]+", "".join(given)) and given != list(map(str, powers)):
            wanted = " ".join(map(str, powers))
            self.fail(key, f"has the dimensions [{' '.join(given)} ...], but needs [{wanted} ...]")

    def positive(self, key: str, default: float | None = None) -> float:
        if (value := self.number(key, default)) <= 0:
            self.fail(key, f"must be positive, got {value:g}")
        return value

    def values(self, key: str, count: int, width: int) -> np.ndarray:
        """A field, uniform or not, as `count` rows."""
        shape = (count, *(width,) * (width > 1))
        match self.tokens(key):
            case [str("uniform"), *rest]:
                return np.broadcast_to(self.numbers(key, width, rest), shape)
            case [str("nonuniform"), np.ndarray() as values]:
                if values.shape != shape:
                    self.fail(key, f"has shape {values.shape}, but the mesh needs {shape}")
                return values
            case [str("nonuniform"), str("0"), *_] if count == 0:
                return np.empty(shape)
        self.fail(key, "must be 'uniform' and a value, or 'nonuniform' and a typed list")


class Parser:
    """Reads a file's header. What follows is a dictionary's entries, or lists for the scanner."""

    def __init__(self, path: Path, outer: Parser | None = None, room: int = 0) -> None:
        self.scanner, self._room = Scanner(path, room), room
        self._root: Parser = outer._root if outer else self
        self._depth: int = outer._depth + 1 if outer else 0
        self._tokens = self._includes = self._repeated_bytes = 0
        self._included: set[Path] = set()
        self.header = Dictionary(self.scanner.path, "FoamFile/")
        if self.scanner.peek() == "FoamFile":
            self.scanner.take()
            self.read_block(self.header)
        if self.header.choice("format", ("ascii", "binary"), "ascii") == "binary":
            arch = self.header.word("arch", "")
            order = ">" if "MSB" in arch else "<"
            label, scalar = 8 if "label=64" in arch else 4, 4 if "scalar=32" in arch else 8
            self.scanner.binary = {
                "label": np.dtype(f"{order}i{label}"),
                "scalar": np.dtype(f"{order}f{scalar}"),
            }

    def read_block(self, into: Dictionary) -> Dictionary:
        self.scanner.expect("{")
        self.read_entries(into, "}")
        return into

    def read_entries(self, into: Dictionary, end: str = "") -> None:
        scanner = self.scanner
        self._depth += 1
        if self._depth > _DEEPEST:
            scanner.fail("dictionaries or includes are nested too deeply")
        while (key := scanner.take()) != end:
            if key == ";":
                continue
            if key in "{}()[]":
                scanner.fail(f"expected a keyword, but found {shown(key)}")
            if key.startswith("#"):
                self._obey(key, into)
            elif key.startswith("$") and scanner.peek() != "{":
                merged = self._look_up(key, into)
                if not isinstance(merged, Dictionary):
                    scanner.fail(f"{key} must name a dictionary")
                into.entries.update(merged.entries)
            elif scanner.peek() == "{":
                inner = Dictionary(scanner.path, f"{into.prefix}{key}/", into)
                if isinstance(earlier := into.entries.get(key), Dictionary):
                    inner.entries.update(earlier.entries)
                into.entries[key] = self.read_block(inner)
            else:
                into.entries[key] = self._value(key, into)
        self._depth -= 1

    def _value(self, key: str, scope: Dictionary) -> Tokens | Dictionary:
        scanner = self.scanner
        tokens: Tokens = []
        while scanner.peek() != ";":
            if scanner.peek() == "{":
                tokens.append(
                    self.read_block(Dictionary(scanner.path, f"{scope.prefix}{key}/", scope))
                )
                continue
            token = scanner.take()
            if token in "}":
                scanner.fail(f"{shown(key)} needs a ';' before {shown(token)}")
            if token.startswith("#") and not token.startswith("#{"):
                self._refuse(token)
            if token in _LISTS:
                tokens.append(scanner.list_of(*_LISTS[token]))
            elif token.startswith("$"):
                found = self._look_up(token, scope)
                tokens += [found] if isinstance(found, Dictionary) else found
            else:
                tokens.append(token)
        return tokens[0] if len(tokens) == 1 and isinstance(tokens[0], Dictionary) else tokens

    def _look_up(self, macro: str, scope: Dictionary) -> Tokens | Dictionary:
        name = macro[1:].strip("{}")
        scopes = [scope]
        while scopes[-1].parent is not None:
            scopes.append(scopes[-1].parent)
        for start in scopes[-1:] if name[:1] in ":/!" else scopes:
            for keys in ([name], re.split(r"[./]+", name.lstrip(":/!."))):
                found: Tokens | Dictionary | None = start
                for key in keys:
                    found = found.entries.get(key) if isinstance(found, Dictionary) else None
                if found is not None:
                    self._root._tokens += len(
                        found.entries if isinstance(found, Dictionary) else found
                    )
                    if self._root._tokens > _MOST_TOKENS:
                        self.scanner.fail("the macros expand too far")
                    return found
        self.scanner.fail(f"{macro} is not defined above; environment variables are not read")

    def _refuse(self, directive: str) -> NoReturn:
        self.scanner.fail(f"{directive[:40]} is not supported; nothing in a case is ever executed")

    def _obey(self, directive: str, into: Dictionary) -> None:
        scanner = self.scanner
        argument = scanner.take().strip('"')
        if directive in ("#include", "#sinclude", "#includeIfPresent"):
            self._include(argument, into, is_needed=directive == "#include")
        elif into.prefix.startswith("functions/") and directive in ("#includeFunc", "#includeEtc"):
            # Function objects are not run, so only their names matter.
            into.entries[argument] = []
            depth = 0
            while scanner.peek() == "(" or (depth > 0 and scanner.peek()):
                depth += {"(": 1, ")": -1}.get(scanner.take(), 0)
        elif (directive, argument) not in (
            ("#includeEtc", "caseDicts/setConstraintTypes"),
            ("#inputMode", "merge"),
        ):
            self._refuse(directive)

    def _include(self, name: str, into: Dictionary, is_needed: bool) -> None:
        folder = self._root.scanner.path.parent.parent
        name = re.sub(
            r"^(\$FOAM_CASE|\$\{FOAM_CASE\}|<case>)", lambda _: str(folder.absolute()), name
        )
        name = re.sub(r"^<(system|constant)>", lambda tag: str(folder.absolute() / tag[1]), name)
        self._root._includes += 1
        if self._root._includes > _MOST_INCLUDES:
            self.scanner.fail("there are too many includes")
        path = self.scanner.path.parent / name
        if "\0" not in name and path.name and find_file(path):
            inner, root = Parser(path, self, self._room), self._root
            root._repeated_bytes += len(inner.scanner) * (path.resolve() in root._included)
            root._included.add(path.resolve())
            if root._repeated_bytes > _MOST_REPEATED_BYTES:
                self.scanner.fail("the same files are included too often")
            inner.read_entries(into)
        elif is_needed:
            self.scanner.fail(f"the included file {shown(name)} is missing")


def read_dictionary(path: Path, room: int = 0) -> Dictionary:
    parser = Parser(path, room=room)
    found = Dictionary(parser.scanner.path)
    parser.read_entries(found)
    return found
