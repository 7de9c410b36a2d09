// The GEMM for matrix cores: when it is taken, and in how many parts it sums k.
#include "kernels/blas.hpp"
#include "kernels/native.hpp"
#include "ops/blas/lines.hpp"
#include "ops/blas/products.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// Matrix cores truncate as they add 16-bit floats, so their error grows with k itself and not with
// its root.
constexpr std::int64_t longest_truncated_sum = std::int64_t{1} << 13;
// A shorter part of k saves less than it costs to add the parts up.
constexpr std::int64_t shortest_part = 512;
constexpr std::int64_t groups_per_unit = 2;

std::int64_t tile_count(const Array& c) {
  return c.shape[0] * ceil_div(c.shape[1], kernels::matrix_tile) *
         ceil_div(c.shape[2], kernels::matrix_tile);
}

bool is_on_hopper(const Array& c) { return c.device().traits().matrix_cores.are_hoppers; }

// Only a single product with too few tiles to fill the device has its k shared among groups.
std::int64_t part_count(const Array& a, const Array& c) {
  if (is_on_hopper(c)) return hopper_part_count(a, c);
  if (c.shape[0] > 1) return 1;
  const std::int64_t room = groups_per_unit * c.device().traits().compute_units / tile_count(c);
  const std::int64_t parts = std::min(room, a.shape[2] / shortest_part);
  return parts > 2 ? parts : 1;
}

template <typename Half, typename Result>
void multiply_lines(Queue& queue, const Lines& a, const Lines& b, const Array& c,
                    std::int64_t full_k, std::int64_t last_k, float alpha, float beta) {
  const auto to = strided<Result>(c);
  kernels::gemm_matrix_cores(queue, c.length(0), c.length(1), c.length(2),
                             static_cast<std::int32_t>(full_k), static_cast<std::int32_t>(last_k),
                             alpha, beta, strided<const Half>(a.array).span, a.batch_step, a.pitch,
                             strided<const Half>(b.array).span, b.batch_step, b.pitch, to.span,
                             to.start, to.steps[0], to.steps[1], to.steps[2], a.along_k, b.along_k);
}

template <typename Half>
void multiply_halves(Queue& queue, const Array& a, const Array& b, const Array& c,
                     double wide_alpha, double wide_beta) {
  const auto alpha = static_cast<float>(wide_alpha);
  const auto beta = static_cast<float>(wide_beta);
  Lines left = as_lines(queue, a, LineEnds::at_whole_vectors);
  Lines right = as_lines(queue, b.matrices_transposed(), LineEnds::at_whole_vectors);
  const std::int64_t k = a.shape[2];
  const std::int64_t count = part_count(a, c);
  if (count == 1) {
    const auto multiply =
        c.dtype == DType::float32 ? multiply_lines<Half, float> : multiply_lines<Half, Half>;
    multiply(queue, left, right, c, k, k, alpha, beta);
    return;
  }
  const auto depth =
      static_cast<std::int32_t>(rounded_up(ceil_div(k, count), kernels::matrix_depth));
  const Array parts = scratch(queue, {ceil_div(k, depth), c.shape[1], c.shape[2]}, DType::float32);
  left.batch_step = depth * left.k_step();
  right.batch_step = depth * right.k_step();
  multiply_lines<Half, float>(queue, left, right, parts, depth, k - ((parts.shape[0] - 1) * depth),
                              alpha, 0);
  const auto to = strided<float>(c);
  kernels::sum_parts(queue, c.length(1), c.length(2), parts.length(0), in<float>(parts), beta,
                     to.span, to.start, to.steps[1], to.steps[2]);
}

bool has_native_gemm(const Device& device, DType dtype) {
  const MatrixCores& cores = device.traits().matrix_cores;
  if (dtype == DType::float64) return cores.are_hoppers;
  return dtype == DType::float16 ? cores.take_float16
                                 : dtype == DType::bfloat16 && cores.take_bfloat16;
}

}  // namespace

void require_native_gemm(const Device& device, DType dtype) {
  if (has_native_gemm(device, dtype)) return;
  const char* cause = "it has no matrix cores that we can use";
  if (has_native_gemm(device, DType::float64)) {
    cause = "it takes only float16, bfloat16 and float64";
  } else if (has_native_gemm(device, DType::float16)) {
    cause = has_native_gemm(device, DType::bfloat16) ? "it takes only float16 and bfloat16"
                                                     : "it takes only float16";
  }
  fail(Fault::unsupported, "there is no native GEMM for ", info_of(dtype).name, " on ",
       device.label(), ": ", cause);
}

bool native_gemm_pays(const Array& a, const Array& c) {
  const Traits& traits = c.device().traits();
  if (!traits.matrix_cores.are_default || !has_native_gemm(c.device(), a.dtype)) return false;
  if (a.dtype == DType::float64) return c.size() > 0 && hopper_pays_for_doubles(a, c);
  // Times on an H100, in units of what one of k costs one of our tiles, however empty it is. The
  // portable kernel has more launches, copies each element to float32, and multiplies more slowly.
  constexpr double per_tile = 128;
  constexpr double launches_per_unit = 256;
  constexpr double per_element = 1.0 / 16;
  constexpr double per_term = 4.0 / (kernels::matrix_tile * kernels::matrix_tile);
  const auto k = static_cast<double>(a.shape[2]);
  const auto sums = static_cast<double>(c.size());
  const auto lines = static_cast<double>(c.shape[0] * (c.shape[1] + c.shape[2]));
  const double portable = (launches_per_unit * traits.compute_units) +
                          (per_element * (sums + (lines * k))) + (per_term * sums * k);
  return static_cast<double>(tile_count(c)) * (k + per_tile) <= portable;
}

bool native_gemm_sums_once(const Array& a, const Array& c) {
  const Array as_written = is_column_major(c) ? c.matrices_transposed() : c;
  return a.shape[2] <= longest_truncated_sum && part_count(a, as_written) == 1;
}

void native_gemm(Queue& queue, const Array& a, const Array& b, const Array& c, double alpha,
                 double beta) {
  if (a.dtype == DType::float64) return hopper_gemm(queue, a, b, c, alpha, beta);
  auto* multiply = a.dtype == DType::float16 ? multiply_halves<Float16> : multiply_halves<BFloat16>;
  if (is_on_hopper(c)) multiply = hopper_gemm;
  const std::int64_t k = a.shape[2];
  const std::int64_t depth = longest_truncated_sum * part_count(a, c);
  for (std::int64_t first = 0; first < k; first += depth) {
    if (first != 0) poll_interrupt();
    const Array left = a.slice(2, first, std::min(depth, k - first));
    multiply(queue, left, b.slice(1, first, left.shape[2]), c, alpha, first == 0 ? beta : 1);
  }
}

}  // namespace navatala::rt
