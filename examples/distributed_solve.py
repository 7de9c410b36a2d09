"""Poisson's equation on a cube, of which each rank makes only its own planes.

mpiexec -n 4 python examples/distributed_solve.py 100
"""

import sys

import numpy as np
import scipy.sparse as sp
from mpi4py import MPI

from navatala_gpu import distributed, sparse

comm = MPI.COMM_WORLD
side = int(sys.argv[1]) if len(sys.argv) > 1 else 64
planes = slice(side * comm.rank // comm.size, side * (comm.rank + 1) // comm.size)
line = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side), format="csr")
across = sp.kron(line[planes], sp.eye_array(side**2), "csr")
within = sp.kron(sp.eye_array(side, format="csr")[planes], sp.kronsum(line, line), "csr")

A = distributed.Matrix(across + within, comm)
amg = sparse.AMG(A)
result = sparse.solve(A, np.ones(len(A.local_rows)), precond=amg)
if comm.rank == 0:
    print(amg, result.message, sep="\n")
