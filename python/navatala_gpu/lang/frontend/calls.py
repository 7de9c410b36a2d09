"""Conversions, mathematical functions and intrinsics."""

from __future__ import annotations

import ast
import inspect
import math
from collections.abc import Callable
from functools import reduce
from typing import Any

from .. import intrinsics, ir, queries
from ..definition import Helper
from ..types import Scalar, boolean, f32, i32, i64, u32
from .builder import Choice, Static, Value, View
from .expressions import Expressions

_MATH_ARITY: dict[Any, int] = {
    **dict.fromkeys([math.sqrt, math.exp, math.log, math.sin, math.cos, math.tanh], 1),
    **dict.fromkeys([math.isnan, math.isinf, math.floor, math.ceil], 1),
    math.pow: 2,
    intrinsics.fma: 3,
}
_COLLECTIVES = {
    "group_sum": "+",
    "group_min": "min",
    "group_max": "max",
    "group_prefix_sum": "prefix_sum",
}
MAX_UNROLLED = 1024
_NONE = Static(None)


def _all_static(values: list[Value]) -> list[Static]:
    statics = [value for value in values if isinstance(value, Static)]
    return statics if len(statics) == len(values) else []


class Calls(Expressions):
    def callee(self, node: ast.Call) -> Any:
        function = self.evaluate(node.func)
        if not isinstance(function, Static):
            self.fail(f"{self.describe(function)} cannot be called")
        return function.value

    def bind(self, node: ast.Call, signature: inspect.Signature) -> dict[str, Any]:
        """The arguments of a call by parameter name, defaults included."""
        values = self.evaluate_all([*node.args, *(keyword.value for keyword in node.keywords)])
        names = [keyword.arg or "**" for keyword in node.keywords]
        keywords = dict(zip(names, values[len(node.args) :], strict=True))
        try:
            given = signature.bind(*values[: len(node.args)], **keywords).arguments
        except TypeError as error:
            self.fail(f"{ast.unparse(node.func)}(): {error}")
        return {
            name: given.get(name, () if p.kind is p.VAR_POSITIONAL else Static(p.default))
            for name, p in signature.parameters.items()
        }

    def call(self, node: ast.Call) -> Value:
        function = self.callee(node)
        if isinstance(function, Helper):
            return self.inline(function, self.bind(node, function.signature))
        if isinstance(function, Scalar):
            return self._convert(self._positional(node, 1)[0], self.number_type(function))
        if not callable(function):
            self.fail(f"'{ast.unparse(node.func)}' cannot be called from a kernel")
        if function is len:
            return self._length(self._positional(node, 1)[0])
        if function is abs or function is min or function is max:
            count = 1 if function is abs else max(len(node.args), 2)
            return self._numeric(function, self._positional(node, count))
        if function in _MATH_ARITY:
            return self._math(function, self._positional(node, _MATH_ARITY[function]))
        if getattr(function, "__module__", None) == intrinsics.__name__:
            return self._intrinsic(function.__name__, self.bind(node, inspect.signature(function)))
        advice = "is @helper missing?"
        if function is int or function is float:
            advice = "name the size, as in i32(...) or f32(...)"
        elif not inspect.isfunction(function):
            known = sorted(f.__name__ for f in _MATH_ARITY if f is not intrinsics.fma)
            advice = f"a kernel has abs, len, min, max and, from math, {', '.join(known)}"
        self.fail(f"'{ast.unparse(node.func)}' is not a kernel function; {advice}")

    def _positional(self, node: ast.Call, count: int) -> list[Value]:
        if node.keywords or len(node.args) != count:
            self.fail(f"{ast.unparse(node.func)}() takes {count} positional argument(s)")
        return self.evaluate_all(node.args)

    def _convert(self, value: Value, to: Scalar) -> ir.Expr:
        if isinstance(value, Choice):
            first, second = self._convert(value.first, to), self._convert(value.second, to)
            return ir.select(value.condition, first, second)
        if isinstance(value, Static):
            if not isinstance(value.value, int | float):
                self.fail(f"cannot convert {value.value!r} to {to}")
            return self.literal(self.fold(float if to.is_float else int, value).value, to)
        match value:
            case ir.Op("cast", (ir.Op("floor" | "ceil") as rounded,)) if value.type == i32:
                return ir.cast(rounded, to)  # It need not fit in 32 bits on the way.
        return ir.cast(self.typed(value), to)

    def _length(self, value: Value) -> Value:
        if isinstance(value, Static):
            origin = value.origin
            return self.static(self.fold(len, value).value, origin and (lambda: len(origin())))
        view = self.array(value, "the argument of len")
        if view.shape:
            return Static(view.shape[0])
        if view.storage.space != "global":
            self.fail("a view of a shared or private array has no length")
        return self.length(view)

    def _numeric(self, function: Callable[..., Any], values: list[Value]) -> Value:
        if statics := _all_static(values):
            return self.fold(function, *statics)
        args = self.unify(values)
        if args[0].type == boolean:
            self.fail(f"{function.__name__}() takes numbers, got bool")
        if function is abs:
            return ir.Op("abs", (args[0],), args[0].type)
        return reduce(lambda a, b: ir.binary(function.__name__, a, b), args)

    def _math(self, function: Callable[..., Any], values: list[Value]) -> Value:
        if function is not intrinsics.fma and (statics := _all_static(values)):
            return self.fold(function, *statics)
        name, args = function.__name__, self.unify(values)
        if not args[0].type.is_float:
            self.fail(f"{name}() takes floats, got {args[0].type}")
        result = ir.Op(name, tuple(args), boolean if name.startswith("is") else args[0].type)
        return ir.cast(result, i32) if name in ("floor", "ceil") else result

    def _intrinsic(self, name: str, args: dict[str, Any]) -> Value:
        if name in ("local_id", "barrier", "shared", *_COLLECTIVES) and self.group_size is None:
            self.fail(f"{name}() needs a group: call it inside 'for ... in groups(...)'")
        if name in _COLLECTIVES:
            return self._collective(_COLLECTIVES[name], **args)
        if name.startswith("atomic_"):
            return self._atomic(name.removeprefix("atomic_"), *args.values())
        match name:
            case "local_id":
                return ir.LOCAL_ID
            case "barrier":
                self.emit(ir.Barrier())
                return _NONE
            case "shared":
                return self._allocate("shared", **args)
            case "private":
                return self._allocate("private", **args)
            case "copy_aligned":
                return self._copy_aligned(**args)
            case "sizeof":
                return Static(self._type_argument(args["dtype"]).size)
            case "bit_cast":
                return self._bit_cast(
                    self.typed(args["value"]), self._number_argument(args["dtype"])
                )
            case "ceil_div":
                return self._ceil_div(list(args.values()))
        self.fail(f"{name}() belongs in a for statement")

    def _type_argument(self, value: Value) -> Scalar:
        return self.scalar_type(value.value if isinstance(value, Static) else self.describe(value))

    def _number_argument(self, value: Value) -> Scalar:
        return self.number_type(self._type_argument(value))

    def _bit_cast(self, value: ir.Expr, to: Scalar) -> ir.Expr:
        if value.type.size != to.size or value.type.is_float == to.is_float:
            self.fail(
                f"bit_cast() takes a float and an integer of one size, got {value.type}, {to}"
            )
        bits = i32 if to.size == 4 else i64
        if to.is_float:
            return ir.Op(f"{to}_of_bits", (ir.cast(value, bits),), to)
        return ir.cast(ir.Op(f"{value.type}_bits", (value,), bits), to)

    def _ceil_div(self, values: list[Value]) -> Value:
        if statics := _all_static(values):
            return self.fold(lambda a, b: -(-a // b), *statics)
        a, b = (self.integer(arg, "an argument of ceil_div") for arg in self.unify(values))
        if isinstance(b, ir.Const) and b.value < 1:
            self.fail(f"ceil_div() divides by a positive number, got {b.value}")
        return ir.binary("ceil_div", a, b)

    def _allocate(
        self, space: ir.Space, dtype: Value, shape: tuple[Value, ...], fill: Value = _NONE
    ) -> View:
        if not shape:
            self.fail(f"{space}() needs a shape")
        extents = tuple(self.positive_constant(extent, "an extent") for extent in shape)
        storage = ir.Storage(space, self._number_argument(dtype), space, math.prod(extents))
        if space == "private":
            self.emit(ir.Declare(storage))
        if fill != _NONE:
            element = ir.Var("element", i32)
            store = ir.Store(storage, element, self.coerce(fill, storage.type))
            unroll = storage.length <= MAX_UNROLLED
            self.emit(
                ir.For(element, ir.Const(0), ir.Const(storage.length), [store], unroll=unroll)
            )
        return View(storage, shape=extents)

    def _copy_aligned(self, target: Value, source: Value, count: Value) -> Value:
        to, origin = self.array(target, "target"), self.array(source, "source")
        if any(isinstance(node, ir.Load) for node in queries.walk([to.offset, origin.offset])):
            to, origin = (View(v.storage, self.snapshot(v.offset, "start")) for v in (to, origin))
        element = self.number_type(to.storage.type)
        if origin.storage.type != element:
            self.fail(f"cannot copy {origin.storage.type} to {element}")
        total, lanes = self.positive_constant(count, "count"), ir.VECTOR_BYTES // element.size
        if total % lanes:
            self.fail(f"count must be a multiple of {lanes} for {element}, got {total}")
        for first in range(0, total, lanes):
            to_index, from_index = (ir.binary("+", view.offset, first) for view in (to, origin))
            self.emit(ir.VectorCopy(to.storage, to_index, origin.storage, from_index))
        return _NONE

    def _collective(self, operation: str, value: Value, width: Value) -> Value:
        size = self.group_size or 1
        threads = size if width == _NONE else self.positive_constant(width, "width")
        if threads & (threads - 1) or size % threads:
            self.fail(f"a collective spans a power of two that divides {size}, got {threads}")
        operand = self.typed(value)
        if operand.type == boolean:
            self.fail("a collective takes a number; convert with i32(...)")
        if operation in ("min", "max") and operand.type.is_float:
            # A NaN would hide the values that are combined with it, so it counts as absent.
            absent = operand.type.highest if operation == "min" else operand.type.lowest
            operand = ir.binary(operation, ir.Const(absent, operand.type), operand)
        result = ir.Var("combined", operand.type)
        self.emit(ir.Collective(result, operation, operand, threads))
        return result

    def _atomic(self, operation: str, array: Value, index: Value, *values: Value) -> Value:
        view = self.array(array, "the first argument of an atomic")
        element = view.storage.type
        if view.storage.space == "private":
            self.fail("a private array needs no atomics")
        # Metal and Vulkan promise no wider atomics.
        if element not in (i32, u32) and (element, operation) != (f32, "add"):
            self.fail(f"atomic_{operation}() is not available for {element}")
        result = ir.Var("previous", element)
        args = tuple(self.coerce(value, element) for value in values)
        self.emit(ir.Atomic(result, operation, view.storage, self.flat_index(view, [index]), args))
        return result
