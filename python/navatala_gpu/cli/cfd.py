"""``navatala cfd run``: runs a laminar interFoam case."""

import argparse
import itertools
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .._files import os_errors_for
from .._progress import progress_display
from ..cfd import VofSolver
from ..cfd._openfoam.case import Case, Schedule
from ..cfd._picture import check_picture
from ..errors import InvalidArgumentError, NotFoundError, RuntimeFailureError
from ._outputs import check_outputs

_SERIES, _CHECKPOINT = "flow.pvd", "checkpoint.npz"


def _output_folder(args: argparse.Namespace) -> Path:
    """One that holds nothing, or to resume, one that holds a checkpoint."""
    names = itertools.chain(["navatala"], (f"navatala-{n}" for n in itertools.count(2)))
    taken: list[Path] = []
    while (free := args.case / next(names)).exists():
        taken.append(free)
    if args.resume:
        folder: Path = args.output or (taken or [free])[-1]
        if not (folder / _CHECKPOINT).is_file():
            raise NotFoundError(f"there is nothing to resume: {folder / _CHECKPOINT} is missing")
        return folder
    folder = Path(args.output or free)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InvalidArgumentError(
            f"{folder} is in use; name a new or an empty folder, or go on there with --resume"
        )
    return folder


def _check_reports(args: argparse.Namespace, folder: Path) -> None:
    """They may replace nothing in the case but earlier reports in the output folder."""
    elsewhere = []
    for path in filter(None, (args.plot, args.json)):
        if path.resolve().parent == folder.resolve():
            if path.name in (_SERIES, _CHECKPOINT) or path.suffix == ".vtu":
                raise InvalidArgumentError(f"{path} is one of the run's own files")
        elif path.exists() and args.case.resolve() in path.resolve().parents:
            raise InvalidArgumentError(f"{path} is in the case, and would be overwritten")
        else:
            elsewhere.append(path)
    check_outputs(elsewhere, [])


def _write_times(schedule: Schedule, now: float) -> Iterator[float]:
    """Those after `now`, of which the last is the end."""
    slack = 1e-6
    first = math.floor((now - schedule.start) / schedule.write_interval + slack) + 1
    for count in itertools.count(first):
        due = float(f"{schedule.start + count * schedule.write_interval:.12g}")
        if due >= schedule.end - slack * schedule.write_interval:
            break
        yield due
    if schedule.end > now:
        yield schedule.end


def _summary(solver: VofSolver) -> dict[str, Any]:
    alpha = solver.alpha
    liquid = alpha * solver.mesh.cell_volumes
    volume = float(liquid.sum())
    return {
        "time": solver.time,
        "steps": solver.steps,
        "liquid_volume": volume,
        "liquid_centre": (liquid @ solver.mesh.cell_centres / volume).tolist() if volume else None,
        "alpha_range": [float(alpha.min()), float(alpha.max())],
        "max_speed": float(np.linalg.norm(solver.velocity, axis=1).max()),
    }


class _Recorder:
    def __init__(self, solver: VofSolver, folder: Path) -> None:
        self._solver, self._folder = solver, folder
        self.frames: list[dict[str, Any]] = []

    def record(self) -> None:
        if self.frames and self.frames[-1]["steps"] == self._solver.steps:
            return
        self._solver.write_vtk(self._folder / _SERIES)
        self._solver.save(self._folder / _CHECKPOINT)
        self.frames.append(frame := _summary(self._solver))
        print(
            f"t = {frame['time']:<8.6g} step {frame['steps']:<7} "
            f"liquid {frame['liquid_volume']:.7g}  fastest {frame['max_speed']:.3g}",
            flush=True,
        )


def _advance(
    solver: VofSolver, schedule: Schedule, folder: Path, recorder: _Recorder
) -> str | None:
    """Returns why it failed, if it did."""
    start = solver.time
    with progress_display(schedule.end - start) as show:
        try:
            for due in _write_times(schedule, start):
                solver.run(due, callback=lambda now: show(now.time - start, str(now._progress)))
                recorder.record()
        except RuntimeFailureError as error:
            recorder.record()
            return f"{error}, and saved in {folder}"
        except KeyboardInterrupt:
            solver.save(folder / _CHECKPOINT)
            print(f"saved t = {solver.time:.6g} in {folder}; go on with --resume")
            raise
    return None


def run(args: argparse.Namespace) -> dict[str, Any]:
    with os_errors_for(args.case):
        case = Case(args.case)
        schedule = case.schedule()
        folder = _output_folder(args)
        _check_reports(args, folder)
    if args.until is not None:
        schedule = schedule._replace(end=args.until)
    if args.resume:
        solver = VofSolver.load(folder / _CHECKPOINT, args.backend, dtype=args.dtype)
        print(
            "the mesh, the fluids and the boundaries are the checkpoint's, not read from the case"
        )
    else:
        solver = VofSolver(**case.solver_arguments(), dtype=args.dtype, backend=args.backend)
    if not solver.time <= schedule.end < math.inf:
        raise InvalidArgumentError(f"cannot run from t = {solver.time:g} to {schedule.end:g}")
    if args.plot:
        check_picture(solver.mesh)
    with os_errors_for(folder):
        folder.mkdir(parents=True, exist_ok=True)
    device = solver.device
    print(
        f"{args.case}: {solver.mesh.n_cells:,} cells, in {solver.dtype} on {device} ({device.name})"
    )
    if schedule.functions:
        print(f"function objects are not run: {', '.join(schedule.functions)}")

    began = time.perf_counter()
    recorder = _Recorder(solver, folder)
    recorder.record()
    failure = _advance(solver, schedule, folder, recorder)
    seconds = time.perf_counter() - began
    if args.plot:
        solver.write_png(args.plot)
    print(f"{seconds:.3g} s; open {folder / _SERIES} in ParaView")
    return {
        "device": str(device),
        "dtype": solver.dtype,
        "cells": solver.mesh.n_cells,
        "output": str(folder),
        "seconds": seconds,
        "frames": recorder.frames,
        "failure": failure,
    }
