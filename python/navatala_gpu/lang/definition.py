"""The ``@kernel`` and ``@helper`` decorators, and the instances of a generic kernel."""

from __future__ import annotations

import ast
import builtins
import inspect
import itertools
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar, cast, overload

from .errors import KernelError, Location
from .types import Scalar

PythonFunction = Callable[..., Any]
Decorated = TypeVar("Decorated", bound=PythonFunction)
Placement = Literal["any", "host", "device"]


class Definition:
    """A Python function, seen as source."""

    def __init__(self, function: PythonFunction) -> None:
        self.function = function
        self.name: str = function.__name__
        self.signature = inspect.signature(function)
        self.where = Location(function.__code__.co_filename, function.__code__.co_firstlineno)

    @cached_property
    def tree(self) -> ast.FunctionDef:
        try:
            tree = ast.parse(textwrap.dedent(inspect.getsource(self.function))).body[0]
        except (OSError, SyntaxError) as error:
            raise KernelError(self.where, f"cannot read the source of {self.name}") from error
        if not isinstance(tree, ast.FunctionDef):
            raise KernelError(self.where, "a kernel or helper is written with def")
        return ast.increment_lineno(tree, self.where.line - 1)

    @cached_property
    def annotations(self) -> dict[str, object]:
        try:
            return inspect.get_annotations(self.function, eval_str=True)
        except NameError as error:
            raise KernelError(self.where, f"in an annotation, {error}") from error

    def free_name(self, name: str) -> object:
        """The value of a name from outside the function. Raises KeyError if there is none."""
        cells = zip(
            self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True
        )
        for free, cell in cells:
            if free == name:
                return cell.cell_contents
        module = self.function.__globals__
        return module[name] if name in module else vars(builtins)[name]


class Helper(Definition):
    """A function that is inlined where a kernel calls it."""


@dataclass(frozen=True)
class Instance:
    """A kernel with one choice made for each of its type parameters and constants."""

    kernel: Kernel
    labels: Mapping[str, str]

    @property
    def choices(self) -> dict[str, object]:
        return {name: self.kernel.options[name][label] for name, label in self.labels.items()}

    @property
    def name(self) -> str:
        parts = [self.kernel.name]
        for option, value in self.choices.items():
            if not isinstance(value, bool):
                parts.append(self.labels[option])
            elif value:
                parts.append(option)
        return "_".join(parts)


class Kernel(Definition):
    def __init__(self, function: PythonFunction, on: Placement, options: Mapping[str, Any]) -> None:
        super().__init__(function)
        self.on = on
        self.options = {name: self._labelled(name, values) for name, values in options.items()}

    def _labelled(self, option: str, values: object) -> dict[str, object]:
        if isinstance(values, Mapping):
            return dict(values)
        if isinstance(values, tuple) and all(isinstance(v, Scalar | bool) for v in values):
            return {repr(value).lower(): value for value in values}
        reason = f"{option} must be a tuple of types or bools, or a dict of named constants"
        raise KernelError(self.where, reason)

    @property
    def instances(self) -> list[Instance]:
        combinations = itertools.product(*self.options.values())
        return [Instance(self, dict(zip(self.options, c, strict=True))) for c in combinations]


@overload
def kernel(function: PythonFunction, /) -> Kernel: ...
@overload
def kernel(*, on: Placement = "any", **options: object) -> Callable[[PythonFunction], Kernel]: ...
def kernel(
    function: PythonFunction | None = None, /, *, on: Placement = "any", **options: object
) -> Kernel | Callable[[PythonFunction], Kernel]:
    """Mark a function as a kernel.

    Each option lists the choices for a type parameter, as in ``T=(f32, f64)``, or for a
    keyword-only constant. `on` keeps the kernel to the CPU backend ("host") or to the others
    ("device").
    """
    if on not in ("any", "host", "device"):
        raise ValueError(f"on must be 'any', 'host' or 'device', not {on!r}")
    if function is not None:
        return Kernel(function, on, options)
    return lambda decorated: Kernel(decorated, on, options)


def helper(function: Decorated) -> Decorated:
    """Mark a function that kernels may call."""
    return cast(Decorated, Helper(function))
