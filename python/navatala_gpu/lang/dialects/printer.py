"""Prints lowered IR in a C-like language. A dialect subclass supplies the spellings."""

from __future__ import annotations

import math
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import ClassVar

from .. import ir, queries
from ..errors import Location
from ..types import Scalar, boolean

_INFIX = {name: name for name in ("+", "-", "*", "/", "<<", ">>", "&", "|", "^", *ir.COMPARISONS)}
_INFIX |= {"div": "/", "rem": "%", "and": "&&", "or": "||"}
_PREFIX = {"negate": "-", "not": "!", "~": "~"}
# Only the precedence that every reader knows is relied on. The rest is bracketed.
_PRECEDENCE = {"*": 3, "/": 3, "div": 3, "rem": 3, "+": 2, "-": 2} | dict.fromkeys(
    ir.COMPARISONS, 1
)


def identifier(prefix: str, name: str) -> str:
    """A name that no target reserves: prefixed, ASCII, and free of double underscores."""
    escaped = re.sub(r"[^A-Za-z0-9_]", lambda match: f"u{ord(match[0]):x}", name)
    return re.sub("_+", "_", f"{prefix}_{escaped}").rstrip("_")


class Printer(ABC):
    extension: ClassVar[str]
    on_host: ClassVar[bool] = False
    has_f64: ClassVar[bool] = True
    # False where the target promises too little of its own division, roots and functions.
    has_accurate_math: ClassVar[bool] = True
    shuffle_width: ClassVar[int] = 0
    types: ClassVar[Mapping[str, str]]
    suffixes: ClassVar[Mapping[str, str]]
    vectors: ClassVar[Mapping[str, str]] = {}
    # Format strings over an operation's arguments; {f} is "f" where they are float32.
    operations: ClassVar[Mapping[str, str]]
    atomics: ClassVar[Mapping[str, str]]
    qualifiers: ClassVar[Mapping[str, str]] = {}
    shared_array: ClassVar[str]
    # Over shared arrays, and over arguments too.
    barriers: ClassVar[tuple[str, str]]
    unroll: ClassVar[str] = "#pragma unroll"
    infinity: ClassVar[str]
    nan: ClassVar[str]
    # Gives one of those two a type.
    special: ClassVar[str] = "(({}){})"

    def __init__(self, function: ir.Function) -> None:
        self.function = function
        self.entry = identifier("k", function.name)
        self.written = queries.written(function.body)
        self.atomic_steps = [
            s for s in queries.statements(function.body) if isinstance(s, ir.Atomic)
        ]
        self.shared_arrays = queries.shared_arrays(function.body)
        self.lines: list[str] = []
        self._depth = 0
        self._names: dict[ir.Var | ir.Storage, str] = {}
        self._where: Location | None = None
        self._note = ""

    @abstractmethod
    def print_function(self) -> None: ...

    def text(self) -> str:
        self.line(f"// {self.function.name}: generated from the Python lines named below.")
        self.print_function()
        return "\n".join(self.lines) + "\n"

    def line(self, text: str) -> None:
        self.lines.append("  " * self._depth + text + self._note)
        self._note = ""

    @contextmanager
    def braces(self, head: str) -> Iterator[None]:
        self.line(f"{head} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    def name(self, named: ir.Var | ir.Storage) -> str:
        if named not in self._names:
            base = name = identifier("v", named.name)
            taken, number = set(self._names.values()), 1
            while name in taken:
                number += 1
                name = f"{base}_{number}"
            self._names[named] = name
        return self._names[named]

    def type(self, scalar: Scalar) -> str:
        return self.types[scalar.name]

    def pointer(self, array: ir.Storage) -> str:
        const = "" if array in self.written else "const "
        return f"{self.qualifiers.get(array.space, '')}{const}{self.type(array.type)}*"

    def parameter(self, parameter: ir.Var | ir.Storage) -> str:
        if isinstance(parameter, ir.Var):
            return f"{self.type(parameter.type)} {self.name(parameter)}"
        return f"{self.pointer(parameter)} __restrict__ {self.name(parameter)}"

    def parameter_list(self, *extra: str) -> str:
        declared = [*map(self.parameter, self.function.parameters), *extra]
        return "(" + ",".join(f"\n    {text}" for text in declared) + ")"

    def declaration(self, array: ir.Storage) -> str:
        return f"{self.type(array.type)} {self.name(array)}[{array.length}]"

    def print_shared_arrays(self) -> None:
        for array in self.shared_arrays:
            self.line(self.shared_array.format(self.declaration(array)))

    def print_body(self) -> None:
        self.print_shared_arrays()
        self.print_block(self.function.body)

    def print_block(self, block: ir.Block) -> None:
        self._block(block, list(queries.assigned(block)))

    def converted(self, value: ir.Expr, to: Scalar) -> str:
        return f"({self.type(to)}){self.operand(value)}"

    def element(self, array: ir.Storage, index: ir.Expr) -> str:
        return f"{self.name(array)}[{self.expression(index)}]"

    def store(self, array: ir.Storage, index: ir.Expr, value: str) -> str:
        return f"{self.element(array, index)} = {value};"

    def vector_at(self, array: ir.Storage, index: ir.Expr, *, reading: bool) -> str | None:
        """The vector that starts at an element, or None if it must be reached lane by lane."""
        if array.space == "private":
            return None  # Taking its address would move it out of the registers.
        qualifier = self.qualifiers.get(array.space, "") + ("const " if reading else "")
        return f"*({qualifier}{self.vectors[array.type.name]}*)&{self.element(array, index)}"

    def atomic(self, step: ir.Atomic) -> str:
        array = step.array
        spelling = self.atomics["add_f32" if array.type.is_float else step.operation]
        address, values = "&" + self.element(array, step.index), map(self.expression, step.args)
        qualifier, element = self.qualifiers.get(array.space), self.type(array.type)
        return spelling.format(address, *values, space=array.space, q=qualifier, type=element)

    def constant(self, constant: ir.Const) -> str:
        value, scalar = constant.value, constant.type
        if scalar == boolean:
            return "true" if value else "false"
        if scalar.is_float and not math.isfinite(value):
            special = self.nan if math.isnan(value) else self.infinity
            return self.special.format(self.type(scalar), "-" * (value < 0) + special)
        suffix = self.suffixes.get(scalar.name, "")
        if scalar.kind == "signed" and value == scalar.lowest:
            return f"({value + 1}{suffix} - 1)"
        text = f"{float(value) if scalar.is_float else value!r}{suffix}"
        return f"({text})" if text.startswith("-") else text

    def expression(self, node: ir.Expr) -> str:
        if isinstance(node, ir.Var):
            return self.name(node)
        if isinstance(node, ir.Const):
            return self.constant(node)
        if isinstance(node, ir.Load):
            return self.element(node.array, node.index)
        if node.name in _INFIX:
            level = _PRECEDENCE.get(node.name, 3)
            left = self.operand(node.args[0], max(level, 2) if node.name in _PRECEDENCE else 4)
            return f"{left} {_INFIX[node.name]} {self.operand(node.args[1], level + 1)}"
        if node.name == "select":
            return "{} ? {} : {}".format(*(self.operand(arg, 1) for arg in node.args))
        if node.name == "cast":
            return self.converted(node.args[0], node.type)
        if node.name in _PREFIX:
            return f"({_PREFIX[node.name]}{self.operand(node.args[0])})"
        single = "f" if node.args and node.args[0].type.name == "f32" else ""
        return self.operations[node.name].format(*map(self.expression, node.args), f=single)

    def operand(self, node: ir.Expr, least: int = 4) -> str:
        text = self.expression(node)
        loose = isinstance(node, ir.Op) and (node.name in _INFIX or node.name == "select")
        if isinstance(node, ir.Op) and loose and _PRECEDENCE.get(node.name, 0) < least:
            return f"({text})"
        return text

    def _block(self, block: ir.Block, undeclared: list[ir.Var]) -> None:
        """Declares each variable in the innermost block that holds all of its uses."""
        uses = [{n for n in queries.walk(s) if isinstance(n, ir.Var)} for s in block]
        for position, statement in enumerate(block):
            if statement.where and statement.where != self._where:
                self._where = where = statement.where
                self._note = f"  // {os.path.basename(where.file)}:{where.line}"
            starting = [v for v in undeclared if v in uses[position]]
            undeclared = [v for v in undeclared if v not in uses[position]]
            outside = set[ir.Node]().union(
                *uses[position + 1 :], queries.walk([*queries.operands(statement)])
            )
            declaration = ""
            for variable in (v for v in starting if v in outside):
                if isinstance(statement, ir.Assign | ir.Atomic) and statement.target is variable:
                    declaration = f"{self.type(variable.type)} "
                else:
                    self.line(f"{self.type(variable.type)} {self.name(variable)};")
            self._statement(statement, declaration, [v for v in starting if v not in outside])

    def _statement(self, statement: ir.Stmt, declaration: str, inner: list[ir.Var]) -> None:
        show = self.expression
        match statement:
            case ir.Assign(target, value):
                self.line(f"{declaration}{show(target)} = {show(value)};")
            case ir.Store(array, index, value):
                self.line(self.store(array, index, show(value)))
            case ir.Declare(array):
                self.line(f"{self.declaration(array)};")
            case ir.If(condition, body, orelse):
                with self.braces(f"if ({show(condition)})"):
                    self._block(body, inner)
                if orelse:
                    self.lines.pop()
                    with self.braces("} else"):
                        self._block(orelse, inner)
            case ir.For(counter, start, stop, body, step, unroll):
                i, down = show(counter), isinstance(step, ir.Const) and step.value < 0
                test = show(ir.binary(">" if down else "<", counter, stop))
                first = f"{self.type(counter.type)} {i} = {show(start)}"
                if unroll:
                    self.lines.append("  " * self._depth + self.unroll.format(show(stop)))
                with self.braces(f"for ({first}; {test}; {i} += {show(step)})"):
                    self._block(body, inner)
            case ir.While(condition, body):
                with self.braces(f"while ({show(condition)})"):
                    self._block(body, inner)
            case ir.Jump(kind):
                self.line(f"{kind};")
            case ir.Barrier(orders_arguments):
                self.line(self.barriers[orders_arguments])
            case ir.Atomic(target):
                self.line(f"{declaration}{show(target)} = {self.atomic(statement)};")
            case ir.VectorCopy():
                self._vector_copy(statement)
            case _:
                raise AssertionError(f"{type(statement).__name__} was not lowered")

    def _vector_copy(self, copy: ir.VectorCopy) -> None:
        vector = self.vectors[copy.array.type.name]
        lanes = list(enumerate("xyzw"[: ir.VECTOR_BYTES // copy.array.type.size]))
        with self.braces(""):
            if source := self.vector_at(copy.source, copy.source_index, reading=True):
                self.line(f"{vector} lanes = {source};")
            else:
                self.line(f"{vector} lanes;")
                for lane, field in lanes:
                    element = self.element(copy.source, ir.binary("+", copy.source_index, lane))
                    self.line(f"lanes.{field} = {element};")
            if target := self.vector_at(copy.array, copy.index, reading=False):
                self.line(f"{target} = lanes;")
            else:
                for lane, field in lanes:
                    index = ir.binary("+", copy.index, lane)
                    self.line(self.store(copy.array, index, f"lanes.{field}"))
