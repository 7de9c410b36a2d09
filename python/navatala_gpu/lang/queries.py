"""Walks over the intermediate form, and what they find."""

from collections.abc import Iterator, Sequence

from .ir import (
    Assign,
    Atomic,
    Block,
    Collective,
    Const,
    Expr,
    For,
    Function,
    Jump,
    Load,
    Node,
    Op,
    Stmt,
    Storage,
    Store,
    Var,
    VectorCopy,
    While,
)
from .types import Scalar


def blocks(statement: Stmt) -> list[Block]:
    return [value for value in vars(statement).values() if isinstance(value, list)]


def operands(node: Node) -> Iterator[Expr | Storage]:
    """What a node refers to directly, its blocks aside."""
    for value in vars(node).values():
        if isinstance(value, tuple):
            yield from value
        elif isinstance(value, Var | Const | Load | Op | Storage):
            yield value


def walk(root: Node | Sequence[Node]) -> Iterator[Node]:
    """Every statement, expression and array under `root`, parents first."""
    pending: list[Node] = list(reversed(root)) if isinstance(root, Sequence) else [root]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Op):
            pending += reversed(node.args)
        elif isinstance(node, Load):
            pending += (node.index, node.array)
        elif isinstance(node, Stmt):
            pending += reversed([*operands(node), *(s for block in blocks(node) for s in block)])


def statements(block: Block) -> Iterator[Stmt]:
    """Every statement under `block`, parents first."""
    for statement in block:
        yield statement
        for inner in blocks(statement):
            yield from statements(inner)


def escaping_jumps(block: Block) -> Iterator[Jump]:
    """The jumps that leave `block`."""
    for statement in block:
        if isinstance(statement, Jump):
            yield statement
        is_loop = isinstance(statement, For | While)
        for inner in blocks(statement):
            yield from (j for j in escaping_jumps(inner) if j.kind == "return" or not is_loop)


def assigned(block: Block) -> dict[Var, Stmt]:
    """The variables that `block` assigns, loop counters aside, each with one such statement."""
    return {s.target: s for s in statements(block) if isinstance(s, Assign | Atomic | Collective)}


def written(block: Block) -> dict[Storage, Stmt]:
    return {s.array: s for s in statements(block) if isinstance(s, Store | Atomic | VectorCopy)}


def read(block: Block) -> set[Storage]:
    arrays = {n.array for n in walk(block) if isinstance(n, Load | Atomic)}
    return arrays | {n.source for n in walk(block) if isinstance(n, VectorCopy)}


def shared_arrays(block: Block) -> list[Storage]:
    arrays = dict.fromkeys(node for node in walk(block) if isinstance(node, Storage))
    return [array for array in arrays if array.space == "shared"]


def uses_type(function: Function, scalar: Scalar) -> bool:
    nodes = walk([*function.parameters, *function.body])
    return any(not isinstance(node, Stmt) and node.type == scalar for node in nodes)
