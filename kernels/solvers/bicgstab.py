"""BiCGSTAB, preconditioned from the right. A step is taken at the start of the next."""

import math

from navatala_gpu.lang import Array, T, f32, f64, groups, kernel, parallel

from ..krylov_state import (
    ACTION,
    BETA,
    CROSS,
    FIRST,
    LENGTH,
    OTHER_LENGTH,
    PIVOT,
    RHO,
    SECOND,
    SQUARES,
    STEPS,
    judge,
    moved,
    ratio,
)


@kernel(T=(f32, f64))
def bicgstab_turn(
    r: Array[T],
    v: Array[T],
    along_p: Array[T],
    along_s: Array[T],
    p: Array[T],
    e: Array[T],
    best: Array[T],
    state: Array[T],
) -> None:
    """Takes the last step, and finds the next p."""
    alpha = state[LENGTH]
    omega = state[OTHER_LENGTH]
    beta = state[BETA]
    is_first = state[STEPS] == 0
    action = state[ACTION]
    for i in parallel(len(p), cost=4 * len(p)):
        change = alpha * along_p[i] + omega * along_s[i]
        now = e[i]
        turned = r[i] + beta * (p[i] - omega * v[i])
        p[i] = r[i] if is_first else turned
        e[i] = moved(now, change, action, best, i)


@kernel(T=(f32, f64))
def bicgstab_judge(state: Array[T]) -> None:
    """The verdict on a step. PIVOT is shadow v, FIRST is t s, and SECOND is t t."""
    for _ in groups(1, size=1):
        alpha = ratio(state, RHO, PIVOT)
        omega = ratio(state, FIRST, SECOND)
        state[LENGTH] = alpha
        state[OTHER_LENGTH] = omega
        state[BETA] = state[CROSS] / state[RHO] * (alpha / omega)
        state[RHO] = state[CROSS]
        judge(state, math.sqrt(state[SQUARES]))
