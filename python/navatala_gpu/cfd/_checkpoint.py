"""Checkpoints: NumPy .npz files, which docs/CFD.md describes."""

import io
import json
import re
import secrets
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from .._files import EXPANDS_TOO_FAR, expands_too_far, open_atomically, os_errors_for
from .._ranks import Ranks
from ..errors import InvalidArgumentError, InvalidShapeError
from ._arguments import indices, reals
from ._parts import CELL_WIDTHS, FLUX, Part, State, flux_length
from ._settings import Settings, checked_settings
from .mesh import Mesh

_FORMAT = "navatala cfd checkpoint"
_FORMAT_VERSION = 1
_STAMP = "[0-9a-f]{16}"
# What zipfile, NumPy and JSON raise for damaged bytes, and what misshapen contents lead to.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    OverflowError,
)


class Checkpoint(NamedTuple):
    mesh: Mesh
    settings: Settings
    dtype: str
    state: State


def _part_path(path: Path, stamp: str, rank: int) -> Path:
    return path.with_name(f"{path.name}.parts") / f"{stamp}-{rank}.npz"


def _write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with os_errors_for(path), open_atomically(path) as stream:
        np.savez(stream, **arrays)


def _remove_parts(path: Path, is_stale: Callable[[str], bool]) -> None:
    folder = _part_path(path, "", 0).parent
    with suppress(OSError):
        for file in folder.iterdir():
            if (found := re.fullmatch(rf"({_STAMP})-\d+\.npz", file.name)) and is_stale(found[1]):
                file.unlink()
        folder.rmdir()


def write_checkpoint(
    path: Path, checkpoint: Checkpoint, parts: dict[str, Any] | None = None
) -> None:
    mesh = checkpoint.mesh._arguments()
    header = {
        "format": _FORMAT,
        "format_version": _FORMAT_VERSION,
        "dtype": checkpoint.dtype,
        "settings": checkpoint.settings,
        "patches": mesh.pop("patches"),
        "empty": mesh.pop("empty"),
        "parts": parts,
    }
    arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    arrays |= {f"mesh.{name}": array for name, array in mesh.items()}
    arrays |= {f"state.{name}": array for name, array in checkpoint.state.items()}
    _write_arrays(path, arrays)
    _remove_parts(path, lambda stamp: parts is None or stamp != parts["stamp"])


def write_parts(
    path: Path, ranks: Ranks, part: Part, state: State, whole: Callable[[State], Checkpoint]
) -> None:
    """Each rank writes its own fields under a new stamp. Only then does rank 0 replace `path`."""
    stamp = ranks.broadcast(secrets.token_hex(8))
    arrays: dict[str, Any] = {"cells": part.own_cells, "faces": part.faces[: len(state[FLUX])]}
    arrays |= {name: state[name][: width * part.n_cells] for name, width in CELL_WIDTHS.items()}
    arrays[FLUX] = state[FLUX]
    own = _part_path(path, stamp, ranks.rank)
    try:
        with ranks.together("parts"):
            with os_errors_for(path):
                own.parent.mkdir(exist_ok=True)
            _write_arrays(own, arrays)
    except BaseException:
        _remove_parts(path, stamp.__eq__)
        raise
    if ranks.is_root:
        numbers = {name: values for name, values in state.items() if name not in arrays}
        try:
            write_checkpoint(path, whole(numbers), {"stamp": stamp, "count": ranks.size})
        except OSError:
            # Only then is it certain that `path` does not name them.
            _remove_parts(path, stamp.__eq__)
            raise


@contextmanager
def naming_the_checkpoint(
    path: Path, faults: tuple[type[Exception], ...] = (InvalidArgumentError, InvalidShapeError)
) -> Iterator[None]:
    try:
        yield
    except faults as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InvalidArgumentError(f"cannot load the checkpoint {path}: {cause}") from None


def _archive(stream: BinaryIO) -> zipfile.ZipFile:
    """One whose members are of a size that the file can account for."""
    size, archive = stream.seek(0, io.SEEK_END), zipfile.ZipFile(stream)
    members = archive.infolist()
    # zipfile expands the other kinds without a bound.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise ValueError("it is compressed in a way that NumPy does not write")
    if expands_too_far(size, sum(member.file_size for member in members)):
        raise ValueError(f"it {EXPANDS_TOO_FAR}")
    return archive


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Unlike numpy.load, it allocates no more than the file holds."""
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, by_columns, dtype = np.lib.format.read_array_header_1_0(member)
        data = member.read(archive.getinfo(name).file_size)
        return np.frombuffer(data, dtype).reshape(shape, order="F" if by_columns else "C")


def _read_part(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as stream, _archive(stream) as archive:
            return {n.removesuffix(".npy"): _read_array(archive, n) for n in archive.namelist()}
    except OSError as error:
        raise ValueError(f"cannot read its part {path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise ValueError(f"its part {path} is damaged: {error}") from None


def _joined_parts(path: Path, listed: dict[str, Any], mesh: Mesh) -> State:
    """NaN is left wherever no part has a value, and a flow refuses that."""
    if not re.fullmatch(_STAMP, listed["stamp"]):
        raise ValueError(f"its parts cannot have the stamp {listed['stamp']!r}")
    rows = {FLUX: flux_length(mesh)} | dict.fromkeys(CELL_WIDTHS, mesh.n_cells)
    state = {name: np.empty((0, 1)) for name in CELL_WIDTHS} | {
        FLUX: np.full((rows[FLUX], 1), np.nan)
    }
    for name in mesh.empty:
        state[FLUX][mesh.patches[name][mesh.patches[name] < rows[FLUX]]] = 0
    for rank in range(listed["count"]):
        arrays = _read_part(_part_path(path, listed["stamp"], rank))
        for name, width in (CELL_WIDTHS | {FLUX: 1}).items():
            values = reals(arrays[name], name)
            if values.size:
                places = indices(arrays["faces" if name == FLUX else "cells"], "a part's numbers")
                if not len(state[name]):
                    state[name] = np.full((rows[name], width), np.nan)
                state[name][places] = values.reshape(len(places), width)
    return {name: values.ravel() for name, values in state.items()}


def read_checkpoint(path: Path) -> Checkpoint:
    with os_errors_for(path), path.open("rb") as stream, naming_the_checkpoint(path, _DAMAGE):
        if stream.read(2) != b"PK":
            raise ValueError("it is not a file that VofSolver.save wrote")
        archive = _archive(stream)
        names = archive.namelist()
        header = (
            json.loads(_read_array(archive, "header.npy").tobytes())
            if "header.npy" in names
            else {}
        )
        if header.get("format") != _FORMAT:
            raise ValueError("it is not a file that VofSolver.save wrote")
        if header["format_version"] != _FORMAT_VERSION:
            raise ValueError(
                f"its format is version {header['format_version']}, and this release reads "
                f"{_FORMAT_VERSION}; upgrade navatala_gpu"
            )
        parts: dict[str, dict[str, np.ndarray]] = {"mesh": {}, "state": {}}
        for name in names:
            part, _, key = name.removesuffix(".npy").partition(".")
            if part in parts:
                parts[part][key] = _read_array(archive, name)
        mesh = Mesh(**parts["mesh"], patches=header["patches"], empty=header["empty"])
        state = {name: reals(array, name) for name, array in parts["state"].items()}
        if listed := header.get("parts"):
            state |= _joined_parts(path, listed, mesh)
        return Checkpoint(
            mesh,
            checked_settings(header["settings"]),
            {"float32": "float32", "float64": "float64"}[header["dtype"]],
            state,
        )
