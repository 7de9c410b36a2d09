"""The Python interface and the environment of navatala-gpu 0.2.0, which programs may count on.

tests/native/c_compat_test.c holds the same for C, and facade_test.cpp for C++.
"""

TOP_LEVEL = ["__version__", "__abi_version__", "__navatala_ffi_abi_version__"]
MODULES = ["runtime", "linalg", "sparse", "dataframe", "graph", "ml", "cfd", "kernels"]
BACKENDS = ["cuda", "hip", "metal", "opencl", "vulkan"]

# These are at the top level and in `runtime`. Ours take None for the default device.
RUNTIME = {
    "Device": 'backend="auto", ordinal=0',
    "Device.create_queue": "*, priority=-1",
    "Device.create_event": "",
    "Queue": "device=Device(), priority=-1",
    "Queue.sync": "",
    "Event": "device=Device()",
    "Event.record": "queue",
    "Event.wait": "queue",
    "Event.sync": "",
    "Event.synchronize": "",
    "Event.is_complete": "",
    "Buffer": "handle=None, *, nbytes=0, device=None",
    "Buffer.empty": "nbytes, *, device=None, queue=None",
    "Tensor": 'handle=None, *, shape=(), dtype="float32", device=None, readonly=False',
    "Tensor.empty": 'shape, dtype="float32", device=None, queue=None',
    "Tensor.empty_like": "other, *, queue=None",
    "Tensor.from_numpy": "array, *, device=None, queue=None",
    "Tensor.from_dlpack": "obj, *, device=None, queue=None",
    "Tensor.to_numpy": "queue=None",
    "Tensor.to_dlpack": "stream=None, max_version=None",
    "Tensor.__dlpack__": "stream=None, max_version=None",
    "Tensor.__dlpack_device__": "",
    **{f"{owner}.close": "" for owner in ("Device", "Queue", "Event", "Buffer", "Tensor")},
    "DLPackAdapter": "device=Device()",
    "DLPackAdapter.from_dlpack": "obj, *, queue=None",
    "DLPackAdapter.to_dlpack": "tensor, *, stream=None, max_version=None",
    "DLPackAdapter.supports_zero_copy_import": "producer, *, dtype=None",
    "DLPackAdapter.supports_zero_copy_export": "consumer=None, *, dtype=None",
    "can_zero_copy_dlpack": "producer, consumer=None, *, dtype=None",
    "dlpack_backend_device_type": "backend",
    "dlpack_device_to_backend": "device_type",
    "get_capabilities": "",
    "supports": "operation, *, backend=None, dtype=None",
}

CSR_ARRAYS = "row_offsets, col_indices, values"
OTHERS = {
    "kernels.launch": 'source, entry_point, args=(), *, source_kind="opencl_c", queue=None, '
    "grid=(1,), block=(1,), sync=False",
    "sparse.CSRMatrix": f"{CSR_ARRAYS}, *, shape",
    "sparse.CSRMatrix.from_numpy": f"{CSR_ARRAYS}, *, shape, device=None, queue=None",
    "sparse.CSRMatrix.matvec": 'x, out=None, *, backend="auto", queue=None, sync=False',
    **{f"{module}.list_bindings": "" for module in MODULES[1:-1]},
    **{f"{module}.supports": RUNTIME["supports"] for module in MODULES[1:-1]},
}

IN, OUT = "data, input_valid", "output, output_valid"
ENDING = 'backend="auto", *, queue=None, sync=False'
_OPERATIONS = {
    "linalg": {
        "axpy axpy_dispatch": "x, y, alpha=1.0",
        "gemm": "a, b, c, alpha=1.0, beta=0.0",
        "nrm2": "x, result",
    },
    "sparse": {"csr_spmv": f"{CSR_ARRAYS}, x, y, rows, cols, nnz"},
    "graph": {
        "out_degree": "row_offsets, degrees, vertex_count",
        "in_degree": "col_offsets, degrees, vertex_count",
    },
    "ml": {
        "mean_squared_error root_mean_squared_error": "y_true, y_pred, result, count",
        "mean_absolute_error mean_absolute_percentage_error": "y_true, y_pred, result, count",
        "r2_score": "y_true, y_pred, y_mean, result, count",
        "explained_variance_score": "y_true, y_pred, mean_residuals, mean_true, result, count",
    },
    "dataframe": {
        "reduce_sum reduce_sum_i32_to_i64 reduce_min_i32 reduce_max_i32": f"{IN}, {OUT}, count",
        "fill_null fill_null_i32": f"{IN}, {OUT}, fill_value, count",
        "gather gather_i32 scatter scatter_i32": f"{IN}, indices, {OUT}, input_count, output_count",
        "compact_by_mask compact_by_mask_i32": f"{IN}, mask, prefix_sum, {OUT}, count",
        "coalesce": f"col1, col1_valid, col2, col2_valid, {OUT}, count",
        "copy_if_valid": "src, src_valid, dst_valid, dst, out_valid, count",
        "inclusive_scan_sum_valid_prefix": f"{IN}, {OUT}, count",
        "inclusive_scan_sum_i32_to_i64_skip_nulls": f"{IN}, {OUT}, count",
        "count_valid is_valid is_null": "input_valid, output, count",
        "fill_constant fill_constant_i32": "output, value, count",
        "fill_range": "output, count, start=0",
        "fill_validity_all_valid fill_validity_all_null": "output, count",
    },
}
# Each goes on with ENDING.
OPERATIONS = {
    f"{module}.{name}": parameters
    for module, groups in _OPERATIONS.items()
    for names, parameters in groups.items()
    for name in names.split()
}

ATTRIBUTES = {
    "Buffer": ["nbytes", "device", "closed"],
    "Tensor": ["shape", "dtype", "device", "nbytes", "readonly", "closed"],
    "sparse.CSRMatrix": [
        *CSR_ARRAYS.split(", "),
        "shape",
        "rows",
        "cols",
        "nnz",
        "dtype",
        "backend",
    ],
}

# With the second base of each.
EXCEPTIONS = {
    "NavatalaError": RuntimeError,
    "InvalidHandleError": RuntimeError,
    "GpuRuntimeError": RuntimeError,
    "RuntimeFailureError": RuntimeError,
    "CancelledError": RuntimeError,
    "NavatalaInternalError": RuntimeError,
    "InvalidArgumentError": ValueError,
    "InvalidShapeError": ValueError,
    "NonContiguousError": ValueError,
    "InvalidDTypeError": TypeError,
    "UnsupportedBackendError": NotImplementedError,
    "OutOfMemoryError": MemoryError,
    "MissingExtensionError": ImportError,
    "NavatalaIOError": OSError,
    "TimeoutGpuError": TimeoutError,
    "NotFoundError": FileNotFoundError,
    "AlreadyExistsError": FileExistsError,
    "PermissionDeniedError": PermissionError,
}

DTYPE_SPELLINGS = {
    **{name: name for name in ("float16", "float32", "float64", "bfloat16")},
    **{f"{u}int{bits}": f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)},
    "bf16": "bfloat16",
    "Float32": "float32",
    "UInt32": "uint32",
}
DLPACK_DEVICES = {
    "cuda": 2,
    "cuda_host": 3,
    "opencl": 4,
    "vulkan": 7,
    "metal": 8,
    "hip": 10,
    "hip_host": 11,
    "cuda_managed": 13,
}
SOURCE_KINDS = {
    "cuda": ["cuda_cpp", "cuda", "ptx", "cubin"],
    "hip": ["hip_cpp", "hip", "hsaco"],
    "opencl": ["opencl_c", "opencl", "opencl_binary"],
    "vulkan": ["glsl", "spirv", "spv"],
    "metal": ["msl", "metal", "metallib"],
}

# The keys of get_capabilities(), by where they are. "extension_error" comes only with a failure.
CAPABILITIES = {
    "report": "extension_loaded runtime_mode release_version ffi_abi_version abi_version "
    "manifest_id live_dlpack_exports backends linked_operation_support operations",
    "backend": "compiled available initialized selected device_name probe_error_code memory",
    "memory": "supported free_bytes total_bytes error_code",
    "operation": "maturity target implementation syncPolicy available backends declared_backends",
    "target": "kind name",
    "implementation": "kind notes vendorBacked",
    "syncPolicy": "insertsHostSync notes userVisible",
}

# Each with a value that it refuses, which shows that it is read.
VARIABLES = {
    "GPU_RUNTIME_BACKEND": "abacus",
    "GPU_RUNTIME_OPENCL_PLATFORM_INDEX": "first",
    "GPU_RUNTIME_OPENCL_PLATFORM_NAME": "abacus",
    "GPU_RUNTIME_OPENCL_DEVICE_INDEX": "first",
    "GPU_RUNTIME_OPENCL_DEVICE_NAME": "abacus",
    "GPU_RUNTIME_OPENCL_DEVICE_TYPE": "abacus",
    "GPU_RUNTIME_OPENCL_CL_STD": "CL9",
    "GPU_RUNTIME_OPENCL_SUBGROUP_SIZE": "wide",
    "NAVATALA_GPU_GEMM_IMPL": "abacus",
    "NAVATALA_GPU_GEMM_VENDOR_MODE": "abacus",
    "NAVATALA_GPU_GEMM_VENDOR_THRESHOLD_FLOPS": "many",
}
# Any value but 0 turns it on.
VALIDATE_ARGS = "GPU_RUNTIME_OPENCL_VALIDATE_ARGS"

CMAKE_OPTIONS = [
    *(f"NAVATALA_GPU_USE_{backend.upper()}" for backend in BACKENDS),
    *(f"NAVATALA_GPU_BUILD_{part}" for part in ("RUNTIME", "EXAMPLES", "TESTS")),
]

# docs/COMPATIBILITY.md must name each.
NOT_CARRIED_OVER = [
    "NAVATALA_GPU_GEMM_MFMA_MODE",
    "NAVATALA_GPU_RUNTIME_PROFILE",
    "NAVATALA_GPU_METAL_BATCH_SUBMITS",
    "NAVATALA_GPU_METAL_BATCH_LIMIT",
    "NAVATALA_GPU_METAL_PRIVATE_DEVICE_BUFFERS",
    "GPU_RUNTIME_METAL_BINARY_ARCHIVE",
    "GPU_RUNTIME_DEBUG_BUFFER_FREE",
    "GPU_RUNTIME_DEBUG_METAL_BUFFER",
    "GPU_RUNTIME_KEEP_FAILED_HIPCC",
    "GPU_RUNTIME_LEAK_HOSTPINNED_ON_EXIT",
    "NAVATALA_GPU_BUILD_BENCHMARKS",
    "NAVATALA_GPU_BUILD_BENCHMARK_TESTS",
    "GPU_RUNTIME_NAVATALA_WRAPPER",
    "GPU_RUNTIME_NAVATALA_FFI_STUB",
]
