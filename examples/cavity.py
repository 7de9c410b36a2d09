"""A sliding lid stirs a square cavity, at a Reynolds number of 400. Writes cavity.png."""

from navatala_gpu import cfd

sim = cfd.VofSolver(
    cfd.Mesh.box((48, 48)),
    liquid=cfd.Fluid(density=1, viscosity=1 / 400),
    boundaries={"ymax": cfd.Wall(velocity=(1, 0, 0))},
)
sim.run(until=20, progress=True)
sim.write_png("cavity.png", "speed")
print(f"the fastest backflow is {-sim.velocity[:, 0].min():.3f}; see cavity.png")
