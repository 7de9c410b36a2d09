// Checks the arrays of a CSR matrix.
#include <limits>

#include "core/graph.hpp"
#include "kernels/sparse.hpp"
#include "ops/checks.hpp"
#include "ops/sparse.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

constexpr std::int32_t no_fault = std::numeric_limits<std::int32_t>::max();

void check_indices(const Queue& queue, const Array& indices, const char* name) {
  check_operand(queue, indices, name, 1);
  const DTypeInfo& type = info_of(indices.dtype);
  if (type.kind > NumberKind::unsigned_integer || type.size < 4) {
    fail(Fault::invalid_dtype, name, " must be int32, uint32, int64 or uint64, got ", type.name);
  }
}

void check_count(std::int64_t count, const char* name) {
  if (count < 0) fail(Fault::invalid_argument, name, " must not be negative, got ", count);
  if (count >= max_elements) {
    fail(Fault::too_large, name, " must be below ", max_elements, ", got ", count);
  }
}

void check_length(const Array& array, const char* name, std::int64_t length, const char* reason) {
  if (array.shape[0] != length) {
    fail(Fault::invalid_argument, name, " must have ", reason, " = ", length, " entries, got ",
         array.shape[0]);
  }
}

std::string index_text(Queue& queue, const Array& indices, std::int64_t position) {
  const Array one = indices.slice(0, position, 1);
  std::uint64_t bits = 0;
  queue.download(&bits, *one.buffer, one.byte_offset(), one.item_size());
  if (one.dtype == DType::int32) return concat(static_cast<std::int32_t>(bits));
  return one.dtype == DType::int64 ? concat(static_cast<std::int64_t>(bits)) : concat(bits);
}

// Unsigned indices are read as signed: every valid one is the same, and the rest turn negative.
void scan_pattern(Queue& queue, const Csr& matrix) {
  std::array<std::int32_t, 2> faults{};
  const auto found = Buffer::allocate(queue.device(), sizeof faults, MemoryKind::device, &queue);
  with_index_type(matrix.offsets, [&]<typename Index>(Index) {
    kernels::find_bad_offset(queue, strided<const Index>(matrix.offsets).span,
                             static_cast<Index>(matrix.nnz), {found.get(), 0, 1});
  });
  with_index_type(matrix.columns, [&]<typename Index>(Index) {
    kernels::find_bad_column(queue, strided<const Index>(matrix.columns).span,
                             static_cast<Index>(matrix.cols), {found.get(), 1, 1});
  });
  queue.download(faults.data(), *found, 0, sizeof faults);
  if (const std::int32_t at = faults[0]; at != no_fault) {
    fail(Fault::invalid_argument, "row_offsets must rise from 0 to nnz = ", matrix.nnz,
         ", but row_offsets[", at, "] is ", index_text(queue, matrix.offsets, at),
         at == 0 ? "" : ", after " + index_text(queue, matrix.offsets, at - 1));
  }
  if (const std::int32_t at = faults[1]; at != no_fault) {
    fail(Fault::invalid_argument, "col_indices[", at, "] is ",
         index_text(queue, matrix.columns, at), ", outside a matrix of ", matrix.cols, " columns");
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

void check_pattern(Queue& queue, const Csr& matrix) {
  thread_local std::array<PatternKey, 16> passed{};
  thread_local std::size_t oldest = 0;
  const auto key = key_of(matrix);
  if (key && std::ranges::find(passed, *key) != passed.end()) {
    if (Graph* const graph = Graph::recording(queue)) {
      graph->rely_on(*matrix.offsets.buffer, "row_offsets");
      graph->rely_on(*matrix.columns.buffer, "col_indices");
    }
    return;
  }
  refuse_during_capture(queue.device(), key ? "check a matrix's indices for the first time"
                                            : "check indices that other code can change (make a "
                                              "CSRMatrix, or copy them to buffers of ours)");
  scan_pattern(queue, matrix);
  if (key) passed[oldest++ % passed.size()] = *key;
}

}  // namespace

Array narrowed_indices(Queue& queue, const Array& indices) {
  if (indices.item_size() == 4) return indices;
  const DType dtype = indices.dtype == DType::int64 ? DType::int32 : DType::uint32;
  Array narrow =
      Array::allocate(queue.device(), indices.extents(), dtype, MemoryKind::device, &queue);
  kernels::narrow_indices(queue, strided<const std::int64_t>(indices).span,
                          strided<std::int32_t>(narrow).span);
  return narrow;
}

Csr checked_csr(Queue& queue, const Csr& matrix) {
  check_indices(queue, matrix.offsets, "row_offsets");
  check_indices(queue, matrix.columns, "col_indices");
  check_operand(queue, matrix.values, "values", 1);
  check_real(matrix.values, "values");
  check_count(matrix.rows, "rows");
  check_count(matrix.cols, "cols");
  check_count(matrix.nnz, "nnz");
  check_length(matrix.offsets, "row_offsets", matrix.rows + 1, "rows + 1");
  check_length(matrix.columns, "col_indices", matrix.nnz, "nnz");
  check_length(matrix.values, "values", matrix.nnz, "nnz");
  Csr packed = matrix;
  for (Array* array : {&packed.offsets, &packed.columns, &packed.values}) {
    *array = packed_vector(queue, *array);
  }
  check_pattern(queue, packed);
  if (packed.offsets.item_size() != packed.columns.item_size()) {
    packed.offsets = narrowed_indices(queue, packed.offsets);
    packed.columns = narrowed_indices(queue, packed.columns);
  }
  return packed;
}

}  // namespace navatala::rt
