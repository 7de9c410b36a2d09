"""The small least-squares problem of GMRES, which Givens rotations keep triangular."""

import math

from navatala_gpu.lang import (
    Array,
    T,
    barrier,
    f32,
    f64,
    groups,
    i32,
    kernel,
    local_id,
    parallel,
)

from ..krylov_state import LEAST, SQUARES, judge

GROUP = 32


@kernel(T=(f32, f64))
def normalise(state: Array[T], v: Array[T]) -> None:
    """Divides v by the root of SQUARES, unless that is zero."""
    scale = 1 / math.sqrt(state[SQUARES]) if state[SQUARES] > 0 else 0
    for i in parallel(len(v)):
        v[i] *= scale


@kernel(T=(f32, f64))
def gmres_judge(
    again: Array[T],
    column: Array[T],
    rotations: Array[T],
    goal: Array[T],
    state: Array[T],
) -> None:
    """Finishes a column of the triangle from two rounds of Gram-Schmidt, and gives the verdict."""
    for _ in groups(1, size=1):
        last = len(column) - 1
        carried = column[0] + again[0]
        for i in range(last):
            below = column[i + 1] + again[i + 1]
            column[i] = rotations[2 * i] * carried + rotations[2 * i + 1] * below
            carried = rotations[2 * i] * below - rotations[2 * i + 1] * carried
        size = math.sqrt(carried * carried + state[SQUARES])
        cosine = carried / size
        sine = math.sqrt(state[SQUARES]) / size
        column[last] = size
        rotations[2 * last] = cosine
        rotations[2 * last + 1] = sine
        rest = goal[last] if last > 0 else state[LEAST]
        goal[last] = cosine * rest
        goal[last + 1] = -sine * rest
        judge(state, abs(sine * rest))


@kernel(T=(f32, f64))
def gmres_substitute(step: i32, triangle: Array[T], goal: Array[T], y: Array[T]) -> None:
    """Solves with the triangle, whose columns are `step` apart. It spoils the goal."""
    for _ in groups(1, size=GROUP):
        for turn in range(len(y)):
            column = len(y) - 1 - turn
            found = goal[column] / triangle[column * step + column]
            for row in range(local_id(), column, GROUP):
                goal[row] -= found * triangle[column * step + row]
            if local_id() == 0:
                y[column] = found
            barrier()
