// The incomplete LU factors with no fill.
#include "kernels/solvers.hpp"
#include "kernels/sparse.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/solvers/operators.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// About how many searches a thread may have to make in one launch.
constexpr std::int64_t longest_walk = 4096;

// A copy, in which a zero stands wherever the diagonal has no entry.
Csr with_whole_diagonal(Queue& queue, const Survey& survey) {
  const Csr& matrix = survey.matrix;
  if (!survey.first_zero_diagonal) return with_values(matrix, row_major_copy(queue, matrix.values));
  const Array rows = blocks::flagged_places(queue, filled(queue, matrix.rows, DType::int32, 1));
  const Array zeros = filled(queue, matrix.rows, matrix.values.dtype);
  return add(queue, matrix, assemble(queue, rows, rows, zeros, matrix.rows, matrix.rows), 1, 1);
}

class Factors final : public Operator {
 public:
  Factors(Queue& queue, const Survey& survey)
      : factors_(with_whole_diagonal(queue, survey)),
        pivots_(scratch(queue, {factors_.rows}, factors_.values.dtype)) {
    with_real_type(pivots_.dtype, [&]<typename T>(T) {
      factor<T>(queue);
      check_pivots<T>(queue);
    });
  }

  void apply(Queue& queue, const Array& x, const Array& y) override {
    assign(queue, y, x);
    substitute(queue, factors_, pivots_.slice(0, 0, 0), y.with_axis(1), true);
    substitute(queue, factors_, pivots_, y.with_axis(1), false);
  }

 private:
  template <typename T>
  void factor(Queue& queue) {
    const auto run = [&](auto kernel, auto... first) {
      kernel(queue, first..., in(factors_.offsets), in(factors_.columns), out<T>(factors_.values),
             out<T>(pivots_));
    };
    if (queue.device().traits().is_host) return run(NAVATALA_KERNEL(factor_rows));
    const auto levels = levels_of(queue, factors_, true);
    const std::int64_t longest = std::max(factors_.pattern->longest_row, 4);
    const auto chain = static_cast<std::int32_t>(ceil_div(longest_walk, longest * longest));
    levels->for_each_run(kernels::factor_group, chain, [&](int first, int end, int groups) {
      run(NAVATALA_KERNEL(factor_levels), first, end, groups, in(levels->starts),
          in(levels->order));
    });
  }

  template <typename T>
  void check_pivots(Queue& queue) const {
    const Array faults = scratch(queue, {2}, DType::int32);
    kernels::find_zero(queue, in<T>(pivots_), out(faults.at(0, 0)));
    kernels::find_non_finite(queue, in<T>(pivots_), out(faults.at(0, 1)));
    const auto rows = read_back<std::int32_t>(queue, faults);
    if (const std::int32_t row = std::min(rows[0], rows[1]); row != blocks::none) {
      fail(Fault::invalid_argument, "ILU(0) meets a pivot that ",
           row == rows[0] ? "is zero" : "overflows", " in row ", row);
    }
  }

  Csr factors_;
  Array pivots_;
};

}  // namespace

std::unique_ptr<Operator> ilu0(Queue& queue, const Survey& survey) {
  return std::make_unique<Factors>(queue, survey);
}

}  // namespace navatala::rt
