#include "kernels/primitives.hpp"
#include "ops/checks.hpp"
#include "ops/primitives/blocks.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// A shorter row would leave most of a group idle.
constexpr std::int32_t shortest_tiled_row = 256;
// What one thread scans: little where its neighbours share its cache lines, and more on the CPU.
constexpr std::int32_t short_run = 32;
constexpr std::int32_t host_run = 1024;

// Along the middle axis of row-major arrays of three.
template <typename Source, typename Target>
void scan_lines(Queue& queue, const Array& x, const Array& sums, bool is_exclusive) {
  const std::int32_t n = x.length(1);
  const std::int32_t inner = x.length(2);
  const bool is_host = queue.device().traits().is_host;
  const bool is_tiled = !is_host && inner == 1 && n >= shortest_tiled_row;
  std::int32_t length = is_host && inner == 1 ? host_run : short_run;
  if (is_tiled) length = static_cast<std::int32_t>(kernels::scan_tiles_by_size[sizeof(Target) / 8]);
  const auto pieces = static_cast<std::int32_t>(ceil_div(n, length));
  const Array before = scratch(queue, {x.shape[0], pieces, inner}, sums.dtype);
  if (pieces > 1) {
    const Array totals = scratch(queue, before.extents(), sums.dtype);
    if (is_tiled) {
      kernels::sum_tiles(queue, n, pieces, in<Source>(x), out<Target>(totals));
    } else {
      kernels::sum_runs(queue, n, pieces, length, inner, in<Source>(x), out<Target>(totals));
    }
    using Sum = std::conditional_t<std::is_same_v<Target, std::int64_t>, std::uint64_t, Target>;
    scan_lines<Sum, Sum>(queue, totals, before, true);
  }
  if (is_tiled) {
    kernels::scan_tiles(queue, n, pieces, is_exclusive, in<Source>(x), in<Target>(before),
                        out<Target>(sums));
  } else {
    kernels::scan_runs(queue, n, pieces, length, inner, is_exclusive, in<Source>(x),
                       in<Target>(before), out<Target>(sums));
  }
}

void scan_any_type(Queue& queue, const Array& x, const Array& sums, bool is_exclusive) {
  with_number_type(x.dtype, [&]<typename T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      scan_lines<T, T>(queue, x, sums, is_exclusive);
    } else if (sums.dtype == x.dtype) {
      scan_lines<std::make_unsigned_t<T>, std::make_unsigned_t<T>>(queue, x, sums, is_exclusive);
    } else if constexpr (sizeof(T) == 4) {
      using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
      scan_lines<T, Wide>(queue, x, sums, is_exclusive);
    }
  });
}

}  // namespace

Array blocks::exclusive_sums(Queue& queue, const Array& counts) {
  Array sums = scratch(queue, counts.extents(), counts.dtype);
  const std::array<std::int64_t, 3> line{1, counts.size(), 1};
  scan_any_type(queue, counts.reshaped(line), sums.reshaped(line), true);
  return sums;
}

std::size_t axis_of(const Array& array, std::int64_t axis) {
  const auto rank = static_cast<std::int64_t>(array.rank);
  if (axis < -rank || axis >= rank) {
    fail(Fault::invalid_shape, "an array of shape ", array.shape_text(), " has no axis ", axis);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

DType sum_dtype(DType dtype) {
  if (dtype == DType::int32) return DType::int64;
  return dtype == DType::uint32 ? DType::uint64 : dtype;
}

void scan(Queue& queue, const Array& x, const Array& sums, std::optional<std::int64_t> axis,
          bool is_exclusive) {
  check_operand(queue, x, "x", x.rank);
  check_number(x, "x");
  const std::int64_t size = x.size();
  const Shape shape = axis ? x.extents() : Shape(&size, 1);
  const std::size_t along = axis ? axis_of(x, *axis) : 0;
  check_output(queue, sums, "out", shape, "x", {{x, "x", Sharing::same_view}});
  if (sums.dtype != sum_dtype(x.dtype)) check_same_dtype(sums, "out", x, "x");
  if (size == 0) return;
  std::array<std::int64_t, 3> lines{1, shape[along], 1};
  for (std::size_t other = 0; other < shape.size(); ++other) {
    if (other != along) lines[other < along ? 0 : 2] *= shape[other];
  }
  const Array terms = is_same_view(x, sums) ? row_major_copy(queue, x) : packed(queue, x);
  write_packed(queue, sums, [&](const Array& target) {
    scan_any_type(queue, terms.reshaped(lines), target.reshaped(lines), is_exclusive);
  });
}

}  // namespace navatala::rt
