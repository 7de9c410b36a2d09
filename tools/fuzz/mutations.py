"""Ways to spoil bytes, and nested values."""

import gzip
import math
import re
from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Any

import numpy as np

_EDGES = [0, 1, -1, 2, 3, 255, 10**6, 2**31 - 1, 2**31, 2**32 + 1, -(2**31), 10**12, 2**63 - 1]
_REALS = [0.0, -0.0, 0.5, -1.0, 1e-320, 1e-300, 1e30, 1e299, 1e308, math.inf, -math.inf, math.nan]
_NUMBERS = [b"%r" % n for n in (*_EDGES, *_REALS, 2**64, 10**400)] + [b"9" * 5000, b"1e999"]
_BYTES = [b"\0", b"\xff", b"\n", b"\r", b" ", b'"', b"\\", b"\xef\xbb\xbf", "²٣".encode()]
_TEXTS = ["", "x", "\ud800", "\0", "[/b]", "{0}%s", "x" * 5000]
_VALUES: list[Any] = [None, True, 10**400, [], [[]], {}, {"x": 1}, *_EDGES, *_REALS, *_TEXTS]
# What a bomb expands to. The cap on memory is half of it.
BOMB_BYTES = 2**31
_MEMBER_BYTES = 2**23


def _spoilt_once(data: bytes, random: Random, words: Sequence[bytes]) -> bytes:
    pattern = random.choice(
        [rb"\d[\d.e+-]*", rb"[A-Za-z]\w*", rb"[^\n;]{0,99}[\n;]", rb"(?s).{1,4}"]
    )
    # Half of the time near the start, where the header is.
    start = random.randrange(1 + min(len(data), random.choice([200, len(data)])))
    found = re.compile(pattern).search(data, start)
    start, stop = found.span() if found else (start, start)
    old, other = data[start:stop], random.randrange(len(data) + 1)
    word = random.choice([*words, *_BYTES])
    new = random.choice(
        [
            b"",
            random.choice(_NUMBERS),
            random.choice(_NUMBERS),
            random.choice(_EDGES).to_bytes(8, "little", signed=True)[: len(old)],
            bytes(byte ^ (1 << random.randrange(8)) for byte in old),
            word,
            old + b" " + word + b" ",
            old * 2,
            data[other : other + random.randrange(40)],
            random.choice([old[:20], word[:20]]) * random.choice([50, 2000, 30_000]),
        ]
    )
    return data[:start] + (new + data[stop:] if random.random() < 0.95 else b"")


def spoilt_bytes(data: bytes, random: Random, words: Sequence[bytes] = ()) -> bytes:
    """`words` are those that mean something to the reader."""
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        data = _spoilt_once(data, random, words)
    return data


@cache
def _member(filler: bytes) -> bytes:
    return gzip.compress(filler * (_MEMBER_BYTES // len(filler)), 6, mtime=0)


def bomb(head: bytes, filler: bytes, tail: bytes = b"") -> bytes:
    middle = _member(filler) * (BOMB_BYTES // _MEMBER_BYTES)
    return gzip.compress(head, mtime=0) + middle + gzip.compress(tail, mtime=0)


def maybe_gzipped(data: bytes, random: Random, fillers: Sequence[bytes]) -> bytes:
    """Mostly as it is. Else packed well, or damaged, or as a bomb."""
    chance = random.random()
    if chance < 0.01:
        cut = data.find(b"\n", random.randrange(len(data) + 1)) + 1
        return bomb(data[:cut], random.choice(fillers), data[cut:])
    if chance > 0.2:
        return data
    packed = gzip.compress(data, 1, mtime=0)
    return spoilt_bytes(packed, random) if chance < 0.1 else packed


def _spoilt_array(array: np.ndarray, random: Random) -> Any:
    changed = array.copy()
    if array.size and array.dtype.kind in "iuf":
        numbers = _EDGES + _REALS * (array.dtype.kind == "f")
        place = random.randrange(array.size) if random.random() < 0.5 else slice(None)
        changed.flat[place] = np.array(random.choice(numbers)).astype(array.dtype)
    if random.random() < 0.5 or array.ndim == 0:
        return changed
    kind = random.choice(["i1", "i4", "i8", "u8", "f2", "f4", "f8", ">f8", "c8", "?", "U3", "O"])
    return random.choice(
        [
            array[:0],
            array[:1],
            array[:-1],
            array[::-1],
            array[..., :-1],
            array[..., :0],
            array[None],
            array.T,
            array.ravel(),
            np.asfortranarray(array),
            np.concatenate([array, array]),
            array.astype(kind if array.dtype.kind in "iuf" else "O"),
            array.tolist(),
        ]
    )


def spoilt_value(value: Any, random: Random) -> Any:
    """A copy in which one part, at any depth, is changed, repeated or missing."""
    if isinstance(value, np.ndarray) and random.random() < 0.9:
        return _spoilt_array(value, random)
    if not (isinstance(value, dict | list | tuple) and value and random.random() < 0.95):
        is_near = type(value) is int and random.random() < 0.3
        return value + random.choice([-1, 1]) if is_near else random.choice(_VALUES)
    items = list(value.items() if isinstance(value, dict) else enumerate(value))
    place, chance = random.randrange(len(items)), random.random()
    key, item = items[place]
    if chance < 0.15:
        items[place : place + 1] = [(key, item)] * random.choice([0, 0, 2])
    else:
        items[place] = key, spoilt_value(item, random)
    return dict(items) if isinstance(value, dict) else type(value)(item for _, item in items)
