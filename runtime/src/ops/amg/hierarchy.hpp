// The levels of a multigrid method. A hierarchy never changes once it is made.
#pragma once

#include "ops/amg/smoother.hpp"
#include "ops/distributed/products.hpp"

namespace navatala::rt {

// Between a level and the next.
struct Transfer {
  Csr prolongator;
  Csr restriction;
  // Only the pattern of A P, for an update.
  Csr product;
  // What the first update learns of other ranks' rows of P, and of A P.
  std::array<std::shared_ptr<Borrowing>, 2> borrowings{};
};

struct Level {
  Csr matrix;
  Smoother smoother;
  AmgSummary::Level whole;
};

struct Hierarchy {
  // With nothing left automatic.
  AmgOptions options;
  bool is_symmetric = false;
  // Of the matrix that it was made from. The levels may have a narrower one.
  DType dtype = DType::float64;
  std::vector<Level> levels{};
  std::vector<Transfer> transfers{};
  // Whether those have ever been rounded to float32.
  bool has_rounded_transfers = false;
  // Of the last level, if that is small enough.
  std::optional<Array> inverse{};
};

// Each takes a matrix whose diagonal has no zero.
Hierarchy build_hierarchy(Queue& queue, Survey& survey, const AmgOptions& options,
                          std::optional<Array> near_nullspace);
Hierarchy updated_hierarchy(Queue& queue, const Survey& survey, const Hierarchy& old);

struct Inverse {
  Array entries;
  // The least pivot that was used, as a share of its rows' magnitude.
  double least_share;
};

// A generalised inverse of a small matrix, in which what is only rounding counts as zero.
Inverse invert(Queue& queue, const Csr& matrix, const Array& magnitudes, double epsilon);

std::unique_ptr<Operator> make_cycle(Queue& queue, std::shared_ptr<const Hierarchy> hierarchy,
                                     DType dtype);

}  // namespace navatala::rt
