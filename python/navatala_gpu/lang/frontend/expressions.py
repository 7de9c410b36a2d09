"""Operators, names and subscripts."""

from __future__ import annotations

import ast
import math
import numbers
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeGuard

from .. import ir, queries
from ..definition import Helper
from ..mathlib import WIDEN
from ..types import TypeParameter, boolean, i32, u32
from .builder import Builder, Choice, Static, Value, View

_OPERATORS: dict[type[ast.AST], tuple[str, Callable[..., Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", operator.pow),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Is: ("is", operator.is_),
    ast.IsNot: ("is not", operator.is_not),
    ast.USub: ("negate", operator.neg),
    ast.UAdd: ("+", operator.pos),
    ast.Invert: ("~", operator.invert),
    ast.Not: ("not", operator.not_),
}
_CONSTANT_ONLY = frozenset({"is", "is not"})
_INTEGER_ONLY = frozenset({"//", "%", "<<", ">>", "&", "|", "^", "~"})
_MAX_INTEGER_POWER = 8


def _is_untyped(value: Value) -> TypeGuard[Static | Choice]:
    return isinstance(value, Choice) or (
        isinstance(value, Static) and type(value.value) in (int, float)
    )


class Expressions(Builder, ABC):
    @abstractmethod
    def call(self, node: ast.Call) -> Value: ...

    @abstractmethod
    def inline(self, helper: Helper, arguments: dict[str, Value]) -> Value: ...

    def widened(self, value: Value) -> Value:
        """What a kernel sees of an element."""
        if isinstance(value, ir.Load) and value.type.kind == "storage":
            return self.inline(WIDEN[value.type.name], {"bits": ir.cast(value, u32)})
        return value

    def evaluate(self, node: ast.expr) -> Value:
        with self.at(node):
            match node:
                case ast.Constant(value):
                    return Static(value)
                case ast.Name(name):
                    return self._name(name)
                case ast.Attribute(owner, name):
                    return self._attribute(self.evaluate(owner), name)
                case ast.BinOp(left, op, right):
                    return self.binary(op, *self.evaluate_all([left, right]))
                case ast.UnaryOp(op, operand):
                    return self._unary(op, self.evaluate(operand))
                case ast.Compare(left, ops, comparators):
                    return self._compare(self.evaluate(left), ops, comparators)
                case ast.BoolOp(op, values):
                    return self._logical(isinstance(op, ast.And), values)
                case ast.IfExp(test, body, orelse):
                    return self._choose(
                        self.evaluate(test),
                        lambda: self.evaluate(body),
                        lambda: self.evaluate(orelse),
                    )
                case ast.Tuple(items):
                    return self._tuple(self.evaluate_all(items))
                case ast.Subscript(ctx=ast.Load()):
                    return self.widened(self.subscript(node))
                case ast.Subscript():
                    return self.subscript(node)
                case ast.Call():
                    return self.call(node)
            self.fail(f"'{ast.unparse(node)}' is not part of the kernel language")

    def evaluate_all(self, nodes: Sequence[ast.expr], earlier: Sequence[Value] = ()) -> list[Value]:
        """Evaluate left to right: what a later operand stores must not change an earlier one."""
        values = list(earlier)
        for node in nodes:
            with self.nested() as effects:
                value = self.evaluate(node)
            if queries.written(effects) or any(
                isinstance(n, ir.Barrier) for n in queries.walk(effects)
            ):
                values = [v if isinstance(v, ir.Var) else self.freeze(v) for v in values]
            self.block += effects
            values.append(value)
        return values

    def fold(self, function: Callable[..., Any], *values: Static) -> Static:
        try:
            return Static(function(*(value.value for value in values)))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            self.fail(f"{type(error).__name__}: {error}")

    def _name(self, name: str) -> Value:
        scope = self.scope
        if name in scope.bound:
            return scope.bound[name]
        if name in scope.locals or name in scope.counters:
            self.fail(f"'{name}' may have no value here")
        read = partial(scope.definition.free_name, name)
        try:
            return self.static(read(), read)
        except KeyError:
            self.fail(f"'{name}' is not defined")

    def static(self, value: object, origin: Callable[[], Any] | None = None) -> Static:
        if origin and isinstance(value, numbers.Real | tuple | Helper | None):
            self.premises.append(ir.Premise(origin, value))
            origin = None
        # NumPy's scalars count as the Python numbers that they equal.
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            value = int(value) if isinstance(value, numbers.Integral) else float(value)
        return Static(
            self.scalar_type(value) if isinstance(value, TypeParameter) else value, origin
        )

    def _part(self, get: Callable[[Any, Any], Any], owner: Static, key: Static) -> Static:
        """An attribute or an item of a constant."""
        whole = owner.origin
        origin = (lambda: get(whole(), key.value)) if whole else None
        return self.static(self.fold(get, owner, key).value, origin)

    def _attribute(self, owner: Value, name: str) -> Value:
        if not isinstance(owner, Static):
            self.fail(f"{self.describe(owner)} has no attribute '{name}'")
        return self._part(getattr, owner, Static(name))

    def _tuple(self, values: list[Value]) -> Value:
        if not all(isinstance(value, Static) for value in values):
            self.fail("a tuple holds only constants; use private(...) for other values")
        return Static(tuple(value.value for value in values if isinstance(value, Static)))

    def _fold_choices(
        self, function: Callable[..., Any], *values: Static | Choice
    ) -> Static | Choice:
        """Arithmetic on literals stays Python's, whichever of them are chosen."""
        for position, value in enumerate(values):
            if isinstance(value, Choice):
                first, second = (
                    self._fold_choices(function, *values[:position], arm, *values[position + 1 :])
                    for arm in (value.first, value.second)
                )
                return Choice(value.condition, first, second)
        return self.fold(function, *(value for value in values if isinstance(value, Static)))

    def _operator(self, op: ast.AST) -> tuple[str, Callable[..., Any]]:
        if type(op) not in _OPERATORS:
            self.fail(f"the operator {type(op).__name__} is not part of the kernel language")
        return _OPERATORS[type(op)]

    def binary(self, op: ast.AST, left: Value, right: Value) -> Value:
        name, function = self._operator(op)
        if isinstance(left, Static) and isinstance(right, Static):
            return self.fold(function, left, right)
        # Two choices are not combined, or a sum of them would double at each term.
        if _is_untyped(left) and _is_untyped(right) and type(left) is not type(right):
            return self._fold_choices(function, left, right)
        if name in ("is", "is not") and Static(None) in (left, right):
            return Static(name == "is not")
        if name in _CONSTANT_ONLY:
            self.fail(f"'{name}' works only on constants")
        a, b = self.unify([left, right])
        if a.type == boolean and name not in ("==", "!="):
            self.fail(f"'{name}' does not take bools; use 'and' or 'or', or convert with i32(...)")
        if name == "**":
            return self._power(a, b)
        if name in _INTEGER_ONLY and a.type.is_float:
            self.fail(f"'{name}' takes integers, got {a.type}")
        if name == "/" and not a.type.is_float:
            self.fail("'/' on integers gives a float in Python; use '//', or convert with f32(...)")
        if isinstance(b, ir.Const):
            if name in ("//", "%") and b.value == 0:
                self.fail("division by zero")
            if name in ("<<", ">>") and not 0 <= b.value < 8 * a.type.size:
                self.fail(f"cannot shift {a.type} by {b.value}")
        return ir.binary(name, a, b)

    def _power(self, base: ir.Expr, exponent: ir.Expr) -> ir.Expr:
        times = exponent.value if isinstance(exponent, ir.Const) else None
        # A square is the one float power that a product gives with a single rounding.
        if base.type.is_float and times != 2:
            return ir.Op("pow", (base, exponent), base.type)
        if times is None or not 0 <= times <= _MAX_INTEGER_POWER:
            self.fail(f"an integer's exponent must be a constant from 0 to {_MAX_INTEGER_POWER}")
        factor = base if isinstance(base, ir.Var) else self.snapshot(base, "base")
        factors = [factor] * int(times) or [ir.Const(1, base.type)]
        return reduce(lambda a, b: ir.binary("*", a, b), factors)

    def _unary(self, op: ast.unaryop, operand: Value) -> Value:
        name, function = self._operator(op)
        if isinstance(operand, Static | Choice):
            return self._fold_choices(function, operand)
        if name == "not":
            return ir.Op(name, (self.coerce(operand, boolean),), boolean)
        value = self.typed(operand)
        if value.type == boolean or (name in _INTEGER_ONLY and value.type.is_float):
            self.fail(f"this operator does not take {value.type}")
        return value if name == "+" else ir.Op(name, (value,), value.type)

    def _compare(self, left: Value, ops: list[ast.cmpop], rest: list[ast.expr]) -> Value:
        left, right = self.evaluate_all(rest[:1], [left])
        first = self.binary(ops[0], left, right)
        if len(ops) == 1:
            return first
        return self._choose(
            first, lambda: self._compare(right, ops[1:], rest[1:]), lambda: Static(False)
        )

    def _logical(self, is_and: bool, operands: list[ast.expr]) -> Value:
        first = self.evaluate(operands[0])
        if len(operands) == 1:
            return first

        def decided() -> Value:
            return first if isinstance(first, Static) else Static(not is_and)

        def rest() -> Value:
            return self._logical(is_and, operands[1:])

        return self._choose(first, rest, decided) if is_and else self._choose(first, decided, rest)

    def _choose(self, test: Value, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        """One of two values, of which only the chosen one is evaluated."""
        if isinstance(test, Static):
            return yes() if self.fold(bool, test).value else no()
        condition = self.coerce(test, boolean)
        with self.nested() as body:
            first = yes()
        with self.nested() as orelse:
            second = no()
        if _is_untyped(first) and _is_untyped(second):
            condition = self.snapshot(condition, "chooses_first")
            if body or orelse:
                self.emit(ir.If(condition, body, orelse))
            return Choice(condition, first, second)
        a, b = self.unify([first, second])
        if body or orelse:
            result = ir.Var("chosen", a.type)
            body.append(ir.Assign(result, a, where=self.where))
            orelse.append(ir.Assign(result, b, where=self.where))
            self.emit(ir.If(condition, body, orelse))
            return result
        if b == ir.Const(False, boolean):
            return ir.Op("and", (condition, a), boolean)
        if a == ir.Const(True, boolean):
            return ir.Op("or", (condition, b), boolean)
        return ir.select(condition, a, b)

    def subscript(self, node: ast.Subscript) -> Value:
        parts = list(node.slice.elts) if isinstance(node.slice, ast.Tuple) else [node.slice]
        last = parts[-1] if parts else None
        if isinstance(last, ast.Slice):
            if last.upper or last.step:
                self.fail("a view gives only its start, as in a[i:]")
            parts[-1] = last.lower or ast.copy_location(ast.Constant(0), node)
        owner, *indices = self.evaluate_all([node.value, *parts])
        if isinstance(owner, Static) and not isinstance(last, ast.Slice):
            if len(indices) != 1 or not isinstance(indices[0], Static):
                self.fail("a constant table takes one constant index")
            return self._part(operator.getitem, owner, indices[0])
        view = self.array(owner, "what is indexed")
        index = self.flat_index(view, indices, is_access=not isinstance(last, ast.Slice))
        if isinstance(last, ast.Slice):
            return View(view.storage, index)
        return ir.Load(view.storage, index)

    def length(self, view: View) -> ir.Expr:
        """Of a view that has no shape."""
        storage = view.storage
        whole: ir.Expr = ir.Const(storage.length)
        if storage.space == "global":
            whole = self.lengths.setdefault(storage, ir.Var(f"{storage.name}_length", i32))
        if view.offset == ir.ZERO:
            return whole
        return ir.binary("max", ir.binary("-", whole, view.offset), 0)

    def _checked_index(self, view: View, axis: int, index: ir.Expr) -> ir.Expr:
        """The check of an access sees only its flat index, of 32 bits, into the whole array."""
        name = view.storage.name
        if len(view.shape) > 1:
            name = f"axis {axis} of {name}"
        elif view.offset != ir.ZERO:
            name = f"a view of {name}"
        elif index.type.size == i32.size:
            return index
        limit = ir.Const(view.shape[axis]) if view.shape else self.length(view)
        return ir.Op(ir.CHECKED_INDEX + name, (index, limit), i32)

    def flat_index(
        self, view: View, indices: Sequence[Value], *, is_access: bool = True
    ) -> ir.Expr:
        rank = max(len(view.shape), 1)
        if len(indices) != rank:
            self.fail(f"'{view.storage.name}' takes {rank} indices, got {len(indices)}")
        flat = view.offset
        for axis, value in enumerate(indices):
            index = self.integer(value, "an index")
            constant = index.value if isinstance(index, ir.Const) else 0
            if constant < 0 or (isinstance(index, ir.Op) and index.name == "negate"):
                self.fail("negative indices are not supported; count back from len(a)")
            if view.shape and constant >= view.shape[axis]:
                self.fail(f"index {constant} is outside an axis of {view.shape[axis]}")
            if self.checks_indices and is_access:
                index = self._checked_index(view, axis, index)
            stride = math.prod(view.shape[axis + 1 :])
            flat = ir.binary("+", flat, ir.binary("*", ir.cast(index, i32), stride))
        return flat
