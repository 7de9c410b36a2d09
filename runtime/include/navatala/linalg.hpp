// Dense and sparse linear algebra, in the precision of the buffers: float32 or float64.
#pragma once

#include <cstddef>
#include <initializer_list>

#include "navatala/buffer.hpp"

namespace navatala {

namespace detail {

// Calls `single` or `twice`, as the buffers' common type asks.
template <typename Single, typename Double, typename... Arguments>
status by_precision(std::initializer_list<const buffer*> buffers, Single single, Double twice,
                    Arguments... arguments) {
  const data_type type = (*buffers.begin())->dtype();
  for (const buffer* operand : buffers) {
    if (operand->dtype() != type || (type != data_type::float32 && type != data_type::float64)) {
      return {error_code::invalid_param, "the buffers must be all float32 or all float64"};
    }
  }
  const auto narrow = []<typename T>(T argument) {
    return static_cast<std::conditional_t<std::is_same_v<T, double>, float, T>>(argument);
  };
  return status(type == data_type::float32 ? single(narrow(arguments)...) : twice(arguments...));
}

}  // namespace detail

namespace linalg {

// y += alpha x
inline status axpy(const buffer& x, buffer& y, double alpha, std::size_t count, const queue& on) {
  return detail::by_precision({&x, &y}, navatala_gpu_axpy_f32, navatala_gpu_axpy_f64, x.handle(),
                              y.handle(), alpha, count, on.handle());
}

inline status dot(const buffer& x, const buffer& y, buffer& result, std::size_t count,
                  const queue& on) {
  return detail::by_precision({&x, &y, &result}, navatala_gpu_dot_f32, navatala_gpu_dot_f64,
                              x.handle(), y.handle(), result.handle(), count, on.handle());
}

inline status nrm2(const buffer& x, buffer& result, std::size_t count, const queue& on) {
  return detail::by_precision({&x, &result}, navatala_gpu_nrm2_f32, navatala_gpu_nrm2_f64,
                              x.handle(), result.handle(), count, on.handle());
}

// c = alpha a b + beta c, where a is m by k and b is k by n.
inline status gemm(const buffer& a, const buffer& b, buffer& c, std::size_t m, std::size_t n,
                   std::size_t k, double alpha, double beta, const queue& on) {
  return detail::by_precision({&a, &b, &c}, navatala_gpu_gemm_f32, navatala_gpu_gemm_f64,
                              a.handle(), b.handle(), c.handle(), m, n, k, alpha, beta,
                              on.handle());
}

}  // namespace linalg

namespace sparse {

// y = A x
inline status csr_spmv(const buffer& row_offsets, const buffer& col_indices, const buffer& values,
                       const buffer& x, buffer& y, std::size_t rows, std::size_t cols,
                       std::size_t nnz, const queue& on) {
  for (const data_type type : {row_offsets.dtype(), col_indices.dtype()}) {
    if (type != data_type::uint32 && type != data_type::int32) {
      return {error_code::invalid_param, "row_offsets and col_indices must be uint32 or int32"};
    }
  }
  return detail::by_precision(
      {&values, &x, &y}, navatala_gpu_csr_spmv_f32, navatala_gpu_csr_spmv_f64, row_offsets.handle(),
      col_indices.handle(), values.handle(), x.handle(), y.handle(), rows, cols, nnz, on.handle());
}

}  // namespace sparse

}  // namespace navatala
