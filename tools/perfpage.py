"""Renders the tables of a page from the files that ``navatala bench --json`` wrote.

    python tools/perfpage.py benchmarks/results docs/PERFORMANCE.md

What lies between ``<!-- results: NAME -->`` and ``<!-- end of results -->`` becomes the table of
NAME.json. Operations may follow NAME, to keep only those.
"""

import argparse
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from navatala_gpu._bench import wording
from navatala_gpu._bench.results import Results, Row, Verdict, grouped, load, means
from navatala_gpu._files import write_atomically
from navatala_gpu.errors import InvalidArgumentError, NavatalaError

_BLOCK = re.compile(r"(<!-- results: ([^\n>]+) -->\n).*?(<!-- end of results -->)", re.DOTALL)


def escaped(words: str) -> str:
    return re.sub(r"([\\`*<>\[\]|])", r"\\\1", " ".join(words.split()))


def table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _outcome(verdicts: Sequence[Verdict]) -> str:
    if missed := [wording.goal(verdict) for verdict in verdicts if verdict.met is False]:
        return f"**missed** {escaped(' and '.join(missed))}"
    return "met" if verdicts and all(verdict.met for verdict in verdicts) else ""


def _cell(row: Row | None) -> str:
    if row is None or row.status != "ok":
        return row.status if row else ""
    parts = (
        wording.duration(row.seconds),
        row.speedup and f"**{wording.times(row.speedup)}**",
        row.iterations and f"{row.iterations} iterations",
        row.share_of_copy and f"{wording.share(row.share_of_copy)} of copy",
        row.unit not in (None, "GB/s") and escaped(wording.rate(row.rate, row.unit)),
        row.route != "portable" and row.route,
        row.memory_ratio and f"memory {wording.times(row.memory_ratio)}",
        wording.per_cell(row.bytes_per_cell),
        row.comparison and escaped(row.comparison),
        _outcome(wording.own_targets(row)),
    )
    return ", ".join(part for part in parts if isinstance(part, str) and part)


def _table(results: Results, rows: Sequence[Row]) -> list[str]:
    labels = [device.label for device in results.devices]
    heads = ["Case", *map(escaped, labels), "Fastest peer", "Target"]
    lines = [table_line(heads), "|---" * len(heads) + "|"]
    for operation, group in grouped(rows, lambda row: row.operation).items():
        for case, found in grouped(group, lambda row: row.case).items():
            by_device = {row.device: row for row in found}
            # Where each backend has its own time for a peer, the first one's is shown.
            peers = {r.best_peer: wording.best_peer(r) for r in found[::-1] if r.best_peer}.values()
            goals = dict.fromkeys(wording.goal(v) for r in found for v in wording.own_targets(r))
            cells = (_cell(by_device.get(label)) for label in labels)
            lines.append(
                table_line(
                    [escaped(case), *cells, escaped("; ".join(peers)), escaped("; ".join(goals))]
                )
            )
        if averages := means(group):
            shown = {
                mean.device: f"**{wording.mean_figure(mean)}**"
                + (f", {_outcome([mean.verdict]) or 'not judged'}" if mean.verdict else "")
                for mean in averages
            }
            goals = dict.fromkeys(wording.goal(mean.verdict) for mean in averages if mean.verdict)
            name = escaped(f"{operation}, {wording.mean_name(averages[0])} of {averages[0].cases}")
            cells = (shown.get(label, "") for label in labels)
            lines.append(table_line([name, *cells, "", "; ".join(goals)]))
    return lines


def _block(results: Results, operations: Sequence[str]) -> str:
    if unknown := set(operations) - {row.operation for row in results.rows}:
        raise InvalidArgumentError(f"the results have no operation {min(unknown)}")
    rows = [row for row in results.rows if not operations or row.operation in operations]
    devices = [f"- {escaped(wording.device_line(device))}" for device in results.devices]
    preamble = [] if operations else [escaped(wording.build_line(results)), "", *devices, ""]
    return "\n".join(["", *preamble, *_table(results, rows), "", ""])


def render(page: str, folder: Path) -> str:
    def replace(match: re.Match[str]) -> str:
        name, *operations = match[2].split()
        return match[1] + _block(load(folder / f"{name}.json"), operations) + match[3]

    rendered, blocks = _BLOCK.subn(replace, page)
    if blocks != page.count("<!-- results:"):
        raise InvalidArgumentError("each '<!-- results: NAME -->' needs '<!-- end of results -->'")
    return rendered


def update_page(render: Callable[[str, Path], str], description: str | None) -> None:
    """The command line of a tool that renders a folder of results into a page."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("results", type=Path, help="the folder of results files")
    parser.add_argument("page", type=Path, help="the Markdown file to update")
    args = parser.parse_args()
    try:
        page = render(args.page.read_text(encoding="utf-8"), args.results)
        write_atomically(args.page, page.encode())
    except (NavatalaError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    update_page(render, __doc__)
