"""The rendered pages are current, the links resolve, and the runner of code blocks is strict."""

import re
import shutil
import types
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import apipages
import docblocks
import headlines
from docblocks import ROOT
from navatala_gpu._bench import results


def undocumented(module):
    entries = apipages.entries_of(module)
    missing = [entry.names[0] for entry in entries if not entry.doc]
    return missing + [f"{e.names[0]}.{m.names[0]}" for e in entries for m in e.members if not m.doc]


def test_every_public_name_has_a_docstring():
    modules = apipages.public_modules()
    assert {"navatala_gpu.linalg", "navatala_gpu.ml"} <= {module.__name__ for module in modules}
    assert all(module.__doc__ for module in modules)
    assert [(m.__name__, name) for m in modules for name in undocumented(m)] == []


def test_a_made_up_or_inherited_docstring_does_not_count():
    @dataclass
    class Bare(dict):
        def get(self): ...

        size = property(get)

    Bare.get.__module__ = "navatala_gpu.made_up"
    module = types.SimpleNamespace(__all__=["Bare"], Bare=Bare)
    assert undocumented(module) == ["Bare", "Bare.get", "Bare.size"]


def test_the_reference_is_current():
    files = [ROOT / "docs/API.md", *ROOT.glob("docs/api/*")]
    found = {str(path.relative_to(ROOT / "docs")): path.read_text("utf-8") for path in files}
    assert found == apipages.render_pages(), "run `make docs`"


def test_the_readmes_figures_and_chart_are_current():
    rendered = headlines.render_files(ROOT)
    assert {name: (ROOT / name).read_text("utf-8") for name in rendered} == rendered, "make docs"
    assert ElementTree.fromstring(rendered["docs/speedups.svg"]).tag.endswith("svg")


def test_the_readme_follows_the_results_and_refuses_a_wrong_one(tmp_path):
    shutil.copytree(ROOT / "benchmarks", tmp_path / "benchmarks")
    shutil.copy(ROOT / "README.md", tmp_path)
    path = tmp_path / "benchmarks/results/h100.json"
    recorded = results.load(path)
    for row in recorded.rows:
        row.seconds, row.speedup = 7.77, 40.0
    path.write_text(results.to_json(recorded))
    readme, chart = headlines.render_files(tmp_path).values()
    assert ("| 7.77 s |" in readme, ">32</text>" in chart) == (True, True)
    for row in recorded.rows:
        row.status = "wrong"
    path.write_text(results.to_json(recorded))
    with pytest.raises(LookupError, match="no time of our own"):
        headlines.render_files(tmp_path)


def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them."""
    tokens = parsed(page)
    heads = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", head.lower()).replace(" ", "-") for head in heads}


def links(page):
    for block in parsed(page):
        for token in (block, *(block.children or ())):
            yield from (token.attrs[name] for name in ("href", "src") if name in token.attrs)
            if token.type.startswith("html"):
                yield from re.findall(r'(?:href|src)="([^"]*)"', token.content)


def test_relative_links_and_anchors_resolve():
    broken, reached = [], set()
    for page in docblocks.pages():
        for link in links(page):
            if not re.match(r"\w+:", link):
                name, _, anchor = link.partition("#")
                target = (page.parent / name).resolve() if name else page
                reached.add(target)
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append(f"{page.name}: {link}")
    assert broken == []
    assert set(docblocks.pages()) - reached <= {ROOT / "README.md"}, "no page links to it"


def test_a_pages_blocks_share_their_names_and_their_folder(tmp_path):
    (tmp_path / "page.md").write_text(
        "```python\n# first.py\nx = 6\n```\n```text\nnot code\n```\n"
        "- In a list:\n  ```python\n  open('x', 'w').write(str(7 * x))\n  ```\n"
        f"```sh\ncat first.py x > {tmp_path}/seen\n```\n"
    )
    assert docblocks.main([str(tmp_path / "page.md")]) == 0
    assert (tmp_path / "seen").read_text() == "# first.py\nx = 6\n42"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("```python\n1 / 0\n```", "ZeroDivisionError"),
        ("```sh\nfalse | cat\ntrue\n```", "non-zero exit status 1"),
        ("```\ntrue\n```", "must be fenced as"),
        ("    true", "must be fenced as"),
        ("<!-- CI runs this as: nothing of the kind -->\n```sh\ntrue\n```", "no script in .ci/"),
    ],
)
def test_a_block_that_fails_or_is_not_run_fails_its_page(text, cause, tmp_path, capsys):
    (tmp_path / "page.md").write_text(text)
    assert docblocks.main([str(tmp_path / "page.md")]) == 1
    assert cause in capsys.readouterr().out
