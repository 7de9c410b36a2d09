"""A dot plot of speedups, as SVG. A plotting library's bytes would change with its releases."""

import math
from collections.abc import Mapping, Sequence
from html import escape

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 760, 290, 735, 36, 26
# Mid tones on no background, which a light page and a dark one both show.
_INK = "#767d86"
# The shapes differ too, for readers who cannot tell the colours apart.
_MARKS = (
    ("#2f81f7", "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0 -10 0"),
    ("#d9730d", "m-4.5 -4.5h9v9h-9z"),
    ("#1a9e77", "m0 -5.5l5.5 10h-11z"),
)


def _text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y + 4.5:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, opacity: float) -> str:
    path = f"M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}"
    return f'<path d="{path}" stroke="{_INK}" stroke-opacity="{opacity}"/>'


def _mark(x: float, y: float, series: int) -> str:
    colour, shape = _MARKS[series]
    return f'<path d="M{x:.1f} {y:.1f}{shape}" fill="{colour}"/>'


def dot_plot(title: str, series: Sequence[str], rows: Mapping[str, Sequence[float]]) -> str:
    """Each row has a speedup for each series. The axis is logarithmic."""
    powers = [0, *(math.log2(value) for values in rows.values() for value in values)]
    low, high = min(powers) - 0.25, max(powers) + 0.25
    bottom = _TOP + _ROW * len(rows)

    def place(power: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (power - low) / (high - low)

    parts = []
    for number, name in enumerate(series):
        left = _LEFT + 100 * number + 6
        parts += [_mark(left, 16, number), _text(left + 12, 16, name, "start")]
    for power in range(math.ceil(low), math.floor(high) + 1):
        x, label = place(power), f"{2**power}" if power >= 0 else f"1/{2**-power}"
        parts.append(_line(x, _TOP, x, bottom, 0.25 if power else 1))
        parts.append(_text(x, bottom + 12, label, "middle"))
    for row, (name, values) in enumerate(rows.items()):
        y = _TOP + _ROW * (row + 0.5)
        parts += [_text(_LEFT - 10, y, name, "end"), _line(_LEFT, y, _RIGHT, y, 0.25)]
        # Staggered, since the series often have one value.
        parts += (_mark(place(math.log2(v)), y + 5 * (n - 1), n) for n, v in enumerate(values))
    parts.append(_text(place(0) - 8, bottom + 32, "we are slower", "end"))
    parts.append(_text(place(0) + 8, bottom + 32, "we are faster", "start"))
    height = bottom + 46
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="13" fill="{_INK}">'
    )
    return "\n".join([head, f"<title>{escape(title)}</title>", *parts, "</svg>\n"])
