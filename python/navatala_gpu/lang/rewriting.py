"""Changed copies of the intermediate form."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from .ir import Assign, Atomic, Block, Const, Expr, Load, Op, Stmt, Store, Var


def rewrite_expression(expression: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Apply `rule` to every node of an expression, leaves first."""
    if isinstance(expression, Load):
        expression = Load(expression.array, rewrite_expression(expression.index, rule))
    elif isinstance(expression, Op):
        args = tuple(rewrite_expression(arg, rule) for arg in expression.args)
        expression = replace(expression, args=args)
    return rule(expression)


def substitute(expression: Expr, variable: Var, value: Expr) -> Expr:
    return rewrite_expression(expression, lambda node: value if node is variable else node)


def map_operands(statement: Stmt, change: Callable[[Expr], Expr]) -> Stmt:
    """Replace each expression that a statement reads, its blocks aside."""
    changes: dict[str, Any] = {}
    for name, value in vars(statement).items():
        if isinstance(value, tuple):
            changes[name] = tuple(map(change, value))
        elif isinstance(value, Var | Const | Load | Op) and name not in ("target", "counter"):
            changes[name] = change(value)
    return replace(statement, **changes)


def rewrite_operands(statement: Stmt, rule: Callable[[Expr], Expr]) -> Stmt:
    return map_operands(statement, lambda expression: rewrite_expression(expression, rule))


def rewrite_expressions(block: Block, rule: Callable[[Expr], Expr]) -> Block:
    return rewrite(block, lambda statement: [rewrite_operands(statement, rule)])


def rewrite_blocks(statement: Stmt, rule: Callable[[Block], Block]) -> Stmt:
    fields = vars(statement).items()
    changes: dict[str, Any] = {k: rule(v) for k, v in fields if isinstance(v, list)}
    return replace(statement, **changes)


def rewrite(block: Block, rule: Callable[[Stmt], Block]) -> Block:
    """Replace every statement with what `rule` makes of it, innermost first."""
    inner = (rewrite_blocks(statement, lambda b: rewrite(b, rule)) for statement in block)
    return [new for statement in inner for new in rule(statement)]


def move_to_memory(block: Block, homes: Mapping[Var, Load]) -> Block:
    """Make each variable in `homes` live in the array element given for it."""

    def to_element(expression: Expr) -> Expr:
        return homes.get(expression, expression) if isinstance(expression, Var) else expression

    def rule(statement: Stmt) -> Block:
        statement = rewrite_operands(statement, to_element)
        if not isinstance(statement, Assign | Atomic) or statement.target not in homes:
            return [statement]
        home = homes[statement.target]
        if isinstance(statement, Assign):
            return [Store(home.array, home.index, statement.value, where=statement.where)]
        result = Var(statement.target.name, statement.target.type)
        return [replace(statement, target=result), Store(home.array, home.index, result)]

    return rewrite(block, rule)
