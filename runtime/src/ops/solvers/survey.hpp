// What the solvers check of their arguments, and learn of a matrix. All of it waits.
#pragma once

#include <optional>
#include <vector>

#include "ops/distributed/matrix.hpp"

namespace navatala::rt {

// The distance from 1 to the next number.
double epsilon_of(DType dtype);
// For a row-major array of rank 1 or 2.
void check_finite(Queue& queue, const Array& array, const char* name);
// Of a vector, with no overflow on the way.
double norm_of(Queue& queue, const Array& x, Communicator& ranks = *Communicator::alone());
// Of this rank's rows, for canonical matrices that are spread over the same ranks.
bool have_same_pattern(Queue& queue, const Csr& a, const Csr& b);

// Of the whole matrix, where it has a spread.
class Survey {
 public:
  // Refuses a matrix that is not square, or has an entry that is not finite.
  Survey(Queue& queue, const Csr& given);

  // To within rounding.
  bool is_symmetric(Queue& queue);
  // `user` completes "... needs a diagonal with no zero".
  void require_diagonal(const char* user) const;

  // Canonical.
  Csr matrix;
  Array diagonal;
  bool has_zero_diagonal = false;
  // The diagonal has no zero, and one sign in the rows that have other entries.
  bool may_be_definite = false;
  // To within rounding, so a constant vector is in the null space.
  bool rows_sum_to_zero = false;
  bool is_strongly_dominant = false;

 private:
  // Among this rank's rows.
  std::optional<std::int64_t> first_zero_diagonal_;
  std::optional<bool> is_symmetric_;
};

}  // namespace navatala::rt
