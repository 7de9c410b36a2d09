"""What the finite-volume kernels share: vectors, a mesh's arrays, and the fluids' constants.

A face has two halves, 2 f for its owner and 2 f + 1 for its neighbour. Boundary faces come last.

sides[half]     the cell of that half; beyond boundary face number b, -1 - b
areas[3 f:]     the area vector, which points out of the owner
arms[3 half:]   from the cell's centre to the face's. Beyond a boundary, the centre stands on the
                face, straight out from the owner's
weights[f]      the owner's share in a linear interpolation
couplings[f]    the area over the distance between the centres, measured along the normal

A cell's slots, from offsets[cell] to offsets[cell + 1], list its faces, but not the empty ones.

halves[slot]    the cell's own half
others[slot]    sides[half ^ 1]. These rise within a cell
fits[3 slot:]   what a difference across the face adds to the cell's least-squares gradient

In one rank's part of a mesh the ghost cells come last, and have no slots.
"""

from navatala_gpu.lang import Array, T, helper, i32, private, unrolled

# A flow's boundary faces. Each has SETTINGS numbers: a velocity and alpha, or if it is open, a
# pressure, what multiplies the density in it, the share of rho u u lost on the way in, and alpha,
# which is negative for the cell's own.
WALL, SLIP, INLET, OPEN = range(4)
SETTINGS = 4
PRESSURE, HEAD, ENTRY_LOSS, ALPHA = range(SETTINGS)
# The array `physics`. Each gap is the liquid's value less the gas's.
GRAVITY, DENSITY, DENSITY_GAP, VISCOSITY, VISCOSITY_GAP, TENSION = 0, 3, 4, 5, 6, 7
# The interface's level, a smoothed logit of alpha, stops at this size.
FAR_LEVEL = 12.0


@helper
def vector(values: Array[T], index: i32) -> Array[T]:
    found = private(T, 3)
    for k in unrolled(3):
        found[k] = values[3 * index + k]
    return found


@helper
def store_vector(values: Array[T], index: i32, given: Array[T]) -> None:
    for k in unrolled(3):
        values[3 * index + k] = given[k]


@helper
def inner(a: Array[T], b: Array[T]) -> T:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def add_to(total: Array[T], factor: T, term: Array[T]) -> None:
    for k in unrolled(3):
        total[k] += factor * term[k]


@helper
def mix(share: T, a: Array[T], b: Array[T]) -> Array[T]:
    """That share of a, and the rest of b."""
    found = private(T, 3)
    for k in unrolled(3):
        found[k] = b[k] + share * (a[k] - b[k])
    return found


@helper
def link(arms: Array[T], half: i32) -> Array[T]:
    """From the centre of this half's cell to that of the other's."""
    found = vector(arms, half)
    add_to(found, -1, arms[3 * (half ^ 1) :])
    return found


@helper
def outward(values: Array[T], half: i32) -> T:
    """A face's flux, out of this half's cell."""
    value = values[half >> 1]
    return -value if half & 1 != 0 else value


@helper
def oblique_area(face: i32, areas: Array[T], arms: Array[T], coupling: T) -> Array[T]:
    """The part of the area vector that the difference between the two cells does not cover."""
    found = vector(areas, face)
    add_to(found, -coupling, link(arms, 2 * face))
    return found


@helper
def add_moments(moments: Array[T], weight: T, step: Array[T]) -> None:
    """The upper triangle of weight step step', by rows."""
    for place, i, j in ((0, 0, 0), (1, 0, 1), (2, 0, 2), (3, 1, 1), (4, 1, 2), (5, 2, 2)):
        moments[place] += weight * step[i] * step[j]


@helper
def factor_moments(moments: Array[T], flat: Array[T]) -> None:
    """As L D L'. `flat` is the moments of the directions in which the mesh has no neighbours."""
    trace = moments[0] + moments[3] + moments[5]
    size = trace if trace > 0 else 1
    for place in unrolled(6):
        moments[place] += size * flat[place]
    second = moments[1] / moments[0]
    third = moments[2] / moments[0]
    moments[3] -= second * moments[1]
    moments[4] -= second * moments[2]
    last = moments[4] / moments[3]
    moments[5] -= third * moments[2] + last * moments[4]
    moments[1] = second
    moments[2] = third
    moments[4] = last


@helper
def solve_moments(factors: Array[T], x: Array[T]) -> None:
    x[1] -= factors[1] * x[0]
    x[2] = (x[2] - factors[2] * x[0] - factors[4] * x[1]) / factors[5]
    x[1] = x[1] / factors[3] - factors[4] * x[2]
    x[0] = x[0] / factors[0] - factors[1] * x[1] - factors[2] * x[2]


@helper
def limited_gradient(
    gradient: Array[T], jump: T, step: Array[T], area: Array[T], reciprocal: T
) -> Array[T]:
    """The gradient, with its change over `step` held to Koren's limit (1993).

    `jump` is the real change, and `reciprocal` is 1 / inner(area, step).
    """
    found = vector(gradient, 0)
    change = inner(found, step)
    behind = 2 * change - jump
    size = min(2 * min(abs(behind), abs(jump)), abs(behind + 2 * jump) / 3)
    held = (size if jump > 0 else -size) if (behind > 0) == (jump > 0) else 0
    add_to(found, (held - change) * reciprocal, area)
    return found


@helper
def density_of(physics: Array[T], alpha: T) -> T:
    return physics[DENSITY] + physics[DENSITY_GAP] * alpha


@helper
def viscosity_of(physics: Array[T], alpha: T) -> T:
    return physics[VISCOSITY] + physics[VISCOSITY_GAP] * alpha
