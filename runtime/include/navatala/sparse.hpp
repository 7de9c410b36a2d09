// Sparse matrices. navatala_ffi.h describes each operation.
#pragma once

#include <cstddef>

#include "navatala/dtype_checks.hpp"

namespace navatala::sparse {

// Compressed sparse rows.
class csr_matrix : public detail::owner<NavatalaGpuCsr, navatala_gpu_destroy_csr> {
 public:
  explicit csr_matrix(NavatalaGpuCsr* handle) : owner(handle) {
    status(navatala_gpu_csr_get_info(handle, &info_)).value();
  }

  // Checks every index, and shares the memory of the buffers, which it may outlive.
  static result<csr_matrix> create(const buffer& row_offsets, const buffer& col_indices,
                                   const buffer& values, std::size_t rows, std::size_t cols,
                                   std::size_t nnz, const queue& on) {
    if (col_indices.dtype() != row_offsets.dtype()) {
      return status(error_code::invalid_param, "col_indices must have the type of row_offsets");
    }
    return detail::make<csr_matrix>(
        navatala_gpu_create_csr, row_offsets.handle(), col_indices.handle(), values.handle(), rows,
        cols, nnz, detail::c_dtype(values), detail::c_dtype(col_indices), on.handle());
  }

  // From entries in any order, which are copied. Repeats are summed.
  static result<csr_matrix> from_coo(const buffer& row_indices, const buffer& col_indices,
                                     const buffer& values, std::size_t rows, std::size_t cols,
                                     std::size_t count, const queue& on) {
    if (col_indices.dtype() != row_indices.dtype()) {
      return status(error_code::invalid_param, "col_indices must have the type of row_indices");
    }
    return detail::make<csr_matrix>(navatala_gpu_create_csr_from_coo, row_indices.handle(),
                                    col_indices.handle(), values.handle(), rows, cols, count,
                                    detail::c_dtype(values), detail::c_dtype(col_indices),
                                    on.handle());
  }

  [[nodiscard]] std::size_t rows() const noexcept { return info_.rows; }
  [[nodiscard]] std::size_t cols() const noexcept { return info_.cols; }
  [[nodiscard]] std::size_t nnz() const noexcept { return info_.nnz; }
  [[nodiscard]] data_type dtype() const noexcept { return static_cast<data_type>(info_.dtype); }
  [[nodiscard]] data_type index_dtype() const noexcept {
    return static_cast<data_type>(info_.index_dtype);
  }

  // Each shares the matrix's own memory.
  [[nodiscard]] buffer row_offsets() const {
    NavatalaGpuBuffer* shared = nullptr;
    status(navatala_gpu_csr_get_buffers(handle(), &shared, nullptr, nullptr)).value();
    return as_vector(shared, index_dtype());
  }
  [[nodiscard]] buffer col_indices() const {
    NavatalaGpuBuffer* shared = nullptr;
    status(navatala_gpu_csr_get_buffers(handle(), nullptr, &shared, nullptr)).value();
    return as_vector(shared, index_dtype());
  }
  [[nodiscard]] buffer values() const {
    NavatalaGpuBuffer* shared = nullptr;
    status(navatala_gpu_csr_get_buffers(handle(), nullptr, nullptr, &shared)).value();
    return as_vector(shared, dtype());
  }

 private:
  static buffer as_vector(NavatalaGpuBuffer* shared, data_type type) {
    return {shared, {navatala_gpu_buffer_size(shared) / size_of(type)}, type};
  }

  NavatalaCsrInfo info_{};
};

// y = alpha a x + beta y, where x and y have n columns.
inline status multiply(const csr_matrix& a, const buffer& x, buffer& y, std::size_t n, double alpha,
                       double beta, const queue& on) {
  return detail::call_if(
      {{&x, a.dtype(), "x must have the type of a"}, {&y, a.dtype(), "y must have the type of a"}},
      navatala_gpu_csr_multiply, a.handle(), x.handle(), y.handle(), n, alpha, beta, on.handle());
}

// a b
inline result<csr_matrix> spgemm(const csr_matrix& a, const csr_matrix& b, const queue& on) {
  return detail::make<csr_matrix>(navatala_gpu_csr_spgemm, a.handle(), b.handle(), on.handle());
}

// alpha a + beta b
inline result<csr_matrix> add(const csr_matrix& a, const csr_matrix& b, double alpha, double beta,
                              const queue& on) {
  return detail::make<csr_matrix>(navatala_gpu_csr_add, a.handle(), b.handle(), alpha, beta,
                                  on.handle());
}

inline result<csr_matrix> transpose(const csr_matrix& a, const queue& on) {
  return detail::make<csr_matrix>(navatala_gpu_csr_transpose, a.handle(), on.handle());
}

inline status diagonal(const csr_matrix& a, buffer& out, const queue& on) {
  return detail::call_if({{&out, a.dtype(), "out must have the type of a"}},
                         navatala_gpu_csr_diagonal, a.handle(), out.handle(), on.handle());
}

// Solves a x = b with that triangle of a, where b has n columns. x may be b.
inline status solve_triangular(const csr_matrix& a, const buffer& b, buffer& x, std::size_t n,
                               NavatalaTriangle triangle, bool unit_diagonal, const queue& on) {
  return detail::call_if(
      {{&b, a.dtype(), "b must have the type of a"}, {&x, a.dtype(), "x must have the type of a"}},
      navatala_gpu_csr_solve_triangular, a.handle(), b.handle(), x.handle(), n, triangle,
      int{unit_diagonal}, on.handle());
}

// y = A x, with no csr_matrix.
inline status csr_spmv(const buffer& row_offsets, const buffer& col_indices, const buffer& values,
                       const buffer& x, buffer& y, std::size_t rows, std::size_t cols,
                       std::size_t nnz, const queue& on) {
  if (!detail::has_32_bit_integers(row_offsets) || !detail::has_32_bit_integers(col_indices)) {
    return {error_code::invalid_param, "row_offsets and col_indices must be uint32 or int32"};
  }
  return detail::by_precision({{values, "values"}, {x, "x"}, {y, "y"}}, navatala_gpu_csr_spmv_f32,
                              navatala_gpu_csr_spmv_f64, row_offsets.handle(), col_indices.handle(),
                              values.handle(), x.handle(), y.handle(), rows, cols, nnz,
                              on.handle());
}

}  // namespace navatala::sparse
