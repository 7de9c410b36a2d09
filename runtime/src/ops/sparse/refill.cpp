// New values for a product whose pattern is known.
#include "kernels/sparse.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {
namespace {

// Up to this mean length of the left factor's rows, a thread is enough for each.
constexpr std::int64_t refilled_by_thread = 16;
// A longer row of it would keep one thread or group busy for too long.
constexpr std::int32_t longest_refilled = 1024;

}  // namespace

Csr refilled(Queue& queue, const Csr& a, const Csr& b, const Csr& pattern) {
  const Traits& traits = queue.device().traits();
  const std::int64_t longest = std::max(pattern.pattern->longest_row, 1);
  const bool is_too_long =
      longest > kernels::table_lengths.back() || a.pattern->longest_row > longest_refilled;
  if (!traits.is_host && is_too_long) return spgemm(queue, a, b);
  Csr c = with_values(pattern, scratch(queue, {pattern.nnz}, a.values.dtype));
  with_real_type(a.values.dtype, [&]<typename T>(T) {
    const auto run = [&](auto kernel, auto... rest) {
      kernel(queue, in(a.offsets), in(a.columns), in<T>(a.values), in(b.offsets), in(b.columns),
             in<T>(b.values), in(c.offsets), in(c.columns), out<T>(c.values), rest...);
    };
    if (traits.is_host) {
      // A cache line lies between the workers' sums, which take no more room than the factors.
      const std::int64_t room = b.cols + 8;
      const auto workers = static_cast<std::int32_t>(std::clamp<std::int64_t>(
          a.nnz / std::max<std::int64_t>(room, 2048), 1, traits.compute_units));
      const Array sums = filled(queue, workers * room, DType::float64);
      run(NAVATALA_KERNEL(refill_host), workers, out<double>(sums));
      return;
    }
    const std::int64_t height = std::min(kernels::refill_capacity / longest, kernels::refill_group);
    if (a.nnz <= refilled_by_thread * a.rows && 4 * height >= kernels::refill_group) {
      run(NAVATALA_KERNEL(refill_short), static_cast<std::int32_t>(ceil_div(c.rows, height)),
          static_cast<std::int32_t>(height));
      return;
    }
    const auto* table = std::ranges::lower_bound(kernels::table_lengths, longest);
    run(NAVATALA_KERNEL(refill_long),
        static_cast<kernels::RefillLongTable>(table - kernels::table_lengths.data()));
  });
  return c;
}

}  // namespace navatala::rt
