// Sparse matrices. Each operation checks its arguments before it writes anything.
// One that returns a matrix waits for the device, since the size of the result depends on the data.
// That matrix has int32 indices, and it keeps entries that come to zero.
#pragma once

#include <cstdint>
#include <memory>

#include "ops/blas.hpp"

namespace navatala::rt {

class Pattern;
struct Spread;

// Compressed sparse rows. A row may be unsorted, and entries that repeat a column add up.
struct Csr {
  Array offsets;
  Array columns;
  Array values;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t nnz;
  // What is known of the indices. Null until they are checked; after that they must not change.
  std::shared_ptr<Pattern> pattern{};
  // Set if these are one rank's rows: see ops/distributed/matrix.hpp. The operations here ignore
  // it.
  std::shared_ptr<const Spread> spread{};
};

// Checks shapes and dtypes, and then every index, which waits for the device. The indices are not
// read again while they are in memory that only the runtime can write, and it has not.
// Returns the same matrix in contiguous arrays, with indices of one width. The operations below
// take only such a matrix.
Csr checked_csr(Queue& queue, const Csr& matrix);
// The same checks, for any number of columns. The widths of the indices stay as they are.
Csr checked_wide_csr(Queue& queue, const Csr& matrix);
// The same matrix with 32-bit indices.
Csr narrowed(Queue& queue, const Csr& matrix);
// The same matrix on another device.
Csr copy_to(Device& device, const Csr& matrix, Queue* preferred = nullptr);

// From entries in any order, with indices of 32 or 64 bits. The result is canonical: its rows are
// sorted, and repeated entries are summed, in an order that is the same at each run.
Csr csr_from_coo(Queue& queue, const Array& row_indices, const Array& col_indices,
                 const Array& values, std::int64_t rows, std::int64_t cols);
// Its rows are sorted. Repeated entries stay.
Csr transpose(Queue& queue, const Csr& matrix);
// alpha a + beta b, canonical.
Csr add(Queue& queue, const Csr& a, const Csr& b, double alpha, double beta);
// a b, canonical. Its buffers have room for about `spare_rows` more: see Pattern::spare.
Csr spgemm(Queue& queue, const Csr& a, const Csr& b, std::int64_t spare_rows = 0);

// y = alpha A x + beta y, for vectors or for matrices. y is not read if beta is 0.
void multiply(Queue& queue, const Csr& matrix, const Array& x, const Array& y, double alpha,
              double beta);
// `entries` has min(rows, cols) elements.
void diagonal(Queue& queue, const Csr& matrix, const Array& entries);
// Solves with that triangle of a square matrix. b has rank 1 or 2, and x may be b. It waits, to
// refuse a zero on the diagonal; during a capture it does not, and it needs an earlier call.
void solve_triangular(Queue& queue, const Csr& matrix, const Array& b, const Array& x,
                      TriangularForm form);

}  // namespace navatala::rt
