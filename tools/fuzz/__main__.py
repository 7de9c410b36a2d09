"""Gives spoilt samples to each reader, on Linux. The exit status is 1 if there is a finding.

A finding is a crash, a hang, a failed allocation, an unsound result, or an error that is not ours.
"""

import argparse
import math
import os
import sys
import tempfile
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from .benchmarks import Benchmarks
from .estimators import Estimators
from .flows import Checkpoints, OpenFoamCase, OpenFoamMesh
from .matrix_market import MatrixMarket
from .programs import Programs
from .reader import Reader
from .subscripts import Subscripts
from .supervisor import Supervisor

READERS: dict[str, type[Reader]] = {
    "matrix-market": MatrixMarket,
    "mesh": OpenFoamMesh,
    "case": OpenFoamCase,
    "checkpoint": Checkpoints,
    "bench": Benchmarks,
    "cache": Programs,
    "einsum": Subscripts,
    "estimator": Estimators,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    add = parser.add_argument
    add("readers", nargs="*", metavar="READER", help=f"{', '.join(READERS)} (default: all)")
    add("--seconds", type=float, default=60, help="for each reader")
    add("--count", type=int, help="so many inputs for each reader, however long they take")
    add("--seed", type=int, default=0)
    add("--first", type=int, default=0, help="the number of the first input, to repeat a finding")
    add("--backend", default="cpu", help="whose programs are in the cache")
    args = parser.parse_args()
    if unknown := set(args.readers) - set(READERS):
        parser.error(f"the readers are {', '.join(READERS)}, not {min(unknown)}")
    warnings.simplefilter("ignore")
    # Each thread's stack and heap would count against the cap.
    os.environ["NAVATALA_GPU_NUM_THREADS"] = "1"
    limits = (args.first + args.count, math.inf) if args.count else (sys.maxsize, args.seconds)
    findings = 0
    for name in args.readers or READERS:
        with tempfile.TemporaryDirectory() as folder:
            supervisor = Supervisor(READERS[name](Path(folder), args.backend), args.seed)
            with threadpool_limits(1):
                found = supervisor.run(args.first, *limits)
        print(f"{name}: {found.read} read, {found.refused} refused, {len(found.findings)} findings")
        for cause, number in found.findings.items():
            print(f"  input {number}: {cause}")
        sys.stdout.flush()
        findings += len(found.findings)
    return int(findings > 0)


if __name__ == "__main__":
    sys.exit(main())
