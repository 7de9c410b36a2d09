"""The types of the kernel language."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Generic, Literal, NoReturn, TypeVar, overload


class _Conversion:
    def __call__(self, value: object) -> NoReturn:
        raise TypeError(f"{self!r}() converts values only inside a kernel")


@dataclass(frozen=True, repr=False)
class Scalar(_Conversion):
    """A type of number. In a kernel, calling it converts a value.

    f16 and bf16 are only for the elements of an argument, which are read and written as f32.
    """

    name: str
    dtype: str
    kind: Literal["bool", "signed", "unsigned", "float", "storage"]
    size: int

    def __repr__(self) -> str:
        return self.name

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned")

    @property
    def lowest(self) -> float:
        if self.is_float:
            return -math.inf
        return -(1 << (8 * self.size - 1)) if self.kind == "signed" else 0

    @property
    def highest(self) -> float:
        return math.inf if self.is_float else self.lowest + (1 << (8 * self.size)) - 1


@dataclass(frozen=True, repr=False)
class TypeParameter(_Conversion):
    """Stands for each of the types that ``@kernel`` lists under its name."""

    name: str

    def __repr__(self) -> str:
        return self.name


boolean = Scalar("bool", "bool", "bool", 1)
i32 = Scalar("i32", "int32", "signed", 4)
u32 = Scalar("u32", "uint32", "unsigned", 4)
i64 = Scalar("i64", "int64", "signed", 8)
u64 = Scalar("u64", "uint64", "unsigned", 8)
f32 = Scalar("f32", "float32", "float", 4)
f64 = Scalar("f64", "float64", "float", 8)
f16 = Scalar("f16", "float16", "storage", 2)
bf16 = Scalar("bf16", "bfloat16", "storage", 2)

T = TypeParameter("T")
Index = TypeParameter("Index")

Element = TypeVar("Element")


class Array(Generic[Element]):
    """An array in a kernel. ``a[i:]`` is the view of it that starts at element ``i``."""

    def __len__(self) -> int:
        raise TypeError("an Array exists only inside a kernel")

    @overload
    def __getitem__(self, index: int) -> Element: ...
    @overload
    def __getitem__(self, index: slice) -> Array[Element]: ...
    @overload
    def __getitem__(self, index: tuple[int | slice, ...]) -> Any: ...
    def __getitem__(self, index: object) -> Any:
        raise TypeError("an Array exists only inside a kernel")

    def __setitem__(self, index: int | tuple[int, ...], value: Element) -> None:
        raise TypeError("an Array exists only inside a kernel")
