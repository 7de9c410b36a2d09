// Classical coarsening: PMIS with extended+i interpolation, or on an aggressive level, a second
// choice among those nodes with multipass interpolation.
#include "kernels/amg.hpp"
#include "ops/amg/coarsening.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// No node is more steps than this from an aggressive level's coarse ones.
constexpr int passes = 3;

// The product of a factor on the graph's pattern with `right`, with few entries to a row.
template <typename T>
Csr truncated_product(Queue& queue, const Csr& graph, const Array& factor, const Csr& right) {
  const Csr product = spgemm(queue, without_zeros(queue, with_values(graph, factor)), right);
  kernels::truncate_rows(queue, in(product.offsets), out<T>(product.values));
  return without_zeros(queue, product);
}

template <typename T>
Csr extended(Queue& queue, const Csr& graph, const Roots& coarse, const Array& factor) {
  const Array totals = scratch(queue, {graph.rows}, factor.dtype);
  kernels::pull_of_coarse(queue, in(graph.offsets), in(graph.columns), in<T>(graph.values),
                          in(coarse.numbers), out<T>(factor), out<T>(totals));
  Csr right = without_zeros(queue, with_values(graph, factor));
  right.columns = blocks::gathered(queue, coarse.numbers, right.columns);
  right.cols = coarse.count;
  kernels::extend_through_fine(queue, in(graph.offsets), in(graph.columns), in<T>(graph.values),
                               in(coarse.numbers), in<T>(totals), out<T>(factor));
  return truncated_product<T>(queue, graph, factor, right);
}

template <typename T>
Csr multipass(Queue& queue, const Csr& graph, const Roots& coarse, const Array& factor) {
  Csr known = membership(queue, coarse.numbers, coarse.count, factor.dtype);
  for (int pass = 0; pass < passes; ++pass) {
    kernels::reach_further(queue, in(graph.offsets), in(graph.columns), in<T>(graph.values),
                           in(known.offsets), out<T>(factor));
    known = truncated_product<T>(queue, graph, factor, known);
  }
  return known;
}

}  // namespace

Csr interpolate(Queue& queue, const Csr& matrix, const Array& diagonal, double threshold,
                bool is_aggressive) {
  const Csr graph = strong_part(queue, matrix, diagonal, threshold, false);
  const Roots coarse = adjacent_roots(queue, graph);
  const Array factor = scratch(queue, {graph.nnz}, diagonal.dtype);
  Csr prolongator{};
  with_real_type(diagonal.dtype, [&]<typename T>(T) {
    prolongator = is_aggressive
                      ? multipass<T>(queue, graph, distant_roots(queue, graph, &coarse), factor)
                      : extended<T>(queue, graph, coarse, factor);
  });
  return prolongator;
}

}  // namespace navatala::rt
