// Products and transposes of canonical matrices, with a spread or without. The host only lists the
// rows that cross between ranks.
#pragma once

#include "ops/distributed/matrix.hpp"

namespace navatala::rt {

// The rows of a square matrix's ghosts, for mirror_of in kernels/common.py. A column that the
// matrix lacks stands as one past its last. With no spread, the matrix stands in for them.
Csr ghost_rows(Queue& queue, const Csr& matrix);

// multiply(), where x has a row for each of the rank's own columns. It checks its arguments.
void whole_multiply(Queue& queue, const Csr& matrix, const Array& x, const Array& y, double alpha,
                    double beta);
// A b that is moved in makes room for the result.
Csr whole_product(Queue& queue, const Csr& a, Csr b);
Csr whole_transpose(Queue& queue, const Csr& matrix);

// The rows of a right factor that a rank needs, without their values.
struct Borrowing;
// refilled(), for a pattern from whole_product(). `known` keeps what the first call finds.
Csr whole_refilled(Queue& queue, const Csr& a, const Csr& b, const Csr& pattern,
                   std::shared_ptr<Borrowing>& known);

}  // namespace navatala::rt
