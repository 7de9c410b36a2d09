"""`navatala cfd run`, and how it reads a case."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

from navatala_gpu import RuntimeFailureError, cfd
from navatala_gpu.cfd._openfoam.case import Case
from navatala_gpu.cli import main

from .support import edit, fields


def run(case, *options):
    return main(["cfd", "run", str(case), "--backend", "cpu", *map(str, options)])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def times(folder):
    return [
        float(f.get("timestep")) for f in ElementTree.parse(folder / "flow.pvd").iter("DataSet")
    ]


def test_it_runs_and_overwrites_nothing(case, tmp_path):
    edit(case / "system/controlDict", "writeInterval 0.3", "writeInterval 0.1")
    before = contents(case)
    assert run(case, "--json", tmp_path / "a.json") == 0
    assert times(case / "navatala") == [0, 0.1, 0.2, 0.3]
    frames = json.loads((tmp_path / "a.json").read_text())["frames"]
    assert frames[-1]["liquid_volume"] == pytest.approx(frames[0]["liquid_volume"], rel=1e-6)
    np.testing.assert_allclose(frames[-1]["liquid_centre"][:2], (0.21, 0.086), atol=0.03)

    before |= contents(case / "navatala")
    assert run(case, "--until", 0.2) == run(case, "--resume") == 0
    assert times(case / "navatala-2") == times(case / "navatala")
    ends = (
        cfd.VofSolver.load(case / name / "checkpoint.npz") for name in ("navatala", "navatala-2")
    )
    np.testing.assert_array_equal(*map(fields, ends))
    assert run(case, "-o", case / "0") == run(case, "--json", case / "constant/g") == 2
    assert run(case, "--resume", "--plot", case / "navatala-2/checkpoint.npz") == 2
    assert before.items() <= contents(case).items()


def test_a_divergence_saves_the_last_good_state(case, monkeypatch, capsys):
    step = cfd.VofSolver._step_towards

    def fail_at_the_third(self, until):
        if self.steps == 2:
            raise RuntimeFailureError("the run diverged")
        return step(self, until)

    monkeypatch.setattr(cfd.VofSolver, "_step_towards", fail_at_the_third)
    assert run(case) == 1
    assert "diverged" in capsys.readouterr().err
    assert cfd.VofSolver.load(case / "navatala/checkpoint.npz").steps == 2


def test_macros_includes_patterns_and_dimensions(case):
    (case / "0/speeds").write_text("lid (2 0 0); still { type noSlip; }")
    (case / "0/U").write_text("""/* a note */ #include "speeds"
        internalField uniform $lid; #sinclude "absent"
        boundaryField { #includeEtc "caseDicts/setConstraintTypes"
            ".*" { type slip; } "w.*s" { $still; }
            atmosphere { type fixedValue; value $internalField; } }""")
    edit(case / "0/p_rgh", "totalPressure", "zeroGradient")
    edit(case / "0/alpha.water", "inletOutlet", "zeroGradient")
    edit(case / "constant/transportProperties", "nu 1e-6", "nu nu [0 2 -1 0 0 0 0] 2e-6")
    edit(
        case / "constant/transportProperties", "sigma 0.07;", "sigma { type constant; sigma 0.5; }"
    )
    edit(
        case / "system/controlDict",
        "adjustTimeStep yes;",
        "functions { #includeFunc probes(p, U)\n}",
    )
    found = Case(case).solver_arguments()
    assert (found["liquid"], found["surface_tension"]) == (cfd.Fluid(1000, 2e-3), 0.5)
    assert (found["max_time_step"], Case(case).schedule().functions) == (0.001, ["probes"])
    walls = [found["boundaries"][name].velocity.tolist() for name in ("walls", "atmosphere")]
    assert walls == [[0, 0, 0], [2, 0, 0]]
    np.testing.assert_array_equal(found["velocity"], [[2, 0, 0]] * found["mesh"].n_cells)


def test_the_last_group_wins_and_interfoams_overshoots_are_clipped(case):
    edit(case / "constant/polyMesh/boundary", "type patch;", "type patch; inGroups 2(top lid);")
    lid = "lid { type uniformFixedValue; uniformValue constant (3 0 0); }"
    edit(case / "0/U", "atmosphere", f"top {{ type slip; }} {lid} other")
    edit(case / "0/p_rgh", "totalPressure", "zeroGradient")
    edit(case / "0/alpha.water", "inletOutlet", "zeroGradient")
    edit(case / "0/alpha.water", "(\n1\n", "(\n1.0002\n")
    found = Case(case).solver_arguments()
    assert found["boundaries"]["atmosphere"].velocity.tolist() == [3, 0, 0]
    assert found["alpha"][0] == 1


def test_inlets_and_outlets(case):
    (case / "constant/hRef").write_text("value 0.2;")
    edit(case / "0/U", "type noSlip", "type fixedValue; value uniform (0.1 0 0)")
    edit(case / "0/alpha.water", "zeroGradient", "fixedValue; value uniform 0.25")
    edit(case / "0/alpha.water", "inletOutlet", "zeroGradient")
    edit(case / "0/p_rgh", "totalPressure; p0 uniform 0", "fixedValue; value uniform 7")
    inlet, outlet, _ = Case(case).solver_arguments()["boundaries"].values()
    assert outlet == cfd.Open(pressure=7, alpha=None, level=0.2, total=False)
    assert (inlet.velocity[3].tolist(), inlet.alpha[3]) == ([0.1, 0, 0], 0.25)


CODE = '#codeStream { code #{ system("touch ran"); #}; };'
LAUGHS = "a0 x;" + "".join(f"a{n + 1} {f'$a{n} ' * 10};" for n in range(12))


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("constant/turbulenceProperties", "laminar", "RAS", "RAS, but turbulence is not supported"),
        ("constant/transportProperties", "Newtonian", "CrossPowerLaw", "CrossPowerLaw"),
        ("constant/transportProperties", "rho 1000", "rho -1", "water/rho must be positive"),
        ("constant/transportProperties", "sigma 0.07", "sigma 0,07", "sigma must be a number"),
        (
            "constant/transportProperties",
            "sigma 0.07;",
            f"sigma {CODE}",
            "#codeStream is not supported",
        ),
        ("constant/transportProperties", "(water air)", "(water oil air)", "two phases"),
        ("constant/g", "-9.81", '#calc "-9.81"', "#calc is not supported"),
        ("constant/g", "-9.81", "$HOME", "$HOME is not defined"),
        ("constant/g", "value", '#include "g"\nvalue', "nested too deeply"),
        ("constant/g", "value", f"{LAUGHS} value", "expand too far"),
        ("constant/g", "0);", "0)", "needs a ';'"),
        (
            "constant/dynamicMeshDict",
            "",
            "dynamicFvMesh dynamicRefineFvMesh;",
            "dynamicRefineFvMesh",
        ),
        ("constant/MRFProperties", "", "rotor { omega 6; }", "MRFProperties is not supported"),
        ("constant/transportProperties", "nu 1e-6", "nu [1 -1 -1 0 0] 1e-3", "needs [0 2 -1"),
        ("system/fvSolution", "nCorrectors", "frozenFlow yes; nCorrectors", "frozenFlow"),
        ("system/fvSchemes", "Euler", "localEuler", "localEuler"),
        ("system/controlDict", "interFoam", "simpleFoam", "simpleFoam"),
        ("system/controlDict", "adjustableRunTime", "cpuTime", "cpuTime"),
        ("system/controlDict", "endTime 0.3;", "", "endTime is missing"),
        ("system/controlDict", "startTime 0;", "startTime 0.1;", "0.1/U is missing"),
        ("0/U", "noSlip", "codedFixedValue; code #{ exit(1); #}", "walls/type is codedFixedValue"),
        ("0/U", "walls", "sides", "boundaryField/walls is missing"),
        ("0/p_rgh", "totalPressure", "waveTransmissive", "waveTransmissive"),
        ("0/p_rgh", "uniform 0;", CODE, "#codeStream"),
        ("0/alpha.water", "zeroGradient", "constantAlphaContactAngle", "constantAlphaContactAngle"),
        ("0/alpha.water", "(\n1\n", "(\n", "declares 142 entries, but has 141"),
        ("0/alpha.water", "(\n1\n", "(\n7\n", "from 0 to 1, got 7 in cell 0"),
    ],
)
def test_what_is_not_supported_is_named(case, capsys, name, old, new, cause):
    (case / name).touch()
    edit(case / name, old, new)
    before = contents(case)
    assert run(case) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert contents(case) == before
