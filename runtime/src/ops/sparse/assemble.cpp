// Makes matrices: from entries, from the lengths of rows, and by transposing.
#include "kernels/sparse.hpp"
#include "ops/checks.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/primitives/indices.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// Waits the first time.
bool is_canonical(Queue& queue, const Csr& matrix) {
  return matrix.pattern->learn(queue, matrix.pattern->is_canonical, [&] {
    const Array found = scratch(queue, {1}, DType::int32);
    kernels::count_disorder(queue, in(matrix.offsets), in(matrix.columns), out(found));
    return read_back<std::int32_t>(queue, found)[0] == 0;
  });
}

// From entries that are in the order of their rows.
Csr compress(Queue& queue, const Array& row_indices, const Array& columns, const Array& values,
             std::int64_t rows, std::int64_t cols) {
  Csr matrix{scratch(queue, {rows + 1}, DType::int32), columns, values, rows, cols, values.size()};
  kernels::find_offsets(queue, in(row_indices), out(matrix.offsets));
  const std::int32_t longest =
      check_offsets(queue, matrix.offsets, "row_offsets", matrix.nnz, "nnz");
  matrix.pattern = std::make_shared<Pattern>(queue.device(), longest);
  return matrix;
}

}  // namespace

Array entry_rows(Queue& queue, const Csr& matrix) {
  constexpr std::int32_t short_row = 32;
  Array rows = scratch(queue, {matrix.nnz}, DType::int32);
  if (queue.device().traits().is_host || matrix.pattern->longest_row <= short_row) {
    kernels::spread_rows(queue, in(matrix.offsets), out(rows));
  } else {
    kernels::search_rows(queue, in(matrix.offsets), out(rows));
  }
  return rows;
}

Csr assemble(Queue& queue, const Array& row_indices, const Array& col_indices, const Array& values,
             std::int64_t rows, std::int64_t cols) {
  const int shift = blocks::bits_below(cols);
  const int bits = shift + blocks::bits_below(rows);
  Array keys = scratch(queue, values.extents(), bits <= 32 ? DType::uint32 : DType::uint64);
  Csr matrix{};
  with_bits_type(keys, [&]<typename Key>(Key) {
    kernels::join_coordinates(queue, shift, in(row_indices), in(col_indices), out<Key>(keys));
    const blocks::Sorted sorted = blocks::sort_bits(queue, std::exchange(keys, {}), bits);
    const Array flags = scratch(queue, {values.size() + 1}, DType::int32);
    kernels::flag_runs(queue, in<Key>(sorted.keys), out(flags));
    const Array runs = blocks::flagged_places(queue, flags);
    const std::int64_t nnz = runs.size() - 1;
    Array sums = blocks::gathered(queue, values, sorted.positions);
    if (nnz < values.size()) {
      const Array terms = std::exchange(sums, scratch(queue, {nnz}, values.dtype));
      blocks::reduce_segments(queue, terms, runs, sums, Reduction::sum);
    }
    const Array run_rows = scratch(queue, {nnz}, DType::int32);
    const Array columns = scratch(queue, {nnz}, DType::int32);
    kernels::split_coordinates(queue, shift, in<Key>(sorted.keys), in(runs), out(run_rows),
                               out(columns));
    matrix = compress(queue, run_rows, columns, sums, rows, cols);
  });
  matrix.pattern->is_canonical = true;
  return matrix;
}

Csr canonical(Queue& queue, const Csr& matrix) {
  Csr narrow = narrowed(queue, matrix);
  if (is_canonical(queue, narrow)) return narrow;
  return assemble(queue, entry_rows(queue, narrow), narrow.columns, narrow.values, narrow.rows,
                  narrow.cols);
}

Csr csr_from_coo(Queue& queue, const Array& row_indices, const Array& col_indices,
                 const Array& values, std::int64_t rows, std::int64_t cols) {
  check_operand(queue, values, "values", 1);
  check_real(values, "values");
  check_count(rows, "rows");
  check_count(cols, "cols");
  check_count(values.size(), "the number of entries");
  refuse_during_capture(queue.device(), "make a matrix");
  const auto valid = [&](const Array& given, const char* name, std::int64_t limit,
                         const char* units) {
    check_index_type(queue, given, name);
    check_shape(given, name, values.extents(), "values");
    const Array indices = packed(queue, given);
    check_indices_below(queue, indices, name, limit, "a matrix", units);
    return narrowed_indices(queue, indices);
  };
  const Array down = valid(row_indices, "row_indices", rows, "rows");
  const Array across = valid(col_indices, "col_indices", cols, "columns");
  return assemble(queue, down, across, packed(queue, values), rows, cols);
}

Csr transpose(Queue& queue, const Csr& matrix) {
  check_matrix(queue, matrix, "the matrix");
  refuse_during_capture(queue.device(), "make a matrix");
  const Csr narrow = narrowed(queue, matrix);
  const blocks::Sorted sorted =
      blocks::sort_bits(queue, narrow.columns, blocks::bits_below(matrix.cols));
  const Array columns = blocks::gathered(queue, entry_rows(queue, narrow), sorted.positions);
  const Array values = blocks::gathered(queue, matrix.values, sorted.positions);
  return compress(queue, sorted.keys, columns, values, matrix.cols, matrix.rows);
}

Csr without_zeros(Queue& queue, const Csr& matrix) {
  const Array counts = new_counts(queue, matrix.rows);
  Csr kept{};
  with_real_type(matrix.values.dtype, [&]<typename T>(T) {
    kernels::count_nonzeros(queue, in(matrix.offsets), in<T>(matrix.values), out(counts));
    kept = allocate_rows(queue, counts, matrix.cols, matrix.values.dtype);
    kernels::keep_nonzeros(queue, in(matrix.offsets), in(matrix.columns), in<T>(matrix.values),
                           in(kept.offsets), out(kept.columns), out<T>(kept.values));
  });
  kept.spread = matrix.spread;
  return kept;
}

Array new_counts(Queue& queue, std::int64_t rows) { return filled(queue, rows + 1, DType::int32); }

void check_result_size(std::int64_t nnz) {
  if (nnz >= max_elements) {
    fail(Fault::too_large, "the result would have at least ", nnz,
         " entries, and a matrix must have fewer than ", max_elements);
  }
}

RowTotals totals_of(Queue& queue, const Array& counts) {
  const Array totals = scratch(queue, {2}, DType::int64);
  kernels::total_counts(queue, in(counts), out<std::int64_t>(totals));
  const auto found = read_back<std::int64_t>(queue, totals);
  return {found[0], static_cast<std::int32_t>(found[1])};
}

Csr allocate_rows(Queue& queue, const Array& counts, RowTotals totals, std::int64_t cols,
                  DType dtype, std::int64_t spare_rows) {
  const std::int64_t nnz = totals.nnz;
  check_result_size(nnz);
  auto pattern = std::make_shared<Pattern>(queue.device(), totals.longest);
  pattern->is_canonical = true;
  // Half as long again as the mean.
  pattern->spare = std::min(spare_rows * ceil_div(3 * nnz, 2 * counts.size()), max_elements - nnz);
  const auto entries = [&](DType type) {
    return scratch(queue, {nnz + pattern->spare}, type).slice(0, 0, nnz);
  };
  return {blocks::exclusive_sums(queue, counts),
          entries(DType::int32),
          entries(dtype),
          counts.size() - 1,
          cols,
          nnz,
          std::move(pattern)};
}

}  // namespace navatala::rt
