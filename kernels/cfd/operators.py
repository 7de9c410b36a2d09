"""Finite-volume operators on a field of `width` components. Each is exact for a linear field.

Boundary face b has kinds[b], and `width` numbers in `given`.
"""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel, private, sizeof

from ..common import quotient
from ..finite_volume import (
    add_moments,
    add_to,
    factor_moments,
    inner,
    limited_gradient,
    link,
    mix,
    oblique_area,
    solve_moments,
    store_vector,
    vector,
)

# As orchestrator/src/operators.hpp numbers them.
EXTRAPOLATED, VALUE, NORMAL_GRADIENT, EMPTY = range(4)
LINEAR, UPWIND, LIMITED = range(3)
# The weight of an extrapolated face, by the size of T. It decides only what no neighbour does.
FAINT = {4: 1e-4, 8: 1e-10}


@kernel(T=(f32, f64))
def fit_gradient(
    width: i32,
    offsets: Array[i32],
    halves: Array[i32],
    others: Array[i32],
    arms: Array[T],
    couplings: Array[T],
    flat: Array[T],
    kinds: Array[i32],
    given: Array[T],
    field: Array[T],
    gradients: Array[T],
) -> None:
    """Least squares, weighted so that a parabola is fitted exactly along a line of cells."""
    for item in parallel(len(field), cost=30 * len(field)):
        cell = quotient(item, width)
        part = item - cell * width
        moments = private(T, 6, fill=0)
        total = private(T, 3, fill=0)
        for slot in range(offsets[cell], offsets[cell + 1]):
            half = halves[slot]
            other = others[slot]
            step = link(arms, half)
            weight = couplings[half >> 1] / inner(step, step)
            change = T(0)
            if other >= 0:
                change = field[other * width + part] - field[item]
            elif kinds[-1 - other] == VALUE:
                store_vector(step, 0, arms[3 * half :])
                change = given[(-1 - other) * width + part] - field[item]
            elif kinds[-1 - other] == NORMAL_GRADIENT:
                change = given[(-1 - other) * width + part] * math.sqrt(inner(step, step))
            else:
                weight *= FAINT[sizeof(T)]
            add_moments(moments, weight, step)
            add_to(total, weight * change, step)
        factor_moments(moments, flat)
        solve_moments(moments, total)
        store_vector(gradients, item, total)


@helper
def boundary_value(face: i32, kind: i32, given: T, own: T, slope: Array[T], arms: Array[T]) -> T:
    if kind == VALUE:
        return given
    if kind == NORMAL_GRADIENT:
        step = link(arms, 2 * face)
        return own + given * math.sqrt(inner(step, step)) + inner(slope, arms[6 * face + 3 :])
    return own + inner(slope, arms[6 * face :])


@kernel(T=(f32, f64))
def face_values(
    width: i32,
    scheme: i32,
    sides: Array[i32],
    areas: Array[T],
    arms: Array[T],
    weights: Array[T],
    kinds: Array[i32],
    given: Array[T],
    flux: Array[T],
    field: Array[T],
    gradients: Array[T],
    values: Array[T],
) -> None:
    """The linear scheme does not read the flux."""
    for item in parallel(len(values), cost=10 * len(values)):
        face = quotient(item, width)
        part = item - face * width
        beyond = sides[2 * face + 1]
        leaves = scheme == LINEAR or flux[face] >= 0
        half = 2 * face + (0 if leaves or beyond < 0 else 1)
        near = sides[half] * width + part
        far = sides[half ^ 1] * width + part
        value = field[near]
        slope = vector(gradients, near)
        if beyond < 0:
            kind = kinds[-1 - beyond]
            if scheme != UPWIND or (kind == VALUE and not leaves):
                stated = given[(-1 - beyond) * width + part]
                value = boundary_value(face, kind, stated, value, slope, arms)
        elif scheme == LINEAR:
            share = weights[face]
            skew = mix(share, arms[6 * face :], arms[6 * face + 3 :])
            value = field[far] + share * (value - field[far])
            value += inner(mix(share, slope, gradients[3 * far :]), skew)
        elif scheme == LIMITED:
            step = link(arms, half)
            area = vector(areas, face)
            limited = limited_gradient(slope, field[far] - value, step, area, 1 / inner(area, step))
            value += inner(limited, arms[3 * half :])
        values[item] = value


@kernel(T=(f32, f64))
def face_slopes(
    width: i32,
    sides: Array[i32],
    areas: Array[T],
    arms: Array[T],
    weights: Array[T],
    couplings: Array[T],
    kinds: Array[i32],
    given: Array[T],
    field: Array[T],
    gradients: Array[T],
    slopes: Array[T],
) -> None:
    """The gradient along each area vector, with the over-relaxed non-orthogonal correction."""
    for item in parallel(len(slopes), cost=10 * len(slopes)):
        face = quotient(item, width)
        part = item - face * width
        beyond = sides[2 * face + 1]
        near = sides[2 * face] * width + part
        slope = vector(gradients, near)
        area = vector(areas, face)
        coupling = couplings[face]
        found = inner(slope, area)
        if beyond >= 0:
            far = beyond * width + part
            between = mix(weights[face], slope, gradients[3 * far :])
            found = coupling * (field[far] - field[near])
            found += inner(between, oblique_area(face, areas, arms, coupling))
        else:
            stated = given[(-1 - beyond) * width + part]
            if kinds[-1 - beyond] == VALUE:
                found = coupling * (stated - field[near] - inner(slope, arms[6 * face + 3 :]))
            elif kinds[-1 - beyond] == NORMAL_GRADIENT:
                found = stated * math.sqrt(inner(area, area))
        slopes[item] = found


@kernel(T=(f32, f64))
def face_flux(
    sides: Array[i32], areas: Array[T], kinds: Array[i32], values: Array[T], flux: Array[T]
) -> None:
    for face in parallel(len(flux), cost=4 * len(flux)):
        beyond = sides[2 * face + 1]
        is_empty = beyond < 0 and kinds[-1 - beyond] == EMPTY
        flux[face] = 0 if is_empty else inner(areas[3 * face :], values[3 * face :])


@kernel(T=(f32, f64))
def net_outflow(
    width: i32,
    scale: T,
    offsets: Array[i32],
    halves: Array[i32],
    volumes: Array[T],
    factors: Array[T],
    values: Array[T],
    rates: Array[T],
) -> None:
    """The outward sum of factors times values, over the volume. Empty factors stand for ones."""
    for item in parallel(len(rates), cost=10 * len(rates)):
        cell = quotient(item, width)
        total = T(0)
        for slot in range(offsets[cell], offsets[cell + 1]):
            face = halves[slot] >> 1
            term = values[face * width + item - cell * width]
            if len(factors) > 0:
                term *= factors[face]
            total += -term if halves[slot] & 1 != 0 else term
        rates[item] = scale * total / volumes[cell]


@kernel(T=(f32, f64))
def prepare_fits(
    offsets: Array[i32],
    halves: Array[i32],
    arms: Array[T],
    couplings: Array[T],
    flat: Array[T],
    fits: Array[T],
) -> None:
    """With these weights a flat cell's moments are as well conditioned as a cube's."""
    for cell in parallel(len(offsets) - 1, cost=10 * len(halves)):
        moments = private(T, 6, fill=0)
        for slot in range(offsets[cell], offsets[cell + 1]):
            add_moments(moments, couplings[halves[slot] >> 1], link(arms, halves[slot]))
        factor_moments(moments, flat)
        for slot in range(offsets[cell], offsets[cell + 1]):
            fit = private(T, 3, fill=0)
            add_to(fit, couplings[halves[slot] >> 1], link(arms, halves[slot]))
            solve_moments(moments, fit)
            store_vector(fits, slot, fit)


@kernel(T=(f32, f64))
def diffusion_matrix(
    offsets: Array[i32],
    halves: Array[i32],
    others: Array[i32],
    coefficients: Array[T],
    own: Array[T],
    starts: Array[i32],
    columns: Array[i32],
    entries: Array[T],
) -> None:
    """own x + the sum of coefficient (x - x beyond), with zero beyond a boundary.

    An empty `own` stands for zeros. Two cells may share several faces.
    """
    for cell in parallel(len(offsets) - 1, cost=4 * len(halves)):
        slot = offsets[cell]
        end = offsets[cell + 1]
        diagonal = own[cell] if len(own) > 0 else 0
        while slot < end and others[slot] < 0:
            diagonal += coefficients[halves[slot] >> 1]
            slot += 1
        place = 0
        for entry in range(starts[cell], starts[cell + 1]):
            total = T(0)
            while slot < end and others[slot] == columns[entry]:
                total += coefficients[halves[slot] >> 1]
                slot += 1
            diagonal += total
            entries[entry] = -total
            if columns[entry] == cell:
                place = entry
        entries[place] = diagonal
