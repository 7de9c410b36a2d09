"""Flows with known answers. Each returns its figures, and passes `where` on to the solver."""

from typing import Any

import numpy as np
from scipy import interpolate, ndimage

from navatala_gpu import cfd

from . import published
from .meshes import centre_of, disc

Figures = dict[str, float]
WATER, AIR = cfd.Fluid(1000, 1e-3), cfd.Fluid(1, 1.48e-5)
DOWN = (0, -9.81, 0)


def _fastest(solver: cfd.VofSolver) -> float:
    return float(np.linalg.norm(solver.velocity, axis=1).max())


def cavity(cells: int, reynolds: int, until: float, **where: Any) -> Figures:
    mesh = cfd.Mesh.box((cells, cells))
    lid = {"ymax": cfd.Wall(velocity=(1, 0, 0))}
    solver = cfd.VofSolver(mesh, cfd.Fluid(1, 1 / reynolds), boundaries=lid, **where)
    solver.run(until)
    velocity = np.pad(solver.velocity.reshape(cells, cells, 3), ((1, 1), (1, 1), (0, 0)))
    velocity[-1, :, 0] = 1
    places = np.r_[0, (np.arange(cells) + 0.5) / cells, 1]
    u, v = (interpolate.RectBivariateSpline(places, places, velocity[..., k]) for k in range(2))
    return {
        "u error": np.abs(u.ev(published.GHIA_Y, 0.5) - published.GHIA_U[reynolds]).max(),
        "v error": np.abs(v.ev(0.5, published.GHIA_X) - published.GHIA_V[reynolds]).max(),
    }


def bubble(cells: int, **where: Any) -> Figures:
    """Hysing's first case, with that many cells across."""
    mesh = cfd.Mesh.box((cells, 2 * cells), size=(1, 2))
    solver = cfd.VofSolver(
        mesh,
        cfd.Fluid(1000, 10),
        cfd.Fluid(100, 1),
        1 - disc(mesh, (0.5, 0.5), 0.25, 1 / cells),
        gravity=(0, -0.98, 0),
        surface_tension=24.5,
        boundaries={"xmin": cfd.Slip(), "xmax": cfd.Slip()},
        **where,
    )
    rises: list[float] = []
    solver.run(
        3, callback=lambda now: rises.append(np.average(now.velocity[:, 1], weights=1 - now.alpha))
    )
    return {
        "centre error": centre_of(mesh, 1 - solver.alpha)[1] / published.HYSING_CENTRE - 1,
        "peak rise error": max(rises) / published.HYSING_PEAK_RISE - 1,
    }


def column(cells: int, **where: Any) -> Figures:
    """Martin and Moyce's, with that many cells across the column."""
    width = published.COLUMN_WIDTH
    mesh = cfd.Mesh.box((5 * cells, 3 * cells), size=(5 * width, 3 * width))
    x, y, _ = mesh.cell_centres.T
    solver = cfd.VofSolver(
        mesh, WATER, AIR, (x < width) & (y < 2 * width),
        gravity=DOWN, surface_tension=0.07, boundaries={"ymax": cfd.Open()}, **where,
    )  # fmt: skip
    errors = []
    for scaled_time, measured in published.COLUMN_FRONT:
        solver.run((scaled_time - published.COLUMN_TIME_SHIFT) / np.sqrt(2 * 9.81 / width))
        # The farthest that any row of cells is filled.
        front = solver.alpha.reshape(3 * cells, -1).sum(axis=1).max() / cells
        errors.append(front / measured - 1)
    return {"front error": max(errors, key=abs)}


def dam_break(mesh: cfd.Mesh, is_open: bool, until: float = 0.3, **where: Any) -> Figures:
    """OpenFOAM's tutorial, on its own mesh."""
    x, y, _ = mesh.cell_centres.T
    top = {"atmosphere": cfd.Open()} if is_open else {}
    solver = cfd.VofSolver(
        mesh, WATER, AIR, (x < 0.1461) & (y < 0.292),
        gravity=DOWN, surface_tension=0.07, boundaries=top, **where,
    )  # fmt: skip
    volume = solver.alpha @ mesh.cell_volumes
    figures = {"volume error": 0.0, "alpha outside [0, 1]": 0.0}

    def watch(now: cfd.VofSolver) -> None:
        alpha = now.alpha
        drift = abs(alpha @ mesh.cell_volumes / volume - 1)
        for name, value in zip(figures, (drift, np.abs(alpha - 0.5).max() - 0.5), strict=False):
            figures[name] = max(figures[name], float(value))

    for time, centre in published.INTERFOAM_CENTRES.items():
        solver.run(time, callback=watch)
        if is_open:
            miss = np.linalg.norm(centre_of(mesh, solver.alpha)[:2] - centre)
            figures[f"mm from interFoam at t = {time}"] = 1000 * float(miss)
    solver.run(until, callback=watch)
    return figures


def pool(cells: int, depth: float, until: float, **where: Any) -> Figures:
    """Water under air, in the unit square. The surface need not lie on faces."""
    mesh = cfd.Mesh.box((cells, cells))
    alpha = np.clip(0.5 + (depth - mesh.cell_centres[:, 1]) * cells, 0, 1)
    solver = cfd.VofSolver(mesh, WATER, AIR, alpha, gravity=DOWN, surface_tension=0.07, **where)
    solver.run(until)
    return {"fastest": _fastest(solver), "alpha change": np.abs(solver.alpha - alpha).max()}


def drop(cells: int, until: float, **where: Any) -> Figures:
    """Of radius 0.25 and tension 1, with no gravity. Its Laplace number is 5,000."""
    mesh = cfd.Mesh.box((cells, cells))
    alpha = disc(mesh, (0.5, 0.5), 0.25, 1 / cells)
    solver = cfd.VofSolver(
        mesh, cfd.Fluid(1, 0.01), cfd.Fluid(1, 0.01), alpha, surface_tension=1, **where
    )
    speeds: list[float] = []
    solver.run(until, callback=lambda now: speeds.append(_fastest(now)))
    radii = np.hypot(*(mesh.cell_centres[:, :2] - 0.5).T)
    return {
        "pressure jump": solver.pressure[radii < 0.1].mean() - solver.pressure[radii > 0.4].mean(),
        "fastest current": max(speeds),
        "last current": speeds[-1],
    }


def wobble(cells: int, **where: Any) -> Figures:
    """A drop of radius 0.25 that is let go as an ellipse, against Rayleigh's period."""
    mesh = cfd.Mesh.box((cells, cells))
    x, y, _ = (mesh.cell_centres - 0.5).T
    depth = 0.25 * (1 + 0.05 * np.cos(2 * np.arctan2(y, x))) - np.hypot(x, y)
    alpha = np.clip(0.5 + cells * depth, 0, 1)
    solver = cfd.VofSolver(
        mesh, cfd.Fluid(1, 1e-4), cfd.Fluid(1e-3, 1e-6), alpha, surface_tension=1, **where
    )
    period = 2 * np.pi / np.sqrt(6 / 0.25**3)
    solver.run(0.6 * period)
    stretches: list[tuple[float, float]] = []
    solver.run(
        1.4 * period, callback=lambda now: stretches.append((now.alpha @ (x * x - y * y), now.time))
    )
    return {"period error": max(stretches)[1] / period - 1}


def vortex(cells: int, period: float, dtype: Any = "float64", backend: Any = "auto") -> Figures:
    """A disc that a vortex winds up and unwinds (Rider and Kothe, 1998)."""
    mesh = cfd.Mesh.box((cells, cells))
    # The flux through a face is the integral of the stream function's potential round its edge.
    corners = mesh.points[mesh.face_points.reshape(-1, 4)]
    stream = np.sin(np.pi * corners[..., :2]).prod(axis=-1) ** 2 / np.pi
    flux = np.sum(stream * (np.roll(corners[..., 2], -1, axis=1) - corners[..., 2]), axis=1)
    start = disc(mesh, (0.5, 0.75), 0.15, 1 / cells)
    steps = round(2.6 * cells * period)
    alpha, outside = start.astype(dtype), 0.0
    for step in range(steps):
        now = (flux * np.cos(np.pi * (step + 0.5) / steps)).astype(dtype)
        alpha = cfd.advect(mesh, alpha, now, period / steps, backend=backend)
        outside = max(outside, np.abs(alpha - 0.5).max() - 0.5)
    return {
        "pieces": ndimage.label(alpha.reshape(cells, cells) > 0.01, np.ones((3, 3)))[1],
        "shape error": np.abs(alpha - start).sum() / start.sum(),
        "volume error": abs(alpha.sum(dtype=float) / start.sum() - 1),
        "alpha outside [0, 1]": outside,
    }
