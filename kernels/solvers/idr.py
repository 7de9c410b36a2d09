"""The scalars of IDR(s) with biorthogonal directions (van Gijzen and Sonneveld, 2011).

With the shadow vectors P and the images G of the directions U, `table` is the lower triangle P' G,
by rows, and `f` is P' r. OTHER_LENGTH holds omega. Before the first round G and U are zero, and the
table counts as the identity.
"""

import math

from navatala_gpu.lang import Array, T, f32, f64, groups, i32, kernel

from ..krylov_state import FIRST, LENGTH, OTHER_LENGTH, SECOND, SQUARES, STEPS

# Omega is raised where t and r are nearer to orthogonal than this cosine.
LEAST_COSINE = 0.7


@kernel(T=(f32, f64))
def idr_mix(
    k: i32, table: Array[T], f: Array[T], state: Array[T], of_g: Array[T], of_u: Array[T]
) -> None:
    """How to mix G[k:] with r, and then U[k:] with the preconditioned result."""
    for _ in groups(1, size=1):
        s = len(f)
        is_first = state[STEPS] < T(s)
        for row in range(k, s):
            rest = f[row]
            for column in range(k, row):
                rest -= table[row * s + column] * of_u[column]
            of_u[row] = 0 if is_first else rest / table[row * s + row]
            of_g[row] = -of_u[row]
        of_g[s] = 1
        of_u[s] = 1 if is_first else state[OTHER_LENGTH]


@kernel(T=(f32, f64))
def idr_orthogonalise(
    k: i32, products: Array[T], table: Array[T], f: Array[T], state: Array[T]
) -> None:
    """From P' g: how much of G[:k] to take from g, in products[:k], and the length of the step."""
    for _ in groups(1, size=1):
        s = len(f)
        for row in range(s):
            rest = products[row]
            for column in range(min(row, k)):
                rest -= table[row * s + column] * products[column]
            if row < k:
                products[row] = rest / table[row * s + row]
            else:
                table[row * s + k] = rest
        state[LENGTH] = f[k] / table[k * s + k]
        for row in range(k + 1, s):
            f[row] -= state[LENGTH] * table[row * s + k]


@kernel(T=(f32, f64))
def idr_omega(state: Array[T]) -> None:
    """The length of the step into the next space. FIRST is t r, and SECOND is t t."""
    for _ in groups(1, size=1):
        least = LEAST_COSINE * math.sqrt(state[SQUARES]) / math.sqrt(state[SECOND])
        size = max(abs(state[FIRST]) / state[SECOND], least)
        state[LENGTH] = -size if state[FIRST] < 0 else size
        state[OTHER_LENGTH] = state[LENGTH]
