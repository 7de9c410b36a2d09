"""The arrays that people have, on their way in and out."""

import math
import sys
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from ..errors import InvalidArgumentError, InvalidShapeError
from ..runtime import Tensor, asarray
from ..sparse._placement import dtype_of
from ._arrays import Host, copied, empty, is_host, launch

REALS = ("float64", "float32")


def is_foreign(array: object) -> bool:
    """Whether it is a Tensor, or of a library such as CuPy or PyTorch."""
    return hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray)


def _detached(array: Any) -> Any:
    return array.detach() if getattr(array, "requires_grad", False) else array


def on_host(array: Any) -> Any:
    """A foreign array as NumPy's, and anything else as it is."""
    if not is_foreign(array):
        return array
    if hasattr(array, "cpu"):
        return _detached(array).cpu().numpy()
    if isinstance(array, Tensor):
        return array.to_numpy()
    return array.get() if hasattr(array, "get") else np.asarray(array)


def as_reals(array: Any) -> Any:
    """A foreign array in float32 or float64, converted by its own library if that can."""
    array, given = _detached(array), dtype_of(array)
    if given in REALS:
        return array
    if "complex" in given:
        raise InvalidArgumentError("Complex data not supported")
    wanted = "float32" if "float" in given else "float64"
    if hasattr(array, "cpu"):
        return array.to(getattr(sys.modules["torch"], wanted))
    return (array if hasattr(array, "astype") else on_host(array)).astype(wanted)


def stand_in(array: Any) -> Host:
    """Of its shape and type, for scikit-learn to judge. It takes no memory."""
    return np.broadcast_to(np.zeros((), dtype_of(array)), tuple(array.shape))


def checked_reals(given: Any, name: str) -> Any:
    """A vector or a matrix, NumPy's or foreign, whose values need not be finite."""
    checks = {"dtype": REALS, "ensure_all_finite": False, "ensure_2d": False, "input_name": name}
    if not is_foreign(given):
        return check_array(given, **checks)
    reals = as_reals(given)
    check_array(stand_in(reals), **checks)
    return reals


def magnitude_of(x: Tensor, owner: object, name: str = "X", *, takes_nan: bool = False) -> float:
    """The greatest |x|. NaN and infinity raise scikit-learn's errors."""
    found = empty(x, 2)
    launch("find_magnitude", x, found)
    magnitude, spoilt = found.to_numpy()
    spoilt = 0 if takes_nan else spoilt
    if math.isnan(spoilt) or math.isinf(magnitude):
        culprit = np.array([spoilt if math.isnan(spoilt) else magnitude])
        assert_all_finite(culprit, estimator_name=type(owner).__name__, input_name=name)
        # scikit-learn can be told to assume that all is finite, but a search would not end well.
        raise InvalidArgumentError(f"Input {name} contains NaN or infinity.")
    return float(magnitude)


@dataclass(frozen=True)
class Samples:
    """A finite, row-major matrix on the device that will do the work."""

    x: Tensor
    magnitude: float
    # What came in, if it was foreign.
    foreign: Any = None

    def owned(self) -> Tensor:
        """x, or a copy if it may be the caller's own memory."""
        return copied(self.x) if self.foreign is not None or is_host(self.x) else self.x

    def result(self, array: Tensor | Host) -> Any:
        """As the kind of array that came in. Labels that are not numbers stay NumPy's."""
        is_plain = isinstance(array, Tensor) or array.dtype.kind in "iuf"
        if self.foreign is None or not is_plain:
            return np.asarray(array)
        moved = asarray(array, asarray(self.foreign).device)
        if isinstance(self.foreign, Tensor):
            return moved
        if hasattr(self.foreign, "cpu"):
            return sys.modules["torch"].from_dlpack(moved)
        if hasattr(self.foreign, "__array_namespace__"):
            return self.foreign.__array_namespace__().from_dlpack(moved)
        library = sys.modules.get(type(self.foreign).__module__.partition(".")[0])
        return getattr(library, "from_dlpack", asarray)(moved)


def checked_weights(
    given: Any,
    count: int,
    *,
    name: str = "sample_weight",
    may_be_negative: bool = False,
    is_part: bool = False,
) -> Host | None:
    """A part of the weights may be empty, or all zero."""
    if given is None:
        return None
    given = np.full(count, given) if isinstance(given, Real) else on_host(given)
    weights: Host = check_array(
        given,
        ensure_2d=False,
        dtype=np.float64,
        input_name=name,
        ensure_min_samples=0 if is_part else 1,
    )
    if weights.shape != (count,):
        raise InvalidShapeError(f"{name} has shape {weights.shape}, but X has {count} rows")
    if not may_be_negative and weights.min(initial=0) < 0:
        raise InvalidArgumentError(f"{name} must not be negative")
    if not (is_part or weights.any()):
        raise InvalidArgumentError(f"{name} must not be all zero")
    return weights


def class_weights(given: Any, classes: Host, masses: Host) -> Host:
    """Of each class, for a `class_weight`. "balanced" evens out their masses."""
    if isinstance(given, str):
        balanced: Host = masses.sum() / len(classes) / np.where(masses > 0, masses, np.inf)
        return balanced
    listed: Host = compute_class_weight(given, classes=classes, y=classes)
    return listed


def weighted_by_class(
    given: Any, classes: Host, labels: Host, weights: Host | None, balances_weights: bool = True
) -> Host | None:
    """The samples' weights times their classes'. What is balanced is weights, or else counts."""
    if given is None:
        return weights
    masses = np.bincount(labels, weights if balances_weights else None)
    combined = class_weights(given, classes, masses)[labels] * (1 if weights is None else weights)
    return checked_weights(combined, len(labels), name="class_weight")


def encoded(labels: Host) -> tuple[Host, Host]:
    """The sorted classes, and each label's place among them."""
    if labels.dtype.kind in "iu" and 0 <= labels.min() <= labels.max() < min(len(labels), 2**16):
        # Counting is several times quicker than sorting or hashing.
        is_present = np.bincount(labels.astype(np.intp, copy=False)) > 0
        if 2 * is_present.sum() <= len(labels):
            places = np.cumsum(is_present, dtype=np.int32) - 1
            codes = labels if is_present.all() else places[labels]
            return np.flatnonzero(is_present).astype(labels.dtype), codes.astype(np.int32)
    try:
        classes = np.unique(labels)
    except TypeError:
        check_classification_targets(labels)
        raise
    # The verdict is the same on the classes alone, and far quicker. Repeats spare a warning.
    check_classification_targets(labels if 2 * len(classes) > len(labels) else classes.repeat(3))
    return classes, np.searchsorted(classes, labels).astype(np.int32)
