"""Writes PTX from Python expressions. The driver's compiler folds and allocates what it writes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

_TYPES = {"int32": "s32", "float64": "f64"}


class Register:
    """Its operators are those of int32. Division is for values that are not negative."""

    def __init__(self, writer: Writer, kind: str, name: str) -> None:
        self._writer, self.kind, self._name = writer, kind, name

    def __str__(self) -> str:
        return self._name

    def _with(self, instruction: str, other: Register | int, kind: str = "s32") -> Register:
        return self._writer.make(kind, instruction, self, other)

    def __add__(self, other: Register | int) -> Register:
        return self._with(f"add.{self.kind}", other, self.kind)

    def __sub__(self, other: Register | int) -> Register:
        return self._with("sub.s32", other)

    def __mul__(self, other: Register | int) -> Register:
        return self._with("mul.lo.s32", other)

    def __floordiv__(self, other: Register | int) -> Register:
        return self._with("div.u32", other)

    def __mod__(self, other: Register | int) -> Register:
        return self._with("rem.u32", other)

    def __xor__(self, other: Register | int) -> Register:
        return self._with("xor.b32", other)

    def __or__(self, other: Register | int) -> Register:
        return self._with("or.b32", other)

    def __and__(self, other: Register) -> Register:
        return self._with("and.pred", other, "pred")

    def __lt__(self, other: Register | int) -> Register:
        return self._with("setp.lt.s32", other, "pred")

    def equals(self, other: Register | int | str) -> Register:
        return self._writer.make("pred", f"setp.eq.{self.kind}", self, other)

    def at_most(self, other: Register | int) -> Register:
        return self._with("min.s32", other)

    def ceil_div(self, other: Register | int) -> Register:
        return (self + other - 1) // other

    def advanced(self, elements: Register, size: int) -> Register:
        """This address, that many elements on."""
        return self._writer.make("s64", "mad.wide.s32", elements, size, self)

    def assign(self, value: Register | int | str, only_if: Register | None = None) -> None:
        self._writer.do(f"mov.{self.kind}", self, value, only_if=only_if)


def vector(registers: Sequence[Register]) -> str:
    return f"{{{', '.join(map(str, registers))}}}"


def at(address: Register, offset: int = 0) -> str:
    return f"[{address} + {offset}]"


class Writer:
    def __init__(self) -> None:
        self._numbers = count()
        self._counts: dict[str, int] = {}
        self._parameters: list[str] = []
        self._lines: list[str] = []

    def do(self, instruction: str, *operands: object, only_if: Register | None = None) -> None:
        guard = f"@{only_if} " if only_if else ""
        self._lines.append(f"  {guard}{instruction} {', '.join(map(str, operands))}".rstrip() + ";")

    def new(self, kind: str) -> Register:
        self._counts[kind] = self._counts.get(kind, 0) + 1
        return Register(self, kind, f"%{kind}_{self._counts[kind] - 1}")

    def make(self, kind: str, instruction: str, *operands: object) -> Register:
        result = self.new(kind)
        self.do(instruction, result, *operands)
        return result

    def variable(self, value: object, kind: str = "s32") -> Register:
        return self.make(kind, f"mov.{kind}", value)

    def choose(self, condition: Register, chosen: object, otherwise: object) -> Register:
        return self.make("s32", "selp.s32", chosen, otherwise, condition)

    def _parameter(self, kind: str, name: str, attributes: str = "") -> Register:
        self._parameters.append(f"  .param .{kind}{attributes} {name}")
        return self.make(kind.replace("u", "s"), f"ld.param.{kind}", f"[{name}]")

    def scalar_parameter(self, name: str, dtype: str) -> Register:
        return self._parameter(_TYPES[dtype], name)

    def array_parameter(self, name: str, size: int, has_offset: bool) -> Register:
        address = self._parameter("u64", name, f" .ptr .global .align {size}")
        if not has_offset:
            return address
        offset = self._parameter("u64", f"offset_{name}")
        return self.make("s64", "mad.lo.s64", offset, size, address)

    def label(self) -> str:
        """Marks this place."""
        name = f"$L{next(self._numbers)}"
        self._lines.append(f"{name}:")
        return name

    @contextmanager
    def when(self, condition: Register, holds: bool = True) -> Iterator[None]:
        end = f"$L{next(self._numbers)}"
        self._lines.append(f"  @{'!' * holds}{condition} bra {end};")
        yield
        self._lines.append(f"{end}:")

    @contextmanager
    def loop(self, first: Register, end: Register, step: Register | int) -> Iterator[Register]:
        """It runs at least once."""
        counter = self.variable(first)
        top = self.label()
        self.do(".pragma", '"nounroll"')
        yield counter
        counter.assign(counter + step)
        self.do("bra", top, only_if=counter < end)

    def kernel(self, entry: str, threads: int, shared_bytes: int) -> str:
        """All that was written, with a shared array named `memory`."""
        parameters = ",\n".join(self._parameters)
        head = [
            f".visible .entry {entry}(\n{parameters})",
            f".maxntid {threads}, 1, 1",
            ".minnctapersm 1",
            "{",
            f"  .shared .align 16 .b8 memory[{shared_bytes}];",
            *(f"  .reg .{kind} %{kind}_<{number}>;" for kind, number in self._counts.items()),
        ]
        return "\n".join([*head, *self._lines, "  ret;", "}", ""])
