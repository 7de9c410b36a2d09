// New values for a product whose pattern is known.
#include "kernels/sparse.hpp"
#include "ops/sparse/pattern.hpp"
#include "ops/transfer.hpp"

namespace navatala::rt {

Csr refilled(Queue& queue, const Csr& a, const Csr& b, const Csr& pattern) {
  const Traits& traits = queue.device().traits();
  const std::int64_t longest = std::max(pattern.pattern->longest_row, 1);
  if (!traits.is_host && longest > kernels::refill_capacity) return spgemm(queue, a, b);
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
    const std::int64_t most_rows = kernels::refill_capacity / longest;
    const std::int64_t mean = b.nnz / std::max<std::int64_t>(b.rows, 1);
    const bool is_wide = mean > 16 || most_rows < 8;
    const std::size_t kind = is_wide ? 2 : static_cast<std::size_t>(mean > 5 || most_rows < 32);
    const auto height = static_cast<std::int32_t>(
        std::min(most_rows, kernels::refill_group / kernels::refill_lanes[kind]));
    run(NAVATALA_KERNEL(refill_device), static_cast<std::int32_t>(ceil_div(c.rows, height)), height,
        static_cast<kernels::RefillDeviceLanes>(kind));
  });
  return c;
}

}  // namespace navatala::rt
