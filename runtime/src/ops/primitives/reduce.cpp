#include <limits>

#include "kernels/primitives.hpp"
#include "ops/checks.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/primitives/indices.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

template <typename T>
T identity_of(Reduction reduction) {
  using Limits = std::numeric_limits<T>;
  if (reduction == Reduction::sum) return 0;
  if constexpr (Limits::has_infinity) {
    return reduction == Reduction::min ? Limits::infinity() : -Limits::infinity();
  }
  return reduction == Reduction::min ? Limits::max() : Limits::lowest();
}

}  // namespace

Array blocks::segment_tiles(Queue& queue, const Array& offsets, std::int64_t entries) {
  const std::int64_t tiles = ceil_div(offsets.size() - 1 + entries, kernels::segment_tile);
  Array first_segments = scratch(queue, {tiles + 1}, DType::int32);
  with_index_type(offsets, [&]<typename Index>(Index) {
    kernels::cut_tiles(queue, in<Index>(offsets), out(first_segments));
  });
  return first_segments;
}

void blocks::reduce_segments(Queue& queue, const Array& x, const Array& offsets,
                             const Array& results, Reduction reduction) {
  with_number_type(x.dtype, [&]<typename T>(T) {
    const auto operation = static_cast<std::int32_t>(reduction);
    const T identity = identity_of<T>(reduction);
    if (queue.device().traits().is_host) {
      kernels::reduce_segments(queue, operation, identity, in<T>(x), in(offsets), out<T>(results));
      return;
    }
    const Array tiles = segment_tiles(queue, offsets, x.size());
    const Array parts = scratch(queue, {2 * tiles.size()}, x.dtype);
    kernels::reduce_tiles(queue, operation, identity, in<T>(x), in(offsets), in(tiles),
                          out<T>(results), out<T>(parts));
    kernels::reduce_parts(queue, operation, identity, in(offsets), in(tiles), in<T>(parts),
                          out<T>(results));
  });
}

void reduce(Queue& queue, const Array& x, const Array& result, Reduction reduction) {
  check_operand(queue, x, "x", 1);
  check_number(x, "x");
  check_output(queue, result, "result", {}, "a reduction", {{x, "x"}});
  check_same_dtype(result, "result", x, "x");
  if (x.size() == 0 && reduction != Reduction::sum) {
    fail(Fault::invalid_shape, "x is empty, so it has no least or greatest element");
  }
  const Array terms = packed(queue, x);
  with_number_type(x.dtype, [&]<typename T>(T) {
    if (reduction == Reduction::sum) {
      kernels::sum_vector(queue, in<T>(terms), out<T>(result));
    } else {
      kernels::find_extreme(queue, static_cast<int>(reduction), in<T>(terms), out<T>(result));
    }
  });
}

void segmented_reduce(Queue& queue, const Array& x, const Array& offsets, const Array& results,
                      Reduction reduction) {
  check_operand(queue, x, "x", 1);
  check_number(x, "x");
  check_index_type(queue, offsets, "offsets");
  if (offsets.size() == 0) fail(Fault::invalid_shape, "offsets must start with 0, but is empty");
  check_output(queue, results, "out", {{offsets.size() - 1}}, "the segments",
               {{x, "x"}, {offsets, "offsets"}});
  check_same_dtype(results, "out", x, "x");
  const Array bounds = packed(queue, offsets);
  check_offsets(queue, bounds, "offsets", x.size(), "the length of x");
  write_packed(queue, results, [&](const Array& target) {
    blocks::reduce_segments(queue, packed(queue, x), narrowed_indices(queue, bounds), target,
                            reduction);
  });
}

}  // namespace navatala::rt
