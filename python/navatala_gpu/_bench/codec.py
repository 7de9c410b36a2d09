"""Turns dataclasses into JSON's types, and back with each field checked."""

import dataclasses
import math
import types
import typing
from typing import Any, Literal, TypeVar

_Record = TypeVar("_Record")


def encode(value: Any) -> Any:
    """As JSON's types, to five digits, and without the fields that are empty."""
    if dataclasses.is_dataclass(value):
        fields = {name: encode(item) for name, item in vars(value).items()}
        required = ("devices", "rows")
        return {
            name: item
            for name, item in fields.items()
            if name in required or not (item is False or item in (None, [], {}))
        }
    if isinstance(value, list):
        return [encode(item) for item in value]
    if isinstance(value, dict):
        return {name: encode(item) for name, item in value.items()}
    if isinstance(value, float):
        return float(f"{value:.5g}") if math.isfinite(value) else None
    return value


def _decode(kind: Any, value: Any, where: str) -> Any:
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if value is None else _decode(inner[0], value, where)
    if origin is list and isinstance(value, list):
        return [_decode(inner[0], item, f"{where}[{i}]") for i, item in enumerate(value)]
    if origin is dict and isinstance(value, dict):
        return {name: _decode(inner[1], item, f"{where}.{name}") for name, item in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        # A later release may add fields without a new format version.
        fields = {
            known.name: _decode(known.type, value.get(known.name), f"{where}.{known.name}")
            for known in dataclasses.fields(kind)
            if known.name in value or known.default is known.default_factory
        }
        return kind(**fields)
    if kind in (int, float):
        if type(value) in (int, kind) and 0 <= value < 1e300:
            return kind(value)
    elif type(value) is kind or (origin is Literal and value in inner):
        return value
    raise ValueError(f"{where} " + ("is missing" if value is None else f"cannot be {value!r:.40}"))


def decode(kind: type[_Record], value: Any) -> _Record:
    record: _Record = _decode(kind, value, kind.__name__.lower())
    return record
