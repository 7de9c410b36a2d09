// Products and transposes of canonical matrices, with a spread or without.
#pragma once

#include "ops/distributed/borrowing.hpp"

namespace navatala::rt {

// The rows of a square matrix's ghosts, for mirror_of in kernels/common.py. A column that the
// matrix lacks stands as one past its last. With no spread, the matrix stands in for them.
Csr ghost_rows(Queue& queue, const Csr& matrix);

// multiply(), where x has a row for each of the rank's own columns. It checks its arguments.
void whole_multiply(Queue& queue, const Csr& matrix, const Array& x, const Array& y, double alpha,
                    double beta);
// These two put other ranks' entries after those of b, or of the matrix. That takes a copy unless
// it has spare rows, which they then use in place.
Csr whole_product(Queue& queue, const Csr& a, const Csr& b, std::int64_t spare_rows = 0);
Csr whole_transpose(Queue& queue, const Csr& matrix);

// refilled(), for a pattern from whole_product(). `known` keeps what the first call finds.
Csr whole_refilled(Queue& queue, const Csr& a, const Csr& b, const Csr& pattern,
                   std::shared_ptr<Borrowing>& known);

}  // namespace navatala::rt
