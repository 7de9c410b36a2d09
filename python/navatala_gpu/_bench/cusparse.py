"""cuSPARSE's SpMV at its best: descriptors, workspace and preprocessing are made only once."""

import ctypes
from ctypes import byref, c_int64, c_void_p
from functools import partial
from typing import Any

from .entry import Call, Function, Prepared

_INDEX_32 = 2


def _prepare(algorithm: int, cupy: Any, matrix: Any, x: Any, y: Any) -> Call:
    """CuPy prepares again at every call, and has no preprocessing, so this calls the library."""
    handle = c_void_p(cupy.cuda.device.get_cusparse_handle())
    library = ctypes.CDLL("libcusparse.so.12")
    real, kind = (ctypes.c_float, 0) if x.dtype == "float32" else (ctypes.c_double, 1)

    def call(name: str, *arguments: object) -> None:
        if status := getattr(library, f"cusparse{name}")(*arguments):
            raise RuntimeError(f"cusparse{name} failed with status {status}")

    def address(array: Any) -> c_void_p:
        return c_void_p(array.data.ptr)

    y.fill(0)  # It need not ignore NaN when beta is 0.
    a, vectors = c_void_p(), (c_void_p(), c_void_p())
    sizes = map(c_int64, (*matrix.shape, matrix.nnz))
    arrays = map(address, (matrix.indptr, matrix.indices, matrix.data))
    call("CreateCsr", byref(a), *sizes, *arrays, _INDEX_32, _INDEX_32, 0, kind)
    for descriptor, vector in zip(vectors, (x, y), strict=True):
        call("CreateDnVec", byref(descriptor), c_int64(vector.size), address(vector), kind)
    product = handle, 0, byref(real(1)), a, vectors[0], byref(real(0)), vectors[1], kind, algorithm
    size = ctypes.c_size_t()
    call("SpMV_bufferSize", *product, byref(size))
    workspace = cupy.empty(size.value + 1, "uint8")
    call("SpMV_preprocess", *product, address(workspace))
    # The descriptors hold bare addresses, so the call must keep the arrays alive.
    operands = matrix, x, y

    def multiply() -> Any:
        call("SpMV", *product, address(workspace))
        return operands[-1]

    return multiply


SPMV_PEERS: dict[str, Function] = {
    "CuPy cuSPARSE alg 1": Prepared(partial(_prepare, 2)),
    "CuPy cuSPARSE alg 2": Prepared(partial(_prepare, 3)),
}
