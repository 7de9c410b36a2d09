// Matrices whose rows are shared among ranks. A rank keeps its own as a canonical Csr, whose
// columns are its own and then its ghosts, so each row ends with the entries that need other ranks.
// Every function here also takes a matrix that has no spread, and then costs nothing extra.
#pragma once

#include "ops/distributed/partition.hpp"
#include "ops/sparse.hpp"

namespace navatala::rt {

struct Spread {
  Partition rows;
  Numbering columns;
  Halo halo;
};

// From this rank's rows of a square matrix, with global columns of 32 or 64 bits, which it checks.
// It makes a copy. With one rank, that has no spread.
Csr distribute(Queue& queue, const std::shared_ptr<Communicator>& ranks, const Csr& rows);
// Gives a canonical matrix its spread, less the ghosts that it does not use. Its columns may change
// in place.
Csr spread_over(Queue& queue, Csr matrix, const Partition& rows, const Numbering& columns);

inline Communicator& ranks_of(const Csr& matrix) {
  return matrix.spread ? *matrix.spread->rows.ranks : *Communicator::alone();
}
inline Partition rows_of(const Csr& matrix) {
  return matrix.spread ? matrix.spread->rows : Partition(matrix.rows);
}
inline Numbering columns_of(const Csr& matrix) {
  return matrix.spread ? matrix.spread->columns : Numbering{Partition(matrix.cols)};
}
inline std::int64_t own_columns(const Csr& matrix) {
  return matrix.spread ? matrix.spread->columns.partition.own() : matrix.cols;
}

inline std::int64_t ghosts_of(const Csr& matrix) { return matrix.cols - own_columns(matrix); }

// For an array with a row for each of the rank's own columns: one with a row for each column.
inline Array with_ghosts(Queue& queue, const Csr& matrix, const Array& x) {
  return matrix.spread ? matrix.spread->halo.widened(queue, x) : x;
}
// The same in place, for an array that has the room.
inline void fill_ghosts(Queue& queue, const Csr& matrix, const Array& wide) {
  if (matrix.spread) matrix.spread->halo.fill(queue, wide);
}

// The rows that have entries in ghosts.
Array border_rows(Queue& queue, const Csr& matrix);
// Takes gain weights (A x) from `result` for the ghosts' entries alone. `interior`, which runs
// first, is the rest of a product, and hides the time that they take to come. Weights may be null.
void add_border(Queue& queue, const Csr& matrix, const Array& x, const Array& result, double gain,
                const Array* weights, const std::function<void()>& interior);

// The entries in the rank's own columns, with no spread.
Csr interior_of(Queue& queue, const Csr& matrix);
// The identity, from vectors that are shared as `from` to those that are shared as `pools`.
Csr pooling(Queue& queue, const Partition& from, const Partition& pools, DType dtype);

}  // namespace navatala::rt
