"""The benchmark's saved results, and what is rendered from them."""

import csv
import io
import json
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest

import navatala_gpu as ng
import perfpage
from navatala_gpu._bench import results
from navatala_gpu._bench.results import DeviceRecord, Results, Row, Verdict
from navatala_gpu.cli import main

HOSTILE = '=1+1</title><script>alert("x")</script> [bold]&amp;[/red] | \x1b[2J'


def saved(folder, text="card"):
    rows = [
        Row(text, f"{text} {i}", 8, "float32", text, seconds=1e-3, speedup=speedup, averaged=True)
        for i, speedup in enumerate((0.5, 8.0))
    ]
    for row in rows:
        row.note, row.peer_seconds = text, {text: 1e-3 * row.speedup}
        row.targets = [Verdict("speedup", 0.75, row.speedup), Verdict("mean_speedup", 1.0)]
    device = DeviceRecord(text, "cuda", text, text, text, peers={text: text})
    path = folder / "card.json"
    path.write_text(results.to_json(Results(text, text, text, text, text, [device], rows)))
    return path


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file.update(format_version=2), "format_version is 2"),
        (lambda file: file.pop("rows"), "rows is missing"),
        (lambda file: file["rows"][1].update(seconds="1 ms"), r"rows\[1\].seconds cannot be"),
        (lambda file: file["devices"].clear(), "does not describe"),
    ],
)
def test_a_damaged_file_is_refused(change, cause, tmp_path):
    path = saved(tmp_path)
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))
    with pytest.raises(ng.InvalidArgumentError, match=cause):
        results.load(path)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, [name for name, _ in attrs]))

    def handle_data(self, data):
        self.texts.append(data)


def test_text_stays_text_in_the_report(tmp_path):
    pages = []
    for text in ("card", HOSTILE):
        main(["bench", "--from", str(saved(tmp_path, text)), "--report", str(tmp_path / "r.html")])
        pages.append(Page((tmp_path / "r.html").read_text(encoding="utf-8")))
    assert pages[0].tags == pages[1].tags
    assert HOSTILE in pages[1].texts
    assert not {"script", "link", "img"} & {tag for tag, _ in pages[0].tags}


@pytest.mark.parametrize("text", [HOSTILE, "+1", "-1", "@SUM(A1)", "\t=1", "\r\n=1"])
def test_text_stays_text_in_the_csv(text, tmp_path):
    assert main(["bench", "--from", str(saved(tmp_path, text)), "--csv", str(tmp_path / "r")]) == 0
    first, _ = csv.DictReader(io.StringIO((tmp_path / "r").read_text()))
    names = "case", "device_name", "driver", "compiler", "commit", "best_peer", "remarks"
    assert {first[name][0] for name in names} == {"'"}
    assert float(first["speedup"]) == 0.5


@pytest.mark.parametrize("is_terminal", [False, True])
def test_text_stays_text_in_the_terminal(is_terminal, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("rich.console.Console.is_terminal", is_terminal)
    monkeypatch.setenv("COLUMNS", "2000")
    assert main(["bench", "--from", str(saved(tmp_path, HOSTILE))]) == 0
    printed = capsys.readouterr().out
    assert HOSTILE.replace("\x1b", "\\x1b") + " 1" in printed
    assert "\x1b[2J" not in printed


def test_a_mean_is_not_judged_without_all_of_its_cases(tmp_path):
    rows = results.load(saved(tmp_path)).rows
    [whole], [partial] = results.means(rows), results.means([*rows, replace(rows[0], speedup=None)])
    assert (whole.value, whole.verdict.met, partial.verdict.met) == (pytest.approx(2), True, None)


def test_shares_of_copy_are_judged_by_their_median(tmp_path):
    saved_results = results.load(saved(tmp_path))
    target = Verdict("median_share_of_copy", 0.8)
    saved_results.rows = [
        replace(saved_results.rows[0], case=str(share), share_of_copy=share, targets=[target])
        for share in (0.1, 0.9, 0.85)
    ]
    (tmp_path / "card.json").write_text(results.to_json(saved_results))
    rendered = perfpage.render("<!-- results: card -->\n<!-- end of results -->", tmp_path)
    assert "| card, median of 3 | **85% of copy**, met |" in rendered


def test_the_performance_page_is_rendered_between_its_markers(tmp_path):
    saved(tmp_path)
    page = "Before\n<!-- results: card -->\nstale\n<!-- end of results -->\nAfter\n"
    rendered = perfpage.render(page, tmp_path)
    assert "| card 0 | 1.00 ms, **0.50x**, **missed** 0.75x | card 500 us | 0.75x |" in rendered
    assert "| card, geometric mean of 2 | **2.00x**, met |" in rendered
    assert ("stale" in rendered, rendered[:6], rendered[-6:]) == (False, "Before", "After\n")
    assert perfpage.render(rendered, tmp_path) == rendered


def test_the_performance_page_is_current():
    root = Path(__file__).parents[1]
    page = (root / "docs/PERFORMANCE.md").read_text(encoding="utf-8")
    assert perfpage.render(page, root / "benchmarks/results") == page, "run `make docs`"
