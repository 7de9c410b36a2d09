#include "ops/distributed/matrix.hpp"

#include <numeric>

#include "kernels/distributed.hpp"
#include "ops/checks.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/primitives/indices.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// The other ranks' columns that the rows use.
template <typename Index>
std::vector<std::int64_t> foreign_columns(Queue& queue, const Partition& partition,
                                          const Array& columns) {
  const Array flags = scratch(queue, columns.extents(), DType::int32);
  kernels::flag_foreign(queue, partition.first(), partition.own(), in<Index>(columns), out(flags));
  const Array found = blocks::gathered(queue, columns, blocks::flagged_places(queue, flags));
  const std::vector<Index> listed = read_back<Index>(queue, found);
  return {listed.begin(), listed.end()};
}

}  // namespace

Csr distribute(Queue& queue, const std::shared_ptr<Communicator>& ranks, const Csr& rows) {
  Csr made{};
  ranks->together("distribute", [&] {
    refuse_during_capture(queue.device(), "make a matrix");
    check_count(rows.rows, "rows");
    const Partition partition(ranks, rows.rows);
    if (rows.cols != partition.total()) {
      fail(Fault::invalid_shape, "the rows must have a column for each of the ", partition.total(),
           " rows of all ranks, got ", shape_text(rows));
    }
    const Csr given = checked_wide_csr(queue, rows);
    ranks->check_same({{"the matrix's dtype", static_cast<double>(given.values.dtype)}});
    Numbering columns{partition};
    made = {
        (given.offsets.item_size() == 4 ? row_major_copy : narrowed_indices)(queue, given.offsets),
        scratch(queue, {given.nnz}, DType::int32),
        scratch(queue, {given.nnz}, given.values.dtype),
        given.rows,
        0,
        given.nnz,
        std::make_shared<Pattern>(queue.device(), given.pattern->longest_row)};
    with_index_type(given.columns, [&]<typename Index>(Index) {
      columns = columns.including(foreign_columns<Index>(queue, partition, given.columns));
      with_real_type(given.values.dtype, [&]<typename T>(T) {
        kernels::localise_rows(queue, partition.first(), partition.own(),
                               in<std::int64_t>(uploaded<std::int64_t>(queue, columns.ghosts)),
                               in(made.offsets), in<Index>(given.columns), in<T>(given.values),
                               out(made.columns), out<T>(made.values));
      });
    });
    made.cols = columns.count();
    made = spread_over(queue, canonical(queue, made), partition, columns);
  });
  return made;
}

Csr spread_over(Queue& queue, Csr matrix, const Partition& rows, const Numbering& columns) {
  if (rows.ranks->size() == 1) return matrix;
  Numbering used{columns.partition};
  if (!columns.ghosts.empty()) {
    const Array flags = filled(queue, std::ssize(columns.ghosts), DType::int32);
    kernels::flag_used(queue, static_cast<std::int32_t>(columns.partition.own()),
                       in(matrix.offsets), in(matrix.columns), out(flags));
    for (std::size_t i = 0; const std::int32_t is_used : read_back<std::int32_t>(queue, flags)) {
      if (is_used != 0) used.ghosts.push_back(columns.ghosts[i]);
      ++i;
    }
    used.translate(queue, columns, matrix.columns, matrix.columns);
  }
  matrix.cols = used.count();
  Halo halo = used.halo();
  matrix.spread = std::make_shared<const Spread>(Spread{rows, std::move(used), std::move(halo)});
  return matrix;
}

Array border_rows(Queue& queue, const Csr& matrix) {
  return matrix.pattern->learn(queue, matrix.pattern->border, [&] {
    const Array flags = scratch(queue, {matrix.rows}, DType::int32);
    kernels::flag_border(queue, static_cast<std::int32_t>(own_columns(matrix)), in(matrix.offsets),
                         in(matrix.columns), out(flags));
    return blocks::flagged_places(queue, flags);
  });
}

void add_border(Queue& queue, const Csr& matrix, const Array& x, const Array& result, double gain,
                const Array* weights, const std::function<void()>& interior) {
  const Halo& halo = matrix.spread->halo;
  if (halo.sends.empty() && halo.receives.empty()) return interior();
  Exchange exchange = halo.start(queue, x);
  interior();
  const Array ghosts = scratch(queue, {halo.ghosts()}, x.dtype);
  exchange.finish(ghosts);
  if (ghosts.size() == 0) return;
  with_real_type(x.dtype, [&]<typename T>(T) {
    kernels::relax_border(queue, static_cast<T>(gain), x.length(0), in(border_rows(queue, matrix)),
                          in(matrix.offsets), in(matrix.columns), in<T>(matrix.values),
                          weights != nullptr ? in<T>(*weights) : absent<const T>(x), in<T>(ghosts),
                          out<T>(result));
  });
}

Csr interior_of(Queue& queue, const Csr& matrix) {
  Csr kept = matrix;
  kept.spread = nullptr;
  const auto own = static_cast<std::int32_t>(own_columns(matrix));
  if (own == matrix.cols) return kept;
  const Array counts = new_counts(queue, matrix.rows);
  kernels::count_interior(queue, own, in(matrix.offsets), in(matrix.columns), out(counts));
  kept = allocate_rows(queue, counts, own, matrix.values.dtype);
  with_real_type(matrix.values.dtype, [&]<typename T>(T) {
    kernels::keep_interior(queue, in(matrix.offsets), in(matrix.columns), in<T>(matrix.values),
                           in(kept.offsets), out(kept.columns), out<T>(kept.values));
  });
  return kept;
}

// A pool's own rows come first, and the rest of it are its ghosts in order.
Csr pooling(Queue& queue, const Partition& from, const Partition& pools, DType dtype) {
  Numbering columns{from};
  if (pools.own() > 0) {
    columns.ghosts.resize(pools.own() - from.own());
    std::iota(columns.ghosts.begin(), columns.ghosts.end(), from.first() + from.own());
  }
  const Array rows = blocks::flagged_places(queue, filled(queue, pools.own(), DType::int32, 1));
  const Array ones = scratch(queue, {pools.own()}, dtype);
  write_reals(queue, ones, std::vector(pools.own(), 1.0));
  return spread_over(queue, assemble(queue, rows, rows, ones, pools.own(), columns.count()), pools,
                     columns);
}

}  // namespace navatala::rt
