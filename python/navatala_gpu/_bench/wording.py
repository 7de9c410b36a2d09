"""Figures as text, the same in the terminal, the report and the documentation."""

from collections.abc import Callable

from .results import AVERAGES, INDICES_ONLY, DeviceRecord, Mean, Results, Row, Run, Verdict, means


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 1e-3:
        return f"{_three_digits(1e6 * seconds)} us"
    return f"{_three_digits(1e3 * seconds)} ms" if seconds < 1 else f"{_three_digits(seconds)} s"


def rate(value: float | None, unit: str | None) -> str:
    if value is None:
        return ""
    if unit == "GFLOP/s" and value >= 1000:
        return f"{_three_digits(value / 1000)} TFLOP/s"
    return f"{_three_digits(value)} {unit}"


def share(value: float | None) -> str:
    return "" if value is None else f"{value:.0%}"


def times(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.2f}x" if 0.01 <= value < 10 else f"{_three_digits(value)}x"


def memory(nbytes: int | None) -> str:
    if nbytes is None:
        return ""
    return f"{nbytes / 2**10:.0f} KiB" if nbytes < 2**20 else f"{nbytes / 2**20:,.0f} MiB"


def per_cell(nbytes: float | None) -> str:
    return "" if nbytes is None else f"{nbytes:,.0f} B a cell"


def goal(verdict: Verdict) -> str:
    bound = verdict.bound
    return {
        "speedup": f"{times(bound)} {verdict.peer or ''}".strip(),
        "mean_speedup": f"{times(bound)} in the mean",
        "share_of_copy": f"{share(bound)} of copy",
        "median_share_of_copy": f"{share(bound)} of copy in the median",
        "share_of_cuda": f"{share(bound)} of CUDA",
        "memory_ratio": f"memory within {times(bound)}",
        "seconds": f"within {duration(bound)}",
        "rate": f"{bound:g} M cell-steps/s",
        "bytes_per_cell": f"memory within {per_cell(bound)}",
    }[verdict.metric]


def judgement(verdict: Verdict) -> str:
    outcome = {True: "met", False: "MISSED", None: "not judged"}[verdict.met]
    return f"{goal(verdict)}: {outcome}"


def own_targets(row: Row) -> list[Verdict]:
    return [verdict for verdict in row.targets if verdict.metric not in AVERAGES]


def best_peer(row: Row) -> str:
    if not row.best_peer:
        return ""
    text = f"{row.best_peer} {duration(row.peer_seconds[row.best_peer])}"
    iterations = row.peer_iterations.get(row.best_peer)
    return f"{text} ({iterations} iterations)" if iterations else text


def remarks(row: Row) -> list[str]:
    found = [f"{row.status}: {row.note}" if row.status != "ok" else row.note, row.comparison]
    found.append(row.checked_against and f"checked against {row.checked_against}")
    found += (f"{peer} failed: {cause}" for peer, cause in row.peer_failures.items())
    return [remark for remark in found if remark]


COLUMNS: dict[str, Callable[[Row], str]] = {
    "case": lambda row: row.case,
    "device": lambda row: row.device,
    "time": lambda row: duration(row.seconds) if row.status == "ok" else row.status.upper(),
    "spread": lambda row: share(row.spread),
    "iterations": lambda row: str(row.iterations or ""),
    "rate": lambda row: rate(row.rate, row.unit),
    "of copy": lambda row: share(row.share_of_copy),
    "of CUDA": lambda row: share(row.share_of_cuda),
    "best peer": best_peer,
    "speedup": lambda row: times(row.speedup),
    "ran": lambda row: {"portable": "ours", None: ""}.get(row.route, row.route or ""),
    "first call": lambda row: duration(row.first_call_seconds),
    "temporary": lambda row: memory(row.temporary_bytes),
    "peak memory": lambda row: times(row.memory_ratio) or per_cell(row.bytes_per_cell),
    "target": lambda row: "; ".join(map(judgement, own_targets(row))),
}


def peers_of(record: DeviceRecord) -> str:
    return ", ".join(f"{name} {version}" for name, version in record.peers.items())


def device_line(record: DeviceRecord) -> str:
    ceiling = rate(record.copy_gigabytes_per_second, "GB/s") or "not measured"
    parts = record.name, record.driver, record.compiler, f"copy {ceiling}", peers_of(record)
    return f"{record.label}: " + "; ".join(filter(None, parts))


def build_line(results: Run) -> str:
    return (
        f"navatala_gpu {results.version}, commit {results.commit or 'unknown'}, "
        f"built by {results.compiler}; {results.system}; {results.date}"
    )


def mean_name(mean: Mean) -> str:
    return "geometric mean" if mean.metric == "mean_speedup" else "median"


def mean_figure(mean: Mean) -> str:
    return times(mean.value) if mean.metric == "mean_speedup" else f"{share(mean.value)} of copy"


def mean_line(mean: Mean) -> str:
    line = f"{mean.operation} on {mean.device}: {mean_name(mean)} {mean_figure(mean)}"
    line += f" over {mean.cases} cases"
    return f"{line}; target {judgement(mean.verdict)}" if mean.verdict else line


def summary(results: Results) -> str:
    rows = results.rows
    verdicts = [verdict for row in rows for verdict in own_targets(row)]
    verdicts += [mean.verdict for mean in means(rows) if mean.verdict]
    judged = [verdict.met for verdict in verdicts if verdict.met is not None]
    text = f"{sum(row.status == 'ok' for row in rows)} of {len(rows)} rows checked and timed."
    if unchecked := sum(row.note == INDICES_ONLY for row in rows):
        text += f" In {unchecked} of them only the indices were checked."
    if judged:
        text += f" {sum(judged)} of {len(judged)} targets met."
    return text + " The run was cut short." * results.interrupted
