"""The scalars of a Krylov iteration, which stay on the device, and the verdict on each step.

A pass solves A e = r from e = 0. Once STOP is set, later steps change neither e nor the record, so
the host may queue more of them than are needed. A kernel that reduces only stores its sums.
"""

import math

from navatala_gpu.lang import Array, T, helper, i32

SLOTS = (
    # What the host reads.
    "stop",
    "steps",
    "is_best",
    "is_indefinite",
    # What it sets.
    "limit",
    "target",
    "ceiling",
    "one",
    # The least norm so far, and what is to be done with the step that was judged last.
    "least",
    "action",
    # Sums: of r r and of r with another vector; of one vector with two others; and a lone one.
    "squares",
    "cross",
    "first",
    "second",
    "pivot",
    # The lengths of a step along two directions, and what the next step needs.
    "length",
    "other_length",
    "rho",
    "beta",
    "history",
)
STOP, STEPS, IS_BEST, IS_INDEFINITE, LIMIT, TARGET, CEILING, ONE, LEAST, ACTION = range(10)
SQUARES, CROSS, FIRST, SECOND, PIVOT, LENGTH, OTHER_LENGTH, RHO, BETA, HISTORY = range(10, 20)
# The latest norms, in a ring.
HISTORY_LENGTH = 128
# As ops/solvers/recurrence.hpp numbers them.
RUNNING, MET, AT_LIMIT, BROKEN, DIVERGED = range(5)
SKIP, TAKE, SAVE_AND_TAKE = range(3)


@helper
def is_finite(value: T) -> bool:
    return not (math.isnan(value) or math.isinf(value))


@helper
def ratio(state: Array[T], above: i32, below: i32) -> T:
    """Zero over zero is zero, for a residual that has vanished halfway through a step."""
    return state[above] / state[below] if state[above] != 0 else 0


@helper
def judge(state: Array[T], norm: T) -> None:
    """Any division by zero in a step ends up here, as a norm that is not finite."""
    state[ACTION] = SKIP
    if state[STOP] == RUNNING and not is_finite(norm):
        state[STOP] = BROKEN
    if state[STOP] == RUNNING:
        state[HISTORY + i32(state[STEPS]) % HISTORY_LENGTH] = norm
        state[STEPS] += 1
        improves = norm < state[LEAST]
        state[ACTION] = TAKE
        if state[IS_BEST] != 0 and not improves:
            state[ACTION] = SAVE_AND_TAKE
        state[IS_BEST] = T(improves)
        state[LEAST] = min(state[LEAST], norm)
        if norm <= state[TARGET]:
            state[STOP] = MET
        elif norm > state[CEILING]:
            state[STOP] = DIVERGED
        elif state[STEPS] >= state[LIMIT]:
            state[STOP] = AT_LIMIT


@helper
def moved(old: T, change: T, action: T, best: Array[T], i: i32) -> T:
    """An element of e after a step. The best e is copied only when a step is about to spoil it."""
    if action == SAVE_AND_TAKE:
        best[i] = old
    return old if action == SKIP else old + change
