// The GEMM for Hopper's matrix cores: its jobs, and in how many parts it sums k.
#include "kernels/blas.hpp"
#include "kernels/native.hpp"
#include "ops/blas/lines.hpp"
#include "ops/blas/products.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

std::int64_t hopper_tiles(const Array& c, DType operands) {
  const std::int64_t columns =
      is_half(operands) ? kernels::hopper_half_tile_columns : kernels::hopper_double_tile_columns;
  return c.shape[0] * ceil_div(c.shape[1], kernels::hopper_tile_rows) *
         ceil_div(c.shape[2], columns);
}

// With `parts`, c has a matrix for each part of k.
template <typename Operand, typename Result>
void run_jobs(Queue& queue, const Array& a, const Array& b, const Array& c, std::int64_t parts,
              std::int64_t depth, double alpha, double beta) {
  const Lines left = as_lines(queue, a, LineEnds::anywhere);
  const Lines right = as_lines(queue, b.matrices_transposed(), LineEnds::anywhere);
  const auto groups =
      std::min<std::int64_t>(hopper_tiles(c, a.dtype), queue.device().traits().compute_units);
  const Array maps = scratch(queue, {groups * kernels::hopper_map_bytes / 4}, DType::int32);
  const auto to = strided<Result>(c);
  kernels::gemm_hopper(
      queue, static_cast<std::int32_t>(groups), a.length(0), static_cast<std::int32_t>(parts),
      c.length(1), c.length(2), a.length(2), static_cast<std::int32_t>(depth), alpha, beta,
      strided<const Operand>(left.array).span, left.batch_step, left.pitch,
      strided<const Operand>(right.array).span, right.batch_step, right.pitch, to.span, to.start,
      to.steps[0], to.steps[1], to.steps[2], out(maps), left.along_k, right.along_k);
}

template <typename Operand, typename Sum>
void multiply_on_hopper(Queue& queue, const Array& a, const Array& b, const Array& c, double alpha,
                        double beta) {
  const std::int64_t k = a.shape[2];
  const std::int64_t count = hopper_part_count(a, c);
  if (count == 1) {
    const auto run = c.dtype == a.dtype ? run_jobs<Operand, Operand> : run_jobs<Operand, Sum>;
    run(queue, a, b, c, 1, k, alpha, beta);
    return;
  }
  constexpr auto step = kernels::hopper_line_bytes / static_cast<std::int64_t>(sizeof(Operand));
  const std::int64_t depth = rounded_up(ceil_div(k, count), step);
  const Array parts = scratch(queue, {ceil_div(k, depth), c.shape[1], c.shape[2]}, c.dtype);
  run_jobs<Operand, Sum>(queue, a, b, parts, parts.shape[0], depth, alpha, 0);
  const auto to = strided<Sum>(c);
  kernels::sum_parts(queue, c.length(1), c.length(2), parts.length(0), in<Sum>(parts),
                     static_cast<Sum>(beta), to.span, to.start, to.steps[1], to.steps[2]);
}

}  // namespace

std::int64_t hopper_part_count(const Array& a, const Array& c) {
  if (c.shape[0] > 1) return 1;
  // A shorter part saves less than it costs to add the parts up.
  const std::int64_t shortest = is_half(a.dtype) ? 1024 : 64;
  const std::int64_t room = c.device().traits().compute_units / hopper_tiles(c, a.dtype);
  return std::max<std::int64_t>(std::min(room, a.shape[2] / shortest), 1);
}

bool hopper_pays_for_doubles(const Array& a, const Array& c) {
  // In microseconds on an H100. A tile costs as much when it is nearly empty.
  constexpr double per_tile_and_k = 0.079;
  constexpr double k_per_tile = 32;
  constexpr double per_launch = 3;
  constexpr double portable_terms = 72e3;
  const std::int64_t units = c.device().traits().compute_units;
  const std::int64_t parts = hopper_part_count(a, c);
  const auto waves = static_cast<double>(ceil_div(hopper_tiles(c, a.dtype) * parts, units));
  const auto depth = static_cast<double>(ceil_div(a.shape[2], parts));
  const double terms = static_cast<double>(c.size()) * static_cast<double>(a.shape[2]);
  return (waves * (depth + k_per_tile) * per_tile_and_k) + (parts > 1 ? 2 : 1) * per_launch <
         terms / (portable_terms * static_cast<double>(units));
}

void hopper_gemm(Queue& queue, const Array& a, const Array& b, const Array& c, double alpha,
                 double beta) {
  const auto halves = a.dtype == DType::float16 ? multiply_on_hopper<Float16, float>
                                                : multiply_on_hopper<BFloat16, float>;
  (is_half(a.dtype) ? halves : multiply_on_hopper<double, double>)(queue, a, b, c, alpha, beta);
}

}  // namespace navatala::rt
