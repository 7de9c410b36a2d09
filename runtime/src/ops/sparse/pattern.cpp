#include "ops/sparse/pattern.hpp"

#include "ops/checks.hpp"
#include "ops/primitives/indices.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

void check_length(const Array& array, const char* name, std::int64_t length, const char* reason) {
  if (array.shape[0] != length) {
    fail(Fault::invalid_argument, name, " must have ", reason, " = ", length, " entries, got ",
         array.shape[0]);
  }
}

using PatternKey = std::array<std::int64_t, 9>;

// For contiguous indices. Nothing if they could change without our knowing.
std::optional<PatternKey> key_of(const Csr& matrix) {
  const Array& offsets = matrix.offsets;
  const Array& columns = matrix.columns;
  const auto offsets_stamp = static_cast<std::int64_t>(offsets.buffer->stamp());
  const auto columns_stamp = static_cast<std::int64_t>(columns.buffer->stamp());
  if (offsets_stamp == 0 || columns_stamp == 0) return std::nullopt;
  return PatternKey{offsets_stamp, offsets.offset, info_of(offsets.dtype).size,
                    columns_stamp, columns.offset, info_of(columns.dtype).size,
                    matrix.rows,   matrix.cols,    matrix.nnz};
}

// Returns the length of the longest row.
std::int32_t check_pattern(Queue& queue, const Csr& matrix) {
  using Passed = std::pair<PatternKey, std::int32_t>;
  thread_local std::array<Passed, 16> passed{};
  thread_local std::size_t oldest = 0;
  const auto key = key_of(matrix);
  const auto* known = key ? std::ranges::find(passed, *key, &Passed::first) : passed.end();
  if (known != passed.end()) {
    if (Graph* const graph = Graph::recording(queue)) {
      graph->rely_on(*matrix.offsets.buffer, "row_offsets");
      graph->rely_on(*matrix.columns.buffer, "col_indices");
    }
    return known->second;
  }
  refuse_during_capture(queue.device(), key ? "check a matrix's indices for the first time"
                                            : "check indices that other code can change (make a "
                                              "CSRMatrix, or copy them to buffers of ours)");
  const std::int32_t longest =
      check_offsets(queue, matrix.offsets, "row_offsets", matrix.nnz, "nnz");
  check_indices_below(queue, matrix.columns, "col_indices", matrix.cols, "a matrix", "columns");
  if (key) passed[oldest++ % passed.size()] = {*key, longest};
  return longest;
}

}  // namespace

void check_count(std::int64_t count, const char* name) {
  if (count < 0) fail(Fault::invalid_argument, name, " must not be negative, got ", count);
  if (count >= max_elements) {
    fail(Fault::too_large, name, " must be below ", max_elements, ", got ", count);
  }
}

void check_matrix(const Queue& queue, const Csr& matrix, const char* name) {
  check_operand(queue, matrix.values, name, 1);
  check_real(matrix.values, name);
}

void check_matrices(const Queue& queue, const Csr& a, const Csr& b) {
  check_matrix(queue, a, "a");
  check_matrix(queue, b, "b");
  check_same_dtype(b.values, "b", a.values, "a");
}

void check_result_of(const Queue& queue, const Csr& matrix, const Array& output, const char* name,
                     Shape shape, const char* reason) {
  check_same_dtype(output, name, matrix.values, "the matrix");
  check_output(queue, output, name, shape, reason,
               {{matrix.offsets, "row_offsets"},
                {matrix.columns, "col_indices"},
                {matrix.values, "values"}});
}

std::string shape_text(const Csr& matrix) {
  return concat('(', matrix.rows, ", ", matrix.cols, ')');
}

Csr narrowed(Queue& queue, const Csr& matrix) {
  Csr narrow = matrix;
  narrow.offsets = narrowed_indices(queue, matrix.offsets);
  narrow.columns = narrowed_indices(queue, matrix.columns);
  return narrow;
}

Csr copy_to(Device& device, const Csr& matrix, Queue* preferred) {
  Csr copy = matrix;
  for (Array* array : {&copy.offsets, &copy.columns, &copy.values}) {
    *array = copy_to(device, *array, preferred);
  }
  copy.pattern = std::make_shared<Pattern>(device, matrix.pattern->longest_row);
  return copy;
}

Csr checked_wide_csr(Queue& queue, const Csr& matrix) {
  check_index_type(queue, matrix.offsets, "row_offsets");
  check_index_type(queue, matrix.columns, "col_indices");
  check_matrix(queue, matrix, "values");
  check_count(matrix.rows, "rows");
  check_count(matrix.nnz, "nnz");
  check_length(matrix.offsets, "row_offsets", matrix.rows + 1, "rows + 1");
  check_length(matrix.columns, "col_indices", matrix.nnz, "nnz");
  check_length(matrix.values, "values", matrix.nnz, "nnz");
  Csr checked = matrix;
  for (Array* array : {&checked.offsets, &checked.columns, &checked.values}) {
    *array = packed(queue, *array);
  }
  checked.pattern = std::make_shared<Pattern>(queue.device(), check_pattern(queue, checked));
  return checked;
}

Csr checked_csr(Queue& queue, const Csr& matrix) {
  check_count(matrix.cols, "cols");
  const Csr checked = checked_wide_csr(queue, matrix);
  const bool has_one_width = checked.offsets.item_size() == checked.columns.item_size();
  return has_one_width ? checked : narrowed(queue, checked);
}

}  // namespace navatala::rt
