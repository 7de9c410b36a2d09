// Dense linear algebra, in the precision of the buffers. navatala_ffi.h describes each operation.
#pragma once

#include <cstddef>

#include "navatala/dtype_checks.hpp"
// Programs count on this header for sparse::csr_spmv.
#include "navatala/sparse.hpp"

namespace navatala::linalg {

// y += alpha x
inline status axpy(const buffer& x, buffer& y, double alpha, std::size_t count, const queue& on) {
  return detail::by_precision({{x, "x"}, {y, "y"}}, navatala_gpu_axpy_f32, navatala_gpu_axpy_f64,
                              x.handle(), y.handle(), alpha, count, on.handle());
}

// x *= alpha
inline status scal(buffer& x, double alpha, std::size_t count, const queue& on) {
  return detail::by_precision({{x, "x"}}, navatala_gpu_scal_f32, navatala_gpu_scal_f64, x.handle(),
                              alpha, count, on.handle());
}

inline status dot(const buffer& x, const buffer& y, buffer& result, std::size_t count,
                  const queue& on) {
  return detail::by_precision({{x, "x"}, {y, "y"}, {result, "result"}}, navatala_gpu_dot_f32,
                              navatala_gpu_dot_f64, x.handle(), y.handle(), result.handle(), count,
                              on.handle());
}

inline status nrm2(const buffer& x, buffer& result, std::size_t count, const queue& on) {
  return detail::by_precision({{x, "x"}, {result, "result"}}, navatala_gpu_nrm2_f32,
                              navatala_gpu_nrm2_f64, x.handle(), result.handle(), count,
                              on.handle());
}

inline status asum(const buffer& x, buffer& result, std::size_t count, const queue& on) {
  return detail::by_precision({{x, "x"}, {result, "result"}}, navatala_gpu_asum_f32,
                              navatala_gpu_asum_f64, x.handle(), result.handle(), count,
                              on.handle());
}

inline status iamax(const buffer& x, buffer& result, std::size_t count, const queue& on) {
  if (result.dtype() != data_type::int64)
    return {error_code::invalid_param, "result must be int64"};
  return detail::by_precision({{x, "x"}}, navatala_gpu_iamax_f32, navatala_gpu_iamax_f64,
                              x.handle(), result.handle(), count, on.handle());
}

// y = alpha a x + beta y, where a is m by n before any transpose.
inline status gemv(const buffer& a, const buffer& x, buffer& y, std::size_t m, std::size_t n,
                   double alpha, double beta, NavatalaMatrixTranspose trans_a, const queue& on) {
  return detail::by_precision({{a, "a"}, {x, "x"}, {y, "y"}}, navatala_gpu_gemv_f32,
                              navatala_gpu_gemv_f64, a.handle(), x.handle(), y.handle(), m, n,
                              alpha, beta, trans_a, on.handle());
}

// a += alpha x y'
inline status ger(const buffer& x, const buffer& y, buffer& a, std::size_t m, std::size_t n,
                  double alpha, const queue& on) {
  return detail::by_precision({{x, "x"}, {y, "y"}, {a, "a"}}, navatala_gpu_ger_f32,
                              navatala_gpu_ger_f64, x.handle(), y.handle(), a.handle(), m, n, alpha,
                              on.handle());
}

// c = alpha a b + beta c, where a is m by k and b is k by n.
inline status gemm(const buffer& a, const buffer& b, buffer& c, std::size_t m, std::size_t n,
                   std::size_t k, double alpha, double beta, const queue& on) {
  return detail::by_precision({{a, "a"}, {b, "b"}, {c, "c"}}, navatala_gpu_gemm_f32,
                              navatala_gpu_gemm_f64, a.handle(), b.handle(), c.handle(), m, n, k,
                              alpha, beta, on.handle());
}

inline status gemm_f16_f32_strided_batched(const buffer& a, const buffer& b, buffer& c,
                                           std::size_t m, std::size_t n, std::size_t k, float alpha,
                                           float beta, NavatalaMatrixTranspose trans_a,
                                           NavatalaMatrixTranspose trans_b, std::size_t stride_a,
                                           std::size_t stride_b, std::size_t stride_c,
                                           std::size_t batch_count, const queue& on) {
  return detail::call_if({{&a, data_type::float16, "a must be float16"},
                          {&b, data_type::float16, "b must be float16"},
                          {&c, data_type::float32, "c must be float32"}},
                         navatala_gpu_gemm_f16_f32_strided_batched, a.handle(), b.handle(),
                         c.handle(), m, n, k, alpha, beta, trans_a, trans_b, stride_a, stride_b,
                         stride_c, batch_count, on.handle());
}

inline status gemm_f16_f32_ex(const buffer& a, const buffer& b, buffer& c, std::size_t m,
                              std::size_t n, std::size_t k, float alpha, float beta,
                              NavatalaMatrixTranspose trans_a, NavatalaMatrixTranspose trans_b,
                              const queue& on) {
  return gemm_f16_f32_strided_batched(a, b, c, m, n, k, alpha, beta, trans_a, trans_b, 0, 0, 0, 1,
                                      on);
}

inline status gemm_f16_f32(const buffer& a, const buffer& b, buffer& c, std::size_t m,
                           std::size_t n, std::size_t k, float alpha, float beta, const queue& on) {
  return gemm_f16_f32_ex(a, b, c, m, n, k, alpha, beta, NAVATALA_MATRIX_OP_NONE,
                         NAVATALA_MATRIX_OP_NONE, on);
}

// A NavatalaMatrixLayout, less the type, which the buffer knows.
struct matrix_layout {
  NavatalaMatrixTranspose transpose = NAVATALA_MATRIX_OP_NONE;
  std::size_t offset = 0;
  std::size_t leading_dimension = 0;
  std::size_t batch_stride = 0;
};

// The general product, of any float type.
inline status gemm_strided(const buffer& a, const buffer& b, buffer& c, std::size_t m,
                           std::size_t n, std::size_t k, double alpha, double beta,
                           const matrix_layout& layout_a, const matrix_layout& layout_b,
                           const matrix_layout& layout_c, std::size_t batch_count,
                           const queue& on) {
  const auto with_type = [](const buffer& operand, const matrix_layout& layout) {
    return NavatalaMatrixLayout{detail::c_dtype(operand), layout.transpose, layout.offset,
                                layout.leading_dimension, layout.batch_stride};
  };
  const NavatalaMatrixLayout of_a = with_type(a, layout_a);
  const NavatalaMatrixLayout of_b = with_type(b, layout_b);
  const NavatalaMatrixLayout of_c = with_type(c, layout_c);
  return status(navatala_gpu_gemm_strided(a.handle(), b.handle(), c.handle(), m, n, k, alpha, beta,
                                          &of_a, &of_b, &of_c, batch_count, on.handle()));
}

// c = alpha a a' + beta c, in that triangle of c.
inline status syrk(const buffer& a, buffer& c, std::size_t n, std::size_t k, double alpha,
                   double beta, NavatalaMatrixTranspose trans_a, NavatalaTriangle triangle,
                   const queue& on) {
  return detail::by_precision({{a, "a"}, {c, "c"}}, navatala_gpu_syrk_f32, navatala_gpu_syrk_f64,
                              a.handle(), c.handle(), n, k, alpha, beta, trans_a, triangle,
                              on.handle());
}

// Solves a x = alpha b, or x a = alpha b for the right side. x may be b.
inline status trsm(const buffer& a, const buffer& b, buffer& x, std::size_t m, std::size_t n,
                   double alpha, NavatalaMatrixTranspose trans_a, NavatalaSide side,
                   NavatalaTriangle triangle, bool unit_diagonal, const queue& on) {
  return detail::by_precision({{a, "a"}, {b, "b"}, {x, "x"}}, navatala_gpu_trsm_f32,
                              navatala_gpu_trsm_f64, a.handle(), b.handle(), x.handle(), m, n,
                              alpha, trans_a, side, triangle, int{unit_diagonal}, on.handle());
}

}  // namespace navatala::linalg
