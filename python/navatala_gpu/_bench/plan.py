"""From what the user asked for to the cases that each device runs."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..errors import InvalidArgumentError
from . import user_kernel
from .entry import Case, Operation, Probe, Problem, Scale
from .matrices import cube_side
from .operations import OPERATIONS

_ALIASES = {"matmul": "gemm", "matvec": "spmv"}


@dataclass(frozen=True)
class Selection:
    """An empty list stands for the defaults."""

    operations: list[str] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    dtypes: list[str] = field(default_factory=list)
    only: str = ""


@dataclass(frozen=True)
class Job:
    """A case at one size."""

    operation: Operation
    case: Case
    size: int

    @property
    def name(self) -> str:
        is_power = self.size >= 1 << 16 and self.size.bit_count() == 1
        n = f"2^{self.size.bit_length() - 1}" if is_power else self.size
        label = self.case.label.format(n=n, side=cube_side(self.size))
        dtype = re.sub(r"(\w)[a-z]*", r"\1", self.case.dtype, count=1)
        return " ".join(filter(None, (self.operation.name, label, dtype)))

    def build(self) -> Problem | Probe:
        return self.operation.build(self.size, self.case.dtype, **self.case.options)


def operations_named(names: list[str]) -> list[Operation]:
    found = []
    for name in names or OPERATIONS:
        if user_kernel.is_file_name(name):
            found += user_kernel.operations_in(name)
        elif known := OPERATIONS.get(_ALIASES.get(name, name)):
            found.append(known)
        else:
            close = difflib.get_close_matches(name, [*OPERATIONS, *_ALIASES], 1)
            advice = f"did you mean {close[0]}?" if close else "see 'navatala bench --list'"
            raise InvalidArgumentError(f"there is no operation {name!r}; {advice}")
    return found


def _cases_of(operation: Operation, dtypes: list[str]) -> Iterator[Case]:
    """Those that already have a chosen dtype come first, since they carry the targets."""
    yield from (case for case in operation.cases if not dtypes or case.dtype in dtypes)
    for dtype in dtypes:
        if dtype in operation.dtypes:
            yield from (replace(case, dtype=dtype, targets=()) for case in operation.cases)


def jobs(selection: Selection, scale: Scale) -> list[Job]:
    found: dict[str, Job] = {}
    for operation in operations_named(selection.operations):
        for case in _cases_of(operation, selection.dtypes):
            sizes = getattr(case, scale)
            defaults = (sizes,) if isinstance(sizes, int) else sizes
            for size in (selection.sizes or defaults) if defaults else ():
                # A target holds only at the size for which it was set.
                job = Job(operation, case if size in defaults else replace(case, targets=()), size)
                if job.name not in found or (job.case.targets and not found[job.name].case.targets):
                    found[job.name] = job
    return [job for name, job in found.items() if re.search(selection.only, name)]
