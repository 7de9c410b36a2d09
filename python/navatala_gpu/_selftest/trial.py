"""What a check works with: a device, a dtype, and random data of that type."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._bench.estimators import maker, require_scikit_learn
from .._bench.results import without_folders
from .._native import core
from ..errors import NotFoundError, UnsupportedBackendError
from ..runtime import Device, Tensor
from .comparisons import Array, Comparison, close, same


class CannotRunError(Exception):
    """This host or device lacks something that is optional. Any other error is a failure."""


@contextmanager
def optional(words: str = "") -> Iterator[None]:
    """A refusal within, if it has these words, means that the check cannot run here."""
    try:
        yield
    except (UnsupportedBackendError, NotFoundError) as error:
        if words not in str(error):
            raise
        raise CannotRunError(without_folders(str(error))) from None


def scikit_learn(name: str) -> Any:
    """Such as "svm.SVC"."""
    with optional():
        require_scikit_learn()
    module, _, member = name.rpartition(".")
    return getattr(importlib.import_module(f"sklearn.{module}"), member)


def _upper_halves(values: Array) -> Array:
    return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)


def _from_upper_halves(bits: Array) -> Array:
    return np.asarray(bits.astype(np.uint32) << 16).view(np.float32)


def fetch(result: Any) -> Array:
    """On the host. NumPy has no bfloat16, so that becomes float32."""
    if isinstance(result, Tensor) and result.dtype == "bfloat16":
        return _from_upper_halves(Tensor(result, shape=result.shape, dtype="uint16").to_numpy())
    return result.to_numpy() if isinstance(result, Tensor) else np.asarray(result)


@dataclass(frozen=True)
class Trial:
    """Reals on the host are float64, for the references, with values that the dtype holds."""

    device: Device
    dtype: str
    random: np.random.Generator

    @property
    def is_real(self) -> bool:
        return "float" in self.dtype

    def rounded(self, values: Any) -> Array:
        if self.dtype == "bfloat16":
            return _from_upper_halves(_upper_halves(np.asarray(values))).astype(np.float64)
        return self.typed(values).astype(np.float64)

    def typed(self, values: Any) -> Array:
        return np.asarray(values).astype(self.dtype)

    def reals(self, *shape: int) -> Array:
        """Of both signs and from 0.5 to 1.5 in size, so that a sum cannot lose a term unseen."""
        drawn = self.random.uniform(-1, 1, shape)
        return self.rounded(drawn + np.copysign(0.5, drawn))

    def normal(self, *shape: int) -> Array:
        return self.rounded(self.random.standard_normal(shape))

    def numbers(self, *shape: int) -> Array:
        """Reals, or integers with all of their bits in use."""
        if self.is_real:
            return self.reals(*shape)
        limits = np.iinfo(self.dtype)
        return self.random.integers(limits.min, limits.max, shape, limits.dtype, endpoint=True)

    def summands(self, *shape: int) -> Array:
        """Reals, or integers whose sum fits their type and uses its upper half."""
        numbers = self.numbers(*shape)
        return numbers if self.is_real else numbers >> numbers.size.bit_length()

    def put(self, values: Any, dtype: str | None = None) -> Tensor:
        """A copy on the device, by default in the trial's dtype."""
        if (dtype := dtype or self.dtype) == "bfloat16":
            bits = self.put(_upper_halves(np.asarray(values)), "uint16")
            return Tensor(bits, shape=bits.shape, dtype=dtype)
        return Tensor.from_numpy(np.array(values, dtype, order="C"), device=self.device)

    def spaced(self, values: Array) -> Tensor:
        """A vector on the device, with poison between its elements."""
        whole = self.put(np.column_stack([values, np.full(len(values), np.nan)]))
        return Tensor._wrap(core.strided_view(whole._open(), 0, [len(values)], [2]))

    def poisoned(self, *shape: int, dtype: str | None = None) -> Tensor:
        """An output in which an element that is not written will show."""
        dtype = dtype or self.dtype
        return self.put(np.full(shape, np.nan if "float" in dtype else 0x5B), dtype)

    def close(self, label: str, result: Any, expected: Any, scale: Any = None) -> Comparison:
        """Of a result on the device or the host. Integers must be equal."""
        if not self.is_real:
            return same(label, fetch(result), expected)
        return close(label, fetch(result), expected, scale, str(getattr(result, "dtype", "")))

    def same(self, label: str, result: Any, expected: Any) -> Comparison:
        return same(label, fetch(result), expected)

    def estimator(self, name: str, **parameters: Any) -> Any:
        """One of ours, on the device."""
        with optional():
            require_scikit_learn()
        return maker(self.device)(name, **parameters)
