"""Renders the API reference from the signatures and docstrings: python tools/apipages.py docs"""

import argparse
import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import navatala_gpu
from markup import table
from navatala_gpu._files import write_atomically

_PACKAGE = navatala_gpu.__name__
_NOTICE = "<!-- Rendered from the docstrings by `make docs`. Do not edit. -->"
_FIELD = r"\w+(?:, \w+)*: "


@dataclass
class Entry:
    """What has one docstring. It may go by several names."""

    names: list[str]
    doc: str
    parameters: str = ""
    bases: list[str] = field(default_factory=list)
    members: list["Entry"] = field(default_factory=list)


def public_modules() -> list[ModuleType]:
    names = sorted(module.name for module in pkgutil.iter_modules(navatala_gpu.__path__))
    chosen = [name for name in names if not name.startswith("_") and name != "cli"]
    return [importlib.import_module(f"{_PACKAGE}.{name}") for name in chosen]


def _is_ours(thing: object) -> bool:
    return str(getattr(thing, "__module__", "")).startswith(_PACKAGE)


def _doc(thing: Any) -> str:
    """Its own, since an inherited one may be another library's."""
    text = inspect.cleandoc(thing.__doc__ or "")
    is_made_by_dataclass = inspect.isclass(thing) and text.startswith(f"{thing.__name__}(")
    return "" if is_made_by_dataclass else text


def _parameters(function: Any) -> str:
    """With no annotations: most are Any, and their text varies with Python's version."""
    given = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
    return str(inspect.Signature(bare)).replace("'", '"')


def _merged(named: Iterable[tuple[object, Entry]]) -> list[Entry]:
    entries: dict[object, Entry] = {}
    for key, entry in named:
        if entries.setdefault(key, entry) is not entry:
            entries[key].names += entry.names
    return list(entries.values())


def _members(owner: type) -> Iterator[tuple[object, Entry]]:
    for name in dir(owner):
        if name.startswith("_") and name != "__call__":
            continue
        member = getattr(owner, name, None)
        if isinstance(member, property | cached_property):
            getter = member.fget if isinstance(member, property) else member.func
            if _is_ours(getter):
                yield member, Entry([name], _doc(member))
        elif inspect.isroutine(member) and _is_ours(member):
            yield member, Entry([name], _doc(member), _parameters(member))


def _entry(name: str, thing: Any) -> tuple[object, Entry]:
    if inspect.isroutine(thing):
        return thing, Entry([name], _doc(thing), _parameters(thing))
    if not inspect.isclass(thing):
        return type(thing), Entry([name], _doc(type(thing)))
    entry = Entry([name], _doc(thing), members=_merged(_members(thing)))
    if issubclass(thing, BaseException):
        entry.bases = [base.__name__ for base in thing.__bases__]
    else:
        entry.parameters = _parameters(thing)
        if entry.doc and "__init__" in vars(thing):
            entry.doc = f"{entry.doc}\n\n{_doc(vars(thing)['__init__'])}".strip()
    return thing, entry


def entries_of(module: ModuleType) -> list[Entry]:
    # A name that needs an extra is left out of __all__, and listed by __dir__.
    names = {*module.__all__, *(dir(module) if "__dir__" in vars(module) else ())}
    ordered = sorted(names, key=lambda name: (name.lower(), name))
    return _merged(_entry(name, getattr(module, name)) for name in ordered)


def _markdown(doc: str) -> str:
    """A paragraph of lines such as "name: meaning" becomes a list."""
    paragraphs: list[str] = []
    for paragraph in doc.replace("``", "`").split("\n\n"):
        # The odd pieces are code, which needs no escapes.
        pieces = paragraph.split("`")
        pieces[::2] = (re.sub(r"([*<\[])", r"\\\1", piece) for piece in pieces[::2])
        items = re.split(rf"\n(?={_FIELD})", "`".join(pieces))
        if paragraphs and re.match(_FIELD, paragraph):
            lines = ["- `" + " ".join(item.split()).replace(": ", "`: ", 1) for item in items]
        else:
            lines = [" ".join(" ".join(items).split())]
        paragraphs.append("\n".join(lines))
    text = "\n\n".join(paragraphs)
    return re.sub(r"\bdocs/(\w+\.md)", r"[\1](../\1)", text)


def _member_item(member: Entry) -> str:
    heads = ", ".join(f"`{name}{member.parameters}`" for name in member.names)
    return re.sub(r"\n(?=.)", "\n  ", f"- {heads}: {_markdown(member.doc)}")


def _section(entry: Entry) -> list[str]:
    parts = [f"## {', '.join(entry.names)}"]
    if entry.parameters not in ("", "()") or (entry.parameters and not entry.members):
        parts.append(f"`{entry.names[0]}{entry.parameters}`")
    parts.append(_markdown(entry.doc))
    if entry.bases:
        parts[-1] += f" It derives from {' and '.join(f'`{base}`' for base in entry.bases)}."
    if entry.members:
        parts += ["Members:", "\n".join(map(_member_item, entry.members))]
    return parts


def render_pages() -> dict[str, str]:
    """The text of each page, by its path under docs/."""
    pages, rows = {}, []
    for module in public_modules():
        name = module.__name__.removeprefix(f"{_PACKAGE}.")
        parts = [f"# {module.__name__}", _NOTICE, _markdown(_doc(module))]
        parts += (part for entry in entries_of(module) for part in _section(entry))
        pages[f"api/{name}.md"] = "\n\n".join(parts) + "\n"
        summary = re.split(r"(?<=\.)\s", _markdown(_doc(module)))[0]
        rows.append([f"[`{name}`](api/{name}.md)", summary])
    pages["API.md"] = (
        f"# Python reference\n\n{_NOTICE}\n\n"
        "Each module is an attribute of the package, as are the names in `runtime` and `errors`.\n"
        "The estimators also have what scikit-learn's base classes give, such as `get_params`.\n"
        "[C and C++](C_AND_CPP.md) have their headers for a reference.\n\n"
        + table(["Module", "Holds"], rows)
    )
    return pages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("docs", type=Path, help="the folder of the manual")
    docs = parser.parse_args().docs
    (docs / "api").mkdir(exist_ok=True)
    for name, text in render_pages().items():
        write_atomically(docs / name, text.encode())


if __name__ == "__main__":
    main()
