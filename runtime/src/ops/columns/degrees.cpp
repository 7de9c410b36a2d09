#include "kernels/graph.hpp"
#include "ops/columns/operands.hpp"
#include "ops/primitives/blocks.hpp"

namespace navatala::rt::columns {

void degrees(Queue& queue, const Named& offsets, const Named& lengths, std::int64_t vertex_count) {
  const Count vertices(vertex_count, "vertex_count");
  check_rows(queue, offsets, DType::uint32, Count(vertex_count + 1, "vertex_count + 1"));
  check_rows(queue, lengths, DType::uint32, vertices);
  check_target(queue, lengths, {apart(offsets)});
  const Array bounds = packed(queue, offsets.array);
  const Array fault = scratch(queue, {1}, DType::int32);
  kernels::find_falling_offset(queue, in<std::uint32_t>(bounds), out(fault));
  if (const std::int32_t vertex = read_back<std::int32_t>(queue, fault)[0];
      vertex != blocks::none) {
    const auto ends = read_back<std::uint32_t>(queue, bounds.slice(0, vertex, 2));
    fail(Fault::invalid_argument, offsets.name, " must not fall, but ", offsets.name, "[",
         vertex + 1, "] is ", ends[1], " after ", ends[0]);
  }
  write_packed(queue, lengths.array, [&](const Array& target) {
    kernels::list_lengths(queue, in<std::uint32_t>(bounds), out<std::uint32_t>(target));
  });
}

}  // namespace navatala::rt::columns
