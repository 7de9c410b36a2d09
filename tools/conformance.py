"""Renders the table of a page from the reports that ``navatala selftest`` wrote.

    python tools/conformance.py benchmarks/conformance docs/NUMERICAL_CONFORMANCE.md

Each device of each report in the folder gets a column. The tolerances are the checks' own.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from navatala_gpu._bench.results import grouped
from navatala_gpu._selftest.checks import CHECKS
from navatala_gpu._selftest.comparisons import Tolerance, epsilon
from navatala_gpu._selftest.entry import Check
from navatala_gpu._selftest.report import Row, load, tally
from navatala_gpu.errors import InvalidArgumentError
from perfpage import escaped, table_line, update_page

_START, _END = "<!-- conformance -->\n", "<!-- end of conformance -->"


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.2g}".replace("e-0", "e-")


def _allowed(tolerance: Tolerance) -> str:
    rounding = [f"{tolerance.epsilons} ε"] if tolerance.epsilons else []
    method = [_number(tolerance.method)] if tolerance.method else []
    return " + ".join(rounding + method) or "exact"


def _cell(checks: Sequence[Check], rows: Sequence[Row]) -> str:
    names = {check.name for check in checks}
    own = [row for row in rows if row.check in names]
    if failures := [row for row in own if row.is_failure]:
        return f"**{tally(failures)}**"
    errors = [(row.error or 0, epsilon(row.dtype)) for row in own if row.status == "passed"]
    if not errors:
        return "not run"
    worst = max(error for error, _ in errors)
    if worst == 0:
        shown = "0"
    elif checks[0].tolerance.method:
        shown = _number(worst)
    else:
        shown = f"{_number(max(error / unit for error, unit in errors if unit))} ε"
    is_whole = len(errors) == len(own) and names == {row.check for row in own}
    return shown if is_whole else f"{shown} †"


def _names(checks: Sequence[Check]) -> str:
    """Routes are named only where the operation's others are on another line."""
    totals = Counter(check.operation for check in CHECKS)
    names: list[str] = []
    for operation, own in grouped(checks, lambda check: check.operation).items():
        routes = ", ".join(check.route for check in own)
        name = f"`{operation.partition('.')[2] if names else operation}`"
        names.append(name if len(own) == totals[operation] else f"{name} ({routes})")
    return ", ".join(names)


def _block(folder: Path) -> str:
    lines, columns = [], {}
    for path in sorted(folder.glob("*.json")):
        report = load(path)
        for device in report.devices:
            head = escaped(device.label + f" ({path.stem})" * (path.stem != device.label))
            rows = columns[head] = [row for row in report.rows if row.device == device.label]
            about = f"{device.name}; {device.driver}; {device.compiler}"
            built = f"commit {report.commit or 'unknown'}, {report.date}"
            outcome = tally(rows) + ", interrupted" * report.interrupted
            lines.append(f"- **{head}**: {escaped(outcome)}. {escaped(f'{about}; {built}')}.")
            causes = Counter(row.note or "" for row in rows if row.status == "not run")
            lines += [f"  - {count} not run: {escaped(cause)}" for cause, count in causes.items()]
    if not columns:
        raise InvalidArgumentError(f"{folder} has no report of a device")
    lines += [
        "",
        table_line(["Operations", "Tolerance", *columns]),
        "|---" * (2 + len(columns)) + "|",
    ]
    families = grouped(CHECKS, lambda check: (check.operation.partition(".")[0], check.tolerance))
    for (_, tolerance), checks in families.items():
        cells = (_cell(checks, rows) for rows in columns.values())
        lines.append(table_line([_names(checks), _allowed(tolerance), *cells]))
    return "\n".join(["", *lines, "", ""])


def render(page: str, folder: Path) -> str:
    before, _, rest = page.partition(_START)
    if _END not in rest:
        raise InvalidArgumentError(f"the page needs '{_START.strip()}', and then '{_END}'")
    return before + _START + _block(folder) + rest[rest.index(_END) :]


if __name__ == "__main__":
    update_page(render, __doc__)
