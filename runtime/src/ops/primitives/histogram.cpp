#include "kernels/primitives.hpp"
#include "ops/checks.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/primitives/indices.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {

void histogram(Queue& queue, const Array& values, const Array& edges, const Array& counts) {
  check_operand(queue, values, "values", 1);
  check_real(values, "values");
  check_operand(queue, edges, "edges", 1);
  check_same_dtype(edges, "edges", values, "values");
  if (edges.size() < 2) fail(Fault::invalid_shape, "a bin needs two edges, got ", edges.size());
  check_output(queue, counts, "counts", {{edges.size() - 1}}, "the edges",
               {{values, "values"}, {edges, "edges"}});
  check_dtype(counts, "counts", DType::int32);
  const Array bounds = packed(queue, edges);
  with_real_type(values.dtype, [&]<typename T>(T) {
    const Array fault = scratch(queue, {1}, DType::int32);
    kernels::find_bad_edge(queue, in<T>(bounds), out(fault));
    if (const std::int32_t at = read_back<std::int32_t>(queue, fault)[0]; at != blocks::none) {
      const auto pair = read_back<T>(queue, bounds.slice(0, at - 1, 2));
      fail(Fault::invalid_argument, "edges must rise, but edges[", at, "] is ", pair[1], ", after ",
           pair[0]);
    }
    const Array tallies = filled(queue, counts.size(), DType::int32);
    kernels::histogram(queue, in<T>(packed(queue, values)), in<T>(bounds), out(tallies));
    assign(queue, counts, tallies);
  });
}

void bincount(Queue& queue, const Array& values, const Array& counts) {
  check_index_type(queue, values, "values");
  check_rank(counts, "counts", 1);
  check_output(queue, counts, "counts", counts.extents(), "", {{values, "values"}});
  check_dtype(counts, "counts", DType::int32);
  const Array tallies = filled(queue, counts.size(), DType::int32);
  with_index_type(values, [&]<typename Index>(Index) {
    kernels::bincount(queue, in<Index>(packed(queue, values)), out(tallies));
  });
  assign(queue, counts, tallies);
}

}  // namespace navatala::rt
