// Sparse matrices.
#include <algorithm>

#include "capi/csr.hpp"
#include "ops/distributed/products.hpp"

using namespace navatala::capi;
namespace rt = navatala::rt;
using rt::DType;

namespace {

void multiply(rt::Queue& queue, const rt::Csr& matrix, In x, Out y, size_t n, double alpha,
              double beta) {
  rt::whole_multiply(queue, matrix, operand(matrix, x, "x", rt::own_columns(matrix), n),
                     operand(matrix, y, "y", matrix.rows, n), alpha, beta);
}

NavatalaErrorCode spmv(DType dtype, In row_offsets, In col_indices, In values, In x, Out y,
                       size_t rows, size_t cols, size_t nnz, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Csr matrix =
        csr_view(row_offsets, col_indices, values, rows, cols, nnz, dtype, DType::uint32);
    rt::Queue& on = queue_for(queue, matrix.values);
    multiply(on, rt::checked_csr(on, matrix), x, y, 1, 1, 0);
  });
}

}  // namespace

NavatalaErrorCode navatala_gpu_create_csr(In row_offsets, In col_indices, In values, size_t rows,
                                          size_t cols, size_t nnz, NavatalaDataType dtype,
                                          NavatalaDataType index_dtype, NavatalaGpuQueue* queue,
                                          NavatalaGpuCsr** matrix) {
  return create(matrix, [&] {
    const rt::Csr given = csr_view(row_offsets, col_indices, values, rows, cols, nnz,
                                   dtype_of(dtype, "dtype"), dtype_of(index_dtype, "index_dtype"));
    return new NavatalaGpuCsr(rt::checked_csr(queue_for(queue, given.values), given));
  });
}

NavatalaErrorCode navatala_gpu_create_csr_from_coo(In row_indices, In col_indices, In values,
                                                   size_t rows, size_t cols, size_t count,
                                                   NavatalaDataType dtype,
                                                   NavatalaDataType index_dtype,
                                                   NavatalaGpuQueue* queue,
                                                   NavatalaGpuCsr** matrix) {
  return create(matrix, [&] {
    const DType index_type = dtype_of(index_dtype, "index_dtype");
    const rt::Array entries = view(values, "values", dtype_of(dtype, "dtype"), {count});
    rt::Queue& on = queue_for(queue, entries);
    return computed(on, rt::csr_from_coo(on, view(row_indices, "row_indices", index_type, {count}),
                                         view(col_indices, "col_indices", index_type, {count}),
                                         entries, extent(rows), extent(cols)));
  });
}

void navatala_gpu_destroy_csr(NavatalaGpuCsr* matrix) { delete matrix; }

NavatalaErrorCode navatala_gpu_csr_get_info(Matrix matrix, NavatalaCsrInfo* info) {
  return guarded([&] {
    const rt::Csr& arrays = required(matrix, "matrix").arrays();
    required(info, "info") = {static_cast<size_t>(arrays.rows),
                              static_cast<size_t>(rt::columns_of(arrays).partition.total()),
                              static_cast<size_t>(arrays.nnz),
                              static_cast<NavatalaDataType>(arrays.values.dtype),
                              static_cast<NavatalaDataType>(arrays.columns.dtype)};
  });
}

NavatalaErrorCode navatala_gpu_csr_get_buffers(Matrix matrix, Out* row_offsets, Out* col_indices,
                                               Out* values) {
  return guarded([&] {
    const rt::Csr& arrays = required(matrix, "matrix").arrays();
    refuse_distributed(arrays, "matrix");
    // All are made before any is given out, so that a failure leaks none.
    auto offsets = std::make_unique<NavatalaGpuBuffer>(NavatalaGpuBuffer{arrays.offsets.buffer});
    auto columns = std::make_unique<NavatalaGpuBuffer>(NavatalaGpuBuffer{arrays.columns.buffer});
    auto entries = std::make_unique<NavatalaGpuBuffer>(NavatalaGpuBuffer{arrays.values.buffer});
    if (row_offsets != nullptr) *row_offsets = offsets.release();
    if (col_indices != nullptr) *col_indices = columns.release();
    if (values != nullptr) *values = entries.release();
  });
}

NavatalaErrorCode navatala_gpu_csr_multiply(Matrix a, In x, Out y, size_t n, double alpha,
                                            double beta, NavatalaGpuQueue* queue) {
  return guarded([&] {
    ranks_with(a).together("multiply", [&] {
      rt::Queue& on = queue_of(a, queue);
      multiply(on, a->checked_rows(on, "a"), x, y, n, alpha, beta);
    });
  });
}

NavatalaErrorCode navatala_gpu_csr_spgemm(Matrix a, Matrix b, NavatalaGpuQueue* queue,
                                          NavatalaGpuCsr** product) {
  return create(product, [&] {
    rt::Queue& on = queue_of(a, queue);
    return computed(on, rt::spgemm(on, a->checked(on, "a"), required(b, "b").checked(on, "b")));
  });
}

NavatalaErrorCode navatala_gpu_csr_add(Matrix a, Matrix b, double alpha, double beta,
                                       NavatalaGpuQueue* queue, NavatalaGpuCsr** sum) {
  return create(sum, [&] {
    rt::Queue& on = queue_of(a, queue);
    return computed(
        on, rt::add(on, a->checked(on, "a"), required(b, "b").checked(on, "b"), alpha, beta));
  });
}

NavatalaErrorCode navatala_gpu_csr_transpose(Matrix a, NavatalaGpuQueue* queue,
                                             NavatalaGpuCsr** transpose) {
  return create(transpose, [&] {
    rt::Queue& on = queue_of(a, queue);
    return computed(on, rt::transpose(on, a->checked(on, "a")));
  });
}

NavatalaErrorCode navatala_gpu_csr_diagonal(Matrix a, Out out, NavatalaGpuQueue* queue) {
  return guarded([&] {
    rt::Queue& on = queue_of(a, queue);
    const rt::Csr matrix = a->checked(on, "a");
    rt::diagonal(on, matrix, operand(matrix, out, "out", std::min(matrix.rows, matrix.cols), 1));
  });
}

NavatalaErrorCode navatala_gpu_csr_solve_triangular(Matrix a, In b, Out x, size_t n,
                                                    NavatalaTriangle triangle, int unit_diagonal,
                                                    NavatalaGpuQueue* queue) {
  return guarded([&] {
    rt::Queue& on = queue_of(a, queue);
    const rt::Csr matrix = a->checked(on, "a");
    rt::solve_triangular(on, matrix, operand(matrix, b, "b", matrix.rows, n),
                         operand(matrix, x, "x", matrix.rows, n),
                         triangular_form(triangle, unit_diagonal));
  });
}

NavatalaErrorCode navatala_gpu_csr_spmv_f32(In row_offsets, In col_indices, In values, In x, Out y,
                                            size_t rows, size_t cols, size_t nnz,
                                            NavatalaGpuQueue* queue) {
  return spmv(DType::float32, row_offsets, col_indices, values, x, y, rows, cols, nnz, queue);
}

NavatalaErrorCode navatala_gpu_csr_spmv_f64(In row_offsets, In col_indices, In values, In x, Out y,
                                            size_t rows, size_t cols, size_t nnz,
                                            NavatalaGpuQueue* queue) {
  return spmv(DType::float64, row_offsets, col_indices, values, x, y, rows, cols, nnz, queue);
}
