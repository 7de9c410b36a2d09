"""Checkpoints: NumPy .npz files, which docs/CFD.md describes."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._files import open_atomically, os_errors_for
from ..errors import InvalidArgumentError, InvalidShapeError
from ._arguments import Reals, reals
from ._settings import Settings, checked_settings
from .mesh import Mesh

_FORMAT = "navatala cfd checkpoint"
_FORMAT_VERSION = 1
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
    OverflowError,
)


class Checkpoint(NamedTuple):
    mesh: Mesh
    settings: Settings
    dtype: str
    state: dict[str, Reals]


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    mesh = checkpoint.mesh._arguments()
    header = {
        "format": _FORMAT,
        "format_version": _FORMAT_VERSION,
        "dtype": checkpoint.dtype,
        "settings": checkpoint.settings,
        "patches": mesh.pop("patches"),
        "empty": mesh.pop("empty"),
    }
    arrays = {f"mesh.{name}": array for name, array in mesh.items()}
    arrays |= {f"state.{name}": array for name, array in checkpoint.state.items()}
    with os_errors_for(path), open_atomically(path) as stream:
        np.savez(stream, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


@contextmanager
def naming_the_checkpoint(
    path: Path, faults: tuple[type[Exception], ...] = (InvalidArgumentError, InvalidShapeError)
) -> Iterator[None]:
    try:
        yield
    except faults as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InvalidArgumentError(f"cannot load the checkpoint {path}: {cause}") from None


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Unlike numpy.load, it allocates no more than the file holds."""
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, by_columns, dtype = np.lib.format.read_array_header_1_0(member)
        return np.frombuffer(member.read(), dtype).reshape(shape, order="F" if by_columns else "C")


def read_checkpoint(path: Path) -> Checkpoint:
    with os_errors_for(path), path.open("rb") as stream, naming_the_checkpoint(path, _DAMAGE):
        if stream.read(2) != b"PK":
            raise ValueError("it is not a file that VofSolver.save wrote")
        archive = zipfile.ZipFile(stream)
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
        return Checkpoint(
            Mesh(**parts["mesh"], patches=header["patches"], empty=header["empty"]),
            checked_settings(header["settings"]),
            {"float32": "float32", "float64": "float64"}[header["dtype"]],
            {name: reals(array, name) for name, array in parts["state"].items()},
        )
