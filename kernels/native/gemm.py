"""Describes the GEMM for matrix cores, whose sources are <backend>/gemm_matrix_cores.*.

Its portable twin is blas.gemm_device, on float32 copies.

Each matrix of a and b is lines, a pitch apart, that run along k or across it. A line starts at a
multiple of 16 bytes, and is padded with zeros to whole vectors of that size. c has any layout.
The last product of the batch has a k of its own, so that the batch may be the parts of one sum.
"""

from itertools import product

# A group computes a square of c with this side, and takes this much of k at each step.
TILE = 128
DEPTH = 32
THREADS = 128
# The elements of a vector.
LANES = 8
# The most that any of the sources takes.
SHARED_BYTES = 48 * 1024

EXPORTS = {
    "matrix_tile": TILE,
    "matrix_depth": DEPTH,
    "matrix_shared_bytes": SHARED_BYTES,
}

_BACKENDS = {"float16": ["cuda", "hip", "vulkan"], "bfloat16": ["cuda", "hip"]}
_TILES = ["*", ["ceil_div", "m", TILE], ["ceil_div", "n", TILE]]

NATIVE = {
    "kernel": "gemm_matrix_cores",
    "summary": "c = alpha a b + beta c for 16-bit floats, on matrix cores. Written by hand.",
    "arguments": [
        *((name, "int32", "value") for name in ("batches", "m", "n", "full_k", "last_k")),
        ("alpha", "float32", "value"),
        ("beta", "float32", "value"),
        ("a", "Operand", "read"),
        *((name, "int32", "value") for name in ("a_batch_step", "a_pitch")),
        ("b", "Operand", "read"),
        *((name, "int32", "value") for name in ("b_batch_step", "b_pitch")),
        ("c", "Result", "read_write"),
        *(
            (f"c_{name}", "int32", "value")
            for name in ("start", "batch_step", "row_step", "col_step")
        ),
    ],
    "count": ["*", "batches", _TILES],
    "group_size": THREADS,
    "shared_bytes": SHARED_BYTES,
    "requires": ["matrix_cores"],
    "figures": {"TILE": TILE, "DEPTH": DEPTH, "THREADS": THREADS, "LANES": LANES},
    "instances": [
        {
            "dtypes": {"Operand": operand, "Result": result},
            "constants": {"a_along_k": a_along_k, "b_along_k": b_along_k},
            "backends": backends,
        }
        for operand, backends in _BACKENDS.items()
        for result, a_along_k, b_along_k in product(("float32", operand), *[(False, True)] * 2)
    ],
}
