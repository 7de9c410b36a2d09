"""The state of a translation: names in scope, the block being filled, and the typing rules."""

from __future__ import annotations

import ast
import math
import struct
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeAlias

from .. import ir
from ..definition import Definition
from ..errors import KernelError, Location
from ..types import Scalar, TypeParameter, boolean, f32, i32


@dataclass(frozen=True)
class Static:
    """A Python value that is known during translation. A number has no type until it is used."""

    value: Any
    # Reads it again, if it came from outside the kernel.
    origin: Callable[[], Any] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class View:
    """An array from `offset` on. `shape` is empty where only one flat index applies."""

    storage: ir.Storage
    offset: ir.Expr = ir.ZERO
    shape: tuple[int, ...] = ()


@dataclass(frozen=True)
class Choice:
    """One of two literals, as in ``1.0 if c else 0.0``. Like them, it has no type until used."""

    condition: ir.Expr
    first: Static | Choice
    second: Static | Choice


Value: TypeAlias = ir.Expr | Static | Choice | View


def count_assignments(statements: Sequence[ast.stmt]) -> Counter[str]:
    """How often each name is assigned on the path through `statements` that assigns it most."""
    counts: Counter[str] = Counter()
    for node in statements:
        if isinstance(node, ast.If):
            counts += count_assignments(node.body) | count_assignments(node.orelse)
        elif isinstance(node, ast.For | ast.While):
            counts += count_assignments(node.body)
        else:
            names = (n for n in ast.walk(node) if isinstance(n, ast.Name))
            counts.update(n.id for n in names if isinstance(n.ctx, ast.Store))
    return counts


class Scope:
    """The names of one kernel, or of one call of a helper."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        counts = count_assignments(definition.tree.body)
        counts.update(list(definition.signature.parameters))
        self.locals = set(counts)
        self.counters = {
            name.id
            for node in ast.walk(definition.tree)
            if isinstance(node, ast.For)
            for name in ast.walk(node.target)
            if isinstance(name, ast.Name)
        }
        # A name that holds one value throughout may stand for a constant or an array.
        self.changing = {name for name, count in counts.items() if count > 1}
        self.variables: dict[str, ir.Var] = {}
        # Only what is certain to have been assigned on the way here.
        self.bound: dict[str, Value] = {}
        self.loop_depth = 0


class Builder:
    def __init__(self, definition: Definition, types: Mapping[str, Scalar]) -> None:
        self.types = types
        self.scope = Scope(definition)
        self.where = definition.where
        self.block: ir.Block = []
        self.lengths: dict[ir.Storage, ir.Var] = {}
        self.group_size: int | None = None
        self.premises: list[ir.Premise] = []
        self.checks_indices = False

    def fail(self, reason: str) -> NoReturn:
        raise KernelError(self.where, reason)

    def emit(self, statement: ir.Stmt) -> None:
        statement.where = self.where
        self.block.append(statement)

    @contextmanager
    def at(self, node: ast.stmt | ast.expr) -> Iterator[None]:
        outer, self.where = self.where, Location(self.scope.definition.where.file, node.lineno)
        yield
        self.where = outer

    @contextmanager
    def nested(self) -> Iterator[ir.Block]:
        """Collect what is emitted in a block of its own."""
        outer, self.block = self.block, []
        yield self.block
        self.block = outer

    def snapshot(self, value: ir.Expr, name: str = "value") -> ir.Expr:
        """`value` as it is now, whatever is assigned or stored later."""
        if isinstance(value, ir.Const):
            return value
        variable = ir.Var(name, value.type)
        self.emit(ir.Assign(variable, value))
        return variable

    def freeze(self, value: Value, name: str = "value") -> Value:
        if isinstance(value, View):
            return View(value.storage, self.snapshot(value.offset, f"{name}_start"), value.shape)
        return value if isinstance(value, Static | Choice) else self.snapshot(value, name)

    def scalar_type(self, named: object) -> Scalar:
        if isinstance(named, TypeParameter):
            if named.name not in self.types:
                self.fail(f"list the types that {named} stands for: @kernel({named}=(f32, f64))")
            return self.types[named.name]
        if not isinstance(named, Scalar):
            self.fail(f"expected a type such as f32 or i32, got {named!r}")
        return named

    def number_type(self, named: object) -> Scalar:
        scalar = self.scalar_type(named)
        if scalar.kind == "storage":
            self.fail(f"{scalar} is only for the elements of an argument; compute in f32")
        return scalar

    def describe(self, value: Value) -> str:
        if isinstance(value, View):
            return f"an array of {value.storage.type}"
        if isinstance(value, Choice):
            return "a value that is chosen at run time"
        return repr(value.value) if isinstance(value, Static) else str(value.type)

    def literal(self, value: object, to: Scalar) -> ir.Const:
        if isinstance(value, bool) and to == boolean:
            return ir.Const(value, to)
        if isinstance(value, int) and not isinstance(value, bool) and to.is_integer:
            if not to.lowest <= value <= to.highest:
                self.fail(f"{value} does not fit in {to}")
            return ir.Const(int(value), to)
        if isinstance(value, int | float) and not isinstance(value, bool) and to.is_float:
            code = "<f" if to == f32 else "<d"
            try:
                (rounded,) = struct.unpack(code, struct.pack(code, float(value)))
            except OverflowError:
                self.fail(f"{value} does not fit in {to}")
            if rounded == 0 and value != 0:
                self.fail(f"{value} is too small for {to}")
            return ir.Const(rounded if math.isfinite(rounded) else float(value), to)
        self.fail(f"expected {to}, got {value!r}")

    def coerce(self, value: Value, to: Scalar) -> ir.Expr:
        """Literals take the type asked for. Nothing else is converted unless the kernel says so."""
        if isinstance(value, Static):
            return self.literal(value.value, to)
        if isinstance(value, Choice):
            first, second = self.coerce(value.first, to), self.coerce(value.second, to)
            return ir.select(value.condition, first, second)
        if isinstance(value, View) or value.type != to:
            advice = "write a comparison" if to == boolean else f"convert it with {to}(...)"
            self.fail(f"expected {to}, got {self.describe(value)}; {advice}")
        return value

    def typed(self, value: Value) -> ir.Expr:
        """`value` where nothing else gives it a type."""
        if isinstance(value, Choice):
            first, _ = self.typed(value.first), self.typed(value.second)
            return self.coerce(value, first.type)
        if isinstance(value, Static) and isinstance(value.value, int):
            return self.literal(value.value, boolean if isinstance(value.value, bool) else i32)
        if isinstance(value, Static) and isinstance(value.value, float):
            self.fail(f"give {value.value} a precision, as in f32({value.value})")
        if isinstance(value, Static | View):
            self.fail(f"expected a number, got {self.describe(value)}")
        return value

    def unify(self, values: Sequence[Value]) -> list[ir.Expr]:
        dynamic = [value for value in values if not isinstance(value, Static | Choice)]
        common = self.typed(dynamic[0] if dynamic else values[0]).type
        return [self.coerce(value, common) for value in values]

    def integer(self, value: Value, role: str) -> ir.Expr:
        if isinstance(value, Static) and isinstance(value.value, float):
            self.fail(f"{role} must be an integer, got {value.value}")
        expression = self.typed(value)
        if not expression.type.is_integer:
            self.fail(f"{role} must be an integer, got {expression.type}")
        return expression

    def positive_constant(self, value: Value, role: str) -> int:
        if not isinstance(value, Static) or type(value.value) is not int or value.value < 1:
            self.fail(f"{role} must be a positive constant, got {self.describe(value)}")
        return value.value

    def array(self, value: Value, role: str) -> View:
        if not isinstance(value, View):
            self.fail(f"{role} must be an array, got {self.describe(value)}")
        return value
