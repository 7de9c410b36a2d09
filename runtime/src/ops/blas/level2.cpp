#include <bit>

#include "kernels/blas.hpp"
#include "ops/blas.hpp"
#include "ops/blas/products.hpp"
#include "ops/checks.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// A running sum takes no more terms than this, so that a long row loses little to rounding.
constexpr std::int64_t longest_sum = 1024;

// How a gemv is shared out: blocks of rows, each in parts of `depth` columns.
struct Split {
  std::int64_t blocks;
  std::int64_t depth;
  std::int64_t lanes = 1;
};

std::int64_t threads_for(std::int64_t count, std::int64_t each, std::int64_t most) {
  const auto wanted = static_cast<std::uint64_t>(ceil_div(count, each));
  return std::min(static_cast<std::int64_t>(std::bit_ceil(wanted)), most);
}

Split split_for_device(const Traits& traits, std::int64_t m, std::int64_t n, bool along_rows) {
  constexpr std::int64_t group = kernels::gemv_group;
  constexpr std::int64_t most_teams = 64;
  const std::int64_t groups_per_unit = along_rows ? 16 : 4;
  std::int64_t lanes = threads_for(n, kernels::gemv_cols, group);
  if (!along_rows) lanes = std::min(lanes, group / threads_for(m, kernels::gemv_rows, most_teams));
  const std::int64_t blocks = ceil_div(m, group / lanes * kernels::gemv_rows);
  // A second launch costs as much as a few rounds of loads.
  const std::int64_t round = lanes * kernels::gemv_cols;
  const std::int64_t parts = ceil_div(groups_per_unit * traits.compute_units, blocks);
  const std::int64_t rounds = std::max<std::int64_t>(ceil_div(n, parts * round), 4);
  return {blocks, std::min(rounds * round, lanes * longest_sum), lanes};
}

Split split_for_host(const Traits& traits, std::int64_t m, std::int64_t n, bool along_rows) {
  if (along_rows) return {m, kernels::host_gemv_lanes * longest_sum};
  const std::int64_t blocks = ceil_div(m, kernels::host_gemv_rows);
  const std::int64_t parts = ceil_div(std::int64_t{4} * traits.compute_units, blocks);
  return {blocks, std::clamp<std::int64_t>(ceil_div(n, parts), 128, 4 * longest_sum)};
}

}  // namespace

void matrix_times_vector(Queue& queue, const Array& a, const Array& x, const Array& y, double alpha,
                         double beta) {
  const Traits& traits = queue.device().traits();
  const std::int32_t m = a.length(0);
  const std::int32_t n = a.length(1);
  const bool along_rows = m == 1 || (n > 1 && std::abs(a.strides[1]) <= std::abs(a.strides[0]));
  const Split split =
      (traits.is_host ? split_for_host : split_for_device)(traits, m, n, along_rows);
  const auto parts = static_cast<std::int32_t>(ceil_div(n, split.depth));
  const std::int64_t sums = std::int64_t{parts} * m;
  const Array target = parts == 1 ? y : scratch(queue, {sums + 1}, y.dtype);
  with_real_type(y.dtype, [&]<typename T>(T) {
    const auto left = strided<const T>(a);
    const auto right = strided<const T>(x);
    const auto to = strided<T>(target);
    const auto run = [&](auto kernel, auto... rest) {
      kernel(queue, m, n, static_cast<std::int32_t>(split.blocks), parts,
             static_cast<std::int32_t>(split.depth), static_cast<T>(parts == 1 ? alpha : 1),
             left.span, left.start, left.steps[0], left.steps[1], right.span, right.start,
             right.steps[0], static_cast<T>(parts == 1 ? beta : 0), to.span, to.start, to.steps[0],
             rest..., along_rows);
    };
    if (traits.is_host) {
      run(NAVATALA_KERNEL(gemv_host));
    } else {
      run(NAVATALA_KERNEL(gemv_device), static_cast<std::int32_t>(split.lanes));
    }
  });
  if (parts == 1) return;
  const Array columns = target.reshaped({{parts, m}}).transposed();
  matrix_times_vector(queue, columns, target.at(0, sums).with_axis(0, parts), y, alpha, beta);
}

void scale_vector(Queue& queue, const Array& y, double beta) {
  if (beta == 0) {
    clear(queue, y);
  } else if (beta != 1) {
    scal(queue, y, beta);
  }
}

void gemv(Queue& queue, const Array& a, const Array& x, const Array& y, double alpha, double beta) {
  check_operand(queue, a, "a", 2);
  check_operand(queue, x, "x", 1);
  check_real(a, "a");
  check_same_dtype(x, "x", a, "a");
  check_shape(x, "x", {&a.shape[1], 1}, "the columns of a");
  check_output(queue, y, "y", {a.shape.data(), 1}, "the rows of a", {{a, "a"}, {x, "x"}});
  check_same_dtype(y, "y", a, "a");
  if (alpha == 0 || a.size() == 0) {
    scale_vector(queue, y, beta);
  } else {
    matrix_times_vector(queue, a, x, y, alpha, beta);
  }
}

void ger(Queue& queue, const Array& x, const Array& y, const Array& a, double alpha, double beta) {
  check_operand(queue, x, "x", 1);
  check_operand(queue, y, "y", 1);
  check_real(x, "x");
  check_same_dtype(y, "y", x, "x");
  check_output(queue, a, "a", {{x.size(), y.size()}}, "x and y", {{x, "x"}, {y, "y"}});
  check_same_dtype(a, "a", x, "x");
  if (alpha == 0 || a.size() == 0) {
    scale_matrix(queue, a, beta);
    return;
  }
  const bool is_swapped = is_column_major(a);
  const Array rows = is_swapped ? a.transposed() : a;
  with_real_type(x.dtype, [&]<typename T>(T) {
    const auto left = strided<const T>(is_swapped ? y : x);
    const auto right = strided<const T>(is_swapped ? x : y);
    const auto to = strided<T>(rows);
    kernels::ger(queue, rows.length(0), rows.length(1), static_cast<T>(alpha), left.span,
                 left.start, left.steps[0], right.span, right.start, right.steps[0],
                 static_cast<T>(beta), to.span, to.start, to.steps[0], to.steps[1],
                 queue.device().traits().is_host);
  });
}

}  // namespace navatala::rt
