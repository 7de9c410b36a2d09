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
  const Csr product = whole_product(queue, without_zeros(queue, with_values(graph, factor)), right);
  kernels::truncate_rows(queue, in(product.offsets), out<T>(product.values));
  return spread_over(queue, without_zeros(queue, product), rows_of(product), columns_of(product));
}

template <typename T>
Csr extended(Queue& queue, const Csr& graph, const Roots& roots, const Array& factor) {
  const Array totals = scratch(queue, {graph.cols}, factor.dtype);
  kernels::pull_of_coarse(queue, in(graph.offsets), in(graph.columns), in<T>(graph.values),
                          in(roots.numbers), out<T>(factor), out<T>(totals));
  Csr right = without_zeros(queue, with_values(graph, factor));
  right.columns = blocks::gathered(queue, roots.numbers, right.columns);
  right.cols = roots.coarse.count();
  right = spread_over(queue, right, rows_of(graph), roots.coarse);
  fill_ghosts(queue, graph, totals);
  const Csr ghosts = ghost_rows(queue, graph);
  kernels::extend_through_fine(queue, in(graph.offsets), in(graph.columns), in<T>(graph.values),
                               in(ghosts.offsets), in(ghosts.columns), in<T>(ghosts.values),
                               in(roots.numbers), in<T>(totals), out<T>(factor));
  return truncated_product<T>(queue, graph, factor, right);
}

template <typename T>
Csr multipass(Queue& queue, const Csr& graph, const Roots& roots, const Array& factor) {
  Csr known = membership(queue, graph, roots.numbers, roots.coarse);
  const Array is_known = scratch(queue, {graph.cols}, DType::int32);
  for (int pass = 0; pass < passes; ++pass) {
    kernels::flag_filled_rows(queue, in(known.offsets), out(is_known));
    fill_ghosts(queue, graph, is_known);
    kernels::reach_further(queue, in(graph.offsets), in(graph.columns), in<T>(graph.values),
                           in(is_known), out<T>(factor));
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
