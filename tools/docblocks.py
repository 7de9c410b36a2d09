"""Runs every code block of the README and the manual. CONTRIBUTING.md gives the rules."""

import argparse
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[1]
_SECONDS_A_PAGE = 300
_EXCUSE = re.compile(r"<!-- CI runs this as: (.+) -->")
_FILE_NAME = re.compile(r"(?:#|//|/\*) (\w+\.\w+)(?: \*/)?\n")
_PROJECT = """cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES C CXX)
add_executable(app "{root}/examples/axpy_example.c")
"""


@dataclass(frozen=True)
class Block:
    language: str
    # That of its opening fence.
    line: int
    code: str
    # The command by which CI runs it elsewhere.
    excuse: str | None


def pages() -> list[Path]:
    return sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks_of(page: Path) -> Iterator[Block]:
    before = ""
    for token in MarkdownIt().parse(page.read_text(encoding="utf-8")):
        if token.type in ("fence", "code_block") and token.map:
            excuse = _EXCUSE.fullmatch(before.strip())
            yield Block(token.info, token.map[0] + 1, token.content, excuse and excuse[1])
        before = token.content


def _call(*command: object) -> None:
    subprocess.run([*map(str, command)], check=True, env=os.environ)


class Session:
    """Runs the blocks of one page, in the current folder."""

    def __init__(self, cmake_dir: Path | None) -> None:
        self._given_cmake_dir = cmake_dir
        self._names: dict[str, object] = {"__name__": "__main__"}

    @cached_property
    def _cmake_dir(self) -> Path:
        command = "navatala", "info", "--cmake-dir"
        return self._given_cmake_dir or Path(subprocess.check_output(command, text=True).strip())

    def _python(self, block: Block) -> None:
        # A kernel needs its source in a file. The padding gives it the page's line numbers.
        path = Path(f"block_{block.line}.py").resolve()
        path.write_text("\n" * block.line + block.code, encoding="utf-8")
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), self._names)

    def _shell(self, block: Block) -> None:
        _call("bash", "-e", "-o", "pipefail", "-c", block.code)

    def _program(self, block: Block) -> None:
        source, is_c = Path(f"block_{block.line}.{block.language}"), block.language == "c"
        source.write_text(block.code, encoding="utf-8")
        variable, compiler, launcher = ("CC", "cc", "") if is_c else ("CXX", "c++", "")
        compiler = os.environ.get(variable, compiler)
        if "<mpi.h>" in block.code:
            compiler, launcher = "mpicc" if is_c else "mpicxx", "mpiexec -n 2"
        libraries, headers = self._cmake_dir.parents[1], self._cmake_dir.parents[2] / "include"
        options = ["-std=c99" if is_c else "-std=c++20", "-Wall", "-Werror", f"-I{headers}"]
        linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lgpu_runtime", "-lm"]
        linking += ["-lnavatala_orchestrator"] * ("orchestrator.hpp" in block.code)
        _call(*shlex.split(compiler), *options, source, "-o", source.stem, *linking)
        _call(*launcher.split(), f"./{source.stem}")

    def _cmake(self, block: Block) -> None:
        project = Path(f"block_{block.line}")
        project.mkdir()
        (project / "CMakeLists.txt").write_text(_PROJECT.format(root=ROOT) + block.code)
        _call("cmake", "-S", project, "-B", project / "b", f"-Dnavatala_gpu_DIR={self._cmake_dir}")
        _call("cmake", "--build", project / "b")
        _call(project / "b/app")

    def run(self, block: Block) -> None:
        if block.language == "text":
            return
        if block.excuse:
            scripts = (path.read_text() for path in (ROOT / ".ci").rglob("*") if path.is_file())
            if not any(block.excuse in script for script in scripts):
                sys.exit(f"no script in .ci/ has '{block.excuse}'")
            return
        runners = {"python": self._python, "sh": self._shell, "cmake": self._cmake}
        runners |= dict.fromkeys(("c", "cpp"), self._program)
        if block.language not in runners:
            sys.exit(f"a block must be fenced as {', '.join(runners)} or text")
        if named := _FILE_NAME.match(block.code):
            Path(named[1]).write_text(block.code, encoding="utf-8")
        runners[block.language](block)


def _run_here(page: Path, cmake_dir: Path | None) -> None:
    session = Session(cmake_dir)
    for block in blocks_of(page):
        print(f"--- {page}:{block.line}", flush=True)
        session.run(block)


def _failure_of(page: Path, cmake_dir: Path | None) -> str | None:
    """Runs a page in a process and a folder of its own. If that fails, gives all it printed."""
    command = [sys.executable, "-u", __file__, "--here", str(page)]
    command += [f"--cmake-dir={cmake_dir.resolve()}"] if cmake_dir else []
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        for name in ("examples", "tools"):
            Path(folder, name).symlink_to(ROOT / name)
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            ending = process.wait(_SECONDS_A_PAGE) and f"exit status {process.returncode}"
        except subprocess.TimeoutExpired:
            ending = f"no end after {_SECONDS_A_PAGE} s"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
        log.seek(0)
        return log.read() + ending if ending else None


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, help="by default, all of them")
    parser.add_argument("--cmake-dir", type=Path, help="in place of `navatala info --cmake-dir`")
    parser.add_argument("--here", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args(argv)
    if args.here:
        _run_here(args.here, args.cmake_dir)
        return 0
    status = 0
    for page in args.pages or pages():
        if code := [block for block in blocks_of(page) if block.language != "text"]:
            start = time.monotonic()
            failure = _failure_of(page.resolve(), args.cmake_dir)
            excused = sum(block.excuse is not None for block in code)
            counts = f"{len(code) - excused} to run, {excused} run elsewhere"
            verdict = f"FAILED\n{failure}" if failure else f"ok, {time.monotonic() - start:.1f} s"
            print(f"{os.path.relpath(page)}: {counts}: {verdict}", flush=True)
            status |= failure is not None
    return status


if __name__ == "__main__":
    sys.exit(main())
