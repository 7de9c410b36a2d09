// A contraction as a batch of matrix products, and the two ways to run one.
#pragma once

#include <algorithm>
#include <limits>

#include "ops/tensor/loops.hpp"

namespace navatala::rt::tensor {

// The rows are a's and the columns are b's.
struct Product {
  Axes batch;
  Axes rows;
  Axes cols;
  Axes depth;

  [[nodiscard]] Axes kept() const { return joined(joined(cols, rows), batch); }
  [[nodiscard]] Axes all() const { return joined(kept(), depth); }
  // The same, as b' a'.
  [[nodiscard]] Product transposed() const {
    return {swapped(batch, 1, 2), swapped(cols, 1, 2), swapped(rows, 1, 2), swapped(depth, 1, 2)};
  }
};

// Rough rates of a device, in microseconds. They only have to rank the routes.
struct Rates {
  double launch;
  double bytes;
  double folded_terms;
};

Rates rates_of(const Traits& traits);
// The time of two things that run at once, and hide most of each other.
inline double overlapped(double first, double second) {
  return std::max(first, second) + (0.3 * std::min(first, second));
}
// Of one pass over the output and both operands.
double traffic_time(const Rates& rates, const Axes& axes, DType dtype);
// Of a copy in another order. Infinite for windows that overlap, which are never written out.
double copy_time(const Rates& rates, const Axes& axes, std::size_t array, DType dtype);

// The output, a and b.
using Operands = std::array<Origin, 3>;

struct Recipe {
  // With each list in the order that the route takes it.
  Product product;
  double microseconds = std::numeric_limits<double>::infinity();
  // Whether the product is of b' and a'.
  bool is_transposed = false;
  // Which operands go through a packed copy.
  std::array<bool, 3> copies{};
  // For our own kernel.
  std::size_t tile = 0;
  std::int64_t parts = 1;
  std::array<bool, 3> along_depth{};
};

// Our own kernel, which gathers its operands where they lie. For float32 and float64.
Recipe tiled_recipe(const Device& device, const Product& product, DType dtype);
void run_tiled(Queue& queue, Recipe recipe, Operands operands, Blend blend);

// The GEMM, on copies of the operands that are not matrices already.
Recipe matrix_recipe(Device& device, const Product& product, DType dtype);
void run_matrices(Queue& queue, Recipe recipe, Operands operands, Blend blend);

// Has `write(output, blend)` compute the product into a packed copy, in `parts` partial sums, and
// adds that to `out`. The product's steps are changed to suit the copy.
template <typename Write>
void write_through_copy(Queue& queue, Product& product, std::int64_t parts, const Origin& out,
                        Blend blend, Write write) {
  Axes back = product.kept();
  const std::int64_t size = pack(product.batch, 0, pack(product.rows, 0, pack(product.cols, 0)));
  const Axes packed = product.kept();
  for (std::size_t i = 0; i < back.size(); ++i)
    back[i].steps = {back[i].steps[0], packed[i].steps[0]};
  const Origin copy = temporary(queue, size * parts, out.dtype);
  write(copy, Blend{blend.alpha, 0});
  if (parts == 1 && blend.beta != 0) {
    for (Axis& axis : back) axis.steps[2] = axis.steps[0];
    combine(queue, back, out, std::array{copy, out},
            {.first = Operation::sum, .scales = {1, blend.beta}});
  } else if (parts == 1) {
    move(queue, back, out, copy);
  } else {
    fold(queue, {back, {{parts, {0, size}}}}, out, copy, nullptr, Operation::sum, {1, blend.beta});
  }
}

}  // namespace navatala::rt::tensor
