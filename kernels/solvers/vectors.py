"""The vector steps that several Krylov methods share."""

import math

from navatala_gpu.lang import Array, T, f32, f64, groups, i32, kernel, parallel

from ..common import NONE
from ..krylov_state import (
    ACTION,
    CEILING,
    CROSS,
    HISTORY,
    HISTORY_LENGTH,
    IS_BEST,
    LEAST,
    LENGTH,
    LIMIT,
    ONE,
    OTHER_LENGTH,
    SKIP,
    SLOTS,
    SQUARES,
    TARGET,
    is_finite,
    judge,
    moved,
    ratio,
)

EXPORTS = {f"slot_{name}": place for place, name in enumerate(SLOTS)}
EXPORTS["history_length"] = HISTORY_LENGTH
# What CROSS sums: nothing, r other, or r other r.
CROSSES = {"none": 0, "product": 1, "weighted": 2}


@kernel(T=(f32, f64))
def begin_pass(
    scale: T, norm: T, target: T, ceiling: T, limit: T, r: Array[T], e: Array[T], state: Array[T]
) -> None:
    """Scales r, which then has this norm, and starts from e = 0."""
    for i in parallel(len(r)):
        r[i] *= scale
        e[i] = 0
    for slot in range(HISTORY):
        state[slot] = 0
    state[IS_BEST] = 1
    state[ONE] = 1
    state[LIMIT] = limit
    state[TARGET] = target
    state[CEILING] = ceiling
    state[LEAST] = norm
    state[SQUARES] = norm * norm


@kernel(T=(f32, f64))
def two_products(x: Array[T], y: Array[T], z: Array[T], sums: Array[T]) -> None:
    """The sums of x y and of x z."""
    first = T(0)
    second = T(0)
    for i in parallel(len(x), cost=2 * len(x)):
        first += x[i] * y[i]
        second += x[i] * z[i]
    sums[0] = first
    sums[1] = second


@kernel(T=(f32, f64), cross=CROSSES)
def update_residual(
    above: i32,
    below: i32,
    q: Array[T],
    other: Array[T],
    r: Array[T],
    state: Array[T],
    *,
    cross: int,
) -> None:
    """Takes q, times the ratio of two slots, from r, and sums over the new r."""
    length = ratio(state, above, below)
    squares = T(0)
    crossed = T(0)
    for i in parallel(len(r), cost=2 * len(r)):
        rest = r[i] - length * q[i]
        squares += rest * rest
        if cross != 0:
            crossed += rest * other[i] * (rest if cross == 2 else 1)
        r[i] = rest
    state[SQUARES] = squares
    state[CROSS] = crossed


@kernel(T=(f32, f64))
def judge_residual(state: Array[T]) -> None:
    """The verdict on a step whose lengths are already stored."""
    for _ in groups(1, size=1):
        judge(state, math.sqrt(state[SQUARES]))


@kernel(T=(f32, f64))
def take_step(u: Array[T], v: Array[T], e: Array[T], best: Array[T], state: Array[T]) -> None:
    """Takes the step that was judged last, along u and, unless it is empty, along v."""
    length = state[LENGTH]
    other_length = state[OTHER_LENGTH]
    action = state[ACTION]
    for i in parallel(len(e), cost=2 * len(e)):
        change = length * u[i]
        if len(v) > 0:
            change += other_length * v[i]
        e[i] = moved(e[i], change, action, best, i)
    state[ACTION] = SKIP


@kernel(T=(f32, f64))
def add_scaled(scale: T, e: Array[T], x: Array[T], trial: Array[T]) -> None:
    """trial = x + scale e."""
    for i in parallel(len(trial)):
        trial[i] = x[i] + scale * e[i]


@kernel(T=(f32, f64))
def subtract_mean(total: Array[T], share: T, x: Array[T]) -> None:
    """Takes a share of the total from each element."""
    mean = total[0] * share
    for i in parallel(len(x)):
        x[i] -= mean


@kernel(T=(f32, f64))
def weigh(gain: T, weights: Array[T], x: Array[T], y: Array[T]) -> None:
    """y = gain weights x."""
    for i in parallel(len(y)):
        y[i] = gain * weights[i] * x[i]


@kernel(T=(f32, f64))
def reciprocals(x: Array[T], y: Array[T]) -> None:
    """y = 1 / x."""
    for i in parallel(len(y)):
        y[i] = 1 / x[i]


@kernel(T=(f32, f64))
def find_non_finite(x: Array[T], fault: Array[i32]) -> None:
    """The place of the first NaN or infinity, or NONE."""
    first = NONE
    for i in parallel(len(x)):
        first = min(first, NONE if is_finite(x[i]) else i)
    fault[0] = first
