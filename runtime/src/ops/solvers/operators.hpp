// The operators that are made from a matrix alone.
#pragma once

#include "ops/solvers.hpp"
#include "ops/solvers/survey.hpp"

namespace navatala::rt {

std::unique_ptr<Operator> product_with(const Survey& survey);
std::unique_ptr<Operator> jacobi(Queue& queue, const Survey& survey);
std::unique_ptr<Operator> chebyshev(Queue& queue, Survey& survey);
// AMG of a copy whose rows are divided by their diagonal, with no other entry left positive. It is
// for rows of very different sizes, and for central differences.
std::unique_ptr<Operator> upwind_amg(Queue& queue, const Survey& survey);
// Refuses a pivot that is zero or not finite, as an invalid argument. With a spread, it is of each
// rank's own block, once ranks with few rows have pooled them.
std::unique_ptr<Operator> ilu0(Queue& queue, const Survey& survey);

// y = gain weights x
void weigh(Queue& queue, double gain, const Array& weights, const Array& x, const Array& y);
// The products of x with y and with z, in the first two elements of `sums`.
void two_products(Queue& queue, const Array& x, const Array& y, const Array& z, const Array& sums);

}  // namespace navatala::rt
