"""Linear systems from partial differential equations, made with SciPy alone."""

import itertools

import numpy as np
import scipy.sparse as sp


def tridiagonal(n, dtype=np.float64):
    return sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n), dtype=dtype).tocsr()


def along_axes(*operators):
    """The sum of one operator along each axis of a grid."""
    total = operators[0]
    for operator in operators[1:]:
        total = sp.kronsum(operator, total, format="csr")
    return sp.csr_array(total)


def poisson(*sizes, weights=None):
    weights = weights or [1.0] * len(sizes)
    return along_axes(*(w * tridiagonal(n) for n, w in zip(sizes, weights, strict=True)))


def diffusion(coefficient, walls=True):
    """Finite volumes on a grid of cells. The walls hold the value zero, or else let nothing by."""
    cells = np.arange(coefficient.size).reshape(coefficient.shape)
    k = coefficient.ravel()
    matrix = sp.csr_array((k.size, k.size))
    for axis in range(cells.ndim):
        line = np.moveaxis(cells, axis, 0)
        low, high = line[:-1].ravel(), line[1:].ravel()
        face = 2 * k[low] * k[high] / (k[low] + k[high])
        places = np.r_[low, high, low, high], np.r_[low, high, high, low]
        matrix += sp.csr_array((np.r_[face, face, -face, -face], places), matrix.shape)
        if walls:
            edge = np.r_[line[0].ravel(), line[-1].ravel()]
            matrix += sp.csr_array((2 * k[edge], (edge, edge)), matrix.shape)
    return matrix


def neumann(*sizes):
    return diffusion(np.ones(sizes), walls=False)


def islands(n, axes, contrast=1e6, period=8):
    """Separate blocks that conduct far better than what lies between them."""
    inside = np.all((np.indices([n] * axes) + period // 4) % period >= period // 2, axis=0)
    return diffusion(np.where(inside, contrast, 1.0))


def rotated_anisotropy(n, ratio=1e-3, angle=np.pi / 6):
    """Bilinear elements, with the strong direction across the grid."""
    c, s = np.cos(angle), np.sin(angle)
    mass = sp.diags_array([1 / 6, 4 / 6, 1 / 6], offsets=[-1, 0, 1], shape=(n, n))
    slope = sp.diags_array([-0.5, 0.5], offsets=[-1, 1], shape=(n, n))
    return sp.csr_array(
        (c * c + ratio * s * s) * sp.kron(mass, tridiagonal(n))
        + (s * s + ratio * c * c) * sp.kron(tridiagonal(n), mass)
        - 2 * (1 - ratio) * c * s * sp.kron(slope, slope)
    )


def convection(n, peclet, axes=2, upwind=True):
    """A flow that circles in the first two axes. `peclet` is about that of a cell."""
    x = (np.indices([n] * axes).reshape(axes, -1) + 1) / (n + 1) * 2 - 1
    velocity = [2 * x[1] * (1 - x[0] ** 2), -2 * x[0] * (1 - x[1] ** 2), 0.3 + 0 * x[0]]
    backward = sp.diags_array([-1.0, 1.0], offsets=[-1, 0], shape=(n, n))
    matrix = poisson(*[n] * axes)
    for axis in range(axes):
        behind = along_axes(*(backward * (other == axis) for other in range(axes)))
        speed = peclet * velocity[axis]
        from_behind = np.maximum(speed, 0) if upwind else speed / 2
        matrix += (
            sp.diags_array(from_behind) @ behind + sp.diags_array(from_behind - speed) @ behind.T
        )
    return sp.csr_array(matrix)


def elasticity(*elements, ratio=0.3):
    """A block of trilinear bricks, clamped at one end, and its six rigid-body modes."""
    shear, bulk = 1 / (2 + 2 * ratio), ratio / ((1 + ratio) * (1 - 2 * ratio))
    corners = np.array(list(itertools.product([-1, 1], repeat=3)))
    stiffness = np.zeros((8, 3, 8, 3))
    for point in corners / np.sqrt(3):
        factors = 1 + corners * point
        g = corners * factors.prod(axis=1, keepdims=True) / factors / 4
        outer = np.einsum("ai,bj->aibj", g, g)
        same = np.einsum("ak,bk,ij->aibj", g, g, np.eye(3))
        stiffness += (bulk * outer + shear * (outer.transpose(0, 3, 2, 1) + same)) / 8
    shape = np.add(elements, 1)
    origins = np.indices(elements).reshape(3, -1, 1)
    nodes = np.ravel_multi_index(origins + (corners.T[:, None] + 1) // 2, shape)
    unknowns = (3 * nodes[:, :, None] + np.arange(3)).reshape(-1, 24)
    places = np.repeat(unknowns, 24, axis=1).ravel(), np.tile(unknowns, 24).ravel()
    matrix = sp.csr_array((np.tile(stiffness.ravel(), len(nodes)), places))
    points = np.indices(shape).reshape(3, -1).T
    modes = [np.broadcast_to(axis, points.shape) for axis in np.eye(3)]
    modes += [np.cross(axis, points) for axis in np.eye(3)]
    clamped = 3 * shape[1] * shape[2]
    return matrix[clamped:, clamped:], np.stack([m.ravel() for m in modes], axis=1)[clamped:]


def shuffled(matrix, random):
    order = random.permutation(matrix.shape[0])
    return sp.csr_array(matrix[order][:, order])


def residual(matrix, x, b):
    """The relative residual, in more digits than the solver had."""
    wide = np.longdouble
    x, b = np.asarray(x).astype(wide), np.asarray(b).astype(wide)
    return float(np.linalg.norm(b - matrix.astype(wide) @ x) / np.linalg.norm(b))


def right_hand_side(matrix, random):
    return matrix @ random.uniform(-1, 2, matrix.shape[0]).astype(matrix.dtype)


def assert_solves(matrix, b, result, rtol=1e-8):
    """The report must also be true."""
    found = residual(matrix, result.x, b)
    assert result.converged, result.message
    assert found <= 1.001 * rtol
    assert abs(result.residual - found) <= 0.01 * found + 1e-16


def with_fixed_rows(matrix, count):
    """The last rows become those of the identity, as many codes impose a boundary value."""
    fixed = (np.arange(matrix.shape[0]) >= matrix.shape[0] - count).astype(float)
    return sp.csr_array(sp.diags_array(1 - fixed) @ matrix + sp.diags_array(fixed))


def network(n, random):
    """The Laplacian of a graph with hubs and no geometry."""
    later = np.repeat(np.arange(1, n), 3)
    links = sp.csr_array(
        (np.ones(len(later)), (later, (later * random.random(len(later)) ** 2).astype(int))), (n, n)
    )
    return sp.csr_array(sp.diags_array((links + links.T).sum(axis=1)) - links - links.T)
