"""The public operations, and the kernels that carry each out. `supports()` answers from this."""

OPERATIONS = {
    "linalg.axpy": ["blas.axpy", "blas.axpy_strided", "blas.axpy_self"],
    "linalg.axpy_dispatch": ["blas.axpy", "blas.axpy_strided", "blas.axpy_self"],
    "linalg.dot": ["blas.dot", "blas.dot_strided"],
    "linalg.nrm2": ["blas.nrm2"],
    "linalg.gemm": ["blas.gemm_device", "blas.gemm_host"],
    "sparse.csr_spmv": ["sparse.spmv_rows", "sparse.spmv_staged", "sparse.spmv_segments"],
}
