// The graph of strong connections, and its roots.
#include "kernels/amg.hpp"
#include "ops/amg/coarsening.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

using Key = std::uint32_t;

Array seeded_keys(Queue& queue, const Csr& graph, const Array* influence, const Roots* among) {
  Array keys = scratch(queue, {graph.rows}, DType::uint32);
  kernels::seed_keys(queue, in(graph.offsets),
                     influence != nullptr ? in(*influence) : absent<const int>(graph.offsets),
                     among != nullptr ? in<Key>(among->keys) : absent<const Key>(graph.offsets),
                     out<Key>(keys));
  return keys;
}

// Runs rounds, which may swap `keys` for another array, until every node is settled. The first
// look comes when that is likely.
template <typename Round>
Roots settle(Queue& queue, const Array& keys, int likely_rounds, Round round) {
  const Array is_root = scratch(queue, keys.extents(), DType::int32);
  const Array found = scratch(queue, {2}, DType::int32);
  std::vector<std::int32_t> open_and_roots;
  int turn = 0;
  int look_at = likely_rounds;
  do {
    while (turn < look_at) round(++turn);
    look_at += 2;
    kernels::tally_keys(queue, in<Key>(keys), out(is_root), out(found));
    open_and_roots = read_back<std::int32_t>(queue, found);
    poll_interrupt();
  } while (open_and_roots[0] > 0);
  const Array numbers = blocks::exclusive_sums(queue, is_root);
  kernels::keep_root_numbers(queue, in<Key>(keys), out(numbers));
  return {keys, numbers, open_and_roots[1]};
}

}  // namespace

Csr strong_part(Queue& queue, const Csr& matrix, const Array& diagonal, double threshold,
                bool by_size) {
  const Array cutoffs = scratch(queue, diagonal.extents(), diagonal.dtype);
  const Array counts = new_counts(queue, matrix.rows);
  Csr strong = matrix;
  with_real_type(diagonal.dtype, [&]<typename T>(T) {
    kernels::count_strong(queue, static_cast<T>(threshold), by_size, in(matrix.offsets),
                          in(matrix.columns), in<T>(matrix.values), in<T>(diagonal),
                          out<T>(cutoffs), out(counts));
    const RowTotals totals = totals_of(queue, counts);
    if (totals.nnz == matrix.nnz) return;
    strong = allocate_rows(queue, counts, totals, matrix.cols, diagonal.dtype);
    kernels::keep_strong(queue, by_size, in(matrix.offsets), in(matrix.columns),
                         in<T>(matrix.values), in<T>(diagonal), in<T>(cutoffs), in(strong.offsets),
                         out(strong.columns), out<T>(strong.values));
  });
  return strong;
}

Roots distant_roots(Queue& queue, const Csr& graph, const Roots* among) {
  const Array keys = seeded_keys(queue, graph, nullptr, among);
  // Any value that is not a settled one.
  const Array nearby = filled(queue, graph.rows, DType::uint32, 1);
  return settle(queue, keys, (blocks::bits_below(graph.rows) / 2) + 1, [&](int /*turn*/) {
    kernels::spread_keys(queue, in(graph.offsets), in(graph.columns), in<Key>(keys),
                         out<Key>(nearby));
    kernels::elect_distant(queue, in(graph.offsets), in(graph.columns), in<Key>(nearby),
                           out<Key>(keys));
  });
}

Roots adjacent_roots(Queue& queue, const Csr& graph) {
  const Array influence = filled(queue, graph.rows, DType::int32);
  kernels::count_influence(queue, in(graph.columns), out(influence));
  Array keys = seeded_keys(queue, graph, &influence, nullptr);
  Array next_keys = scratch(queue, keys.extents(), keys.dtype);
  const Array beaten = filled(queue, graph.rows, DType::int32);
  return settle(queue, keys, (blocks::bits_below(graph.rows) / 4) + 1, [&](int turn) {
    kernels::contest(queue, turn, in(graph.offsets), in(graph.columns), in<Key>(keys), out(beaten));
    kernels::elect_adjacent(queue, turn, in(graph.offsets), in(graph.columns), in(beaten),
                            in<Key>(keys), out<Key>(next_keys));
    std::swap(keys, next_keys);
  });
}

}  // namespace navatala::rt
