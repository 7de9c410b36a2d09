"""Moves chosen parts of expressions into variables, keeping the conditions under which they run."""

from collections.abc import Callable
from dataclasses import replace

from .. import ir, queries, rewriting
from ..ir import Assign, If, Op
from ..types import boolean

# Takes a part, and the expression or statement that it is an operand of.
Wanted = Callable[[ir.Expr, ir.Node], bool]
LAZY_OPERATIONS = ("select", "and", "or")
_TRUE, _FALSE = ir.Const(True, boolean), ir.Const(False, boolean)


def _lazy(node: Op, wanted: Wanted, before: ir.Block) -> ir.Expr:
    test = _named(node.args[0], node, wanted, before)
    steps: list[ir.Block] = [[] for _ in node.args[1:]]
    values = [_named(arg, node, wanted, own) for arg, own in zip(node.args[1:], steps, strict=True)]
    if not any(steps):
        return replace(node, args=(test, *values))
    result = ir.Var("chosen", node.type)
    branches = [[*own, Assign(result, value)] for own, value in zip(steps, values, strict=True)]
    if node.name == "and":
        branches.append([Assign(result, _FALSE)])
    elif node.name == "or":
        branches.insert(0, [Assign(result, _TRUE)])
    before.append(If(test, branches[0], branches[1]))
    return result


def _named(node: ir.Expr, parent: ir.Node, wanted: Wanted, before: ir.Block) -> ir.Expr:
    if isinstance(node, ir.Load):
        node = ir.Load(node.array, _named(node.index, node, wanted, before))
    elif isinstance(node, Op) and node.name in LAZY_OPERATIONS:
        node = _lazy(node, wanted, before)
    elif isinstance(node, Op):
        node = replace(node, args=tuple(_named(arg, node, wanted, before) for arg in node.args))
    if isinstance(node, ir.Var | ir.Const) or not wanted(node, parent):
        return node
    variable = ir.Var("part", node.type)
    before.append(Assign(variable, node))
    return variable


def name_parts(block: ir.Block, wanted: Wanted) -> ir.Block:
    def rule(statement: ir.Stmt) -> ir.Block:
        before: ir.Block = []
        named = rewriting.map_operands(statement, lambda e: _named(e, statement, wanted, before))
        if not before:
            return [statement]
        for step in queries.statements(before):
            step.where = statement.where
        if not isinstance(named, ir.While):
            return [*before, named]
        leave = If(Op("not", (named.condition,), boolean), [ir.Jump("break")])
        return [replace(named, condition=_TRUE, body=[*before, leave, *named.body])]

    return rewriting.rewrite(block, rule)
