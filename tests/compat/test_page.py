"""Walks the specification of the old interface, and finds each of its names in our lists.

The page is compat.md, beside the folder that NAVATALA_TEST_DATA names. The lists are checked
against the product without it: interface.py by test_interface.py, and the others by CTest.
"""

import os
import re
from pathlib import Path

import pytest

from . import interface

NATIVE = Path(__file__).parents[1] / "native"
SIGNATURES = interface.RUNTIME | interface.OTHERS | interface.OPERATIONS


@pytest.fixture(scope="module")
def sections():
    data = os.environ.get("NAVATALA_TEST_DATA")
    if not data or not (page := Path(data).parent / "compat.md").exists():
        pytest.skip("needs compat.md beside NAVATALA_TEST_DATA")
    parts = re.split(r"^## \d\. ", page.read_text(encoding="utf-8"), flags=re.M)[1:]
    return dict(zip(["python", "variables", "c", "facade", "orchestrator"], parts, strict=True))


def code_in(text):
    """The fenced blocks and the spans in backquotes, less their comments."""
    found = re.findall(r"```(.*?)```|`([^`]+)`", text, re.S)
    return [re.sub(r"(#|//) .*", "", block or span) for block, span in found]


def words_in(*texts):
    return set(re.findall(r"\b[A-Za-z_]\w*", " ".join(texts)))


def test_each_python_name(sections):
    held = words_in(*(repr(value) for name, value in vars(interface).items() if name.isupper()))
    packaging = {"navatala", "gpu", "navatala_gpu", "cpu"}
    of_python = {"with", "str", "int", "bool", "isinstance"}
    prose = words_in(
        "IN OUT _i32 t i True immutable high normal low",
        "only when loading failed real stub unavailable",
    )
    left = words_in(*code_in(sections["python"])) - held - packaging - of_python - prose
    # test_interface.py has a test for this key, and test_each_c_name has the C functions.
    assert {name for name in left if not name.startswith("navatala_")} == {"extension_error"}


def test_each_python_signature(sections):
    # A row of a table may list several names before their one list of parameters.
    text = re.sub(
        r"(`\w+`(?:, `\w+`)*) `\(", lambda row: f"`{row[1].split('`')[1]}(", sections["python"]
    )
    calls = re.findall(r"([\w.]+)\(((?:[^()]|\([^()]*\))*)\)", "\n".join(code_in(text)))
    unknown = []
    for name, short in calls:
        listed = re.sub(r"\bOUT\b", interface.OUT, re.sub(r"\bIN\b", interface.IN, short))
        if listed not in [
            held for key, held in SIGNATURES.items() if f".{key}".endswith(f".{name}")
        ]:
            unknown.append(f"{name}({listed})")
    assert len(calls) > 60
    assert unknown == ["isinstance(t, Tensor)", "supports(...)", "NavatalaError(RuntimeError)"]


def test_each_variable(sections):
    names, prefix = set(), ""
    for word, joins in re.findall(r"`([A-Z_]+)`( \+)?", sections["variables"]):
        if joins:
            prefix = word
        else:
            names.add(word if word.startswith(("GPU_RUNTIME_", "NAVATALA_")) else prefix + word)
    gone = {name for name in interface.NOT_CARRIED_OVER if not re.search("BUILD|_NAVATALA", name)}
    assert names == {*interface.VARIABLES, interface.VALIDATE_ARGS, *gone}


def prototypes_in(section):
    """As c_compat_test.c writes them: the result, the name, and the parameters' types."""
    block = re.sub(r"//.*", "", section.split("```")[1]).replace("~", "navatala_gpu_")
    for result, name, listed in re.findall(r"(\w+\*?) (\w+)\((.*?)\);", block, re.S):
        types = (re.sub(r" \w+$", "", parameter.strip()) for parameter in listed.split(","))
        yield f"SAME({result}, {name}, {', '.join(types)});"


def expanded(pattern):
    """The names that a pattern with one list in braces stands for."""
    head, choices, tail = re.fullmatch(r"([^{]*)(?:{(.*)})?(.*)", pattern).groups("")
    return [f"{head}{choice}{tail}".replace("~", "navatala_gpu_") for choice in choices.split(",")]


def test_each_c_name(sections):
    held = re.sub(r"\s+", " ", (NATIVE / "c_compat_test.c").read_text())
    prototypes = list(prototypes_in(sections["c"]))
    assert len(prototypes) == sections["c"].split("```")[1].count(");")
    assert [prototype for prototype in prototypes if prototype not in held] == []

    prose = re.sub(r"```.*?```", "", sections["c"], flags=re.S)
    numbered = re.findall(r"\b([A-Z][A-Z_]+)`? (\d+)", prose)
    assert len(numbered) > 30
    assert [n for n, v in numbered if not re.search(rf"\b\w*{n}(_FFI)? == {v}\b", held)] == []

    spans = [
        span for span in code_in(prose) if re.match("~.|GPU_RUNTIME_NAV|NAVATALA_GPU_[UB]", span)
    ]
    spans += [
        span for span in code_in(sections["python"]) if re.match("navatala_(get|is|gpu_)", span)
    ]
    known = " ".join([held, *interface.CMAKE_OPTIONS, *interface.NOT_CARRIED_OVER])
    names = [name for span in spans for name in expanded(span)]
    assert len(names) > 25
    assert [n for n in names if not re.search(rf"\b{n.replace('*', '[a-z0-9_]+')}\b", known)] == []


def test_each_name_of_the_facade(sections):
    held = words_in((NATIVE / "facade_test.cpp").read_text())
    block = sections["facade"].split("```")[1]
    declared = set(re.findall(r"(\w+)(?:<T>)?\(", block)) | set(
        re.findall(r"enum class (\w+)", block)
    )
    for listed in re.findall(r"enum class (?:backend|data_type) +(.*?)(?:;|$)", block, re.M):
        declared |= words_in(listed)
    spans = code_in(re.sub(r"```.*?```", "", sections["facade"], flags=re.S))
    declared |= words_in(*(span for span in spans if not span.startswith("_")))
    declared |= {f"gemm_f16_f32{span}" for span in spans if span.startswith("_")}
    assert len(declared) > 55
    assert declared - held == set()
