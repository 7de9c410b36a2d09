"""Our backends on an NVIDIA GPU, beside cuBLAS, cuSPARSE and PyTorch on the same one."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal

import cupy
import cupy.cublas
import cupyx.scipy.sparse
import torch

import cusparse
import navatala_gpu as ng
from comparison import Case, banded, poisson, spmv_gigabytes, tolerance
from navatala_gpu import linalg
from timing import Call, Contender, race

Devices = Sequence[ng.Device]
Impl = Literal["auto", "vendor", "portable"]
torch.backends.cuda.matmul.allow_tf32 = False
_random = cupy.random.default_rng(0)


def _peer(call: Call) -> Contender:
    return Contender(call, cupy.cuda.runtime.deviceSynchronize)


def _uniform(dtype: str, *shape: int) -> Any:
    return _random.random(shape, dtype=dtype)


def _error(actual: ng.Tensor, expected: Any) -> float:
    values = cupy.from_dlpack(actual.to("cuda")).astype("float64")
    return float(cupy.sqrt(cupy.square(values - expected).sum() / cupy.square(expected).sum()))


def copy_bandwidth() -> float:
    x, y = _uniform("float32", 1 << 28), _uniform("float32", 1 << 28)
    copy = _peer(lambda: y.data.copy_from_device_async(x.data, x.nbytes))
    return float(2e-9 * x.nbytes / race({"copy": copy}, on_host=False)["copy"].median)


def _vector_cases(devices: Devices, n: int, label: str, dtype: str) -> Iterator[Case]:
    x, y, scalar = _uniform(dtype, n), _uniform(dtype, n), cupy.empty((), dtype)
    wide, scratch, gigabytes = x.astype("float64"), y.copy(), 1e-9 * x.nbytes
    tx, ty = torch.from_dlpack(x), torch.from_dlpack(scratch)
    axpy_peers = {
        "cuBLAS": _peer(lambda: cupy.cublas.axpy(0.5, x, scratch)),
        "PyTorch": _peer(lambda: ty.add_(tx)),
    }
    dot_peers = {
        "cuBLAS": _peer(lambda: cupy.cublas.dot(x, y, out=scalar)),
        "PyTorch": _peer(lambda: torch.dot(tx, ty)),
    }
    nrm2_peers = {"cuBLAS": _peer(lambda: cupy.cublas.nrm2(x, out=scalar))}
    for device in devices:
        dx, dy = ng.asarray(x, device), ng.asarray(y.copy(), device)
        result, limit = ng.Tensor.empty((), dtype, device), tolerance(dtype)
        yield Case(
            f"dot {label} {dtype}", device, partial(linalg.dot, dx, dy, result),
            partial(_error, result, (wide * y).sum()), limit, dot_peers, 2 * gigabytes, "GB/s",
        )  # fmt: skip
        yield Case(
            f"nrm2 {label} {dtype}", device, partial(linalg.nrm2, dx, result),
            partial(_error, result, cupy.sqrt((wide * wide).sum())), limit, nrm2_peers,
            gigabytes, "GB/s",
        )  # fmt: skip
        yield Case(
            f"axpy {label} {dtype}", device, partial(linalg.axpy, dx, dy, 0.5),
            partial(_error, dy, y + 0.5 * wide), limit, axpy_peers, 3 * gigabytes, "GB/s",
            1.0 if n < 4096 and device == "cuda" else None,
        )  # fmt: skip


def _spmv_cases(devices: Devices, label: str, source: Any, target: float | None) -> Iterator[Case]:
    theirs, dtype = cupyx.scipy.sparse.csr_matrix(source), source.dtype.name
    x, y = _uniform(dtype, source.shape[1]), _uniform(dtype, source.shape[0])
    expected = theirs.astype("float64") @ x.astype("float64")
    peers = {"cuSPARSE by CuPy": _peer(lambda: theirs @ x)}
    for name, algorithm in cusparse.ALGORITHMS.items():
        call = cusparse.prepared_spmv(theirs, x, y, algorithm)
        y.fill(0)
        call()
        if not _error(ng.asarray(y), expected) <= tolerance(dtype):
            raise SystemExit(f"{name} was called wrongly")
        peers[name] = _peer(call)
    for device in devices:
        matrix, dx = ng.sparse.CSRMatrix.from_scipy(source, device), ng.asarray(x, device)
        dy = ng.Tensor.empty(matrix.rows, dtype, device)
        yield Case(
            f"matvec {label} {dtype}", device, partial(matrix.matvec, dx, dy),
            partial(_error, dy, expected), tolerance(dtype), peers,
            spmv_gigabytes(source), "GB/s", None if device == "vulkan" else target,
        )  # fmt: skip


def _gemm_cases(
    devices: Devices,
    n: int,
    dtype: str,
    targets: dict[Impl, float | None],
    on_vulkan: float | None = None,
) -> Iterator[Case]:
    a, b, c = (_uniform(dtype, n, n) - 0.5 for _ in range(3))
    expected = a.astype("float64") @ b.astype("float64")
    ta, tb, tc = map(torch.from_dlpack, (a, b, c))
    peers = {"cuBLAS by PyTorch": _peer(lambda: torch.mm(ta, tb, out=tc))}
    for device in devices:
        da, db = ng.asarray(a, device), ng.asarray(b, device)
        for impl, target in targets.items():
            if impl == "portable" or device == "cuda":
                dc = ng.asarray(cupy.full_like(c, cupy.nan), device)
                yield Case(
                    f"gemm {impl} {n}^3 {dtype}", device,
                    partial(linalg.gemm, da, db, dc, impl=impl), partial(_error, dc, expected),
                    tolerance(dtype), peers, 2e-9 * n**3, "GFLOP/s",
                    on_vulkan if device == "vulkan" else target,
                )  # fmt: skip


def cases(devices: Devices) -> Iterator[Case]:
    yield from _vector_cases(devices, 1024, "1024", "float32")
    yield from _vector_cases(devices, 1 << 28, "2^28", "float32")
    yield from _vector_cases(devices, 1 << 28, "2^28", "float64")
    yield from _spmv_cases(devices, "Poisson 256^3", poisson(256, "float64"), 1.2)
    yield from _spmv_cases(devices, "Poisson 256^3", poisson(256, "float32"), None)
    yield from _spmv_cases(devices, "27 a row", banded(2_000_000, 27, "float64"), None)
    yield from _spmv_cases(devices, "200 a row", banded(300_000, 200, "float64"), None)
    yield from _gemm_cases(devices, 4096, "float32", {"portable": 0.8, "auto": 0.97}, 0.7)
    yield from _gemm_cases(devices, 4097, "float32", {"portable": 0.65, "auto": 0.97})
    yield from _gemm_cases(devices, 4096, "float64", {"portable": None, "auto": 0.97})
    for n in (64, 1000):
        yield from _gemm_cases(devices, n, "float32", {"portable": None, "auto": None})
