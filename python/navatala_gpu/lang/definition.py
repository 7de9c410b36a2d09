"""The ``@kernel`` and ``@helper`` decorators, and the instances of a generic kernel."""

from __future__ import annotations

import ast
import builtins
import inspect
import itertools
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast, get_origin, overload

from ..errors import InvalidArgumentError
from .errors import KernelError, Location
from .types import Array, Scalar, TypeParameter

if TYPE_CHECKING:
    from ..runtime import Device, Queue

PythonFunction = Callable[..., Any]
Decorated = TypeVar("Decorated", bound=PythonFunction)
Placement = Literal["any", "host", "device"]


def _enclosing_types(function: PythonFunction) -> dict[str, object]:
    """What a postponed annotation may name in the function that is now defining this one."""
    frame = inspect.currentframe()
    while frame is not None and not any(c is function.__code__ for c in frame.f_code.co_consts):
        frame = frame.f_back
    if frame is None or frame.f_locals is frame.f_globals:
        return {}
    return {
        name: value
        for name, value in frame.f_locals.items()
        if isinstance(value, Scalar | TypeParameter | ModuleType)
        or value is Array
        or get_origin(value) is Array
    }


class Definition:
    """A Python function, seen as source."""

    def __init__(self, function: PythonFunction) -> None:
        if not inspect.isfunction(function):
            raise KernelError(None, f"a kernel or helper is written with def, got {function!r}")
        self.function = function
        self.__doc__ = function.__doc__
        self.name: str = function.__name__
        self.signature = inspect.signature(function)
        self.where = Location(function.__code__.co_filename, function.__code__.co_firstlineno)
        # Read now, since the file may have changed by the first call.
        try:
            self._source: str | None = inspect.getsource(function.__code__)
        except OSError:
            self._source = None
        self._enclosing_types = _enclosing_types(function)

    @cached_property
    def tree(self) -> ast.FunctionDef:
        if self._source is None:
            reason = f"Python keeps no source for {self.name}; define it in a file or a notebook"
            raise KernelError(self.where, reason)
        # Under an `if`, a def parses at any depth, whatever the indentation of its comments.
        is_nested = self._source[0].isspace()
        try:
            tree = ast.parse("if True:\n" * is_nested + self._source).body[0]
            tree = tree.body[0] if isinstance(tree, ast.If) else tree
        except SyntaxError:
            tree = ast.Pass()
        if not isinstance(tree, ast.FunctionDef):
            raise KernelError(self.where, "a kernel or helper is written with def")
        return ast.increment_lineno(tree, self.where.line - 1 - is_nested)

    @cached_property
    def annotations(self) -> dict[str, object]:
        try:
            return inspect.get_annotations(
                self.function, locals=self._enclosing_types, eval_str=True
            )
        except (AttributeError, NameError, SyntaxError, TypeError) as error:
            raise KernelError(self.where, f"in an annotation, {error}") from error

    def free_name(self, name: str) -> object:
        """The value of a name from outside the function. Raises KeyError if there is none."""
        cells = zip(
            self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True
        )
        for free, cell in cells:
            if free == name:
                try:
                    return cell.cell_contents
                except ValueError:
                    raise KeyError(name) from None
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
    """What ``@kernel`` makes of a function. A call runs it where its arrays live.

    Given ``backend=`` or ``queue=``, host arrays are copied in and out. ``sync=True`` waits.
    """

    def __init__(
        self, function: PythonFunction, on: Placement, debug: bool, options: Mapping[str, Any]
    ) -> None:
        super().__init__(function)
        self.on = on
        self.debug = debug
        self.options = {name: self._labelled(name, values) for name, values in options.items()}

    def _labelled(self, option: str, values: object) -> dict[str, object]:
        if isinstance(values, Mapping):
            return {str(label): value for label, value in values.items()}
        if isinstance(values, tuple) and all(isinstance(v, Scalar | bool) for v in values):
            return {repr(value).lower(): value for value in values}
        reason = f"{option} must be a tuple of types or bools, or a dict of named constants"
        raise KernelError(self.where, reason)

    @property
    def argument_names(self) -> list[str]:
        """The parameters that are not constants."""
        return [n for n, p in self.signature.parameters.items() if p.kind is not p.KEYWORD_ONLY]

    @cached_property
    def instances(self) -> list[Instance]:
        combinations = itertools.product(*self.options.values())
        return [Instance(self, dict(zip(self.options, c, strict=True))) for c in combinations]

    def instances_with(self, chosen: Mapping[str, object]) -> list[Instance]:
        """Those that have each chosen value, which may also be given by its label."""
        labels = {}
        for name, value in chosen.items():
            if name not in self.options:
                raise InvalidArgumentError(f"{self.name} has no type or constant '{name}'")
            offered = self.options[name]
            found = [label for label, known in offered.items() if value in (label, known)]
            if not found:
                listed = ", ".join(map(repr, offered.values()))
                raise InvalidArgumentError(f"{name} must be one of {listed}, got {value!r}")
            labels[name] = found[0]
        return [i for i in self.instances if labels.items() <= i.labels.items()]

    def source(self, backend: str, **chosen: object) -> str:
        """The generated text for a backend, which this host need not have.

        A generic kernel gives all of its instances, unless they are narrowed as in ``T=f32``.
        """
        from .translation import source_text  # noqa: PLC0415

        return source_text(self.instances_with(chosen), backend)

    @cached_property
    def _call(self) -> Callable[..., None]:
        # The translator must load without the native module, which the build makes with it.
        from .._user_kernels import Launcher  # noqa: PLC0415

        return Launcher(self).call

    if TYPE_CHECKING:

        def __call__(
            self,
            *arguments: object,
            backend: Device | str = "auto",
            queue: Queue | None = None,
            sync: bool = False,
            **named: object,
        ) -> None: ...

    else:
        # Straight to native code: a Python frame would add a tenth to the cost of a small call.
        __call__ = property(operator.attrgetter("_call"))

    def __repr__(self) -> str:
        return f"<kernel {self.name} at {self.where.file}:{self.where.line}>"


@overload
def kernel(function: PythonFunction, /) -> Kernel: ...
@overload
def kernel(
    *, on: Placement = "any", debug: bool = False, **options: object
) -> Callable[[PythonFunction], Kernel]: ...
def kernel(
    function: PythonFunction | None = None,
    /,
    *,
    on: Placement = "any",
    debug: bool = False,
    **options: object,
) -> Kernel | Callable[[PythonFunction], Kernel]:
    """Mark a function as a kernel.

    Each option lists the choices for a type parameter, as in ``T=(f32, f64)``, or for a
    keyword-only constant. `on` keeps the kernel to the CPU backend ("host") or to the others
    ("device"). With `debug`, each call waits for the kernel and checks its every index.

    A kernel is called like the function, and also takes `backend`, `queue` and `sync`. Its method
    ``source(backend)`` gives the generated text, with or without that device.
    """
    if on not in ("any", "host", "device"):
        raise ValueError(f"on must be 'any', 'host' or 'device', not {on!r}")
    if function is not None:
        return Kernel(function, on, debug, options)
    return lambda decorated: Kernel(decorated, on, debug, options)


def helper(function: Decorated) -> Decorated:
    """Mark a function that kernels may call."""
    return cast(Decorated, Helper(function))
