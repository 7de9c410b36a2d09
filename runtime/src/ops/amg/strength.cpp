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
  Array keys = scratch(queue, {graph.cols}, DType::uint32);
  kernels::seed_keys(queue, static_cast<Key>(rows_of(graph).first()), in(graph.offsets),
                     influence != nullptr ? in(*influence) : absent<const int>(graph.offsets),
                     among != nullptr ? in<Key>(among->keys) : absent<const Key>(graph.offsets),
                     out<Key>(keys));
  return keys;
}

// Runs rounds, which may swap `keys` for another array, until every node is settled. The first
// look comes when that is likely.
template <typename Round>
Roots settle(Queue& queue, const Csr& graph, const Array& keys, int bits_a_round, Round round) {
  const Partition nodes = rows_of(graph);
  const auto own_keys = [&] { return in<Key>(keys.slice(0, 0, graph.rows)); };
  const Array is_root = filled(queue, graph.cols, DType::int32);
  const Array found = scratch(queue, {2}, DType::int32);
  std::vector<std::int32_t> open_and_roots;
  int turn = 0;
  int look_at = (blocks::bits_below(nodes.total()) / bits_a_round) + 1;
  do {
    while (turn < look_at) {
      fill_ghosts(queue, graph, keys);
      round(++turn);
    }
    look_at += 2;
    kernels::tally_keys(queue, own_keys(), out(is_root), out(found));
    open_and_roots = read_back<std::int32_t>(queue, found);
    poll_interrupt();
  } while (nodes.ranks->any(open_and_roots[0] > 0));
  Roots roots{
      keys, blocks::exclusive_sums(queue, is_root), {Partition(nodes.ranks, open_and_roots[1])}};
  kernels::keep_root_numbers(queue, own_keys(), out(roots.numbers));
  share_numbers(queue, graph, roots.numbers, roots.coarse);
  return roots;
}

}  // namespace

void share_numbers(Queue& queue, const Csr& graph, const Array& numbers, Numbering& coarse) {
  if (!graph.spread) return;
  constexpr std::int64_t no_number = -1;
  const Halo& halo = graph.spread->halo;
  std::vector<std::int64_t> global;
  for (const std::int32_t number :
       read_back<std::int32_t>(queue, blocks::gathered(queue, numbers, halo.sent_on(queue)))) {
    global.push_back(number == blocks::none ? no_number : coarse.global(number));
  }
  global = halo.ranks->exchange(halo.sends, global, halo.receives);
  std::vector<std::int64_t> present = global;
  std::erase(present, no_number);
  Numbering wider = coarse.including(present);
  const Array own = numbers.slice(0, 0, graph.rows);
  wider.translate(queue, coarse, own, own);
  std::vector<std::int32_t> local(global.size());
  std::ranges::transform(global, local.begin(), [&](std::int64_t number) {
    return number == no_number ? blocks::none : wider.local(number);
  });
  write_elements<std::int32_t>(queue, numbers.slice(0, graph.rows, halo.ghosts()), local);
  coarse = std::move(wider);
}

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
    strong.spread = matrix.spread;
    kernels::keep_strong(queue, by_size, in(matrix.offsets), in(matrix.columns),
                         in<T>(matrix.values), in<T>(diagonal), in<T>(cutoffs), in(strong.offsets),
                         out(strong.columns), out<T>(strong.values));
  });
  return strong;
}

Roots distant_roots(Queue& queue, const Csr& graph, const Roots* among) {
  const Array keys = seeded_keys(queue, graph, nullptr, among);
  // Any value that is not a settled one.
  const Array nearby = filled(queue, graph.cols, DType::uint32, 1);
  return settle(queue, graph, keys, 2, [&](int /*turn*/) {
    kernels::spread_keys(queue, in(graph.offsets), in(graph.columns), in<Key>(keys),
                         out<Key>(nearby));
    fill_ghosts(queue, graph, nearby);
    kernels::elect_distant(queue, in(graph.offsets), in(graph.columns), in<Key>(nearby),
                           out<Key>(keys));
  });
}

Roots adjacent_roots(Queue& queue, const Csr& graph) {
  const auto return_to_owners = [&](const Array& wide, Reduction reduction) {
    if (graph.spread) graph.spread->halo.fold(queue, wide, reduction);
  };
  const Numbering nodes = columns_of(graph);
  const auto earlier_ghosts = static_cast<std::int32_t>(
      std::ranges::lower_bound(nodes.ghosts, nodes.partition.first()) - nodes.ghosts.begin());
  const Array influence = filled(queue, graph.cols, DType::int32);
  kernels::count_influence(queue, in(graph.columns), out(influence));
  return_to_owners(influence, Reduction::sum);
  Array keys = seeded_keys(queue, graph, &influence, nullptr);
  Array next_keys = scratch(queue, keys.extents(), keys.dtype);
  const Array beaten = filled(queue, graph.cols, DType::int32);
  return settle(queue, graph, keys, 4, [&](int turn) {
    kernels::contest(queue, turn, earlier_ghosts, in(graph.offsets), in(graph.columns),
                     in<Key>(keys), out(beaten));
    return_to_owners(beaten, Reduction::max);
    fill_ghosts(queue, graph, beaten);
    kernels::elect_adjacent(queue, turn, in(graph.offsets), in(graph.columns), in(beaten),
                            in<Key>(keys), out<Key>(next_keys));
    std::swap(keys, next_keys);
  });
}

}  // namespace navatala::rt
