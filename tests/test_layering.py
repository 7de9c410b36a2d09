"""Dependencies point one way, as docs/ARCHITECTURE.md says."""

import ast
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "python/navatala_gpu"
SOURCES = ROOT / "runtime/src"
# What each folder may include, beside itself. "kernels" is the generated launch functions, and
# "navatala" the public headers.
MAY_INCLUDE = {
    "runtime/include": {"navatala"},
    "runtime/src/core": {"core"},
    "runtime/src/backends": {"core", "backends", "kernels"},
    "runtime/src/ops": {"core", "ops", "kernels"},
    "runtime/src/ops/vendor": {"core", "ops", "backends"},
    "runtime/src/capi": {"core", "backends", "ops", "capi", "navatala"},
    "orchestrator/include": set(),
    "orchestrator/src": {"core", "backends", "ops", "kernels", "navatala"},
}
LAYERS = {"core", "backends", "ops", "kernels", "capi", "navatala"}
BACKENDS = {"cpu", "cuda_hip", "metal", "opencl", "vulkan"}


def native_files(folder):
    found = [path for path in folder.rglob("*") if path.suffix in (".cpp", ".hpp", ".h")]
    assert found
    return found


def includes(path):
    names = re.findall(r'^#include (["<])(.+)[">]', path.read_text(), re.MULTILINE)
    return [name for mark, name in names if mark == '"' or name.split("/")[0] in LAYERS]


def imports(path):
    """Absolute names, of modules and of what is taken from them."""
    package = path.relative_to(PACKAGE.parent if PACKAGE in path.parents else ROOT).parts[:-1]
    tree = ast.parse(path.read_text())
    tree.body = [s for s in tree.body if not ast.unparse(s).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            yield from (".".join([*base, *filter(None, [node.module]), a.name]) for a in node.names)


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_a_layer_includes_only_those_below(folder):
    inner = [ROOT / other for other in MAY_INCLUDE if other.startswith(f"{folder}/")]
    wrong = [
        (path.name, name)
        for path in native_files(ROOT / folder)
        if not any(other in path.parents for other in inner)
        for name in includes(path)
        if name.split("/")[0] not in MAY_INCLUDE[folder] and not (path.parent / name).exists()
    ]
    assert not wrong


def test_a_backend_is_private():
    """Only the vendors' libraries and the files that choose among backends look inside one."""
    folders = SOURCES, ROOT / "orchestrator", ROOT / "python/bindings"
    wrong = [
        (path.name, name)
        for folder in folders
        for path in native_files(folder)
        if path.parent not in (SOURCES / "backends", SOURCES / "ops/vendor")
        for name in includes(path)
        if name.startswith("backends/") and name.split("/")[1] in BACKENDS - {path.parent.name}
    ]
    assert not wrong


def test_only_the_vendors_libraries_know_a_backend_by_name():
    files = native_files(SOURCES / "ops") + native_files(ROOT / "orchestrator")
    naming = {path.parent.name for path in files if re.search(r"Backend::\w", path.read_text())}
    assert naming == {"vendor"}


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [
        (
            PACKAGE / "lang",
            ("navatala_gpu.lang", "navatala_gpu.errors", "navatala_gpu._user_kernels"),
        ),
        (ROOT / "kernels", ("navatala_gpu.lang", "kernels")),
        (ROOT / "tools/kernelgen", ("navatala_gpu.lang", "tools.kernelgen", "markup")),
    ],
    ids=["lang", "kernels", "kernelgen"],
)
def test_what_builds_the_library_does_not_need_it(folder, allowed):
    """A user's kernel loads _user_kernels when it is first called."""
    names = {name for path in folder.rglob("*.py") for name in imports(path)}
    outside = {name for name in names if name.split(".")[0] not in sys.stdlib_module_names}
    assert outside
    assert not {name for name in outside if not name.startswith(allowed)}


def test_the_library_does_not_import_its_commands():
    commands = "cli", "_bench", "_selftest"
    wrong = [
        (path.name, name)
        for path in PACKAGE.rglob("*.py")
        if path.relative_to(PACKAGE).parts[0] not in (*commands, "__main__.py")
        for name in imports(path)
        if name.startswith(tuple(f"navatala_gpu.{command}." for command in commands))
    ]
    assert not wrong
