// From a level's matrix to its prolongator. Matrices are canonical, and each row has its diagonal.
#pragma once

#include <optional>

#include "ops/distributed/products.hpp"

namespace navatala::rt {

// The strong connections and the diagonal, which takes in the others. See kernels/amg/strength.py.
Csr strong_part(Queue& queue, const Csr& matrix, const Array& diagonal, double threshold,
                bool by_size);

struct Roots {
  Array keys;
  // Each root's number, in the order of the nodes, and NONE for the others. It covers the ghosts.
  Array numbers;
  Numbering coarse;
};

// Gives the ghosts the numbers that their owners have for them. `coarse` grows to hold those.
void share_numbers(Queue& queue, const Csr& graph, const Array& numbers, Numbering& coarse);

// The roots do not depend on how the graph is spread.
// Each other node that has a connection is within two steps of one. With `among`, each of those is.
Roots distant_roots(Queue& queue, const Csr& graph, const Roots* among = nullptr);
// PMIS: each other node that has a connection depends on one.
Roots adjacent_roots(Queue& queue, const Csr& graph);

// A one in each of the graph's rows that has an owner, in that column.
Csr membership(Queue& queue, const Csr& graph, const Array& owners, const Numbering& coarse);

// These give a prolongator, which has no columns if nothing is strongly connected.

// Near-null vectors, if there are any, are row-major columns, and become the next level's.
Csr aggregate(Queue& queue, const Csr& matrix, bool is_symmetric, const Array& diagonal,
              double threshold, bool is_smoothed, std::optional<Array>& near_nullspace);
Csr interpolate(Queue& queue, const Csr& matrix, const Array& diagonal, double threshold,
                bool is_aggressive);

}  // namespace navatala::rt
