"""The regular expressions that stand for patches' names.

Python's own matcher backtracks, so a short pattern could keep it busy for years. This one follows
all the places that a match can have reached, and leaves to `re` only single characters.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache

# Takes the name and a place in it, and gives the places at which a match from there can end.
_Step = Callable[[str, int], frozenset[int]]

_CHARACTER = re.compile(r"\[\^?\]?(?:\\.|[^\]\\])*\]|\\.|[^*+?]", re.DOTALL)
_REPEAT = re.compile(r"(?:[*+?]|\{(\d{1,9})(,?)(\d{0,9})\})\??")
_SHORT_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_DEEPEST = 20


def _after(step: _Step, name: str, places: frozenset[int]) -> frozenset[int]:
    return frozenset().union(*(step(name, place) for place in places))


def _repeated(step: _Step, least: int, most: int | None) -> _Step:
    def ends(name: str, start: int) -> frozenset[int]:
        places = frozenset([start])
        # With more turns than characters, some match nothing, and more of those change nothing.
        for _ in range(min(least, len(name) + 1)):
            places = _after(step, name, places)
        fresh, turns = places, least
        while fresh and turns != most:
            fresh, turns = _after(step, name, fresh) - places, turns + 1
            places |= fresh
        return places

    return cache(ends)


def _either(choices: list[list[_Step]]) -> _Step:
    def ends(name: str, start: int) -> frozenset[int]:
        found: frozenset[int] = frozenset()
        for steps in choices:
            places = frozenset([start])
            for step in steps:
                places = _after(step, name, places)
            found |= places
        return found

    return cache(ends)


def _character(single: re.Pattern[str]) -> _Step:
    return lambda name, start: frozenset([m.end()] if (m := single.match(name, start)) else [])


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> _Step:
    flags, place = (re.IGNORECASE, 4) if pattern.startswith("(?i)") else (0, 0)
    # Each open group's choices, and each choice's steps.
    groups: list[list[list[_Step]]] = [[[]]]
    while place < len(pattern):
        if (found := _CHARACTER.match(pattern, place)) is None:
            raise re.error(f"nothing to repeat at position {place}")
        place = found.end()
        if found[0] == "|":
            groups[-1].append([])
            continue
        if found[0] == "(":
            groups.append([[]])
            place += 2 * pattern.startswith("?:", place)
            if pattern.startswith("(?", place - 1):
                raise re.error("look-around, named groups and flags in a group are not supported")
            if len(groups) > _DEEPEST:
                raise re.error("its groups are nested too deeply")
            continue
        is_end = found[0] == ")" and len(groups) > 1
        step = _either(groups.pop()) if is_end else _character(re.compile(found[0], flags))
        if repeat := _REPEAT.match(pattern, place):
            low, comma, high = repeat.groups()
            counts = _SHORT_REPEATS.get(repeat[0][0])
            counts = counts or (int(low), int(high or low) if high or not comma else None)
            step, place = _repeated(step, *counts), repeat.end()
        groups[-1][-1].append(step)
    if len(groups) > 1:
        raise re.error("a group is never closed")
    return _either(groups[0])


def matches(pattern: str, name: str) -> bool:
    """The whole name. A malformed pattern raises re.error."""
    return len(name) in _compiled(pattern)(name, 0)
