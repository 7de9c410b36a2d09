#include "ops/primitives/indices.hpp"

#include <limits>

#include "kernels/primitives.hpp"
#include "ops/checks.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

std::string index_text(Queue& queue, const Array& indices, std::int64_t position) {
  const Array one = indices.slice(0, position, 1);
  std::string text;
  with_number_type(one.dtype, [&]<typename T>(T) { text = concat(read_back<T>(queue, one)[0]); });
  return text;
}

}  // namespace

void check_index_type(const Queue& queue, const Array& indices, const char* name) {
  check_operand(queue, indices, name, 1);
  const DTypeInfo& type = info_of(indices.dtype);
  if (type.kind > NumberKind::unsigned_integer || type.size < 4) {
    fail(Fault::invalid_dtype, name, " must be int32, uint32, int64 or uint64, got ", type.name);
  }
}

Array narrowed_indices(Queue& queue, const Array& indices) {
  if (indices.item_size() == 4) return indices;
  const DType dtype = indices.dtype == DType::int64 ? DType::int32 : DType::uint32;
  Array narrow = scratch(queue, indices.extents(), dtype);
  kernels::narrow_indices(queue, in<std::int64_t>(indices), out<std::int32_t>(narrow));
  return narrow;
}

// Unsigned indices are read as signed: every valid one is the same, and the rest turn negative.
void check_indices_below(Queue& queue, const Array& indices, const char* name, std::int64_t limit,
                         const char* whole, const char* units) {
  const Array fault = scratch(queue, {1}, DType::int32);
  with_index_type(indices, [&]<typename Index>(Index) {
    const auto bound = std::min<std::int64_t>(limit, std::numeric_limits<Index>::max());
    kernels::find_bad_index(queue, in<Index>(indices), static_cast<Index>(bound), out(fault));
  });
  if (const std::int32_t at = read_back<std::int32_t>(queue, fault)[0]; at != blocks::none) {
    fail(Fault::invalid_argument, name, '[', at, "] is ", index_text(queue, indices, at),
         ", outside ", whole, " of ", limit, ' ', units);
  }
}

std::int32_t check_offsets(Queue& queue, const Array& offsets, const char* name, std::int64_t end,
                           const char* end_name) {
  const Array findings = scratch(queue, {2}, DType::int32);
  with_index_type(offsets, [&]<typename Index>(Index) {
    kernels::find_bad_offset(queue, in<Index>(offsets), static_cast<Index>(end), out(findings));
  });
  const auto found = read_back<std::int32_t>(queue, findings);
  if (const std::int32_t at = found[0]; at != blocks::none) {
    fail(Fault::invalid_argument, name, " must rise from 0 to ", end_name, " = ", end, ", but ",
         name, '[', at, "] is ", index_text(queue, offsets, at),
         at == 0 ? "" : ", after " + index_text(queue, offsets, at - 1));
  }
  return found[1];
}

}  // namespace navatala::rt
