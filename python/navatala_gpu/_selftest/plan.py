"""From the names that the user gave to the checks that each device runs."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InvalidArgumentError
from ..runtime import Device
from ..runtime.capabilities import manifest
from .checks import CHECKS
from .entry import Check
from .report import Row, Status


@dataclass(frozen=True)
class Job:
    """A check in one dtype."""

    check: Check
    dtype: str

    def row(
        self, device: Device, status: Status, note: str | None = None, error: float | None = None
    ) -> Row:
        tolerance = self.check.tolerance.of(self.dtype)
        return Row(self.check.name, self.dtype, str(device), tolerance, status, error, note)


def _names_of(check: Check) -> tuple[str, ...]:
    """Such as linalg.gemm, linalg and gemm."""
    return check.operation.lower(), *check.operation.lower().split(".")


def _dtypes_of(check: Check) -> Sequence[str]:
    if check.dtypes:
        return check.dtypes
    by_backend = manifest()["operations"][check.operation]["backends"]
    return sorted({dtype for dtypes in by_backend.values() for dtype in dtypes})


def jobs(names: Sequence[str]) -> list[Job]:
    """With no names, all of them."""
    known = sorted({name for check in CHECKS for name in _names_of(check)})
    wanted = {name.lower().removeprefix("navatala_gpu."): name for name in names}
    for plain, name in wanted.items():
        if plain not in known:
            close = difflib.get_close_matches(plain, known, 1)
            advice = f"did you mean {close[0]}?" if close else "see 'navatala selftest --list'"
            raise InvalidArgumentError(f"there is no operation {name!r}; {advice}")
    chosen = (check for check in CHECKS if not wanted or wanted.keys() & _names_of(check))
    return [Job(check, dtype) for check in chosen for dtype in _dtypes_of(check)]
