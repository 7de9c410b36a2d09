"""The tank of OpenFOAM's damBreak tutorial, written as a case that interFoam and we both run."""

from pathlib import Path
from typing import Any

import numpy as np

from ..cfd import Mesh

TUTORIAL_CELLS = 2268
# Where the tutorial's blocks meet, and how many cells each has. The obstacle is block (1, 0).
_X = (0, 0.292, 0.31599948, 0.584), (23, 4, 19)
_Y = (0, 0.04799896, 0.584), (8, 42)
_DEPTH = 0.0146

# The tutorial's settings.
_DICTIONARIES = {
    "constant/g": "dimensions [0 1 -2 0 0 0 0]; value (0 -9.81 0);",
    "constant/turbulenceProperties": "simulationType laminar;",
    "constant/transportProperties": """phases (water air); sigma 0.07;
        water { transportModel Newtonian; nu 1e-6; rho 1000; }
        air { transportModel Newtonian; nu 1.48e-5; rho 1; }""",
    "system/controlDict": """application interFoam;
        startFrom startTime; startTime 0; stopAt endTime; endTime 0.3; deltaT 0.001;
        writeControl adjustableRunTime; writeInterval 0.3; writePrecision 10;
        adjustTimeStep yes; maxCo 1; maxAlphaCo 1; maxDeltaT 1;""",
    "system/fvSchemes": """ddtSchemes { default Euler; } gradSchemes { default Gauss linear; }
        laplacianSchemes { default Gauss linear corrected; } snGradSchemes { default corrected; }
        interpolationSchemes { default linear; }
        divSchemes { default Gauss linear; div(phi,alpha) Gauss vanLeer;
            div(rhoPhi,U) Gauss linearUpwind grad(U); }""",
    "system/fvSolution": """solvers {
        "alpha.water.*" { cAlpha 1; nAlphaCorr 2; nAlphaSubCycles 1; MULESCorr yes; nLimiterIter 5;
            solver smoothSolver; smoother symGaussSeidel; tolerance 1e-8; relTol 0; }
        "pcorr.*" { solver PCG; preconditioner DIC; tolerance 1e-5; relTol 0; }
        p_rgh { solver PCG; preconditioner DIC; tolerance 1e-7; relTol 0.05; }
        p_rghFinal { $p_rgh; relTol 0; } }
        PIMPLE { momentumPredictor no; nCorrectors 3; }
        relaxationFactors { equations { ".*" 1; } }""",
}
# The class, the dimensions, and the types on the walls and at the top.
_FIELDS = {
    "U": ("Vector", "0 1 -1", "noSlip", "pressureInletOutletVelocity; value uniform (0 0 0)"),
    "p_rgh": ("Scalar", "1 -1 -2", "fixedFluxPressure", "totalPressure; p0 uniform 0"),
    "alpha.water": ("Scalar", "0 0 0", "zeroGradient", "inletOutlet; inletValue uniform 0"),
}


def _lines(edges: tuple[float, ...], counts: list[int]) -> Any:
    return np.interp(np.arange(sum(counts) + 1), np.cumsum([0, *counts]), edges)


def tank(refinement: float) -> Mesh:
    """With that many times the tutorial's cells each way."""
    along, up = ([max(1, round(n * refinement)) for n in counts] for _, counts in (_X, _Y))
    box = Mesh.box((sum(along), sum(up)), size=(sum(along), sum(up)))
    i, j, k = np.rint(box.points.T).astype(int)
    points = np.stack([_lines(_X[0], along)[i], _lines(_Y[0], up)[j], _DEPTH * k], axis=1)
    x, y, _ = box.cell_centres.T
    is_kept = (x < along[0]) | (x > along[0] + along[1]) | (y > up[0])

    faces, owner = box.face_points.reshape(-1, 4).copy(), box.owner.copy()
    inner = np.arange(len(box.neighbour))
    has_owner, has_neighbour = is_kept[owner[inner]], is_kept[box.neighbour]
    turned = inner[~has_owner & has_neighbour]
    faces[turned], owner[turned] = faces[turned, ::-1], box.neighbour[turned]
    sides = box.patches
    parts = {
        "walls": np.r_[
            sides["xmin"], sides["xmax"], sides["ymin"], inner[has_owner != has_neighbour]
        ],
        "atmosphere": sides["ymax"],
        "flat": np.r_[sides["zmin"], sides["zmax"]],
    }
    parts = {name: part[is_kept[owner[part]]] for name, part in parts.items()}
    inner = inner[has_owner & has_neighbour]
    order, numbers = np.concatenate([inner, *parts.values()]), np.cumsum(is_kept) - 1
    used, corners = np.unique(faces[order].ravel(), return_inverse=True)
    return Mesh(
        points[used],
        4 * np.arange(len(order) + 1),
        corners,
        numbers[owner[order]],
        numbers[box.neighbour[inner]],
        {name: len(part) for name, part in parts.items()},
        empty=["flat"],
    )


def _write(path: Path, kind: str, body: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    header = f"FoamFile {{ version 2.0; format ascii; class {kind}; object {path.name}; }}"
    path.write_text(f"{header}\n{body}\n")


def _listed(rows: Any, form: str = "{}") -> str:
    lines = (form.format(" ".join(map(repr, np.atleast_1d(row).tolist()))) for row in rows)
    return f"{len(rows)}\n(\n" + "\n".join(lines) + "\n)"


def write_case(folder: Path, mesh: Mesh) -> None:
    """For a mesh that `tank` made."""
    kinds = {"walls": "wall", "atmosphere": "patch", "flat": "empty"}
    patches = "".join(
        f"{name} {{ type {kinds[name]}; nFaces {len(faces)}; startFace {faces[0]}; }}\n"
        for name, faces in mesh.patches.items()
    )
    for name, kind, body in (
        ("points", "vectorField", _listed(mesh.points, "({})")),
        ("faces", "faceList", _listed(mesh.face_points.reshape(-1, 4), "4({})")),
        ("owner", "labelList", _listed(mesh.owner)),
        ("neighbour", "labelList", _listed(mesh.neighbour)),
        ("boundary", "polyBoundaryMesh", f"{len(kinds)}\n(\n{patches})"),
    ):
        _write(folder / "constant" / "polyMesh" / name, kind, body)
    for name, body in _DICTIONARIES.items():
        _write(folder / name, "dictionary", body)
    x, y, _ = mesh.cell_centres.T
    water = _listed(((x < 0.1461) & (y < 0.292)).astype(int))
    inside = "uniform (0 0 0)", "uniform 0", f"nonuniform List<scalar> {water}"
    for (name, (kind, units, walls, top)), values in zip(_FIELDS.items(), inside, strict=True):
        body = f"""dimensions [{units} 0 0 0 0];\ninternalField {values};
boundaryField {{ walls {{ type {walls}; }} atmosphere {{ type {top}; }} flat {{ type empty; }} }}"""
        _write(folder / "0" / name, f"vol{kind}Field", body)
