// Dense and sparse linear algebra.
#include <initializer_list>

#include "capi/handles.hpp"
#include "ops/blas.hpp"
#include "ops/sparse.hpp"

using namespace navatala::capi;
namespace rt = navatala::rt;
using rt::DType;
using Handle = const NavatalaGpuBuffer*;

namespace {

thread_local rt::GemmImpl chosen_impl = rt::GemmImpl::automatic;

std::int64_t extent(size_t count) {
  if (count > INT64_MAX / 2) rt::fail(rt::Fault::too_large, "the size ", count, " is too large");
  return static_cast<std::int64_t>(count);
}

rt::Array view(Handle handle, const char* name, DType dtype,
               std::initializer_list<std::int64_t> shape) {
  return rt::Array::over(required(handle, name).buffer, shape, dtype, name);
}

NavatalaErrorCode axpy(DType dtype, Handle x, Handle y, double alpha, size_t count,
                       NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array from = view(x, "x", dtype, {extent(count)});
    rt::axpy(queue_for(queue, from.device()), from, view(y, "y", dtype, {extent(count)}), alpha);
  });
}

NavatalaErrorCode dot(DType dtype, Handle x, Handle y, Handle result, size_t count,
                      NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array left = view(x, "x", dtype, {extent(count)});
    rt::dot(queue_for(queue, left.device()), left, view(y, "y", dtype, {extent(count)}),
            view(result, "result", dtype, {}));
  });
}

NavatalaErrorCode nrm2(DType dtype, Handle x, Handle result, size_t count,
                       NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array from = view(x, "x", dtype, {extent(count)});
    rt::nrm2(queue_for(queue, from.device()), from, view(result, "result", dtype, {}));
  });
}

NavatalaErrorCode gemm(DType dtype, Handle a, Handle b, Handle c, size_t m, size_t n, size_t k,
                       double alpha, double beta, NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Array left = view(a, "a", dtype, {extent(m), extent(k)});
    rt::gemm(queue_for(queue, left.device()), left, view(b, "b", dtype, {extent(k), extent(n)}),
             view(c, "c", dtype, {extent(m), extent(n)}), alpha, beta, chosen_impl);
  });
}

NavatalaErrorCode csr_spmv(DType dtype, Handle offsets, Handle columns, Handle values, Handle x,
                           Handle y, size_t rows, size_t cols, size_t nnz,
                           NavatalaGpuQueue* queue) {
  return guarded([&] {
    const rt::Csr matrix{view(offsets, "row_offsets", DType::uint32, {extent(rows) + 1}),
                         view(columns, "col_indices", DType::uint32, {extent(nnz)}),
                         view(values, "values", dtype, {extent(nnz)}),
                         extent(rows),
                         extent(cols),
                         extent(nnz)};
    const rt::Array from = view(x, "x", dtype, {matrix.cols});
    const rt::Array to = view(y, "y", dtype, {matrix.rows});
    rt::Queue& on = queue_for(queue, matrix.values.device());
    rt::spmv(on, rt::checked_csr(on, matrix), from, to);
  });
}

}  // namespace

NavatalaErrorCode navatala_gpu_axpy_f32(Handle x, NavatalaGpuBuffer* y, float alpha, size_t count,
                                        NavatalaGpuQueue* queue) {
  return axpy(DType::float32, x, y, alpha, count, queue);
}

NavatalaErrorCode navatala_gpu_axpy_f64(Handle x, NavatalaGpuBuffer* y, double alpha, size_t count,
                                        NavatalaGpuQueue* queue) {
  return axpy(DType::float64, x, y, alpha, count, queue);
}

NavatalaErrorCode navatala_gpu_dot_f32(Handle x, Handle y, NavatalaGpuBuffer* result, size_t count,
                                       NavatalaGpuQueue* queue) {
  return dot(DType::float32, x, y, result, count, queue);
}

NavatalaErrorCode navatala_gpu_dot_f64(Handle x, Handle y, NavatalaGpuBuffer* result, size_t count,
                                       NavatalaGpuQueue* queue) {
  return dot(DType::float64, x, y, result, count, queue);
}

NavatalaErrorCode navatala_gpu_nrm2_f32(Handle x, NavatalaGpuBuffer* result, size_t count,
                                        NavatalaGpuQueue* queue) {
  return nrm2(DType::float32, x, result, count, queue);
}

NavatalaErrorCode navatala_gpu_nrm2_f64(Handle x, NavatalaGpuBuffer* result, size_t count,
                                        NavatalaGpuQueue* queue) {
  return nrm2(DType::float64, x, result, count, queue);
}

NavatalaErrorCode navatala_gpu_gemm_f32(Handle a, Handle b, NavatalaGpuBuffer* c, size_t m,
                                        size_t n, size_t k, float alpha, float beta,
                                        NavatalaGpuQueue* queue) {
  return gemm(DType::float32, a, b, c, m, n, k, alpha, beta, queue);
}

NavatalaErrorCode navatala_gpu_gemm_f64(Handle a, Handle b, NavatalaGpuBuffer* c, size_t m,
                                        size_t n, size_t k, double alpha, double beta,
                                        NavatalaGpuQueue* queue) {
  return gemm(DType::float64, a, b, c, m, n, k, alpha, beta, queue);
}

NavatalaErrorCode navatala_gpu_set_gemm_impl(NavatalaGemmImpl impl) {
  return guarded([&] {
    const int number = impl;
    if (number < 0 || number > NAVATALA_GEMM_PORTABLE) {
      rt::fail(rt::Fault::invalid_argument, "there is no GEMM implementation ", number);
    }
    chosen_impl = static_cast<rt::GemmImpl>(number);
  });
}

NavatalaGemmImpl navatala_gpu_last_gemm_impl() {
  return static_cast<NavatalaGemmImpl>(rt::last_gemm_impl());
}

NavatalaErrorCode navatala_gpu_csr_spmv_f32(Handle row_offsets, Handle col_indices, Handle values,
                                            Handle x, NavatalaGpuBuffer* y, size_t rows,
                                            size_t cols, size_t nnz, NavatalaGpuQueue* queue) {
  return csr_spmv(DType::float32, row_offsets, col_indices, values, x, y, rows, cols, nnz, queue);
}

NavatalaErrorCode navatala_gpu_csr_spmv_f64(Handle row_offsets, Handle col_indices, Handle values,
                                            Handle x, NavatalaGpuBuffer* y, size_t rows,
                                            size_t cols, size_t nnz, NavatalaGpuQueue* queue) {
  return csr_spmv(DType::float64, row_offsets, col_indices, values, x, y, rows, cols, nnz, queue);
}
