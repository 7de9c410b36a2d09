"""The typed intermediate form.

Expressions have no side effects. Every read of a variable is dominated by an assignment to it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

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
