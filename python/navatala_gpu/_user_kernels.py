"""Runs a ``@lang.kernel``: picks its instance, and describes that to the runtime."""

from __future__ import annotations

import os
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NoReturn

from ._native import core
from .errors import InvalidArgumentError, InvalidDTypeError
from .lang.definition import Instance, Kernel
from .lang.errors import KernelError
from .lang.passes.bounds import Site
from .lang.translation import Translation
from .lang.types import Array, Scalar, TypeParameter

_PLACEMENT = ("backend", "queue", "sync")
DEBUG_VARIABLE = "NAVATALA_GPU_DEBUG_KERNELS"


def _is_debugging() -> bool:
    setting = os.environ.get(DEBUG_VARIABLE) or "0"
    if setting not in ("0", "1"):
        raise InvalidArgumentError(f"{DEBUG_VARIABLE} must be 0 or 1, got {setting!r}")
    return setting == "1"


def _report_fault(sites: Sequence[Site], number: int, high: int, low: int, limit: int) -> NoReturn:
    site = sites[number - 1]
    raise KernelError(site.where, site.reason.format(high * 2**32 + low % 2**32, limit))


@contextmanager
def _within_depth(kernel: Kernel) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        reason = f"{kernel.name} is nested too deeply; shorten its chains of elif or of operators"
        raise KernelError(kernel.where, reason) from None


def _element_types(kernel: Kernel) -> dict[str, object]:
    """For each array parameter."""
    return {
        name: typing.get_args(kernel.annotations[name])[0]
        for name in kernel.signature.parameters
        if typing.get_origin(kernel.annotations.get(name)) is Array
    }


def _instance_for(candidates: list[Instance], dtypes: Sequence[str]) -> Instance:
    def dtype_in(instance: Instance, element: object) -> str:
        scalar = instance.choices[element.name] if isinstance(element, TypeParameter) else element
        assert isinstance(scalar, Scalar)
        return scalar.dtype

    kernel = candidates[0].kernel
    for (name, element), dtype in zip(_element_types(kernel).items(), dtypes, strict=True):
        offered = dict.fromkeys(dtype_in(instance, element) for instance in candidates)
        if dtype not in offered:
            raise InvalidDTypeError(f"{name} must be {' or '.join(offered)}, got {dtype}")
        candidates = [i for i in candidates if dtype_in(i, element) == dtype]
    for option in kernel.options:
        if len({instance.labels[option] for instance in candidates}) > 1:
            listed = ", ".join(map(repr, kernel.options[option].values()))
            raise InvalidArgumentError(f"{kernel.name}() needs {option}=, one of {listed}")
    return candidates[0]


def _load(
    candidates: list[Instance], debug: bool, backend: str, dtypes: Sequence[str]
) -> dict[str, Any]:
    instance = _instance_for(candidates, dtypes)
    with _within_depth(instance.kernel):
        translation = Translation(instance, debug=debug)
        described, sources = translation.describe(), translation.sources(backend)
    premises = translation.kernel.premises
    names = instance.kernel.argument_names
    declared = described["arguments"][: len(names)]
    positions = {spelled: i for i, n in enumerate(names) for spelled in (n, f"len({n})")}
    return described | {
        "sources": sources,
        "is_current": (lambda: all(premise.holds() for premise in premises)) if premises else None,
        "positions": positions,
        "parameters": [
            # In the debug mode the kernel itself finds a short array, and names the line.
            (a["dtype"], "write" in a["access"], a["name"] in translation.spanned and not debug)
            for a in declared
        ],
        "lengths": [positions[array.name] for array in translation.kernel.lengths],
        "report_fault": partial(_report_fault, translation.sites) if debug else None,
    }


class Launcher:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._debug = kernel.debug or _is_debugging()
        self._by_choice: dict[tuple[str, ...], core.UserKernel] = {}
        # Reports a mistake in the kernel before any in the call.
        with _within_depth(kernel):
            Translation(kernel.instances[0])
        names = kernel.argument_names
        if len(names) >= core.MAX_ARGUMENTS:
            reason = f"a kernel has fewer than {core.MAX_ARGUMENTS} parameters, got {len(names)}"
            raise KernelError(kernel.where, reason)
        has_constants = len(names) < len(kernel.signature.parameters)
        self.call: Callable[..., None] = self._call_by_name if has_constants else self._narrowed({})

    def _narrowed(self, chosen: Mapping[str, object]) -> core.UserKernel:
        candidates = self._kernel.instances_with(chosen)
        key = tuple(instance.name for instance in candidates)
        if key not in self._by_choice:
            names, arrays = self._kernel.argument_names, _element_types(self._kernel)
            load = partial(_load, candidates, self._debug)
            is_array = [name in arrays for name in names]
            self._by_choice[key] = core.UserKernel(names, is_array, load, self._call_by_name)
        return self._by_choice[key]

    def _call_by_name(self, /, *arguments: object, **named: object) -> None:
        kernel, signature = self._kernel, self._kernel.signature
        placement = {name: named.pop(name) for name in _PLACEMENT if name in named}
        types = kernel.options.keys() - signature.parameters.keys()
        chosen = {name: named.pop(name) for name in types & named.keys()}
        try:
            bound = signature.bind(*arguments, **named)
        except TypeError as error:
            raise TypeError(f"{kernel.name}(): {error}") from None
        bound.apply_defaults()
        self._narrowed(chosen | bound.kwargs)(*bound.args, **placement)
