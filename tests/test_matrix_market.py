"""The Matrix Market reader and writer."""

import bz2
import errno
import gzip
import lzma
import os
import re
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import navatala_gpu as ng
from navatala_gpu import errors
from navatala_gpu.sparse import CSRMatrix, read_matrix_market, write_matrix_market
from navatala_gpu.sparse import _matrix_market_reader as reader
from navatala_gpu.sparse import _matrix_market_syntax as syntax
from navatala_gpu.sparse import _matrix_market_writer as writer


def mtx(kind, *lines):
    return "\n".join([f"%%MatrixMarket matrix {kind}", *lines, ""])


REAL = "coordinate real general"
SYMMETRIC = "coordinate real symmetric"
SKEW = "coordinate real skew-symmetric"
ARRAY = "array real general"
CLEAN = mtx(REAL, "% a comment", "2 3 3", "1 1 150.0", "2 3 -0.25", "1 2 4")
CLEAN_VALUES = [[150, 4, 0], [0, 0, -0.25]]
LIMIT = 2**31 - 2**16
DATA = os.environ.get("NAVATALA_TEST_DATA")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("read") / "a.mtx"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_matrix_market(path)

    return read


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.mtx"


def dense(matrix):
    return matrix.to_scipy().toarray() if isinstance(matrix, CSRMatrix) else matrix


def assert_refused(read, content, line, cause):
    with pytest.raises(errors.InvalidArgumentError) as caught:
        read(content)
    assert re.fullmatch(rf".*a\.mtx, line {line}: .*{re.escape(cause)}.*", str(caught.value))


def assert_same_bits(actual, expected):
    assert actual.shape == expected.shape
    assert actual.tobytes() == expected.astype(np.float64).tobytes()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (mtx(SKEW, "2 2 1", "2 1 3"), [[0, -3], [3, 0]]),
        (mtx(SKEW, "2 2 2", "1 1 0", "1 2 -3"), [[0, -3], [3, 0]]),
        (mtx("array real skew-symmetric", "2 2", "3"), [[0, -3], [3, 0]]),
        (mtx("array real skew-symmetric", "3 3", *"123"), [[0, -1, -2], [1, 0, -3], [2, 3, 0]]),
        (mtx("array real skew-symmetric", "1 1"), [[0]]),
        (mtx("array integer symmetric", "3 3", *"123456"), [[1, 2, 3], [2, 4, 5], [3, 5, 6]]),
        (mtx(ARRAY, "2 3", *"123456"), [[1, 3, 5], [2, 4, 6]]),
        (mtx(SYMMETRIC, "2 2 2", "1 1 5", "1 2 3"), [[5, 3], [3, 0]]),
        (mtx("coordinate real hermitian", "2 2 1", "2 1 3"), [[0, 3], [3, 0]]),
        (mtx("coordinate pattern symmetric", "2 2 2", "1 1", "2 1"), [[1, 1], [1, 0]]),
        (mtx("coordinate integer general", "1 2 2", "1 1 -7", f"1 2 {2**70}"), [[-7, 2.0**70]]),
        (mtx("coordinate unsigned-integer general", "1 1 1", "1 1 7"), [[7]]),
        (
            mtx("array double general", "4 1", ".5", "-5.", "5.e1", "1e-999"),
            [[0.5], [-5], [50], [0]],
        ),
        (mtx(ARRAY, "1 3", "-INF", "+Infinity", "nan"), [[-np.inf, np.inf, np.nan]]),
        (mtx(REAL, "0 0 0"), np.zeros((0, 0))),
        (mtx(SYMMETRIC, "3 3 0"), np.zeros((3, 3))),
        (mtx(ARRAY, "0 2"), np.zeros((0, 2))),
        (mtx(ARRAY, "2 0"), np.zeros((2, 0))),
    ],
)
@pytest.mark.edge_case("Symmetry")
def test_every_kind_of_file(read, content, expected):
    matrix = read(content)
    assert isinstance(matrix, np.ndarray if "array" in content else CSRMatrix)
    np.testing.assert_array_equal(dense(matrix), np.array(expected, np.float64), strict=True)


def test_rows_are_sorted_and_summed_and_keep_their_zeros(read):
    matrix = read(mtx(REAL, "2 3 6", "1 3 1", "2 2 5", "1 1 0", "1 3 2", "2 2 -5", "2 1 4"))
    assert (matrix.backend, matrix.dtype) == ("cpu", "float64")
    assert matrix.row_offsets.to_numpy().tolist() == [0, 2, 4]
    assert matrix.col_indices.to_numpy().tolist() == [0, 2, 0, 1]
    assert (matrix @ np.array([1.0, 2, 3])).tolist() == [9, 4]


AS_SAVED = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Latin-1 comment": CLEAN.replace("comment", "caf\xe9").encode("latin-1"),
    "upper case": CLEAN.upper(),
    "lower case": CLEAN.lower(),
    "tabs": CLEAN.replace(" ", "\t"),
    "blank and indented": "\n " + CLEAN.replace("\n", " \n\n \t\n  "),
    "wide columns": CLEAN.replace(" ", " " * 200),
    "Fortran": CLEAN.replace("150.0", "1.5D+02").replace("-0.25", "-.25d0"),
    "plus signs": CLEAN.replace("1 2 4", "+1 +2 +4e+0"),
    "no final newline": CLEAN.rstrip(),
    "final space": CLEAN.rstrip() + " ",
    "comments among the entries": CLEAN.replace("1 2 4", "% inf\n1 2 4 % 5\n%"),
    "gzip without the suffix": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(CLEAN[:70].encode()) + gzip.compress(CLEAN[70:].encode()),
}


@pytest.mark.parametrize("name", AS_SAVED)
@pytest.mark.edge_case("As people save it")
def test_files_as_people_save_them(read, name):
    assert dense(read(AS_SAVED[name])).tolist() == CLEAN_VALUES


def test_plain_text_under_a_gzip_name(tmp_path):
    (tmp_path / "a.mtx.gz").write_text(CLEAN)
    assert dense(read_matrix_market(str(tmp_path / "a.mtx.gz"))).tolist() == CLEAN_VALUES


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("1 1 \u22121", "is not a number"),
        ("1 1 1,5", "decimal point"),
        *(
            (f"1 1 {value}", f"the value {value!a} is not a number")
            for value in ("1.5x", "1.2.3", "1e", "1e+", "1.5-100", "--1", ".", "0x1", "5%", "infx")
        ),
        ("1 1 1e999", "too large for float64"),
        ("1 1 1 2", "the field is real"),
        ("1 1", "expected 'row column value'"),
        ("1 1.5", "expected 'row column value'"),
        ("1,1,1", "expected 'row column value'"),
        ("1 1.5 2", "the column must be a whole number"),
        ("-1 1 2", "the row must be a whole number"),
        ("0 1 2", "entry (0, 1) is outside the 2 x 3 matrix"),
        ("3 1 2", "entry (3, 1) is outside"),
        ("1 4 2", "entry (1, 4) is outside"),
        (f"1 {2**32 + 1} 2", "entry (1, 4294967297) is outside"),
        ("1 1 1\0", "NUL"),
    ],
)
def test_a_bad_entry_is_named(read, entry, cause):
    assert_refused(read, mtx(REAL, "2 3 3", "2 2 inf", "", entry, "2 1 1"), 5, cause)


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("", 1, "ends before its banner"),
        ("2 2 1\n1 1 1\n", 1, "expected a banner"),
        (CLEAN.encode("utf-16-le"), 1, "expected a banner"),
        (mtx("coordinate real"), 1, "must have four words"),
        (mtx(f"{REAL} caf\xe9"), 1, "but has 5"),
        (mtx("coordinate real upper"), 1, "symmetry must be"),
        (CLEAN.replace("matrix", "vector"), 1, "object must be matrix"),
        (mtx("coordinate complex hermitian", "1 1 1", "1 1 1 0"), 1, "is complex"),
        (mtx("array Complex general", "1 1", "1 0"), 1, "is complex"),
        (mtx("array pattern general", "1 1"), 1, "pattern has no values"),
        (mtx("coordinate pattern skew-symmetric", "2 2 0"), 1, "pattern has no values"),
        (mtx(REAL, "% only this"), 3, "ends before its sizes"),
        (mtx(REAL, "2 2"), 2, "'rows columns entries'"),
        (mtx(REAL, "2 -2 0"), 2, "'rows columns entries'"),
        (mtx(ARRAY, "2 2 4"), 2, "'rows columns'"),
        (
            mtx(REAL, "2 2 3", "1 1 1", "2 2 1"),
            2,
            "3 entries are declared, but the file ends after 2",
        ),
        (mtx(REAL, "2 2 1", "1 1 1", "2 2 1"), 4, "more entries than the 1 declared"),
        (mtx("array real symmetric", "2 2", *"12"), 2, "ends after 2"),
        (mtx("array real symmetric", "2 2", *"1223"), 6, "more entries"),
        (mtx(ARRAY, "2 1", "1 2", "3 4"), 3, "expected 'value'"),
        (mtx("coordinate integer general", "1 1 1", "1 1 1.5"), 3, "the field is integer"),
        (mtx("coordinate pattern general", "1 1 1", "1 1 5"), 3, "the field is pattern"),
        (mtx(SYMMETRIC, "2 3 0"), 2, "must be square"),
        (mtx(SYMMETRIC, "2 2 3", "2 1 1", "1 1 1", "1 2 1"), 5, "one triangle"),
        (mtx(SKEW, "2 2 2", "2 1 1", "2 2 1"), 4, "diagonal"),
    ],
)
@pytest.mark.edge_case("As people save it", "Lies")
def test_a_bad_file_is_named(read, content, line, cause):
    assert_refused(read, content, line, cause)


@pytest.mark.parametrize(
    ("kind", "sizes", "cause"),
    [
        (REAL, f"2 2 {10**12}", "1,000,000,000,000 entries are over the limit of 2,147,418,111"),
        (REAL, f"2 2 {LIMIT}", "over the limit"),
        (REAL, f"2 2 {LIMIT - 1}", "the file ends after 1"),
        (REAL, f"{LIMIT} 2 1", "rows are over the limit"),
        (REAL, f"2 {LIMIT} 1", "columns are over the limit"),
        (REAL, f"{10**9} 2 1", "empty rows"),
        (REAL, f"{10**9} 2 {10**9}", "the file ends after 1"),
        (SYMMETRIC, f"99999 99999 {2**30 + 10**5}", "with the other triangle"),
        (ARRAY, "1000000 1000000", "over the limit"),
        (ARRAY, "40000 40000", "the file ends after 1"),
    ],
)
@pytest.mark.edge_case("Lies")
def test_huge_sizes_allocate_nothing(read, kind, sizes, cause):
    tracemalloc.start()
    try:
        assert_refused(read, mtx(kind, sizes, "1" if kind == ARRAY else "1 1 1"), 2, cause)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_the_widest_matrix_reads(read):
    matrix = read(mtx(REAL, f"1 {LIMIT - 1} 1", f"1 {LIMIT - 1} 5"))
    assert matrix.col_indices.to_numpy().tolist() == [LIMIT - 2]


def test_the_limit_counts_the_other_triangle(read, monkeypatch):
    monkeypatch.setattr(syntax, "SIZE_LIMIT", 5)
    content = mtx(SYMMETRIC, "3 3 3", "2 1 1", "3 1 1", "3 2 1")
    assert_refused(read, content, 2, "6 entries, with the other triangle")


@pytest.mark.parametrize(
    ("start", "filler", "cause"),
    [
        ("", b"\0", "line is too long"),
        (mtx(REAL), b"%\n", "too much padding"),
        (CLEAN, b" ", "line is too long"),
        (CLEAN, b"\n", "too much padding"),
        (CLEAN, b"1 1 1\n", "more entries"),
    ],
)
def test_a_gzip_bomb_is_not_expanded(read, start, filler, cause):
    bomb = gzip.compress(start.encode()) + gzip.compress(filler * 2**20) * 1000
    assert_refused(read, bomb, r"\d+", cause)


def test_an_archive_is_named(read, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.mtx").write_text(CLEAN)
    packed = {"bzip2": bz2.compress(CLEAN.encode()), "xz": lzma.compress(CLEAN.encode())}
    for kind, layout in {"tar archive": "gztar", "zip archive": "zip"}.items():
        packed[kind] = Path(
            shutil.make_archive(tmp_path / "a", layout, tmp_path / "in")
        ).read_bytes()
    for kind, content in packed.items():
        with pytest.raises(errors.InvalidArgumentError, match=f"{kind}; unpack it first"):
            read(content)


def test_damaged_gzip(read):
    whole = gzip.compress(CLEAN.encode())
    wrong_checksum = whole[:-8] + bytes(4) + whole[-4:]
    bad_block = whole[:10] + b"\xff" + whole[11:]
    for content in [wrong_checksum, bad_block, *(whole[:end] for end in range(2, len(whole)))]:
        with pytest.raises(errors.InvalidArgumentError, match=r"a\.mtx: the gzip data is damaged"):
            read(content)


@pytest.mark.parametrize("block", [1, 7, 64])
def test_state_carries_across_blocks(read, monkeypatch, block):
    monkeypatch.setattr(reader, "_BLOCK_CHARACTERS", block)
    entries = [f"{row} 1 {row}\r" for row in range(1, 41)]
    matrix = dense(read(mtx(SYMMETRIC, "40 40 40", *entries)))
    assert matrix[0].tolist() == matrix[:, 0].tolist() == list(range(1, 41))
    assert_refused(read, mtx(SYMMETRIC, "40 40 41", *entries, "1 2 3"), 43, "one triangle")


def test_a_fault_deep_in_a_large_file(read):
    lines = ["1 1 0.123456789012345678"] * 200_000
    assert dense(read(mtx(REAL, "1 1 200000", *lines))) == pytest.approx(24691.3578)
    lines[190_000] = "1 1 0,5"
    assert_refused(read, mtx(REAL, "1 1 200000", *lines), 190_003, "'0,5'")


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*"0123456789", *"..--+eE ,", "1" * 70]), max_size=7).map("".join),
    st.integers(0, 70),
)
def test_a_value_is_read_as_python_reads_it_or_refused(read, word, indent):
    content = mtx(REAL, "1 1 1", f"{' ' * indent}1 1 {word}")
    try:
        expected = float(word)
    except ValueError:
        expected = np.inf
    if np.isinf(expected):
        assert_refused(read, content, 3, "")
    else:
        assert_same_bits(read(content).values.to_numpy(), np.array([expected]))


def test_ordinary_lines_take_the_fast_path():
    lines = b"1 22 -1.5e-07\n\n  333\t4  .5E+3 \n5 6 7.\n" * 100
    assert syntax.count_plain_entries(lines, syntax.parse_banner(mtx(REAL).encode())) == 300


@pytest.mark.parametrize("call", [read_matrix_market, lambda p: write_matrix_market(p, np.ones(1))])
def test_failures_of_the_system(call, tmp_path, monkeypatch):
    with pytest.raises(errors.NotFoundError, match=r"missing.a\.mtx'"):
        call(tmp_path / "missing" / "a.mtx")
    with pytest.raises((errors.NavatalaIOError, errors.PermissionDeniedError), match=tmp_path.name):
        call(tmp_path)
    with pytest.raises(errors.InvalidDTypeError, match="path must be"):
        call(3)

    def deny(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "open", deny)
    with pytest.raises(errors.PermissionDeniedError, match=r"a\.mtx'"):
        call(tmp_path / "a.mtx")


def test_special_values_read_back(path, dtype):
    limits = np.finfo(dtype)
    specials = [np.nan, -np.nan, np.inf, -np.inf, -0.0, 0.0, limits.max, limits.smallest_subnormal]
    values = np.array([0.1, *specials], dtype)
    write_matrix_market(path, values)
    assert_same_bits(read_matrix_market(path), values[:, None])
    write_matrix_market(path, sp.csr_array((values, range(9), [0, 9])))
    assert_same_bits(read_matrix_market(path).values.to_numpy(), values)


@given(
    arrays(
        st.sampled_from(["f2", "f4", "f8", ">f8", "i4", "u1", "?"]),
        array_shapes(min_dims=2, max_dims=2, min_side=0),
    )
)
def test_any_array_reads_back(tmp_path, array):
    array[np.isnan(array)] = 0
    write_matrix_market(tmp_path / "a.mtx", array[::-1])
    assert_same_bits(read_matrix_market(tmp_path / "a.mtx"), array[::-1])


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
@pytest.mark.parametrize("name", ["a.mtx", "a.mtx.gz", "a.txt"])
def test_scipy_matrices_read_back(tmp_path, random, monkeypatch, layout, name):
    monkeypatch.setattr(writer, "_BLOCK_ENTRIES", 7)
    matrix = sp.random_array((9, 12), density=0.3, rng=random, format=layout)
    write_matrix_market(tmp_path / name, matrix)
    assert os.listdir(tmp_path) == [name]
    assert_same_bits(dense(read_matrix_market(tmp_path / name)), matrix.toarray())
    assert_same_bits(scipy.io.mmread(tmp_path / name, spmatrix=False).toarray(), matrix.toarray())


def test_matrices_and_tensors_on_a_device(path, device, random, monkeypatch):
    monkeypatch.setattr(writer, "_BLOCK_ENTRIES", 7)
    array = random.standard_normal((4, 5), np.float32)
    write_matrix_market(path, CSRMatrix.from_scipy(sp.csr_array(array), device))
    assert_same_bits(dense(read_matrix_market(path)), array)
    write_matrix_market(path, ng.asarray(array, device))
    assert_same_bits(read_matrix_market(path), array)


def test_the_text_that_is_written(path):
    matrix = sp.csr_array(([1.0, 2, 4], [1, 0, 1], [0, 3, 3]))
    write_matrix_market(path, matrix, comment="caf\xe9\r1 1 1")
    expected = mtx(REAL, "% caf\xe9", "% 1 1 1", "2 2 2", "1 1 2", "1 2 5")
    assert path.read_bytes() == expected.encode()
    assert matrix.indices.tolist() == [1, 0, 1]
    write_matrix_market(path, sp.csr_array((2, 3)))
    assert path.read_text() == mtx(REAL, "2 3 0")


@pytest.mark.parametrize(
    ("matrix", "error"),
    [
        (np.ones(2, complex), errors.InvalidDTypeError),
        (sp.eye_array(2, dtype=complex), errors.InvalidDTypeError),
        (np.ma.ones(2), errors.InvalidDTypeError),
        ("text", errors.InvalidDTypeError),
        (np.ones(()), errors.InvalidShapeError),
        (np.ones((2, 2, 2)), errors.InvalidShapeError),
        (np.broadcast_to(1.0, (2**16, 2**16)), errors.InvalidShapeError),
        (sp.coo_array((2**40, 1)), errors.InvalidShapeError),
        (np.array([2**53 + 1]), errors.InvalidArgumentError),
        (sp.csr_array(([1.0], [5], [0, 1]), shape=(1, 2)), errors.InvalidArgumentError),
        (sp.csc_array(([1.0], [10**9], [0, 1]), shape=(2, 1)), errors.InvalidArgumentError),
        (sp.coo_array((2**26 + 1, 1)), errors.InvalidShapeError),
        (sp.csr_array([[2**53 + 1]]), errors.InvalidArgumentError),
        (sp.lil_array([[-(2**53) - 1]]), errors.InvalidArgumentError),
        (sp.coo_array(([2**53, 1], ([0, 0], [0, 0]))), errors.InvalidArgumentError),
    ],
)
def test_what_cannot_be_written(path, matrix, error):
    with pytest.raises(error):
        write_matrix_market(path, matrix)
    assert not path.exists()


def test_integer_duplicates_do_not_wrap(path):
    write_matrix_market(path, sp.coo_array((np.int8([100, 100]), ([0, 0], [0, 0]))))
    assert dense(read_matrix_market(path)).tolist() == [[200]]


def test_the_longest_comment_reads_back(path):
    for character in "\n", "\ud800":
        write_matrix_market(path, np.ones(1), comment=character * 2**17)
        assert read_matrix_market(path).tolist() == [[1]]
    with pytest.raises(errors.InvalidArgumentError, match="comment is over the limit"):
        write_matrix_market(path, np.ones(1), comment="x" * (2**17 + 1))


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(writer, "_entry_lines", fail)
    with pytest.raises(errors.NavatalaIOError, match=r"No space.*out\.mtx'"):
        write_matrix_market(path, np.ones(3))
    assert path.read_text() == "old"
    assert os.listdir(path.parent) == [path.name]


def test_importing_sparse_leaves_scipy_unloaded():
    program = "import sys, navatala_gpu.sparse; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.skipif(not DATA, reason="NAVATALA_TEST_DATA is not set")
def test_published_matrices_against_scipy():
    files = sorted(Path(DATA, "matrices").glob("*.mtx*"))
    assert files
    for file in files:
        expected = scipy.io.mmread(file, spmatrix=False)
        if expected.dtype.kind == "c":
            with pytest.raises(errors.InvalidArgumentError, match="is complex"):
                read_matrix_market(file)
        elif isinstance(expected, np.ndarray):
            np.testing.assert_array_equal(read_matrix_market(file), expected, strict=True)
        else:
            actual, expected = read_matrix_market(file).to_scipy(), expected.tocsr()
            assert actual.shape == expected.shape
            for part in ("indptr", "indices", "data"):
                assert np.array_equal(getattr(actual, part), getattr(expected, part)), file.name
