"""The typed intermediate form, and the means to walk and rewrite it.

Expressions have no side effects. Every read of a variable is dominated by an assignment to it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from .errors import Location
from .types import Scalar, boolean, i32

Space: TypeAlias = Literal["global", "shared", "private"]
VECTOR_BYTES = 16
# Begins the name of an Op that the debug mode checks. Its operands are an index and its limit, and
# the rest of its name says into what.
CHECKED_INDEX = "index into "
COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})


@dataclass(eq=False)
class Storage:
    """An array: a kernel argument, or `length` elements of shared or private memory."""

    name: str
    type: Scalar
    space: Space
    length: int = 0


@dataclass(eq=False)
class Var:
    name: str
    type: Scalar


@dataclass(frozen=True)
class Const:
    value: float
    type: Scalar = i32


@dataclass(frozen=True)
class Load:
    array: Storage
    index: Expr

    @property
    def type(self) -> Scalar:
        return self.array.type


@dataclass(frozen=True)
class Op:
    name: str
    args: tuple[Expr, ...]
    type: Scalar


Expr: TypeAlias = Var | Const | Load | Op

ZERO = Const(0)
LOCAL_ID = Op("local_id", (), i32)
GROUP_ID = Op("group_id", (), i32)
GROUP_COUNT = Op("group_count", (), i32)


@dataclass(eq=False)
class Stmt:
    where: Location | None = field(default=None, kw_only=True)


Block: TypeAlias = list[Stmt]


@dataclass(eq=False)
class Assign(Stmt):
    target: Var
    value: Expr


@dataclass(eq=False)
class Store(Stmt):
    array: Storage
    index: Expr
    value: Expr


@dataclass(eq=False)
class Declare(Stmt):
    """Brings a private array into scope."""

    array: Storage


@dataclass(eq=False)
class If(Stmt):
    condition: Expr
    body: Block
    orelse: Block = field(default_factory=list)


@dataclass(eq=False)
class For(Stmt):
    """`stop` does not change while the loop runs."""

    counter: Var
    start: Expr
    stop: Expr
    body: Block
    step: Expr = Const(1)
    unroll: bool = False


@dataclass(eq=False)
class While(Stmt):
    condition: Expr
    body: Block


@dataclass(eq=False)
class Jump(Stmt):
    kind: Literal["break", "continue", "return"]


@dataclass(eq=False)
class Barrier(Stmt):
    """It always orders accesses to shared arrays."""

    orders_arguments: bool = False


@dataclass(eq=False)
class Atomic(Stmt):
    target: Var
    operation: str
    array: Storage
    index: Expr
    args: tuple[Expr, ...]


@dataclass(eq=False)
class Collective(Stmt):
    """`operation` is +, min, max or prefix_sum, over segments of `width` threads."""

    target: Var
    operation: str
    value: Expr
    width: int


@dataclass(eq=False)
class VectorCopy(Stmt):
    """Copies VECTOR_BYTES from `source` to `array`."""

    array: Storage
    index: Expr
    source: Storage
    source_index: Expr


@dataclass
class Launch:
    """A kernel's top-level loop. `group_size` is None in a map kernel; `resident` is 0 if unset."""

    counter: Var
    count: Expr
    cost: Expr
    group_size: int | None
    resident: int
    # The variables that have a value when the loop starts.
    visible: set[Var]
    body: Block
    where: Location


@dataclass(frozen=True)
class Premise:
    """A value from outside that was built into a kernel, and the way to read it again."""

    read: Callable[[], object]
    value: object

    def holds(self) -> bool:
        try:
            now = self.read()
        except (AttributeError, LookupError, TypeError):
            return False
        return now is self.value or repr(now) == repr(self.value)


@dataclass
class KernelBody:
    """A kernel as written: what comes before its loop, the loop, and what comes after."""

    parameters: list[Var | Storage]
    lengths: dict[Storage, Var]
    prologue: Block
    launch: Launch
    epilogue: Block
    premises: list[Premise]


@dataclass(eq=False)
class Routine:
    """A function of numbers that is not inlined. An Op of the same name calls it."""

    name: str
    parameters: list[Var]
    body: Block
    result: Var


@dataclass
class Function:
    """A kernel as it runs: the code of one thread."""

    name: str
    parameters: list[Var | Storage]
    body: Block
    group_size: int
    resident: int
    routines: list[Routine] = field(default_factory=list)


Node: TypeAlias = Expr | Stmt | Storage


def binary(name: str, left: Expr, right: Expr | int) -> Expr:
    """An operation on operands of one type, less the identities that index arithmetic leaves."""
    if isinstance(right, int):
        right = Const(right, left.type)
    if left.type.is_integer:
        zero, one = Const(0, left.type), Const(1, left.type)
        if (name in ("+", "-") and right == zero) or (name in ("*", "//") and right == one):
            return left
        if name == "+" and left == zero:
            return right
        if name == "*" and left == zero:
            return zero
    return Op(name, (left, right), boolean if name in COMPARISONS else left.type)


def select(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    return Op("select", (condition, if_true, if_false), if_true.type)


def cast(value: Expr, to: Scalar) -> Expr:
    return value if value.type == to else Op("cast", (value,), to)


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
