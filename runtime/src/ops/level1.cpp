#include "kernels/blas.hpp"
#include "ops/blas.hpp"
#include "ops/checks.hpp"

namespace navatala::rt {
namespace {

void check_pair(const Queue& queue, const Array& x, const Array& y) {
  check_operand(queue, x, "x", 1);
  check_operand(queue, y, "y", 1);
  check_real(x, "x");
  check_same_dtype(y, "y", x, "x");
  check_shape(y, "y", x.extents(), "x");
}

void check_result(const Queue& queue, const Array& result, const Array& x) {
  check_operand(queue, result, "result", 0);
  check_same_dtype(result, "result", x, "x");
  check_writable(result, "result");
  check_apart(result, "result", x, "x");
}

std::int32_t length(const Array& vector) { return static_cast<std::int32_t>(vector.shape[0]); }

}  // namespace

void axpy(Queue& queue, const Array& x, const Array& y, double alpha) {
  check_pair(queue, x, y);
  check_writable(y, "y");
  const bool is_self = is_same_view(x, y);
  if (!is_self) check_apart(y, "y", x, "x");
  if (alpha == 0) return;
  with_real_type(x.dtype, [&]<typename T>(T) {
    const auto from = strided<const T>(x);
    const auto to = strided<T>(y);
    const auto factor = static_cast<T>(alpha);
    if (is_self) {
      kernels::axpy_self(queue, length(y), factor, to.span, to.start, to.steps[0]);
    } else if (from.steps[0] == 1 && to.steps[0] == 1) {
      kernels::axpy(queue, factor, from.span, to.span);
    } else {
      kernels::axpy_strided(queue, length(y), factor, from.span, from.start, from.steps[0], to.span,
                            to.start, to.steps[0]);
    }
  });
}

void dot(Queue& queue, const Array& x, const Array& y, const Array& result) {
  check_pair(queue, x, y);
  check_result(queue, result, x);
  check_apart(result, "result", y, "y");
  with_real_type(x.dtype, [&]<typename T>(T) {
    const auto left = strided<const T>(x);
    const auto right = strided<const T>(y);
    const auto out = strided<T>(result).span;
    if (left.steps[0] == 1 && right.steps[0] == 1) {
      kernels::dot(queue, left.span, right.span, out);
    } else {
      kernels::dot_strided(queue, length(x), left.span, left.start, left.steps[0], right.span,
                           right.start, right.steps[0], out);
    }
  });
}

void nrm2(Queue& queue, const Array& x, const Array& result) {
  check_operand(queue, x, "x", 1);
  check_real(x, "x");
  check_result(queue, result, x);
  with_real_type(x.dtype, [&]<typename T>(T) {
    const auto from = strided<const T>(x);
    kernels::nrm2(queue, length(x), from.span, from.start, from.steps[0], strided<T>(result).span,
                  from.steps[0] != 1);
  });
}

}  // namespace navatala::rt
