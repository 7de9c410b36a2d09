"""Runs the CFD validation cases at full size, and prints each figure beside its bounds."""

import argparse
import math
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from navatala_gpu import cfd
from navatala_gpu._bench.dam_case import tank

from . import flows, operators
from .meshes import tetrahedra, warped

Bounds = tuple[float, float]
_ANY = -math.inf, math.inf


class Check(NamedTuple):
    name: str
    run: Callable[[], flows.Figures]
    # For each figure, those of the first key that is a part of its name.
    bounds: dict[str, Bounds]


def _within(size: float) -> Bounds:
    return -size, size


def _operator_checks(backend: str, elbow: Path | None) -> Iterator[Check]:
    second_order = {"upwind": (0.9, math.inf), "": (1.8, math.inf)}
    for name, build, cells in (
        ("square", cfd.Mesh.box, (64, 64)),
        ("warped square", warped, (64, 64)),
        ("warped cube", warped, (32, 32, 32)),
    ):

        def run(
            build: Callable[..., cfd.Mesh] = build, cells: tuple[int, ...] = cells
        ) -> flows.Figures:
            return operators.orders([build(cells), build([2 * n for n in cells])], backend)

        yield Check(f"order, {name}", run, second_order)

    def poisson() -> flows.Figures:
        coarse, fine = (operators.poisson_error(tetrahedra(n), backend) for n in (6, 12))
        return {"order": math.log2(coarse / fine)}

    exact = {"": _within(1e-10)}
    yield Check("Poisson, tetrahedra", poisson, second_order)
    yield Check(
        "linear field, tetrahedra",
        lambda: operators.linear_errors(tetrahedra(8), backend=backend),
        exact,
    )
    if elbow:
        mesh = cfd.Mesh.from_openfoam(elbow)
        yield Check(
            "linear field, elbow", lambda: operators.linear_errors(mesh, backend=backend), exact
        )
        yield Check(
            "Poisson, elbow",
            lambda: {"error": operators.poisson_error(mesh, backend)},
            {"": _within(1e-4)},
        )


def _flow_checks(backend: str, dtype: str) -> list[Check]:
    where: dict[str, Any] = {"backend": backend, "dtype": dtype}
    kept = {"volume": _within(1e-6), "alpha": _within(1e-6)}
    return [
        Check("cavity, Re 100", lambda: flows.cavity(64, 100, 20, **where), {"": _within(0.02)}),
        Check("cavity, Re 1000", lambda: flows.cavity(128, 1000, 50, **where), {"": _within(0.02)}),
        Check(
            "bubble",
            lambda: flows.bubble(80, **where),
            {"centre": _within(0.02), "rise": _within(0.04)},
        ),
        Check("column", lambda: flows.column(32, **where), {"": _within(0.1)}),
        Check(
            "dam break", lambda: flows.dam_break(tank(1), True, **where), {"mm": _within(6), **kept}
        ),
        Check("closed dam break", lambda: flows.dam_break(tank(1), False, 2, **where), kept),
        Check(
            "pool",
            lambda: flows.pool(32, 0.47, 5, **where),
            {"": _within(1e-8 if dtype == "float64" else 1e-3)},
        ),
        Check(
            "drop",
            lambda: flows.drop(64, 1, **where),
            {"jump": (3.9, 4.1), "last": _within(0.005), "": _ANY},
        ),
        Check("wobble", lambda: flows.wobble(64, **where), {"": _within(0.05)}),
        Check(
            "vortex",
            lambda: flows.vortex(128, 8, dtype, backend),
            {"pieces": (1, 1), "shape": _ANY, **kept},
        ),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m validation", description=__doc__)
    parser.add_argument("words", nargs="*", help="keep the cases whose names have one of these")
    parser.add_argument("--backend", default="auto")
    parser.add_argument(
        "--dtype", default="float64", choices=("float32", "float64"), help="of the flows"
    )
    parser.add_argument(
        "--elbow", type=Path, metavar="CASE", help="OpenFOAM's elbow, with its mesh"
    )
    args = parser.parse_args()
    checks = [*_operator_checks(args.backend, args.elbow), *_flow_checks(args.backend, args.dtype)]
    chosen = [c for c in checks if any(word in c.name for word in args.words or [""])]
    if not chosen:
        parser.error(f"the cases are: {'; '.join(check.name for check in checks)}")
    failures = 0
    for check in chosen:
        for figure, value in check.run().items():
            low, high = next(bounds for key, bounds in check.bounds.items() if key in figure)
            verdict = "ok" if low <= value <= high else f"FAILED: outside [{low:g}, {high:g}]"
            failures += verdict != "ok"
            print(f"{check.name:<26}{figure:<32}{value:>11.4g}  {verdict}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
