"""For a target whose own float operations may be loose, and which must not reorder or fuse any.

Functions, roots and quotients become calls of our routines, and products are fused here.
"""

import array
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from .. import ir, mathlib, rewriting
from ..frontend import translate_routine
from ..ir import Const, Op
from ..types import Scalar, f32
from .arithmetic import lower_arithmetic

_FOLDED: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "negate": operator.neg,
    "cast": float,
}


@cache
def _routine(operation: str, scalar: Scalar) -> ir.Routine:
    routine = translate_routine(mathlib.ROUTINES[operation], scalar)
    return replace(routine, body=lower_arithmetic(routine.body))


def _negated(value: ir.Expr) -> ir.Expr:
    return Op("negate", (value,), value.type)


def _fuse(expression: ir.Expr) -> ir.Expr:
    match expression:
        case Op("+", (Op("*", (a, b)), c) | (c, Op("*", (a, b)))):
            return Op("fma", (a, b, c), c.type)
        case Op("-", (Op("*", (a, b)), c)):
            return Op("fma", (a, b, _negated(c)), c.type)
        case Op("-", (c, Op("*", (a, b)))):
            return Op("fma", (_negated(a), b, c), c.type)
    return expression


def _exact_inverse(divisor: ir.Expr) -> Const | None:
    if not isinstance(divisor, Const):
        return None
    fraction, exponent = math.frexp(divisor.value)
    is_exact = abs(fraction) == 0.5 and abs(exponent) < 100
    return Const(1 / divisor.value, divisor.type) if is_exact else None


def _folded(node: Op) -> Const | None:
    """glslang would work out a float32 constant in float64, and round only at the end."""
    values = [arg.value for arg in node.args if isinstance(arg, Const)]
    if node.type != f32 or node.name not in _FOLDED or len(values) != len(node.args):
        return None
    return Const(array.array("f", [_FOLDED[node.name](*values)])[0], f32)


def use_accurate_math(function: ir.Function) -> ir.Function:
    routines: dict[ir.Routine, None] = {}

    def rule(node: ir.Expr) -> ir.Expr:
        if not isinstance(node, Op) or not node.type.is_float:
            return node
        if constant := _folded(node):
            return constant
        if node.name == "/" and (inverse := _exact_inverse(node.args[1])):
            return ir.binary("*", node.args[0], inverse)
        if node.name not in mathlib.ROUTINES:
            return _fuse(node)
        routine = _routine(node.name, node.type)
        routines[routine] = None
        return replace(node, name=routine.name)

    body = rewriting.rewrite_expressions(function.body, rule)
    return replace(function, body=body, routines=list(routines))
