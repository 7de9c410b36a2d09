// Plain and smoothed aggregation (Vaněk, Mandel and Brezina, 1996), round roots two steps apart
// (Bell, Dalton and Olson, 2012).
#include "kernels/amg.hpp"
#include "ops/amg/coarsening.hpp"
#include "ops/amg/smoother.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/solvers/survey.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// In units of epsilon: a vector with less of its squared norm left adds nothing to an aggregate.
constexpr double dependence = 16;
// Of the sweep that smooths a prolongator, over the largest eigenvalue. Under l1 weights a scalar
// problem's is a little below one, so the second will do, and spares the estimate.
constexpr double best_gain = 4.0 / 3;
constexpr double usual_gain = 1.6;
// A row that reaches more aggregates is not smoothed, since it would join each of them to each.
constexpr std::int32_t most_reached = 64;

// The unknowns of each aggregate, where they are not one constant.
struct Basis {
  Array vectors;
  Array ranks;
  Array starts;
};

Csr tentative(Queue& queue, const Array& owners, std::int64_t cols, DType dtype,
              const Basis* basis) {
  const Array counts = new_counts(queue, owners.size());
  const auto of_basis = [&]<typename T>(T, Array Basis::* part) {
    return basis != nullptr ? in<T>(basis->*part) : absent<const T>(owners);
  };
  kernels::count_tentative(queue, in(owners), of_basis(0, &Basis::ranks), out(counts));
  Csr made = allocate_rows(queue, counts, cols, dtype);
  with_real_type(dtype, [&]<typename T>(T zero) {
    kernels::fill_tentative(queue, basis != nullptr ? basis->vectors.length(1) : 1, in(owners),
                            of_basis(0, &Basis::starts), of_basis(zero, &Basis::vectors),
                            in(made.offsets), out(made.columns), out<T>(made.values));
  });
  return made;
}

// Factors the near-null vectors into a prolongator with orthonormal columns and the next level's.
// An aggregate's rank does that for all of its members, and sends the others' rows back.
Csr fitted(Queue& queue, const Csr& membership, const Array& owners, Array& near_nullspace) {
  const DType dtype = near_nullspace.dtype;
  const std::int32_t width = near_nullspace.length(1);
  const Csr members = whole_transpose(queue, membership);
  const std::int64_t count = members.rows;
  Basis basis{row_major_copy(queue, with_ghosts(queue, members, near_nullspace)),
              new_counts(queue, count),
              {}};
  const Array factors = filled(queue, count * width * width, dtype);
  with_real_type(dtype, [&]<typename T>(T) {
    kernels::orthonormalise(queue, width, static_cast<T>(dependence * epsilon_of(dtype)),
                            in(members.offsets), in(members.columns), out<T>(basis.vectors),
                            out<T>(factors), out(basis.ranks));
    basis.starts = blocks::exclusive_sums(queue, basis.ranks);
    const std::int32_t cols = read_back<std::int32_t>(queue, basis.starts.at(0, count))[0];
    near_nullspace = scratch(queue, {cols, width}, dtype);
    kernels::pack_factors(queue, width, in(basis.starts), in<T>(factors), out<T>(near_nullspace));
  });
  const std::int64_t cols = near_nullspace.shape[0];
  if (!members.spread) return tentative(queue, owners, cols, dtype, &basis);
  const std::vector<std::int32_t> nobody(members.cols, blocks::none);
  const Array held = uploaded<std::int32_t>(queue, nobody);
  kernels::find_owners(queue, in(members.offsets), in(members.columns), out(held));
  const Csr by_columns = whole_transpose(queue, tentative(queue, held, cols, dtype, &basis));
  return whole_transpose(queue,
                         spread_over(queue, by_columns, Partition(members.spread->rows.ranks, cols),
                                     members.spread->columns));
}

// The prolongator before it is smoothed.
Csr grown(Queue& queue, const Csr& strong, std::optional<Array>& near_nullspace) {
  const DType dtype = strong.values.dtype;
  Roots roots = distant_roots(queue, strong);
  Numbering& coarse = roots.coarse;
  const bool by_strength = !near_nullspace || near_nullspace->shape[1] == 1;
  Iterate owners{roots.numbers, scratch(queue, {strong.cols}, DType::int32)};
  for (int step = 0; step < 2; ++step) {
    if (step > 0) share_numbers(queue, strong, owners.x, coarse);
    std::vector<std::int32_t> names(coarse.ghosts.size());
    std::ranges::transform(coarse.ghosts, names.begin(), [](std::int64_t ghost) {
      return static_cast<std::int32_t>(ghost & INT32_MAX);
    });
    with_real_type(dtype, [&]<typename T>(T) {
      kernels::join_neighbours(
          queue, by_strength, static_cast<std::uint32_t>(rows_of(strong).first()),
          static_cast<std::uint32_t>(coarse.partition.first()),
          static_cast<std::int32_t>(coarse.partition.own()),
          in(uploaded<std::int32_t>(queue, names)), in(strong.offsets), in(strong.columns),
          in<T>(strong.values), in(owners.x), out(owners.spare));
    });
    std::swap(owners.x, owners.spare);
  }
  const Csr ones = membership(queue, strong, owners.x, coarse);
  return near_nullspace ? fitted(queue, ones, owners.x, *near_nullspace) : ones;
}

// One sweep of Jacobi on each column.
Csr smoothed(Queue& queue, const Csr& matrix, bool is_symmetric, const Array& diagonal,
             const Csr& start, bool estimates) {
  const std::int32_t longest = most_reached * static_cast<std::int32_t>(ranks_of(matrix).all_reduce(
                                                  start.pattern->longest_row, Reduction::max));
  const Array weights = l1_weights(queue, matrix, is_symmetric, scales_of(queue, diagonal));
  const double gain =
      estimates ? best_gain / largest_eigenvalue(queue, matrix, weights) : usual_gain;
  Csr product = whole_product(queue, matrix, start, ghosts_of(matrix));
  Array columns = start.columns;
  if (start.spread) {
    columns = scratch(queue, columns.extents(), columns.dtype);
    product.spread->columns.translate(queue, start.spread->columns, start.columns, columns);
  }
  with_real_type(diagonal.dtype, [&]<typename T>(T) {
    kernels::smooth_prolongator(queue, static_cast<T>(gain), longest, in<T>(weights),
                                in(start.offsets), in(columns), in<T>(start.values),
                                in(product.offsets), in(product.columns), out<T>(product.values));
  });
  return product.pattern->longest_row > longest ? without_zeros(queue, product) : product;
}

}  // namespace

Csr membership(Queue& queue, const Csr& graph, const Array& owners, const Numbering& coarse) {
  const Array own = owners.slice(0, 0, graph.rows);
  return spread_over(queue, tentative(queue, own, coarse.count(), graph.values.dtype, nullptr),
                     rows_of(graph), coarse);
}

Csr aggregate(Queue& queue, const Csr& matrix, bool is_symmetric, const Array& diagonal,
              double threshold, bool is_smoothed, std::optional<Array>& near_nullspace) {
  const Csr strong = strong_part(queue, matrix, diagonal, threshold, near_nullspace.has_value());
  Csr start = grown(queue, strong, near_nullspace);
  if (!is_smoothed || columns_of(start).partition.total() == 0) return start;
  // Leaving out the weak connections keeps only a constant near the null space.
  return smoothed(queue, near_nullspace ? matrix : strong, is_symmetric, diagonal, start,
                  near_nullspace.has_value());
}

}  // namespace navatala::rt
