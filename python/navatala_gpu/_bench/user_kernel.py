"""Makes operations of the kernels in a user's file."""

import importlib.util
import math
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..errors import InvalidArgumentError, NavatalaIOError
from ..lang.definition import Instance, Kernel
from ..lang.errors import KernelError
from ..lang.translation import Translation
from ..lang.types import Scalar
from ..runtime import Device
from . import checks, data
from .entry import CPU_BACKEND, Call, Case, Function, Operation, Prepared, Problem, Written
from .results import cause_of

_Hook = Callable[..., Any] | None
_Parameters = Sequence[dict[str, str]]


def _split(name: str) -> tuple[str, str]:
    path, colon, kernel = name.rpartition(".py:")
    return (f"{path}.py", kernel) if colon else (name, "")


def is_file_name(name: str) -> bool:
    return _split(name)[0].endswith(".py")


def files_in(names: Sequence[str]) -> list[Path]:
    return [Path(_split(name)[0]) for name in names if is_file_name(name)]


def _title(path: Path, files: Sequence[Path]) -> str:
    """Its name, with the folders that tell it from other files of that name."""
    folders = [file.absolute().parent.resolve() for file in files if file.name == path.name]
    folder = path.absolute().parent.resolve()
    return (folder / path.name).relative_to(os.path.commonpath([folder, *folders])).as_posix()


def _call_hook(hook: Callable[..., Any], /, *values: Any, **constants: Any) -> Any:
    """A failure names the last line that ran in the hook's file."""
    try:
        return hook(*values, **constants)
    except MemoryError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        own = [frame for frame in frames if frame.filename == frames[0].filename]
        place = f"{Path(own[-1].filename).name}:{own[-1].lineno}: " if own else ""
        raise InvalidArgumentError(f"{place}{hook.__name__}() raised {cause_of(error)}") from None


@cache
def _load(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"_navatala_bench_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise NavatalaIOError(f"there is no file {path}")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # As when it is run as a script, it may import its neighbours.
    sys.path.append(str(path.resolve().parent))
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InvalidArgumentError(f"{path} does not load: {cause_of(error)}") from None
    return module


def _made_up(parameter: dict[str, str], n: int, seed: int) -> Any:
    """Positive reals suit a root or a logarithm, and a permutation suits an index."""
    is_real = parameter["dtype"].startswith("float")
    if parameter["access"] == "value":
        return 0.75 if is_real else n
    if is_real:
        return data.uniform(parameter["dtype"], n, seed=seed) + 1
    return np.roll(data.permutation(n), seed).astype(parameter["dtype"])


def _arguments(parameters: _Parameters, n: int, inputs: _Hook) -> list[Any]:
    if inputs is None:
        return [_made_up(parameter, n, seed) for seed, parameter in enumerate(parameters)]
    given = _call_hook(inputs, n)
    if not isinstance(given, tuple | list) or len(given) != len(parameters):
        names = ", ".join(parameter["name"] for parameter in parameters)
        raise InvalidArgumentError(f"{inputs.__name__}() must return the tuple ({names})")
    return [
        value if p["access"] == "value" else np.ascontiguousarray(value, p["dtype"])
        for p, value in zip(parameters, given, strict=True)
    ]


def _array_error(actual: Any, expected: Any) -> float:
    """NaN and infinity must be where the reference has them."""
    actual, expected = np.ravel(actual), np.ravel(expected)
    if actual.size != expected.size or actual.dtype.kind != "f":
        return checks.equal_to(expected)(actual)
    finite = np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return math.inf
    if not finite.any():
        return 0.0
    sizes = np.abs(expected[finite])
    return checks.close_to(expected[finite], sizes + (np.median(sizes) or 1.0))(actual[finite])


def _check_of(expected: Sequence[Any], dtypes: Sequence[str]) -> tuple[checks.Check, float]:
    """The check and its tolerance. The error of a finer output is scaled up to the coarsest's."""
    allowed = [checks.tolerance(d, checks.LONG_SUM) if d.startswith("float") else 0 for d in dtypes]
    loosest = max(allowed, default=0)
    weights = [loosest / own if own else 1 for own in allowed]

    def error(actual: Sequence[Any]) -> float:
        errors = map(_array_error, actual, expected)
        return float(np.max([0.0, *(e * w for e, w in zip(errors, weights, strict=True))]))

    return error, loosest


def _problem(n: int, _: str, instance: Instance, inputs: _Hook, reference: _Hook) -> Problem:
    kernel = instance.kernel
    parameters = Translation(instance).describe()["arguments"][: len(kernel.argument_names)]
    constants: dict[str, Any] = {
        k: v for k, v in instance.choices.items() if not isinstance(v, Scalar)
    }
    written = [i for i, parameter in enumerate(parameters) if "write" in parameter["access"]]
    arguments = _arguments(parameters, n, inputs)

    def outputs_of(function: Callable[..., Any], *values: Any) -> tuple[Any, ...]:
        returned = function(*values, **constants)
        if returned is None:
            return tuple(values[i] for i in written)
        return returned if isinstance(returned, tuple) else (returned,)

    def launcher(_: Device, *values: Any) -> Call:
        launch, outputs = partial(kernel, *values, **constants), tuple(values[i] for i in written)

        def call() -> tuple[Any, ...]:
            launch()
            return outputs

        return call

    def on_copies(function: Callable[..., Any]) -> tuple[Any, ...]:
        copies = (a.copy() if isinstance(a, np.ndarray) else a for a in arguments)
        return outputs_of(function, *copies)

    # Every index is checked, since the arguments may not suit the kernel.
    try:
        expected = on_copies(Kernel(kernel.function, "any", True, kernel.options))
    except KernelError as error:
        advice = "" if inputs else f"; define inputs_{kernel.name}(n) to give its arguments"
        raise InvalidArgumentError(f"{error}{advice}") from None
    peers: dict[str, Function] = {}
    if reference is not None:
        expected = on_copies(partial(_call_hook, reference))
        if len(expected) != len(written):
            raise InvalidArgumentError(
                f"{reference.__name__}() gives {len(expected)} arrays, not the {len(written)} "
                "that the kernel writes"
            )
        peers["NumPy reference"] = lambda _, *values: outputs_of(reference, *values)

    moved = sum(
        a.nbytes for a, p in zip(arguments, parameters, strict=True) if p["access"] == "read"
    )
    for i, after in zip(written, expected, strict=True):
        # A reduction writes one element of an array that was made n long.
        before = arguments[i]
        changed = (
            np.count_nonzero(before.ravel() != np.ravel(after))
            if np.size(after) == before.size
            else 0
        )
        moved += int(changed) * before.itemsize * (1 + ("read" in parameters[i]["access"]))
    check, tolerance = _check_of(expected, [parameters[i]["dtype"] for i in written])
    return Problem(
        [
            Written(a, restored="read" in parameters[i]["access"]) if i in written else a
            for i, a in enumerate(arguments)
        ],
        Prepared(launcher),
        check,
        tolerance,
        peers,
        bytes_moved=moved,
        checked_against=f"{reference.__name__}()" if reference else CPU_BACKEND,
    )


def _case(instance: Instance, inputs: _Hook, reference: _Hook) -> Case:
    arguments = Translation(instance).describe()["arguments"]
    dtypes = [a["dtype"] for a in arguments if a["access"] != "value"]
    dtype = next((d for d in dtypes if d.startswith("float")), dtypes[0] if dtypes else "")
    chosen = [
        f"{name}={instance.labels[name]}".replace("{", "{{").replace("}", "}}")
        for name, value in instance.choices.items()
        if not (isinstance(value, Scalar) and value.dtype == dtype)
    ]
    options = {"instance": instance, "inputs": inputs, "reference": reference}
    label = " ".join([*chosen, "{n}"])
    return Case((1024, 1 << 26), (1024, 1 << 22), 1 << 14, label, dtype, options=options)


def operations_in(name: str, files: Sequence[Path]) -> list[Operation]:
    """`name` is FILE.py for every kernel there, or FILE.py:KERNEL. `files` are all in the run."""
    file, chosen = _split(name)
    path = Path(file)
    names = vars(_load(path))
    kernels = {key: value for key, value in names.items() if isinstance(value, Kernel)}
    if not kernels:
        raise InvalidArgumentError(f"{path} has no function marked @lang.kernel")
    if chosen and chosen not in kernels:
        raise InvalidArgumentError(f"{path} has no kernel {chosen!r}, only {', '.join(kernels)}")
    operations = []
    for key in [chosen] if chosen else kernels:
        hooks = [names.get(f"{hook}_{key}", names.get(hook)) for hook in ("inputs", "reference")]
        inputs, reference = (hook if callable(hook) else None for hook in hooks)
        try:
            cases = [_case(instance, inputs, reference) for instance in kernels[key].instances]
        except KernelError as error:
            raise InvalidArgumentError(str(error)) from None
        summary = (kernels[key].__doc__ or "").strip().partition("\n")[0]
        operations.append(Operation(f"{_title(path, files)}:{key}", summary, _problem, cases, ()))
    return operations
