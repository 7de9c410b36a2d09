#include "ops/solvers/survey.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "kernels/solvers.hpp"
#include "ops/checks.hpp"
#include "ops/distributed/products.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// In units of epsilon: what assembly may leave in a sum that should be zero, and between mirrors.
constexpr double row_sum_rounding = 8;
constexpr double symmetry_rounding = 256;
// Rounding alone leaves the mean of the rows' sums below this much of what it may leave in one.
constexpr double most_lean = 0.125;

std::int32_t first_non_finite(Queue& queue, const Array& array) {
  const Array fault = scratch(queue, {1}, DType::int32);
  with_real_type(array.dtype,
                 [&]<typename T>(T) { kernels::find_non_finite(queue, in<T>(array), out(fault)); });
  return read_back<std::int32_t>(queue, fault)[0];
}

template <typename... Place>
[[noreturn]] void refuse(Queue& queue, const Array& element, const Place&... place) {
  const double value = read_reals(queue, element)[0];
  fail(Fault::invalid_argument, place..., " is ", std::isnan(value) ? "NaN" : "infinite",
       "; a solver needs finite entries");
}

[[noreturn]] void refuse_row(Queue& queue, const Csr& matrix, std::int32_t row) {
  const auto bounds = read_back<std::int32_t>(queue, matrix.offsets.slice(0, row, 2));
  const Array values = matrix.values.slice(0, bounds[0], bounds[1] - bounds[0]);
  const std::int32_t place = first_non_finite(queue, values);
  const std::int64_t global_row = rows_of(matrix).first() + row;
  if (place == blocks::none) {
    fail(Fault::invalid_argument, "row ", global_row, " of the matrix overflows ",
         info_of(values.dtype).name, " when it is summed; scale the system down");
  }
  const auto column = read_back<std::int32_t>(queue, matrix.columns.at(0, bounds[0] + place));
  refuse(queue, values.at(0, place), "the matrix's entry (", global_row, ", ",
         columns_of(matrix).global(column[0]), ')');
}

bool are_equal(Queue& queue, const Array& a, const Array& b) {
  if (is_same_view(a, b)) return true;
  const Array found = scratch(queue, {1}, DType::int32);
  kernels::count_differences(queue, in(a), in(b), out(found));
  return read_back<std::int32_t>(queue, found)[0] == 0;
}

}  // namespace

double epsilon_of(DType dtype) {
  return dtype == DType::float32 ? std::numeric_limits<float>::epsilon()
                                 : std::numeric_limits<double>::epsilon();
}

void check_finite(Queue& queue, const Array& array, const char* name) {
  const std::int32_t place = first_non_finite(queue, array);
  if (place == blocks::none) return;
  const Array element = array.reshaped({{array.size()}}).at(0, place);
  if (array.rank == 1) refuse(queue, element, name, '[', place, ']');
  refuse(queue, element, name, '[', place / array.shape[1], ", ", place % array.shape[1], ']');
}

double norm_of(Queue& queue, const Array& x, Communicator& ranks) {
  const Array norm = scratch(queue, {1}, x.dtype);
  nrm2(queue, x, norm.at(0, 0));
  double whole = 0;
  for (const double part : ranks.all_gather(read_reals(queue, norm)[0]))
    whole = std::hypot(whole, part);
  // As one device would overflow.
  return x.dtype == DType::float32 && whole > std::numeric_limits<float>::max() ? HUGE_VAL : whole;
}

bool have_same_pattern(Queue& queue, const Csr& a, const Csr& b) {
  const bool has_same_ghosts = !a.spread || a.spread->columns.ghosts == b.spread->columns.ghosts;
  return has_same_ghosts && a.rows == b.rows && a.nnz == b.nnz &&
         are_equal(queue, a.offsets, b.offsets) && are_equal(queue, a.columns, b.columns);
}

Survey::Survey(Queue& queue, const Csr& given) : matrix(given) {
  check_matrix(queue, given, "the matrix");
  if (given.rows != own_columns(given)) {
    fail(Fault::invalid_shape, "the matrix must be square, got ", shape_text(given));
  }
  refuse_during_capture(queue.device(), "run a solver");
  // A matrix that was copied here for the call could not keep what each product needs.
  if (!given.pattern->is_at_home(queue)) {
    matrix.pattern = std::make_shared<Pattern>(queue.device(), given.pattern->longest_row);
  }
  matrix = canonical(queue, matrix);
  diagonal = scratch(queue, {matrix.rows}, matrix.values.dtype);
  const Array found = scratch(queue, {7}, DType::int32);
  with_real_type(diagonal.dtype, [&]<typename T>(T) {
    kernels::survey_rows(queue, static_cast<T>(row_sum_rounding * epsilon_of(diagonal.dtype)),
                         in(matrix.offsets), in(matrix.columns), in<T>(matrix.values),
                         out<T>(diagonal), out(found));
  });
  std::array<std::int32_t, 7> facts{};
  std::ranges::copy(read_back<std::int32_t>(queue, found), facts.begin());
  const auto [not_finite, no_diagonal] = std::pair(facts[0], facts[1]);
  if (not_finite != blocks::none) refuse_row(queue, matrix, not_finite);
  const Partition rows = rows_of(matrix);
  if (no_diagonal != blocks::none) first_zero_diagonal_ = rows.first() + no_diagonal;
  std::array<double, 6> sums{first_zero_diagonal_ ? 1.0 : 0.0, std::bit_cast<float>(facts[2])};
  std::copy(facts.begin() + 3, facts.end(), sums.begin() + 2);
  rows.ranks->all_reduce(sums, Reduction::sum);
  const auto [zeros, lean, positive, negative, balanced, dominant] = sums;
  const auto count = static_cast<double>(rows.total());
  has_zero_diagonal = zeros > 0;
  may_be_definite = !has_zero_diagonal && (positive == 0 || negative == 0);
  rows_sum_to_zero = balanced == count && std::abs(lean) <= most_lean * count;
  is_strongly_dominant = dominant == count;
}

bool Survey::is_symmetric(Queue& queue) {
  if (!is_symmetric_) {
    const Array found = scratch(queue, {1}, DType::int32);
    const Csr ghosts = ghost_rows(queue, matrix);
    const Array sizes = with_ghosts(queue, matrix, diagonal);
    with_real_type(diagonal.dtype, [&]<typename T>(T) {
      kernels::count_asymmetry(
          queue, static_cast<T>(symmetry_rounding * epsilon_of(diagonal.dtype)), in(matrix.offsets),
          in(matrix.columns), in<T>(matrix.values), in(ghosts.offsets), in(ghosts.columns),
          in<T>(ghosts.values), in<T>(sizes), out(found));
    });
    is_symmetric_ = ranks_of(matrix).sum(read_back<std::int32_t>(queue, found)[0]) == 0;
  }
  return *is_symmetric_;
}

void Survey::require_diagonal(const char* user) const {
  if (first_zero_diagonal_) {
    fail(Fault::invalid_argument, user, " needs a diagonal with no zero, but it is zero in row ",
         *first_zero_diagonal_);
  }
}

}  // namespace navatala::rt
