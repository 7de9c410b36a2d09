// syrk and trsm, which leave most of their work to GEMM.
#include "kernels/blas.hpp"
#include "ops/blas.hpp"
#include "ops/blas/products.hpp"
#include "ops/checks.hpp"
#include "ops/transfer.hpp"
#include "ops/vendor/gemm_library.hpp"

namespace navatala::rt {
namespace {

// A smaller block would cost more, in a GEMM that is too small, than its upper half does.
constexpr std::int64_t gpu_square = 1024;
constexpr std::int64_t host_square = 128;

// At least the lower triangle of alpha a a'.
void lower_product(Queue& queue, const Array& a, const Array& product, double alpha,
                   GemmImpl impl) {
  const std::int64_t n = a.shape[0];
  const std::int64_t square = queue.device().traits().is_host ? host_square : gpu_square;
  if (n <= 2 * square) {
    gemm(queue, a, a.transposed(), product, alpha, 0, impl);
    return;
  }
  const std::int64_t half = ceil_div(n, 2 * square) * square;
  const Array top = a.slice(0, 0, half);
  const Array bottom = a.slice(0, half, n - half);
  const Array below = product.slice(0, half, n - half);
  lower_product(queue, top, product.slice(0, 0, half).slice(1, 0, half), alpha, impl);
  gemm(queue, bottom, top.transposed(), below.slice(1, 0, half), alpha, 0, impl);
  lower_product(queue, bottom, below.slice(1, half, n - half), alpha, impl);
}

void substitute(Queue& queue, const Array& a, const Array& x, TriangularForm form) {
  with_real_type(x.dtype, [&]<typename T>(T) {
    // An upper triangle is a lower one, backwards.
    const auto left = strided<const T>(form.is_lower ? a : a.reversed(0).reversed(1));
    const auto to = strided<T>(form.is_lower ? x : x.reversed(0));
    const auto run = [&](auto kernel) {
      kernel(queue, x.length(0), x.length(1), form.has_unit_diagonal, left.span, left.start,
             left.steps[0], left.steps[1], to.span, to.start, to.steps[0], to.steps[1]);
    };
    if (queue.device().traits().is_host) {
      run(NAVATALA_KERNEL(substitute_host));
    } else {
      run(NAVATALA_KERNEL(substitute_device));
    }
  });
}

// In place: solves for one half, takes that out of the other half, and solves for that.
void solve_by_halves(Queue& queue, const Array& a, const Array& x, TriangularForm form,
                     GemmImpl impl) {
  const std::int64_t m = a.shape[0];
  if (m <= kernels::trsm_block) {
    substitute(queue, a, x, form);
    return;
  }
  const std::int64_t half = ceil_div(m, 2 * kernels::trsm_block) * kernels::trsm_block;
  const auto part = [&](const Array& whole, std::size_t axis, bool is_first) {
    return is_first == form.is_lower ? whole.slice(axis, 0, half)
                                     : whole.slice(axis, half, m - half);
  };
  const Array first = part(x, 0, true);
  const Array second = part(x, 0, false);
  solve_by_halves(queue, part(part(a, 0, true), 1, true), first, form, impl);
  gemm(queue, part(part(a, 0, false), 1, true), first, second, -1, 1, impl);
  poll_interrupt();
  solve_by_halves(queue, part(part(a, 0, false), 1, false), second, form, impl);
}

}  // namespace

void syrk(Queue& queue, const Array& a, const Array& c, double alpha, double beta,
          Triangle triangle, GemmImpl impl) {
  check_operand(queue, a, "a", 2);
  check_real(a, "a");
  check_output(queue, c, "c", {{a.shape[0], a.shape[0]}}, "a @ a.T", {{a, "a"}});
  check_same_dtype(c, "c", a, "a");
  const Array product = scratch(queue, c.extents(), c.dtype);
  lower_product(queue, a, product, alpha, impl);
  with_real_type(c.dtype, [&]<typename T>(T) {
    const auto to = strided<T>(c);
    kernels::update_symmetric(queue, c.length(0), static_cast<int>(triangle), in<T>(product),
                              static_cast<T>(beta), to.span, to.start, to.steps[0], to.steps[1]);
  });
}

void trsm(Queue& queue, const Array& a, const Array& b, const Array& x, double alpha,
          TriangularForm form, Side side, GemmImpl impl) {
  check_operand(queue, a, "a", 2);
  check_real(a, "a");
  if (a.shape[0] != a.shape[1])
    fail(Fault::invalid_shape, "a must be square, got ", a.shape_text());
  check_vector_or_matrix(queue, b, "b");
  check_same_dtype(b, "b", a, "a");
  Array expected = b;
  expected.shape[side == Side::left ? 0 : b.rank - 1] = a.shape[0];
  check_shape(b, "b", expected.extents(), "a");
  check_output(queue, x, "x", b.extents(), "b", {{a, "a"}, {b, "b", Sharing::same_view}});
  check_same_dtype(x, "x", a, "a");
  if (impl == GemmImpl::native) require_native_gemm(queue.device(), a.dtype);
  if (alpha == 0 || x.size() == 0) {
    clear(queue, x);
    return;
  }
  // Row-major arrays suit every route of GEMM, so none is refused once x has been written.
  const bool is_forced = forces_vendor(impl);
  if (is_forced) required_gemm_library(queue.device());
  const Array triangle = is_forced && !blas_matrix(a.with_axis(0)) ? row_major_copy(queue, a) : a;
  write_packed(queue, x, [&](const Array& solution) {
    if (!is_same_view(solution, b)) assign(queue, solution, b);
    scale_vector(queue, solution.reshaped({{x.size()}}), alpha);
    if (side == Side::right) form.is_lower = !form.is_lower;
    const Array columns = side == Side::left ? solution : solution.transposed();
    solve_by_halves(queue, side == Side::left ? triangle : triangle.transposed(),
                    x.rank == 1 ? columns.with_axis(1) : columns, form, impl);
  });
}

}  // namespace navatala::rt
