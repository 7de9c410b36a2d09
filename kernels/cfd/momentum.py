"""Convection and viscosity. Momentum rides on the very mass flux that moved the interface.

gradients[9 cell + 3 i + j] is the derivative of component i along axis j.
"""

from navatala_gpu.lang import Array, T, f32, f64, helper, i32, kernel, parallel, private, unrolled

from ..finite_volume import (
    OPEN,
    SETTINGS,
    SLIP,
    add_to,
    density_of,
    inner,
    limited_gradient,
    link,
    mix,
    oblique_area,
    outward,
    store_vector,
    vector,
    viscosity_of,
)


@helper
def boundary_velocity(
    number: i32, own: Array[T], area: Array[T], kinds: Array[i32], settings: Array[T]
) -> Array[T]:
    found = vector(own, 0)
    if kinds[number] == SLIP:
        add_to(found, -inner(own, area) / inner(area, area), area)
    elif kinds[number] != OPEN:
        store_vector(found, 0, settings[SETTINGS * number :])
    return found


@helper
def face_viscosity(physics: Array[T], alpha: T, other_alpha: T) -> T:
    """The harmonic mean, which keeps a shear stress continuous."""
    own = viscosity_of(physics, alpha)
    other = viscosity_of(physics, other_alpha)
    return own if own == other else 2 * own * other / (own + other)


@kernel(T=(f32, f64))
def velocity_gradients(
    dt: T,
    is_oblique: i32,
    is_stiff: i32,
    offsets: Array[i32],
    halves: Array[i32],
    others: Array[i32],
    areas: Array[T],
    arms: Array[T],
    fits: Array[T],
    volumes: Array[T],
    kinds: Array[i32],
    settings: Array[T],
    physics: Array[T],
    flux: Array[T],
    face_alpha: Array[T],
    alpha: Array[T],
    new_alpha: Array[T],
    velocity: Array[T],
    gradients: Array[T],
    reaches: Array[T],
) -> None:
    """Also how far each component's gradient may be trusted.

    That is less in a cell that loses most of its mass, since what stays must make up for any
    momentum above the mean that leaves. On an oblique mesh a limit along each link is not enough,
    so no face may pass the neighbours' values either (Barth and Jespersen, 1989).

    Where viscosity is stiff, a thinner neighbour counts by the stress that it can exert. The
    explicit part of the stress would otherwise outgrow the implicit part.
    """
    for cell in parallel(len(offsets) - 1, cost=30 * len(alpha)):
        own = vector(velocity, cell)
        gradient = private(T, 9, fill=0)
        lowest = private(T, 3, fill=0)
        highest = private(T, 3, fill=0)
        lost = T(0)
        for slot in range(offsets[cell], offsets[cell + 1]):
            face = halves[slot] >> 1
            other = others[slot]
            beyond = vector(velocity, max(other, 0))
            if other < 0:
                area = vector(areas, face)
                store_vector(beyond, 0, boundary_velocity(-1 - other, own, area, kinds, settings))
            fit = vector(fits, slot)
            if is_stiff != 0 and other >= 0:
                viscosity = viscosity_of(physics, new_alpha[cell])
                shared = face_viscosity(physics, new_alpha[cell], new_alpha[other])
                if shared < viscosity:
                    add_to(fit, shared / viscosity - 1, vector(fit, 0))
            for i in unrolled(3):
                add_to(gradient[3 * i :], beyond[i] - own[i], fit)
                lowest[i] = min(lowest[i], beyond[i] - own[i])
                highest[i] = max(highest[i], beyond[i] - own[i])
            lost += dt * max(outward(flux, halves[slot]), 0) * density_of(physics, face_alpha[face])
        for k in unrolled(9):
            gradients[9 * cell + k] = gradient[k]
        kept = max(density_of(physics, alpha[cell]) * volumes[cell] - lost, 0)
        reach = private(T, 3, fill=T(1 if kept >= lost else kept / lost))
        for slot in range(offsets[cell], offsets[cell + 1] if is_oblique != 0 else 0):
            for i in unrolled(3):
                change = inner(gradient[3 * i :], arms[3 * halves[slot] :])
                room = highest[i] if change > 0 else -lowest[i]
                if reach[i] * abs(change) > room:
                    reach[i] = room / abs(change)
        store_vector(reaches, cell, reach)


@kernel(T=(f32, f64))
def momentum_fluxes(
    dt: T,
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
    face_alpha: Array[T],
    new_alpha: Array[T],
    velocity: Array[T],
    acceleration: Array[T],
    gradients: Array[T],
    reaches: Array[T],
    momentum: Array[T],
) -> None:
    """The velocity is traced from upstream to half a step on (Bell, Colella and Glaz, 1989).

    The transposed gradient has no divergence, so its stress needs only the viscosity's surplus.
    """
    least_viscosity = min(viscosity_of(physics, 0), viscosity_of(physics, 1))
    for face in parallel(len(flux), cost=20 * len(flux)):
        beyond = sides[2 * face + 1]
        mass = flux[face] * density_of(physics, face_alpha[face])
        half = 2 * face + (1 if beyond >= 0 and mass < 0 else 0)
        near = sides[half]
        own = vector(velocity, near)
        area = vector(areas, face)
        coupling = couplings[face]
        total = private(T, 3, fill=0)
        if beyond < 0:
            held = boundary_velocity(-1 - beyond, own, area, kinds, settings)
            viscosity = viscosity_of(physics, new_alpha[near])
            friction = coupling * viscosity
            surplus = viscosity - least_viscosity
            if kinds[-1 - beyond] == SLIP:
                friction += coupling * surplus
            for i in unrolled(3):
                total[i] = mass * held[i] - friction * (held[i] - own[i])
            if kinds[-1 - beyond] == OPEN:
                for i in unrolled(3):
                    total[i] += mass * reaches[3 * near + i] * dt / 2 * acceleration[3 * near + i]
                    add_to(total, -surplus * area[i], gradients[9 * near + 3 * i :])
        else:
            far = sides[half ^ 1]
            viscosity = face_viscosity(physics, new_alpha[near], new_alpha[far])
            friction = viscosity * (coupling if half & 1 == 0 else -coupling)
            step = link(arms, half)
            reciprocal = 1 / inner(area, step)
            path = vector(arms, half)
            add_to(path, -dt / 2, own)
            for i in unrolled(3):
                jump = velocity[3 * far + i] - own[i]
                limited = limited_gradient(
                    gradients[9 * near + 3 * i :], jump, step, area, reciprocal
                )
                change = inner(limited, path) + dt / 2 * acceleration[3 * near + i]
                total[i] = mass * (own[i] + reaches[3 * near + i] * change) - friction * jump
            surplus = viscosity - least_viscosity
            if is_oblique != 0 or surplus > 0:
                oblique = oblique_area(face, areas, arms, coupling)
                near_share = weights[face] if half & 1 == 0 else 1 - weights[face]
                for i in unrolled(3):
                    row = mix(
                        near_share, gradients[9 * near + 3 * i :], gradients[9 * far + 3 * i :]
                    )
                    total[i] -= viscosity * inner(row, oblique)
                    add_to(total, -surplus * area[i], row)
        store_vector(momentum, face, total)


@kernel(T=(f32, f64))
def move_momentum(
    dt: T,
    offsets: Array[i32],
    halves: Array[i32],
    volumes: Array[T],
    physics: Array[T],
    flux: Array[T],
    face_alpha: Array[T],
    new_alpha: Array[T],
    velocity: Array[T],
    momentum: Array[T],
    new_velocity: Array[T],
) -> None:
    for cell in parallel(len(offsets) - 1, cost=24 * len(new_alpha)):
        own = vector(velocity, cell)
        gained = private(T, 3, fill=0)
        for slot in range(offsets[cell], offsets[cell + 1]):
            face = halves[slot] >> 1
            inward = T(1 if halves[slot] & 1 != 0 else -1)
            add_to(gained, inward, momentum[3 * face :])
            add_to(gained, -inward * flux[face] * density_of(physics, face_alpha[face]), own)
        add_to(own, dt / (density_of(physics, new_alpha[cell]) * volumes[cell]), gained)
        store_vector(new_velocity, cell, own)


@kernel(T=(f32, f64))
def viscous_system(
    dt: T,
    axis: i32,
    offsets: Array[i32],
    halves: Array[i32],
    others: Array[i32],
    areas: Array[T],
    couplings: Array[T],
    volumes: Array[T],
    kinds: Array[i32],
    physics: Array[T],
    new_alpha: Array[T],
    velocity: Array[T],
    acceleration: Array[T],
    new_velocity: Array[T],
    frictions: Array[T],
    inertia: Array[T],
    right: Array[T],
) -> None:
    """For the change in one component, if the viscous stress is to be that of the step's end.

    The last acceleration is part of the change, so that a steady flow does not depend on dt.
    """
    for cell in parallel(len(offsets) - 1, cost=12 * len(new_alpha)):
        for slot in range(offsets[cell], offsets[cell + 1]):
            face = halves[slot] >> 1
            other = others[slot]
            if other > cell:
                viscosity = face_viscosity(physics, new_alpha[cell], new_alpha[other])
                frictions[face] = viscosity * couplings[face]
            elif other < 0:
                share = T(0 if kinds[-1 - other] == OPEN else 1)
                if kinds[-1 - other] == SLIP:
                    area = vector(areas, face)
                    reach = abs(area[0]) + abs(area[1]) + abs(area[2])
                    share = 2 * abs(areas[3 * face + axis]) * reach / inner(area, area)
                frictions[face] = share * viscosity_of(physics, new_alpha[cell]) * couplings[face]
        own = density_of(physics, new_alpha[cell]) * volumes[cell] / dt
        item = 3 * cell + axis
        inertia[cell] = own
        right[cell] = own * (new_velocity[item] - velocity[item] + dt * acceleration[item])


@kernel(T=(f32, f64))
def take_viscous_change(
    dt: T,
    axis: i32,
    velocity: Array[T],
    acceleration: Array[T],
    change: Array[T],
    new_velocity: Array[T],
) -> None:
    for cell in parallel(len(change)):
        item = 3 * cell + axis
        new_velocity[item] = velocity[item] + (change[cell] - dt * acceleration[item])
