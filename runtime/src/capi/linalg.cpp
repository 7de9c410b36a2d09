// Dense linear algebra.
#include "capi/arguments.hpp"

using namespace navatala::capi;
namespace rt = navatala::rt;
using rt::DType;
using Transpose = NavatalaMatrixTranspose;

namespace {

thread_local rt::GemmImpl chosen_impl = rt::GemmImpl::automatic;

void axpy(DType dtype, In x, Out y, double alpha, size_t count, NavatalaGpuQueue* queue) {
  const rt::Array from = view(x, "x", dtype, {count});
  rt::axpy(queue_for(queue, from), from, view(y, "y", dtype, {count}), alpha);
}

void scal(DType dtype, Out x, double alpha, size_t count, NavatalaGpuQueue* queue) {
  const rt::Array vector = view(x, "x", dtype, {count});
  rt::scal(queue_for(queue, vector), vector, alpha);
}

void dot(DType dtype, In x, In y, Out result, size_t count, NavatalaGpuQueue* queue) {
  const rt::Array left = view(x, "x", dtype, {count});
  rt::dot(queue_for(queue, left), left, view(y, "y", dtype, {count}),
          view(result, "result", dtype, {}));
}

void nrm2(DType dtype, In x, Out result, size_t count, NavatalaGpuQueue* queue) {
  const rt::Array from = view(x, "x", dtype, {count});
  rt::nrm2(queue_for(queue, from), from, view(result, "result", dtype, {}));
}

void asum(DType dtype, In x, Out result, size_t count, NavatalaGpuQueue* queue) {
  const rt::Array from = view(x, "x", dtype, {count});
  rt::asum(queue_for(queue, from), from, view(result, "result", dtype, {}));
}

void iamax(DType dtype, In x, Out result, size_t count, NavatalaGpuQueue* queue) {
  const rt::Array from = view(x, "x", dtype, {count});
  rt::iamax(queue_for(queue, from), from, view(result, "result", DType::int64, {}));
}

void gemv(DType dtype, In a, In x, Out y, size_t m, size_t n, double alpha, double beta,
          Transpose trans_a, NavatalaGpuQueue* queue) {
  const bool flips = is_transposed(trans_a, "trans_a");
  const rt::Array stored = view(a, "a", dtype, {m, n});
  rt::gemv(queue_for(queue, stored), flips ? stored.transposed() : stored,
           view(x, "x", dtype, {flips ? m : n}), view(y, "y", dtype, {flips ? n : m}), alpha, beta);
}

void ger(DType dtype, In x, In y, Out a, size_t m, size_t n, double alpha,
         NavatalaGpuQueue* queue) {
  const rt::Array column = view(x, "x", dtype, {m});
  rt::ger(queue_for(queue, column), column, view(y, "y", dtype, {n}), view(a, "a", dtype, {m, n}),
          alpha, 1);
}

void gemm(DType dtype, In a, In b, Out c, size_t m, size_t n, size_t k, double alpha, double beta,
          NavatalaGpuQueue* queue) {
  const rt::Array left = view(a, "a", dtype, {m, k});
  rt::gemm(queue_for(queue, left), left, view(b, "b", dtype, {k, n}), view(c, "c", dtype, {m, n}),
           alpha, beta, chosen_impl);
}

void gemm_strided(In a, In b, Out c, size_t m, size_t n, size_t k, double alpha, double beta,
                  const NavatalaMatrixLayout& layout_a, const NavatalaMatrixLayout& layout_b,
                  const NavatalaMatrixLayout& layout_c, size_t batch_count,
                  NavatalaGpuQueue* queue) {
  const rt::Array left = strided_view(a, "a", layout_a, batch_count, m, k);
  rt::gemm(queue_for(queue, left), left, strided_view(b, "b", layout_b, batch_count, k, n),
           strided_view(c, "c", layout_c, batch_count, m, n), alpha, beta, chosen_impl);
}

NavatalaMatrixLayout half_layout(Transpose transpose, const char* name, size_t batch_stride) {
  return {.dtype = NAVATALA_DTYPE_FLOAT16,
          .transpose = enumerator(transpose, NAVATALA_MATRIX_OP_TRANSPOSE, name),
          .batch_stride = batch_stride};
}

void syrk(DType dtype, In a, Out c, size_t n, size_t k, double alpha, double beta,
          Transpose trans_a, NavatalaTriangle triangle, NavatalaGpuQueue* queue) {
  const rt::Array factor = is_transposed(trans_a, "trans_a")
                               ? view(a, "a", dtype, {k, n}).transposed()
                               : view(a, "a", dtype, {n, k});
  rt::syrk(queue_for(queue, factor), factor, view(c, "c", dtype, {n, n}), alpha, beta,
           enumerator(triangle, rt::Triangle::upper, "triangle"), chosen_impl);
}

void trsm(DType dtype, In a, In b, Out x, size_t m, size_t n, double alpha, Transpose trans_a,
          NavatalaSide side, NavatalaTriangle triangle, int unit_diagonal,
          NavatalaGpuQueue* queue) {
  const rt::Side where = enumerator(side, rt::Side::right, "side");
  const size_t order = where == rt::Side::left ? m : n;
  rt::Array matrix = view(a, "a", dtype, {order, order});
  rt::TriangularForm form = triangular_form(triangle, unit_diagonal);
  if (is_transposed(trans_a, "trans_a")) {
    matrix = matrix.transposed();
    form.is_lower = !form.is_lower;
  }
  rt::trsm(queue_for(queue, matrix), matrix, view(b, "b", dtype, {m, n}),
           view(x, "x", dtype, {m, n}), alpha, form, where, chosen_impl);
}

}  // namespace

#define DEFINE_PRECISION(suffix, Real, dtype)                                                     \
  NavatalaErrorCode navatala_gpu_axpy_##suffix(In x, Out y, Real alpha, size_t count,             \
                                               NavatalaGpuQueue* queue) {                         \
    return guarded([&] { axpy(dtype, x, y, alpha, count, queue); });                              \
  }                                                                                               \
  NavatalaErrorCode navatala_gpu_scal_##suffix(Out x, Real alpha, size_t count,                   \
                                               NavatalaGpuQueue* queue) {                         \
    return guarded([&] { scal(dtype, x, alpha, count, queue); });                                 \
  }                                                                                               \
  NavatalaErrorCode navatala_gpu_dot_##suffix(In x, In y, Out result, size_t count,               \
                                              NavatalaGpuQueue* queue) {                          \
    return guarded([&] { dot(dtype, x, y, result, count, queue); });                              \
  }                                                                                               \
  NavatalaErrorCode navatala_gpu_nrm2_##suffix(In x, Out result, size_t count,                    \
                                               NavatalaGpuQueue* queue) {                         \
    return guarded([&] { nrm2(dtype, x, result, count, queue); });                                \
  }                                                                                               \
  NavatalaErrorCode navatala_gpu_asum_##suffix(In x, Out result, size_t count,                    \
                                               NavatalaGpuQueue* queue) {                         \
    return guarded([&] { asum(dtype, x, result, count, queue); });                                \
  }                                                                                               \
  NavatalaErrorCode navatala_gpu_iamax_##suffix(In x, Out result, size_t count,                   \
                                                NavatalaGpuQueue* queue) {                        \
    return guarded([&] { iamax(dtype, x, result, count, queue); });                               \
  }                                                                                               \
  NavatalaErrorCode navatala_gpu_gemv_##suffix(In a, In x, Out y, size_t m, size_t n, Real alpha, \
                                               Real beta, Transpose trans_a,                      \
                                               NavatalaGpuQueue* queue) {                         \
    return guarded([&] { gemv(dtype, a, x, y, m, n, alpha, beta, trans_a, queue); });             \
  }                                                                                               \
  NavatalaErrorCode navatala_gpu_ger_##suffix(In x, In y, Out a, size_t m, size_t n, Real alpha,  \
                                              NavatalaGpuQueue* queue) {                          \
    return guarded([&] { ger(dtype, x, y, a, m, n, alpha, queue); });                             \
  }                                                                                               \
  NavatalaErrorCode navatala_gpu_gemm_##suffix(In a, In b, Out c, size_t m, size_t n, size_t k,   \
                                               Real alpha, Real beta, NavatalaGpuQueue* queue) {  \
    return guarded([&] { gemm(dtype, a, b, c, m, n, k, alpha, beta, queue); });                   \
  }                                                                                               \
  NavatalaErrorCode navatala_gpu_syrk_##suffix(                                                   \
      In a, Out c, size_t n, size_t k, Real alpha, Real beta, Transpose trans_a,                  \
      NavatalaTriangle triangle, NavatalaGpuQueue* queue) {                                       \
    return guarded([&] { syrk(dtype, a, c, n, k, alpha, beta, trans_a, triangle, queue); });      \
  }                                                                                               \
  NavatalaErrorCode navatala_gpu_trsm_##suffix(                                                   \
      In a, In b, Out x, size_t m, size_t n, Real alpha, Transpose trans_a, NavatalaSide side,    \
      NavatalaTriangle triangle, int unit_diagonal, NavatalaGpuQueue* queue) {                    \
    return guarded([&] {                                                                          \
      trsm(dtype, a, b, x, m, n, alpha, trans_a, side, triangle, unit_diagonal, queue);           \
    });                                                                                           \
  }

DEFINE_PRECISION(f32, float, DType::float32)
DEFINE_PRECISION(f64, double, DType::float64)

NavatalaErrorCode navatala_gpu_gemm_strided(In a, In b, Out c, size_t m, size_t n, size_t k,
                                            double alpha, double beta,
                                            const NavatalaMatrixLayout* layout_a,
                                            const NavatalaMatrixLayout* layout_b,
                                            const NavatalaMatrixLayout* layout_c,
                                            size_t batch_count, NavatalaGpuQueue* queue) {
  return guarded([&] {
    gemm_strided(a, b, c, m, n, k, alpha, beta, required(layout_a, "layout_a"),
                 required(layout_b, "layout_b"), required(layout_c, "layout_c"), batch_count,
                 queue);
  });
}

NavatalaErrorCode navatala_gpu_gemm_f16_f32(In a, In b, Out c, size_t m, size_t n, size_t k,
                                            float alpha, float beta, NavatalaGpuQueue* queue) {
  return navatala_gpu_gemm_f16_f32_ex(a, b, c, m, n, k, alpha, beta, NAVATALA_MATRIX_OP_NONE,
                                      NAVATALA_MATRIX_OP_NONE, queue);
}

NavatalaErrorCode navatala_gpu_gemm_f16_f32_ex(In a, In b, Out c, size_t m, size_t n, size_t k,
                                               float alpha, float beta, Transpose trans_a,
                                               Transpose trans_b, NavatalaGpuQueue* queue) {
  return navatala_gpu_gemm_f16_f32_strided_batched(a, b, c, m, n, k, alpha, beta, trans_a, trans_b,
                                                   0, 0, 0, 1, queue);
}

NavatalaErrorCode navatala_gpu_gemm_f16_f32_strided_batched(In a, In b, Out c, size_t m, size_t n,
                                                            size_t k, float alpha, float beta,
                                                            Transpose trans_a, Transpose trans_b,
                                                            size_t stride_a, size_t stride_b,
                                                            size_t stride_c, size_t batch_count,
                                                            NavatalaGpuQueue* queue) {
  return guarded([&] {
    gemm_strided(a, b, c, m, n, k, alpha, beta, half_layout(trans_a, "trans_a", stride_a),
                 half_layout(trans_b, "trans_b", stride_b),
                 {.dtype = NAVATALA_DTYPE_FLOAT32, .batch_stride = stride_c}, batch_count, queue);
  });
}

NavatalaErrorCode navatala_gpu_set_gemm_impl(NavatalaGemmImpl impl) {
  return guarded([&] { chosen_impl = enumerator(impl, rt::GemmImpl::native, "impl"); });
}

NavatalaGemmImpl navatala_gpu_last_gemm_impl() {
  return static_cast<NavatalaGemmImpl>(rt::last_gemm_impl());
}
