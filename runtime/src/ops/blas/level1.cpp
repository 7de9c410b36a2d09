#include "kernels/blas.hpp"
#include "ops/blas.hpp"
#include "ops/checks.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

void check_pair(const Queue& queue, const Array& x, const Array& y) {
  check_operand(queue, x, "x", 1);
  check_operand(queue, y, "y", 1);
  check_real(x, "x");
  check_same_dtype(y, "y", x, "x");
  check_shape(y, "y", x.extents(), "x");
}

void check_vector(const Queue& queue, const Array& x) {
  check_operand(queue, x, "x", 1);
  check_real(x, "x");
}

void check_result(const Queue& queue, const Array& result, const Array& x) {
  check_output(queue, result, "result", {}, "a number", {{x, "x"}});
  check_same_dtype(result, "result", x, "x");
}

// For a kernel that reduces one vector to a number of its type.
template <typename Launch>
void measure(Queue& queue, const Array& x, const Array& result, Launch kernel) {
  check_vector(queue, x);
  check_result(queue, result, x);
  with_real_type(x.dtype, [&]<typename T>(T) {
    const auto from = strided<const T>(x);
    kernel(queue, x.length(0), from.span, from.start, from.steps[0], out<T>(result),
           from.steps[0] != 1);
  });
}

// `origins` are the places that the elements of x stand for, if not their own.
template <typename Bits>
void find_peak(Queue& queue, const Array& x, Span<const std::int64_t> origins,
               const Array& result) {
  const std::int64_t tiles = ceil_div(x.size(), kernels::iamax_tile);
  const Array peaks = scratch(queue, {tiles}, x.dtype);
  const Array places = tiles == 1 ? result : scratch(queue, {tiles}, DType::int64);
  const auto from = strided<const Bits>(x);
  kernels::iamax(queue, x.length(0), from.span, from.start, from.steps[0], origins,
                 out<Bits>(peaks), out<std::int64_t>(places));
  if (tiles > 1) find_peak<Bits>(queue, peaks, in<std::int64_t>(places), result);
}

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
      kernels::axpy_self(queue, y.length(0), factor, to.span, to.start, to.steps[0]);
    } else if (from.steps[0] == 1 && to.steps[0] == 1) {
      kernels::axpy(queue, factor, from.span, to.span);
    } else {
      kernels::axpy_strided(queue, y.length(0), factor, from.span, from.start, from.steps[0],
                            to.span, to.start, to.steps[0]);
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
      kernels::dot_strided(queue, x.length(0), left.span, left.start, left.steps[0], right.span,
                           right.start, right.steps[0], out);
    }
  });
}

void scal(Queue& queue, const Array& x, double alpha) {
  check_vector(queue, x);
  check_writable(x, "x");
  with_real_type(x.dtype, [&]<typename T>(T) {
    const auto to = strided<T>(x);
    kernels::scal(queue, x.length(0), static_cast<T>(alpha), to.span, to.start, to.steps[0],
                  to.steps[0] != 1);
  });
}

void nrm2(Queue& queue, const Array& x, const Array& result) {
  measure(queue, x, result, NAVATALA_KERNEL(nrm2));
}

void asum(Queue& queue, const Array& x, const Array& result) {
  measure(queue, x, result, NAVATALA_KERNEL(asum));
}

void iamax(Queue& queue, const Array& x, const Array& result) {
  check_vector(queue, x);
  check_output(queue, result, "result", {}, "a number", {{x, "x"}});
  check_dtype(result, "result", DType::int64);
  if (x.size() == 0) fail(Fault::invalid_shape, "x is empty, so it has no greatest element");
  with_bits_type(x, [&]<typename Bits>(Bits) {
    find_peak<Bits>(queue, x, absent<const std::int64_t>(x), result);
  });
}

}  // namespace navatala::rt
