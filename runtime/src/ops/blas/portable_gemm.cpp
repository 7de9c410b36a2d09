// Our own GEMM: which tile it takes, and in how many parts it sums k.
#include <limits>

#include "kernels/blas.hpp"
#include "ops/blas/products.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// A running float32 sum stops growing after 2^24 terms, so a long k is summed in parts.
constexpr std::int64_t longest_sum = std::int64_t{1} << 15;
// A multiple of every tile's depth.
constexpr std::int64_t tile_depth = 32;

// Whether each matrix is whole, aligned 16-byte vectors along `axis`.
bool is_whole_vectors(const Array& batch, std::size_t axis) {
  const auto lanes = static_cast<std::int64_t>(16 / batch.item_size());
  const bool is_single = batch.shape[0] == 1;
  return batch.strides[axis] == 1 && batch.shape[axis] % lanes == 0 &&
         batch.strides[3 - axis] % lanes == 0 && (is_single || batch.strides[0] % lanes == 0) &&
         batch.address() % 16 == 0;
}

// The most of k that one launch can take of a (batch, outer, k) operand. Our device kernel
// computes, but does not load, indices up to a tile beyond k, and those too must fit in 32 bits.
std::int64_t indexable_depth(const Array& operand) {
  const Reach reach = operand.slice(2, 0, 1).reach();
  const std::int64_t step = std::max<std::int64_t>(std::abs(operand.strides[2]), 1);
  return std::max<std::int64_t>(((INT32_MAX - (reach.high - reach.low)) / step) - tile_depth, 1);
}

// Only a single product with too few tiles to fill the device has its k shared among groups.
std::int64_t most_parts(const Traits& traits, const Array& c) {
  constexpr std::int64_t sums_per_unit = 4 * std::int64_t{128} * 128;
  if (traits.is_host || c.shape[0] > 1) return 1;
  const std::int64_t units = traits.compute_units;
  return std::clamp<std::int64_t>(units * sums_per_unit / c.size(), 1, 4 * units);
}

struct Plan {
  kernels::GemmDeviceTile tile{};
  bool is_aligned = false;
  std::int64_t parts = 1;
  double microseconds = std::numeric_limits<double>::infinity();
};

// Microseconds, by a model that was fitted to square products on an H100.
double estimate(const Traits& traits, std::size_t tile, double teraflops, const Array& c,
                std::int64_t k, std::int64_t parts) {
  constexpr double measured_units = 132;
  constexpr double start_depth = 16;
  // Each step of k waits for its loads, and only the unit's other groups can hide that.
  constexpr double wait = 0.024;
  constexpr double launch = 4;
  constexpr double per_part = 0.04;
  constexpr double per_byte = 4e-7;
  const auto [rows, cols] = kernels::gemm_tiles[tile];
  const std::int64_t groups = c.shape[0] * ceil_div(c.shape[1], rows) * ceil_div(c.shape[2], cols);
  const auto load = static_cast<double>(ceil_div(groups * parts, traits.compute_units));
  const auto count = static_cast<double>(parts);
  const double step = static_cast<double>(2 * rows * cols) * measured_units * 1e-6 / teraflops;
  const double joining =
      launch + (count * (per_part + (per_byte * static_cast<double>(c.bytes()))));
  return (((static_cast<double>(k) / count) + start_depth) * ((load * step) + (wait / load))) +
         (parts > 1 ? joining : 0);
}

Plan choose_plan(const Device& device, const Array& c, std::int64_t k, bool is_aligned) {
  const Traits& traits = device.traits();
  const std::int64_t fewest = std::max<std::int64_t>(ceil_div(k, longest_sum), 1);
  const std::int64_t most = std::max(std::min(most_parts(traits, c), k / (2 * tile_depth)), fewest);
  const std::size_t unaligned = c.item_size() == 4 ? 0 : 2;
  Plan best;
  for (std::size_t tile = 0; tile < kernels::gemm_tiles.size(); ++tile) {
    const auto& speeds = kernels::gemm_speeds.at(static_cast<std::size_t>(device.backend()))[tile];
    const bool takes_vectors = is_aligned && speeds[unaligned + 1] > 0;
    const auto speed = static_cast<double>(speeds[unaligned + (takes_vectors ? 1 : 0)]);
    for (auto parts = fewest; speed > 0 && parts <= most; parts += ceil_div(parts, 4)) {
      const double time = estimate(traits, tile, speed, c, k, parts);
      if (time < best.microseconds) {
        best = {static_cast<kernels::GemmDeviceTile>(tile), takes_vectors, parts, time};
      }
    }
  }
  return best;
}

template <typename T>
void gemm_on_host(Queue& queue, const Array& a, const Array& b, const Array& c, T alpha, T beta) {
  const auto left = strided<const T>(a);
  const auto right = strided<const T>(b);
  const auto to = strided<T>(c);
  kernels::gemm_host(queue, c.length(0), c.length(1), c.length(2), a.length(2), alpha, left.span,
                     left.start, left.steps[0], left.steps[1], left.steps[2], right.span,
                     right.start, right.steps[0], right.steps[1], right.steps[2], beta, to.span,
                     to.start, to.steps[0], to.steps[1], to.steps[2]);
}

template <typename T>
void gemm_on_device(Queue& queue, const Array& a, const Array& b, const Array& c, T alpha, T beta) {
  const bool a_along_k = std::abs(a.strides[2]) <= std::abs(a.strides[1]);
  const bool b_along_k = std::abs(b.strides[1]) < std::abs(b.strides[2]);
  const std::int32_t k = a.length(2);
  const Plan plan =
      choose_plan(queue.device(), c, k,
                  k > 0 && is_whole_vectors(a, a_along_k ? 2 : 1) &&
                      is_whole_vectors(b, b_along_k ? 1 : 2) && is_whole_vectors(c, 2));
  auto left = strided<const T>(a);
  auto right = strided<const T>(b);
  const auto launch = [&](const Array& target, std::int32_t full_k, std::int32_t last_k, T kept) {
    const auto to = strided<T>(target);
    kernels::gemm_device(queue, target.length(0), c.length(1), c.length(2), full_k, last_k, alpha,
                         left.span, left.start, left.steps[0], left.steps[1], left.steps[2],
                         right.span, right.start, right.steps[0], right.steps[1], right.steps[2],
                         kept, to.span, to.start, to.steps[0], to.steps[1], to.steps[2], plan.tile,
                         a_along_k, b_along_k, plan.is_aligned);
  };
  if (plan.parts == 1) {
    launch(c, k, k, beta);
    return;
  }
  const auto depth = static_cast<std::int32_t>(ceil_div(k, plan.parts * tile_depth) * tile_depth);
  const Array parts = scratch(queue, {ceil_div(k, depth), c.shape[1], c.shape[2]}, c.dtype);
  left.steps[0] = depth * left.steps[2];
  right.steps[0] = depth * right.steps[1];
  launch(parts, depth, k - ((parts.length(0) - 1) * depth), 0);
  const auto to = strided<T>(c);
  kernels::sum_parts(queue, c.length(1), c.length(2), parts.length(0), in<T>(parts), beta, to.span,
                     to.start, to.steps[1], to.steps[2]);
}

}  // namespace

void portable_gemm(Queue& queue, const Array& a, const Array& b, const Array& c, double alpha,
                   double beta) {
  const std::int64_t k = a.shape[2];
  if (c.shape[0] == 1 && k > 0 && c.shape[2] == 1) {
    matrix_times_vector(queue, a.at(0, 0), b.at(0, 0).at(1, 0), c.at(0, 0).at(1, 0), alpha, beta);
    return;
  }
  if (c.shape[0] == 1 && k > 0 && c.shape[1] == 1) {
    portable_gemm(queue, b.matrices_transposed(), a.matrices_transposed(), c.matrices_transposed(),
                  alpha, beta);
    return;
  }
  const Traits& traits = queue.device().traits();
  const std::int64_t depth = std::min({longest_sum * most_parts(traits, c), indexable_depth(a),
                                       indexable_depth(b.matrices_transposed())});
  for (std::int64_t first = 0; first == 0 || first < k; first += depth) {
    if (first != 0) poll_interrupt();
    const Array left = a.slice(2, first, std::min(depth, k - first));
    const Array right = b.slice(1, first, left.shape[2]);
    with_real_type(c.dtype, [&]<typename T>(T) {
      (traits.is_host ? gemm_on_host<T> : gemm_on_device<T>)(queue, left, right, c,
                                                             static_cast<T>(alpha),
                                                             static_cast<T>(first == 0 ? beta : 1));
    });
  }
}

void scale_matrix(Queue& queue, const Array& c, double beta) {
  if (beta == 1 || c.size() == 0) return;
  const Array batch = c.rank == 3 ? c : c.with_axis(0);
  Array none = scratch(queue, {1}, c.dtype).reshaped(batch.extents());
  none.strides = {};
  portable_gemm(queue, none.slice(2, 0, 0), none.slice(1, 0, 0), batch, 0, beta);
}

}  // namespace navatala::rt
