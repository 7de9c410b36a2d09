"""Conjugate gradients. A step is taken as the next starts, which reads its direction anyway."""

import math

from navatala_gpu.lang import Array, T, f32, f64, groups, i32, kernel, parallel

from ..krylov_state import (
    ACTION,
    BROKEN,
    CROSS,
    FIRST,
    IS_INDEFINITE,
    LENGTH,
    PIVOT,
    RHO,
    RUNNING,
    SECOND,
    SQUARES,
    STEPS,
    STOP,
    judge,
    moved,
    ratio,
)


@kernel(T=(f32, f64), weighted=(False, True))
def cg_turn(
    is_flexible: i32,
    z: Array[T],
    weights: Array[T],
    p: Array[T],
    e: Array[T],
    best: Array[T],
    state: Array[T],
    *,
    weighted: bool,
) -> None:
    """Takes the last step, and turns p towards z. FIRST is z r, and SECOND is z A p."""
    beta = -state[SECOND] / state[PIVOT] if is_flexible != 0 else state[FIRST] / state[RHO]
    is_first = state[STEPS] == 0
    length = state[LENGTH]
    action = state[ACTION]
    for i in parallel(len(p), cost=3 * len(p)):
        old = p[i]
        now = e[i]
        towards = z[i]
        if weighted:
            towards *= weights[i]
        p[i] = towards if is_first else towards + beta * old
        e[i] = moved(now, length * old, action, best, i)


@kernel(T=(f32, f64))
def cg_judge(is_weighted: i32, state: Array[T]) -> None:
    """The verdict on a step. PIVOT is p A p."""
    for _ in groups(1, size=1):
        length = ratio(state, FIRST, PIVOT)
        if state[STOP] == RUNNING:
            if length == 0:
                state[STOP] = BROKEN
            # A negative definite system keeps its signs too.
            has_turned = (length < 0) != (state[LENGTH] < 0) or (state[FIRST] < 0) != (
                state[RHO] < 0
            )
            if state[STEPS] > 0 and has_turned:
                state[IS_INDEFINITE] = 1
        state[LENGTH] = length
        state[RHO] = state[FIRST]
        state[FIRST] = state[CROSS] if is_weighted != 0 else state[SQUARES]
        judge(state, math.sqrt(state[SQUARES]))
