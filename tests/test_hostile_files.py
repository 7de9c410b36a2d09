"""What fuzzing found in the readers, and a short run of the fuzzer."""

import gzip
import os
import re
import sys
import tracemalloc
import zipfile
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import navatala_gpu as ng
from fuzz.flows import zip_bomb
from fuzz.mutations import bomb
from navatala_gpu import cfd, sparse, tensor
from navatala_gpu._bench.dam_case import tank, write_case
from navatala_gpu.cfd._openfoam.case import Case
from navatala_gpu.cfd._openfoam.dictionary import read_dictionary
from navatala_gpu.cfd._openfoam.patterns import matches
from stress.workloads import column
from support import run_python, run_tool


@contextmanager
def refused_in_little_memory(cause):
    tracemalloc.start()
    try:
        with pytest.raises(ng.InvalidArgumentError, match=cause):
            yield
        assert tracemalloc.get_traced_memory()[1] < 2**27
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_short_run_of_the_fuzzer_finds_nothing():
    readers = ["matrix-market", "mesh", "case", "checkpoint", "bench", "einsum", "estimator"]
    report = run_tool("fuzz", *readers, "--count", 60)
    assert re.findall(r"(\S+): [1-9]\d* read, [1-9]\d* refused, 0 findings", report) == readers


def test_a_bomb_of_entries(tmp_path):
    header = b"%%MatrixMarket matrix coordinate pattern general\n9 9 2000000000\n"
    (tmp_path / "a").write_bytes(bomb(header, b"1 1\n"))
    with refused_in_little_memory("expands to over 100 times"):
        sparse.read_matrix_market(tmp_path / "a")


def test_an_array_of_zeros_is_no_bomb(tmp_path):
    sparse.write_matrix_market(tmp_path / "a.gz", np.zeros((1000, 500)))
    assert sparse.read_matrix_market(tmp_path / "a.gz").shape == (1000, 500)


def test_a_bomb_in_a_case(tmp_path):
    (tmp_path / "a.gz").write_bytes(bomb(b"a List<label> (", b"0\n"))
    with refused_in_little_memory("a.gz expands to over 100 times"):
        read_dictionary(tmp_path / "a")


def test_a_field_of_zeros_is_no_bomb(tmp_path):
    write_case(tmp_path, mesh := tank(2))
    zeros = b"nonuniform List<vector> (" + b"(0 0 0)".ljust(200) * mesh.n_cells + b")"
    field = (tmp_path / "0/U").read_bytes().replace(b"uniform (0 0 0)", zeros, 1)
    (tmp_path / "0/U").write_bytes(gzip.compress(field))
    assert Case(tmp_path).solver_arguments()["velocity"].shape == (mesh.n_cells, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"x" * 2**22, "needs a ';'"),
        (b'"' + b"x" * 2**21, "never closed"),
        (b"/**/ " * 2**21 + b"}", "expected a keyword"),
        (b"a " + b"#{ " * 2**18, "never closed"),
        (b"a List<label> (" + b"/* " * 2**18, "never closed"),
        (b'#include "other"\n' * 999, "included too often"),
    ],
    ids=["word", "string", "comments", "code", "comments in a list", "includes"],
)
def test_repetition_costs_neither_memory_nor_its_square_in_time(tmp_path, text, cause):
    (tmp_path / "a").write_bytes(text)
    (tmp_path / "other").write_bytes(b" " * 2**20)
    with refused_in_little_memory(cause):
        read_dictionary(tmp_path / "a")


@pytest.mark.parametrize("interval", ["1e-300", "1e308"])
def test_writes_that_would_never_advance(tmp_path, interval):
    (tmp_path / "system").mkdir()
    control = f"startFrom startTime; startTime 1; endTime 2; deltaT 9; writeInterval {interval};"
    (tmp_path / "system/controlDict").write_text(control)
    with pytest.raises(ng.InvalidArgumentError, match=r"writeInterval of .* out of scale"):
        Case(tmp_path).schedule()


def test_a_case_with_no_real_end(tmp_path):
    (tmp_path / "system").mkdir()
    control = "startFrom startTime; startTime 0; endTime 1e10; deltaT 1; writeInterval 0.05;"
    (tmp_path / "system/controlDict").write_text(control)
    assert Case(tmp_path).schedule().write_interval == 0.05


def test_a_pattern_that_looks_ahead_is_refused_as_such():
    with pytest.raises(re.error, match="look-around"):
        matches("(?!atmosphere).*", "wall")


REPEATS = st.sampled_from(["", "", "*", "+", "?", "{2}", "{1,}", "{0,2}", "*?"])
PATTERNS = st.recursive(
    st.builds(
        "{}{}".format, st.sampled_from(["a", "b", ".", "[ab]", "[^a]", r"\.", r"\w"]), REPEATS
    ),
    lambda inner: (
        st.builds("{}{}".format, inner, inner)
        | st.builds("({}|{}){}".format, inner, inner | st.just(""), REPEATS)
    ),
    max_leaves=5,
)


@settings(max_examples=300)
@given(st.sampled_from(["", "^", "(?i)"]), PATTERNS, st.text("aAb.", max_size=5))
def test_patterns_match_as_pythons_do(start, pattern, name):
    assert matches(start + pattern, name) == bool(re.fullmatch(start + pattern, name))


def test_no_pattern_backtracks():
    assert not matches("(.*)*(a|a)+(.*)*x", "a" * 60)
    assert matches("(a?){999999999}", "aaa")
    for pattern in ("(" * 999 + ")" * 999, "(a", "a)", "*", "[a"):
        with pytest.raises(re.error):
            matches(pattern, "a")


def test_a_checkpoint_may_be_deflated_but_not_a_bomb(tmp_path):
    path, solver = tmp_path / "a.npz", column(cfd.Mesh.box((4, 4)), "cpu")
    solver.save(path)
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez_compressed(path, **arrays)
    np.testing.assert_array_equal(cfd.VofSolver.load(path, "cpu").pressure, solver.pressure)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_LZMA) as archive:
        archive.writestr("state.more.npy", "")
    with refused_in_little_memory("compressed in a way"):
        cfd.VofSolver.load(path, "cpu")
    path.write_bytes(zip_bomb())
    with refused_in_little_memory("expands to over 100 times"):
        cfd.VofSolver.load(path, "cpu")


def test_einsum_takes_many_operands_but_not_thousands():
    x = np.array([1.0, -1])
    assert tensor.einsum(",".join("i" * 512), *[x] * 512) == 2
    with pytest.raises(ng.InvalidArgumentError, match="at most 512 operands, got 4000"):
        tensor.einsum(",".join("i" * 4000), *[x] * 4000)


def test_a_nul_does_not_end_a_string():
    with pytest.raises(ng.InvalidArgumentError, match="subscripts has a NUL"):
        tensor.einsum("ij->i\0j", np.eye(2))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_pipe_or_a_huge_file_in_the_cache_is_passed_over(accelerator, tmp_path):
    code = f"""
        x = ng.asarray(np.float32([3, 4]), "{accelerator}")
        total = float(ng.linalg.dot(x, x))
        print(total, int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) < 2**21)
    """
    run_python(code, NAVATALA_GPU_CACHE_DIR=tmp_path)
    pipe, *others = tmp_path.iterdir()
    pipe.unlink()
    os.mkfifo(pipe)
    for path in others:
        os.truncate(path, 2**31)
    assert run_python(code, NAVATALA_GPU_CACHE_DIR=tmp_path) == "25.0 True"
