"""The words in which an operation is entered in the benchmark."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from ..runtime import Device
from .results import Metric, Row

Call = Callable[[], Any]
Scale = Literal["large", "moderate", "tiny"]
Sizes = int | tuple[int, ...]
REALS = ("float32", "float64")
FLOATS = (*REALS, "float16")
CPU_BACKEND = "the cpu backend"


@dataclass(frozen=True)
class Target:
    """A bound on one figure, for the backends in `on`. `peer` narrows a speedup to that peer."""

    metric: Metric
    bound: float
    on: tuple[str, ...] = ("cuda",)
    peer: str = ""
    # A part of the device's name, since a bound in seconds holds for one model only.
    card: str = ""


def share_of_cuda(bound: float) -> Target:
    """For the other backends that run on NVIDIA's cards."""
    return Target("share_of_cuda", bound, ("opencl", "vulkan"))


NEAR_CUDA = share_of_cuda(0.85)
NEAR_OUR_CUDA = replace(NEAR_CUDA, bound=0.8)
NEAR_COPY = (Target("share_of_copy", 0.9), NEAR_CUDA)


def cpu_speedup(bound: float, peer: str = "") -> Target:
    return Target("speedup", bound, ("cpu",), peer)


@dataclass(frozen=True)
class Case:
    """The default sizes for a large GPU, for the CPU or a small GPU, and for a software device.

    In `label`, {n} is the size, {side} its cube root, and {most} that option capped at the size.
    `options` go to the operation's function.
    """

    large: Sizes = ()
    moderate: Sizes = ()
    tiny: Sizes = ()
    label: str = "{n}"
    dtype: str = "float32"
    targets: Sequence[Target] = ()
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Written:
    """An argument that the call changes, so that each contender gets a copy of its own."""

    initial: Any
    # Whether it is put back before each call, because the work may depend on what it holds.
    restored: bool = False


@dataclass(frozen=True)
class Prepared:
    """A contender with work to do beforehand. `make` takes what a peer takes, and gives a call."""

    make: Callable[..., Call]


Function = Callable[..., Any] | Prepared


@dataclass(frozen=True)
class Problem:
    """One case's inputs on the host, and everything that is raced on them."""

    arguments: Sequence[Any]
    # Takes the arguments, on the device, and returns the output, or a call that gives it untimed.
    ours: Function
    # Takes that output, on the host, after exactly one call.
    error: Callable[[Any], float]
    tolerance: float = 0
    # The first word of a name is the library. Its module comes before the arguments; for
    # "navatala", the device does.
    peers: Mapping[str, Function] = field(default_factory=dict)
    bytes_moved: int = 0
    flops: int = 0
    # Whether `error` takes only checks.sample() of the output.
    sampled: bool = False
    # The time is given for each of this many launches in a call.
    launches: int = 1
    # Says whether our kernel or a vendor's library has just run.
    route: Callable[[], str | None] = lambda: "portable"
    checked_against: str | None = None
    # The output is (x, iterations), peers must meet the same tolerance, and calls are few.
    is_solver: bool = False
    # Each contender's time is divided by its own iterations.
    per_iteration: bool = False
    # With this, the peak memory is measured, and given as a multiple of this many bytes.
    memory_unit: int = 0
    # Whether scikit-learn runs beside a GPU too. At a GPU's sizes it may take minutes.
    races_host: bool = False
    # Words to stand beside a row that has been timed.
    comparison: Callable[[Row, Device], str | None] = lambda row, device: None


@dataclass(frozen=True)
class Probe:
    """What cannot be repeated, or is too long to. It times itself, and fills in its row."""

    run: Callable[[Device, Row], None]


@dataclass(frozen=True)
class Operation:
    name: str
    # One line, which says what the size n means.
    summary: str
    build: Callable[..., Problem | Probe]
    cases: Sequence[Case]
    dtypes: Sequence[str]


OPERATIONS: dict[str, Operation] = {}
_Build = TypeVar("_Build", bound=Callable[..., Problem | Probe])


def operation(*cases: Case, dtypes: Sequence[str] = REALS) -> Callable[[_Build], _Build]:
    """Enters ``function(n, dtype, **options)`` under its own name, less a trailing underscore."""

    def register(build: _Build) -> _Build:
        name = build.__name__.rstrip("_")
        OPERATIONS[name] = Operation(name, build.__doc__ or "", build, cases, dtypes)
        return build

    return register


def numpy_and_cupy(function: Function) -> dict[str, Function]:
    return {"NumPy": function, "CuPy": function}


def scipy_and_cupy(function: Function) -> dict[str, Function]:
    return {"SciPy": function, "CuPy": function}
