"""A bubble rises and flattens: the first case of Hysing and others (2009). Writes bubble.png."""

import numpy as np

from navatala_gpu import cfd

cells = 48
mesh = cfd.Mesh.box((cells, 2 * cells), size=(1, 2))
x, y, _ = mesh.cell_centres.T
outside = np.hypot(x - 0.5, y - 0.5) - 0.25
sim = cfd.VofSolver(
    mesh,
    liquid=cfd.Fluid(density=1000, viscosity=10),
    gas=cfd.Fluid(density=100, viscosity=1),
    alpha=np.clip(0.5 + outside * cells, 0, 1),
    gravity=(0, -0.98, 0),
    surface_tension=24.5,
    boundaries={"xmin": cfd.Slip(), "xmax": cfd.Slip()},
)
sim.run(until=3, progress=True)
sim.write_png("bubble.png")
print(f"its centre is at y = {np.average(y, weights=1 - sim.alpha):.4f}; see bubble.png")
