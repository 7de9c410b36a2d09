// Sparse matrices. Each operation checks its arguments before it writes anything.
#pragma once

#include <cstdint>

#include "ops/array.hpp"

namespace navatala::rt {

// Compressed sparse rows. A row may be unsorted, and entries that repeat a column add up.
struct Csr {
  Array offsets;
  Array columns;
  Array values;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t nnz;
};

// Checks shapes and dtypes, and then every index, which waits for the device. The indices are not
// read again while they are in memory that only the runtime can write, and it has not.
// Returns the same matrix in contiguous arrays, with indices of one width.
Csr checked_csr(Queue& queue, const Csr& matrix);
// 32-bit indices, from 64-bit ones that fit.
Array narrowed_indices(Queue& queue, const Array& indices);
// y = A x, for a matrix that checked_csr() returned.
void spmv(Queue& queue, const Csr& matrix, const Array& x, const Array& y);

}  // namespace navatala::rt
