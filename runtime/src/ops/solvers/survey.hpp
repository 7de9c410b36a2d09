// What the solvers check of their arguments, and learn of a matrix. All of it waits.
#pragma once

#include <optional>
#include <vector>

#include "ops/sparse.hpp"

namespace navatala::rt {

// The distance from 1 to the next number.
double epsilon_of(DType dtype);
// Of either real type.
std::vector<double> read_reals(Queue& queue, const Array& array);
// For a row-major array of rank 1 or 2.
void check_finite(Queue& queue, const Array& array, const char* name);
// Of a vector, with no overflow on the way.
double norm_of(Queue& queue, const Array& x);
// For canonical matrices.
bool have_same_pattern(Queue& queue, const Csr& a, const Csr& b);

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
  std::optional<std::int32_t> first_zero_diagonal;
  // The diagonal has no zero, and one sign in the rows that have other entries.
  bool may_be_definite = false;
  // To within rounding, so a constant vector is in the null space.
  bool rows_sum_to_zero = false;
  bool is_strongly_dominant = false;

 private:
  std::optional<bool> is_symmetric_;
};

}  // namespace navatala::rt
