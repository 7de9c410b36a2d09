"""From an instance of a kernel to each backend's source, and to its entry in the manifest."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

from ..errors import InvalidArgumentError, UnsupportedBackendError
from . import ir, queries
from .definition import Instance
from .dialects import DIALECTS
from .dialects.printer import identifier
from .frontend import translate_kernel
from .passes import map_loops
from .passes.accurate_math import use_accurate_math
from .passes.arithmetic import guard_division, lower_arithmetic, split_vector_copies
from .passes.bounds import BoundsChecks, Site, spanned_arrays
from .passes.collectives import lower_collectives
from .passes.fences import mark_fences
from .passes.outline import check_outline, check_private_memory
from .passes.serialise import serialise_group
from .passes.uniformity import check_barriers
from .types import Scalar, f64, i32, i64, u64

# A number, the name of an argument, or [operation, left, right]. The host evaluates it in 64 bits.
Formula: TypeAlias = int | str | list[Any]


class Translation:
    """One instance of a kernel. It runs as one function, or as two if it has an epilogue."""

    def __init__(self, instance: Instance, *, debug: bool = False) -> None:
        self.instance = instance
        self.kernel = translate_kernel(instance, checks_indices=debug)
        self.reductions = check_outline(self.kernel)
        self._count = ir.Var("count", i32)
        self._partials = {
            v: ir.Storage(f"{v.name}_parts", v.type, "global") for v in self.reductions
        }
        launch = self.kernel.launch
        self.group_size = launch.group_size or map_loops.GROUP_SIZE
        runs_alone = instance.kernel.on == "host" and not launch.group_size
        check_private_memory(self.kernel, 1 if runs_alone else self.group_size)
        if launch.group_size:
            check_barriers(self._group_body(), launch.group_size)
        self.spanned = {a.name for a in spanned_arrays(launch.counter, launch.body)}
        self.sites: list[Site] = []
        if debug:
            checks = BoundsChecks(self.kernel)
            self.kernel, self.sites = checks.kernel, checks.sites
        self.functions = cache(self._lower)

    def _uses(self, *scalars: Scalar) -> bool:
        return any(queries.uses_type(f, s) for f in self.functions("opencl") for s in scalars)

    def _obstacle(self, backend: str) -> str | None:
        dialect, on = DIALECTS[backend], self.instance.kernel.on
        if on != "any" and dialect.on_host != (on == "host"):
            return f"is marked on={on!r}, so it is not written for the {backend} backend"
        if not dialect.has_f64 and self._uses(f64):
            return f"needs float64, which {backend} lacks; use float32 or another backend"
        return None

    @property
    def backends(self) -> list[str]:
        return [name for name in DIALECTS if self._obstacle(name) is None]

    def sources(self, backend: str) -> list[str]:
        if obstacle := self._obstacle(backend):
            raise UnsupportedBackendError(f"{self.instance.name} {obstacle}")
        return [DIALECTS[backend](function).text() for function in self.functions(backend)]

    def _group_body(self) -> ir.Block:
        launch = self.kernel.launch
        first = ir.Assign(launch.counter, ir.GROUP_ID, where=launch.where)
        return [*self.kernel.prologue, first, *launch.body]

    def _lower(self, backend: str) -> list[ir.Function]:
        dialect, kernel, size = DIALECTS[backend], self.kernel, self.group_size
        parameters = [*kernel.parameters, *kernel.lengths.values()]
        if kernel.launch.group_size:
            bodies = [self._group_body()]
        else:
            parameters += [self._count, *self._partials.values()]
            bodies = map_loops.lower_map(
                kernel, self.reductions, self._count, self._partials, dialect.on_host
            )
        functions = []
        for written, suffix in zip(bodies, ("", "_finish"), strict=False):
            body = mark_fences(lower_collectives(written, size, dialect.shuffle_width))
            if not dialect.vectors:
                body = split_vector_copies(body)
            if dialect.on_host and kernel.launch.group_size:
                body = serialise_group(body, size)
            body = lower_arithmetic(body)
            if dialect.on_host:
                body = guard_division(body)
            name, resident = self.instance.name + suffix, kernel.launch.resident
            function = ir.Function(name, parameters, body, size, resident)
            functions.append(function if dialect.has_accurate_math else use_accurate_math(function))
        return functions

    def _formula(self, expression: ir.Expr) -> Formula:
        if isinstance(expression, ir.Const):
            return int(expression.value)
        if isinstance(expression, ir.Var):
            lengths = {v: f"len({array.name})" for array, v in self.kernel.lengths.items()}
            return lengths.get(expression, expression.name)
        assert isinstance(expression, ir.Op)
        args = [self._formula(arg) for arg in expression.args]
        return args[0] if expression.name == "cast" else [expression.name, *args]

    def _arguments(self) -> list[dict[str, str]]:
        kernel = self.kernel
        code = [*kernel.prologue, *kernel.launch.body, *kernel.epilogue]
        read, written = queries.read(code), queries.written(code)
        arguments = []
        for parameter in kernel.parameters:
            access = "value" if isinstance(parameter, ir.Var) else "read"
            if parameter in written:
                access = "read_write" if parameter in read else "write"
            arguments.append(
                {"name": parameter.name, "dtype": parameter.type.dtype, "access": access}
            )
        lengths = [f"len({array.name})" for array in kernel.lengths]
        return arguments + [{"name": n, "dtype": i32.dtype, "access": "value"} for n in lengths]

    def describe(self) -> dict[str, Any]:
        """What a runtime must know to launch this instance."""
        launch = self.kernel.launch
        # Shuffles only ever save shared memory, so the dialect without them needs the most.
        functions = self.functions("opencl")
        choices = self.instance.choices
        return {
            "kernel": self.instance.kernel.name,
            "summary": (self.instance.kernel.function.__doc__ or "").partition("\n")[0],
            "kind": "group" if launch.group_size else "map",
            "entries": [identifier("k", function.name) for function in functions],
            "dtypes": {k: v.dtype for k, v in choices.items() if isinstance(v, Scalar)},
            "constants": {
                k: v if isinstance(v, bool) else self.instance.labels[k]
                for k, v in choices.items()
                if not isinstance(v, Scalar)
            },
            "arguments": self._arguments(),
            "reductions": [variable.type.dtype for variable in self.reductions],
            "count": self._formula(launch.count),
            "cost": self._formula(launch.cost),
            "group_size": self.group_size,
            "items_per_group": 1 if launch.group_size else map_loops.items_per_group(launch.body),
            "resident_groups": launch.resident,
            "shared_bytes": max(
                sum(
                    array.length * array.type.size for array in queries.shared_arrays(function.body)
                )
                for function in functions
            ),
            "requires": ["f64"] * self._uses(f64) + ["i64"] * self._uses(i64, u64),
            "backends": self.backends,
        }


def source_text(instances: Sequence[Instance], backend: str) -> str:
    """The sources of those instances that the backend can run, one after another."""
    name = str(backend).lower()
    if name not in DIALECTS:
        raise InvalidArgumentError(f"backend must be one of {', '.join(DIALECTS)}, got {backend!r}")
    translations = [Translation(instance, debug=instance.kernel.debug) for instance in instances]
    runnable = [t for t in translations if name in t.backends] or translations
    return "\n".join(source for translation in runnable for source in translation.sources(name))
