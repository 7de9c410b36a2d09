"""Pressure, gravity and surface tension. All three act on faces, where they can cancel exactly.

A face's push is the acceleration that they give it, times the link from its owner to its neighbour.
A cell's acceleration is fitted to its faces' pushes.
"""

import math

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel, private, unrolled

from ..common import NONE
from ..finite_volume import (
    DENSITY,
    DENSITY_GAP,
    ENTRY_LOSS,
    FAR_LEVEL,
    GRAVITY,
    HEAD,
    INLET,
    OPEN,
    PRESSURE,
    SETTINGS,
    TENSION,
    add_moments,
    add_to,
    density_of,
    factor_moments,
    inner,
    mix,
    oblique_area,
    outward,
    solve_moments,
    store_vector,
    vector,
)
from ..krylov_state import is_finite


@kernel(T=(f32, f64))
def face_mobilities(
    sides: Array[i32],
    weights: Array[T],
    couplings: Array[T],
    kinds: Array[i32],
    physics: Array[T],
    alpha: Array[T],
    mobilities: Array[T],
) -> None:
    """The flux that a unit of pressure drives in a unit of time."""
    for face in parallel(len(mobilities), cost=4 * len(mobilities)):
        beyond = sides[2 * face + 1]
        between = alpha[sides[2 * face]]
        if beyond >= 0:
            # Each cell counts by its length of the link.
            between += weights[face] * (alpha[beyond] - between)
        is_closed = beyond < 0 and kinds[-1 - beyond] != OPEN
        mobilities[face] = 0 if is_closed else couplings[face] / density_of(physics, between)


@helper
def tension_jump(physics: Array[T], alpha: T, other_alpha: T, weighted: T, weight: T) -> T:
    """The force goes by the density, or the lighter fluid would be flung about."""
    mean = physics[DENSITY] + physics[DENSITY_GAP] / 2
    share = (other_alpha - alpha) * density_of(physics, (alpha + other_alpha) / 2) / mean
    return physics[TENSION] * share * (weighted / weight) if weight > 0 else 0


@kernel(T=(f32, f64))
def predict_flux(
    dt: T,
    drive: T,
    memory: T,
    is_oblique: i32,
    sides: Array[i32],
    areas: Array[T],
    arms: Array[T],
    weights: Array[T],
    couplings: Array[T],
    kinds: Array[i32],
    settings: Array[T],
    physics: Array[T],
    flux: Array[T],
    velocity: Array[T],
    acceleration: Array[T],
    fitted: Array[T],
    pressure: Array[T],
    gradients: Array[T],
    new_alpha: Array[T],
    curvature: Array[T],
    mobilities: Array[T],
    new_velocity: Array[T],
    pushes: Array[T],
    corrections: Array[T],
    new_flux: Array[T],
) -> None:
    """The flux under the old pressure. A `drive` of zero turns the forces off.

    A flux differs a little from its cells' velocities, and a step forgets that. A step that was cut
    short keeps `memory` of it, or its pressure would have to restore it all at once.
    """
    gravity = physics[GRAVITY:]
    for face in parallel(len(new_flux), cost=16 * len(new_flux)):
        owner = sides[2 * face]
        beyond = sides[2 * face + 1]
        area = vector(areas, face)
        own_density = density_of(physics, new_alpha[owner])
        jump = pressure[owner] + own_density * inner(gravity, arms[6 * face :])
        far = owner
        share = T(1)
        carried = T(0)
        if beyond >= 0:
            far = beyond
            far_density = density_of(physics, new_alpha[far])
            jump -= pressure[far] + far_density * inner(gravity, arms[6 * face + 3 :])
            if len(curvature) > 0 and new_alpha[far] != new_alpha[owner]:
                weighted = curvature[2 * owner] + curvature[2 * far]
                weight = curvature[2 * owner + 1] + curvature[2 * far + 1]
                jump += tension_jump(physics, new_alpha[owner], new_alpha[far], weighted, weight)
            # By mass, which is the adjoint of how the cells take their accelerations.
            linear = weights[face]
            share = linear * own_density / (linear * own_density + (1 - linear) * far_density)
            if is_oblique != 0:
                lagged = mix(share, fitted[3 * owner :], fitted[3 * far :])
                correction = inner(lagged, oblique_area(face, areas, arms, couplings[face]))
                corrections[face] = correction
                carried = dt * correction
                skew = mix(linear, arms[6 * face :], arms[6 * face + 3 :])
                trust = (1 - memory) * min(own_density, far_density) / max(own_density, far_density)
                for i in unrolled(3):
                    slope = mix(share, gradients[9 * owner + 3 * i :], gradients[9 * far + 3 * i :])
                    carried += trust * area[i] * inner(slope, skew)
        else:
            setting = settings[SETTINGS * (-1 - beyond) :]
            if kinds[-1 - beyond] != OPEN:
                # The pressure's gradient runs on through an inlet, so its push follows its cell's.
                is_inlet = kinds[-1 - beyond] == INLET
                followed = inner(acceleration[3 * owner :], area) / couplings[face]
                pushes[face] = followed if is_inlet else 0
                new_flux[face] = inner(area, setting) if is_inlet else 0
                continue
            loss = setting[ENTRY_LOSS] * min(flux[face], 0) ** 2 / inner(area, area)
            jump -= setting[PRESSURE] + own_density * (setting[HEAD] - loss)
        carried += inner(area, mix(share, new_velocity[3 * owner :], new_velocity[3 * far :]))
        if memory > 0:
            before = inner(area, mix(share, velocity[3 * owner :], velocity[3 * far :]))
            carried += memory * (flux[face] - before)
        driven = drive * jump * mobilities[face]
        pushes[face] = driven / couplings[face]
        new_flux[face] = carried + dt * driven


@kernel(T=(f32, f64))
def flux_defects(
    drain: T,
    memory: T,
    scale: T,
    offsets: Array[i32],
    halves: Array[i32],
    flux: Array[T],
    excess: Array[T],
    new_flux: Array[T],
    defects: Array[T],
    squares: Array[T],
) -> None:
    """How much more must leave each cell. `squares` sums those and the traffic, scaled."""
    of_defects = T(0)
    of_traffic = T(0)
    for cell in parallel(len(defects), cost=8 * len(defects)):
        defect = drain * excess[cell]
        traffic = T(0)
        for slot in range(offsets[cell], offsets[cell + 1]):
            leaving = outward(new_flux, halves[slot])
            defect -= leaving - memory * outward(flux, halves[slot]) if memory > 0 else leaving
            traffic += abs(leaving)
        defects[cell] = defect
        of_defects += (scale * defect) ** 2
        of_traffic += (scale * traffic) ** 2
    squares[0] = of_defects
    squares[1] = of_traffic


@kernel(T=(f32, f64))
def correct_flux(
    dt: T,
    sides: Array[i32],
    couplings: Array[T],
    mobilities: Array[T],
    impulse: Array[T],
    pushes: Array[T],
    new_flux: Array[T],
) -> None:
    """The impulse is dt times the change in pressure."""
    for face in parallel(len(new_flux), cost=6 * len(new_flux)):
        beyond = sides[2 * face + 1]
        fall = impulse[sides[2 * face]] - (impulse[beyond] if beyond >= 0 else 0)
        change = mobilities[face] * fall
        pushes[face] += change / (dt * couplings[face])
        new_flux[face] += change


@kernel(T=(f32, f64))
def accelerate_cells(
    dt: T,
    offsets: Array[i32],
    halves: Array[i32],
    fits: Array[T],
    pushes: Array[T],
    impulse: Array[T],
    pressure: Array[T],
    new_pressure: Array[T],
    new_acceleration: Array[T],
    new_velocity: Array[T],
) -> None:
    for cell in parallel(len(impulse), cost=20 * len(impulse)):
        total = private(T, 3, fill=0)
        for slot in range(offsets[cell], offsets[cell + 1]):
            add_to(total, outward(pushes, halves[slot]), fits[3 * slot :])
        moved = vector(new_velocity, cell)
        add_to(moved, dt, total)
        new_pressure[cell] = pressure[cell] + impulse[cell] / dt
        store_vector(new_acceleration, cell, total)
        store_vector(new_velocity, cell, moved)


@kernel(T=(f32, f64))
def accelerate_oblique_cells(
    dt: T,
    offsets: Array[i32],
    halves: Array[i32],
    areas: Array[T],
    couplings: Array[T],
    flat: Array[T],
    fits: Array[T],
    pushes: Array[T],
    corrections: Array[T],
    impulse: Array[T],
    pressure: Array[T],
    new_pressure: Array[T],
    new_fitted: Array[T],
    new_acceleration: Array[T],
    new_velocity: Array[T],
) -> None:
    """The cells must gain what their fluxes did, whose non-orthogonal corrections are a step old.

    If they took the fit to the pushes, the next step would make up the difference a second time.
    """
    for cell in parallel(len(impulse), cost=40 * len(impulse)):
        fitted = private(T, 3, fill=0)
        total = private(T, 3, fill=0)
        moments = private(T, 6, fill=0)
        for slot in range(offsets[cell], offsets[cell + 1]):
            face = halves[slot] >> 1
            add_to(fitted, outward(pushes, halves[slot]), fits[3 * slot :])
            area = vector(areas, face)
            weight = 1 / math.sqrt(inner(area, area))
            add_moments(moments, weight, area)
            add_to(total, weight * (couplings[face] * pushes[face] + corrections[face]), area)
        factor_moments(moments, flat)
        solve_moments(moments, total)
        moved = vector(new_velocity, cell)
        add_to(moved, dt, total)
        new_pressure[cell] = pressure[cell] + impulse[cell] / dt
        store_vector(new_fitted, cell, fitted)
        store_vector(new_acceleration, cell, total)
        store_vector(new_velocity, cell, moved)


@kernel(T=(f32, f64))
def measure_pace(
    offsets: Array[i32],
    halves: Array[i32],
    volumes: Array[T],
    spacings: Array[T],
    physics: Array[T],
    levels: Array[T],
    last_velocity: Array[T],
    alpha: Array[T],
    flux: Array[T],
    velocity: Array[T],
    acceleration: Array[T],
    pressure: Array[T],
    found: Array[T],
    fault: Array[i32],
) -> None:
    """What limits the next step, and the first cell that is not finite. Levels may be empty."""
    turnover = T(0)
    steepest = T(0)
    finest = T(math.inf)
    of_change = T(0)
    of_speed = T(0)
    first = NONE
    for cell in parallel(len(volumes), cost=10 * len(volumes)):
        traffic = T(0)
        for slot in range(offsets[cell], offsets[cell + 1]):
            traffic += abs(flux[halves[slot] >> 1])
        push = math.sqrt(inner(acceleration[3 * cell :], acceleration[3 * cell :]))
        energy = inner(velocity[3 * cell :], velocity[3 * cell :])
        if not is_finite(traffic + push + energy + pressure[cell]):
            first = min(first, cell)
        change = vector(velocity, cell)
        add_to(change, -1, last_velocity[3 * cell :])
        density = density_of(physics, alpha[cell])
        of_change += density * inner(change, change)
        of_speed += density * energy
        turnover = max(turnover, traffic / (2 * volumes[cell]))
        steepest = max(steepest, push / spacings[cell])
        if len(levels) > 0 and abs(levels[cell]) < FAR_LEVEL / 2:
            finest = min(finest, spacings[cell])
    found[0] = turnover if first == NONE else math.inf
    found[1] = steepest
    found[2] = finest
    found[3] = of_change
    found[4] = of_speed
    fault[0] = first
