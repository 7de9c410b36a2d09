#include "ops/solvers/survey.hpp"

#include <cmath>
#include <limits>

#include "kernels/solvers.hpp"
#include "ops/checks.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// In units of epsilon: what assembly may leave in a sum that should be zero, and between mirrors.
constexpr double row_sum_rounding = 8;
constexpr double symmetry_rounding = 256;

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
  if (place == blocks::none) {
    fail(Fault::invalid_argument, "row ", row, " of the matrix overflows ",
         info_of(values.dtype).name, " when it is summed; scale the system down");
  }
  const auto column = read_back<std::int32_t>(queue, matrix.columns.at(0, bounds[0] + place));
  refuse(queue, values.at(0, place), "the matrix's entry (", row, ", ", column[0], ')');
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

std::vector<double> read_reals(Queue& queue, const Array& array) {
  if (array.dtype == DType::float64) return read_back<double>(queue, array);
  const auto values = read_back<float>(queue, array);
  return {values.begin(), values.end()};
}

void check_finite(Queue& queue, const Array& array, const char* name) {
  const std::int32_t place = first_non_finite(queue, array);
  if (place == blocks::none) return;
  const Array element = array.reshaped({{array.size()}}).at(0, place);
  if (array.rank == 1) refuse(queue, element, name, '[', place, ']');
  refuse(queue, element, name, '[', place / array.shape[1], ", ", place % array.shape[1], ']');
}

double norm_of(Queue& queue, const Array& x) {
  const Array norm = scratch(queue, {1}, x.dtype);
  nrm2(queue, x, norm.at(0, 0));
  return read_reals(queue, norm)[0];
}

bool have_same_pattern(Queue& queue, const Csr& a, const Csr& b) {
  return a.rows == b.rows && a.nnz == b.nnz && are_equal(queue, a.offsets, b.offsets) &&
         are_equal(queue, a.columns, b.columns);
}

Survey::Survey(Queue& queue, const Csr& given) : matrix(given) {
  check_matrix(queue, given, "the matrix");
  if (given.rows != given.cols) {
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
  const auto [not_finite, no_diagonal, positive, negative, balanced, dominant, leans] = facts;
  if (not_finite != blocks::none) refuse_row(queue, matrix, not_finite);
  if (no_diagonal != blocks::none) first_zero_diagonal = no_diagonal;
  may_be_definite = !first_zero_diagonal && (positive == 0 || negative == 0);
  rows_sum_to_zero = balanced == matrix.rows && leans == 0;
  is_strongly_dominant = dominant == matrix.rows;
}

bool Survey::is_symmetric(Queue& queue) {
  if (!is_symmetric_) {
    const Array found = scratch(queue, {1}, DType::int32);
    with_real_type(diagonal.dtype, [&]<typename T>(T) {
      kernels::count_asymmetry(
          queue, static_cast<T>(symmetry_rounding * epsilon_of(diagonal.dtype)), in(matrix.offsets),
          in(matrix.columns), in<T>(matrix.values), in<T>(diagonal), out(found));
    });
    is_symmetric_ = read_back<std::int32_t>(queue, found)[0] == 0;
  }
  return *is_symmetric_;
}

void Survey::require_diagonal(const char* user) const {
  if (first_zero_diagonal) {
    fail(Fault::invalid_argument, user, " needs a diagonal with no zero, but it is zero in row ",
         *first_zero_diagonal);
  }
}

}  // namespace navatala::rt
