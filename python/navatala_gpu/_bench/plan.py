"""From what the user asked for to the cases that each device runs."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import linalg, sparse, tensor
from ..errors import InvalidArgumentError
from . import user_kernel
from .entry import Case, Operation, Probe, Problem, Scale
from .matrices import cube_side
from .operations import MACHINE_LEARNING, OPERATIONS

# The operations that each name stands for. The library's own names serve too.
_NAMES = {
    **{name: [name] for name in OPERATIONS},
    **{
        f"{prefix}.{name}": [name]
        for prefix, module in {"linalg": linalg, "sparse": sparse, "tensor": tensor}.items()
        for name in OPERATIONS
        if hasattr(module, name)
    },
    **{name: ["dam_break", "dam_break_3d"] for name in ("cfd", "vof")},
    "ml": MACHINE_LEARNING,
    "tensor": [
        "permute",
        "reduction",
        "elementwise",
        "contraction",
        "conv2d",
        "softmax",
        "attention",
    ],
    "tensor.reduce": ["reduction"],
    **{
        name: ["contraction"] for name in ("einsum", "contract", "tensor.einsum", "tensor.contract")
    },
    "matmul": ["gemm"],
    "matvec": ["spmv"],
    **{name: ["amg_setup", "amg_update", "amg_solve"] for name in ("amg", "sparse.amg")},
    "add": ["sparse_add"],
    "sparse.add": ["sparse_add"],
    "sparse.matmul": ["spmv", "spmm", "spgemm"],
}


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
        template = self.case.label.replace("{n}^", "({n})^") if is_power else self.case.label
        most = min(self.case.options.get("most", self.size), self.size)
        label = template.format(n=n, side=cube_side(self.size), most=most)
        dtype = re.sub(r"(\w)[a-z]*", r"\1", self.case.dtype, count=1)
        return " ".join(filter(None, (self.operation.name, label, dtype)))

    def build(self) -> Problem | Probe:
        return self.operation.build(self.size, self.case.dtype, **self.case.options)


def _operations_named(name: str, files: list[Path]) -> list[Operation]:
    if user_kernel.is_file_name(name):
        return user_kernel.operations_in(name, files)
    plain = name.lower().removeprefix("navatala_gpu.")
    if plain in _NAMES:
        return [OPERATIONS[known] for known in _NAMES[plain]]
    close = difflib.get_close_matches(plain, _NAMES, 1)
    advice = f"did you mean {close[0]}?" if close else "see 'navatala bench --list'"
    raise InvalidArgumentError(f"there is no operation {name!r}; {advice}")


def _operations(selection: Selection) -> Iterator[Operation]:
    if not selection.operations:
        yield from OPERATIONS.values()
    files = user_kernel.files_in(selection.operations)
    for name in selection.operations:
        named = _operations_named(name, files)
        offered = {d for op in named for d in (*op.dtypes, *(case.dtype for case in op.cases))}
        if selection.dtypes and offered.isdisjoint(selection.dtypes):
            raise InvalidArgumentError(
                f"--dtype leaves no case of {name}, which has "
                + (", ".join(sorted(offered - {""})) or "no dtype")
            )
        yield from named


def _cases_of(operation: Operation, dtypes: list[str]) -> Iterator[Case]:
    """Those that already have a chosen dtype come first, since they carry the targets."""
    yield from (case for case in operation.cases if not dtypes or case.dtype in dtypes)
    for dtype in dtypes:
        if dtype in operation.dtypes:
            yield from (replace(case, dtype=dtype, targets=()) for case in operation.cases)


def jobs(selection: Selection, scale: Scale) -> list[Job]:
    found: dict[str, Job] = {}
    for operation in _operations(selection):
        for case in _cases_of(operation, selection.dtypes):
            sizes = getattr(case, scale)
            defaults = (sizes,) if isinstance(sizes, int) else sizes
            for size in (selection.sizes or defaults) if defaults else ():
                # A target holds only at the size for which it was set.
                job = Job(operation, case if size in defaults else replace(case, targets=()), size)
                if job.name not in found or (job.case.targets and not found[job.name].case.targets):
                    found[job.name] = job
    return [job for name, job in found.items() if re.search(selection.only, name)]
