"""A column of water collapses and runs up the far wall. Writes dam_break.png."""

from navatala_gpu import cfd

mesh = cfd.Mesh.box((120, 80), size=(0.6, 0.4))
x, y, _ = mesh.cell_centres.T
sim = cfd.VofSolver(
    mesh,
    liquid=cfd.Fluid(density=1000, viscosity=1e-3),
    gas=cfd.Fluid(density=1, viscosity=1.48e-5),
    alpha=(x < 0.15) & (y < 0.3),
    gravity=(0, -9.81, 0),
    surface_tension=0.07,
    boundaries={"ymax": cfd.Open()},
)
sim.run(until=0.75, progress=True)
sim.write_png("dam_break.png")
print(f"{sim.steps} steps on {sim.device}; see dam_break.png")
