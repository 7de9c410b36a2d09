// From a level's matrix to its prolongator. Matrices are canonical, and each row has its diagonal.
#pragma once

#include <optional>

#include "ops/sparse.hpp"

namespace navatala::rt {

// The strong connections and the diagonal, which takes in the others. See kernels/amg/strength.py.
Csr strong_part(Queue& queue, const Csr& matrix, const Array& diagonal, double threshold,
                bool by_size);

struct Roots {
  Array keys;
  // Each root's number, in the order of the nodes, and NONE for the others.
  Array numbers;
  std::int64_t count;
};

// Each other node that has a connection is within two steps of one. With `among`, each of those is.
Roots distant_roots(Queue& queue, const Csr& graph, const Roots* among = nullptr);
// PMIS: each other node that has a connection depends on one.
Roots adjacent_roots(Queue& queue, const Csr& graph);

// A one in each row that has an owner, in that column.
Csr membership(Queue& queue, const Array& owners, std::int64_t count, DType dtype);

// These give a prolongator, which has no columns if nothing is strongly connected.

// Near-null vectors, if there are any, are row-major columns, and become the next level's.
Csr aggregate(Queue& queue, const Csr& matrix, bool is_symmetric, const Array& diagonal,
              double threshold, bool is_smoothed, std::optional<Array>& near_nullspace);
Csr interpolate(Queue& queue, const Csr& matrix, const Array& diagonal, double threshold,
                bool is_aggressive);

}  // namespace navatala::rt
