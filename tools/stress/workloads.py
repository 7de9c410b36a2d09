"""The chief operations, each as a function of its size."""

import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

import navatala_gpu as ng
from navatala_gpu import cfd, linalg, ml, sparse, tensor
from navatala_gpu._bench.poisson import poisson

from . import polymesh

Work = Callable[[], Any]
# Every workload takes this size, at which its kernels are compiled and its answer is compared.
SMALL = 300
_FEATURES = 16


@dataclass(frozen=True)
class Site:
    device: ng.Device
    folder: Path


@dataclass(frozen=True)
class Workload:
    """Growth is measured at `usual` and at ten times that, and Ctrl-C at `large`. Zero omits it."""

    name: str
    prepare: Callable[[int, Site], Work]
    usual: float
    large: float
    # Why its time grows faster than its size, if it must.
    nature: str = ""

    def size(self, base: float, scale: float) -> int:
        return max(round(base * scale), SMALL)


def fingerprint(answer: Any) -> bytes:
    """Equal for answers with the same bits. It waits for the device."""
    if isinstance(answer, sparse.CSRMatrix):
        answer = answer.values
    return pickle.dumps(answer.to_numpy() if isinstance(answer, ng.Tensor) else answer)


def _side(count: int) -> int:
    return round(math.pow(count, 1 / 3))


def _vector(n: int, site: Site) -> ng.Tensor:
    return ng.asarray(np.random.default_rng(0).random(n, np.float32), site.device)


def _system(n: int, site: Site) -> tuple[sparse.CSRMatrix, ng.Tensor]:
    system = poisson(_side(n))
    return sparse.asmatrix(system.matrix, site.device), ng.asarray(system.b, site.device)


def _vectors(n: int, site: Site) -> Work:
    x = _vector(n, site)
    return lambda: linalg.dot(x, linalg.axpy(x, tensor.cumsum(x)))


def _sort(n: int, site: Site) -> Work:
    return partial(tensor.argsort, _vector(n, site))


def _spmv(n: int, site: Site) -> Work:
    return partial(sparse.matmul, *_system(n, site))


def _spgemm(n: int, site: Site) -> Work:
    matrix, _ = _system(n, site)
    return lambda: matrix @ matrix


def _crowded_spgemm(n: int, site: Site) -> Work:
    """n rows of up to 200 entries, in 2,000 columns, times the square of that width."""
    width = min(n // 4, 2000)
    a, b = (
        sparse.asmatrix(scipy.sparse.random_array((rows, width), density=0.1, rng=0), site.device)
        for rows in (n, width)
    )
    return lambda: a @ b


def _solve(method: str, precond: str | None, n: int, site: Site) -> Work:
    matrix, b = _system(n, site)
    return lambda: sparse.solve(matrix, b, method=method, precond=precond).x


def _crowded_ilu(n: int, site: Site) -> Work:
    """With n entries, in rows that are a third full."""
    side = math.isqrt(3 * n)
    entries = scipy.sparse.random_array((side, side), density=1 / 3, rng=0)
    matrix = sparse.asmatrix(entries + side * scipy.sparse.eye_array(side), site.device)
    return lambda: sparse.solve(matrix, np.ones(side), precond="ilu0", backend=site.device).x


def _amg(coarsening: str, n: int, site: Site) -> Work:
    matrix, _ = _system(n, site)
    return lambda: repr(sparse.AMG(matrix, coarsening=coarsening, backend=site.device).levels)


def _write_matrix(n: int, site: Site) -> Work:
    matrix, path = poisson(_side(n)).matrix, site.folder / f"{n}.mtx"

    def work() -> int:
        sparse.write_matrix_market(path, matrix)
        return path.stat().st_size

    return work


def _read_matrix(n: int, site: Site) -> Work:
    _write_matrix(n, site)()
    return partial(sparse.read_matrix_market, site.folder / f"{n}.mtx")


def _box(n: int) -> cfd.Mesh:
    return cfd.Mesh.box([_side(n)] * 3)


def _read_mesh(write: Callable[[Path, cfd.Mesh], None], n: int, site: Site) -> Work:
    mesh, folder = _box(n), site.folder / f"mesh{n}"
    write(folder, mesh)
    polymesh.write_walls(folder, mesh)
    return lambda: cfd.Mesh.from_openfoam(folder).cell_volumes


def column(mesh: cfd.Mesh, device: ng.Device) -> cfd.VofSolver:
    """Of water, about to fall."""
    x, y, _ = mesh.cell_centres.T
    fluids = cfd.Fluid(1000, 1e-3), cfd.Fluid(1, 1.5e-5)
    constants: dict[str, Any] = {"gravity": (0, -9.81, 0), "surface_tension": 0.07}
    return cfd.VofSolver(mesh, *fluids, (x < 0.3) & (y < 0.6), **constants, backend=device)


def _start_flow(n: int, site: Site) -> Work:
    mesh = _box(n)
    return lambda: column(mesh, site.device).pressure


def _run_flow(n: int, site: Site) -> Work:
    solver = column(_box(n), site.device)

    def work() -> Any:
        for _ in range(2):
            solver.run(solver.time + 0.01 / _side(n))
        return solver.velocity

    return work


def _write_vtk(n: int, site: Site) -> Work:
    solver, path = column(_box(n), site.device), site.folder / f"{n}.vtu"

    def work() -> int:
        solver.write_vtk(path)
        return path.stat().st_size

    return work


def _checkpoint(n: int, site: Site) -> Work:
    solver, path = column(_box(n), site.device), site.folder / f"{n}.npz"

    def work() -> Any:
        solver.save(path)
        return cfd.VofSolver.load(path, site.device).pressure

    return work


def labelled(n: int, features: int = _FEATURES) -> tuple[np.ndarray, np.ndarray]:
    """Points in a cube, and three classes that overlap."""
    random = np.random.default_rng(0)
    X = random.random((n, features), np.float32)
    return X, np.digitize(X[:, 0] + X[:, 1] + 0.3 * random.random(n), [0.95, 1.35])


def _fit(name: str, options: dict[str, Any], features: int, n: int, site: Site) -> Work:
    X, y = labelled(n, features)
    return lambda: getattr(ml, name)(**options, backend=site.device).fit(X, y)


def _fit_wide(name: str, options: dict[str, Any], n: int, site: Site) -> Work:
    """With a third as many features as samples, the host's factorisation is the longest part."""
    return _fit(name, options, min(n // 3, 3000), n, site)


def _dbscan(features: int, n: int, site: Site) -> Work:
    """A point has about as many neighbours at every size."""
    return _fit("DBSCAN", {"eps": (2 / n) ** (1 / features)}, features, n, site)


def _ask(
    name: str, method: str, options: dict[str, Any], features: int, most: float, n: int, site: Site
) -> Work:
    """Of a model that was fitted to at most that many of the n samples."""
    X, y = labelled(n, features)
    known = slice(int(min(most, n)))
    model = getattr(ml, name)(**options, backend=site.device).fit(X[known], y[known])
    return partial(getattr(model, method), X)


def _arima(is_one_series: bool, n: int, site: Site) -> Work:
    shape = (n,) if is_one_series else (100, n // 100)
    series = np.random.default_rng(0).normal(size=shape).cumsum(axis=0)
    seasons = (1, 0, 1, 12) if is_one_series else None
    return lambda: ml.ARIMA((1, 1, 0), seasons, backend=site.device).fit(series).forecast(10)


def _explain_trees(n: int, site: Site) -> Work:
    X, y = labelled(n)
    forest = ml.RandomForestRegressor(8, max_depth=8, random_state=0, backend=site.device)
    explainer = ml.TreeExplainer(forest.fit(X[:2000], y[:2000]), backend=site.device)
    return partial(explainer.shap_values, X)


def _explain_function(n: int, site: Site) -> Work:
    X, _ = labelled(n // 10)
    explainer = ml.KernelExplainer(
        lambda rows: rows[:, 0] * rows[:, 1], X[:10], random_state=0, backend=site.device
    )
    return partial(explainer.shap_values, X, 200)


def _numerics() -> Iterator[Workload]:
    yield Workload("vectors", _vectors, 5e6, 1e8)
    yield Workload("sort", _sort, 2e6, 5e7)
    yield Workload("SpMV", _spmv, 5e5, 0)
    yield Workload("SpGEMM", _spgemm, 2e5, 3e6)
    yield Workload("SpGEMM, long rows", _crowded_spgemm, 0, 3e4)
    yield Workload("Matrix Market, write", _write_matrix, 5e4, 2e6)
    yield Workload("Matrix Market, read", _read_matrix, 5e4, 2e6)
    yield Workload("solve, cg and amg", partial(_solve, "cg", "amg"), 1e5, 3e6)
    for method, precond in (
        ("cg", None),
        ("cg", "chebyshev"),
        ("bicgstab", "ilu0"),
        ("gmres", "jacobi"),
        ("fgmres", "amg"),
        ("idr", None),
    ):
        name = f"solve, {method}" + f" and {precond}" * bool(precond)
        yield Workload(name, partial(_solve, method, precond), 0, 3e6)
    yield Workload("solve, ilu0 of long rows", _crowded_ilu, 0, 3e5)
    for coarsening in ("aggregation", "smoothed_aggregation", "classical"):
        yield Workload(f"AMG, {coarsening}", partial(_amg, coarsening), 1e5, 3e6)


def _flows() -> Iterator[Workload]:
    yield Workload("mesh", lambda n, _: lambda: _box(n).cell_volumes, 1e5, 8e6)
    yield Workload("OpenFOAM, ascii", partial(_read_mesh, polymesh.write_ascii), 3e4, 1e6)
    yield Workload("OpenFOAM, binary", partial(_read_mesh, polymesh.write_binary), 1e5, 3e6)
    yield Workload("flow, start", _start_flow, 3e4, 2e6)
    yield Workload("flow, run", _run_flow, 3e4, 1e6)
    yield Workload("flow, VTK", _write_vtk, 3e4, 1e6)
    yield Workload("flow, checkpoint", _checkpoint, 3e4, 1e6)


def _estimators() -> Iterator[Workload]:
    seeded, pairs = {"random_state": 0}, "it compares every pair"
    forest, layout = {**seeded, "n_estimators": 10}, {**seeded, "n_epochs": 30}
    for name, options, usual, large, nature in (
        ("KMeans", {**seeded, "n_clusters": 32, "max_iter": 10, "tol": 0}, 5e4, 4e6, ""),
        ("PCA", {"n_components": 4}, 2e5, 5e6, ""),
        ("LinearRegression", {}, 2e5, 5e6, ""),
        ("Ridge", {}, 2e5, 5e6, ""),
        ("Lasso", {"alpha": 1e-3}, 2e5, 5e6, ""),
        ("ElasticNet", {"alpha": 1e-3}, 2e5, 5e6, ""),
        ("LogisticRegression", {}, 1e5, 5e6, ""),
        ("SVC", {}, 2e3, 2e5, pairs),
        ("SVR", {}, 2e3, 2e5, pairs),
        ("DecisionTreeClassifier", seeded, 5e4, 4e6, ""),
        ("DecisionTreeRegressor", seeded, 5e4, 4e6, ""),
        ("RandomForestClassifier", forest, 2e4, 2e6, ""),
        ("RandomForestRegressor", forest, 2e4, 2e6, ""),
        ("UMAP", layout, 4e3, 1e5, pairs),
    ):
        yield Workload(name, partial(_fit, name, options, _FEATURES), usual, large, nature)
    for name, options in (("PCA", {}), ("LinearRegression", {}), ("Ridge", {})):
        yield Workload(f"{name}, wide", partial(_fit_wide, name, options), 0, 9e3)
    yield Workload("DBSCAN, 3 features", partial(_dbscan, 3), 5e4, 4e6)
    yield Workload("DBSCAN, 16 features", partial(_dbscan, _FEATURES), 5e3, 3e5, pairs)
    yield Workload("ARIMA, many series", partial(_arima, False), 1e5, 1e7)
    yield Workload("ARIMA, one series", partial(_arima, True), 1e4, 3e6)
    for name, method, options, features, most, usual, large, nature in (
        ("NearestNeighbors", "kneighbors", {}, 3, math.inf, 3e4, 3e6, ""),
        ("NearestNeighbors", "radius_neighbors", {"radius": 0.6}, _FEATURES, math.inf, 0, 3e5, ""),
        ("KNeighborsClassifier", "predict", {}, 64, math.inf, 3e3, 1e6, pairs),
        ("KNeighborsRegressor", "predict", {}, 12, math.inf, 3e3, 1e6, pairs),
        ("SVC", "predict", {}, _FEATURES, 5e3, 2e4, 2e6, ""),
        ("RandomForestClassifier", "predict", forest, _FEATURES, 2e4, 1e5, 5e6, ""),
        ("UMAP", "transform", layout, _FEATURES, 2e3, 1e4, 1e6, ""),
    ):
        prepare = partial(_ask, name, method, options, features, most)
        yield Workload(f"{name}.{method}", prepare, usual, large, nature)
    yield Workload("TreeExplainer", _explain_trees, 1e3, 2e5)
    yield Workload("KernelExplainer", _explain_function, 4e3, 5e5)


def is_chosen(name: str, words: Sequence[str]) -> bool:
    return not words or any(word in name for word in words)


def workloads(words: Sequence[str]) -> list[Workload]:
    """Those whose names have one of the words, or with no words, all."""
    return [w for w in (*_numerics(), *_flows(), *_estimators()) if is_chosen(w.name, words)]
