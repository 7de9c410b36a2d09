"""Division, roots and transcendental functions, written in the kernel language.

They stand in for GLSL's, which are missing in float64 and may be far from exact in float32. None
relies on a fused multiply-add, or on the target's division being correctly rounded.
"""

from typing import cast

from ..definition import Helper
from . import exact, exponential, halves, trigonometric

_HELPERS = {
    "/": exact.divide,
    "sqrt": exact.sqrt,
    "exp": exponential.exp,
    "log": exponential.log,
    "pow": exponential.power,
    "tanh": exponential.tanh,
    "sin": trigonometric.sin,
    "cos": trigonometric.cos,
}
ROUTINES = cast(dict[str, Helper], _HELPERS)
WIDEN = cast(dict[str, Helper], {"f16": halves.widen_f16, "bf16": halves.widen_bf16})
NARROW = cast(dict[str, Helper], {"f16": halves.narrow_f16, "bf16": halves.narrow_bf16})
