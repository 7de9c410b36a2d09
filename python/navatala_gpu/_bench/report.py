"""The results as one HTML page, with no script and nothing to fetch."""

import html
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources

from . import wording
from .results import Results, Row, grouped, means

# These stay apart for the colour-blind.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_CHART_WIDTH, _CHART_MARGIN, _LINE_HEIGHT = 1080, 190, 22
_WIDEST_OCTAVES = 6


class _Markup(str):
    """Text that is already HTML. Any other is escaped on its way into an element."""

    __slots__ = ()


def _tag(name: str, /, *children: str | Iterable[str], **attributes: object) -> _Markup:
    flat = itertools.chain.from_iterable([c] if isinstance(c, str) else c for c in children)
    inner = "".join(c if isinstance(c, _Markup) else html.escape(c) for c in flat)
    spelled = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    return _Markup(f"<{name}{spelled}>" + ("" if name == "meta" else f"{inner}</{name}>"))


def _table(heads: Iterable[str], lines: Iterable[Iterable[str]]) -> _Markup:
    body = (_tag("tr", (_tag("td", cell) for cell in line)) for line in lines)
    table = _tag("table", _tag("tr", (_tag("th", head) for head in heads)), body)
    return _tag("div", table, class_="scroll")


def _key(label: str, colours: Mapping[str, str]) -> _Markup:
    return _tag("span", _tag("i", style=f"background:{colours[label]}"), label, class_="key")


def _devices(results: Results, colours: Mapping[str, str]) -> _Markup:
    lines = (
        (
            *(_key(d.label, colours), d.name, d.driver, d.compiler),
            *(wording.rate(d.copy_gigabytes_per_second, "GB/s"), wording.peers_of(d)),
        )
        for d in results.devices
    )
    return _table(("device", "name", "driver", "kernel compiler", "copy", "peers"), lines)


def _overview(operations: Mapping[str, list[Row]], colours: Mapping[str, str]) -> list[_Markup]:
    """A dot for each row, on a logarithmic axis of speedup."""
    octaves = [abs(math.log2(r.speedup)) for rows in operations.values() for r in rows if r.speedup]
    if not octaves:
        return []
    reach = min(max(math.ceil(max(octaves)), 1), _WIDEST_OCTAVES)
    plotted = [
        (number, name, rows)
        for number, (name, rows) in enumerate(operations.items())
        if any(row.speedup for row in rows)
    ]
    height = _LINE_HEIGHT * (len(plotted) + 1) + 6

    def x_of(octave: float) -> float:
        fraction = (min(max(octave, -reach), reach) + reach) / (2 * reach)
        return round(_CHART_MARGIN + fraction * (_CHART_WIDTH - _CHART_MARGIN - 30), 1)

    marks = []
    for octave in range(-reach, reach + 1):
        x, label = x_of(octave), f"{2**octave}x" if octave >= 0 else f"1/{2**-octave}"
        marks.append(_tag("line", x1=x, x2=x, y1=20, y2=height, class_="" if octave else "level"))
        marks.append(_tag("text", label, x=x, y=13, text_anchor="middle"))
    for line, (number, name, rows) in enumerate(plotted):
        y = _LINE_HEIGHT * (line + 1.5)
        shown = name if len(name) <= 24 else f"...{name[-21:]}"
        marks.append(_tag("a", _tag("text", shown, x=0, y=y + 4), href=f"#operation-{number}"))
        marks.append(_tag("line", x1=x_of(-reach), x2=x_of(reach), y1=y, y2=y))
        for row in rows:
            if row.speedup:
                tip = _tag("title", f"{row.case} on {row.device}: {wording.times(row.speedup)}")
                x, fill = x_of(math.log2(row.speedup)), colours[row.device]
                marks.append(_tag("circle", tip, cx=x, cy=y, r=5, fill=fill, opacity=0.8))
    guide = "A dot is one case on one device. Right of 1x, we are faster."
    guide += " A dot at either end may lie beyond it." * (max(octaves) > reach)
    title = "Speedup over the fastest peer"
    chart = _tag("svg", marks, viewBox=f"0 0 {_CHART_WIDTH} {height}", aria_label=title)
    return [
        _tag("h2", title),
        _tag("p", guide, class_="faint"),
        _tag("p", (_key(label, colours) for label in colours)),
        _tag("div", chart, class_="scroll"),
    ]


def _figures(row: Row) -> list[str]:
    parts: list[str] = [
        wording.duration(row.seconds),
        f"{row.iterations} iterations" if row.iterations else "",
        wording.rate(row.rate, row.unit),
        f"{wording.share(row.share_of_copy)} of copy" if row.share_of_copy else "",
        _tag("b", wording.times(row.speedup)) if row.speedup else "",
    ]
    judged = [verdict for verdict in wording.own_targets(row) if verdict.met is not None]
    if missed := [wording.goal(verdict) for verdict in judged if not verdict.met]:
        parts.append(_tag("span", f"missed target {' and '.join(missed)}", class_="bad"))
    elif judged:
        parts.append(_tag("span", "target met", class_="good"))
    return [piece for part in parts if part for piece in (" \N{MIDDLE DOT} ", part)][1:]


def _case_chart(rows: Sequence[Row], colours: Mapping[str, str]) -> list[_Markup]:
    """Bars of speed. A peer that several devices share is drawn once, after the last of them."""
    speeds = [1 / s for r in rows for s in (r.seconds, *r.peer_seconds.values()) if s]
    ceilings = {
        r.device: 1 / r.seconds / r.share_of_copy for r in rows if r.seconds and r.share_of_copy
    }
    # Beside a call that is all overhead, the ceiling would leave no bar to see.
    ceilings = {device: c for device, c in ceilings.items() if c < 10 * max(speeds)}
    longest = max([*speeds, *ceilings.values()], default=1.0)

    def lane(name: str, seconds: float, words: Iterable[str], row: Row | None = None) -> _Markup:
        style = f"width:{1 / seconds / longest:.1%}"
        style += f";background:{colours[row.device]}" if row else ""
        marks = [_tag("div", class_="bar", style=style)]
        if row and row.device in ceilings:
            left = f"left:{ceilings[row.device] / longest:.1%}"
            marks.append(_tag("div", class_="ceiling", style=left, title="copy bandwidth"))
        cells = _tag("span", name), _tag("div", marks, class_="track"), _tag("span", words)
        return _tag("div", cells, class_="lane" if row else "lane faint")

    lanes = [_tag("div", rows[0].case, class_="case")]
    for position, row in enumerate(rows):
        is_timed = row.status == "ok" and row.seconds
        if is_timed and row.seconds:
            lanes.append(lane(row.device, row.seconds, _figures(row), row))
        if remarks := "; ".join(wording.remarks(row)):
            remark = _tag("span", remarks, class_="wide bad" if row.is_failure else "wide faint")
            name = _tag("span", "" if is_timed else row.device)
            lanes.append(_tag("div", name, remark, class_="lane"))
        if all(later.peer_seconds != row.peer_seconds for later in rows[position + 1 :]):
            lanes += (lane(p, s, wording.duration(s)) for p, s in row.peer_seconds.items() if s)
    return lanes


def _section(number: int, rows: list[Row], colours: Mapping[str, str]) -> _Markup:
    columns = {head: cell for head, cell in wording.COLUMNS.items() if any(map(cell, rows))}
    table = _table(columns, ([cell(row) for cell in columns.values()] for row in rows))
    return _tag(
        "section",
        _tag("h2", rows[0].operation, id=f"operation-{number}"),
        (_tag("p", wording.mean_line(mean)) for mean in means(rows)),
        *(_case_chart(case, colours) for case in grouped(rows, lambda row: row.case).values()),
        _tag("details", _tag("summary", "Every figure"), table),
    )


def to_html(results: Results) -> str:
    colours = dict(zip((d.label for d in results.devices), itertools.cycle(_COLOURS)))
    operations = grouped(results.rows, lambda row: row.operation)
    style = resources.files(__package__).joinpath("report.css").read_text()
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", "navatala bench"),
        _tag("style", _Markup(style)),
    )
    failures = [(r.case, r.device, r.status, r.note or "") for r in results.rows if r.is_failure]
    guide = "Below, a longer bar is faster, and an upright line marks the device's copy bandwidth."
    body = _tag(
        "body",
        _tag("h1", "navatala bench"),
        _tag("p", wording.build_line(results), class_="faint"),
        _tag("p", wording.summary(results)),
        _devices(results, colours),
        [
            _tag("h2", "Failures", class_="bad"),
            _table(("case", "device", "status", "cause"), failures),
        ]
        if failures
        else [],
        _overview(operations, colours),
        _tag("p", guide, class_="faint"),
        (_section(number, rows, colours) for number, rows in enumerate(operations.values())),
    )
    return f"<!DOCTYPE html>\n{_tag('html', head, body, lang='en')}\n"
