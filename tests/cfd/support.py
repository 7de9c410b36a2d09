import numpy as np

from navatala_gpu import cfd
from validation.flows import AIR, DOWN, WATER


def edit(path, old, new):
    content = path.read_bytes()
    old, new = (text.encode() if isinstance(text, str) else text for text in (old, new))
    assert old in content
    path.write_bytes(content.replace(old, new, 1))


def column(mesh=None, **options):
    mesh = mesh or cfd.Mesh.box((14, 11))
    x, y, _ = mesh.cell_centres.T
    given = {"liquid": WATER, "gas": AIR, "alpha": (x < 0.3) & (y < 0.6), "gravity": DOWN}
    return cfd.VofSolver(mesh, **{**given, "surface_tension": 0.07, "backend": "cpu", **options})


def fields(solver):
    return np.column_stack([solver.alpha, solver.velocity, solver.pressure])
